"""The models of the readings under way in one process. One that is not at hand is rebuilt from the stored answers."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial

from cachetools import LRUCache

import hare_core
from articles import Article
from surveys.conversation.states import Trial
from surveys.study.plugins import PinnedModel

KEPT_READINGS = 8192
KEPT_BYTES = 192 * 2**20


@dataclass(frozen=True)
class Earlier:
    """One of the person's finished readings, and the labels that they gave after it."""

    article: Article
    trial: Trial
    labels: dict[int, bool]


@dataclass(frozen=True)
class ModelInputs:
    """All that stays the same through a reading."""

    model: PinnedModel
    article: Article
    budget: float | None
    person: str
    earlier: tuple[Earlier, ...]


class ModelFailure(Exception):
    """The model raised, crashed or missed its deadline."""


class Unopened(Exception):
    """This process does not have that reading. Ask again with its `ModelInputs`."""


class Behind(Exception):
    """The model has heard one more of the answers, and not yet all. Ask again."""


@dataclass(slots=True)
class _Kept:
    article: Article
    reading: hare_core.Reading
    heard: Trial | None = None

    def follows(self, trial: Trial) -> bool:
        """It may have heard an answer whose transaction then failed."""
        if not (heard := self.heard):
            return True
        n = len(heard.shown)
        return (heard.shown, heard.accepts, heard.seconds) == (trial.shown[:n], trial.accepts[:n], trial.seconds[:n])


class _Documents(LRUCache[Article, hare_core.Document]):
    """Readers of one article share its document. Their models hold on to it, so they go when it does."""

    def __init__(self, readings: LRUCache[Hashable, _Kept]) -> None:
        super().__init__(KEPT_BYTES, getsizeof=lambda document: min(document.nbytes, KEPT_BYTES))
        self._readings = readings

    def __missing__(self, article: Article) -> hare_core.Document:
        self[article] = document = article.document()
        return document

    def popitem(self) -> tuple[Article, hare_core.Document]:
        article, document = super().popitem()
        for key in [key for key, kept in self._readings.items() if kept.article == article]:
            del self._readings[key]
        return article, document


class Readings:
    def __init__(self) -> None:
        self._kept: LRUCache[Hashable, _Kept] = LRUCache(KEPT_READINGS)
        self._documents = _Documents(self._kept)

    def has(self, key: Hashable, trial: Trial) -> bool:
        return key in self._kept and self._kept[key].follows(trial)

    def decide(
        self, key: Hashable, trial: Trial, opening: ModelInputs | None = None, stepwise: bool = False
    ) -> int | None:
        """The position that the model shows after the trial's answers so far; None at the end."""
        kept = self._kept.pop(key, None)
        if not (opening or (kept and kept.follows(trial))):
            raise Unopened
        try:
            if opening:
                kept = _Kept(opening.article, self.open(opening, trial.seed))
            assert kept
            unheard = range(len(kept.reading.shown), len(trial.shown))
            behind = stepwise and len(unheard) > 1
            for n in unheard[:1] if behind else unheard:
                kept.reading.hear(trial.shown[n], trial.accepts[n], trial.seconds[n])
            kept.heard, position = trial, None if behind else kept.reading.next()
        except (Exception, SystemExit) as error:
            raise ModelFailure(hare_core.describe_failure(error)) from None
        if behind:
            self._kept[key] = kept
            raise Behind
        if position is not None and self._documents.get(kept.article):
            self._kept[key] = kept
        return position

    def open(self, opening: ModelInputs, seed: int) -> hare_core.Reading:
        earlier = [
            hare_core.EarlierReading(
                partial(self._documents.__getitem__, each.article),
                each.trial.shown,
                each.trial.accepts,
                each.trial.seconds,
                each.labels,
                str(each.trial.ended_by),
            )
            for each in opening.earlier
        ]
        document = self._documents[opening.article]
        return hare_core.Reading(
            opening.model.builder(), document, seed, opening.budget, earlier, person=opening.person
        )

    def forget(self, key: Hashable) -> None:
        self._kept.pop(key, None)

    def keep_only(self, keys: set[Hashable]) -> None:
        for key in self._kept.keys() - keys:
            self.forget(key)
