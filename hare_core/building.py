"""Builds a model from its name or class, after checking the parameters that a user gave it.

A model declares its parameters as the keyword arguments of its constructor. Their annotations and defaults say which
values are valid.
"""

import inspect
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import MISSING, dataclass, fields, is_dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, cast, get_args, get_origin

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from hare_core.document import Document
from hare_core.errors import InputError, suggestion
from hare_core.model import Build, Model
from hare_core.models import MODELS

_REQUIREMENTS: dict[Any, str] = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}
_STRICT = ConfigDict(strict=True, allow_inf_nan=False)


@dataclass(frozen=True)
class _Parameter:
    """One keyword argument of a model's constructor."""

    default: Any
    adapter: TypeAdapter[Any]
    requirement: str  # completes "The parameter must be ..." in an error message

    def is_valid(self, value: Any) -> bool:
        try:
            self.adapter.validate_python(value.item() if isinstance(value, np.generic) else value)
        except ValidationError:
            return False
        return True


def create(model: str | type, /, document: Document, seed: int = 0, **given: Any) -> Model:
    """Returns a new model for one reading of `document`. `given` holds the model's parameters.

    >>> model = create("show_modulo", Document([[1.0]] * 4), k=3)
    >>> [i for i in range(4) if model.show(i)]
    [0, 3]
    """
    return builder(model, given)(document, seed)


def builder(model: str | type, given: Mapping[str, Any], files: Mapping[str, Path] | None = None) -> Build:
    """Returns a function that makes a new model from a document and a seed. The parameters are checked once, here.

    The models find `files` in `document.reading.files`.
    """
    constructor, values = model_class(model), parameters(model, given)
    # A model may change a list that it was given, and the next reading must not notice.
    mutable = any(isinstance(value, list | dict | set) for value in values.values())

    def build(document: Document, seed: int) -> Model:
        document = document.within(replace(document.reading, files=dict(files)) if files else document.reading)
        return cast(Model, constructor(document, seed=seed, **(deepcopy(values) if mutable else values)))

    return build


def model_class(model: str | type) -> type:
    if not isinstance(model, str):
        return model
    if model not in MODELS:
        raise InputError(f"There is no model called {model!r}. {suggestion(model, MODELS)}")
    return MODELS[model]


def parameters(model: str | type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns all of a model's parameters: those given, and the defaults of the rest.

    Raises InputError with every parameter that is unknown, missing or invalid.

    >>> parameters("coverage_opt", {"c": 2})
    {'beta': 4, 'c': 2}
    """
    declared = _declared_parameters(model_class(model))
    name = model if isinstance(model, str) else _model_name(model)
    problems = [
        f"{name} has no parameter {key!r}. " + (suggestion(key, declared) if declared else "It takes none.")
        for key in given
        if key not in declared
    ]
    for key, parameter in declared.items():
        if key not in given:
            if parameter.default is inspect.Parameter.empty:
                problems.append(f"{name} needs the parameter {key!r}. Give it a value.")
        elif not parameter.is_valid(given[key]):
            problems.append(f"The parameter {key} of {name} must be {parameter.requirement}, not {given[key]!r}.")
    if problems:
        raise InputError(*problems)
    return {key: given.get(key, parameter.default) for key, parameter in declared.items()}


def _model_name(model: type) -> str:
    """Returns a built-in model's name in study.toml, or else the name of the class."""
    return next((name for name, built_in in MODELS.items() if built_in is model), model.__name__)


@lru_cache(maxsize=256)
def _declared_parameters(model: type) -> dict[str, _Parameter]:
    """Returns the parameters of a model's constructor, other than the document and the seed."""
    signature = inspect.signature(model)
    try:
        signature.bind_partial("document", seed=0)
    except TypeError:
        raise InputError(
            f"{model.__name__} cannot be built from a document and a seed. "
            "Begin its constructor with: def __init__(self, document, seed"
        ) from None
    # A dataclass field that a factory fills is state, not a parameter.
    state_fields = [f.name for f in fields(model) if f.default_factory is not MISSING] if is_dataclass(model) else []
    return {
        argument.name: _parameter(argument)
        for argument in list(signature.parameters.values())[1:]
        if argument.kind in (argument.KEYWORD_ONLY, argument.POSITIONAL_OR_KEYWORD)
        and argument.name not in ("seed", *state_fields)
    }


def _parameter(declared: inspect.Parameter) -> _Parameter:
    """Returns the check for one argument, going by its annotation or else by the type of its default.

    Only booleans, numbers, strings and `Literal` choices are checked. A parameter of any other type takes any value.
    """
    kind, limits = declared.annotation, None
    if isinstance(kind, str):  # under `from __future__ import annotations`, an annotation is a string
        kind = {known.__name__: known for known in _REQUIREMENTS}.get(kind, declared.empty)
    if get_origin(kind) is Annotated:
        kind, *metadata = get_args(kind)
        limits = next((note for note in metadata if isinstance(note, FieldInfo) and note.description), None)
    if kind is declared.empty:
        # A default of 2 does not mean that 2.5 is invalid, so any number is allowed.
        kind = float if type(declared.default) is int else type(declared.default)
    if get_origin(kind) is Literal:
        requirement = f"one of {', '.join(map(str, get_args(kind)))}"
    elif not isinstance(kind, type) or kind not in _REQUIREMENTS:
        kind, requirement = Any, "anything"
    elif limits:
        kind, requirement = Annotated[kind, limits], str(limits.description)
    else:
        requirement = _REQUIREMENTS[kind]
    return _Parameter(declared.default, TypeAdapter(kind, config=_STRICT), requirement)
