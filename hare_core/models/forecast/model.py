"""The `forecast` model, which is fitted on real people's labels."""

import json
from collections.abc import Mapping
from functools import cached_property
from importlib.resources import files
from typing import ClassVar

import numpy as np

from hare_core.document import Document, Floats, read_only, sigmoid
from hare_core.model import Model
from hare_core.models.forecast import features, plan
from hare_core.models.forecast.audience import Audience
from hare_core.models.forecast.features import Answers, OtherReaders, weighted_sum

# By feature: its "coefficients", and its "spreads" (standard deviations). benchmarks/fit_forecast.py writes the file.
SHIPPED: Mapping[str, Mapping[str, float]] = json.loads(
    files("hare_core.models.forecast").joinpath("coefficients.json").read_bytes()
)
TYPICAL_LOG_ODDS = -1.4  # of an accept: about one sentence in five is accepted
# With no budget, a sentence is not worth showing if its probability of an accept is below this share of the average.
_MIN_RELATIVE_PROBABILITY = 0.4


class Forecast(Model):
    """Predicts which of the remaining sentences this reader will accept, and spends their reading time on those.

    A logistic regression on the features in features.py gives each sentence a probability of being accepted. After each
    answer, plan.py picks the remaining sentences that give the most accepted characters. It has no parameters.
    `fitting.fitted_to` makes a subclass whose `coefficients` and `audience` are learnt from a pilot's labels.

    Source: this project, not the paper. docs/method.md describes it, and docs/evaluation.md says how well it does.
    """

    revision = 2
    coefficients: ClassVar[Mapping[str, float]] = SHIPPED["coefficients"]
    audience: ClassVar[Audience] = Audience()

    def __init__(self, document: Document, seed: int = 0) -> None:
        super().__init__(document, seed)
        self.lengths = features.lengths_of(document)
        self.others = OtherReaders.of(document)
        self.taste = features.of_earlier(document, document.reading.earlier)
        self.answered, self.accepted = np.zeros((2, len(document)))
        self.first_unanswered = 0  # the sentence after the last one that was answered

    def show(self, i: int) -> bool:
        return self._plan[i - self.first_unanswered]

    def observe(self, i: int, accepted: bool) -> None:
        self.answered[i], self.accepted[i], self.first_unanswered = 1, accepted, i + 1
        vars(self).pop("_plan", None)  # clears the cached plan

    def accept_probabilities(self) -> Floats:
        """Returns each sentence's probability of being accepted, given the answers so far.

        The plan depends mostly on their order, so their overall level is not estimated: the mean log-odds are set to
        `TYPICAL_LOG_ODDS`.
        """
        answers = Answers(self.answered, self.accepted, self.others)
        text_score = self.document.shared(self._text_score)
        reader_score = weighted_sum(self.taste | answers.features(self.document), self.coefficients)
        scores = text_score + reader_score
        if self.others:
            scores += weighted_sum(self.others.features(answers, text_score, reader_score), self.coefficients)
        return sigmoid(scores + (TYPICAL_LOG_ODDS - scores.sum() / len(scores)))

    @classmethod
    def _text_score(cls, document: Document) -> Floats:
        """Returns the part of each sentence's log-odds that is the same for every reader."""
        of_text = document.shared(features.of_text) | cls.audience.features(document)
        return read_only(weighted_sum(of_text, cls.coefficients))

    @cached_property
    def _plan(self) -> list[bool]:
        """Whether to show each sentence from `first_unanswered` on."""
        reading, probabilities = self.document.reading, self.accept_probabilities()
        total, read = self.lengths.sum(), self.lengths @ self.answered
        allowed = (reading.budget or 1) * total
        characters_left = max(1.0, allowed - read)
        overrun_cost = plan.overrun_cost(self.lengths, probabilities, allowed)
        still_reading = np.ones(plan.STEPS)
        if reading.budget is None:
            spent = np.linspace(read, read + characters_left, plan.STEPS, endpoint=False)
            still_reading = plan.probability_still_reading(spent / total, reading.earlier)
            probabilities = probabilities - _MIN_RELATIVE_PROBABILITY * (probabilities @ self.lengths / total)
        lengths, probabilities = self.lengths[self.first_unanswered :], probabilities[self.first_unanswered :]
        return plan.worth_showing(lengths, probabilities, characters_left, still_reading, overrun_cost)
