"""Loading an arm's model: a built-in one by name, or a plug-in such as "my_models.py:MyModel" in the study folder.

A version of a study stores a digest of each plug-in's source and of each of its `files`. To "pin" a model is to read
the source and check it against that digest, so that an edit cannot change a trial that is under way.

The serving process reads a plug-in's source and never runs it. That happens in a worker process.
"""

import hashlib
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path, PurePath
from typing import Any, NamedTuple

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
    source: str  # empty for a built-in model
    files: dict[str, str]  # the digest of each, by name

    @property
    def runs_in_subprocess(self) -> bool:
        """Whether it runs in a worker: a plug-in does, and so does a built-in model that has files to read."""
        return self.name.is_plugin or bool(self.files)

    @property
    def looks_back(self) -> bool:
        """Whether it may use the person's earlier readings, which take two queries to fetch."""
        return self.name.is_plugin or self.name == _FORECAST

    def builder(self) -> hare_core.Build:
        """The function that builds the model. This runs a plug-in's source, and refuses files that have changed."""
        if changed := [name for name, digest in self.files.items() if _file_digest(self.folder / name) != digest]:
            raise InputError(f"{changed[0]} has changed since this version began. New trials use it after a restart.")
        paths = {name: self.folder / name for name in self.files}
        build = hare_core.builder(_model_class(self.name, self.folder, self.source), self.parameters, paths)
        return known.inform(build) if (known := self.known_labels()) else build

    def known_labels(self) -> KnownLabels | None:
        """The labels in the arm's `files` if the model is `forecast`, or else None: a plug-in reads its own."""
        takes_labels = self.files and self.name == _FORECAST
        return _known_labels(self.folder, tuple(self.files.items())) if takes_labels else None


def loading_seconds(decision_seconds: float) -> float:
    """The time that a worker may take to import a model and build it once, which is when most load their weights."""
    return max(6 * decision_seconds, 30)


def pin(arm: Arm, digests: Mapping[str, str], folder: Path) -> PinnedModel:
    """The arm's model as a version stored it. Raises InputError if its source no longer has the stored digest."""
    name, folder = ModelName.parse(arm.model), folder.resolve()
    source = "" if name.file is None else pinned_source(folder / name.file, digests[arm.model])
    return PinnedModel(name, arm.parameters, folder, source, {file: digests[file] for file in arm.files})


def pin_as_it_is(arm: Arm, folder: Path) -> PinnedModel:
    """The arm's model with its source and files as they are now."""
    return pin(arm, source_digests(arm, folder) | file_digests(arm, folder), folder)


def load_model(spec: str, folder: Path) -> type[hare_core.Model]:
    """The model's class. A plug-in's file is run as it is now, in this process."""
    name = ModelName.parse(spec)
    return _model_class(name, folder, "" if name.file is None else _source(folder / name.file))


def source_digests(arm: Arm, folder: Path) -> dict[str, str]:
    file = ModelName.parse(arm.model).file
    return {} if file is None else {arm.model: _digest(_source(folder / file))}


def file_digests(arm: Arm, folder: Path) -> dict[str, str]:
    return {name: _file_digest(folder / name) for name in arm.files}


class ModelCheck(NamedTuple):
    key: str  # the arm's key in study.toml that the problems concern
    parameters: dict[str, Any]  # with the defaults filled in; empty if there are problems
    problems: tuple[str, ...]


def check_arm_model(model: PinnedModel, seconds: float) -> ModelCheck:
    """Check that the model loads and takes its parameters and files. A plug-in is checked in a subprocess."""
    try:
        return (
            call_in_subprocess(_check_arm_model, model, seconds=seconds)
            if model.name.is_plugin
            else _check_arm_model(model)
        )
    except (TimeoutError, Crashed) as error:
        cause = str(error) or f"it took over {seconds:g} s. Raise decision_seconds if it needs longer"
        return ModelCheck("model", {}, (f"{model.name.file} cannot be imported: {cause}.",))


@cache
def pinned_source(path: Path, digest: str) -> str:
    """The file's source, which must have this digest. It is cached, so that an edit never reaches a running bot."""
    if _digest(source := _source(path)) != digest:
        raise InputError(f"{path.name} has changed since this trial began.")
    return source


def _check_arm_model(model: PinnedModel) -> ModelCheck:
    key = "model"
    try:
        found = _model_class(model.name, model.folder, model.source)
        key = "parameters"
        parameters = _with_defaults(found, model.parameters)
        key = "files"
        model.known_labels()
        return ModelCheck(key, parameters, ())
    except InputError as error:
        return ModelCheck(key, {}, error.problems)


def _with_defaults(model: type, given: dict[str, Any]) -> dict[str, Any]:
    """The given parameters, and the defaults of the others.

    A default is left out if it cannot be stored (a function, say), or would be refused if given (`n: int = None`).
    """
    kept = {}
    for name, value in hare_core.parameters(model, given).items():
        if name in given or _can_be_stored(value):
            with suppress(InputError):
                kept[name] = hare_core.parameters(model, given | {name: value})[name]
    return kept


def _can_be_stored(value: Any) -> bool:
    if type(value) in (list, tuple, set, frozenset, dict):
        return all(map(_can_be_stored, value.items() if isinstance(value, dict) else value))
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
    """The digest of a file, or of a folder's files without the hidden ones and Python's caches."""
    if path.is_dir():
        inside = sorted(each for each in path.iterdir() if not each.name.startswith((".", "__pycache__")))
        return _digest("\n".join(f"{each.name} {_file_digest(each)}" for each in inside))
    if not path.is_file():
        raise InputError(f"There is no file or folder {path}. Names in `files` start from the study folder.")
    status = path.stat()
    return _content_digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=4096)
def _content_digest(path: Path, *size_and_times: int) -> str:
    """The digest of a file's bytes. Its size and times only key the cache, so that a changed file is read again."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
