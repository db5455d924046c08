"""How many volunteers a difference needs, under the analysis that the report will run."""

import math
import random
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtr, stdtrit

from analysis.statistics.estimates import LEVEL
from analysis.statistics.measures import Measure
from analysis.statistics.mixed import CUSHION, Codes, Floats, Layout
from analysis.statistics.results import Results
from hare_core.errors import InputError
from surveys.hosting.assignment import choose
from surveys.study.version import Study

MAX_VOLUNTEERS = 1_000_000
# Fewer real trials than this say too little about the variances.
MIN_PEOPLE, MIN_TRIALS = 5, 30
# Assumed without them: the paper's 70 trials from 13 people, and how a trial's variance divides.
PAPER_TRIALS_EACH = 70 / 13
PARTICIPANT_SHARE, ARTICLE_SHARE = 0.25, 0.15
# A larger study is taken as copies of one with about this many trials an arm.
_SCHEDULED = 150
_SCHEDULES = 4


@dataclass(frozen=True)
class Plan:
    """A design and its variances. `trials` is how many they were estimated from; `loadings` is as in a Fit."""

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

    @property
    def others(self) -> list[str]:
        return [arm for arm in self.residuals if arm != self.baseline]

    def power(self, difference: float, volunteers: int) -> Floats:
        """For each of `others`, the chance that the report finds a true difference of this size."""
        people = min(volunteers, self._scheduled)
        trials = round(people * self.trials_each)
        chances = [self._power(difference, each[:, :trials], volunteers / people) for each in self._schedules]
        return np.asarray(np.mean(chances, axis=0))

    def volunteers(self, difference: float, power: float = 0.8) -> int:
        """The fewest that reach `power` on average over the arms."""
        span = self.measure.scale[1] - self.measure.scale[0]
        if not 0 < abs(difference) <= span:
            raise InputError(
                f"A difference in {self.measure.name} must be above 0 and at most {span:g}, such as {span / 10:g}."
            )
        if not 1 - LEVEL < power < 1:
            raise InputError(f"The power must lie between {1 - LEVEL:.1f} and 1, such as 0.8 for 80%.")
        sizes = range(2, MAX_VOLUNTEERS + 1)
        found = bisect_left(sizes, True, key=lambda size: self.power(difference, size).mean() >= power)
        if found == len(sizes):
            raise InputError(
                f"That needs more than {MAX_VOLUNTEERS:,} volunteers. Plan for a larger difference, or add articles."
            )
        return sizes[found]

    def assumptions(self, mark: str = "") -> list[str]:
        """Everything that the answer rests on, in words. `mark` says that the trials are not real ones."""
        residual = np.sqrt(np.mean([*self.residuals.values()]))
        source = (
            f"Variances are estimated from {self.trials:,} {f'trials ({mark})' if mark else 'real trials'}."
            if self.trials
            else f"Variances are ASSUMED (--sd). Estimates need {MIN_TRIALS} trials from {MIN_PEOPLE} people."
        )
        return [
            f"Design: {len(self.residuals)} arms, {self.articles} articles, "
            f"{'balanced' if self.balanced else 'simple'} assignment, "
            f"{self.trials_each:.1f} measured trials per volunteer (--trials-each).",
            f"Test: two-sided at {1 - LEVEL:.2f}, divided among {len(self.others)} comparison(s), as in the report.",
            source,
            f"Standard deviations: {self.participant**0.5:.3g} between people, {self.article**0.5:.3g} between "
            f"articles, {residual:.3g} residual.",
        ]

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
        critical = stdtrit(df, 1 - (1 - LEVEL) / 2 / len(true)) * np.sqrt(estimated)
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
    design = study.design.model_dump(mode="json") if study else results.export.design
    articles = len(study.scored if study else results.export.study["current_articles"])
    arms = [results.newest.get(arm["name"], arm["name"]) for arm in design["arms"]]
    chosen, baseline = results.measure(measure), results.newest[results.baseline.partition(" ")[0]]
    if len(arms) < 2:
        raise InputError("There is nothing to compare: study.toml needs the baseline and one more arm.")
    if baseline not in arms:  # removed from study.toml since the study last ran
        named = design["analysis"]["baseline"]
        baseline = results.newest.get(named, named) or arms[0]
    if not articles:
        raise InputError("The study has no articles yet. Add some with `hare add`.")
    most = min(articles, design["articles_per_person"] or articles)
    if trials_each is not None and not 0.1 <= trials_each <= articles:
        raise InputError(f"Trials per volunteer must be from 0.1 to {articles}, the number of articles.")
    if sd is not None and not 0 < sd <= chosen.scale[1] - chosen.scale[0]:
        raise InputError(f"The standard deviation must be above 0 and within the scale of {chosen.name}.")

    # Coverage gain uses only about half of its scale.
    variance = (sd or (0.125 if chosen.name == "coverage_gain" else 0.25) * np.ptp(chosen.scale)) ** 2
    assumed = Plan(
        measure=chosen,
        residuals=dict.fromkeys(arms, variance * (1 - PARTICIPANT_SHARE - ARTICLE_SHARE)),
        baseline=baseline,
        articles=articles,
        trials_each=trials_each or min(most, PAPER_TRIALS_EACH),
        balanced=design["assignment"] == "balanced",
        participant=variance * PARTICIPANT_SHARE,
        article=variance * ARTICLE_SHARE,
    )
    measured = results.trials.dropna(subset=chosen.name)
    means = results.means[chosen]
    if sd or len(measured) < MIN_TRIALS or measured["participant"].nunique() < MIN_PEOPLE or not means.fit:
        return assumed
    residuals = dict(zip(means.modelled, means.fit.residuals, strict=True))
    answered = results.trials[chosen.column].count()
    return replace(
        assumed,
        residuals={arm: residuals.get(arm, means.fit.residuals.mean()) for arm in arms},
        trials_each=trials_each or min(most, answered / len(results.export.participants)),
        participant=means.fit.intercepts.get("participant", 0),
        article=means.fit.intercepts.get("article", 0),
        loadings=dict(zip(means.modelled, means.fit.loadings, strict=True)),
        trials=len(measured),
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
