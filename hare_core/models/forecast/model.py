"""The `forecast` model, which is fitted on real people's labels."""

import json
from collections.abc import Mapping
from functools import cached_property
from importlib.resources import files
from typing import ClassVar

import numpy as np

from hare_core.document import Document, Floats, sigmoid
from hare_core.model import Model
from hare_core.models.forecast import features, plan
from hare_core.models.forecast.features import Features

_BASE_ODDS = 0.25  # the odds of an accept in the labels on which the coefficients were fitted
# News puts what matters first, more than most of the labelled texts do. So, when no other reader's labels show what
# matters, the first sentence's log-odds get a bonus, which decays over the following sentences. These two numbers
# were set by hand, not fitted.
_LEAD_BONUS, _LEAD_DECAY_SENTENCES = 0.8, 15
# With no budget, a sentence is not worth showing if its probability of an accept is below this share of the average.
_MIN_RELATIVE_PROBABILITY = 0.4


class Forecast(Model):
    """Predicts which of the remaining sentences this reader will accept, and spends their reading time on those.

    A linear model over the features in features.py gives each sentence a probability of being accepted. After each
    answer, plan.py picks the remaining sentences that give the most accepted characters. It has no parameters.

    Source: this project, not the paper. docs/evaluation.md describes how it was fitted and how well it does.
    """

    # One coefficient for each feature, by name. benchmarks/fit_forecast.py writes the file.
    coefficients: ClassVar[Mapping[str, float]] = json.loads(
        files("hare_core.models.forecast").joinpath("coefficients.json").read_bytes()
    )

    def __init__(self, document: Document, seed: int = 0) -> None:
        super().__init__(document, seed)
        self.lengths = np.array(document.lengths, dtype=float).clip(1)
        labels = features.label_matrix(document, list(document.reading.others.values()))
        # The share of other readers who accepted each sentence, shrunk towards 0 when they are few.
        self.others_accept_rate = np.nansum(labels, axis=0) / (len(labels) + 2)
        self.fixed_features = (
            document.shared(features.of_text)
            | features.of_earlier(document, document.reading.earlier)
            | features.of_others(labels)
        )
        bonus = 0 if self.others_accept_rate.any() else _LEAD_BONUS
        self.lead_bonus = np.exp(-np.arange(len(document)) / _LEAD_DECAY_SENTENCES) * bonus
        self.shown: list[int] = []
        self.accepts: list[bool] = []

    def show(self, i: int) -> bool:
        # The plan covers only the end of the article, so it is indexed from the end.
        return bool(self._plan[i - len(self.document)])

    def observe(self, i: int, accepted: bool) -> None:
        self.shown.append(i)
        self.accepts.append(accepted)
        vars(self).pop("_plan", None)  # clears the cached plan

    def features(self) -> Features:
        """Returns all the features of every sentence, given the answers so far."""
        of_answers = features.of_answers(self.document, self.shown, self.accepts, self.others_accept_rate)
        return self.fixed_features | of_answers

    def accept_probabilities(self) -> Floats:
        """Returns each sentence's probability of being accepted.

        The plan depends mostly on their ratios, so their overall level is not estimated: the mean odds are set to
        `_BASE_ODDS`.
        """
        scores = sum((self.coefficients[name] * values for name, values in self.features().items()), self.lead_bonus)
        scores = scores - scores.max()
        intercept = np.log(_BASE_ODDS * self.lengths.sum() / (np.exp(scores) @ self.lengths))
        return sigmoid(scores + intercept)

    @cached_property
    def _plan(self) -> list[bool]:
        """Whether to show each sentence after the last one that was answered."""
        reading, probabilities = self.document.reading, self.accept_probabilities()
        total, read = self.lengths.sum(), self.lengths[self.shown].sum()
        characters_left = max(1.0, (reading.budget or 1) * total - read)
        average = probabilities @ self.lengths / total
        still_reading = np.ones(plan.STEPS)
        if reading.budget is None:
            spent = np.linspace(read, read + characters_left, plan.STEPS, endpoint=False)
            still_reading = plan.probability_still_reading(spent / total, reading.earlier)
            probabilities = probabilities - _MIN_RELATIVE_PROBABILITY * average
        start = self.shown[-1] + 1 if self.shown else 0
        lengths, probabilities = self.lengths[start:], probabilities[start:]
        return list(plan.worth_showing(lengths, probabilities, characters_left, still_reading, average))
