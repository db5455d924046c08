"""The stored answers: status, export, backup, erase and notebook."""

from pathlib import Path
from typing import Annotated

import typer

from bot.commands.options import From, Pilot, export_folder

# How long `erase` waits for an export that is still reading the old pages.
SCRUB_SECONDS = 120


def status(pilot: Pilot = False) -> None:
    """Show progress by model and article, and where people drop out."""
    import asyncio
    import time

    from bot.current import database_to_read
    from bot.settings import load_settings
    from bot.status import print_status
    from surveys.store.progress import progress

    async def run() -> None:
        async with database_to_read(load_settings()) as database:
            print_status(await database.read(lambda connection: progress(connection, pilot, time.time())), pilot)

    asyncio.run(run())


def export(folder: Annotated[Path, typer.Argument(metavar="DIR")], pilot: Pilot = False) -> None:
    """Write the trials and their sentences as CSV files, with a codebook."""
    import asyncio

    from bot.current import export_study
    from bot.terminal import say

    replacing = ", in place of the export that was there" if (folder / "trials.csv").exists() else ""
    done = asyncio.run(export_study(folder, pilot))
    kind = "pilot" if pilot else "real"
    say(f"Wrote {done.trials} {kind} trials by {done.people} participants to {folder}{replacing}.")
    if done.simulated:
        say(f"{done.simulated} of them are simulated.")
    if done.excluded:
        say(f"{done.excluded} of them have a reason in the `excluded` column, and are left out of the analysis.")
    if done.practice:
        say(f"trials.csv also holds {done.practice} readings of the practice article, which are never scored.")
    if not done.trials and not pilot:
        say("Practice chats and rehearsals are exported with --pilot.")


def backup(file: Annotated[Path, typer.Argument(metavar="FILE")]) -> None:
    """Copy an SQLite study's database, also while the bot is running."""
    import asyncio

    from bot.current import existing_database
    from bot.settings import load_settings
    from bot.terminal import say
    from surveys.store.backup import backup

    async def run() -> None:
        async with existing_database(load_settings()) as database:
            await backup(database, file)

    asyncio.run(run())
    say(f"Backed up to {file}. Later withdrawals do not reach a backup, so replace it after each.")


def erase(
    code: Annotated[str, typer.Argument(metavar="CODE", help="The code that /privacy showed them.")],
) -> None:
    """Erase everything of one participant's."""
    import asyncio
    import time

    from bot.current import existing_database
    from bot.settings import load_settings
    from bot.terminal import say
    from hare_core.errors import InputError
    from surveys.store import erasure

    async def run() -> None:
        async with existing_database(load_settings()) as database:
            try:
                await database.write(lambda connection: erasure.erase_by_code(connection, code))
            finally:
                deadline = time.monotonic() + SCRUB_SECONDS
                while not await erasure.scrub(database):
                    if time.monotonic() > deadline:
                        raise InputError(
                            "Their rows are erased, but another program is reading the database and holds the old "
                            "bytes in place. Close it. The bot, or this command run again, then removes them."
                        )
                    await asyncio.sleep(erasure.RETRY_SECONDS)

    asyncio.run(run())
    say(f"Erased {code}. Older backups and exports still hold their data: replace those.")


def notebook(
    options: Annotated[list[str] | None, typer.Argument(metavar="[-- OPTION...]", help="For Jupyter.")] = None,
    source: From = None,
    pilot: Pilot = False,
) -> None:
    """Open the results notebook on the current study, or on an export."""
    import os
    import shutil
    from importlib.resources import files

    from notebook.app import JupyterNotebookApp

    from hare_core.errors import InputError

    if source and not (source / "trials.csv").is_file():
        raise InputError(f"{source} holds no trials.csv. Name a folder that `hare export` wrote.")
    # A copy, so that an analyst's edits survive an upgrade.
    if not (copy := Path("results.ipynb")).exists():
        shutil.copyfile(str(files("analysis") / copy.name), copy)
    with export_folder(source, pilot) as folder:
        os.environ["HARE_EXPORT"] = str(folder.resolve())
        JupyterNotebookApp.launch_instance([str(copy), *(options or [])])  # type: ignore[no-untyped-call]
