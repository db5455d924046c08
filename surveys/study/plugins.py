"""An arm's model as a version fixed it: one of ours by name, or "my_models.py:MyModel" in the study folder.

The serving process reads a plug-in's source and never runs it. That happens in a worker.
"""

import hashlib
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path, PurePath
from typing import Any

import hare_core
from articles import read_text
from hare_core import ModelName
from hare_core.errors import InputError, suggestion
from surveys.study.design import Arm
from surveys.study.labels import KnownLabels
from surveys.study.subprocesses import Crashed, call_in_subprocess

_FORECAST = ModelName(None, "forecast")


@dataclass(frozen=True)
class PinnedModel:
    """All that a process needs to build an arm's model."""

    name: ModelName
    parameters: dict[str, Any]
    folder: Path
    source: str
    files: dict[str, str]  # digests

    @property
    def runs_in_subprocess(self) -> bool:
        """Even one of ours may be slow once it has files to read."""
        return self.name.is_plugin or bool(self.files)

    @property
    def looks_back(self) -> bool:
        """Whether it may use the person's earlier readings, which take two queries to fetch."""
        return self.name.is_plugin or self.name == _FORECAST

    def builder(self) -> hare_core.Build:
        if changed := [name for name, digest in self.files.items() if _file_digest(self.folder / name) != digest]:
            raise InputError(f"{changed[0]} has changed since this version began. New trials use it after a restart.")
        paths = {name: self.folder / name for name in self.files}
        build = hare_core.builder(_model_class(self.name, self.folder, self.source), self.parameters, paths)
        return known.inform(build) if (known := self.known_labels()) else build

    def known_labels(self) -> KnownLabels | None:
        """A plug-in reads its own `files`. Those of `forecast` hold people's labels, which it is given."""
        takes_labels = self.files and self.name == _FORECAST
        return _known_labels(self.folder, tuple(self.files.items())) if takes_labels else None


def loading_seconds(decision_seconds: float) -> float:
    """For a worker to import a model and build it once, which is when most load their weights."""
    return max(6 * decision_seconds, 30)


def pin(arm: Arm, digests: Mapping[str, str], folder: Path) -> PinnedModel:
    """Raises InputError if the source is no longer the one with that digest."""
    name, folder = ModelName.parse(arm.model), folder.resolve()
    source = "" if name.file is None else pinned_source(folder / name.file, digests[arm.model])
    return PinnedModel(name, arm.parameters, folder, source, {file: digests[file] for file in arm.files})


def pin_as_it_is(arm: Arm, folder: Path) -> PinnedModel:
    return pin(arm, source_digests(arm, folder) | file_digests(arm, folder), folder)


def load_model(spec: str, folder: Path) -> type[hare_core.Model]:
    """The class as its file is now, in this process."""
    name = ModelName.parse(spec)
    return _model_class(name, folder, "" if name.file is None else _source(folder / name.file))


def source_digests(arm: Arm, folder: Path) -> dict[str, str]:
    file = ModelName.parse(arm.model).file
    return {} if file is None else {arm.model: _digest(_source(folder / file))}


def file_digests(arm: Arm, folder: Path) -> dict[str, str]:
    return {name: _file_digest(folder / name) for name in arm.files}


def checked(model: PinnedModel, seconds: float) -> tuple[str, dict[str, Any], tuple[str, ...]]:
    """The arm's key that is at fault if any is, the model's parameters with their defaults, and the faults."""
    try:
        return call_in_subprocess(_checked, model, seconds=seconds) if model.name.is_plugin else _checked(model)
    except (TimeoutError, Crashed) as error:
        cause = str(error) or f"it took over {seconds:g} s. Raise decision_seconds if it needs longer"
        return "model", {}, (f"{model.name.file} cannot be imported: {cause}.",)


@cache
def pinned_source(path: Path, digest: str) -> str:
    """Cached, so that an edit never reaches a running bot."""
    if _digest(source := _source(path)) != digest:
        raise InputError(f"{path.name} has changed since this trial began.")
    return source


def _checked(model: PinnedModel) -> tuple[str, dict[str, Any], tuple[str, ...]]:
    key = "model"
    try:
        found = _model_class(model.name, model.folder, model.source)
        key = "parameters"
        parameters, key = _with_defaults(found, model.parameters), "files"
        model.known_labels()
        return key, parameters, ()
    except InputError as error:
        return key, {}, error.problems


def _with_defaults(model: type, given: dict[str, Any]) -> dict[str, Any]:
    """A default is left to the source if it cannot be stored, as a function, or given back, as `n: int = None`."""
    kept = {}
    for name, value in hare_core.parameters(model, given).items():
        if name in given or _is_data(value):
            with suppress(InputError):
                kept[name] = hare_core.parameters(model, given | {name: value})[name]
    return kept


def _is_data(value: Any) -> bool:
    if type(value) in (list, tuple, set, frozenset, dict):
        return all(map(_is_data, value.items() if isinstance(value, dict) else value))
    if type(value) is float:
        return math.isfinite(value)
    return value is None or type(value) in (bool, int, str) or isinstance(value, PurePath)


@lru_cache(maxsize=8)
def _known_labels(folder: Path, digests: tuple[tuple[str, str], ...]) -> KnownLabels:
    return KnownLabels(folder / name for name, _ in digests)


@cache
def _model_class(name: ModelName, folder: Path, source: str) -> type[hare_core.Model]:
    if name.file is not None:
        return hare_core.model_from_source(source, name.name, str(folder / name.file))
    if name.name not in hare_core.MODELS:
        raise InputError(
            f"There is no model {name.name!r}. {suggestion(name.name, hare_core.MODELS)} "
            'A model of your own is written as "my_models.py:MyModel".'
        )
    return hare_core.MODELS[name.name]


def _source(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Put the model's file in the study folder.")
    return read_text(path)


def _digest(source: str) -> str:
    return hashlib.sha256("\n".join(source.splitlines()).encode()).hexdigest()[:16]


def _file_digest(path: Path) -> str:
    """A folder's is that of its files, less what Python and the desktop leave there."""
    if path.is_dir():
        inside = sorted(each for each in path.iterdir() if not each.name.startswith((".", "__pycache__")))
        return _digest("\n".join(f"{each.name} {_file_digest(each)}" for each in inside))
    if not path.is_file():
        raise InputError(f"There is no file or folder {path}. Names in `files` start from the study folder.")
    status = path.stat()
    return _content_digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=4096)
def _content_digest(path: Path, *as_of: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
