"""The methods paragraph. Each private function gives the sentences on one topic.

It describes what happened, not what study.toml allows: a sentence appears only if the export's trials bear it out.
"The paper" is Bohn and Ling's, which `methods` cites. The text calls a `Period` (statistics/periods.py) a design.
"""

from collections import defaultdict
from collections.abc import Iterator

from analysis.export.folder import Origin
from analysis.prose.cautions import changes, faults, never_together, origin, substituted_measure
from analysis.prose.departures import exclusion_rules, from_the_paper, from_the_plan
from analysis.prose.findings import NO_SHIFT, assumes_no_shift
from analysis.prose.phrases import as_percent, count, listed, quoted
from analysis.statistics.accounting import cause_of_missing, repeated_records, with_labelling
from analysis.statistics.breakdowns import had_choice
from analysis.statistics.estimates import FACTORS, Basis
from analysis.statistics.periods import Period, timeline
from analysis.statistics.results import Results
from hare_core import ModelName
from surveys.release import RELEASE
from surveys.study.measures import Measure
from surveys.study.questions import TextQuestion

_ASSIGNMENT = {"balanced": "at random, balanced over people, articles and arms", "simple": "by a simple random draw"}
# What readers did, by an arm's `feedback` and by the study's `labelling`. Each follows the word "they".
_FEEDBACK = {
    "answer": "accepted or rejected each sentence",
    "reject_only": "marked only the sentences that they rejected, and moving on counted as an accept",
    "dwell": "only moved on, and the model heard an accept when they stayed longer than usual for them at that length",
}
_LABELLING = {
    "unread": "accepted or rejected every sentence that they had not read",
    "all": "accepted or rejected every sentence, the read ones again, and the measures use these later labels",
    "none": "labelled nothing after the reading, so the measures that need such labels are missing",
}
_SERVERS_CLOCK = "on the server's clock, with delivery included"


def methods(results: Results) -> str:
    """A methods paragraph with this study's numbers, and its departures from its plan and from the paper."""
    sentences = [
        *origin(results),
        "We followed the human evaluation of Bohn and Ling, “Hone as You Read: A Practical Type of Interactive "
        "Summarization”.",
        _people(results),
        *_channels(results),
        *_assignment(results),
        *_procedure(results),
        *_measures(results),
        *faults(results),
        *_exclusions(results),
        *_statistics(results),
        *_comparisons(results),
        *changes(results),
        *_plan(results),
        "The study departs from the paper (13 volunteers, 70 trials, 10 articles) in that "
        f"{listed(from_the_paper(results.designs), '; ')}.",
        releases(results),
    ]
    return " ".join(sentences)


def releases(results: Results) -> str:
    """A sentence that says which releases of this program wrote the export and analysed it."""
    exported = results.export.study.release
    if exported == RELEASE:
        return f"The data were exported and analysed with hare {RELEASE}."
    exporter = f"hare {exported}" if exported else "an earlier release"
    return f"The data were exported with {exporter}, and analysed with hare {RELEASE}."


def _people(results: Results) -> str:
    assigned, withdrew = results.assigned, int(results.export.withdrawals["count"].sum())
    repeats = repeated_records(results)
    # `repeats` are further records of people who started twice, and are not counted as people.
    took_part = len(set(assigned["participant"]) - repeats)
    who = "volunteer" if results.origin is Origin.REAL else "pilot participant"
    if results.origin is Origin.SIMULATED and not withdrew:  # only people withdraw
        who = "simulated reader"
    lengths = assigned.drop_duplicates("article")["n_sentences"]
    return (
        f"Of {count(len(results.people) - len(repeats) + withdrew, who)} who consented, {withdrew:,} withdrew and "
        f"{took_part:,} took part in {count(len(assigned), 'trial')} on "
        f"{count(len(lengths), 'article')}"
        + (f" of {lengths.mean():.1f} sentences on average." if len(lengths) else ".")
    )


def _channels(results: Results) -> Iterator[str]:
    for channel, trials in results.assigned.groupby("channel"):
        people = count(len(set(trials["participant"]) - repeated_records(results)), "participant")
        if channel == "telegram":
            place = "a Telegram chat" if results.origin is Origin.REAL else "a chat"
            yield f"{people} read in {place}, and answered with buttons; their times are {_SERVERS_CLOCK}."
        elif channel == "browser":
            clocks = trials["clock"].dropna()
            by_page, by_server = (clocks != "server").any(), int((clocks != "page").sum())
            times = "from the page's own clock of how long a sentence was visible" if by_page else _SERVERS_CLOCK
            if by_page and by_server:
                times += f", but in {count(by_server, 'trial')} some or all are {_SERVERS_CLOCK}"
            yield f"{people} read on a page in a browser, with swipes, buttons or keys; their times are {times}."
        elif channel == "rehearsal":
            yield f"A rehearsal simulated {people}, whose times and answers are made up."


def _assignment(results: Results) -> Iterator[str]:
    """Sentences on how articles and arms were assigned: under each design, if that changed."""
    periods = results.periods
    if len(periods) > 1:
        yield f"The study was changed while it ran, and had {len(periods)} designs, numbered here by first use."
    for number, period in enumerate(periods, 1):
        trials = count(len(period.trials_of(results.assigned)), "trial")
        sentence = _assignment_in(results, period)
        yield f"In design {number} ({trials}), {sentence}" if len(periods) > 1 else sentence[0].upper() + sentence[1:]
    runs = timeline(periods, results.assigned)
    if len(runs) > len(dict(runs)):
        in_order = listed(f"{count(n, 'trial')} in design {number}" for number, n in runs)
        yield f"The study returned to an earlier design: in order of time, people began {in_order}."
    if moved := _people_moved(results):
        yield f"Because the design was changed, {count(moved, 'participant')} read in more than one arm."
    if unchosen := int((results.assigned["offered"].notna() & ~had_choice(results.assigned)).sum()):
        yield f"In {count(unchosen, 'trial')} only one title was left, and that article was given without a choice."
    if results.shams:
        yield f"Under {quoted(*results.shams)}, as a control, the model was told seeded coin flips, not the answers."


def _people_moved(results: Results) -> int:
    """How many of those who read in a design with one arm for each person had more than one arm in the study."""
    assigned = results.assigned
    between = [version for period in results.periods if period.assignment == "between" for version in period.versions]
    n_arms = assigned["model"].astype(str).map(results.names).groupby(assigned["participant"]).transform("nunique")
    return assigned["participant"][assigned["study_version"].isin(between) & (n_arms > 1)].nunique()


def _assignment_in(results: Results, period: Period) -> str:
    """A sentence, beginning in lower case, on how articles and arms were assigned in this period."""
    arms = listed(_described(results, label) for label in period.arms)
    one_of = f"one of {count(len(period.arms), 'arm')}"
    picked = f"the reader picked each article from up to {period.choose_from} titles that were new to them"
    if len(period.arms) == 1:
        if period.choose_from:
            return f"{picked}, and it was shown by {arms}."
        return f"in each trial, an article new to the reader was drawn at random and shown by {arms}."
    if period.assignment == "between":
        article = picked if period.choose_from else "articles were new to the reader, and balanced within each arm"
        kept = "kept it unless the design changed" if _people_moved(results) else "kept it for all their articles"
        return f"each person was assigned at random to {one_of}, balanced over people, and {kept}: {arms}; {article}."
    if period.choose_from:
        how = "at random, balanced within each article" if period.assignment == "balanced" else _ASSIGNMENT["simple"]
        return f"{picked}, and only then was {one_of} assigned {how}: {arms}."
    how = _ASSIGNMENT[period.assignment]
    return f"each trial paired an article new to the reader with {one_of}, assigned {how}: {arms}."


def _described(results: Results, label: str) -> str:
    """An arm's label, with its model and parameters."""
    if label not in results.names:  # it was deleted from a pilot, or replaced before it had a trial
        return quoted(label)
    arm = results.arm(label)
    details = [arm.model] if arm.model != arm.name else []
    details += [f"{key} = {value}" for key, value in arm.parameters.items()]
    return f"{quoted(label)} ({', '.join(details)})" if details else quoted(label)


def _questions_before_reading(results: Results) -> Iterator[str]:
    asked = {q.name: q for design in results.designs for q in design.named_questions if q.when == "before"}
    if not asked:
        return
    questions = (
        f"“{question.text}” ({name}{', answered by typing or skipped' * isinstance(question, TextQuestion)})"
        for name, question in asked.items()
    )
    yield f"After an article's title and before its first sentence, readers were asked {listed(questions)}."
    # No built-in model reads `reading.answers`, and a sham arm's is empty. An export does not say if a plug-in does.
    if plugins := [label for label in results.models if ModelName.parse(results.arm(label).model).is_plugin]:
        yield f"These answers were available to the model under {quoted(*plugins)}."
    else:
        yield "None of the study's models uses these answers."


def _procedure(results: Results) -> Iterator[str]:
    designs, arms = results.designs, {label: results.arm(label) for label in results.arms}
    yield from _questions_before_reading(results)
    yield "Readers were not told the model, saw one sentence at a time, and could stop at any point."
    kinds = dict.fromkeys(arm.feedback for arm in arms.values())
    for kind in kinds:
        under = quoted(*(label for label, arm in arms.items() if arm.feedback == kind))
        subject = f"Under {under} they" if len(kinds) > 1 else "They"
        yield f"{subject} {_FEEDBACK[kind]}."
    if budgets := dict.fromkeys(as_percent(design.budget) for design in designs if design.budget):
        yield (
            f"A reading ended with the sentence that brought it to a budget of {listed(budgets, last='or')} of the "
            "article's characters, and readers were told that it might end early."
        )
    if rated := [f"{measure.words}, “{measure.question}”" for measure in results.measures if measure.rating]:
        yield f"They then rated {listed(rated, '; ')}."
    if quiz := next((design.quiz for design in reversed(designs) if design.quiz), ()):
        place = "came before the labelling" if results.has_labels else "followed the reading"
        yield (
            f"A multiple-choice quiz on the content {place}, with {count(len(quiz), 'question')} "
            f"on {count(len({question.article for question in quiz}), 'article')}."
        )
    labelled = dict.fromkeys(_LABELLING[design.labelling] for design in designs)
    yield f"{'Finally they' if results.has_labels else 'They'} {'; in other trials they '.join(labelled)}."


def _definitions(results: Results) -> Iterator[str]:
    """Sentences that define the measures which need labels."""
    has_budget = any(design.budget for design in results.designs)
    budget = ", or as much as the budget allowed if the model ran out first" if has_budget else ""
    control = "; a control's is 0 by definition" if results.controls else ""
    yield (
        "Coverage is the share of all accepted sentences that were read, and coverage gain is coverage minus the share "
        "of the article read. Advantage is the share of the accepted text that was read, in characters, minus the "
        f"share that reading as much from the top would have given{budget}{control}."
    )
    yield (
        "Personal gain is a trial's advantage minus the mean advantage, by this reader's labels, of the sentences "
        "that other readers of the same article in the same arm were shown; where either of two readers stopped, "
        "both readings were first cut to the shorter."
    )
    if assumes_no_shift(results):
        yield NO_SHIFT


def _measures(results: Results) -> Iterator[str]:
    if results.has_labels:
        yield from _definitions(results)
    yield from _untimed_sentences(results)
    yield from substituted_measure(results)
    measured = results.trials.dropna(subset=results.primary.name)
    yield (
        f"The primary measure, {results.primary.words}, was available for {count(len(measured), 'trial')} from "
        f"{count(measured['participant'].nunique(), 'reader')}; the other measures are exploratory, and missing values "
        "were left out."
    )
    by_causes = defaultdict[str, list[str]](list)
    for measure in dict.fromkeys([results.primary, *results.gains]):
        if causes := _trials_without(results, measure):
            by_causes[listed(causes)].append(measure.words)
    for trials, measures in by_causes.items():
        yield f"There is no {listed(measures, last='or')} for {trials}."


def _untimed_sentences(results: Results) -> Iterator[str]:
    """A sentence on the times that `reading_seconds` filled in, if it filled in any."""
    sentences, timed = results.sentences, results.trials.dropna(subset="reading_seconds")
    read = sentences[(sentences["state"] == "read") & sentences["trial"].isin(timed["trial"])]
    if len(untimed := read[read["seconds"].isna()]):
        yield (
            f"The time was lost for {len(untimed):,} of the {count(len(read), 'sentence')} read, in "
            f"{count(untimed['trial'].nunique(), 'trial')}; for reading seconds, each was imputed from its length and "
            "that trial's mean time per character."
        )


def _trials_without(results: Results, measure: Measure) -> list[str]:
    """A phrase for each cause of a missing value of this measure, such as "2 trials left unfinished"."""
    trials = with_labelling(results) if measure.needs_labels else results.trials
    is_complete = trials["status"][trials[measure.name].isna()] == "complete"
    causes = {
        "without labelling": len(results.trials) - len(trials),
        "left unfinished": int((~is_complete).sum()),
        f"in which {cause_of_missing(measure)}": int(is_complete.sum()),
    }
    return [f"{count(n, 'trial')} {cause}" for cause, n in causes.items() if n]


def _exclusions(results: Results) -> Iterator[str]:
    found = results.exclusions
    is_repeat = found.by_rule["excluded"].str.contains("repeat")
    if is_repeat.any():
        yield (
            f"We excluded {count(int(is_repeat.sum()), 'trial')} as repeats: a recruiting id that started more than "
            "once is counted by its record with the most complete trials."
        )
    if active := exclusion_rules(results.export.design.analysis):
        trials = count(int((~is_repeat).sum()), "trial")
        yield f"We excluded {trials} under the rule that none counts if {' or '.join(active)}."
    if results.export.design.analysis.min_median_seconds and results.assigned["median_labelling_seconds"].count():
        yield "The limit on time applied to the reading and to the labelling, each by itself."
    if len(found.by_hand):
        reasons = listed(f"“{reason}”: {len(rows):,}" for reason, rows in found.by_hand.groupby("excluded"))
        yield f"We excluded {count(len(found.by_hand), 'trial')} by hand ({reasons})."
    elif not (active or found.deleted or is_repeat.any()):
        yield "No trial was excluded."


def _statistics(results: Results) -> Iterator[str]:
    percent = as_percent(results.level)
    fitted_separately = listed(measure.words for measure in results.measures if measure.zero_for_control)
    yield (
        f"Means and {percent} intervals come from a linear mixed model with a mean and a residual variance for "
        "each arm and crossed random intercepts for participant and article, fitted by REML with a weak penalty "
        "that keeps the residual variances above zero, with Satterthwaite degrees of freedom and limits kept "
        f"within each scale. For {fitted_separately}, each arm was fitted by itself."
    )
    if results.has_labels:
        yield (
            "Readers of an article are scored on each other's summaries, so the model for personal gain was fitted to "
            "jackknife pseudo-values, which leave each article's mean unchanged."
        )
    if any(period.assignment == "between" and len(period.arms) > 1 for period in results.periods):
        yield "Where each person had one arm, differences between arms were judged against the variation among people."
    fits = {measure: [fitted.fit for fitted in means.fits.values()] for measure, means in results.means.items()}
    bases = {means.basis(arm) for means in results.means.values() for arm in results.arms}
    if Basis.T in bases or any(len(fit.intercepts) < len(FACTORS) for each in fits.values() for fit in each):
        yield "An intercept that the data could not identify was dropped; with neither, the interval is a t interval."
    if scaled := [measure.words for measure, each in fits.items() if any(fit.scaled for fit in each)]:
        yield f"For {listed(scaled)}, the intercepts were scaled to each arm's spread, which fitted clearly better."
    if Basis.EQUAL in bases:
        yield "An arm whose values were all equal was given a Clopper–Pearson bound."


def _comparisons(results: Results) -> Iterator[str]:
    """Sentences on the tests that were made. A test that the data did not allow is not mentioned."""
    differences = results.differences.dropna(subset="p")
    # A family is a table of tests that are corrected together within each measure. `made` has a clause for each.
    families, made = [differences], []
    with_baseline = differences["model"][differences["baseline"] == results.baseline].unique()
    # For an arm that never ran with the baseline, a row can only be a test against the baseline's 0.
    compared = [arm for arm in with_baseline if results.comparisons.ran_together(arm, results.baseline)]
    if not {(arm, results.baseline) for arm in compared} <= set(results.sham_twins):
        subject = "each other arm" if len(compared) == len(results.arms) - 1 else quoted(*compared)
        verb = "were" if 1 < len(compared) < len(results.arms) - 1 else "was"
        made.append(f"{subject} {verb} compared with {quoted(results.baseline)}")
    if len(against_zero := results.against_zero.dropna(subset="p")):
        tested = listed(measure.words for measure in results.gains if measure.name in set(against_zero["measure"]))
        models = quoted(*dict.fromkeys(against_zero["model"]))
        made.append(f"the {tested} of {models} {'were' if ' and ' in tested else 'was'} compared with 0")
        families.append(against_zero)
    if len(against_sham := results.against_sham.dropna(subset="p")):
        pairs = dict.fromkeys(zip(against_sham["model"], against_sham["baseline"], strict=True))
        made += [f"{quoted(arm)} was compared with its sham twin, {quoted(twin)}" for arm, twin in pairs]
        families.append(against_sham)
    if not made:
        return
    several = any(family["measure"].duplicated().any() for family in families)
    correction = ", with Bonferroni's correction within each measure" if several else ""
    yield f"At a two-sided level of {results.alpha:g}{correction}, {listed(made, '; ')}."
    if results.arms_changed:
        yield "Two arms were compared only on the trials of the designs that had both."
        yield from never_together(results)


def _plan(results: Results) -> Iterator[str]:
    declared = results.export.study.declared is not None
    plan = "the plan that was in force at the first real trial" if declared else "the plan in study.toml"
    if departures := list(from_the_plan(results)):
        yield f"The analysis departs from {plan}: {listed(departures, '; ')}."
    elif declared:
        yield f"The analysis follows {plan}."
