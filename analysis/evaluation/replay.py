"""`hare replay`: models are run against the labels that people gave, as if each person had met each model.

This assumes that a person's labels, and how much they read, would have been the same in another context. Someone who
did not press Stop might have read more than they were shown. So each measure is worked out for every length that they
might have read, and its lowest and highest values are reported as bounds.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from analysis.evaluation.candidates import Candidate
from analysis.evaluation.labelled import LabelledTrial
from hare_core import Build, Document, EarlierReading, Model, Reading, budget_spent
from hare_core.document import Floats
from surveys.study.measures import REPLAYED, trial_measures

MEASURES = tuple(measure.column for measure in REPLAYED)
# The measures for which every pair of models is compared.
COMPARED = ("advantage", "coverage")
BOUNDS = ("lower", "upper")


class Replayer:
    """Replays trials with one model, and keeps each person's replayed readings for the model to look back on."""

    def __init__(self, build: Build | None) -> None:
        """If `build` is None, the model is the hindsight oracle."""
        self._build = build
        self._history = defaultdict[str, list[tuple[int, EarlierReading]]](list)

    def offer(self, trial: LabelledTrial) -> list[int]:
        """The sentences that the person would have been offered, up to the one at which they stopped."""
        document = trial.open_document()
        text_hash, history = hash(document.sentences), self._history[trial.participant]
        # A reading of this very text under another id would give away labels that the model has not asked for.
        earlier = [each for other, each in history if other != text_hash] if trial.earlier is None else trial.earlier
        build = self._build or (lambda document, _: _Hindsight(document, trial.labels))
        reading = Reading(
            build, document, trial.seed, trial.budget, earlier, person=trial.participant, others=trial.others
        )
        offered = list(
            islice(reading.answered(trial.answers, trial.seconds), trial.n_read + 1 if trial.stopped else None)
        )
        if trial.earlier is None:
            ended_by = "budget" if budget_spent(document.lengths, offered, trial.budget) else "end"
            history.append(
                (text_hash, EarlierReading.of(trial.open_document, offered, trial.answers, trial.seconds, ended_by))
            )
        return offered


class _Hindsight(Model):
    """The oracle that shows exactly the sentences that the person wanted."""

    def __init__(self, document: Document, wanted: Sequence[bool]) -> None:
        super().__init__(document)
        self.wanted = wanted

    def show(self, i: int) -> bool:
        return self.wanted[i]


@dataclass(frozen=True)
class Outcome:
    """The replay of one trial with every model."""

    trial: LabelledTrial
    # For each model: the sentences that the person would surely have read, and those that they might have.
    shown: list[tuple[list[int], list[int]]]
    bounds: Floats  # bound x model x measure
    differences: Floats  # bound x pair of models x compared measure


def replay(trials: Iterable[LabelledTrial], candidates: Sequence[Candidate]) -> Iterator[Outcome]:
    """Each trial's outcome, in order."""
    replayers = [Replayer(each.builder()) for each in candidates]
    baselines, models = np.triu_indices(len(candidates), 1)
    for trial in trials:
        lengths, shown, possible = trial.open_document().lengths, [], []
        for candidate, replayer in zip(candidates, replayers, strict=True):
            with candidate.reporting_failures(trial.article):
                offered = replayer.offer(trial)
            least, most = _lengths_read(trial, lengths, offered)
            shown.append((offered[:least], offered[least:most]))
            possible.append([_measures(trial, lengths, offered, read) for read in range(least, most + 1)])
        # The array is model x further sentences read x measure, so that models are compared at the same patience.
        # A model that has run out of sentences keeps its last values.
        longest = max(map(len, possible))
        values = np.array([each + each[-1:] * (longest - len(each)) for each in possible], dtype=float)
        compared = values[:, :, [MEASURES.index(measure) for measure in COMPARED]]
        yield Outcome(trial, shown, _bounds(values), _bounds(compared[models] - compared[baselines]))


def per_trial(outcomes: Sequence[Outcome], candidates: Sequence[Candidate]) -> pd.DataFrame:
    """The table of replayed_trials.csv."""
    rows = [
        (
            each.trial.participant,
            each.trial.trial,
            each.trial.article,
            candidate.name,
            *(" ".join(map(str, part)) for part in shown),
        )
        for each in outcomes
        for candidate, shown in zip(candidates, each.shown, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["participant", "trial", "article", "model", "shown", "perhaps_shown"])
    bounds = np.concatenate([each.bounds for each in outcomes], axis=1)
    return table.assign(
        **{
            f"{measure}_{bound}": bounds[b, :, m]
            for m, measure in enumerate(MEASURES)
            for b, bound in enumerate(BOUNDS)
        }
    )


def _lengths_read(trial: LabelledTrial, lengths: Sequence[int], offered: Sequence[int]) -> tuple[int, int]:
    """The fewest and the most of the offered sentences that the person would have read."""
    counts = range(len(offered))
    by_share = bisect_left(counts, True, key=lambda read: budget_spent(lengths, offered[:read], trial.share_read))
    least = min(max(trial.n_read, by_share), len(offered))
    return least, least if trial.stopped else len(offered)


def _measures(trial: LabelledTrial, lengths: Sequence[int], offered: Sequence[int], read: int) -> list[float | None]:
    """The value of each of `MEASURES`, had the person read the first `read` of the offered sentences."""
    ended_by = "stop" if read < len(offered) else "end"
    return list(trial_measures(lengths, offered[:read], trial.labels, ended_by, trial.budget).values())


def _bounds(values: Floats) -> Floats:
    """The lowest and highest values over every length read. A bound is missing only if all its values are.

    The shortest and longest readings would not do, because most measures both rise and fall as one reads on.
    """
    return np.array([np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)])
