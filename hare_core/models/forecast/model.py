"""A model that is not in the paper, fitted on real people's labels."""

import json
from collections.abc import Mapping
from functools import cached_property
from importlib.resources import files
from typing import ClassVar

import numpy as np

from hare_core.document import Document, Floats, sigmoid
from hare_core.model import Model
from hare_core.models.forecast import plan, signs
from hare_core.models.forecast.signs import Signs

_USUAL_ODDS = 0.25  # of an accept, in the labels that it was fitted on
# Set by hand, not fitted: news puts what matters first, more than most of the labelled texts do. Until other readers
# have shown where it is, the score of the first sentence gets this much more, fading over so many sentences.
_LEAD, _LEAD_SENTENCES = 0.8, 15
# With no budget, a sentence is not worth even an idle reader's time below this share of the average chance.
_PRICE_OF_TIME = 0.4


class Forecast(Model):
    """Predicts which of the remaining sentences this reader will accept, and spends their time on those.

    docs/evaluation.md says how, and how well.
    """

    # By the name of each sign. benchmarks/fit_forecast.py writes them.
    coefficients: ClassVar[Mapping[str, float]] = json.loads(
        files("hare_core.models.forecast").joinpath("coefficients.json").read_bytes()
    )

    def __init__(self, document: Document, seed: int = 0) -> None:
        super().__init__(document, seed)
        self.lengths = np.array(document.lengths, dtype=float).clip(1)
        labels = signs.label_rows(document, list(document.reading.others.values()))
        self.expected = np.nansum(labels, axis=0) / (len(labels) + 2)
        self.consent_status = (
            document.shared(signs.of_text)
            | signs.of_earlier(document, document.reading.earlier)
            | signs.of_others(labels)
        )
        self.lead = np.exp(-np.arange(len(document)) / _LEAD_SENTENCES) * (0 if self.expected.any() else _LEAD)
        self.shown: list[int] = []
        self.accepts: list[bool] = []

    def show(self, i: int) -> bool:
        return bool(self._plan[i - len(self.document)])

    def observe(self, i: int, accepted: bool) -> None:
        self.shown.append(i)
        self.accepts.append(accepted)
        vars(self).pop("_plan", None)

    def signs(self) -> Signs:
        return self.consent_status | signs.of_answers(self.document, self.shown, self.accepts, self.expected)

    def chances(self) -> Floats:
        """Of an accept, for each sentence. Only their ratios matter much, so their level is not estimated."""
        scores = sum((self.coefficients[name] * values for name, values in self.signs().items()), self.lead)
        scores = scores - scores.max()
        return sigmoid(scores + np.log(_USUAL_ODDS * self.lengths.sum() / (np.exp(scores) @ self.lengths)))

    @cached_property
    def _plan(self) -> list[bool]:
        """For the sentences after the last answer."""
        reading, chances = self.document.reading, self.chances()
        whole, read = self.lengths.sum(), self.lengths[self.shown].sum()
        allowance = max(1.0, (reading.budget or 1) * whole - read)
        average, start = chances @ self.lengths / whole, self.shown[-1] + 1 if self.shown else 0
        reading_on = np.ones(plan.STEPS)
        if reading.budget is None:
            spent = np.linspace(read, read + allowance, plan.STEPS, endpoint=False)
            reading_on = plan.still_reading(spent / whole, reading.earlier)
            chances = chances - _PRICE_OF_TIME * average
        return list(plan.worth_showing(self.lengths[start:], chances[start:], allowance, reading_on, average))
