"""Estimates each arm's mean, and its uncertainty, when the same people and articles recur.

The problem. Ten trials by one generous reader are not ten independent pieces of evidence. A plain average treats them
as if they were, which makes its interval too narrow and flatters whichever arm that reader happened to get.

The model. A trial's value is taken to be a sum of four parts:

    value = mean of the arm + offset of the participant + offset of the article + noise

This is a "linear mixed model". Participant and article are its "factors", and one person or one article is a "level"
of its factor. The offsets are "random intercepts": they are taken to be drawn from a bell curve around zero, so all
that must be learnt about a factor is one number, the variance of that curve. The variance of the noise is the
"residual", and each arm has its own.

The fit has three steps.

1. If the variances were known, the best means would follow from one system of linear equations: a weighted average
   that allows for which trials share a person or an article. `Layout.solve` solves it. It also returns the
   "deviance", a score that is lower the better those variances explain the data, and the deviance's gradient. The
   score is that of REML (restricted maximum likelihood), which allows for the means coming from the same data, as
   dividing by n - 1 does in an ordinary variance.
2. `_fit_in_units` has scipy's optimizer search for the variances with the lowest deviance.
3. Those variances are only estimates. How sharply the deviance rises around its minimum says how well they are known.
   `Fit.contrast` turns that into "degrees of freedom" (Satterthwaite's method): the fewer, the wider the interval.

Two guards go beyond the textbook method: see CUSHION and _UNEQUAL_SPREADS. With `pooled=True` there is neither, the
arms share one residual, and the results are those of R's lme4 and lmerTest, against which the tests check them.
docs/statistics.md says how often the intervals hold.

Speed. Step 1 has an unknown for every arm, person and article. No trial has two levels of one factor, so the factor
with the most levels (usually the participant) can be eliminated by a formula, or "absorbed". That leaves a small
matrix, with a column for each arm and each level of the other factor, and a cost that is linear in the trials.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from scipy.optimize import minimize
from threadpoolctl import ThreadpoolController

Floats = NDArray[np.float64]
# For each trial, the number of its arm, participant or article, counted from 0 without gaps.
Codes = NDArray[np.intp]

# The intercepts can fit a small arm's trials exactly, and plain REML then takes that arm to be free of noise.
# So each arm's residual sum of squares starts from this many trials' worth of the arm's raw variance.
CUSHION = 0.5
# Where people and articles hardly move one arm, shared intercepts shrink to suit it, and the other arms' intervals
# come out too narrow. So if the arms' standard deviations differ by this ratio, the model is also fitted with
# intercepts in proportion to each arm's deviation, and to its square root.
_UNEQUAL_SPREADS = 1.25
# Such a fit replaces the plain one only if it lowers the deviance by more than this.
_DECISIVE_GAIN = 6
# The step with which derivatives are taken numerically.
_STEP = 1e-5
# numpy and scipy each bring a pool of BLAS threads. Used in turn, they spin against each other.
_BLAS = ThreadpoolController()


class Estimate(NamedTuple):
    """A value, its standard error, and the degrees of freedom of its t interval."""

    value: float
    se: float
    df: float


@dataclass(frozen=True)
class Fit:
    """A fitted model.

    means, covariance: each arm's mean, and the covariance matrix of those estimates.
    intercepts: the variance of each factor's offsets, by the factor's name.
    residuals: the variance of each arm's noise.
    slopes: the derivative of `covariance` by each variance parameter; zero for one that was estimated at zero.
    uncertainty: the covariance matrix of the variance parameters.
    deviance: as in `Solution`, with the cushion's penalty.
    loadings: what the offsets are multiplied by in each arm. All are 1 unless the fit is `scaled`.
    """

    means: Floats
    covariance: Floats
    intercepts: dict[str, float]
    residuals: Floats
    slopes: Floats
    uncertainty: Floats
    deviance: float
    loadings: Floats

    @property
    def scaled(self) -> bool:
        return bool(np.ptp(self.loadings))

    def contrast(self, weights: Floats) -> Estimate:
        """The estimate of a weighted sum of the means. Weights of 1 and -1 give the difference of two arms."""
        variance = weights @ self.covariance @ weights
        # Satterthwaite: df = 2 / (the squared relative error of `variance`), and here at least 1.
        relative = self.slopes @ weights @ weights / variance
        df = 2 / np.clip(relative @ self.uncertainty @ relative, 1e-9, 2)
        return Estimate(float(weights @ self.means), float(np.sqrt(variance)), float(df))


@dataclass(frozen=True)
class Solution:
    """The model at given variances. `deviance` is -2 log restricted likelihood.

    `gradient` has its derivative by each factor's variance, ordered as `Layout.names`, then by each arm's residual.
    """

    deviance: float
    gradient: Floats
    means: Floats
    covariance: Floats


class Layout:
    """Who read what in which arm, indexed for `solve`. `names` lists the factors, with the absorbed one first."""

    def __init__(self, arm: Codes, factors: Mapping[str, Codes]) -> None:
        self.arm = arm
        self.names = sorted(factors, key=lambda name: -factors[name].max())
        self._absorbed, *others = (factors[name] for name in self.names)
        sizes = [int(codes.max()) + 1 for codes in (arm, *others)]
        self._arms, self._size = sizes[0], sum(sizes)
        # The matrix has a column for each arm, then for each level of the factors that are not absorbed.
        # For each column: 0 if it is an arm's, and otherwise the number of its factor.
        self._factor_of_column = np.repeat(np.arange(len(sizes)), sizes)
        # For each trial: its columns; the matrix's cells where two of those cross; and its cells in a table of
        # absorbed levels by columns. Cells are numbered row by row.
        self._columns = np.stack([arm, *others]) + np.cumsum([0, *sizes[:-1]])[:, None]
        self._pairs = (self._columns[:, None] * self._size + self._columns).reshape(-1, len(arm))
        self._cells = self._absorbed * self._size + self._columns

    def solve(self, values: Floats, intercepts: Floats, residuals: Floats) -> Solution:
        """The means and the deviance, given each factor's variance and each arm's residual (Henderson's equations)."""
        group, size, columns = self._absorbed, self._size, self._columns
        # A trial weighs more the less noisy its arm is. A `group` is the trials of one absorbed level. Its offset
        # is estimated as `shrink` times its weighted sum, which leaves the share `kept` of its mean unexplained.
        weight = 1 / residuals[self.arm]
        total = np.bincount(group, weight)
        kept = 1 / (1 + intercepts[0] * total)
        shrink = intercepts[0] * kept

        def absorb(vector: Floats) -> Floats:
            """Multiply by the inverse covariance of the noise and the absorbed factor together."""
            return np.asarray(weight * (vector - (shrink * np.bincount(group, weight * vector))[group]))

        # Build the matrix of the weighted least-squares ("normal") equations, less what the groups explain.
        sums = _add_up(self._cells, weight, len(total) * size).reshape(-1, size)
        normal = _add_up(self._pairs, weight, size * size).reshape(size, size) - (sums.T * shrink) @ sums
        # Invert it, with a penalty on the diagonal that pulls the offsets, but not the means, towards zero.
        # Scaling the columns by their standard deviation, as lme4 does, keeps a variance of zero well defined.
        deviation = np.sqrt(np.concatenate([[1], intercepts[1:]]))[self._factor_of_column]
        scaling = deviation[:, None] * deviation
        root = np.linalg.cholesky(normal * scaling + np.diag(self._factor_of_column > 0))
        root_inverse = lapack.dtrtri(root, lower=True)[0]
        inverse = root_inverse.T @ root_inverse * scaling
        # `effects` holds the arms' means and then the offsets. `errors` is what they leave unexplained, weighted.
        effects = inverse @ _add_up(columns, absorb(values), size)
        errors = absorb(values - effects[columns].sum(0))
        log_determinant = 2 * np.log(root.diagonal()).sum() - np.log(weight).sum() - np.log(kept).sum()

        # The derivative by a variance is the squared error that the model expects there, less the one observed.
        # In textbook notation it is trace(P dV) - y'P dV P y, where P is REML's projection and P y is `errors`.
        sums_solved = sums @ inverse
        explained = (sums_solved * sums).sum(1)
        by_absorbed = total @ kept - explained @ kept**2 - (np.bincount(group, errors) ** 2).sum()
        traces = normal.diagonal() - (normal @ inverse * normal).sum(1)
        by_factor = np.bincount(self._factor_of_column, traces - _add_up(columns, errors, size) ** 2)[1:]
        leverage = (
            inverse.take(self._pairs).sum(0)
            - 2 * shrink[group] * sums_solved.take(self._cells).sum(0)
            + (shrink + shrink**2 * explained)[group]
        )
        by_arm = np.bincount(self.arm, weight - weight**2 * leverage - errors**2)
        return Solution(
            deviance=log_determinant + values @ errors,
            gradient=np.concatenate([[by_absorbed], by_factor, by_arm]),
            means=effects[: self._arms],
            covariance=inverse[: self._arms, : self._arms],
        )


def fit(values: Floats, arm: Codes, factors: Mapping[str, Codes], *, pooled: bool = False) -> Fit:
    """The model fitted to one value for each trial.

    The values must vary within every arm. With `pooled` (one residual for all arms), one varying arm is enough.
    """
    layout, sizes = Layout(arm, factors), np.bincount(arm)
    centres = np.bincount(arm, values) / sizes
    spreads = np.sqrt(np.bincount(arm, (values - centres[arm]) ** 2) / np.maximum(sizes - 1, 1))
    overall = (values - centres[arm]).std()
    with _BLAS.limit(limits=1, user_api="blas"):
        shared = _fit_in_units(layout, values, centres, np.full(len(sizes), overall), pooled)
        if pooled or spreads.max() < _UNEQUAL_SPREADS * spreads.min():
            return shared
        scaled_units = [spreads**power * overall ** (1 - power) for power in (0.5, 1)]
        fits = [_fit_in_units(layout, values, centres, units, pooled) for units in scaled_units]
    scaled = min(fits, key=lambda fit: fit.deviance)
    return scaled if scaled.deviance < shared.deviance - _DECISIVE_GAIN else shared


def _fit_in_units(layout: Layout, values: Floats, centres: Floats, units: Floats, pooled: bool) -> Fit:
    """The best fit to (value - its arm's centre) / its arm's unit, converted back to the values' own scale.

    The arms share their offsets on that standardized scale, so unequal `units` give scaled intercepts.
    """
    arm, n_factors, sizes = layout.arm, len(layout.names), np.bincount(layout.arm)
    scaled = (values - centres[arm]) / units[arm]
    raw_variance = np.ones(1) if pooled else np.bincount(arm, scaled**2) / (sizes - 1)
    residual_of = np.zeros_like(sizes) if pooled else np.arange(len(sizes))
    cushion = 0 if pooled else CUSHION * raw_variance
    # The optimizer's `point` holds log(1 + variance / knee) for each factor, then log(residual). Logarithms suit
    # variances of any size, and the first form is nearly linear below `knee`, so that it can reach exactly zero.
    knee = 0.05 * raw_variance.min()

    def variances(point: Floats) -> tuple[Floats, Floats]:
        return knee * np.expm1(point[:n_factors]), np.exp(point[n_factors:])

    def solve(point: Floats) -> Solution:
        """The solution with the cushion added, and with its gradient by `point` (the chain rule)."""
        intercepts, residuals = variances(point)
        solution = layout.solve(scaled, intercepts, residuals[residual_of])
        penalty = cushion / residuals
        by_intercept = solution.gradient[:n_factors] * (intercepts + knee)
        by_residual = np.bincount(residual_of, solution.gradient[n_factors:]) * residuals - penalty
        gradient = np.concatenate([by_intercept, by_residual])
        return replace(solution, deviance=solution.deviance + penalty.sum(), gradient=gradient)

    def objective(point: Floats) -> tuple[float, Floats]:
        solution = solve(point)
        return solution.deviance, solution.gradient

    # The search starts with a fifth of the raw variance in each factor (4 knees) and most of it in the noise. The
    # bounds only keep the arithmetic finite, except that a factor's variance may rest at zero.
    start = np.concatenate([np.full(n_factors, np.log1p(4)), np.log(0.7 * raw_variance)])
    lowest = np.concatenate([np.zeros(n_factors), np.log(1e-6 * raw_variance)])
    highest = np.concatenate([np.full(n_factors, np.log1p(1e3 / knee)), np.log(1e3 * raw_variance)])
    bounds = np.column_stack([lowest, highest])
    point = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-13}).x

    # Nudge each parameter, to see how the deviance curves (`hessian`) and how the means' covariance moves (`slopes`).
    # As in lmerTest, a variance estimated at zero adds nothing to the uncertainty.
    best, free = solve(point), point > lowest
    hessian, slopes = np.zeros((len(point), len(point))), np.zeros((len(point), *best.covariance.shape))
    for index in np.flatnonzero(free):
        nudged = solve(point + _STEP * np.eye(len(point))[index])
        hessian[index] = free * (nudged.gradient - best.gradient) / _STEP
        slopes[index] = (nudged.covariance - best.covariance) / _STEP
    intercepts, residuals = variances(point)
    return Fit(
        means=centres + units * best.means,
        covariance=np.outer(units, units) * best.covariance,
        intercepts=dict(zip(layout.names, np.mean(units**2) * intercepts, strict=True)),
        residuals=units**2 * residuals[residual_of],
        slopes=np.outer(units, units) * slopes,
        uncertainty=2 * _invert_where_curved((hessian + hessian.T) / 2),
        # Dividing by `units` shifted the deviance. Undoing that makes fits in different units comparable.
        deviance=best.deviance + float(2 * (sizes - 1) @ np.log(units)),
        loadings=units / np.sqrt(np.mean(units**2)),
    )


def _add_up(places: Codes, weights: Floats, size: int) -> Floats:
    """An array of `size` sums. Trial i adds `weights[i]` at every index in the column `places[:, i]`."""
    return np.asarray(np.bincount(places.ravel(), np.concatenate([weights] * len(places)), size))


def _invert_where_curved(hessian: Floats) -> Floats:
    """The inverse, leaving out directions in which the deviance is flat.

    It is flat where the data cannot tell two variances apart, as when each participant has an article to themselves.
    """
    curvatures, directions = np.linalg.eigh(hessian)
    curved = curvatures > 1e-5
    return np.asarray(directions[:, curved] / curvatures[curved] @ directions[:, curved].T)
