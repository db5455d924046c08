"""`hare erase`: a withdrawal that was asked for outside the chat."""

import asyncio
import time
from typing import Annotated

import typer

from bot.responses import existing_database
from bot.settings import load_settings
from bot.terminal import say
from hare_core.errors import InputError
from surveys.store import erasure

# How long `erase` waits for an export that is still reading the old pages.
SCRUB_SECONDS = 120


def erase(
    code: Annotated[str, typer.Argument(metavar="CODE", help="The code that /privacy showed them.")],
) -> None:
    """Erase everything of one participant's."""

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
