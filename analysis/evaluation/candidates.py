"""The models that `evaluate` and `replay` compare: the built-in ones, a study's arms, and those given with --model."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import hare_core
from analysis.evaluation.grids import GRIDS, grid_points
from hare_core import MODELS, ORACLES, ModelName
from hare_core.errors import InputError
from surveys.study.design import Arm, Design
from surveys.study.export_reader import ExportedStudy
from surveys.study.file import read_design
from surveys.study.plugins import PinnedModel, load_model, pin_as_it_is

HINDSIGHT = "oracle_hindsight"


@dataclass(frozen=True)
class Candidate:
    """A model with its parameters: one row of the results. Without `pinned`, it is the oracle called `name`."""

    name: str
    pinned: PinnedModel | None = None

    @property
    def parameters_json(self) -> str:
        return json.dumps(self.pinned.parameters if self.pinned else {}, ensure_ascii=False, default=str)

    @property
    def is_control(self) -> bool:
        return self.pinned is not None and self.pinned.name == ModelName(None, "control")

    def builder(self) -> hare_core.Build | None:
        return self.pinned.builder() if self.pinned else None

    @contextmanager
    def reporting_failures(self, article: str) -> Iterator[None]:
        """Turn an exception raised by a plug-in into an InputError that names the model and the article."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if not (self.pinned and self.pinned.name.is_plugin):
                raise
            cause = hare_core.describe_failure(error)
            raise InputError(f"{self.name} failed on {article}: {cause}. Mend the model.") from None


def candidate(
    model: str, given: Mapping[str, Any], folder: Path = Path(), name: str = "", files: Sequence[str] = ()
) -> Candidate:
    """The candidate for a model, with the `given` parameters checked and the others' defaults filled in."""
    parsed = ModelName.parse(model)
    pinned = pin_as_it_is(
        Arm.model_construct(model=model, files=files), folder if parsed.is_plugin or files else Path()
    )
    parameters = hare_core.parameters(load_model(model, pinned.folder), given)
    return Candidate(name or parsed.name, replace(pinned, parameters=parameters))


def design_if_any(study: Path) -> Design | None:
    return read_design(study) if (study / "study.toml").is_file() else None


def table_1() -> list[Candidate]:
    """The rows of the paper's Table 1: the oracles, and its ten models with their default parameters."""
    return [*map(Candidate, ORACLES), *(candidate(name, {}) for name in GRIDS)]


def for_evaluate(study: Path, design: Design | None, typed: Sequence[str]) -> list[Candidate]:
    """The rows of Table 1, the study's arms, and the models `typed` after --model."""
    return _merged(table_1(), [*_arms(study, design), *(_parse(text, study) for text in typed)])


def for_labels_file(study: Path, design: Design | None, typed: Sequence[str]) -> list[Candidate]:
    """The built-in models, the study's arms, the models `typed` after --model, and the hindsight oracle."""
    more = [*_arms(study, design), *(_parse(text, study) for text in typed), Candidate(HINDSIGHT)]
    return _merged((candidate(name, {}) for name in MODELS), more)


def for_export(exported: ExportedStudy, study: Path, typed: Sequence[str]) -> tuple[list[Candidate], list[str]]:
    """The candidates for replaying an export, and notices for the user about its arms.

    The candidates are its arms, the other built-in models, those `typed` after --model, and the hindsight oracle.

    An export may come from anyone, so an arm that names code to run or files to read is replayed only if the local
    study has the same arm.
    """
    asked = [_parse(text, study) for text in typed]
    arms, notices = [], []
    needs_study = [arm for arm in exported.design.arms if arm.files or arm.model not in MODELS]
    design = design_if_any(study) if needs_study else None
    trusted = {(arm.model, arm.files) for arm in (design.arms if design else ())}
    for arm in exported.design.arms:
        if arm not in needs_study or (arm.model, arm.files) in trusted:
            arms.append(candidate(arm.model, arm.parameters, study, arm.name, arm.files))
            if any(old.name == arm.name and old != arm for each in exported.versions.values() for old in each.arms):
                notices.append(f"{arm.name} was edited in mid-study, and is replayed as it is now: {arm.parameters}.")
        elif arm.files or all(each.name != ModelName.parse(arm.model).name for each in asked):
            remedy = "Set HARE_STUDY to its study" + ("" if arm.files else f", or add --model {arm.model}")
            notices.append(f"The arm {arm.name} is left out, as an export holds no code or files. {remedy}.")
    if any(arm.feedback != "answer" for arm in exported.design.arms):
        notices.append("An arm's feedback is not replayed: every model hears a trial's own answers, implicit or not.")
    present = {str(each.pinned.name) for each in arms if each.pinned}
    ours = [candidate(name, {}) for name in MODELS if name not in present]
    return _merged(arms, [*ours, *asked, Candidate(HINDSIGHT)]), notices


def with_grids(listed: list[Candidate]) -> list[Candidate]:
    """The listed candidates, followed by every point of the paper's parameter grids that is not among them."""
    points = (candidate(model, point) for model in GRIDS for point in grid_points(model))
    return listed + [point for point in points if point not in listed]


def _arms(study: Path, design: Design | None) -> list[Candidate]:
    return [candidate(arm.model, arm.parameters, study, arm.name, arm.files) for arm in design.arms] if design else []


def _parse(typed: str, study: Path) -> Candidate:
    """The candidate for "lookahead", "lr(epsilon=0.2)" or "my_models.py:MyModel".

    A file is looked for in the working directory, and then in the study folder.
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
    file = ModelName.parse(match[1]).file or ""
    return candidate(match[1], given, study if (study / file).is_file() and not Path(file).is_file() else Path())


def _merged(first: Iterable[Candidate], more: Iterable[Candidate]) -> list[Candidate]:
    """`first`, followed by those of `more` that differ from them. A candidate is renamed if its name is taken."""
    candidates = {each.name: each for each in first}
    for new in more:
        if new.pinned and any(new.pinned == old.pinned for old in candidates.values()):
            continue
        name = new.name
        if name in candidates and new.pinned:
            settings = [f"{key}={value}" for key, value in new.pinned.parameters.items()]
            name += f"({', '.join([*settings, *new.pinned.files])})"
        while name in candidates:
            name += "'"
        candidates[name] = replace(new, name=name)
    return list(candidates.values())
