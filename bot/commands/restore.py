"""`hare restore`: going back to a backup, without bringing back anyone who has been erased since."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from bot.commands.backup import warn_if_on_heroku
from bot.commands.erase import finish_scrubbing
from bot.settings import Settings, load_settings
from bot.terminal import complain, say
from hare_core.errors import InputError
from surveys.store.backup import Restored, read_backup
from surveys.store.database import open_database


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that `hare backup` wrote.")],
    discard_newer: Annotated[
        bool, typer.Option("--discard-newer", help="Go on even if the database holds answers that FILE lacks.")
    ] = False,
) -> None:
    """Replace the database's contents with a backup's, and repeat every erasure that was made since.

    The present contents are first saved beside FILE. A running bot stops, and must be started again.
    """
    settings = load_settings()
    if not (settings.database_url or settings.study.is_dir()):
        raise InputError(f"There is no study folder at {settings.study}. Check HARE_STUDY and DATABASE_URL.")
    asyncio.run(_restore(settings, file, discard_newer))


async def _restore(settings: Settings, file: Path, discard_newer: bool) -> None:
    with read_backup(file) as backup:
        async with open_database(settings.database, settings.study) as database:
            _print_result(settings, file, await backup.restore(database, discard_newer))
            await finish_scrubbing(database)


def _print_result(settings: Settings, file: Path, restored: Restored) -> None:
    people, ids = restored.erased_again
    target = "the database at DATABASE_URL" if settings.database_url else settings.database
    say(f"Restored {file} to {target}. People in it, pilots included: {restored.people}.")
    say(f"People erased again: {people}. Recruiting ids erased again: {ids}.")
    if not restored.knew_erasures:
        complain(
            "This was a new database, so only the erasures listed in the study folder's responses.db-erased could be "
            "repeated. If you know of others since the backup, repeat them with `hare erase`."
        )
    if restored.saved_to:
        say(f"The earlier contents are in {restored.saved_to}. Restore that to undo this, or delete it.")
        warn_if_on_heroku(settings, restored.saved_to)
    say("If the bot was running, it stops now. Start it again.")
