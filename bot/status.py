"""A study's progress, for the terminal and for /status in the chat. Neither shows any outcome."""

from collections.abc import Mapping, Sequence

from bot.terminal import say, table
from surveys.conversation.states import Stage, TrialStatus
from surveys.store.progress import LEFT_EARLY, RECENT_PEOPLE, Progress

UNFINISHED = TrialStatus.READING, TrialStatus.RATING, TrialStatus.LABELLING
# The columns of recruitment.csv that `status --people` shows, with shorter headings. The quiz score is an outcome.
_PEOPLE_COLUMNS = {
    "participant": "participant",
    "source": "source",
    "id": "id",
    "finished": "finished",
    "articles": "articles",
    "interrupted": "interrupted",
    "duplicate": "duplicate",
    "minutes": "minutes",
    "failed_checks": "failed_checks",
    "median_reading_seconds": "reading",
    "median_labelling_seconds": "labelling",
    "one_button": "one_button",
}


def progress_summary(progress: Progress, pilot: bool = False) -> str:
    """A few lines of totals: people, withdrawals, trials and reading speed."""
    stages = ", ".join(f"{progress.stages[stage]} {stage}" for stage in (*Stage, LEFT_EARLY) if progress.stages[stage])
    complete = progress.count(status=TrialStatus.COMPLETE)
    interrupted = progress.count(status=TrialStatus.INTERRUPTED)
    idle = progress.idle.total()
    active = progress.count() - complete - interrupted - idle
    lines = [
        f"{'Pilots' if pilot else 'People'}: {progress.stages.total()}" + (f" ({stages})" if stages else ""),
        f"Withdrawn: {progress.withdrawals.total()}",
        f"Trials: {complete} complete, {active} under way, {idle} left idle, {interrupted} interrupted",
    ]
    if progress.repeats:
        lines.append(f"Repeats, not counted here: {progress.repeats} (further records of ids that started again)")
    if progress.median_seconds is not None:
        among = f" (the latest {RECENT_PEOPLE} people)" if progress.stages.total() > RECENT_PEOPLE else ""
        lines.append(f"Median time a sentence: {progress.median_seconds:.1f} s{among}")
    return "\n".join(lines)


def _trial_counts(progress: Progress, arm: str) -> list[int]:
    """How many of the arm's trials were begun, completed and interrupted."""
    return [progress.count(arm, status) for status in (None, TrialStatus.COMPLETE, TrialStatus.INTERRUPTED)]


def print_status(progress: Progress, pilot: bool) -> None:
    """Print the totals, then tables by source, model and article."""
    study = progress.study
    if study:
        say(f"{study.design.title} ({'open' if study.design.open else 'closed'}, version {study.version})", "bold")
    say(progress_summary(progress, pilot))
    if progress.others and not pilot:
        say(f"Pilots, not counted here: {progress.others}. `hare status --pilot` shows them.")
    say()
    if study and study.design.sources:
        caps = {source.name: source.cap for source in study.design.sources}
        rows = (
            (name, progress.sources[name], progress.places.get(name, ""), "" if caps.get(name) is None else caps[name])
            for name in {**caps, **progress.sources}
        )
        title = f"Sources: an unfinished place is freed after {study.design.idle_minutes:g} idle minutes"
        table(title, ["source", "people", "places taken", "cap"], rows)
    if not (study and progress.trials):
        return
    arms = list(dict.fromkeys([*(arm.name for arm in study.design.arms), *(arm for _, arm, _ in progress.trials)]))
    table(
        "Trials by model",
        ["#", "model", "begun", "complete", "interrupted"],
        ((number, arm, *_trial_counts(progress, arm)) for number, arm in enumerate(arms, 1)),
    )
    table(
        f"Drop-out by model: trials idle for {study.design.idle_minutes:g} minutes at each stage, and withdrawals",
        ["model", *UNFINISHED, "withdrew"],
        ((arm, *(progress.idle[arm, status] for status in UNFINISHED), progress.withdrawals[arm]) for arm in arms),
    )
    names = dict.fromkeys([*study.scored, *(article for article, _, _ in progress.trials)])
    table(
        "Complete trials by article and model (numbered as above)",
        ["article", *(f"#{number}" for number in range(1, len(arms) + 1))],
        ((name, *(progress.trials[name, arm, TrialStatus.COMPLETE] for arm in arms)) for name in names),
    )


def print_people(rows: Sequence[Mapping[str, object]]) -> None:
    """Print a line for each row of the recruitment sheet. It is never wrapped, so ids can be searched and copied."""
    lines = [list(_PEOPLE_COLUMNS.values())]
    lines += [["-" if row[name] in (None, "") else str(row[name]) for name in _PEOPLE_COLUMNS] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        say(" ".join(map(str.ljust, line, widths)).rstrip(), None if number else "bold")
    say()
    say("reading, labelling: the median seconds for a sentence. one_button: 1 if every sentence got the same answer.")
