"""From an arm's `model` to a class: one of ours by name, or "my_models.py:MyModel" in the study folder."""

import hashlib
from functools import cache
from pathlib import Path

import hare_core
from articles import read_text
from hare_core import ModelName
from hare_core.errors import InputError, suggestion


def load_model(spec: str, folder: Path) -> type[hare_core.Model]:
    return pinned_model(spec, folder, source_digest(spec, folder))


def source_digest(spec: str, folder: Path) -> str:
    """Empty for our own models."""
    file = ModelName.parse(spec).file
    return "" if file is None else _digest(_source(folder / file))


@cache
def pinned_model(spec: str, folder: Path, digest: str) -> type[hare_core.Model]:
    """The class as it was when its file had this digest. Cached, so that an edit never reaches a running bot."""
    if spec in hare_core.MODELS:
        return hare_core.MODELS[spec]
    name = ModelName.parse(spec)
    if name.file is None:
        raise InputError(
            f"There is no model {spec!r}. {suggestion(spec, hare_core.MODELS)} "
            'A model of your own is written as "my_models.py:MyModel".'
        )
    source = _source(folder / name.file)
    if _digest(source) != digest:
        raise InputError(f"{name.file} has changed since this trial began.")
    return hare_core.model_from_source(source, name.name, str(folder / name.file))


def _source(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Put the model's file in the study folder.")
    return read_text(path)


def _digest(source: str) -> str:
    return hashlib.sha256("\n".join(source.splitlines()).encode()).hexdigest()[:16]
