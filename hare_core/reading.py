"""The one show/observe loop: the bot, the simulated reader, the checks and replay all drive a model through it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from hare_core.context import EarlierReading, ReadingContext
from hare_core.document import Document
from hare_core.model import Build, Model


def budget_spent(lengths: Sequence[int], shown: Sequence[int], budget: float | None) -> bool:
    """Returns whether the sentences shown have reached `budget`, a share of the article's characters.

    >>> budget_spent([10, 20, 70], [0], 0.3), budget_spent([10, 20, 70], [0, 1], 0.3)
    (False, True)
    """
    return budget is not None and sum(lengths[i] for i in shown) >= round(budget * sum(lengths), 6)


class Reading:
    """One person's reading of one article. The arguments after `seed` are those of `ReadingContext`.

    >>> from hare_core import builder
    >>> under_way = Reading(builder("hide_next", {}), Document([[1.0]] * 6), seed=0, budget=0.3)
    >>> under_way.record_answer(0, accepted=False)
    >>> under_way.next()
    3
    >>> under_way.record_answer(3, accepted=True)
    >>> under_way.next() is None
    True
    """

    def __init__(
        self,
        build: Build,
        document: Document,
        seed: int,
        budget: float | None = None,
        earlier: Sequence[EarlierReading] = (),
        *,
        person: str = "",
        others: Mapping[str, Mapping[int, bool]] | None = None,
    ) -> None:
        self.shown: list[int] = []
        self._lengths, self._budget = document.lengths, budget
        self._seconds: list[float | None] = [None] * len(document)
        self._asked = 0  # show() has been asked about every sentence before this one
        self._waiting: int | None = None  # the sentence that has been shown and not yet answered
        context = ReadingContext(self._seconds, budget, tuple(earlier), person, others or {})
        self.model = build(document.within(context), seed)

    def next(self) -> int | None:
        """Returns the sentence to show, or None at the end of the article or once the budget is spent.

        It returns the same sentence until `record_answer` is given the answer.
        """
        if self._waiting is None and not budget_spent(self._lengths, self.shown, self._budget):
            for i in range(self._asked, len(self._lengths)):
                self._asked = i + 1
                if self.model.show(i):
                    self._waiting = i
                    break
        return self._waiting

    def record_answer(self, i: int, accepted: bool, seconds: float | None = None) -> None:
        """Tells the model an answer. This never calls `show`, so a rebuilt model can be told the stored ones."""
        self.shown.append(i)
        self._asked, self._waiting, self._seconds[i] = i + 1, None, seconds
        self.model.observe(i, accepted)

    def answered(self, accepts: Sequence[bool], seconds: Sequence[float | None] | None = None) -> Iterator[int]:
        """Yields each sentence that is shown, and answers it from `accepts`, which has an answer for every sentence."""
        while (i := self.next()) is not None:
            yield i
            self.record_answer(i, accepts[i], seconds[i] if seconds else None)


def reading(model: Model, accepts: Sequence[bool]) -> Iterator[int]:
    """Yields the sentences that an already built model shows, with no budget, to a reader who answers `accepts`."""
    if not len(accepts):
        return iter(())
    return Reading(lambda _document, _seed: model, _placeholder_document(len(accepts)), 0).answered(accepts)


@lru_cache(maxsize=64)
def _placeholder_document(sentences: int) -> Document:
    """Returns a placeholder document. `Reading` needs only its length, because the model has the real one."""
    return Document([[0.0]] * sentences)
