"""How many volunteers a study needs, in words."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

from analysis.prose.phrases import count, quoted
from analysis.statistics.estimates import FROM_THE_TOP
from analysis.statistics.power import MIN_PEOPLE, MIN_TRIALS, Plan, articles_asked
from surveys.study.design import Design

_ASSIGNMENTS = {"balanced": "balanced assignment", "simple": "simple assignment", "between": "one arm for each person"}


def sample_size(plan: Plan, difference: float, power: float, mark: str = "") -> Iterator[str]:
    """Lines that give the number of volunteers, then its assumptions. `mark` labels trials that are not real."""
    needed = plan.volunteers(difference, power)
    base = "0" if plan.baseline in (FROM_THE_TOP, *plan.zero) else f"that of {quoted(plan.baseline)}"
    yield (
        f"{needed:,} volunteers give {power:.0%} power to find that a model's {plan.measure.words} differs from "
        f"{base} by {abs(difference):g}."
    )
    yield (
        f"Design: {count(len(plan.residuals), 'arm')}, {count(plan.articles, 'article')}, "
        f"{_ASSIGNMENTS[plan.assignment.kind]}, "
        f"{plan.trials_each:.1f} measured trials per volunteer (--trials-each)."
    )
    if plan.assignment.choose_from:
        yield f"Readers pick from {plan.assignment.choose_from} titles. No article is assumed to be a favourite."
    divided = f", divided among {len(plan.others)} comparisons" if len(plan.others) > 1 else ""
    yield f"Test: two-sided at {1 - plan.level:g}{divided}, as in the report."
    if plan.trials:
        yield f"Variances are estimated from {plan.trials:,} {f'trials ({mark})' if mark else 'real trials'}."
    else:
        yield f"Variances are ASSUMED (--sd). Estimates need {MIN_TRIALS} trials from {MIN_PEOPLE} people."
    yield (
        f"Standard deviations: {plan.participant**0.5:.3g} between people, {plan.article**0.5:.3g} between articles, "
        f"{fmean(plan.residuals.values()) ** 0.5:.3g} residual."
    )
    if plan.trials and len(plan.others) > 1:
        lowest, arm = min(zip(plan.power(difference, needed), plan.others, strict=True))
        yield f"Power is averaged over the arms. It is lowest for {quoted(arm)}, at {lowest:.0%}."
    if plan.measure.zero_for_control:
        fewer = replace(plan, articles=2 * plan.articles).volunteers(difference, power)
        if fewer < needed:
            yield f"With twice the articles, {fewer:,} volunteers would do."


def about_the_design(plan: Plan, design: Design, measure_was_named: bool) -> Iterator[str]:
    """Lines on a primary measure that this design cannot have, on unequal sources, and on the sham comparisons."""
    if not measure_was_named and design.primary_measure != design.analysis.primary_measure:
        yield (
            f'With labelling = "none" there is no {design.analysis.primary_measure}, so the primary measure is '
            f"{design.primary_measure}. Name another as primary_measure in [analysis]."
        )
    if len(set(asked := articles_asked(design, plan.articles))) > 1:
        yield (
            f"The sources ask for {min(asked)} to {max(asked)} articles a person. Until real trials show the mix, "
            "the default is to assume the fewest."
        )
    shams = [arm.name for arm in design.arms if arm.sham]
    if shams and plan.baseline not in shams:
        yield f"To plan the comparison with a sham arm, add --baseline {shams[0]}."


def too_few_articles(asked: Plan, enough: Plan) -> str:
    """A warning that the plan has more articles (`enough`) than the study has (`asked`)."""
    return (
        f"With {asked.articles} articles no number of volunteers would do, since a model's {asked.measure.words} "
        f"varies from article to article. This plan is for {enough.articles} articles."
    )
