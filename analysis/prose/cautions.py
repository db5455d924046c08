"""What a reader must know before trusting the numbers."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import combinations

from analysis.export.folder import Origin
from analysis.prose.departures import from_the_plan, redefined
from analysis.prose.phrases import as_percent, count, listed, quoted
from analysis.statistics.accounting import interruptions, stopping
from analysis.statistics.estimates import Basis
from analysis.statistics.results import Results
from surveys.study.design import Design

# With fewer participants or articles than this, the intervals are called rough.
_FEW = 5
# A model that hid less than this percentage of the sentences is called nearly the control.
_HARDLY_ANY_PERCENT = 5
_WEAK_BASES = {
    Basis.NO_TRIALS: "No trials, so no estimate",
    Basis.ONE_TRIAL: "One trial, so no interval",
    Basis.EQUAL: "All values equal, so an exact bound in place of the model's interval",
}


def notes(results: Results) -> list[str]:
    """The cautions that head the report, each as a sentence or two."""
    departures = [f"Not as planned: {departure}." for departure in from_the_plan(results)]
    return [
        *origin(results),
        *faults(results),
        *_left_out(results),
        *departures,
        *substituted_measure(results),
        *_too_little_data(results),
        *_models_that_hid_little(results),
        *_shams_without_twin(results),
        *_periods(results),
        *changes(results),
    ]


def origin(results: Results) -> Iterator[str]:
    """Sentences that say if the data are simulated or pilots, and if only some designs or one channel are analysed."""
    people, trials = results.people, results.assigned
    match results.origin:
        case Origin.SIMULATED:
            yield "These data are SIMULATED: no person took part, and they say nothing about how people read."
        case Origin.PARTLY_SIMULATED:
            yield (
                f"These are PILOT data, and {people['simulated'].sum():,} of {count(len(people), 'participant')} are "
                f"SIMULATED, with {trials['simulated'].sum():,} of the {count(len(trials), 'trial')}."
            )
        case Origin.PILOT:
            yield "These are PILOT data, from trying the study out, not its real trials."
    if len(results.abandoned):
        yield (
            f"Only the current design is analysed: {count(len(results.abandoned), 'earlier pilot trial')} "
            "belonged to a design with arms that have since been deleted."
        )
    if results.channel:
        yield (
            f"Only the {results.channel} channel is analysed: {len(people):,} of "
            f"{count(len(results.export.participants), 'participant')}. Withdrawals leave no trace of their "
            "channel, so all are counted."
        )


def faults(results: Results) -> Iterator[str]:
    """Sentences on the trials that a fault interrupted, if there are any."""
    if by_arm := interruptions(results):
        total = sum(interrupted for interrupted, _ in by_arm.values())
        arms = listed(f"{failed:,} of {assigned:,} under {quoted(arm)}" for arm, (failed, assigned) in by_arm.items())
        yield (
            f"A fault in a model or the program interrupted {total:,} of {count(len(results.assigned), 'trial')}: "
            f"{arms}. Their unfinished measures are missing, so the results are biased if the fault depended on the "
            "article or on the reader's answers."
        )


def substituted_measure(results: Results) -> Iterator[str]:
    """A sentence that says why the primary measure is not the one under [analysis], if it is not."""
    if results.primary.column != results.export.design.analysis.primary_measure:
        yield f"The default primary measure needs labels, so {results.primary.words} takes its place."


def _shams_without_twin(results: Results) -> Iterator[str]:
    compared = {results.baseline, *(twin for _, twin in results.sham_twins)}
    for sham in results.shams:
        if sham in results.judged and sham not in compared:
            yield (
                f"The sham arm {quoted(sham)} is compared with nothing, since no arm ran beside it with the same "
                "model, parameters, feedback and files. To compare the others with it, name it as the baseline."
            )


def never_together(results: Results) -> Iterator[str]:
    """A sentence on what can be said of arms that never ran together, if there are any."""
    ran = set(results.assigned["model"])
    if not all(results.comparisons.ran_together(*pair) for pair in combinations(ran, 2)):
        sentence = "Two arms that never ran together are not compared with each other, as no draw chose between them"
        if results.against_zero["p"].count():
            sentence += "; each model is still tested against 0, which needs no other arm"
        yield f"{sentence}."


def _periods(results: Results) -> Iterator[str]:
    """Sentences on what follows from a change of arms in mid-study."""
    if not results.arms_changed:
        return
    periods = (
        f"with {quoted(*period.arms)} ({count(len(period.trials_of(results.assigned)), 'trial')})"
        for period in results.periods
    )
    yield (
        f"The arms changed during the study, which ran {listed(periods, '; ')}. Each mean uses all of its arm's "
        "trials, but a difference between two arms only those from the periods in which both ran."
    )
    yield from never_together(results)


def changes(results: Results) -> Iterator[str]:
    """A sentence for each kind of edit that was made to the study while it ran."""
    assigned = results.export.trials.loc[results.assigned.index]
    if changed := redefined(results):
        treatment = "pooled" if results.pool else "analysed apart"
        yield f"The definition of {quoted(*changed)} changed during the study, and the versions are {treatment}."
    settings: dict[str, Callable[[Design], str]] = {
        "budget": lambda design: as_percent(design.budget),
        "labelling": lambda design: quoted(design.labelling),
    }
    versions = results.export.study.versions
    for name, value_in in settings.items():
        n_trials = Counter(value_in(versions[version]) for version in assigned["study_version"])
        if len(n_trials) > 1:
            values = listed(f"{value} in {count(n, 'trial')}" for value, n in n_trials.most_common())
            yield f"The {name} changed during the study: it was {values}."
    texts = assigned.filter(["article_version", "quiz_variant"]).groupby(assigned["article"]).nunique()
    if edited := int((texts > 1).any(axis=1).sum()):
        yield (
            f"The text or quiz of {count(edited, 'article')} changed during the study; the versions of each count as "
            "one article."
        )


def _left_out(results: Results) -> Iterator[str]:
    """A sentence on how many trials are excluded, if any are."""
    found = results.exclusions
    ways = {"by the study's rules": len(found.by_rule), "by hand": len(found.by_hand)}
    if total := sum(ways.values()):
        how = listed(f"{n:,} {way}" if n < total else way for way, n in ways.items() if n)
        yield f"{total:,} of {count(len(results.assigned), 'trial')} {'is' if total == 1 else 'are'} excluded, {how}."


def _too_little_data(results: Results) -> Iterator[str]:
    trials = results.trials
    if results.assigned.empty:
        if results.export.study.pilot:
            yield "There are no pilot trials of this design yet. `hare rehearse --volunteers 13` makes simulated ones."
        else:
            yield "There are no real trials yet. For practice chats and rehearsals, add --pilot."
        return
    if trials.empty:
        yield "Every trial is excluded. See the rules under [analysis] in study.toml."
        return
    for factor in ("participant", "article"):
        if (levels := trials[factor].nunique()) == 1:
            yield f"There is one {factor} only, so the intervals say nothing about other {factor}s."
        elif levels < _FEW:
            yield f"With only {levels} {factor}s, their variance is hardly known and the intervals are rough."
    for basis, meaning in _WEAK_BASES.items():
        by_measures: dict[str, list[str]] = {}
        for arm in results.arms:
            if affected := [measure.name for measure, means in results.means.items() if means.basis(arm) is basis]:
                estimated = sum(arm not in means.zero for means in results.means.values())
                which = "every measure" if len(affected) == estimated else ", ".join(affected)
                by_measures.setdefault(which, []).append(arm)
        if by_measures:
            cases = "; ".join(f"{quoted(*arms)} ({which})" for which, arms in by_measures.items())
            yield f"{meaning}: {cases}."


def _models_that_hid_little(results: Results) -> Iterator[str]:
    for arm, hidden, passed in stopping(results)[["model", "hidden", "passed"]].to_numpy():
        if 100 * hidden < _HARDLY_ANY_PERCENT * passed and arm not in results.controls:
            share = f"{hidden:,} of the {count(passed, 'sentence')} passed"
            yield f"{quoted(arm)} hid only {share}, so it was nearly the control."
