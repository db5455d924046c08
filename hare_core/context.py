"""What a model knows about the reader and the reading, besides the article.

A model finds it in `document.reading`. It is not passed to the constructor, where it could clash with a plug-in's own
parameters and attributes.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from hare_core.document import Document


@dataclass(frozen=True)
class EarlierReading:
    """An article that this person has read before. `accepts` and `seconds` have one item for each item of `shown`."""

    open_document: Callable[[], "Document"]
    shown: tuple[int, ...]
    accepts: tuple[bool, ...]
    seconds: tuple[float | None, ...]
    labels: Mapping[int, bool]  # the labels given after the reading, by sentence position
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
        """Returns the reading of a simulated or replayed person, from their `answers` and `seconds` for every sentence.

        Its `labels` are the answers to the sentences that were not shown or, if `relabelled`, to all sentences.
        """
        labels = dict(enumerate(answers))
        if not relabelled:
            for i in shown:
                del labels[i]
        accepts, times = tuple(answers[i] for i in shown), tuple(seconds[i] for i in shown)
        return cls(open_document, tuple(shown), accepts, times, labels, ended_by)

    @cached_property
    def document(self) -> "Document":
        return self.open_document()

    @cached_property
    def share_read(self) -> float:
        """The share of the article's characters that was shown."""
        return sum(self.document.lengths[i] for i in self.shown) / max(1, sum(self.document.lengths))


@dataclass(frozen=True)
class ReadingContext:
    """The reading that is under way. docs/models.md describes the fields for those who write models."""

    seconds: Sequence[float | None]  # the time taken to answer each sentence; None if unanswered or not timed
    budget: float | None = None  # the reading ends once this share of the article's characters has been shown
    earlier: tuple[EarlierReading, ...] = ()  # oldest first
    person: str = ""  # the reader's code in an export
    others: Mapping[str, Mapping[int, bool]] = field(default_factory=dict)  # this article's labels, by person
    files: Mapping[str, Path] = field(default_factory=dict)  # where each of the arm's `files` is
    # By question name, what the person answered at the start of the study and before this article.
    answers: Mapping[str, int | str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Remove the reader's own labels from `others`, or the model would know their answers in advance.
        if self.person in self.others:
            others = {person: labels for person, labels in self.others.items() if person != self.person}
            object.__setattr__(self, "others", others)


def opener_of(document: "Document") -> Callable[[], "Document"]:
    """Returns an `EarlierReading.open_document` for a document that is already loaded. It can be pickled."""
    return partial(_itself, document)


def _itself(document: "Document") -> "Document":
    return document
