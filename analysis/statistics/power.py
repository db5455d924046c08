"""How many volunteers a difference needs, under the analysis that the report will run."""

import math
import random
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from analysis.statistics.estimates import FACTORS, FROM_THE_TOP, LEVEL, Means
from analysis.statistics.measures import Measure
from analysis.statistics.mixed import CUSHION, Codes, Floats, Layout
from analysis.statistics.results import Results
from hare_core.errors import InputError
from surveys.runtime.assignment import choose
from surveys.study.version import Study

MAX_VOLUNTEERS, MAX_ARTICLES = 1_000_000, 1000
# Fewer real trials than this say too little about the variances.
MIN_PEOPLE, MIN_TRIALS = 5, 30
# Assumed without them: the paper's 70 trials from 13 people, and how a trial's variance divides.
PAPER_TRIALS_EACH = 70 / 13
SHARES = {"participant": 0.25, "article": 0.15}
# For advantage, from public labels of stories, emails and news. A study's own count against these as pairs of trials.
ADVANTAGE_SHARES, ASSUMED_PAIRS = {"participant": 0.15, "article": 0.1}, 100
# Standard deviations of the measures that use only part of their scale. The others' are a quarter of it.
DEVIATIONS = {"coverage_gain": 0.25, "advantage": 0.2}
# A larger study is taken as copies of one with about this many trials an arm.
_SCHEDULED = 150
_SCHEDULES = 4


@dataclass(frozen=True)
class Plan:
    """A design and its variances. `trials` is how many they were estimated from; `loadings` is as in a Fit.

    `residuals` has every arm that takes trials. Those in `zero` are 0 by definition.
    """

    measure: Measure
    residuals: dict[str, float]
    baseline: str
    articles: int
    trials_each: float
    balanced: bool
    participant: float
    article: float
    loadings: dict[str, float] = field(default_factory=dict)
    trials: int = 0
    level: float = LEVEL
    zero: Sequence[str] = ()

    @property
    def others(self) -> list[str]:
        return [arm for arm in self.residuals if arm != self.baseline and arm not in self.zero]

    def power(self, difference: float, volunteers: int) -> Floats:
        """For each of `others`, the chance that the report finds a true difference of this size."""
        if self.measure.zero_for_control:
            return self._power_apart(difference, volunteers)
        people = min(volunteers, self._scheduled)
        trials = round(people * self.trials_each)
        chances = [self._power(difference, each[:, :trials], volunteers / people) for each in self._schedules]
        return np.asarray(np.mean(chances, axis=0))

    def volunteers(self, difference: float, power: float = 0.8) -> int:
        """The fewest that reach `power` on average over the arms."""
        span = self.measure.scale[1] - self.measure.scale[0]
        if not 0 < abs(difference) <= span:
            limit = f" and at most {span:g}, such as {span / 10:g}" if math.isfinite(span) else ""
            raise InputError(f"A difference in {self.measure.name} must be above 0{limit}.")
        if not 1 - self.level < power < 1:
            raise InputError(f"The power must lie between {1 - self.level:g} and 1, such as 0.8 for 80%.")
        sizes = range(2, MAX_VOLUNTEERS + 1)
        found = bisect_left(sizes, True, key=lambda size: self.power(difference, size).mean() >= power)
        if found == len(sizes):
            raise InputError(
                f"That needs more than {MAX_VOLUNTEERS:,} volunteers. Plan for a larger difference, or add articles."
            )
        return sizes[found]

    def with_enough_articles(self, difference: float, power: float = 0.8) -> "Plan":
        """This plan or, where a model suits articles so unequally that no number of people would do, a larger one."""
        plan = self
        while plan.measure.zero_for_control and plan.power(difference, MAX_VOLUNTEERS).mean() < power:
            if plan.articles > MAX_ARTICLES:
                return self
            plan = replace(plan, articles=2 * plan.articles)
        return plan

    @property
    def _scheduled(self) -> int:
        return math.ceil(_SCHEDULED * len(self.residuals) / self.trials_each)

    @cached_property
    def _schedules(self) -> list[Codes]:
        counts = np.diff(np.round(np.arange(self._scheduled + 1) * self.trials_each)).astype(int).tolist()
        arms = len(self.residuals)
        return [schedule(counts, self.articles, arms, seed, self.balanced) for seed in range(_SCHEDULES)]

    def _power(self, difference: float, trials: Codes, copies: float) -> Floats:
        person, article, arm = trials
        residuals, base = np.array([*self.residuals.values()]), list(self.residuals).index(self.baseline)
        if np.bincount(arm, minlength=len(residuals)).min() < 2:
            return np.zeros(len(self.others))
        layout = Layout(arm, {"participant": person, "article": article})
        intercepts = np.array([getattr(self, name) for name in layout.names])
        loadings = np.array([self.loadings.get(name, 1) for name in self.residuals])
        solution = layout.solve(np.zeros(len(arm)), intercepts, residuals / loadings**2)
        covariance = solution.covariance * np.outer(loadings, loadings)
        variance = covariance.diagonal() + covariance[base, base] - 2 * covariance[base]
        # Articles cancel from a difference unless they move its two arms unequally. More people do not help that.
        lasting = (loadings - loadings[base]) ** 2 * self.article / (article.max() + 1)
        passing = (variance - lasting) / copies

        # With all values zero the gradient is a trace, which counts each arm's residual degrees of freedom.
        freedom = solution.gradient[len(intercepts) :] * residuals / loadings**2 * copies
        cushioned = residuals + CUSHION * (residuals + loadings**2 * intercepts.sum()) / freedom
        pair, doubt = cushioned + cushioned[base], cushioned**2 / freedom
        others = np.arange(len(residuals)) != base
        true = (passing + lasting)[others]
        estimated = (passing * pair / (residuals + residuals[base]) + lasting)[others]
        df = true**2 / ((passing / pair) ** 2 * (doubt + doubt[base]) + lasting**2 / max(1, article.max()))[others]
        return self._chance(difference, true, estimated, df)

    def _power_apart(self, difference: float, volunteers: int) -> Floats:
        """Each arm is fitted by itself, so neither people nor articles cancel from a difference."""
        trials = volunteers * self.trials_each / len(self.residuals)
        people, articles = min(volunteers, trials), min(self.articles, trials) if self.articles > 1 else math.inf
        if trials < 2:
            return np.zeros(len(self.others))

        def variance(arm: str) -> float:
            if arm in self.zero or arm == FROM_THE_TOP:
                return 0
            recurring = self.loadings.get(arm, 1) ** 2 * (self.participant / people + self.article / articles)
            return recurring + self.residuals[arm] / trials

        own, base = np.array([variance(arm) for arm in self.others]), variance(self.baseline)
        df = (min(people, articles) - 1) * (own + base) ** 2 / (own**2 + base**2)
        return self._chance(difference, own + base, own + base, df)

    def _chance(self, difference: float, true: Floats, estimated: Floats, df: Floats) -> Floats:
        """Of finding the difference, given its `true` variance and the one that the report will have `estimated`."""
        critical = stdtrit(df, 1 - (1 - self.level) / 2 / len(true)) * np.sqrt(estimated)
        return np.asarray(stdtr(df, (abs(difference) - critical) / np.sqrt(true)))


def plan_study(
    results: Results,
    measure: str,
    *,
    study: Study | None = None,
    sd: float | None = None,
    trials_each: float | None = None,
) -> Plan:
    """This study's design, with the variances of its trials or, with too few or given `sd`, assumed ones.

    study: the study as it is now, if it may have been edited since the export's design ran.
    sd: the standard deviation of the measure among one arm's trials.
    trials_each: measured trials per volunteer who consents.
    """
    design = study.design if study else results.export.design
    articles = len(study.scored if study else results.export.study.current_articles)
    chosen = results.measure(measure)
    newest = {name: label for label, name in results.names.items()}
    arms = {newest.get(arm.name, arm.name): arm for arm in design.arms}
    zero = [label for label, arm in arms.items() if chosen.zero_for_control and arm.model == "control"]
    baseline = results.against(chosen)
    if baseline != FROM_THE_TOP and (baseline := newest[results.names[baseline]]) not in arms:
        # It was removed from study.toml since the study last ran.
        needs_none = chosen.zero_for_control and not (zero or design.analysis.baseline)
        baseline = FROM_THE_TOP if needs_none else newest.get(design.baseline, design.baseline)
    if not arms.keys() - {baseline, *zero}:
        raise InputError("There is nothing to compare: study.toml needs the baseline and one more arm.")
    if not articles:
        raise InputError("The study has no articles yet. Add some with `hare add`.")
    most = min(articles, design.articles_per_person or articles)
    if trials_each is not None and not 0.1 <= trials_each <= articles:
        raise InputError(f"Trials per volunteer must be from 0.1 to {articles}, the number of articles.")
    span = chosen.scale[1] - chosen.scale[0]
    if sd is not None and not (0 < sd <= span and math.isfinite(sd)):
        raise InputError(f"The standard deviation must be above 0 and within the scale of {chosen.name}.")

    variance = (sd or DEVIATIONS.get(chosen.column, span / 4)) ** 2
    shares = ADVANTAGE_SHARES if chosen.zero_for_control else SHARES
    plan = Plan(
        measure=chosen,
        residuals=dict.fromkeys(arms, variance * (1 - sum(shares.values()))),
        baseline=baseline,
        articles=articles,
        trials_each=trials_each or min(most, PAPER_TRIALS_EACH),
        balanced=design.assignment == "balanced",
        participant=variance * shares["participant"],
        article=variance * shares["article"],
        level=design.analysis.level,
        zero=zero,
    )
    measured = results.trials.dropna(subset=chosen.name)
    if not sd and len(measured) >= MIN_TRIALS and measured["participant"].nunique() >= MIN_PEOPLE:
        estimated = (
            fitted_per_arm(plan, measured) if chosen.zero_for_control else _together(plan, results.means[chosen])
        )
        each = trials_each or min(most, results.trials[chosen.column].count() / len(results.people))
        plan = replace(estimated, trials=len(measured), trials_each=each) if estimated else plan
    if not math.isfinite(plan.participant):
        raise InputError(
            f"There are too few trials to tell how much {chosen.words} varies. Give --sd, such as a third of its mean."
        )
    return plan


def _together(plan: Plan, means: Means) -> Plan | None:
    """The plan with the variances of the fit that the arms share."""
    if not (fitted := next(iter(means.fits.values()), None)):
        return None
    fit, residuals = fitted.fit, dict(zip(fitted.arms, fitted.fit.residuals, strict=True))
    return replace(
        plan,
        residuals={arm: residuals.get(arm, fit.residuals.mean()) for arm in plan.residuals},
        participant=fit.intercepts.get("participant", 0),
        article=fit.intercepts.get("article", 0),
        loadings=dict(zip(fitted.arms, fit.loadings, strict=True)),
    )


def fitted_per_arm(plan: Plan, trials: pd.DataFrame) -> Plan | None:
    """The plan with each arm's own spread, divided as the trials that share an arm and a person or article show.

    One arm's own fit says too little about that division, so the pairs of all arms are taken together.
    """
    by_arm = trials.groupby(trials["model"].astype(str))[plan.measure.name]
    if (variances := by_arm.var().dropna().loc[lambda each: each > 1e-12]).empty:
        return None
    scores = ((trials[plan.measure.name] - by_arm.transform("mean")) / by_arm.transform("std")).dropna()
    # Measuring from the arm's own mean takes this much off the product of each pair.
    taken = 1 / by_arm.transform("count")[scores.index].mean()
    shares = {}
    for factor in FACTORS:
        cells = (
            pd.DataFrame({"n": 1, "sum": scores, "squares": scores**2}).groupby([trials["model"], trials[factor]]).sum()
        )
        pairs, products = (cells["n"] ** 2 - cells["n"]).sum() / 2, (cells["sum"] ** 2 - cells["squares"]).sum() / 2
        share = (products + pairs * taken + ASSUMED_PAIRS * ADVANTAGE_SHARES[factor]) / (pairs + ASSUMED_PAIRS)
        shares[factor] = float(np.clip(share, 0, 0.45))
    usual = variances.mean()
    return replace(
        plan,
        residuals={arm: variances.get(arm, usual) * (1 - sum(shares.values())) for arm in plan.residuals},
        participant=usual * shares["participant"],
        article=usual * shares["article"],
        loadings={arm: math.sqrt(variances.get(arm, usual) / usual) for arm in plan.residuals},
    )


def schedule(counts: Sequence[int], articles: int, arms: int, seed: int, balanced: bool = True) -> Codes:
    """Rows of person, article and arm, as the bot would assign them to people who take `counts` trials."""
    rng, names = random.Random(seed), [str(arm) for arm in range(arms)]
    cells, rows = Counter[tuple[str, str]](), []
    for person, count in enumerate(counts):
        unseen, own = [str(article) for article in range(articles)], list[str]()
        for _ in range(count):
            article, arm = choose(unseen, names, own, cells, rng, balanced)
            cells[article, arm] += 1
            unseen.remove(article)
            own.append(arm)
            rows.append((person, int(article), int(arm)))
    return np.array(rows, dtype=np.intp).T
