"""A cache of the models of the readings that are under way.

A reading is one person's pass through one article, and has its own instance of a model. The cache only saves time.
A model that is not in it is built again from its `ModelInputs`, and gets the same calls as before, from the trial.

The bot's process has one cache for the built-in models, and each worker process has one for its plug-in.
"""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from weakref import WeakValueDictionary

from cachetools import LRUCache

import hare_core
from articles import Article
from surveys.conversation.states import Trial
from surveys.study.plugins import PinnedModel

# A reading leaves the cache after this long without an answer, or when it is the oldest of this many.
IDLE_SECONDS = 600
KEPT_READINGS = 32_768
# The most bytes of recently used documents that are kept for readers yet to come.
KEPT_BYTES = 192 * 2**20


@dataclass(frozen=True)
class FinishedReading:
    """One of the person's finished readings, and the labels that they gave after it."""

    article: Article
    trial: Trial
    labels: dict[int, bool]


@dataclass(frozen=True)
class ModelInputs:
    """What a reading's model is built from. None of it changes during the reading."""

    model: PinnedModel
    article: Article
    budget: float | None
    person: str  # their participant code
    earlier: tuple[FinishedReading, ...]
    # By question name, what the person answered at the start of the study and before this article.
    answers: Mapping[str, int | str] = field(default_factory=dict)
    sham: bool = False  # the arm's


class ModelFailure(Exception):
    """The model raised, crashed or missed its deadline."""


class NotCached(Exception):
    """This process has no model for that reading. Call `decide` again with the reading's `ModelInputs`."""


@dataclass(slots=True)
class _CachedReading:
    article: Article
    document: hare_core.Document
    reading: hare_core.Reading
    used_at: float = 0.0
    last_trial: Trial | None = None  # as it was at the last call of `decide`

    def agrees_with(self, trial: Trial) -> bool:
        """Whether the trial begins with what the model decided and was told.

        It may not after a failed transaction, or if another process's decision was stored first.
        """
        if not (last := self.last_trial):
            return True
        n = len(last.shown)
        if trial.shown[n : n + 1] not in ((), (self.reading.waiting,)):
            return False
        return (last.shown, last.accepts, last.seconds) == (trial.shown[:n], trial.accepts[:n], trial.seconds[:n])


class _DocumentCache(LRUCache[Article, hare_core.Document]):
    """One document for each article, shared by its readers.

    A document that is evicted lives on for as long as a cached reading uses it, so that no answer has to rebuild a
    model, however many articles a study has. The exception is a long article, whose memory grows with the square of
    its length: `on_long_evicted` must drop its readings.
    """

    def __init__(self, on_long_evicted: Callable[[hare_core.Document], None]) -> None:
        super().__init__(KEPT_BYTES, getsizeof=lambda document: min(document.nbytes, KEPT_BYTES))
        self._on_long_evicted = on_long_evicted
        self._in_use: WeakValueDictionary[Article, hare_core.Document] = WeakValueDictionary()

    def __missing__(self, article: Article) -> hare_core.Document:
        self[article] = self._in_use[article] = document = self._in_use.get(article) or article.document()
        return document

    def popitem(self) -> tuple[Article, hare_core.Document]:
        article, document = super().popitem()
        if document.is_long:
            self._on_long_evicted(document)
        return article, document


class Readings:
    """The cache. The caller chooses the key that identifies each reading."""

    def __init__(self) -> None:
        self._cache: OrderedDict[Hashable, _CachedReading] = OrderedDict()  # the least recently used first
        self._documents = _DocumentCache(self._forget_readings_of)

    def has(self, key: Hashable, trial: Trial) -> bool:
        """Whether `decide` can do without the reading's `ModelInputs`."""
        return key in self._cache and self._cache[key].agrees_with(trial)

    def decide(
        self,
        key: Hashable,
        trial: Trial,
        inputs: ModelInputs | None = None,
        on_progress: Callable[[], None] | None = None,
    ) -> int | None:
        """The position of the sentence that the model shows next, or None if it shows no more.

        The model is first taken through the part of the trial that it has not met, and `on_progress` is called after
        each decision that it repeats. With `inputs` it is built anew, and so goes through the whole trial. Whatever
        the model raises becomes a `ModelFailure`.
        """
        # It is out of the cache while the model runs, so that a model that fails is not used again.
        cached = self._cache.pop(key, None)
        if not (inputs or (cached and cached.agrees_with(trial))):
            raise NotCached
        try:
            if inputs:
                cached = _CachedReading(inputs.article, self._documents[inputs.article], self.build(inputs, trial.seed))
            assert cached
            reading = cached.reading
            for n in range(len(reading.shown), len(trial.shown)):
                if reading.waiting is None:
                    reading.repeat_decision(trial.shown[n])
                    if on_progress:
                        on_progress()
                reading.record_answer(trial.shown[n], trial.accepts[n], trial.seconds[n])
            cached.last_trial = trial
            position = reading.next()
        except (Exception, SystemExit) as error:
            raise ModelFailure(hare_core.describe_failure(error)) from None
        # `get` marks a long document as recently used. If it has been evicted meanwhile, its reading goes too.
        if position is not None and (not cached.document.is_long or self._documents.get(cached.article)):
            self._keep(key, cached)
        return position

    def build(self, inputs: ModelInputs, seed: int) -> hare_core.Reading:
        """A new reading, whose model has been told no answers. It is not put in the cache."""
        earlier = [
            hare_core.EarlierReading(
                partial(self._documents.__getitem__, each.article),  # loaded only if the model looks at it
                each.trial.shown,
                each.trial.accepts,
                each.trial.seconds,
                each.labels,
                str(each.trial.ended_by),
            )
            for each in inputs.earlier
        ]
        document = self._documents[inputs.article]
        return hare_core.Reading(
            inputs.model.builder(),
            document,
            seed,
            inputs.budget,
            earlier,
            person=inputs.person,
            answers=inputs.answers,
            sham=inputs.sham,
        )

    def forget(self, key: Hashable) -> None:
        self._cache.pop(key, None)

    def keep_only(self, keys: set[Hashable]) -> None:
        for key in self._cache.keys() - keys:
            self.forget(key)

    def _keep(self, key: Hashable, cached: _CachedReading) -> None:
        cached.used_at = now = monotonic()
        self._cache[key] = cached
        while len(self._cache) > KEPT_READINGS or next(iter(self._cache.values())).used_at < now - IDLE_SECONDS:
            self._cache.popitem(last=False)

    def _forget_readings_of(self, document: hare_core.Document) -> None:
        self.keep_only({key for key, cached in self._cache.items() if cached.document is not document})
