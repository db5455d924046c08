"""`hare backup`: a copy of the database."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from bot.responses import existing_database
from bot.settings import Settings, load_settings
from bot.terminal import complain, say
from surveys.store.backup import back_up


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file, such as backups/monday.db.")],
) -> None:
    """Copy the study's database, SQLite or PostgreSQL, to a file that `hare restore` reads. The bot may be running."""
    settings = load_settings()

    async def run() -> None:
        async with existing_database(settings) as database:
            await back_up(database, file)

    asyncio.run(run())
    say(f"Backed up to {file}. It keeps the data of whoever withdraws later, so replace it from time to time.")
    warn_if_on_heroku(settings, file)


def warn_if_on_heroku(settings: Settings, file: Path) -> None:
    if settings.dyno:
        complain(
            f"Heroku deletes {file} when this dyno stops. To keep a backup, work on your own computer, with "
            "DATABASE_URL=$(heroku config:get DATABASE_URL)."
        )
