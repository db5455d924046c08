"""`hare backup`: a copy of the database."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from bot.responses import existing_database
from bot.settings import load_settings
from bot.terminal import say
from surveys.store.backup import back_up


def backup(file: Annotated[Path, typer.Argument(metavar="FILE")]) -> None:
    """Copy an SQLite study's database, also while the bot is running."""

    async def run() -> None:
        async with existing_database(load_settings()) as database:
            await back_up(database, file)

    asyncio.run(run())
    say(f"Backed up to {file}. It keeps the data of whoever withdraws later, so replace it from time to time.")
