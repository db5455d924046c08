"""Before launch: init, check and rehearse."""

from pathlib import Path
from typing import Annotated

import typer


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    sample: Annotated[bool, typer.Option("--sample", help="Start with the ten fictional sample articles.")] = False,
) -> None:
    """Make a study folder, with a study.toml that explains itself."""
    from bot.settings import load_settings
    from bot.terminal import say
    from surveys.study.folder import create_study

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


def check(
    script: Annotated[bool, typer.Option("--script", help="Print every screen that a volunteer can see.")] = False,
) -> None:
    """Report everything that is wrong before launch, and print the design."""
    from bot.check import check_study

    check_study(script)


def rehearse(
    volunteers: Annotated[int, typer.Option(min=1, max=100_000, help="How many to simulate.")] = 13,
    seed: Annotated[int | None, typer.Option(min=0, help="Repeats a rehearsal, from the same start.")] = None,
) -> None:
    """Let simulated volunteers take the whole study. They are stored as pilots."""
    import asyncio

    from rich.progress import Progress

    from bot.current import offer_sample
    from bot.logs import configure_logging
    from bot.settings import load_settings
    from bot.terminal import err, say
    from hare_core.errors import InputError
    from surveys import rehearsal
    from surveys.store.database import open_database
    from surveys.study.version import load_study

    settings = load_settings()
    offer_sample(settings)
    study = load_study(settings.study)
    configure_logging()

    async def run() -> int:
        async with open_database(settings.database) as database:
            with Progress(console=err, transient=True, disable=not err.is_terminal) as bar:
                task = bar.add_task("Rehearsing", total=volunteers)
                return await rehearsal.rehearse(
                    database, study, settings.study, volunteers, seed, lambda _: bar.advance(task)
                )

    interrupted = asyncio.run(run())
    say(f"{volunteers} simulated volunteers took the study, and are stored as pilots. See `hare report --pilot`.")
    if interrupted:
        raise InputError(f"A model failed in {interrupted} of their trials. `hare check` tests each model of your own.")
