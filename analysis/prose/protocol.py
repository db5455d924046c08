"""The methods paragraph. Each private function gives the sentences on one topic."""

from collections.abc import Iterator

from analysis.export.folder import Origin
from analysis.prose.cautions import changes, origin
from analysis.prose.departures import exclusion_rules, from_the_paper, from_the_plan
from analysis.prose.findings import NO_SHIFT, assumes_no_shift
from analysis.prose.phrases import as_percent, count, listed
from analysis.statistics.estimates import FACTORS, Basis
from analysis.statistics.results import Results

_ASSIGNMENT = {"balanced": "at random, balanced over people, articles and arms", "simple": "by a simple random draw"}
_FEEDBACK = {
    "answer": "accepted or rejected each sentence",
    "reject_only": "marked only the sentences that they rejected, and moving on counted as an accept",
    "dwell": "only moved on, and the model heard an accept when they stayed longer than usual for them at that length",
}
_LABELLING = {
    "unread": "every sentence that they had not read",
    "all": "every sentence, the read ones again, and the measures use these later labels",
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
        *_procedure(results),
        *_measures(results),
        *_exclusions(results),
        *_statistics(results),
        *changes(results),
        *_plan(results),
        "The study departs from the paper (13 volunteers, 70 trials, 10 articles) in that "
        f"{listed(from_the_paper(results.designs), '; ')}.",
    ]
    return " ".join(sentences)


def _people(results: Results) -> str:
    assigned, withdrew = results.assigned, int(results.export.withdrawals["count"].sum())
    who = "volunteer" if results.export.origin is Origin.REAL else "pilot participant"
    if results.export.origin is Origin.SIMULATED and not withdrew:  # only people withdraw
        who = "simulated reader"
    lengths = assigned.drop_duplicates("article")["n_sentences"]
    return (
        f"Of {count(len(results.people) + withdrew, who)} who consented, {withdrew:,} withdrew and "
        f"{assigned['participant'].nunique():,} took part in {count(len(assigned), 'trial')} on "
        f"{count(len(lengths), 'article')}"
        + (f" of {lengths.mean():.1f} sentences on average." if len(lengths) else ".")
    )


def _channels(results: Results) -> Iterator[str]:
    for channel, trials in results.assigned.groupby("channel"):
        people = count(trials["participant"].nunique(), "participant")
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


def _procedure(results: Results) -> Iterator[str]:
    designs, arms = results.designs, {label: results.arm(label) for label in results.arms}
    described = []
    for label, arm in arms.items():
        details = [arm.model] if arm.model != arm.name else []
        details += [f"{key} = {value}" for key, value in arm.parameters.items()]
        described.append(f"{label} ({', '.join(details)})" if details else label)
    assigned = " and then ".join(dict.fromkeys(_ASSIGNMENT[design.assignment] for design in designs))
    if (arm_count := len(set(results.names.values()))) > 1:
        yield (
            f"Each trial paired an article new to the reader with one of {count(arm_count, 'arm')}, "
            f"assigned {assigned}: {listed(described)}."
        )
    else:
        yield f"In each trial, an article new to the reader was drawn at random and shown by {listed(described)}."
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
        yield (
            f"A multiple-choice quiz on the content came before the labelling, with {count(len(quiz), 'question')} "
            f"on {count(len({question.article for question in quiz}), 'article')}."
        )
    labelled = dict.fromkeys(_LABELLING[design.labelling] for design in designs)
    yield f"Finally they accepted or rejected {' or, later in the study, '.join(labelled)}."


def _measures(results: Results) -> Iterator[str]:
    has_budget = any(design.budget for design in results.designs)
    budget = ", or as much as the budget allowed if the model ran out first" if has_budget else ""
    yield (
        "Coverage is the share of all accepted sentences that were read, and coverage gain is coverage minus the share "
        "of the article read. Advantage is the share of the accepted text that was read, in characters, minus the "
        f"share that reading as much from the top would have given{budget}; a control's is 0 by definition."
    )
    if assumes_no_shift(results):
        yield NO_SHIFT
    measured = results.trials.dropna(subset=results.primary.name)
    yield (
        f"The primary measure, {results.primary.words}, was available for {count(len(measured), 'trial')} from "
        f"{count(measured['participant'].nunique(), 'reader')}; the other measures are exploratory, and missing values "
        "were left out."
    )


def _exclusions(results: Results) -> Iterator[str]:
    found = results.exclusions
    if active := exclusion_rules(results.export.design.analysis):
        trials = count(len(found.by_rule), "trial")
        yield f"We excluded {trials} under the rule that none counts if {' or '.join(active)}."
    if len(found.by_hand):
        reasons = listed(f"“{reason}”: {len(rows):,}" for reason, rows in found.by_hand.groupby("excluded"))
        yield f"We excluded {count(len(found.by_hand), 'trial')} by hand ({reasons})."
    elif not (active or found.deleted):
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
    fits = {measure: [fitted.fit for fitted in means.fits.values()] for measure, means in results.means.items()}
    bases = {means.basis(arm) for means in results.means.values() for arm in results.arms}
    if Basis.T in bases or any(len(fit.intercepts) < len(FACTORS) for each in fits.values() for fit in each):
        yield "An intercept that the data could not identify was dropped; with neither, the interval is a t interval."
    if scaled := [measure.words for measure, each in fits.items() if any(fit.scaled for fit in each)]:
        yield f"For {listed(scaled)}, the intercepts were scaled to each arm's spread, which fitted clearly better."
    if Basis.EQUAL in bases:
        yield "An arm whose values were all equal was given a Clopper–Pearson bound."
    advantage, level = results.measure("advantage"), f"at a two-sided level of {1 - results.level:g}"
    if len(results.arms) == 1:
        if not results.controls:
            yield f"The arm's advantage was compared with 0 {level}."
        return
    against_zero = results.against(advantage) != results.baseline or results.baseline in results.controls
    yield (
        f"Each arm was compared with {results.baseline}{', and its advantage with 0,' * against_zero} {level}, "
        "with Bonferroni's correction within each measure."
    )


def _plan(results: Results) -> Iterator[str]:
    declared = results.export.study.declared is not None
    plan = "the plan that was in force at the first real trial" if declared else "the plan in study.toml"
    if departures := list(from_the_plan(results)):
        yield f"The analysis departs from {plan}: {listed(departures, '; ')}."
    elif declared:
        yield f"The analysis follows {plan}."
