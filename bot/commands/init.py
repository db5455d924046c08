"""`hare init`: a new study folder."""

from pathlib import Path
from typing import Annotated

import typer

from bot.settings import load_settings
from bot.terminal import say
from surveys.study.folder import create_study


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    sample: Annotated[bool, typer.Option("--sample", help="Start with the ten fictional sample articles.")] = False,
) -> None:
    """Make a study folder, with a study.toml that explains itself."""
    create_study(folder, sample)
    steps = [
        f"Put your title and contact in {folder / 'study.toml'}.",
        "Run `hare check`, then `hare` to try it.",
    ]
    if not sample:
        steps.insert(1, "Add articles with `hare add SOURCE...`.")
    if load_settings(report_to=[]).study.resolve() != folder.resolve():
        steps.insert(0, f"Put HARE_STUDY={folder} in a file named .env here, so that the commands find it.")
    say(f"Made a study in {folder}. Next:")
    for number, step in enumerate(steps, 1):
        say(f"  {number}. {step}")
