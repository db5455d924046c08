"""A decorator for the small value classes of the conversation, a dozen of which are made for every answer."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def immutable(cls: type[T]) -> type[T]:
    """Make a hashable dataclass whose fields mypy lets nobody assign to.

    `dataclass(frozen=True)` would enforce that while the program runs, but makes each instance three times as slowly.
    """
    return dataclass(slots=True, unsafe_hash=True)(cls)
