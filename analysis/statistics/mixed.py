"""A linear mixed model with a mean per arm and crossed random intercepts, fitted by REML.

    value = mean[arm] + loading[arm] x (one intercept per factor) + noise,    Var(noise) = residual[arm]

The loadings are 1 unless the data speak clearly against it.

The factor with the most levels (usually the participant) is absorbed in closed form, which leaves a dense
system no larger than the arms plus the other factor's levels. A step is therefore linear in the trials.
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
Codes = NDArray[np.intp]

# The intercepts can fit a small arm's trials exactly, and plain REML then takes that arm to be free of noise.
# So each arm's residual sum of squares starts from this many trials' worth of the arm's raw variance.
CUSHION = 0.5
# Where people and articles hardly move one arm, shared intercepts shrink to suit it and the other arms' intervals
# come out too narrow. So if the spreads are UNEQUAL, intercepts in proportion to each arm's spread, or to its
# square root, are fitted too, and taken if they lower the deviance by more than DECISIVE.
UNEQUAL, DECISIVE = 1.25, 6
_STEP = 1e-5
# numpy and scipy each bring a pool of BLAS threads. Used in turn, they spin against each other.
_BLAS = ThreadpoolController()


class Estimate(NamedTuple):
    value: float
    se: float
    df: float


@dataclass(frozen=True)
class Fit:
    """The arms' means and the variances, by factor in `intercepts` and by arm in `residuals`.

    `slopes` is the derivative of the means' covariance by each variance parameter that is not at zero, and
    `uncertainty` is the covariance of those parameters. `loadings` multiplies each arm's intercepts.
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
        """A weighted sum of the means, with Satterthwaite's degrees of freedom."""
        variance = weights @ self.covariance @ weights
        relative = self.slopes @ weights @ weights / variance
        df = 2 / np.clip(relative @ self.uncertainty @ relative, 1e-9, 2)
        return Estimate(float(weights @ self.means), float(np.sqrt(variance)), float(df))


@dataclass(frozen=True)
class Solution:
    """At given variances: -2 log restricted likelihood, its gradient, and the means with their covariance."""

    deviance: float
    gradient: Floats
    means: Floats
    covariance: Floats


class Layout:
    """Who read what in which arm. Codes run from 0 without gaps; `names` has the absorbed factor first."""

    def __init__(self, arm: Codes, factors: Mapping[str, Codes]) -> None:
        self.arm = arm
        self.names = sorted(factors, key=lambda name: -factors[name].max())
        self._absorbed, *others = (factors[name] for name in self.names)
        sizes = [int(codes.max()) + 1 for codes in (arm, *others)]
        self._arms, self._size = sizes[0], sum(sizes)
        # The dense system's columns: the arms (owner 0), then each other factor's levels.
        self._owner = np.repeat(np.arange(len(sizes)), sizes)
        self._columns = np.stack([arm, *others]) + np.cumsum([0, *sizes[:-1]])[:, None]
        self._pairs = (self._columns[:, None] * self._size + self._columns).reshape(-1, len(arm))
        self._cells = self._absorbed * self._size + self._columns

    def solve(self, values: Floats, intercepts: Floats, residuals: Floats) -> Solution:
        """Henderson's equations. The gradient is by the intercepts' variances, then the arms' residuals."""
        group, size, columns = self._absorbed, self._size, self._columns
        weight = 1 / residuals[self.arm]
        total = np.bincount(group, weight)
        kept = 1 / (1 + intercepts[0] * total)
        shrink = intercepts[0] * kept

        def absorb(vector: Floats) -> Floats:
            """Multiply by the inverse covariance of the noise and the absorbed factor together."""
            return np.asarray(weight * (vector - (shrink * np.bincount(group, weight * vector))[group]))

        sums = _add_up(self._cells, weight, len(total) * size).reshape(-1, size)
        normal = _add_up(self._pairs, weight, size * size).reshape(size, size) - (sums.T * shrink) @ sums
        # Scaling the columns by their deviation, as lme4 does, keeps a variance of zero well defined.
        deviation = np.sqrt(np.concatenate([[1], intercepts[1:]]))[self._owner]
        scaling = deviation[:, None] * deviation
        root = np.linalg.cholesky(normal * scaling + np.diag(self._owner > 0))
        half = lapack.dtrtri(root, lower=True)[0]
        inverse = half.T @ half * scaling
        effects = inverse @ _add_up(columns, absorb(values), size)
        errors = absorb(values - effects[columns].sum(0))
        log_determinant = 2 * np.log(root.diagonal()).sum() - np.log(weight).sum() - np.log(kept).sum()

        # Each derivative is trace(P dV) - y'P dV P y, where P is REML's projection and P y is `errors`.
        spread = sums @ inverse
        explained = (spread * sums).sum(1)
        by_absorbed = total @ kept - explained @ kept**2 - (np.bincount(group, errors) ** 2).sum()
        traces = normal.diagonal() - (normal @ inverse * normal).sum(1)
        by_factor = np.bincount(self._owner, traces - _add_up(columns, errors, size) ** 2)[1:]
        leverage = (
            inverse.take(self._pairs).sum(0)
            - 2 * shrink[group] * spread.take(self._cells).sum(0)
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
    """Every arm must vary or, with `pooled` (one residual variance, as in lme4), at least one."""
    layout, sizes = Layout(arm, factors), np.bincount(arm)
    centres = np.bincount(arm, values) / sizes
    spreads = np.sqrt(np.bincount(arm, (values - centres[arm]) ** 2) / np.maximum(sizes - 1, 1))
    overall = (values - centres[arm]).std()
    with _BLAS.limit(limits=1, user_api="blas"):
        shared = _fit(layout, values, centres, np.full(len(sizes), overall), pooled)
        if pooled or spreads.max() < UNEQUAL * spreads.min():
            return shared
        fits = [_fit(layout, values, centres, spreads**power * overall ** (1 - power), pooled) for power in (0.5, 1)]
    scaled = min(fits, key=lambda fit: fit.deviance)
    return scaled if scaled.deviance < shared.deviance - DECISIVE else shared


def _fit(layout: Layout, values: Floats, centres: Floats, units: Floats, pooled: bool) -> Fit:
    """Fit the values as counted in each arm's `units` from its centre."""
    arm, count, sizes = layout.arm, len(layout.names), np.bincount(layout.arm)
    scaled = (values - centres[arm]) / units[arm]
    raw = np.ones(1) if pooled else np.bincount(arm, scaled**2) / (sizes - 1)
    residual_of = np.zeros_like(sizes) if pooled else np.arange(len(sizes))
    cushion = 0 if pooled else CUSHION * raw
    # The search runs over log(residual) and log(1 + intercept / knee): even steps, and zero within reach.
    knee = 0.05 * raw.min()

    def variances(point: Floats) -> tuple[Floats, Floats]:
        return knee * np.expm1(point[:count]), np.exp(point[count:])

    def solve(point: Floats) -> Solution:
        intercepts, residuals = variances(point)
        solution = layout.solve(scaled, intercepts, residuals[residual_of])
        penalty = cushion / residuals
        by_intercept = solution.gradient[:count] * (intercepts + knee)
        by_residual = np.bincount(residual_of, solution.gradient[count:]) * residuals - penalty
        gradient = np.concatenate([by_intercept, by_residual])
        return replace(solution, deviance=solution.deviance + penalty.sum(), gradient=gradient)

    def objective(point: Floats) -> tuple[float, Floats]:
        solution = solve(point)
        return solution.deviance, solution.gradient

    start = np.concatenate([np.full(count, np.log1p(4)), np.log(0.7 * raw)])
    lowest = np.concatenate([np.zeros(count), np.log(1e-6 * raw)])
    highest = np.concatenate([np.full(count, np.log1p(1e3 / knee)), np.log(1e3 * raw)])
    bounds = np.column_stack([lowest, highest])
    point = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-13}).x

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
        deviance=best.deviance + float(2 * (sizes - 1) @ np.log(units)),
        loadings=units / np.sqrt(np.mean(units**2)),
    )


def _add_up(places: Codes, weights: Floats, size: int) -> Floats:
    """Each trial's weight, added at each of its places (one row of `places` for each)."""
    return np.asarray(np.bincount(places.ravel(), np.concatenate([weights] * len(places)), size))


def _invert_where_curved(hessian: Floats) -> Floats:
    """Leaves out flat directions, as when each participant has an article to themselves."""
    curvatures, directions = np.linalg.eigh(hessian)
    curved = curvatures > 1e-5
    return np.asarray(directions[:, curved] / curvatures[curved] @ directions[:, curved].T)
