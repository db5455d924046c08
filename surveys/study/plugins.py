"""From an arm's `model` to a class: one of ours by name, or "my_models.py:MyModel" in the study folder."""

import hashlib
from functools import cache
from pathlib import Path

import hare_core
from articles import read_text
from hare_core.errors import InputError, suggestion


def load_model(spec: str, folder: Path) -> type[hare_core.Model]:
    return pinned_model(spec, folder, source_digest(spec, folder))


def source_digest(spec: str, folder: Path) -> str:
    """Empty for our own models."""
    return _digest(_source(spec, folder)) if ":" in spec else ""


@cache
def pinned_model(spec: str, folder: Path, digest: str) -> type[hare_core.Model]:
    """The class as it was when its file had this digest. Cached, so that an edit never reaches a running bot."""
    if spec in hare_core.MODELS:
        return hare_core.MODELS[spec]
    file, colon, class_name = spec.rpartition(":")
    if not colon:
        raise InputError(
            f"There is no model {spec!r}. {suggestion(spec, hare_core.MODELS)} "
            'A model of your own is written as "my_models.py:MyModel".'
        )
    source = _source(spec, folder)
    if _digest(source) != digest:
        raise InputError(f"{file} has changed since this trial began.")
    return hare_core.model_from_source(source, class_name, str(folder / file))


def _source(spec: str, folder: Path) -> str:
    path = folder / spec.rpartition(":")[0]
    if not path.is_file():
        raise InputError(f"There is no file {path}. Put the model's file in the study folder.")
    return read_text(path)


def _digest(source: str) -> str:
    return hashlib.sha256("\n".join(source.splitlines()).encode()).hexdigest()[:16]
