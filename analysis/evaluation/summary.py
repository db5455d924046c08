"""The means of a replay, and the paired differences between its models, with their intervals."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from analysis.evaluation.candidates import Candidate
from analysis.evaluation.replay import BOUNDS, COMPARED, Outcome
from analysis.export.folder import Export
from analysis.statistics.estimates import FACTORS, LEVEL, estimate_means
from hare_core.document import Floats
from surveys.study.measures import REPLAYED, Measure

# A mixed model's time grows with the cube of the people or articles, whichever are fewer, and a replay fits hundreds.
# With this many of both, clustered standard errors serve as well.
_ENOUGH_CLUSTERS = 200

Row = tuple[int, float, float, float, str]  # n, mean, low, high, method


def level_of(export: Export | None) -> float:
    """The intervals' confidence level: the study's own, or the default for a file of labels."""
    return export.design.analysis.level if export else LEVEL


def means(outcomes: Sequence[Outcome], candidates: Sequence[Candidate], level: float) -> pd.DataFrame:
    """The table of replay.csv: the mean of each bound of each measure for each model, with its interval."""
    values, trials = np.array([each.bounds for each in outcomes]), _people_and_articles(outcomes)
    rows = [
        (measure.column, candidate.name, *estimate)
        for m, measure in enumerate(REPLAYED)
        for k, candidate in enumerate(candidates)
        for estimate in _estimates(trials, values[:, :, k, m], measure, level, candidate.is_control)
    ]
    return pd.DataFrame(rows, columns=["measure", "model", "bound", "n", "mean", "low", "high", "method"])


def differences(outcomes: Sequence[Outcome], candidates: Sequence[Candidate], level: float) -> pd.DataFrame:
    """The paired differences: each model less each `baseline` that is listed before it, trial by trial."""
    values, trials = np.array([each.differences for each in outcomes]), _people_and_articles(outcomes)
    rows = [
        (measure, model.name, baseline.name, *estimate)
        for m, measure in enumerate(COMPARED)
        for k, (baseline, model) in enumerate(combinations(candidates, 2))
        for estimate in _estimates(trials, values[:, :, k, m], Measure("difference", (-1, 1)), level)
    ]
    columns = ["measure", "model", "baseline", "bound", "n", "difference", "low", "high", "method"]
    return pd.DataFrame(rows, columns=columns)


def _people_and_articles(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """A row for each trial, with codes for its person and article, in the form that `estimate_means` takes."""
    keys = pd.DataFrame([(each.trial.participant, each.trial.article) for each in outcomes], columns=list(FACTORS))
    return keys.apply(lambda column: pd.factorize(column)[0]).assign(model=pd.Categorical(["one"] * len(keys)))


def _estimates(
    trials: pd.DataFrame, bounds: Floats, measure: Measure, level: float, is_control: bool = False
) -> list[tuple[object, ...]]:
    """The rows for one model's lower and upper bounds.

    Each model is fitted by itself: in one fit, the same trials under several models would pass for independent ones.
    """
    lower = _estimate(trials, bounds[:, 0], measure, level, is_control)
    meet = np.array_equal(bounds[:, 0], bounds[:, 1], equal_nan=True)
    upper = lower if meet else _estimate(trials, bounds[:, 1], measure, level, is_control)
    # The two fits weigh people a little differently, so bounds that nearly meet could cross.
    return [(bound, *row) for bound, row in zip(BOUNDS, sorted([lower, upper], key=lambda row: row[1]), strict=True)]


def _estimate(trials: pd.DataFrame, values: Floats, measure: Measure, level: float, is_control: bool) -> Row:
    known = ~np.isnan(values)
    if trials[known][list(FACTORS)].nunique().min() > _ENOUGH_CLUSTERS and np.ptp(values[known]) > 1e-9:
        return clustered(trials[known], values[known], level)
    fit = estimate_means(trials.assign(**{measure.name: values}), measure, unfiltered=["one"] * is_control)
    n, mean, low, high, method = fit.intervals(level).iloc[0][["n", "mean", "low", "high", "method"]]
    return n, mean, low, high, method


def clustered(trials: pd.DataFrame, values: Floats, level: float) -> Row:
    """The plain mean, with its variance clustered by both person and article."""
    mean = float(values.mean())
    residuals = (values - mean) / len(values)
    each = [np.square(np.bincount(trials[factor], residuals)).sum() for factor in FACTORS]
    variance = max(sum(each) - residuals @ residuals, *each)
    half_width = stdtrit(trials[list(FACTORS)].nunique().min() - 1, (1 + level) / 2) * np.sqrt(variance)
    return len(values), mean, mean - half_width, mean + half_width, "clustered"
