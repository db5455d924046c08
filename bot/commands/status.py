"""`hare status`: how far the study has come."""

import asyncio
import time
from typing import Annotated

import typer

from bot.commands.options import Pilot
from bot.responses import database_to_read
from bot.settings import load_settings
from bot.status import print_people, print_status
from bot.terminal import say
from surveys.export.recruitment import everyone
from surveys.store.progress import progress
from surveys.store.records import Records


def status(
    pilot: Pilot = False,
    people: Annotated[
        bool, typer.Option("--people", help="Show a row for each person, with the signs of careless work.")
    ] = False,
) -> None:
    """Show progress by model and article, and where people drop out."""

    async def run() -> None:
        async with database_to_read(load_settings()) as database:
            if people:
                print_people(await database.read(lambda connection: everyone(Records(connection, pilot))))
            else:
                print_status(await database.read(lambda connection: progress(connection, pilot, time.time())), pilot)
            if warning := await database.scrub():
                say(warning, "bold red")

    asyncio.run(run())
