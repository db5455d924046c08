"""Loading an arm's model: a built-in one by name, or a plug-in such as "my_models.py:MyModel" in the study folder.

A version of a study stores a digest of each plug-in's source, of the modules that it imports from the study folder, and
of each of its `files`. To "pin" a model is to read those and check them against their digests, so that an edit cannot
change a trial that is under way.

The serving process reads a plug-in's source and never runs it. That happens in a worker process.
"""

import inspect
import json
import math
import os
import sys
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from pathlib import Path, PurePath
from typing import Any, NamedTuple, Self

from pydantic_core import to_jsonable_python

import hare_core
from articles import read_text
from hare_core import ModelName
from hare_core.credentials import is_credential
from hare_core.errors import InputError, suggestion
from hare_core.models.forecast.fitting import fitted_to
from surveys.study import secrets
from surveys.study.design import Arm
from surveys.study.labels import KnownLabels, embeddings_file
from surveys.study.model_files import (
    ErasedAmong,
    file_digest,
    path_in_copy,
    private_copy,
    refuse_changed_originals,
    text_digest,
)
from surveys.study.plugin_imports import PinnedImports, imported_modules, located
from surveys.study.subprocesses import Crashed, call_in_subprocess, delete_if_orphaned

_FORECAST = ModelName(None, "forecast")
# In a version's digests, an imported module is named like "helpers.py imported by my_models.py:MyModel".
_IMPORTED_BY = " imported by "
# Among an arm's digests, this stands for a built-in model's source code.
REVISION = "revision"


@dataclass(frozen=True)
class PinnedModel:
    """All that a process needs to build an arm's model."""

    name: ModelName
    parameters: dict[str, Any]
    folder: Path
    source: str  # empty for a built-in model
    files: dict[str, str]  # the digest of each, by name
    modules: dict[Path, str] = field(default_factory=dict)  # the source of each that a plug-in imports from the folder
    copy: Path | None = None  # the folder of the private copy of `files`, if it reads one
    # How many erased people have been taken out of that copy. It is still the same model, and so has the same repr.
    people_removed: int = field(default=0, repr=False)

    @property
    def runs_in_subprocess(self) -> bool:
        """Whether it runs in a worker: a plug-in does, and so does a built-in model that has files to read."""
        return self.name.is_plugin or bool(self.files)

    @property
    def looks_back(self) -> bool:
        """Whether it may use the person's earlier readings, which take two queries to fetch."""
        return self.name.is_plugin or self.name == _FORECAST

    def with_private_files(self, erased_among: ErasedAmong) -> Self:
        """The same model, reading a private copy of its files, from which erased people have been removed."""
        if not self.files:
            return self
        copy = private_copy(tuple(self._digests_by_path().items()))
        copy.remove_erased(erased_among)
        return replace(self, copy=copy.folder, people_removed=copy.people_removed)

    def with_defaults(self) -> Self:
        """The same model with its parameters checked, and with the defaults that may be stored. This runs a plug-in."""
        return replace(self, parameters=_describe(self).parameters)

    def load_in_worker(self) -> None:
        """Make this process the model's own: keep later edits from reaching it, and import it. Raises InputError."""
        sys.meta_path.insert(0, PinnedImports(self.modules))
        if self.copy:
            delete_if_orphaned(self.copy.parent)  # a scratch folder is inside a container of its own
            if self.name.is_plugin:
                refuse_changed_originals(self._digests_by_path())
        self.builder()

    def builder(self) -> hare_core.Build:
        """The function that builds the model. This runs a plug-in's source."""
        model = _model_class(self.name, self.folder, self.source)
        if known := self.known_labels():
            model = _fitted_forecast(known)
        build = hare_core.builder(model, _parameters_to_build_with(model, self.parameters), self._paths())
        return known.inform(build) if known else build

    def known_labels(self) -> KnownLabels | None:
        """The labels in the arm's `files` if the model is `forecast`, or else None: a plug-in reads its own."""
        if not (self.files and self.name == _FORECAST):
            return None
        paths = self._paths().values()
        embeddings = set(map(embeddings_file, paths))
        labelled = tuple(path for path in paths if path not in embeddings)
        return _known_labels(labelled, *self.files.values(), self.people_removed)

    def _paths(self) -> dict[str, Path]:
        """Where the model finds each of its files."""
        paths = {name: self.folder / name for name in self.files}
        return {name: path_in_copy(self.copy, path) for name, path in paths.items()} if self.copy else paths

    def _digests_by_path(self) -> dict[Path, str]:
        return {self.folder / name: digest for name, digest in self.files.items()}


def loading_seconds(decision_seconds: float) -> float:
    """The time that a worker may take to import a model and build it once, which is when most load their weights."""
    return max(6 * decision_seconds, 30)


def pin(arm: Arm, digests: Mapping[str, str], folder: Path) -> PinnedModel:
    """The arm's model as a version stored it. Raises InputError if its source no longer has the stored digests."""
    name, folder = ModelName.parse(arm.model), folder.resolve()
    source = "" if name.file is None else pinned_source(folder / name.file, digests[arm.model])
    files = {file: digests[file] for file in _file_names(arm) if file in digests}
    modules = {located(folder / module): digest for module, digest in _module_digests(arm, digests).items()}
    sources = {path: pinned_source(path, digest) for path, digest in modules.items()}
    return PinnedModel(name, arm.parameters, folder, source, files, sources)


def pin_as_it_is(arm: Arm, folder: Path) -> PinnedModel:
    """The arm's model with its source and files as they are now."""
    return pin(arm, source_digests(arm, folder) | file_digests(arm, folder), folder)


def source_digests(arm: Arm, folder: Path) -> dict[str, str]:
    """The digest of a plug-in's source, or the revision of a built-in model that has changed since its release."""
    if (file := ModelName.parse(arm.model).file) is not None:
        return {arm.model: text_digest(_source(folder / file))}
    revision = hare_core.MODELS.get(arm.model, hare_core.Model).revision
    return {arm.model: f"revision {revision}"} if revision > 1 else {}


def file_digests(arm: Arm, folder: Path) -> dict[str, str]:
    present = (name for name in _file_names(arm) if name in arm.files or (folder / name).is_file())
    return {name: file_digest(folder / name) for name in present}


def arm_digests(arm: Arm, digests: Mapping[str, str]) -> dict[str, str]:
    """Those of a version's digests that belong to this arm, by a name that says in words what each is of."""
    source = f"source code of {arm.model}" if ModelName.parse(arm.model).is_plugin else REVISION
    keys = {source: arm.model} | {f"file {name}": name for name in _file_names(arm)}
    modules = {f"source code of {module}": digest for module, digest in _module_digests(arm, digests).items()}
    return {name: digests[key] for name, key in keys.items() if key in digests} | modules


class ModelDescription(NamedTuple):
    """What can be learnt about a model only by loading it."""

    parameters: dict[str, Any]  # those given, and the defaults that may be stored
    secret_parameters: set[str]  # those whose defaults are credentials or may come from the environment
    digests: dict[str, str]  # of the modules that it imports from the study folder


class ModelProblems(NamedTuple):
    key: str  # the arm's key in study.toml that the problems concern
    problems: tuple[str, ...]


def check_arm_model(model: PinnedModel, seconds: float) -> ModelDescription | ModelProblems:
    """Check that the model loads and takes its parameters and files. A plug-in is checked in a subprocess."""
    try:
        return (
            call_in_subprocess(_check_arm_model, model, seconds=seconds)
            if model.name.is_plugin
            else _check_arm_model(model)
        )
    except (TimeoutError, Crashed) as error:
        cause = str(error) or f"it took over {seconds:g} s. Raise decision_seconds if it needs longer"
        return ModelProblems("model", (f"{model.name.file} cannot be imported: {cause}.",))


@cache
def pinned_source(path: Path, digest: str) -> str:
    """The file's source, which must have this digest. It is cached, so that an edit never reaches a running bot."""
    if text_digest(source := _source(path)) != digest:
        raise InputError(f"{path.name} has changed since this trial began.")
    return source


def _file_names(arm: Arm) -> list[str]:
    """The arm's `files` and, for `forecast`, the files of embeddings that may be beside them."""
    beside = (embeddings_file(Path(name)) for name in arm.files if arm.model == _FORECAST.name)
    return [*arm.files, *(path.as_posix() for path in beside if path)]


def _module_digests(arm: Arm, digests: Mapping[str, str]) -> dict[str, str]:
    """The digest of each module that the arm's plug-in imports, by its path from the study folder."""
    suffix = _IMPORTED_BY + arm.model
    return {key.removesuffix(suffix): digest for key, digest in digests.items() if key.endswith(suffix)}


def _check_arm_model(model: PinnedModel) -> ModelDescription | ModelProblems:
    key = "model"
    try:
        _model_class(model.name, model.folder, model.source)
        key = "parameters"
        description = _describe(model)
        key = "files"
        if known := model.known_labels():
            deque(known.documents(), maxlen=0)  # reading them all finds any fault in their embeddings
        return description
    except InputError as error:
        return ModelProblems(key, error.problems)


def _describe(pinned: PinnedModel) -> ModelDescription:
    model, given = _model_class(pinned.name, pinned.folder, pinned.source), pinned.parameters
    secrets.refuse_credentials(given)
    parameters = hare_core.parameters(model, given)
    if pinned.name.file is None:
        return ModelDescription(parameters, set(), {})

    plugin = located(pinned.folder / pinned.name.file)
    modules = imported_modules(plugin, pinned.folder)
    digests = {
        Path(os.path.relpath(path, pinned.folder)).as_posix() + _IMPORTED_BY + str(pinned.name): text_digest(source)
        for path, source in modules.items()
    }
    defaults = {name: value for name, value in parameters.items() if name not in given}
    secret = secrets.defaults_from_environment(model, {plugin: pinned.source} | modules) & parameters.keys()
    secret |= defaults.keys() - secrets.without_credentials(defaults).keys()
    stored = {
        name: value if name in given else _as_stored(value)
        for name, value in parameters.items()
        if name in given or (name not in secret and _can_be_stored(value) and _can_be_given(model, given, name, value))
    }
    return ModelDescription(stored, secret, digests)


def _can_be_given(model: type, given: Mapping[str, Any], name: str, default: Any) -> bool:
    """Whether the model would accept this default as a given value. It does not for `n: int = None`, say."""
    with suppress(InputError):
        hare_core.parameters(model, {**given, name: default})
        return True
    return False


def _can_be_stored(value: Any) -> bool:
    if type(value) in (list, tuple, set, frozenset, dict):
        return all(map(_can_be_stored, value.items() if isinstance(value, dict) else value))
    if type(value) is float:
        return math.isfinite(value)
    return value is None or type(value) in (bool, int, str) or isinstance(value, PurePath)


def _as_stored(default: Any) -> Any:
    """The default in JSON's types. A set is sorted, because its own order differs from one process to the next."""
    if isinstance(default, set | frozenset):
        return sorted(map(_as_stored, default), key=repr)
    if isinstance(default, list | tuple):
        return list(map(_as_stored, default))
    if isinstance(default, dict):
        default = {key: _as_stored(value) for key, value in default.items()}
    return to_jsonable_python(default)


def _parameters_to_build_with(model: type, parameters: dict[str, Any]) -> dict[str, Any]:
    """The stored parameters, less those for which the constructor's own default must be used.

    One kind is a stored default, since JSON has made a list of a tuple or set, and text of a path or of a dict's keys.
    The other is a credential that an older version stored, which may have been revoked.
    """
    as_text = partial(json.dumps, sort_keys=True, default=str)
    replaced = {
        name
        for name, declared in inspect.signature(model).parameters.items()
        if name in parameters and (default := declared.default) is not declared.empty
        if is_credential(name, parameters[name])
        or (_can_be_stored(default) and as_text(_as_stored(default)) == as_text(parameters[name]))
    }
    return {name: value for name, value in parameters.items() if name not in replaced}


@lru_cache(maxsize=8)
def _known_labels(paths: tuple[Path, ...], *contents: object) -> KnownLabels:
    """The labels in these files. `contents` only keys the cache, so that changed files are read again."""
    return KnownLabels(paths)


@lru_cache(maxsize=8)
def _fitted_forecast(known: KnownLabels) -> type[hare_core.Model]:
    """`forecast`, fitted to these labels. A worker does this as it loads, so no reader's decision waits for it."""
    return fitted_to(known.documents())


@cache
def _model_class(name: ModelName, folder: Path, source: str) -> type[hare_core.Model]:
    if name.file is not None:
        path = folder / name.file
        os.environ.update(secrets.environment())
        # The plug-in can import the files beside it. They come last, so that none of them hides a library.
        sys.path.append(str(path.parent))
        return hare_core.model_from_source(source, name.name, str(path))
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
