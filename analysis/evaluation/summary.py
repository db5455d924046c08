"""The means of a replay, and the paired differences between its models, with their intervals.

An interval is about the mean over new people reading new articles. Each model, and each pair, is estimated by itself:
in one fit, the same trials under several models would pass for independent ones.
"""

from collections.abc import Sequence
from functools import partial
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from analysis.evaluation.replay import BOUNDS, COMPARED, Replay
from analysis.export.folder import Export
from analysis.parallel import run_tasks
from analysis.statistics.estimates import FACTORS, LEVEL, estimate_means, values_to_fit
from analysis.statistics.mixed import Codes
from hare_core.document import Floats
from surveys.study.measures import PERSONAL_GAIN, REPLAYED, Measure

# A mixed model's time grows with the cube of the people or articles, whichever are fewer, and a replay fits hundreds.
# With this many of both, clustered standard errors serve as well.
_ENOUGH_CLUSTERS = 50
_DIFFERENCE = Measure("difference", (-1, 1))
_MIN_TRIALS_FOR_PARALLEL = 50


class Interval(NamedTuple):
    n: int
    mean: float
    low: float
    high: float
    method: str


class _Quantity(NamedTuple):
    """What one row of a table estimates. `names` are the row's first cells, and `bounds` is trial x bound."""

    names: tuple[str, ...]
    measure: Measure
    bounds: Floats
    is_control: bool = False
    others_gain: Floats | None = None  # for personal gain, whose interval needs it


def level_of(export: Export | None) -> float:
    """The intervals' confidence level: the study's own, or the default for a file of labels."""
    return export.design.analysis.level if export else LEVEL


def means(replay: Replay, level: float) -> pd.DataFrame:
    """The table of replay.csv: the mean of each bound of each measure for each model, with its interval."""
    quantities = [
        _Quantity((measure.column, each.name), measure, replay.bounds[:, :, k, m], each.is_control)
        for m, measure in enumerate(REPLAYED)
        for k, each in enumerate(replay.candidates)
    ]
    for each, gain, others_gain in zip(replay.candidates, *(values.T for values in replay.gains), strict=True):
        names, bounds = (PERSONAL_GAIN.column, each.name), np.column_stack([gain, gain])
        quantities.append(_Quantity(names, PERSONAL_GAIN, bounds, each.is_control, others_gain))
    columns = ["measure", "model", "bound", "n", "mean", "low", "high", "method"]
    return pd.DataFrame(_rows(replay, quantities, level), columns=columns)


def differences(replay: Replay, level: float) -> pd.DataFrame:
    """The paired differences: each model less each `baseline` that is listed before it, trial by trial."""
    quantities = [
        _Quantity((measure, model.name, baseline.name), _DIFFERENCE, replay.differences[:, :, k, m])
        for m, measure in enumerate(COMPARED)
        for k, (baseline, model) in enumerate(combinations(replay.candidates, 2))
    ]
    columns = ["measure", "model", "baseline", "bound", "n", "difference", "low", "high", "method"]
    return pd.DataFrame(_rows(replay, quantities, level), columns=columns)


def clustered(factors: Sequence[Codes], values: Floats, level: float) -> Interval:
    """The plain mean, with its variance clustered by two factors: each trial's person, and its article."""
    mean = float(values.mean())
    residuals = (values - mean) / len(values)
    each = [np.square(np.bincount(codes, residuals)).sum() for codes in factors]
    variance = max(sum(each) - residuals @ residuals, *each)
    # Where a few people did most of the trials, they count as fewer people.
    clusters = min(len(codes) ** 2 / np.square(np.bincount(codes)).sum() for codes in factors)
    half_width = stdtrit(clusters - 1, (1 + level) / 2) * np.sqrt(variance * clusters / (clusters - 1))
    return Interval(len(values), mean, mean - half_width, mean + half_width, "clustered")


def _rows(replay: Replay, quantities: Sequence[_Quantity], level: float) -> list[tuple[object, ...]]:
    """Two rows for each quantity, one for each bound."""
    keys = pd.DataFrame([(trial.participant, trial.article) for trial in replay.trials], columns=list(FACTORS))
    factors = [pd.factorize(keys[name])[0] for name in FACTORS]
    tasks = [partial(_rows_of_bounds, factors, quantity, level) for quantity in quantities]
    is_slow = len(keys) >= _MIN_TRIALS_FOR_PARALLEL and not _has_enough_clusters(factors)
    return list(chain.from_iterable(run_tasks(tasks, in_parallel=is_slow)))


def _rows_of_bounds(factors: Sequence[Codes], quantity: _Quantity, level: float) -> list[tuple[object, ...]]:
    lowest, highest = quantity.bounds.T
    lower = _estimate(factors, lowest, quantity, level)
    upper = lower if np.array_equal(lowest, highest, equal_nan=True) else _estimate(factors, highest, quantity, level)
    # The two fits weigh people a little differently, so bounds that nearly meet could cross.
    in_order = sorted([lower, upper], key=lambda interval: interval.mean)
    return [(*quantity.names, bound, *interval) for bound, interval in zip(BOUNDS, in_order, strict=True)]


def _estimate(factors: Sequence[Codes], values: Floats, quantity: _Quantity, level: float) -> Interval:
    measure, known = quantity.measure, ~np.isnan(values)
    columns = {**dict(zip(FACTORS, factors, strict=True)), "model": "one", measure.name: values}
    if quantity.others_gain is not None:
        columns["others_gain"] = quantity.others_gain
    known_factors = [codes[known] for codes in factors]
    if _has_enough_clusters(known_factors) and np.ptp(values[known]) > 1e-9:
        to_fit = values if quantity.others_gain is None else values_to_fit(pd.DataFrame(columns), measure)
        return clustered(known_factors, to_fit[known], level)
    fit = estimate_means(pd.DataFrame(columns), measure, unfiltered=["one"] * quantity.is_control)
    return Interval(*fit.intervals(level).iloc[0][list(Interval._fields)])


def _has_enough_clusters(factors: Sequence[Codes]) -> bool:
    return all(np.count_nonzero(np.bincount(codes)) >= _ENOUGH_CLUSTERS for codes in factors)
