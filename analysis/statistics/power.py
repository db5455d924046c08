"""How many volunteers a study needs, under the analysis that the report will run.

Power is the chance that the report finds a difference that is really there. `plan_study` makes a `Plan`: the study's
design, and how much the measure varies between people, between articles and as noise (mixed.py explains these terms).
The variances come from the study's own trials if there are enough, and are assumed otherwise.

`Plan.power` simulates no answers. It works out the standard error that a difference would have with so many
volunteers, and reads the power off the t distribution. There are two cases, as in the report:

- Most measures have one fit for all arms, and the standard error depends on who reads what in which arm. So trials
  are assigned as the bot would assign them, and the mixed model is solved for that schedule.
- Measures that are 0 for the control, such as advantage and personal gain, have a fit for each arm, and a formula
  is enough.

`Plan.volunteers` finds the smallest sufficient number by binary search.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from analysis.export.folder import Origin
from analysis.statistics.comparisons import baseline_for, compared_arms
from analysis.statistics.estimates import FACTORS, FROM_THE_TOP, LEVEL, Means
from analysis.statistics.mixed import CUSHION, Codes, Floats, Layout
from analysis.statistics.personalisation import effect_on_total
from analysis.statistics.results import Results
from analysis.statistics.schedules import Assignment, schedule
from analysis.statistics.selection import find_arm
from hare_core.errors import InputError
from surveys.study.design import Design
from surveys.study.measures import PERSONAL_GAIN, STANDARD, Measure
from surveys.study.version import Study

MAX_VOLUNTEERS, MAX_ARTICLES = 1_000_000, 1000
# Fewer real trials than this say too little about the variances.
MIN_PEOPLE, MIN_TRIALS = 5, 30
# With fewer, the plan assumes the paper's 70 trials from 13 people, and these shares of a trial's variance.
PAPER_TRIALS_EACH = 70 / 13
SHARES = {"participant": 0.25, "article": 0.15}
# The shares for advantage, from public labels of stories, emails and news.
ADVANTAGE_SHARES = {"participant": 0.15, "article": 0.1}
# When averaged with a study's own shares, those for advantage weigh as much as this many pairs of trials.
ASSUMED_PAIRS = 100
# Estimated shares leave at least a tenth of the variance for the noise.
_MOST_EXPLAINED = 0.9
# Assumed standard deviations of the measures that use only part of their scale. For the others, a quarter of the scale.
DEVIATIONS = {"coverage_gain": 0.25, "advantage": 0.2, "personal_gain": 0.15}
# Over articles, the advantages of a model and of its sham twin correlate by about 0.7 in the same public labels. The
# report estimates that cautiously, which gains as much as knowing this lower correlation would.
_SAME_MODEL_CORRELATION = 0.5
# A schedule has about this many trials an arm, for speed. A larger study is treated as several copies of it.
_SCHEDULED_TRIALS_PER_ARM = 150
# Assignment is random, so the power is averaged over this many schedules.
_SCHEDULES = 4


@dataclass(frozen=True)
class Plan:
    """A study's design, and the variances of one measure.

    residuals: the variance of the noise, for every arm that takes trials.
    trials_each: measured trials per volunteer.
    participant, article: the variance between people, and between articles.
    loadings: how strongly people and articles move each arm; 1 for an arm that is not listed.
    trials: how many trials the variances were estimated from; 0 if they are assumed.
    zero: the arms whose value is known to be 0.
    untested: the arms that take trials but are not compared with the baseline, such as sham arms.
    like_baseline: the arms that run the same model as the baseline, such as its sham twin.
    """

    measure: Measure
    residuals: dict[str, float]
    baseline: str
    articles: int
    trials_each: float
    assignment: Assignment
    participant: float
    article: float
    loadings: dict[str, float] = field(default_factory=dict)
    trials: int = 0
    level: float = LEVEL
    zero: Sequence[str] = ()
    like_baseline: Sequence[str] = ()
    untested: Sequence[str] = ()

    @property
    def others(self) -> list[str]:
        """The arms that are tested against the baseline. An arm that is known to be 0 is not tested against 0."""
        known = self.zero if self.baseline in (FROM_THE_TOP, *self.zero) else ()
        return [arm for arm in self.residuals if arm not in (self.baseline, *self.untested, *known)]

    def loading(self, arm: str) -> float:
        return self.loadings.get(arm, 1)

    def power(self, difference: float, volunteers: int) -> Floats:
        """For each of `others`, the chance that the report finds a true difference of this size."""
        if self.measure.zero_for_control:
            return self._power_of_separate_fits(difference, volunteers)
        people = min(volunteers, self._scheduled_people)
        trials = round(people * self.trials_each)
        copies = volunteers / people
        chances = [self._power_of_shared_fit(difference, each[:, :trials], copies) for each in self._schedules]
        return np.asarray(np.mean(chances, axis=0))

    def volunteers(self, difference: float, power: float = 0.8) -> int:
        """The fewest volunteers with whom the power, averaged over the arms, reaches `power`."""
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
        """This plan, with its articles doubled until some number of volunteers reaches `power`.

        Where each arm is fitted by itself, only more articles reduce the error that comes from the choice of articles.
        """
        plan = self
        while plan.measure.zero_for_control and plan.power(difference, MAX_VOLUNTEERS).mean() < power:
            if plan.articles > MAX_ARTICLES:
                return self
            plan = replace(plan, articles=2 * plan.articles)
        return plan

    @property
    def _scheduled_people(self) -> int:
        return math.ceil(_SCHEDULED_TRIALS_PER_ARM * len(self.residuals) / self.trials_each)

    @cached_property
    def _schedules(self) -> list[Codes]:
        # Whole numbers of trials for each person, which average `trials_each`.
        running_total = np.round(np.arange(self._scheduled_people + 1) * self.trials_each)
        counts = np.diff(running_total).astype(int).tolist()
        arms = len(self.residuals)
        return [schedule(counts, self.articles, arms, seed, self.assignment) for seed in range(_SCHEDULES)]

    def _power_of_shared_fit(self, difference: float, trials: Codes, copies: float) -> Floats:
        """The power for each of `others`, in a study that is `copies` times the schedule `trials`."""
        person, article, arm = trials
        residuals = np.array([*self.residuals.values()])
        loadings = np.array([self.loading(name) for name in self.residuals])
        base = list(self.residuals).index(self.baseline)
        # Where each person keeps one arm, only people can be compared, however many trials each of them gives.
        people_df = (person.max() + 1) * copies - len(residuals) if self.assignment.is_between else math.inf
        if np.bincount(arm, minlength=len(residuals)).min() < 2 or people_df < 1:
            return np.zeros(len(self.others))

        # The variance of each arm's difference from the baseline. It does not depend on the values, so zeros will do.
        layout = Layout(arm, {"participant": person, "article": article})
        intercepts = np.array([getattr(self, factor) for factor in layout.names])
        solution = layout.solve(np.zeros(len(arm)), intercepts, residuals / loadings**2)
        covariance = solution.covariance * np.outer(loadings, loadings)
        variance = covariance.diagonal() + covariance[base, base] - 2 * covariance[base]
        # Articles cancel from a difference unless they move its two arms unequally. More people shrink only the rest.
        from_articles = (loadings - loadings[base]) ** 2 * self.article / (article.max() + 1)
        from_trials = (variance - from_articles) / copies
        true = from_trials + from_articles

        # The report will estimate a somewhat larger variance, since its fit adds CUSHION to the residuals.
        # With all values zero, the gradient times a residual is that residual's degrees of freedom.
        residual_df = solution.gradient[len(intercepts) :] * residuals / loadings**2 * copies
        cushioned = residuals + CUSHION * (residuals + loadings**2 * intercepts.sum()) / residual_df
        both_cushioned = cushioned + cushioned[base]
        estimated = from_trials * both_cushioned / (residuals + residuals[base]) + from_articles

        # Satterthwaite's degrees of freedom: the variance squared, over the sum of each part squared over its own df.
        residual_terms = cushioned**2 / residual_df
        trial_terms = (from_trials / both_cushioned) ** 2 * (residual_terms + residual_terms[base])
        article_terms = from_articles**2 / max(1, article.max())
        others = np.isin(list(self.residuals), self.others)
        df = np.minimum(true[others] ** 2 / (trial_terms + article_terms)[others], people_df)
        return self._power_of_t_test(difference, true[others], estimated[others], df)

    def _power_of_separate_fits(self, difference: float, volunteers: int) -> Floats:
        """The power for each of `others` when each arm is fitted by itself, so that no offset cancels."""
        people, articles, trials = self._size_of_one_arm(volunteers)
        if min(people, articles, trials) < 2:
            return np.zeros(len(self.others))

        def variance_of_mean(arm: str) -> float:
            if arm in self.zero or arm == FROM_THE_TOP:
                return 0
            from_offsets = self.loading(arm) ** 2 * (self.participant / people + self.article / articles)
            return from_offsets + self.residuals[arm] / trials

        own, base = np.array([variance_of_mean(arm) for arm in self.others]), variance_of_mean(self.baseline)
        df = (min(people, articles) - 1) * (own + base) ** 2 / (own**2 + base**2)
        # Arms that run the baseline's model do well on the same articles, and that part of their error cancels.
        correlations = np.array([_SAME_MODEL_CORRELATION * (arm in self.like_baseline) for arm in self.others])
        loadings = np.array([self.loading(arm) * self.loading(self.baseline) for arm in self.others])
        variance = own + base - 2 * correlations * loadings * self.article / articles
        return self._power_of_t_test(difference, variance, variance, np.minimum(df, articles - 1) if base else df)

    def _size_of_one_arm(self, volunteers: int) -> tuple[float, float, float]:
        """How many people, articles and trials inform the mean of an arm that is fitted by itself."""
        arms = len(self.residuals)
        trials = volunteers * self.trials_each / arms
        people = min(volunteers / arms if self.assignment.is_between else volunteers, trials)
        articles = self.assignment.articles_met(self.articles, trials)
        if self.measure == PERSONAL_GAIN:
            # An article's first reader has nobody to be compared with, so n readers give n - 1 trials' worth.
            trials -= articles
            articles = min(articles, trials)
        # A lone article has no variance that a fit could see, so it adds none.
        return people, articles if self.articles > 1 else math.inf, trials

    def _power_of_t_test(self, difference: float, true: Floats, estimated: Floats, df: Floats) -> Floats:
        """The chance of a significant result, given a difference's `true` variance and the report's `estimated` one."""
        tail = (1 - self.level) / 2 / len(true)  # two-sided, with Bonferroni's correction
        critical = stdtrit(df, 1 - tail) * np.sqrt(estimated)
        return np.asarray(stdtr(df, (abs(difference) - critical) / np.sqrt(true)))


def plan_study(
    results: Results,
    measure: str | None = None,
    *,
    study: Study | None = None,
    baseline: str | None = None,
    sd: float | None = None,
    trials_each: float | None = None,
) -> Plan:
    """The plan for one measure. Its variances are assumed if `sd` is given or the study has too few trials.

    measure: by default, the primary one.
    study: the study as it is now, if it may have been edited since the export's design ran.
    baseline: the arm that the others are compared with, in place of study.toml's.
    sd: the standard deviation of the measure among one arm's trials.
    trials_each: measured trials per volunteer who consents.
    """
    design = study.design if study else results.export.design
    articles = len(study.scored if study else results.export.study.current_articles)
    chosen = _measure(results, design, measure or design.primary_measure)
    arms = {results.current_labels.get(arm.name, arm.name): arm for arm in design.arms}
    zero = [label for label, arm in arms.items() if chosen.zero_for_control and arm.model == "control"]
    label = find_arm(baseline or design.baseline, {label: arm.name for label, arm in arms.items()})
    baseline = baseline_for(chosen, arms, label, was_named=bool(baseline or design.analysis.baseline))
    if not compared_arms(chosen, arms, baseline):  # A model's only comparison may be the one with its sham twin.
        baseline = next((label for label, arm in arms.items() if arm.sham), baseline)
    if not articles:
        raise InputError("The study has no articles yet. Add some with `hare add`.")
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
        trials_each=trials_each or min(*articles_asked(design, articles), PAPER_TRIALS_EACH),
        assignment=Assignment(design.assignment, design.choose_from),
        participant=variance * shares["participant"],
        article=variance * shares["article"],
        level=design.analysis.level,
        zero=zero,
        like_baseline=[label for label, arm in arms.items() if baseline in arms and arm.model == arms[baseline].model],
        untested=[label for label in arms if label not in compared_arms(chosen, arms, baseline)],
    )
    if not plan.others:
        raise InputError("There is nothing to compare: study.toml needs the baseline and one more arm.")
    measured = results.trials.dropna(subset=chosen.name) if chosen in results.measures else results.trials[:0]
    if not sd and len(measured) >= MIN_TRIALS and measured["participant"].nunique() >= MIN_PEOPLE:
        if chosen.zero_for_control:
            estimated = with_per_arm_variances(_with_known_zeros(plan, results.means[chosen]), measured)
        else:
            estimated = _with_shared_fit(plan, results.means[chosen])
        if estimated:
            trials_each = trials_each or _observed_trials_each(results, chosen, design, articles)
            plan = replace(estimated, trials=len(measured), trials_each=trials_each)
    if not math.isfinite(plan.participant):
        raise InputError(
            f"There are too few trials to tell how much {chosen.words} varies. Give --sd, such as a third of its mean."
        )
    return plan


def articles_asked(design: Design, articles: int) -> list[int]:
    """How many of the `articles` each open source asks a person to read. Without sources, how many the study does."""
    quotas = [source.articles_per_person for source in design.sources if source.cap != 0] or [None]
    return [min(articles, quota or design.articles_per_person or articles) for quota in quotas]


def _observed_trials_each(results: Results, measure: Measure, design: Design, articles: int) -> float:
    """The measured trials that a volunteer can be expected to give, to judge by the trials so far."""
    asked = articles_asked(design, articles)
    # The plan itself allows for trials whose personal gain is missing for want of another reader.
    n_measured = int(results.trials["advantage" if measure == PERSONAL_GAIN else measure.column].count())
    if results.origin in (Origin.SIMULATED, Origin.PARTLY_SIMULATED):
        # Simulated readers come through no source and never leave, so they show only what share of trials is measured.
        return min(asked) * n_measured / len(results.assigned)
    per_person = n_measured / int((results.people["repeat"] != 1).sum())
    # Real trials show how people divide among the sources, and a pilot's do not.
    return min(per_person, max(asked) if results.origin is Origin.REAL else min(asked))


def _measure(results: Results, design: Design, name: str) -> Measure:
    """The measure of that name. It may be one that only the edited design has, and no trial yet."""
    rating = next((rating for rating in design.ratings if rating.name == name), None)
    if rating and rating.when == "before":
        raise InputError(f"{name} is asked before the reading, so no arm can affect it. Plan for another measure.")
    if name in STANDARD and STANDARD[name].needs_labels and design.labelling == "none":
        raise InputError(f'{name} needs labels, and study.toml says labelling = "none". Plan for another measure.')
    if not any(name in (measure.name, measure.column) for measure in results.measures):
        if rating and rating.when == "article" and not rating.is_check:
            return Measure(name, (rating.start, rating.top), rating=rating)
        if name in STANDARD and (STANDARD[name].needs_labels or (name == "quiz" and design.quiz)):
            return STANDARD[name]
    return results.measure(name)


def _with_known_zeros(plan: Plan, means: Means) -> Plan:
    """The plan, with the arms that have ignored their readers counted as 0, unless that leaves nothing to test."""
    narrower = replace(plan, zero=[*plan.zero, *means.same_for_all])
    return narrower if narrower.others else plan


def _with_shared_fit(plan: Plan, means: Means) -> Plan | None:
    """The plan with the variances of the fit that the arms share. None if the trials allowed no fit."""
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


def with_per_arm_variances(plan: Plan, trials: pd.DataFrame) -> Plan | None:
    """The plan with each arm's own variance, for a measure with separate fits. None if no arm's values vary.

    A factor's share of the variance is the correlation between two trials of one arm that have the same person, or
    the same article. One arm has too few such pairs, so those of all arms are averaged, along with ASSUMED_PAIRS.
    """
    values = (effect_on_total(trials) if plan.measure == PERSONAL_GAIN else trials[plan.measure.name]).dropna()
    by_arm = values.groupby(trials["model"].astype(str))
    variances = by_arm.var()
    variances = variances[variances > 1e-12]
    if variances.empty:
        return None
    z_scores = ((values - by_arm.transform("mean")) / by_arm.transform("std")).dropna()
    # Measuring from the arm's own mean takes this much off the product of each pair.
    bias = 1 / by_arm.transform("count")[z_scores.index].mean()
    shares = {}
    for factor in FACTORS:
        powers = pd.DataFrame({"n": 1, "sum": z_scores, "squares": z_scores**2})
        cells = powers.groupby([trials["model"], trials[factor]]).sum()
        pairs = (cells["n"] ** 2 - cells["n"]).sum() / 2
        products = (cells["sum"] ** 2 - cells["squares"]).sum() / 2  # the sum of z1 * z2 over those pairs
        if plan.measure == PERSONAL_GAIN and factor == "article":
            # Being compared with each other gives n readers a correlation of 1 / (n - 1)^2, which is not the article's.
            readers = cells["n"][cells["n"] > 1]
            from_comparing = (readers / (readers - 1)).sum() / 2
            pairs, products = pairs - from_comparing, products - from_comparing
        share = (products + pairs * bias + ASSUMED_PAIRS * ADVANTAGE_SHARES[factor]) / (pairs + ASSUMED_PAIRS)
        shares[factor] = max(0, float(share))
    excess = max(1, sum(shares.values()) / _MOST_EXPLAINED)
    shares = {factor: share / excess for factor, share in shares.items()}
    average = variances.mean()
    return replace(
        plan,
        residuals={arm: variances.get(arm, average) * (1 - sum(shares.values())) for arm in plan.residuals},
        participant=average * shares["participant"],
        article=average * shares["article"],
        loadings={arm: math.sqrt(variances.get(arm, average) / average) for arm in plan.residuals},
    )
