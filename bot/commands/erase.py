"""`hare erase`: a withdrawal that was asked for outside the chat, or the recruiting ids once people are paid."""

import asyncio
import time
from functools import partial
from typing import Annotated

import typer

from bot.responses import existing_database
from bot.settings import load_settings
from bot.terminal import say
from hare_core.errors import InputError
from surveys.store import erasure
from surveys.store.database import SCRUB_RETRY_SECONDS, Database

# How long to retry scrubbing. It fails while another process, such as an export, still reads the erased data.
SCRUB_SECONDS = 15


def erase(
    code: Annotated[str | None, typer.Argument(metavar="[CODE]", help="The code that /privacy showed them.")] = None,
    ids: Annotated[bool, typer.Option("--ids", help="Erase every recruiting id instead. Pay people first.")] = False,
) -> None:
    """Erase everything of one participant's, or every recruiting id."""
    if ids == (code is not None):
        raise InputError("Give either one participant's code, or --ids.")
    say(asyncio.run(_erase(code)))


async def _erase(code: str | None) -> str:
    """Erase the participant or, with no code, every recruiting id. Returns the message to print."""
    async with existing_database(load_settings()) as database:
        try:
            if code is not None:
                await database.write(partial(erasure.erase_by_code, code=code))
                return f"Erased {code}. Older backups and exports still hold their data: replace those."
            erased = await database.write(erasure.erase_ids)
            return f"Recruiting ids erased: {erased}. Older backups and private exports still hold them: replace those."
        finally:
            await _scrub(database)


async def _scrub(database: Database) -> None:
    """Remove what is left of the erased rows from the database's files."""
    deadline = time.monotonic() + SCRUB_SECONDS
    while warning := await database.scrub():
        if time.monotonic() > deadline:
            raise InputError(f"{warning} The bot, or `hare status`, then removes it.")
        await asyncio.sleep(SCRUB_RETRY_SECONDS)
