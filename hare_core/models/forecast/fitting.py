"""Fits `forecast` to people's labels: those of a pilot, or those that give the shipped coefficients.

Examples. Each person's labels are turned into a reading in which some sentences, chosen at random, were answered. Every
sentence is then an example: its features, given the answers before it, and whether the person wanted it.

The fit is a logistic regression with a penalty for moving away from a prior, which for a pilot is the shipped
coefficients. A small pilot therefore moves them little. It has two stages. The first fits the features of the text and
the reader, with no other readers in view. The second keeps those, and fits what other readers' labels add. So an
audience whose members disagree teaches the model to ignore those labels, at no cost to the rest.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from zlib import crc32

import numpy as np

from hare_core.context import EarlierReading, opener_of
from hare_core.document import Document, Floats, sigmoid
from hare_core.models.forecast import features
from hare_core.models.forecast.audience import Audience
from hare_core.models.forecast.features import Answers, Features, OtherReaders, weighted_sum
from hare_core.models.forecast.model import SHIPPED, TYPICAL_LOG_ODDS, Forecast

Labelled = tuple[Document, Mapping[str, Sequence[bool]]]  # an article, and its labels by person

# An article's labels together weigh at most as much as this many. Its readers all met the same sentences, so many
# readers of one article say less about the next article than a few readers of many.
_MAX_ARTICLE_WEIGHT = 100
_SHARE_ANSWERED = 0.6
_OTHER_READERS = 5  # at most this many are in view in the second stage
# Few labels are turned into several random readings each, so that the fit depends little on the draw.
_ENOUGH_EXAMPLES, _MAX_READINGS = 12_000, 4
# These limit the fit's time and memory. More labels would hardly move it.
_MAX_SENTENCES, _MAX_READERS, _MAX_LABELS_OF_ARTICLE = 3000, 30, 6000
_NEWTON_STEPS = 10


class Prior(NamedTuple):
    """Where the fit starts, and how far it is expected to move.

    spreads: each feature's usual standard deviation.
    distance: how far an audience's coefficient is expected to be from this one, in log-odds for each spread.
    """

    coefficients: Mapping[str, float]
    spreads: Mapping[str, float]
    distance: float = 0.2


SHIPPED_PRIOR = Prior(SHIPPED["coefficients"], SHIPPED["spreads"])


def fitted_to(labelled: Iterable[Labelled], prior: Prior = SHIPPED_PRIOR) -> type[Forecast]:
    """Returns a `Forecast` that has learnt from these labels. The same labels always give the same model."""
    pilot = TrainingSet(labelled)
    coefficients = {**prior.coefficients, **regress([pilot.alone()], prior)}
    coefficients |= regress([pilot.after_others(coefficients)], prior)
    return type("FittedForecast", (Forecast,), {"coefficients": coefficients, "audience": pilot.audience})


@dataclass(frozen=True)
class Examples:
    """The rows of a regression, one for each sentence of each reading.

    `controls` are columns that explain how much a person accepts overall. They are fitted and then thrown away, because
    they do not change which sentences are best. `offset` is added to the log-odds with no coefficient.
    """

    features: Features
    controls: Floats
    offset: Floats
    wanted: Floats
    weights: Floats


@dataclass(frozen=True)
class _Reading:
    """One person's labels of an article, with the sentences that are taken to have been answered."""

    document: Document
    of_text: Features
    taste: Features
    wanted: Floats
    answered: Floats
    others_labels: Floats
    weights: Floats

    def examples(self, of_features: Features, answers: Answers, offset: Floats, *more_controls: float) -> Examples:
        constants = np.tile([1, np.log(len(self.document) / 30), *more_controls], (len(self.document), 1))
        controls = np.column_stack([constants, np.log(answers.rate / (1 - answers.rate))])
        return Examples(of_features, controls, offset, self.wanted, self.weights)


class TrainingSet:
    """The labels of one audience, made into examples for each stage of the fit."""

    def __init__(self, labelled: Iterable[Labelled]) -> None:
        articles = _sample(labelled)
        self.audience = Audience((document, np.array([*labels.values()], dtype=float)) for document, labels in articles)
        self._readings = list(_random_readings(articles, self.audience))

    def alone(self) -> list[Examples]:
        """Returns the first stage's examples, for each reading."""
        found = []
        for reading in self._readings:
            nobody = OtherReaders(reading.others_labels[:0])
            answers = Answers(reading.answered, reading.answered * reading.wanted, nobody)
            of_features = reading.of_text | reading.taste | answers.features(reading.document)
            found.append(reading.examples(of_features, answers, np.zeros(len(reading.document))))
        return found

    def after_others(self, coefficients: Mapping[str, float]) -> list[Examples]:
        """Returns the second stage's examples, given the first stage's coefficients."""
        found = []
        for reading in self._readings:
            if others := OtherReaders(reading.others_labels):
                answers = Answers(reading.answered, reading.answered * reading.wanted, others)
                text_score = weighted_sum(reading.of_text, coefficients)
                reader_score = weighted_sum(reading.taste | answers.features(reading.document), coefficients)
                of_others = others.features(answers, text_score, reader_score)
                found.append(reading.examples(of_others, answers, text_score + reader_score, others.weight))
        return found


def joined(readings: Sequence[Examples]) -> Examples:
    """Returns the examples of one or more readings as one table."""
    of_features = {name: np.concatenate([each.features[name] for each in readings]) for name in readings[0].features}
    columns = zip(*((each.controls, each.offset, each.wanted, each.weights) for each in readings), strict=True)
    return Examples(of_features, *map(np.concatenate, columns))


def regress(sets: Sequence[Sequence[Examples]], prior: Prior, set_weight: float | None = None) -> dict[str, float]:
    """Returns the most probable coefficients of the examples' features, or none if there are no examples.

    Each item of `sets` holds one audience's readings. With `set_weight`, each audience counts as that many labels.
    """
    tables = [joined(readings) for readings in sets if readings]
    if not tables:
        return {}
    names = list(tables[0].features)
    # Each audience has its own copy of the controls.
    controls = [np.kron(own, table.controls) for own, table in zip(np.eye(len(tables)), tables, strict=True)]
    whole = joined(tables)
    columns = np.column_stack([*whole.features.values(), np.concatenate(controls)])
    offset = whole.offset - whole.offset.mean() + TYPICAL_LOG_ODDS
    weights = np.concatenate([each.weights * (set_weight / each.weights.sum() if set_weight else 1) for each in tables])

    start, penalty = np.zeros(columns.shape[1]), np.full(columns.shape[1], 0.1)
    start[: len(names)] = [prior.coefficients[name] for name in names]
    penalty[: len(names)] = [(prior.spreads[name] / prior.distance) ** 2 for name in names]
    values = np.zeros_like(start)
    for _ in range(_NEWTON_STEPS):
        predicted = sigmoid(columns @ values + offset)
        slope = columns.T @ (weights * (whole.wanted - predicted)) - penalty * (values - start)
        curvature = (columns.T * (weights * predicted * (1 - predicted))) @ columns + np.diag(penalty)
        step = np.linalg.solve(curvature, slope)
        # A full step can overshoot and never return, so it may move the log-odds by about 1 at most.
        values += step / max(1, np.sqrt(np.mean((columns @ step) ** 2)))
    return dict(zip(names, values[: len(names)].round(3).tolist(), strict=True))


def _sample(labelled: Iterable[Labelled]) -> list[Labelled]:
    """Returns the articles and readers to learn from: all who accepted some sentences but not all, up to the limits.

    Beyond the limits they are chosen by a hash, so that the order of a file does not favour its first topics.
    """
    kept: list[Labelled] = []
    for document, labels in labelled:
        people = sorted((person for person in labels if len(set(labels[person])) == 2), key=_stable_hash)
        if people := people[: min(_MAX_READERS, _MAX_LABELS_OF_ARTICLE // len(document))]:
            kept.append((document, {person: labels[person] for person in people}))
            kept.sort(key=lambda article: _stable_hash(article[0].sentences[0]))
            while sum(len(each) for each, _ in kept) > _MAX_SENTENCES and len(kept) > 1:
                kept.pop()
    return kept


def _stable_hash(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def _random_readings(articles: Sequence[Labelled], audience: Audience) -> Iterator[_Reading]:
    """Yields one or more readings for each person's labels of each article."""
    label_count = sum(len(document) * len(labels) for document, labels in articles)
    repeats = int(np.clip(_ENOUGH_EXAMPLES // max(1, label_count), 1, _MAX_READINGS))
    rng, history = np.random.default_rng(0), defaultdict[tuple[str, int], list[EarlierReading]](list)
    for document, labels in articles:
        of_text = document.shared(features.of_text) | audience.features(document)
        rows, lengths = np.array([*labels.values()], dtype=float), features.lengths_of(document)
        article_weight = 1 / (1 + rows.size / _MAX_ARTICLE_WEIGHT) / repeats
        for place, (person, wanted) in enumerate(zip(labels, rows, strict=True)):
            others_labels = rows[place - np.arange(1, min(_OTHER_READERS + 1, len(rows)))]
            weights = article_weight * _importance(lengths, wanted)
            for earlier in (history[person, repeat] for repeat in range(repeats)):
                answered = rng.random(len(document)) < _SHARE_ANSWERED
                # A reading of this very text under another id would give its labels away.
                taste = features.of_earlier(
                    document, [e for e in earlier if e.document.sentences != document.sentences]
                )
                yield _Reading(document, of_text, taste, wanted, answered.astype(float), others_labels, weights)
                shown, times = answered.nonzero()[0].tolist(), (None,) * len(document)
                earlier.append(EarlierReading.of(opener_of(document), shown, labels[person], times, "end"))


def _importance(lengths: Floats, wanted: Floats) -> Floats:
    """Returns how much each sentence matters to `advantage`: 1 for an average one, to someone who wanted a fifth.

    The share wanted has a floor, so that someone who wanted almost nothing does not outweigh the rest.
    """
    share_wanted = max(wanted @ lengths / lengths.sum(), 0.1)
    return np.asarray(lengths / lengths.mean() * 0.2 / share_wanted)
