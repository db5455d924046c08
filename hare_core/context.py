"""What a model knows of one reading, beside the article.

It comes as `document.reading`, so that it cannot clash with a plug-in's own parameters and attributes.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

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

    @classmethod
    def of(
        cls,
        open_document: Callable[[], "Document"],
        shown: Sequence[int],
        answers: Sequence[bool],
        seconds: Sequence[float | None],
        ended_by: str,
        relabelled: bool = False,
    ) -> Self:
        """Of someone whose answer to every sentence is known. They label the unread ones or, if `relabelled`, all."""
        later = dict(enumerate(answers))
        for i in () if relabelled else shown:
            del later[i]
        accepts, times = tuple(answers[i] for i in shown), tuple(seconds[i] for i in shown)
        return cls(open_document, tuple(shown), accepts, times, later, ended_by)

    @cached_property
    def document(self) -> "Document":
        return self.open_document()

    @cached_property
    def share_read(self) -> float:
        """Of the article's characters."""
        return sum(self.document.lengths[i] for i in self.shown) / max(1, sum(self.document.lengths))


@dataclass(frozen=True)
class ReadingContext:
    seconds: Sequence[float | None]  # by position; None until a sentence is answered, or if it was not timed
    budget: float | None = None  # a share of the article's characters
    earlier: tuple[EarlierReading, ...] = ()  # oldest first
    person: str = ""  # as an export names them
    others: Mapping[str, Mapping[int, bool]] = field(default_factory=dict)  # people's labels of this article
    files: Mapping[str, Path] = field(default_factory=dict)  # where each of the arm's `files` is

    def __post_init__(self) -> None:
        # Wherever the labels came from, a model learns its own reader's only by asking.
        if self.person in self.others:
            others = {person: labels for person, labels in self.others.items() if person != self.person}
            object.__setattr__(self, "others", others)
