"""What a model knows of one reading, beside the article.

It comes as `document.reading`, so that it cannot clash with a plug-in's own parameters and attributes.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hare_core.document import Document


@dataclass(frozen=True)
class EarlierReading:
    """An article that this person has read before. `accepts` and `seconds` go with `shown`."""

    open_document: Callable[[], "Document"]
    shown: tuple[int, ...]
    accepts: tuple[bool, ...]
    seconds: tuple[float | None, ...]
    labels: Mapping[int, bool]  # by position: those given after the reading
    ended_by: str  # as in the export: stop, end or budget, if it was finished

    @cached_property
    def document(self) -> "Document":
        return self.open_document()


@dataclass(frozen=True)
class ReadingContext:
    seconds: Sequence[float | None]  # by position; None until a sentence is answered, or if it was not timed
    budget: float | None = None  # a share of the article's characters
    earlier: tuple[EarlierReading, ...] = ()  # oldest first
    person: str = ""  # as an export names them, so that their own labels in a file can be left out
    others: tuple[Mapping[int, bool], ...] = ()  # other people's labels of this article, by position
    files: Mapping[str, Path] = field(default_factory=dict)  # where each of the arm's `files` is
