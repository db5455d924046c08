"""Where the analysis departs from the study's declared plan, and the study from the paper."""

from collections.abc import Iterator

import hare_core
from analysis.prose.phrases import as_percent, count, quoted
from analysis.statistics.results import Results
from analysis.statistics.selection import split_by_wording
from articles import DEFAULT_ENCODER, DEFAULT_LANGUAGE
from surveys.study.design import PAPER_ARMS, Analysis, Arm, Design
from surveys.study.questions import PAPER_RATINGS

# The models for which the paper's text and its authors' program disagree.
_ERRATA = ("gen_dynamic", "lr", "lr_decreasing", "coverage_opt")


def exclusion_rules(plan: Analysis) -> list[str]:
    """The exclusion rules that are on, each as a clause that can follow "if"."""
    declared = {
        "the reader failed the comprehension question": plan.exclude_failed_comprehension,
        "the reader failed an attention check": plan.exclude_failed_attention,
        "the reader pressed one button throughout": plan.exclude_one_button,
        f"the median time on a sentence was under {plan.min_median_seconds or 0:g} s": plan.min_median_seconds,
    }
    return [rule for rule, on in declared.items() if on]


def from_the_plan(results: Results) -> Iterator[str]:
    """A clause for each way in which the analysis differs from the plan.

    The plan is the [analysis] table that was in force at the first real trial. For pilots it is the current one.
    """
    study, applied = results.export.study, results.export.design.analysis
    declared = study.declared or applied
    # The default baseline depends on the arms, so the declared one is worked out from the first design that ran.
    ran = set(results.export.trials["study_version"][results.export.trials["order"] > 0])
    first = next((design for key, design in study.versions.items() if study.declared and key in ran), study.design)
    planned = first.model_copy(update={"analysis": declared})
    baseline, primary = planned.baseline, planned.primary_measure
    if results.primary.column != primary:
        yield f"the primary measure is {results.primary.column}, where the plan declared {primary}"
    if results.baseline != results.current_labels.get(baseline):
        yield f"the baseline is {quoted(results.baseline)}, where the plan declared {quoted(baseline)}"
    if applied.level != declared.level:
        used, wanted = as_percent(applied.level), as_percent(declared.level)
        yield f"the intervals' level is {used}, where the plan declared {wanted}"
    for what, having, lacking in ("added", applied, declared), ("dropped", declared, applied):
        for rule in exclusion_rules(having):
            if rule not in exclusion_rules(lacking):
                yield f"the rule that excludes a trial if {rule} was {what} after the first trial"
    if results.pool and redefined(results):
        yield "definitions that changed under one name are pooled (--pool), where the plan keeps them apart"
    if results.channel:
        yield f"only the {results.channel} channel is analysed (--channel)"
    found = results.exclusions
    by_hand = {
        "excluded by hand": len(found.by_hand),
        "put back by hand, against the rules": len(found.restored),
        "deleted from trials.csv": found.deleted,
    }
    yield from (f"{count(n, 'trial')} {'was' if n == 1 else 'were'} {what}" for what, n in by_hand.items() if n)


def from_the_paper(designs: list[Design]) -> Iterator[str]:
    """A clause for each way in which any of these designs differs from the paper's study."""
    arms = [arm for design in designs for arm in design.arms]
    ratings = [rating for design in designs for rating in design.ratings if not rating.is_check]
    present = {arm.model for arm in arms} | {rating.name for rating in ratings}
    uses_thresholds = any("threshold" in hare_core.parameters(arm.model, {}) for arm in arms if arm.model in PAPER_ARMS)
    labelled = [design for design in designs if design.labelling != "none"]
    assignments = {design.assignment for design in designs if len(design.arms) > 1}
    differing = {
        "its arms include {}": [arm.name for arm in arms if arm.model not in PAPER_ARMS],
        "it leaves out {}": [name for name in (*PAPER_ARMS, *PAPER_RATINGS) if name not in present],
        "it changes the parameters of {}": [arm.name for arm in arms if _has_changed_parameters(arm)],
        "it follows the authors' program, where that differs from their text, for {}": [
            model for model in _ERRATA if model in present
        ],
        "feedback is implicit under {}": [arm.name for arm in arms if arm.feedback != "answer"],
        "the model is told coin flips under {}": [arm.name for arm in arms if arm.sham],
        "its encoder is {}" + ", for which the thresholds were not tuned" * uses_thresholds: [
            design.encoder for design in designs if design.encoder != DEFAULT_ENCODER
        ],
        "its articles' language is {}": [design.language for design in designs if design.language != DEFAULT_LANGUAGE],
        "it also asks about {}": [
            *(rating.name for rating in ratings if rating.name not in PAPER_RATINGS),
            *(choice.name for design in designs for choice in design.choices),
            *(comment.name for design in designs for comment in design.comments),
        ],
        "it changes the scale of {}": [
            r.name for r in ratings if r.name in PAPER_RATINGS and (r.start, r.top) != (1, 5)
        ],
    }
    yield from (departure.format(quoted(*dict.fromkeys(names))) for departure, names in differing.items() if names)
    added = {
        "a budget limits the reading": any(design.budget for design in designs),
        "read sentences are labelled again": any(design.labelling == "all" for design in designs),
        "nothing is labelled after the reading": len(labelled) < len(designs),
        "a quiz follows the reading": any(design.quiz for design in designs),
        "assignment is balanced": "balanced" in assignments,
        "arms are assigned to people, not to trials": "between" in assignments,
        "readers choose their articles": any(design.choose_from for design in designs),
        "an unscored practice article comes first": any(design.practice_article for design in designs),
        "unread sentences are shown with their context": any(design.show_context for design in labelled),
        "a question checks that the instructions were understood": any(design.comprehension for design in designs),
        "the ratings include an attention check": any(r.is_check for design in designs for r in design.ratings),
        "it reports coverage gain, advantage and personal gain": bool(labelled),
        "its intervals allow for recurring people and articles": True,
    }
    yield from (departure for departure, applies in added.items() if applies)


def redefined(results: Results) -> list[str]:
    """The arms and questions that have trials under more than one definition."""
    assigned = results.export.trials.loc[results.assigned.index]
    variants = assigned.groupby("model")["model_variant"].nunique()
    names = dict.fromkeys(question.name for question in results.export.study.questions)
    return [*variants.index[variants > 1], *(name for name in names if len(split_by_wording(assigned, name)) > 1)]


def _has_changed_parameters(arm: Arm) -> bool:
    if arm.model not in PAPER_ARMS:
        return False
    defaults = hare_core.parameters(arm.model, {})
    return bool(defaults | arm.parameters != defaults)
