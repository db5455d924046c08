"""The methods paragraph. Each private function gives the sentences on one topic."""

from collections.abc import Iterator

from analysis.export.folder import Origin
from analysis.prose.cautions import changes, faults, origin, substituted_measure
from analysis.prose.departures import exclusion_rules, from_the_paper, from_the_plan
from analysis.prose.findings import NO_SHIFT, assumes_no_shift
from analysis.prose.phrases import as_percent, count, listed
from analysis.statistics.accounting import repeated_records
from analysis.statistics.estimates import FACTORS, Basis
from analysis.statistics.periods import Period
from analysis.statistics.results import Results
from surveys.release import RELEASE

_ASSIGNMENT = {"balanced": "at random, balanced over people, articles and arms", "simple": "by a simple random draw"}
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
    took_part = len(set(assigned["participant"]) - repeats)
    who = "volunteer" if results.export.origin is Origin.REAL else "pilot participant"
    if results.export.origin is Origin.SIMULATED and not withdrew:  # only people withdraw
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
            place = "a Telegram chat" if results.export.origin is Origin.REAL else "a chat"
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
    """Sentences on how articles and arms were assigned: in each period, if that changed."""
    periods = results.periods
    if len(periods) > 1:
        yield f"The design was changed while the study ran, which gave {len(periods)} periods."
    for number, period in enumerate(periods, 1):
        trials = count(len(period.trials_of(results.assigned)), "trial")
        sentence = _assignment_in(results, period)
        yield f"In period {number} ({trials}), {sentence}" if len(periods) > 1 else sentence[0].upper() + sentence[1:]
    if shams := [label for label in results.arms if results.arm(label).sham]:
        yield f"Under {listed(shams)}, as a control, the model was told seeded coin flips, not the answers."


def _assignment_in(results: Results, period: Period) -> str:
    arms = listed(_described(results, label) for label in period.arms)
    one_of = f"one of {count(len(period.arms), 'arm')}"
    picked = f"the reader picked each article from up to {period.choose_from} titles that were new to them"
    if len(period.arms) == 1:
        if period.choose_from:
            return f"{picked}, and it was shown by {arms}."
        return f"in each trial, an article new to the reader was drawn at random and shown by {arms}."
    if period.assignment == "between":
        article = picked if period.choose_from else "articles were new to the reader, and balanced within each arm"
        return (
            f"each person was assigned at random to {one_of}, balanced over people, and kept it for all their "
            f"articles: {arms}; {article}."
        )
    if period.choose_from:
        how = "at random, balanced within each article" if period.assignment == "balanced" else _ASSIGNMENT["simple"]
        return f"{picked}, and only then was {one_of} assigned {how}: {arms}."
    how = _ASSIGNMENT[period.assignment]
    return f"each trial paired an article new to the reader with {one_of}, assigned {how}: {arms}."


def _described(results: Results, label: str) -> str:
    """An arm's label, with its model and parameters."""
    if label not in results.names:  # it was deleted from a pilot, or replaced before it had a trial
        return label
    arm = results.arm(label)
    details = [arm.model] if arm.model != arm.name else []
    details += [f"{key} = {value}" for key, value in arm.parameters.items()]
    return f"{label} ({', '.join(details)})" if details else label


def _procedure(results: Results) -> Iterator[str]:
    designs, arms = results.designs, {label: results.arm(label) for label in results.arms}
    before = {q.name: q.text for design in designs for q in design.named_questions if q.when == "before"}
    if before:
        questions = listed((f"{name}, “{text}”" for name, text in before.items()), "; ")
        yield f"After an article's title and before its first sentence, readers were asked about {questions}."
        yield "The models could use these answers."
    yield "Readers were not told the model, saw one sentence at a time, and could stop at any point."
    kinds = dict.fromkeys(arm.feedback for arm in arms.values())
    for kind in kinds:
        under = listed(label for label, arm in arms.items() if arm.feedback == kind)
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
    yield f"{'Finally they' if results.has_labels else 'They'} {'; later in the study they '.join(labelled)}."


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
    yield from substituted_measure(results)
    measured = results.trials.dropna(subset=results.primary.name)
    yield (
        f"The primary measure, {results.primary.words}, was available for {count(len(measured), 'trial')} from "
        f"{count(measured['participant'].nunique(), 'reader')}; the other measures are exploratory, and missing values "
        "were left out."
    )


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
        yield "As each person had one arm, differences between arms were judged against the variation between people."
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
    families, made = [differences], []
    if (differences["baseline"] == results.baseline).any():
        made.append(f"each arm was compared with {results.baseline}")
    if len(against_zero := results.against_zero.dropna(subset="p")):
        tested = listed(measure.words for measure in results.gains if measure.name in set(against_zero["measure"]))
        owner = "each model's" if len(results.arms) > 1 else "the arm's"
        made.append(f"{owner} {tested} {'were' if ' and ' in tested else 'was'} compared with 0")
        families.append(against_zero)
    if len(against_sham := results.against_sham.dropna(subset="p")):
        made.append(listed(f"{arm} was compared with its sham twin, {twin}" for arm, twin in results.sham_twins))
        families.append(against_sham)
    if not made:
        return
    several = any(family["measure"].duplicated().any() for family in families)
    correction = ", with Bonferroni's correction within each measure" if several else ""
    yield f"At a two-sided level of {results.alpha:g}{correction}, {listed(made, '; ')}."
    if results.arms_changed:
        yield (
            "Two arms were compared only on the trials of the periods in which both ran; arms that never ran together "
            "were not compared."
        )


def _plan(results: Results) -> Iterator[str]:
    declared = results.export.study.declared is not None
    plan = "the plan that was in force at the first real trial" if declared else "the plan in study.toml"
    if departures := list(from_the_plan(results)):
        yield f"The analysis departs from {plan}: {listed(departures, '; ')}."
    elif declared:
        yield f"The analysis follows {plan}."
