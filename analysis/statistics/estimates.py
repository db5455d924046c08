"""Each model's mean and its difference from a baseline, with intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr, stdtrit

from analysis.statistics import mixed
from analysis.statistics.measures import SCALES, Scale
from analysis.statistics.mixed import Codes, Estimate, Floats
from analysis.statistics.selection import arms_apart, counted, wordings_apart
from hare_core.errors import InputError, suggestion
from surveys.study.design import PRACTICE_ARM

Method = Literal["mixed", "pooled", "t"]
LEVEL = 0.9
FACTORS = ("participant", "article")
UNBOUNDED = (-np.inf, np.inf)
EQUAL, ONE_TRIAL, NO_TRIALS = "equal values", "one trial", "no trials"


def intervals(
    trials: pd.DataFrame,
    measure: str,
    level: float = LEVEL,
    *,
    method: Method = "mixed",
    scale: Scale | None = None,
    pool: bool = False,
) -> pd.DataFrame:
    """Each model's mean of `measure`: `model, n, mean, low, high, method, se, df`.

    `trials` needs `participant`, `article`, `model` and the measure. Missing values and rows with a reason in
    `excluded` are left out. An arm or a question that changed under one name stays apart unless `pool`.

    method: "mixed" has crossed random intercepts and a residual variance for each arm, "pooled" has one
        residual variance, and "t" treats trials as independent.
    scale: the measure's lowest and highest possible values. The standard measures' are known.
    """
    return _tabulate(trials, measure, method, scale, pool, lambda means: means.intervals(level))


def compare(
    trials: pd.DataFrame,
    measure: str,
    baseline: str = "control",
    level: float = LEVEL,
    *,
    method: Method = "mixed",
    scale: Scale | None = None,
    pool: bool = False,
) -> pd.DataFrame:
    """Each model minus the baseline: `model, baseline, difference, low, high, p, p_uncorrected, method`...

    Both `p` and the intervals are Bonferroni-corrected, so an interval leaves out zero exactly when
    `p < 1 - level`. The other arguments are those of `intervals`.
    """
    return _tabulate(trials, measure, method, scale, pool, lambda means: means.compare(baseline, level))


@dataclass(frozen=True)
class Means:
    """One measure's estimates. `fit` covers the arms in `modelled`; the others stand alone."""

    values: dict[str, Floats]
    readers: dict[str, int]
    scale: Scale
    fit: mixed.Fit | None
    modelled: list[str]
    fitted_by: str

    def intervals(self, level: float = LEVEL) -> pd.DataFrame:
        tail = _tail(level)
        rows = []
        for arm, values in self.values.items():
            estimate, method = self._estimate(arm), self._method(arm)
            low, high = self._exact(arm, tail) if method == EQUAL else _bounds(estimate, tail)
            # Adjusting for who read what can carry a mean past the end of the scale. The interval moves with
            # it, as cutting it there could leave it no width.
            shift = np.clip(estimate.value, *self.scale) - estimate.value
            limits = np.clip(np.add([estimate.value, low, high], shift), *self.scale)
            rows.append((arm, len(values), *limits, method, estimate.se, estimate.df))
        return pd.DataFrame(rows, columns=["model", "n", "mean", "low", "high", "method", "se", "df"])

    def compare(self, baseline: str, level: float = LEVEL) -> pd.DataFrame:
        base = find_baseline(baseline, list(self.values))
        differences = {arm: self._difference(arm, base) for arm in self.values if arm != base}
        tests = max(1, sum(np.isfinite(estimate.se) for estimate in differences.values()))
        span = self.scale[1] - self.scale[0]
        rows = []
        for arm, estimate in differences.items():
            p = 2 * stdtr(estimate.df, -abs(estimate.value / estimate.se))
            limits = np.clip([estimate.value, *_bounds(estimate, _tail(level) / tests)], -span, span)
            methods = {self._method(arm), self._method(base)}
            weakest = next((name for name in (NO_TRIALS, ONE_TRIAL, EQUAL) if name in methods), self.fitted_by)
            rows.append((arm, base, *limits, np.minimum(1, p * tests), p, weakest, estimate.se, estimate.df))
        columns = [
            "model",
            "baseline",
            "difference",
            "low",
            "high",
            "p",
            "p_uncorrected",
            "method",
            "se",
            "df",
        ]
        return pd.DataFrame(rows, columns=columns)

    def _method(self, arm: str) -> str:
        values = self.values[arm]
        if arm in self.modelled or _varies(values):
            return self.fitted_by
        return {0: NO_TRIALS, 1: ONE_TRIAL}.get(len(values), EQUAL)

    def _estimate(self, arm: str) -> Estimate:
        if self.fit and arm in self.modelled:
            return self.fit.contrast(self._weights(arm))
        values = self.values[arm]
        if len(values) < 2:
            return Estimate(values[0] if len(values) else np.nan, np.nan, np.nan)
        if _varies(values):
            return Estimate(values.mean(), values.std(ddof=1) / np.sqrt(len(values)), len(values) - 1)
        # For comparisons: the standard error at which a normal interval reaches as far as the exact bound.
        reach = np.abs(np.subtract(self._exact(arm, _tail(LEVEL)), values[0])).max()
        return Estimate(values[0], reach / ndtri(1 - _tail(LEVEL)), len(values) - 1)

    def _difference(self, arm: str, base: str) -> Estimate:
        if self.fit and arm in self.modelled and base in self.modelled:
            return self.fit.contrast(self._weights(arm) - self._weights(base))
        one, other = self._estimate(arm), self._estimate(base)
        se = np.hypot(one.se, other.se)
        welch = se**4 / (one.se**4 / one.df + other.se**4 / other.df)
        return Estimate(one.value - other.value, se, welch)

    def _weights(self, arm: str) -> Floats:
        return np.array([name == arm for name in self.modelled], dtype=float)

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


def estimate_means(trials: pd.DataFrame, measure: str, scale: Scale | None = None, method: Method = "mixed") -> Means:
    """Fit one measure, taking every row and each name in `model` at face value."""
    model = trials["model"].astype("category")
    names = [str(name) for name in model.cat.categories]
    numbers = _numbers(trials[measure])
    present = ~np.isnan(numbers)
    values, arm = numbers[present], model.cat.codes.to_numpy()[present].astype(np.intp)
    factors = {name: pd.factorize(trials[name])[0][present].astype(np.intp) for name in FACTORS}
    by_arm = {name: values[arm == code] for code, name in enumerate(names)}
    readers = {name: len(np.unique(factors["participant"][arm == code])) for code, name in enumerate(names)}

    # An arm without spread has no variance of its own to estimate, and would drag the others to zero.
    codes = [code for code, name in enumerate(names) if _varies(by_arm[name])]
    if method == "pooled" and codes:
        codes = list(np.unique(arm))
    rows = np.isin(arm, codes)
    arm = _renumber(arm[rows])
    factors = {name: _renumber(levels[rows]) for name, levels in factors.items()}
    factors = {name: levels for name, levels in factors.items() if _separable(levels, arm)}
    scale = _scale(measure, values, scale)
    if method == "t" or not factors:
        return Means(by_arm, readers, scale, None, [], "t")
    fit = mixed.fit(values[rows], arm, factors, pooled=method == "pooled")
    fitted_by = method if len(factors) == len(FACTORS) else f"{method}, {next(iter(factors))} only"
    fitted_by += ", scaled" if fit.scaled else ""
    return Means(by_arm, readers, scale, fit, [names[code] for code in codes], fitted_by)


def find_baseline(name: str, arms: list[str]) -> str:
    """The arm of that name or, if it was redefined, its newest definition."""
    matches = [arm for arm in arms if arm == name or arm.startswith(f"{name} (v")]
    if not matches:
        raise InputError(f"The baseline {name!r} is not one of the arms. {suggestion(name, arms)}")
    return matches[-1]


def _tabulate(
    trials: pd.DataFrame,
    measure: str,
    method: Method,
    scale: Scale | None,
    pool: bool,
    table: Callable[[Means], pd.DataFrame],
) -> pd.DataFrame:
    if method not in get_args(Method):
        raise InputError(f"There is no method {method!r}. {suggestion(method, get_args(Method))}")
    for column in (*FACTORS, "model", measure):
        if column not in trials:
            raise InputError(f"The trials have no column {column!r}. {suggestion(column, map(str, trials))}")
        if column != measure and trials[column].isna().any():
            raise InputError(f"Some trials have no {column}. Fill it in, or drop those rows.")
    # An arm whose trials are all excluded keeps its row.
    trials = trials[trials["model"] != PRACTICE_ARM] if "excluded" in trials else trials
    trials = counted(trials.assign(model=trials["model"].astype("category")))
    parts = {"": trials} if pool else wordings_apart(arms_apart(trials), measure)
    tables = []
    for suffix, part in parts.items():
        rows = table(estimate_means(part, measure, scale or trials.attrs.get("scales", {}).get(measure), method))
        tables.append(rows.assign(model=[name + suffix for name in rows["model"]]))
    return pd.concat(tables, ignore_index=True)


def _numbers(column: "pd.Series[float]") -> Floats:
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    unread = column[~np.isfinite(numbers)].dropna()
    if wrong := [value for value in unread if value != ""]:
        raise InputError(f"{column.name} holds {wrong[0]!r}, which is not a number. Leave missing values empty.")
    return numbers


def _scale(measure: str, values: Floats, given: Scale | None) -> Scale:
    low, high = given or SCALES.get(measure, UNBOUNDED)
    outside = values[(values < low - 1e-9) | (values > high + 1e-9)]
    if given and len(outside):
        raise InputError(f"{measure} holds {outside[0]:g}, outside its scale of {low:g} to {high:g}. Mend either.")
    # A standard name on another scale, such as coherence out of 7, must not be cut at the usual end.
    return UNBOUNDED if len(outside) else (low, high)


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
