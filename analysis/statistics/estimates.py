"""Each model's mean and its difference from a baseline, with intervals."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr, stdtrit

from analysis.statistics import mixed
from analysis.statistics.measures import STANDARD, Measure, Scale, worded
from analysis.statistics.mixed import Codes, Estimate, Floats
from analysis.statistics.selection import controls, counted, find_arm, split_arms_by_variant, split_by_wording
from hare_core.errors import InputError, suggestion
from surveys.study.design import PRACTICE_ARM, Analysis

Method = Literal["mixed", "pooled", "t"]
LEVEL = Analysis().level
FACTORS = ("participant", "article")
UNBOUNDED = (-np.inf, np.inf)
# Stands in for the control, in a study without one, on a measure for which the control's value is 0.
FROM_THE_TOP = "reading from the top"


class Basis(StrEnum):
    """What an arm's interval rests on, weakest first."""

    NO_TRIALS = "no trials"
    ONE_TRIAL = "one trial"
    EQUAL = "equal values"
    T = "t"
    FIT = "fit"
    DEFINED = "by definition"


def intervals(
    trials: pd.DataFrame,
    measure: str,
    level: float | None = None,
    *,
    method: Method = "mixed",
    scale: Scale | None = None,
    pool: bool = False,
) -> pd.DataFrame:
    """Each model's mean of `measure`: `model, n, mean, low, high, method, se, df`.

    `trials` needs `participant`, `article`, `model` and the measure. Missing values and rows with a reason in
    `excluded` are left out. An arm or a question that changed under one name stays apart unless `pool`.

    level: the study's for the trials of `read_export`, and otherwise 0.9.
    method: "mixed" has crossed random intercepts and a residual variance for each arm, "pooled" has one
        residual variance, and "t" treats trials as independent.
    scale: the measure's lowest and highest possible values. The standard measures' are known.
    """
    return _tabulate(trials, measure, method, scale, pool, lambda means, *_: means.intervals(_level(trials, level)))


def compare(
    trials: pd.DataFrame,
    measure: str,
    baseline: str | None = None,
    level: float | None = None,
    *,
    method: Method = "mixed",
    scale: Scale | None = None,
    pool: bool = False,
) -> pd.DataFrame:
    """Each model minus the baseline: `model, baseline, difference, low, high, p, p_uncorrected, method`...

    The baseline is the study's for the trials of `read_export`, and otherwise the control. Both `p` and the
    intervals are Bonferroni-corrected, so an interval leaves out zero exactly when `p < 1 - level`. The other
    arguments are those of `intervals`.
    """

    def table(means: Means, arms: Mapping[str, str], unfiltered: list[str]) -> pd.DataFrame:
        usual = [arms[label] for label in unfiltered]
        if not (baseline or usual) and means.measure.zero_for_control:
            return means.compare(FROM_THE_TOP, _level(trials, level))
        control = usual[0] if usual and "control" not in arms.values() else "control"
        return means.compare(find_arm(baseline or trials.attrs.get("baseline", control), arms), _level(trials, level))

    return _tabulate(trials, measure, method, scale, pool, table)


@dataclass(frozen=True)
class Fitted:
    """A fit, and the arms that it covers."""

    fit: mixed.Fit
    arms: list[str]
    method: Method

    def weights(self, arm: str) -> Floats:
        return np.array([name == arm for name in self.arms], dtype=float)

    def __str__(self) -> str:
        factors = list(self.fit.intercepts)
        return ", ".join([self.method, *[f"{factors[0]} only"] * (len(factors) == 1), *["scaled"] * self.fit.scaled])


@dataclass(frozen=True)
class Means:
    """One measure's estimates. An arm without a fit stands alone, and those in `zero` need no estimate."""

    measure: Measure
    values: dict[str, Floats]
    readers: dict[str, int]
    scale: Scale
    fits: dict[str, Fitted]
    zero: Collection[str]

    def intervals(self, level: float = LEVEL) -> pd.DataFrame:
        tail = _tail(level)
        rows = []
        for arm, values in self.values.items():
            estimate = self._estimate(arm)
            low, high = self._exact(arm, tail) if self.basis(arm) is Basis.EQUAL else _bounds(estimate, tail)
            # Adjusting for who read what can carry a mean past the end of the scale. The interval moves with
            # it, as cutting it there could leave it no width.
            shift = np.clip(estimate.value, *self.scale) - estimate.value
            limits = np.clip(np.add([estimate.value, low, high], shift), *self.scale)
            rows.append((arm, len(values), *limits, self._method(arm), estimate.se, estimate.df))
        return pd.DataFrame(rows, columns=["model", "n", "mean", "low", "high", "method", "se", "df"])

    def compare(self, base: str, level: float = LEVEL) -> pd.DataFrame:
        differences = {arm: self._difference(arm, base) for arm in self.values if arm != base}
        tests = max(1, sum(estimate.se > 0 for estimate in differences.values()))
        span = self.scale[1] - self.scale[0]
        rows = []
        for arm, estimate in differences.items():
            p = 2 * stdtr(estimate.df, -abs(estimate.value / estimate.se)) if estimate.se > 0 else np.nan
            limits = np.clip([estimate.value, *_bounds(estimate, _tail(level) / tests)], -span, span)
            weaker = min(arm, base, key=lambda name: list(Basis).index(self.basis(name)))
            rows.append((arm, base, *limits, np.minimum(1, p * tests), p, self._method(weaker), *estimate[1:]))
        columns = ["model", "baseline", "difference", "low", "high", "p", "p_uncorrected", "method", "se", "df"]
        return pd.DataFrame(rows, columns=columns)

    def basis(self, arm: str) -> Basis:
        if arm in self.zero or arm == FROM_THE_TOP:
            return Basis.DEFINED
        if arm in self.fits:
            return Basis.FIT
        values = self.values[arm]
        return Basis.T if _varies(values) else {0: Basis.NO_TRIALS, 1: Basis.ONE_TRIAL}.get(len(values), Basis.EQUAL)

    def _method(self, arm: str) -> str:
        return str(self.fits.get(arm) or self.basis(arm))

    def _estimate(self, arm: str) -> Estimate:
        match self.basis(arm), self.values.get(arm, np.empty(0)):
            case Basis.DEFINED, _:
                return Estimate(0.0, 0.0, np.inf)
            case Basis.FIT, _:
                return self.fits[arm].fit.contrast(self.fits[arm].weights(arm))
            case Basis.T, values:
                return Estimate(values.mean(), values.std(ddof=1) / np.sqrt(len(values)), len(values) - 1)
            case Basis.EQUAL, values:
                # For comparisons: the standard error at which a normal interval reaches as far as the exact bound.
                reach = np.abs(np.subtract(self._exact(arm, _tail(LEVEL)), values[0])).max()
                return Estimate(values[0], reach / ndtri(1 - _tail(LEVEL)), len(values) - 1)
            case _, values:
                return Estimate(values[0] if len(values) else np.nan, np.nan, np.nan)

    def _difference(self, arm: str, base: str) -> Estimate:
        if (shared := self.fits.get(arm)) and shared is self.fits.get(base):
            return shared.fit.contrast(shared.weights(arm) - shared.weights(base))
        one, other = self._estimate(arm), self._estimate(base)
        se = np.hypot(one.se, other.se)
        welch = se**4 / (one.se**4 / one.df + other.se**4 / other.df) if se else np.inf
        return Estimate(one.value - other.value, se, welch)

    def _exact(self, arm: str, tail: float) -> Scale:
        """Bounds on a mean of equal values.

        Clopper and Pearson's limit says what share of people could answer otherwise, and they might answer
        anywhere on the scale. Where that is unknown, the range of all the arms stands in for it.
        """
        everything = np.concatenate(list(self.values.values()))
        low, high = np.where(np.isfinite(self.scale), self.scale, (everything.min(), everything.max()))
        if np.isclose(low, high, rtol=1e-9, atol=0):
            return np.nan, np.nan
        value, share = self.values[arm][0], 1 - tail ** (1 / self.readers[arm])
        return value - share * (value - low), value + share * (high - value)


def estimate_means(
    trials: pd.DataFrame, measure: Measure, method: Method = "mixed", unfiltered: Collection[str] = ()
) -> Means:
    """Fit one measure, taking every row and each name in `model` at face value. `unfiltered` are the controls."""
    model = trials["model"].astype("category")
    names = [str(name) for name in model.cat.categories]
    numbers = _numbers(trials[measure.name])
    present = ~np.isnan(numbers)
    values, arm = numbers[present], model.cat.codes.to_numpy()[present].astype(np.intp)
    factors = {name: pd.factorize(trials[name])[0][present].astype(np.intp) for name in FACTORS}
    by_arm = {name: values[arm == code] for code, name in enumerate(names)}
    readers = {name: len(np.unique(factors["participant"][arm == code])) for code, name in enumerate(names)}
    zero = [name for name in unfiltered if measure.zero_for_control and np.allclose(by_arm[name], 0)]

    # An arm without spread has no variance of its own to estimate, and would drag the others to zero.
    varying = [code for code, name in enumerate(names) if name not in zero and _varies(by_arm[name])]
    if method == "t" or not varying:
        groups = []
    elif measure.zero_for_control:
        # What the arms have in common has been taken off already. What is left is how one model suits a person
        # or an article, which intercepts shared among the arms would miss.
        groups = [[code] for code in varying]
    else:
        groups = [np.unique(arm).tolist() if method == "pooled" else varying]
    fits: dict[str, Fitted] = {}
    for codes in groups:
        rows = np.isin(arm, codes)
        own = _renumber(arm[rows])
        levels = {name: _renumber(factor[rows]) for name, factor in factors.items()}
        if levels := {name: factor for name, factor in levels.items() if _separable(factor, own)}:
            arms = [names[code] for code in codes]
            fit = mixed.fit(values[rows], own, levels, pooled=method == "pooled")
            fits |= dict.fromkeys(arms, Fitted(fit, arms, method))
    # A standard name on another scale, such as coherence out of 7, must not be cut at the usual end.
    return Means(
        measure, by_arm, readers, UNBOUNDED if len(_outside(values, measure.scale)) else measure.scale, fits, zero
    )


def _tabulate(
    trials: pd.DataFrame,
    column: str,
    method: Method,
    scale: Scale | None,
    pool: bool,
    table: Callable[[Means, Mapping[str, str], list[str]], pd.DataFrame],
) -> pd.DataFrame:
    if method not in get_args(Method):
        raise InputError(f"There is no method {method!r}. {suggestion(method, get_args(Method))}")
    for needed in (*FACTORS, "model", column):
        if needed not in trials:
            raise InputError(f"The trials have no column {needed!r}. {suggestion(needed, map(str, trials))}")
        if needed != column and trials[needed].isna().any():
            raise InputError(f"Some trials have no {needed}. Fill it in, or drop those rows.")
    # An arm whose trials are all excluded keeps its row.
    every = trials[trials["model"] != PRACTICE_ARM] if "excluded" in trials else trials
    trials, arms = split_arms_by_variant(counted(every.assign(model=every["model"].astype("category"))), pool)
    measure, unfiltered = STANDARD.get(column, Measure(column, UNBOUNDED)), controls(trials, arms)
    if scale := scale or trials.attrs.get("scales", {}).get(column):
        measure = replace(measure, scale=scale)
        for value in _outside(_numbers(trials[column]), scale):
            raise InputError(
                f"{column} holds {value:g}, outside its scale of {scale[0]:g} to {scale[1]:g}. Mend either."
            )
    tables = []
    for wording, part in ({None: trials} if pool else split_by_wording(trials, column)).items():
        rows = table(estimate_means(part, measure, method, unfiltered), arms, unfiltered)
        tables.append(rows.assign(model=[worded(name, wording) for name in rows["model"]]))
    return pd.concat(tables, ignore_index=True)


def _level(trials: pd.DataFrame, given: float | None) -> float:
    return float(trials.attrs.get("level", LEVEL)) if given is None else given


def _numbers(column: "pd.Series[float]") -> Floats:
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    unread = column[~np.isfinite(numbers)].dropna()
    if wrong := [value for value in unread if value != ""]:
        raise InputError(f"{column.name} holds {wrong[0]!r}, which is not a number. Leave missing values empty.")
    return numbers


def _outside(values: Floats, scale: Scale) -> Floats:
    return values[(values < scale[0] - 1e-9) | (values > scale[1] + 1e-9)]


def _varies(values: Floats) -> bool:
    return len(values) > 1 and bool(np.ptp(values) > 1e-9 * np.abs(values).max())


def _renumber(codes: Codes) -> Codes:
    return np.unique(codes, return_inverse=True)[1]


def _separable(levels: Codes, arm: Codes) -> bool:
    """Whether a factor's variance can be told from the noise (a level recurs) and from the arms' means."""
    if len(levels) == 0 or levels.max() + 1 == len(levels):
        return False
    return bool(len(np.unique(arm * len(levels) + levels)) > arm.max() + 1)


def _tail(level: float) -> float:
    if not 0 < level < 1:
        raise InputError(f"The level must lie between 0 and 1, such as 0.9 for 90%, not {level}.")
    return (1 - level) / 2


def _bounds(estimate: Estimate, tail: float) -> Scale:
    reach = stdtrit(estimate.df, 1 - tail) * estimate.se
    return estimate.value - reach, estimate.value + reach
