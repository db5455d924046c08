"""`hare status`: how far the study has come."""

import asyncio
import time

from bot.commands.options import Pilot
from bot.responses import database_to_read
from bot.settings import load_settings
from bot.status import print_status
from bot.terminal import say
from surveys.store.progress import progress


def status(pilot: Pilot = False) -> None:
    """Show progress by model and article, and where people drop out."""

    async def run() -> None:
        async with database_to_read(load_settings()) as database:
            print_status(await database.read(lambda connection: progress(connection, pilot, time.time())), pilot)
            if warning := await database.scrub():
                say(warning, "bold red")

    asyncio.run(run())
