"""`hare rehearse`: the whole study, taken by simulated volunteers."""

import asyncio
from typing import Annotated

import typer
from rich.progress import Progress

from bot.logs import configure_logging
from bot.preflight import create_sample_on_first_run
from bot.settings import load_settings
from bot.terminal import err, say
from hare_core.errors import InputError
from surveys import rehearsal
from surveys.store.database import open_database
from surveys.study.version import load_study


def rehearse(
    volunteers: Annotated[int, typer.Option(min=1, max=100_000, help="How many to simulate.")] = 13,
    seed: Annotated[int | None, typer.Option(min=0, help="Repeats a rehearsal, from the same start.")] = None,
) -> None:
    """Let simulated volunteers take the whole study. They are stored as pilots."""
    settings = load_settings()
    create_sample_on_first_run(settings)
    study = load_study(settings.study)
    configure_logging()

    async def run() -> int:
        async with open_database(settings.database, settings.study) as database:
            with Progress(console=err, transient=True, disable=not err.is_terminal) as bar:
                task = bar.add_task("Rehearsing", total=volunteers)
                return await rehearsal.rehearse(
                    database, study, settings.study, volunteers, seed, lambda _: bar.advance(task)
                )

    interrupted = asyncio.run(run())
    say(f"{volunteers} simulated volunteers took the study, and are stored as pilots. See `hare report --pilot`.")
    if interrupted:
        raise InputError(f"A model failed in {interrupted} of their trials. `hare check` tests each model of your own.")
