"""Models run against the labels that people gave, as if each had met each model.

This assumes that a person's labels, and how much they read, would have been the same in another context.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np
import pandas as pd

from analysis.evaluation.candidates import Candidate
from analysis.evaluation.labelled import Labelled
from analysis.export.folder import Export
from analysis.statistics.estimates import FACTORS, LEVEL, estimate_means
from analysis.statistics.measures import STANDARD, Measure
from hare_core import Build, Document, EarlierReading, Model, Reading, budget_spent
from hare_core.document import Floats
from surveys.export.measures import trial_measures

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


def level_of(export: Export | None) -> float:
    return export.design.analysis.level if export else LEVEL


def means(outcomes: Sequence[Outcome], candidates: Sequence[Candidate], level: float) -> pd.DataFrame:
    """`measure, model, bound, n, mean, low, high, method`: each bound's mean with its interval."""
    values, trials = np.array([each.bounds for each in outcomes]), _who_and_what(outcomes)
    rows = [
        (measure, candidate.name, *estimate)
        for m, measure in enumerate(MEASURES)
        for k, candidate in enumerate(candidates)
        for estimate in _estimates(trials, values[:, :, k, m], STANDARD[measure], level, candidate.is_control)
    ]
    return pd.DataFrame(rows, columns=["measure", "model", "bound", "n", "mean", "low", "high", "method"])


def differences(outcomes: Sequence[Outcome], candidates: Sequence[Candidate], level: float) -> pd.DataFrame:
    """Each model less each `baseline` that is listed before it, trial by trial."""
    values, trials = np.array([each.differences for each in outcomes]), _who_and_what(outcomes)
    rows = [
        (measure, model.name, baseline.name, *estimate)
        for m, measure in enumerate(COMPARED)
        for k, (baseline, model) in enumerate(combinations(candidates, 2))
        for estimate in _estimates(trials, values[:, :, k, m], Measure("difference", (-1, 1)), level)
    ]
    columns = ["measure", "model", "baseline", "bound", "n", "difference", "low", "high", "method"]
    return pd.DataFrame(rows, columns=columns)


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


def _who_and_what(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    keys = pd.DataFrame([(each.trial.participant, each.trial.article) for each in outcomes], columns=list(FACTORS))
    return keys.apply(lambda column: pd.factorize(column)[0]).assign(model=pd.Categorical(["one"] * len(keys)))


def _estimates(
    trials: pd.DataFrame, bounds: Floats, measure: Measure, level: float, is_control: bool = False
) -> list[tuple[object, ...]]:
    """Each model apart: in one fit, the same trials under several models would pass for independent ones."""
    meet = np.array_equal(bounds[:, 0], bounds[:, 1], equal_nan=True)
    fits = [
        estimate_means(trials.assign(**{measure.name: values}), measure, unfiltered=["one"] * is_control)
        .intervals(level)
        .iloc[0]
        for values in bounds.T[: 1 if meet else 2]
    ]
    # The two fits weigh people a little differently, so bounds that nearly meet could cross.
    fits = sorted(fits * (1 + meet), key=lambda fit: fit["mean"])
    return [(bound, *fit[["n", "mean", "low", "high", "method"]]) for bound, fit in zip(BOUNDS, fits, strict=True)]
