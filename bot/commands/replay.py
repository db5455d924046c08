"""`hare replay`: models on people's labels."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from analysis.evaluation import candidates, labelled, summary
from analysis.evaluation import replay as replaying
from analysis.evaluation.corpus import Encoding
from analysis.evaluation.saving import require_replaceable, save_replay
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


def replay(
    source: Source = None,
    pilot: Pilot = False,
    budget: Budget = None,
    earlier_readers: EarlierReaders = 0,
    model: Models = None,
    out: Out = Path("replay"),
    cache: Cache = Encoding.cache,
) -> None:
    """Run any model against labels that people gave: in this study, an export or a file."""
    require_replaceable(out, "replay")
    study = load_settings().study
    with ExitStack() as stack:
        # A path that does not exist is taken for a file of labels if it has a suffix, so that the error fits.
        if source and not source.is_dir() and (source.suffix or source.exists()):
            design, export = candidates.design_if_any(study), None
            tried = candidates.for_labels_file(study, design, model or [])
            encoding = Encoding.of(design, cache)
            trials, corpus = labelled.from_file(source, encoding, budget)
            encode_uncached(corpus, encoding, study)
            notices = [] if budget else ["Nobody in a file stops, so all read to the end. Try --budget 0.5."]
        else:
            export = stack.enter_context(selected_export(source, pilot))
            tried, notices = candidates.for_export(export.study, study, model or [])
            if not (trials := labelled.from_export(export, budget)):
                hint = "Run `hare rehearse`" if export.study.pilot else "For pilots and rehearsals, add --pilot"
                raise InputError(f"There is no complete trial to replay yet. {hint}.")
        running = replaying.replay(labelled.with_others(trials, earlier_readers), tried)
        outcomes = list(with_progress_bar(running, len(trials), "Replaying"))
    level = summary.level_of(export)
    means, differences = summary.means(outcomes, tried, level), summary.differences(outcomes, tried, level)
    save_replay(out, export, means, differences, replaying.per_trial(outcomes, tried))

    if export and export.mark:
        say(export.mark, "bold red")
    open_ended = sum(any(perhaps for _, perhaps in outcome.shown) for outcome in outcomes)
    _print_means(means, level, replaying.BOUNDS if open_ended else replaying.BOUNDS[:1])
    if open_ended:
        notices.append(
            f"In {open_ended:,} of the {len(trials):,} complete trials the person might have read more than they "
            "were shown, hence the two bounds."
        )
    for notice in notices:
        say(notice, "yellow")
    say("Replay assumes that labels and stopping would have been the same in another context.")
    say(f"Wrote {out / 'replay.csv'}, with the paired differences, each trial and the figure beside it.")


def _print_means(means: pd.DataFrame, level: float, bounds: tuple[str, ...]) -> None:
    """Print a table for each measure, with a row for each model and two columns for each bound."""
    header = [text for bound in bounds for text in (bound if len(bounds) > 1 else "mean", f"{level:.0%} interval")]
    for measure, of_measure in means[means["bound"].isin(bounds)].groupby("measure", sort=False):
        digits, rows = STANDARD[str(measure)].places, []
        for name, estimates in of_measure.groupby("model", sort=False):
            cells = [name, estimates["n"].iloc[0]]
            for mean, low, high in estimates[["mean", "low", "high"]].to_numpy():
                cells += [format_number(mean, digits), format_interval(low, high, digits)]
            rows.append(cells)
        table(str(measure), ["model", "n", *header], rows)
