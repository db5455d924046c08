"""The one show/observe loop: the bot, the simulated reader, the checks and replay all drive a model through it.

A model always gets the same calls: it is built, asked `show` once about each sentence in order, and told each answer.
That includes a model that is rebuilt in mid-reading, after a restart. It gets the earlier calls again, and what it says
about sentences that were already decided is ignored. So a model may keep state in any of its methods.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from hare_core.context import EarlierReading, ReadingContext
from hare_core.document import Document
from hare_core.model import Build, Model, uniform_draw


def budget_spent(lengths: Sequence[int], shown: Sequence[int], budget: float | None) -> bool:
    """Returns whether the sentences shown have reached `budget`, a share of the article's characters.

    >>> budget_spent([10, 20, 70], [0], 0.3), budget_spent([10, 20, 70], [0, 1], 0.3)
    (False, True)
    """
    return budget is not None and sum(lengths[i] for i in shown) >= round(budget * sum(lengths), 6)


class Reading:
    """One person's reading of one article. `ReadingContext` describes the arguments from `budget` to `answers`.

    With `sham`, the model learns nothing about the reader. It is told a coin flip in place of each answer, and gets no
    times, `earlier` readings or `answers`. The flips depend only on the seed and the sentence's position.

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
        answers: Mapping[str, int | str] | None = None,
        sham: bool = False,
    ) -> None:
        self.shown: list[int] = []
        self._lengths, self._budget = document.lengths, budget
        self._seed, self._sham = seed, sham
        self._seconds: list[float | None] = [None] * len(document)
        self._asked = 0  # show() has been asked about every sentence before this one
        self.waiting: int | None = None  # the sentence that has been shown and not yet answered
        if sham:
            earlier, answers = (), None
        # The mappings are copied, so that a model that changes them cannot affect another reading.
        others = {other: dict(labels) for other, labels in others.items()} if others else {}
        context = ReadingContext(self._seconds, budget, tuple(earlier), person, others, answers=dict(answers or {}))
        self.model = build(document.within(context), seed)

    def next(self) -> int | None:
        """Returns the sentence to show, or None at the end of the article or once the budget is spent.

        It returns the same sentence until `record_answer` is given the answer.
        """
        if self.waiting is None and not budget_spent(self._lengths, self.shown, self._budget):
            for i in range(self._asked, len(self._lengths)):
                self._asked = i + 1
                if self.model.show(i):
                    self.waiting = i
                    break
        return self.waiting

    def repeat_decision(self, i: int) -> None:
        """Makes `i` the sentence shown, as a stored decision says. The model is asked up to it, and is ignored."""
        for position in range(self._asked, i + 1):
            self.model.show(position)
        self._asked, self.waiting = i + 1, i

    def record_answer(self, i: int, accepted: bool, seconds: float | None = None) -> None:
        """Tells the model the answer to sentence `i`. To rebuild a model, call this with each stored answer in turn."""
        if i != self.waiting:
            self.repeat_decision(i)
        if self._sham:
            accepted, seconds = _sham_answer(self._seed, i), None
        self.shown.append(i)
        self.waiting, self._seconds[i] = None, seconds
        self.model.observe(i, accepted)

    def answered(self, accepts: Sequence[bool], seconds: Sequence[float | None] | None = None) -> Iterator[int]:
        """Yields each sentence that is shown, and answers it from `accepts`, which has an answer for every sentence."""
        while (i := self.next()) is not None:
            yield i
            self.record_answer(i, accepts[i], seconds[i] if seconds else None)


def _sham_answer(seed: int, i: int) -> bool:
    """Returns a fair coin flip. It is independent of `Model.chance`, which the model may use on the same sentence."""
    return uniform_draw(b"sham %d %d" % (seed, i)) < 0.5


def reading(model: Model, accepts: Sequence[bool]) -> Iterator[int]:
    """Yields the sentences that an already built model shows, with no budget, to a reader who answers `accepts`."""
    if not len(accepts):
        return iter(())
    return Reading(lambda _document, _seed: model, _placeholder_document(len(accepts)), 0).answered(accepts)


@lru_cache(maxsize=64)
def _placeholder_document(sentences: int) -> Document:
    """Returns a placeholder document. `Reading` needs only its length, because the model has the real one."""
    return Document([[0.0]] * sentences)
