"""Each model's mean and its difference from a baseline, with intervals.

`intervals` and `compare` are for analysts: they check a DataFrame and leave out the trials that do not count. Both
call `estimate_means`, which uses the mixed model where the data allow it, and a simpler `Basis` where they do not.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr, stdtrit

from analysis.statistics import mixed
from analysis.statistics.mixed import Codes, Estimate, Floats
from analysis.statistics.personalisation import pseudo_values
from analysis.statistics.selection import (
    control_name,
    controls,
    counted,
    find_arm,
    split_arms_by_variant,
    split_by_wording,
)
from hare_core.errors import InputError, suggestion
from surveys.study.design import PRACTICE_ARM, Analysis
from surveys.study.measures import PERSONAL_GAIN, STANDARD, Measure, Scale, name_with_wording

Method = Literal["mixed", "pooled", "t"]
LEVEL = Analysis().level
FACTORS = ("participant", "article")
UNBOUNDED = (-np.inf, np.inf)
# Stands in for the control, in a study without one, on a measure for which the control's value is 0.
FROM_THE_TOP = "reading from the top"
# With fewer trials than this, a model that listens could give every reader the same summary by chance.
_ENOUGH_TO_SHOW_NO_LISTENING = 10
# Over two articles, any two arms' means have a correlation of 1 or -1.
_ENOUGH_ARTICLES_IN_COMMON = 3


class Basis(StrEnum):
    """What an arm's interval rests on, weakest first."""

    NO_TRIALS = "no trials"
    ONE_TRIAL = "one trial"
    EQUAL = "equal values"
    T = "t"
    FIT = "fit"
    SAME_FOR_ALL = "same for every reader"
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
    `excluded` are left out. An arm or a question that changed under one name is split unless `pool`.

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

    def table(means: Means, arms: Mapping[str, str], control_labels: list[str]) -> pd.DataFrame:
        if means.measure.zero_for_control and not (baseline or control_labels):
            return means.compare(FROM_THE_TOP, _level(trials, level))
        base = find_arm(baseline or trials.attrs.get("baseline") or control_name(trials, arms, control_labels), arms)
        is_lone_arm = means.measure.zero_for_control and len(arms) == 1 and not control_labels
        return means.compare(FROM_THE_TOP if is_lone_arm else base, _level(trials, level))

    return _tabulate(trials, measure, method, scale, pool, table)


@dataclass(frozen=True)
class Fitted:
    """A fit, and the arms that it covers."""

    fit: mixed.Fit
    arms: list[str]
    method: Method

    def weights(self, arm: str) -> Floats:
        """The weights that pick this arm's mean in `Fit.contrast`."""
        return np.array([name == arm for name in self.arms], dtype=float)

    def __str__(self) -> str:
        """The text of the `method` column, such as "mixed, article only"."""
        parts: list[str] = [self.method]
        if len(self.fit.intercepts) == 1:
            parts += [f"{factor} only" for factor in self.fit.intercepts]
        if self.fit.scaled:
            parts.append("scaled")
        return ", ".join(parts)


@dataclass(frozen=True)
class Means:
    """One measure's estimates.

    values: by arm, the values that the estimates were made from, one for each trial.
    readers: by arm, the codes of the people who gave them.
    articles: by arm, the code of each trial's article.
    fits: by arm, its mixed model. An arm without one is estimated from its own values alone.
    zero: the arms whose value is 0 by definition.
    same_for_all: the arms whose personal gain is exactly 0, because the model ignored its readers.
    """

    measure: Measure
    values: dict[str, Floats]
    readers: dict[str, Codes]
    articles: dict[str, Codes]
    scale: Scale
    fits: dict[str, Fitted]
    zero: Collection[str]
    same_for_all: Collection[str]

    def intervals(self, level: float = LEVEL) -> pd.DataFrame:
        """A row for each arm, with its mean and interval."""
        tail = _tail(level)
        rows = []
        for arm, values in self.values.items():
            estimate = self._estimate(arm)
            all_equal = self.basis(arm) is Basis.EQUAL
            low, high = self._exact_bounds(arm, tail) if all_equal else _t_bounds(estimate, tail)
            # Adjusting for who read what can carry a mean past the end of the scale. The interval moves with
            # it, as cutting it there could leave it no width.
            shift = np.clip(estimate.value, *self.scale) - estimate.value
            limits = np.clip(np.add([estimate.value, low, high], shift), *self.scale)
            rows.append((arm, len(values), *limits, self._method(arm), estimate.se, estimate.df))
        return pd.DataFrame(rows, columns=["model", "n", "mean", "low", "high", "method", "se", "df"])

    def compare(
        self, base: str, level: float = LEVEL, arms: Iterable[str] | None = None, tests: int | None = None
    ) -> pd.DataFrame:
        """A row for each other arm, or for each of `arms`: its difference from `base`, with Bonferroni's correction.

        tests: the number of tests to correct for, if these rows are not all of them.
        """
        differences = {
            arm: self._difference(arm, base) for arm in (self.values if arms is None else arms) if arm != base
        }
        tests = tests or max(1, sum(estimate.se > 0 for estimate in differences.values()))
        span = self.scale[1] - self.scale[0]
        rows = []
        for arm, estimate in differences.items():
            p = 2 * stdtr(estimate.df, -abs(estimate.value / estimate.se)) if estimate.se > 0 else np.nan
            limits = np.clip([estimate.value, *_t_bounds(estimate, _tail(level) / tests)], -span, span)
            weaker = min(arm, base, key=lambda name: list(Basis).index(self.basis(name)))
            corrected = np.minimum(1, p * tests)
            rows.append((arm, base, *limits, corrected, p, self._method(weaker), estimate.se, estimate.df))
        columns = ["model", "baseline", "difference", "low", "high", "p", "p_uncorrected", "method", "se", "df"]
        return pd.DataFrame(rows, columns=columns)

    def basis(self, arm: str) -> Basis:
        if arm in self.zero or arm == FROM_THE_TOP:
            return Basis.DEFINED
        if arm in self.same_for_all:
            return Basis.SAME_FOR_ALL
        if arm in self.fits:
            return Basis.FIT
        values = self.values[arm]
        if _varies(values):
            return Basis.T
        return {0: Basis.NO_TRIALS, 1: Basis.ONE_TRIAL}.get(len(values), Basis.EQUAL)

    def _method(self, arm: str) -> str:
        return str(self.fits.get(arm) or self.basis(arm))

    def _estimate(self, arm: str) -> Estimate:
        match self.basis(arm), self.values.get(arm, np.empty(0)):
            case Basis.DEFINED | Basis.SAME_FOR_ALL, _:
                return Estimate(0.0, 0.0, np.inf)
            case Basis.FIT, _:
                return self.fits[arm].fit.contrast(self.fits[arm].weights(arm))
            case Basis.T, values:
                return Estimate(values.mean(), values.std(ddof=1) / np.sqrt(len(values)), len(values) - 1)
            case Basis.EQUAL, values:
                # For comparisons: the standard error at which a normal interval reaches as far as the exact bound.
                half_width = np.abs(np.subtract(self._exact_bounds(arm, _tail(LEVEL)), values[0])).max()
                return Estimate(values[0], half_width / ndtri(1 - _tail(LEVEL)), len(values) - 1)
            case _, values:
                return Estimate(values[0] if len(values) else np.nan, np.nan, np.nan)

    def _difference(self, arm: str, base: str) -> Estimate:
        if (shared := self.fits.get(arm)) and shared is self.fits.get(base):
            difference = shared.fit.contrast(shared.weights(arm) - shared.weights(base))
        else:
            difference = self._difference_of_separate_estimates(arm, base)
        return Estimate(difference.value, np.nan, np.nan) if self._compares_two_people(arm, base) else difference

    def _difference_of_separate_estimates(self, arm: str, base: str) -> Estimate:
        """Welch's difference, less the error that the two arms share because they had the same articles.

        An article that suits a model suits its sham twin too, so that much of the articles' variance cancels.
        """
        one, other = self._estimate(arm), self._estimate(base)
        variance = one.se**2 + other.se**2
        welch_df = variance**2 / (one.se**4 / one.df + other.se**4 / other.df) if variance else np.inf
        welch = Estimate(one.value - other.value, np.sqrt(variance), welch_df)
        spreads = [self.fits[name].fit.intercepts.get("article", 0) if name in self.fits else 0 for name in (arm, base)]
        if not all(spreads):
            return welch
        by_article = [pd.Series(self.values[name]).groupby(self.articles[name]).mean() for name in (arm, base)]
        n_common = len(by_article[0].index.intersection(by_article[1].index))
        if n_common < _ENOUGH_ARTICLES_IN_COMMON:
            return welch
        most = np.sqrt(spreads[0] * spreads[1])  # at a correlation of 1
        covariance = np.clip(by_article[0].cov(by_article[1]), -most, most)
        shared = covariance * n_common / (len(by_article[0]) * len(by_article[1]))
        return Estimate(welch.value, np.sqrt(variance - 2 * shared), min(welch_df, n_common - 1))

    def _compares_two_people(self, arm: str, base: str) -> bool:
        """Whether the two arms differ in their only reader, with nothing to say how much people differ."""
        if any(self.basis(name) in (Basis.DEFINED, Basis.SAME_FOR_ALL) for name in (arm, base)):
            return False
        if arm in self.fits and "participant" in self.fits[arm].fit.intercepts:
            return False
        one, other = self.readers[arm], self.readers[base]
        return len(one) == len(other) == 1 and bool(one != other)

    def _exact_bounds(self, arm: str, tail: float) -> Scale:
        """The interval of an arm whose values are all equal, where a t interval would have no width.

        Clopper and Pearson's limit says what share of people could answer otherwise, and they might answer
        anywhere on the scale. For a scale without limits, the range of all the arms' values is used.
        """
        everything = np.concatenate(list(self.values.values()))
        low, high = np.where(np.isfinite(self.scale), self.scale, (everything.min(), everything.max()))
        if np.isclose(low, high, rtol=1e-9, atol=0):
            return np.nan, np.nan
        value, share = self.values[arm][0], 1 - tail ** (1 / len(self.readers[arm]))
        return value - share * (value - low), value + share * (high - value)


def estimate_means(
    trials: pd.DataFrame, measure: Measure, method: Method = "mixed", unfiltered: Collection[str] = ()
) -> Means:
    """The estimates of one measure. Every row counts, and each value of `model` is one arm.

    unfiltered: the arms that hide nothing, that is, the controls.
    """
    model = trials["model"].astype("category")
    names = [str(name) for name in model.cat.categories]
    numbers = values_to_fit(trials, measure)
    present = ~np.isnan(numbers)
    values, arm = numbers[present], model.cat.codes.to_numpy()[present].astype(np.intp)
    factors = {name: pd.factorize(trials[name])[0][present].astype(np.intp) for name in FACTORS}
    by_arm = {name: values[arm == code] for code, name in enumerate(names)}
    readers = {name: np.unique(factors["participant"][arm == code]) for code, name in enumerate(names)}
    articles = {name: factors["article"][arm == code] for code, name in enumerate(names)}
    zero = [name for name in unfiltered if measure.zero_for_control and np.allclose(by_arm[name], 0)]
    same_for_all = _arms_that_ignored_readers(trials) if measure.column == PERSONAL_GAIN.column else []

    # An arm without spread has no variance of its own to estimate, and would drag the others to zero.
    varying = [code for code, name in enumerate(names) if name not in (*zero, *same_for_all) and _varies(by_arm[name])]
    if method == "t" or not varying:
        groups = []
    elif measure.zero_for_control:
        # Such a measure is already a difference from the control. What varies in it is how one model suits a
        # person or an article, which intercepts shared among the arms would miss. So each arm has its own fit.
        groups = [[code] for code in varying]
    else:
        groups = [np.unique(arm).tolist() if method == "pooled" else varying]
    fits: dict[str, Fitted] = {}
    for codes in groups:
        rows = np.isin(arm, codes)
        fitted_arm = _renumber(arm[rows])
        levels = {name: _renumber(factor[rows]) for name, factor in factors.items()}
        if levels := {name: factor for name, factor in levels.items() if _separable(factor, fitted_arm)}:
            arms = [names[code] for code in codes]
            fit = mixed.fit(values[rows], fitted_arm, levels, pooled=method == "pooled")
            fits |= dict.fromkeys(arms, Fitted(fit, arms, method))
    # A standard name on another scale, such as coherence out of 7, must not be cut at the usual end.
    scale = UNBOUNDED if len(_outside(values, measure.scale)) else measure.scale
    return Means(measure, by_arm, readers, articles, scale, fits, zero, same_for_all)


def _arms_that_ignored_readers(trials: pd.DataFrame) -> list[str]:
    """The arms whose personal gain is exactly 0 in every trial, with too many trials for that to be chance."""
    gains = pd.Series(_numbers(trials[PERSONAL_GAIN.column])).groupby(trials["model"].to_numpy())
    ignored = (gains.count() >= _ENOUGH_TO_SHOW_NO_LISTENING) & ~gains.any()
    return [str(arm) for arm in ignored.index[ignored]]


def values_to_fit(trials: pd.DataFrame, measure: Measure) -> Floats:
    """The measure's value in each trial, or NaN. personalisation.py explains why personal gain's are replaced."""
    values = _numbers(trials[measure.name])
    if measure.column == PERSONAL_GAIN.column and "others_gain" in trials:
        return np.asarray(pseudo_values(trials), dtype=float)
    return values


def _tabulate(
    trials: pd.DataFrame,
    column: str,
    method: Method,
    scale: Scale | None,
    pool: bool,
    table: Callable[[Means, Mapping[str, str], list[str]], pd.DataFrame],
) -> pd.DataFrame:
    """Checks an analyst's trials, and joins `table(means, arms, controls)` for each wording of the measure."""
    if method not in get_args(Method):
        raise InputError(f"There is no method {method!r}. {suggestion(method, get_args(Method))}")
    for needed in (*FACTORS, "model", column):
        if needed not in trials:
            raise InputError(f"The trials have no column {needed!r}. {suggestion(needed, map(str, trials))}")
        if needed != column and trials[needed].isna().any():
            raise InputError(f"Some trials have no {needed}. Fill it in, or drop those rows.")
    scored = trials[trials["model"] != PRACTICE_ARM] if "excluded" in trials else trials
    # With categories, an arm whose trials are all excluded keeps its row.
    scored = scored.assign(model=scored["model"].astype("category"))
    trials, arms = split_arms_by_variant(counted(scored), pool)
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
        tables.append(rows.assign(model=[name_with_wording(name, wording) for name in rows["model"]]))
    return pd.concat(tables, ignore_index=True)


def _level(trials: pd.DataFrame, given: float | None) -> float:
    return float(trials.attrs.get("level", LEVEL)) if given is None else given


def _numbers(column: "pd.Series[float]") -> Floats:
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    not_numbers = column[~np.isfinite(numbers)].dropna()
    if wrong := [value for value in not_numbers if value != ""]:
        raise InputError(f"{column.name} holds {wrong[0]!r}, which is not a number. Leave missing values empty.")
    return numbers


def _outside(values: Floats, scale: Scale) -> Floats:
    return values[(values < scale[0] - 1e-9) | (values > scale[1] + 1e-9)]


def _varies(values: Floats) -> bool:
    """Whether the values differ by more than rounding error."""
    return len(values) > 1 and bool(np.ptp(values) > 1e-9 * np.abs(values).max())


def _renumber(codes: Codes) -> Codes:
    return np.unique(codes, return_inverse=True)[1]


def _separable(levels: Codes, arm: Codes) -> bool:
    """Whether a factor's variance can be estimated: some level recurs, and some arm has several levels."""
    if len(levels) == 0 or levels.max() + 1 == len(levels):
        return False
    arm_level_pairs = np.unique(arm * len(levels) + levels)
    return bool(len(arm_level_pairs) > arm.max() + 1)


def _tail(level: float) -> float:
    """The probability beyond each end of an interval: 0.05 for a level of 0.9."""
    if not 0 < level < 1:
        raise InputError(f"The level must lie between 0 and 1, such as 0.9 for 90%, not {level}.")
    return (1 - level) / 2


def _t_bounds(estimate: Estimate, tail: float) -> Scale:
    half_width = stdtrit(estimate.df, 1 - tail) * estimate.se
    return estimate.value - half_width, estimate.value + half_width
