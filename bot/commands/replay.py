"""`hare replay`: models on people's labels."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from analysis.evaluation import candidates, labelled, summary
from analysis.evaluation import replay as replaying
from analysis.evaluation.corpus import Encoding
from analysis.evaluation.given_labels import fair_test
from analysis.evaluation.saving import require_replaceable, save_replay
from analysis.evaluation.stated_answers import missing_comments
from analysis.export.folder import Export
from bot.commands.erased_people import erased_among
from bot.commands.options import Budget, Cache, Models, Out, Pilot
from bot.commands.progress import encode_uncached, format_interval, format_number, with_progress_bar
from bot.commands.selection import selected_export
from bot.settings import load_settings
from bot.terminal import say, table
from hare_core.errors import InputError
from surveys.study.measures import STANDARD

Source = Annotated[
    Path | None,
    typer.Option(
        "--from", metavar="PATH", help="An export, or a .jsonl file of labels, in place of the current study."
    ),
]
EarlierReaders = Annotated[
    int, typer.Option(min=0, metavar="K", help="Let each reading know up to K other people's labels of its article.")
]
LearnFrom = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH",
        help="An export or a .jsonl file of labels that every model gets as its files. Its readings are not replayed.",
    ),
]
# The measures that are printed, and the question that each answers. The others are only in the files.
_PRINTED = {
    "advantage": "is it better than reading as much from the top?",
    "personal_gain": "is a person's own summary better for them than another reader's?",
}


def replay(
    source: Source = None,
    pilot: Pilot = False,
    budget: Budget = None,
    learn_from: LearnFrom = None,
    earlier_readers: EarlierReaders = 0,
    model: Models = None,
    out: Out = Path("replay"),
    cache: Cache = Encoding.cache,
) -> None:
    """Run any model against labels that people gave: in this study, an export or a file."""
    require_replaceable(out, "replay")
    settings = load_settings()
    study, design = settings.study, candidates.design_if_any(settings.study)
    with ExitStack() as stack:
        # A path that does not exist is taken for a file of labels if it has a suffix, so that the error fits.
        if source and not source.is_dir() and (source.suffix or source.exists()):
            export, tried = None, candidates.for_labels_file(study, design, model or [])
            encoding = Encoding.of(design, cache)
            trials, corpus = labelled.from_file(source, encoding, budget)
            encode_uncached(corpus, encoding, study)
            notices = [] if budget else ["Nobody in a file stops, so all read to the end. Try --budget 0.5."]
        else:
            export = stack.enter_context(selected_export(source, pilot))
            tried, notices = candidates.for_export(export.study, study, design, model or [])
            if not (trials := labelled.from_export(export, budget)):
                raise InputError(_why_no_trials(export))
            notices += missing_comments(export)
        erased = erased_among(settings, {trial.participant for trial in trials})
        if not (kept := [trial for trial in trials if trial.participant not in erased]):
            raise InputError(f"This study has erased everyone in {source}, so there is nothing to replay.")
        if erased:
            notices.append(
                f"Left out {len(trials) - len(kept):,} of {len(trials):,} readings, as this study has erased their "
                f"readers. Replace {source} with a new export."
            )
        test = fair_test(list(labelled.with_others(kept, earlier_readers)), tried, learn_from)
        tried = [each.with_private_files(partial(erased_among, settings)) for each in test.candidates]
        done = replaying.replay(test.trials, tried, partial(with_progress_bar, description="Replaying"))
    level, mark = summary.level_of(export), labelled.mark_of(done.trials, export)
    means = summary.means(done, level)
    save_replay(out, export, mark, means, summary.differences(done, level), done.per_trial())

    if mark:
        say(mark, "bold red")
    _print_means(done, means, level)
    people, texts = {trial.participant for trial in done.trials}, {trial.article for trial in done.trials}
    say(
        f"Readings: {len(done.trials):,}. People: {len(people):,}. Articles: {len(texts):,}. "
        "Each interval is for the mean over new people and new articles like these."
    )
    if done.open_ended:
        notices.append(
            f"In {done.open_ended:,} of the readings the person might have read more than they were shown, hence the "
            "two bounds."
        )
    for notice in [*test.notices, *notices]:
        say(notice, "yellow")
    say("Replay assumes that labels and stopping would have been the same in another context.")
    say(f"Wrote every measure to {out / 'replay.csv'}, with the paired differences, each trial and the figure.")


def _why_no_trials(export: Export) -> str:
    if export.design.labelling == "none":
        return 'Replay needs a label for every sentence, and this study has labelling = "none".'
    hint = "Run `hare rehearse`" if export.study.pilot else "For pilots and rehearsals, add --pilot"
    return f"There is no complete trial to replay yet. {hint}."


def _print_means(done: replaying.Replay, means: pd.DataFrame, level: float) -> None:
    """Print a table for each of `_PRINTED`, with a row for each model and two columns for each bound."""
    for measure, question in _PRINTED.items():
        has_bounds = done.open_ended and measure in replaying.MEASURES
        bounds = replaying.BOUNDS if has_bounds else replaying.BOUNDS[:1]
        of_measure = means[(means["measure"] == measure) & means["bound"].isin(bounds)]
        if not of_measure["n"].any():
            say(f"{measure} is missing: in every reading, {STANDARD[measure].why_missing}.\n")
            continue
        digits, rows = STANDARD[measure].places, []
        for candidate in sorted(done.candidates, key=lambda each: each.interest):
            estimates = of_measure[of_measure["model"] == candidate.name]
            cells = [candidate.name, estimates["n"].iloc[0]]
            for mean, low, high in estimates[["mean", "low", "high"]].to_numpy():
                cells += [format_number(mean, digits), format_interval(low, high, digits)]
            rows.append(cells)
        header = [text for bound in bounds for text in (bound if has_bounds else "mean", f"{level:.0%} interval")]
        table(f"{measure}: {question}", ["model", "n", *header], rows)
        if of_measure["n"].min() < len(done.trials):
            say(f"n is below {len(done.trials):,}: {measure} is missing where {STANDARD[measure].why_missing}.\n")
