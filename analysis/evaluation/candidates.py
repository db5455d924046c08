"""The models that `evaluate` and `replay` compare: the built-in ones, a study's arms, and those given with --model."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import Path
from typing import Any, Self

import hare_core
from analysis.evaluation.grids import GRIDS, grid_points
from hare_core import MODELS, ORACLES, ModelName
from hare_core.errors import InputError
from surveys.study.design import Arm, Design
from surveys.study.export_reader import ExportedStudy
from surveys.study.file import read_design
from surveys.study.model_files import ErasedAmong
from surveys.study.plugins import PinnedModel, file_digests, pin_as_it_is

HINDSIGHT = "oracle_hindsight"


class Interest(IntEnum):
    """Why a candidate is in the results. Those that matter most to the user are printed first."""

    OWN = 0  # a plug-in, or a model given with --model
    ARM = 1
    BUILT_IN = 2


@dataclass(frozen=True)
class Candidate:
    """A model with its parameters: one row of the results. Without `pinned`, it is the oracle called `name`."""

    name: str
    pinned: PinnedModel | None = None
    sham: bool = False  # as in an arm: the model is told coin flips in place of the reader's answers
    interest: Interest = field(default=Interest.BUILT_IN, compare=False)

    @property
    def parameters_json(self) -> str:
        return json.dumps(self.pinned.parameters if self.pinned else {}, ensure_ascii=False, default=str)

    @property
    def is_control(self) -> bool:
        return self.pinned is not None and self.pinned.name == ModelName(None, "control")

    @property
    def is_plugin(self) -> bool:
        return self.pinned is not None and self.pinned.name.is_plugin

    @property
    def looks_back(self) -> bool:
        return self.pinned is not None and self.pinned.looks_back

    @property
    def paths(self) -> list[Path]:
        """Where the model's `files` are."""
        return [self.pinned.folder / name for name in self.pinned.files] if self.pinned else []

    def given(self, path: Path) -> Self:
        """The same candidate with this as the first of its `files`, named as study.toml would name it."""
        if not self.pinned:
            return self
        folder, path = self.pinned.folder, path.parent.resolve() / path.name
        name = (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
        added = file_digests(Arm.model_construct(model=str(self.pinned.name), files=(name,)), folder)
        return replace(self, pinned=replace(self.pinned, files=added | self.pinned.files))

    def with_private_files(self, erased_among: ErasedAmong) -> Self:
        """The same candidate, reading a copy of its `files` that lacks erased people, as it would in the bot."""
        return replace(self, pinned=self.pinned.with_private_files(erased_among)) if self.pinned else self

    def builder(self) -> hare_core.Build | None:
        return self.pinned.builder() if self.pinned else None

    @contextmanager
    def reporting_failures(self, article: str) -> Iterator[None]:
        """Turn an exception raised by a plug-in into an InputError that names the model and the article."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if not self.is_plugin:
                raise
            cause, remedy = hare_core.describe_failure(error), "Mend the model."
            if isinstance(error, KeyError | StopIteration) and not self.paths:
                remedy += " If it needs `files`, make it an arm with those files in study.toml."
            raise InputError(f"{self.name} failed on {article}: {cause}. {remedy}") from None


def candidate(
    model: str, given: Mapping[str, Any], folder: Path = Path(), name: str = "", files: Sequence[str] = ()
) -> Candidate:
    """The candidate for a model, with the `given` parameters checked and the others' defaults filled in."""
    parsed = ModelName.parse(model)
    arm = Arm.model_construct(model=model, parameters=dict(given), files=files)
    pinned = pin_as_it_is(arm, folder if parsed.is_plugin or files else Path())
    return Candidate(name or parsed.name, pinned.with_defaults())


def design_if_any(study: Path) -> Design | None:
    return read_design(study) if (study / "study.toml").is_file() else None


def table_1() -> list[Candidate]:
    """The rows of the paper's Table 1: the oracles, and its ten models with their default parameters."""
    return [*map(Candidate, ORACLES), *(candidate(name, {}) for name in GRIDS)]


def for_evaluate(study: Path, design: Design | None, typed: Sequence[str]) -> list[Candidate]:
    """The rows of Table 1, the study's arms, and the models `typed` after --model."""
    return _merged(table_1(), [*_arms(study, design), *(_parse(text, study, design) for text in typed)])


def for_labels_file(study: Path, design: Design | None, typed: Sequence[str]) -> list[Candidate]:
    """The built-in models, the study's arms, the models `typed` after --model, and the hindsight oracle."""
    more = [*_arms(study, design), *(_parse(text, study, design) for text in typed), Candidate(HINDSIGHT)]
    return _merged((candidate(name, {}) for name in MODELS), more)


def for_export(
    exported: ExportedStudy, study: Path, design: Design | None, typed: Sequence[str]
) -> tuple[list[Candidate], list[str]]:
    """The candidates for replaying an export, and notices for the user about its arms.

    The candidates are its arms, the local study's, the other built-in models, those `typed` after --model, and the
    hindsight oracle.

    An export may come from anyone, so an arm that names code to run or files to read is replayed only if the local
    study has the same arm.
    """
    asked = [_parse(text, study, design) for text in typed]
    arms, notices = [], []
    trusted = {(arm.model, arm.files) for arm in (design.arms if design else ())}
    for arm in exported.design.arms:
        if (arm.model in MODELS and not arm.files) or (arm.model, arm.files) in trusted:
            arms.append(_of_arm(arm, study))
            if any(old.name == arm.name and old != arm for each in exported.versions.values() for old in each.arms):
                notices.append(f"{arm.name} was edited in mid-study, and is replayed as it is now: {arm.parameters}.")
        elif arm.files or all(each.name != ModelName.parse(arm.model).name for each in asked):
            remedy = "Set HARE_STUDY to its study" + ("" if arm.files else f", or add --model {arm.model}")
            notices.append(f"The arm {arm.name} is left out, as an export holds no code or files. {remedy}.")
    arms = _merged(arms, _arms(study, design))
    if any(arm.feedback != "answer" for arm in exported.design.arms):
        notices.append("An arm's feedback is not replayed: every model hears a trial's own answers, implicit or not.")
    present = {str(each.pinned.name) for each in arms if each.pinned and not each.sham}
    ours = [candidate(name, {}) for name in MODELS if name not in present]
    return _merged(arms, [*ours, *asked, Candidate(HINDSIGHT)]), notices


def with_grids(listed: list[Candidate]) -> list[Candidate]:
    """The listed candidates, followed by every point of the paper's parameter grids that is not among them."""
    points = (candidate(model, point) for model in GRIDS for point in grid_points(model))
    return listed + [point for point in points if point not in listed]


def _arms(study: Path, design: Design | None) -> list[Candidate]:
    return [_of_arm(arm, study) for arm in design.arms] if design else []


def _of_arm(arm: Arm, study: Path) -> Candidate:
    found = candidate(arm.model, arm.parameters, study, arm.name, arm.files)
    return replace(found, sham=arm.sham, interest=Interest.OWN if found.is_plugin else Interest.ARM)


def _parse(typed: str, study: Path, design: Design | None) -> Candidate:
    """The candidate for "lookahead", "lr(epsilon=0.2)" or "my_models.py:MyModel".

    A plug-in's file is looked for in the working directory, and then in the study folder. If the study has an arm of
    the same plug-in, the candidate gets that arm's `files`, which it may be unable to do without.
    """
    match = re.fullmatch(r"((?:.*?:)??\w+)\s*(?:\((.*)\))?", typed.strip())
    try:
        given = tomllib.loads(f"given = {{{match[2] or ''}}}")["given"] if match else None
    except tomllib.TOMLDecodeError:
        given = None
    if not match or given is None:
        raise InputError(
            f"Cannot read --model {typed}. Write it like lookahead, my_models.py:MyModel "
            "or \"gen_fixed(summarizer='lex_rank', fraction=0.5)\"."
        )
    model, folder, files = match[1], Path(), tuple[str, ...]()
    parsed = ModelName.parse(model)
    if parsed.file:
        if (study / parsed.file).is_file() and not Path(parsed.file).is_file():
            folder = study
        same = (arm for arm in (design.arms if design else ()) if _is_arm_of(arm, study, folder / parsed.file, parsed))
        if arm := next(same, None):
            model, folder, files = arm.model, study, arm.files
    return replace(candidate(model, given, folder, files=files), interest=Interest.OWN)


def _is_arm_of(arm: Arm, study: Path, file: Path, plugin: ModelName) -> bool:
    """Whether the arm runs this plug-in, whose source is in `file`."""
    own = ModelName.parse(arm.model)
    return own.name == plugin.name and own.file is not None and (study / own.file).resolve() == file.resolve()


def _merged(first: Iterable[Candidate], more: Iterable[Candidate]) -> list[Candidate]:
    """`first`, followed by those of `more` that differ from them. A candidate is renamed if its name is taken."""
    candidates = {each.name: each for each in first}
    for new in more:
        if same := next((old for old in candidates.values() if _repeats(new, old)), None):
            candidates[same.name] = replace(same, interest=min(same.interest, new.interest))
            continue
        name = new.name
        if name in candidates and new.pinned:
            settings = [f"{key}={value}" for key, value in new.pinned.parameters.items()]
            name += f"({', '.join([*settings, *new.pinned.files, *['sham'] * new.sham])})"
        while name in candidates:
            name += "'"
        candidates[name] = replace(new, name=name)
    return list(candidates.values())


def _repeats(new: Candidate, old: Candidate) -> bool:
    """Whether `new` adds nothing to `old`. An arm with a name of its own is always listed, under that name."""
    if not new.pinned:
        return False
    return (new.pinned, new.sham) == (old.pinned, old.sham) and new.name in (old.name, new.pinned.name.name)
