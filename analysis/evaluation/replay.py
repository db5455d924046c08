"""Models run against the labels that people gave, as if each had met each model.

This assumes that a person's labels, and how much they read, would have been the same in another context.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from analysis.evaluation.candidates import Candidate
from analysis.evaluation.labelled import Labelled
from hare_core import Build, Document, EarlierReading, Model, Reading, budget_spent
from hare_core.document import Floats
from surveys.study.measures import trial_measures

MEASURES = ("coverage", "coverage_gain", "percent_read", "acceptance_rate", "advantage")
COMPARED = ("advantage", "coverage")
BOUNDS = ("lower", "upper")


class Replayer:
    """One model, and what it may remember of each person."""

    def __init__(self, build: Build | None) -> None:
        """Without a model, it is the oracle that shows just what the person wanted."""
        self._build = build
        self._history = defaultdict[str, list[tuple[int, EarlierReading]]](list)

    def offer(self, trial: Labelled) -> list[int]:
        """The sentences that the person would have been offered, up to the one at which they stopped."""
        document = trial.open_document()
        text, history = hash(document.sentences), self._history[trial.participant]
        # A reading of this very text under another id would give away labels that the model has not asked for.
        earlier = [each for other, each in history if other != text] if trial.earlier is None else trial.earlier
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
                (text, EarlierReading.of(trial.open_document, offered, trial.answers, trial.seconds, ended_by))
            )
        return offered


class _Hindsight(Model):
    def __init__(self, document: Document, wanted: Sequence[bool]) -> None:
        super().__init__(document)
        self.wanted = wanted

    def show(self, i: int) -> bool:
        return self.wanted[i]


@dataclass(frozen=True)
class Outcome:
    """Of one trial."""

    trial: Labelled
    shown: list[tuple[list[int], list[int]]]  # for each model: within the known length, and perhaps after it
    bounds: Floats  # bound x model x measure
    differences: Floats  # bound x pair of models x compared measure


def replay(trials: Iterable[Labelled], candidates: Sequence[Candidate]) -> Iterator[Outcome]:
    replayers = [Replayer(each.builder()) for each in candidates]
    one, other = np.triu_indices(len(candidates), 1)
    for trial in trials:
        lengths, shown, possible = trial.open_document().lengths, [], []
        for candidate, replayer in zip(candidates, replayers, strict=True):
            with candidate.blamed(trial.article):
                offered = replayer.offer(trial)
            least, most = _lengths_read(trial, lengths, offered)
            shown.append((offered[:least], offered[least:most]))
            possible.append([_measures(trial, lengths, offered, read) for read in range(least, most + 1)])
        # Model x how much more the person would have read x measure. Every model meets the same patience.
        values = np.array([each + each[-1:] * (max(map(len, possible)) - len(each)) for each in possible], dtype=float)
        compared = values[:, :, [MEASURES.index(measure) for measure in COMPARED]]
        yield Outcome(trial, shown, _bounds(values), _bounds(compared[other] - compared[one]))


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


def _lengths_read(trial: Labelled, lengths: Sequence[int], offered: Sequence[int]) -> tuple[int, int]:
    """The fewest and the most of the offered sentences that the person would have read."""
    counts = range(len(offered))
    by_share = bisect_left(counts, True, key=lambda read: budget_spent(lengths, offered[:read], trial.share_read))
    least = min(max(trial.n_read, by_share), len(offered))
    return least, least if trial.stopped else len(offered)


def _measures(trial: Labelled, lengths: Sequence[int], offered: Sequence[int], read: int) -> list[float | None]:
    ended_by = "stop" if read < len(offered) else "end"
    found = trial_measures(lengths, offered[:read], trial.labels, ended_by, trial.budget)
    return [found[measure] for measure in MEASURES]


def _bounds(values: Floats) -> Floats:
    """Over every length, since most measures rise and fall as one reads on. Missing only if it is at all of them."""
    return np.array([np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)])
