"""`hare export`: the stored answers as CSV files."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from bot.commands.options import Pilot
from bot.responses import export_study
from bot.terminal import say


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    pilot: Pilot = False,
    private: Annotated[
        bool, typer.Option("--private", help="Add recruitment.csv and comments.csv, which must not be shared.")
    ] = False,
    no_texts: Annotated[
        bool, typer.Option("--no-texts", help="Leave out the articles' texts, if you may not republish them.")
    ] = False,
) -> None:
    """Write the trials and their sentences as CSV files, with labels.jsonl and a codebook."""
    replacing = ", in place of the export that was there" if (folder / "trials.csv").exists() else ""
    done = asyncio.run(export_study(folder, pilot, private, with_texts=not no_texts))
    kind = "pilot" if pilot else "real"
    say(f"Wrote {done.trials} {kind} trials by {done.people} participants to {folder}{replacing}.")
    if done.simulated:
        say(f"{done.simulated} of them are simulated.")
    if done.excluded:
        say(f"{done.excluded} of them have a reason in the `excluded` column, and are left out of the analysis.")
    if done.practice:
        say(f"trials.csv also holds {done.practice} readings of the practice article, which are never scored.")
    if done.unlicensed:
        say(f"No licence is known for {done.unlicensed} of the articles. --no-texts leaves the texts out.")
    if private:
        say("recruitment.csv and comments.csv can identify people. To share the data, export without --private.")
    if not done.trials and not pilot:
        say("Practice chats and rehearsals are exported with --pilot.")
