"""What is to be tried: the paper's models and grids, a study's arms, and models named on the command line."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import hare_core
from hare_core import ORACLES, SUMMARIZERS
from hare_core.errors import InputError
from surveys.study.plugins import load_model

_THRESHOLDS = [step / 10 for step in range(1, 10)]
_EPSILONS = [step / 10 for step in range(6)]
_BETAS = [0.25, 0.5, 1, 2, 4]
# The paper's ten models, with the grids of its appendix.
GRIDS: dict[str, dict[str, list[Any]]] = {
    "control": {},
    "show_modulo": {"k": [2, 3, 4, 5]},
    "hide_next": {"n": [1, 2, 3, 4]},
    "hide_next_similar": {"threshold": _THRESHOLDS},
    "hide_all_similar": {"threshold": _THRESHOLDS},
    "gen_fixed": {"summarizer": list(SUMMARIZERS), "fraction": [0.25, 0.5, 0.75]},
    "gen_dynamic": {"summarizer": list(SUMMARIZERS), "epsilon": _EPSILONS},
    "lr": {"epsilon": _EPSILONS},
    "lr_decreasing": {"beta": _BETAS},
    "coverage_opt": {"c": [0, 1, 2, 3, 4, 5], "beta": _BETAS},
}


@dataclass(frozen=True)
class Candidate:
    """A row of the results. `model` is an oracle, a built-in model, or a plug-in in `folder`."""

    name: str
    model: str
    parameters: dict[str, Any]
    folder: Path = Path()

    @property
    def is_plugin(self) -> bool:
        return ":" in self.model

    @property
    def parameters_json(self) -> str:
        return json.dumps(self.parameters, ensure_ascii=False, default=str)

    def load(self) -> type[hare_core.Model]:
        return load_model(self.model, self.folder)

    def builder(self) -> Callable[[hare_core.Document, int], hare_core.Model]:
        return hare_core.builder(self.load(), self.parameters)

    def same_as(self, other: "Candidate") -> bool:
        return (self.model, self.parameters, self.folder) == (other.model, other.parameters, other.folder)

    @contextmanager
    def blamed(self, article: str) -> Iterator[None]:
        """Turns a plug-in's exception into a message."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if not self.is_plugin:
                raise
            cause = hare_core.describe_failure(error)
            raise InputError(f"{self.name} failed on {article}: {cause}. Mend the model.") from None


def candidate(model: str, given: Mapping[str, Any], folder: Path = Path(), name: str = "") -> Candidate:
    """With the parameters checked, and their defaults filled in."""
    parameters = hare_core.parameters(load_model(model, folder), given)
    home = folder.resolve() if ":" in model else Path()
    return Candidate(name or model.rpartition(":")[2], model, parameters, home)


def parse(typed: str, study: Path) -> Candidate:
    """From "lookahead", "lr(epsilon=0.2)" or "my_models.py:MyModel", looked for here and then in the study."""
    match = re.fullmatch(r"((?:.*:)?\w+)\s*(?:\((.*)\))?", typed.strip())
    try:
        given = tomllib.loads(f"given = {{{match[2] or ''}}}")["given"] if match else None
    except tomllib.TOMLDecodeError:
        given = None
    if not match or given is None:
        raise InputError(
            f"Cannot read --model {typed}. Write it like lookahead, my_models.py:MyModel "
            "or \"gen_fixed(summarizer='lex_rank', fraction=0.5)\"."
        )
    in_study = (study / (file := match[1].rpartition(":")[0])).is_file() and not Path(file).is_file()
    return candidate(match[1], given, study if in_study else Path())


def table_1() -> list[Candidate]:
    return [*(Candidate(name, name, {}) for name in ORACLES), *(candidate(name, {}) for name in GRIDS)]


def with_grids(listed: list[Candidate]) -> list[Candidate]:
    """Followed by each point of the grids that is not yet there under its model's name."""
    points = (candidate(model, point) for model in GRIDS for point in grid_points(model))
    return listed + [point for point in points if point not in listed]


def grid_points(model: str) -> list[dict[str, Any]]:
    return [dict(zip(GRIDS[model], values, strict=True)) for values in product(*GRIDS[model].values())]


def merged(first: Iterable[Candidate], more: Iterable[Candidate]) -> list[Candidate]:
    """The first, and those of the others that are not among them, each under a name of its own."""
    candidates = {candidate.name: candidate for candidate in first}
    for new in more:
        if any(new.same_as(old) for old in candidates.values()):
            continue
        name = new.name
        if name in candidates:
            name += f"({', '.join(f'{key}={value}' for key, value in new.parameters.items())})"
        while name in candidates:
            name += "'"
        candidates[name] = replace(new, name=name)
    return list(candidates.values())
