"""A study's progress, for the terminal and for /status in the chat. Neither shows any outcome."""

from bot.terminal import say, table
from surveys.conversation.states import Stage, TrialStatus
from surveys.store.progress import RECENT_PEOPLE, Progress

UNFINISHED = TrialStatus.READING, TrialStatus.RATING, TrialStatus.LABELLING


def progress_summary(progress: Progress, pilot: bool = False) -> str:
    """A few lines of totals: people, withdrawals, trials and reading speed."""
    stages = ", ".join(f"{progress.stages[stage]} {stage}" for stage in Stage if progress.stages[stage])
    complete = progress.count(status=TrialStatus.COMPLETE)
    interrupted = progress.count(status=TrialStatus.INTERRUPTED)
    idle = progress.idle.total()
    active = progress.count() - complete - interrupted - idle
    lines = [
        f"{'Pilots' if pilot else 'People'}: {progress.stages.total()}" + (f" ({stages})" if stages else ""),
        f"Withdrawn: {progress.withdrawals.total()}",
        f"Trials: {complete} complete, {active} under way, {idle} left idle, {interrupted} interrupted",
    ]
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
            (name, progress.sources[name], "" if caps.get(name) is None else caps[name])
            for name in {**caps, **progress.sources}
        )
        table("Sources", ["source", "people", "cap"], rows)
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
