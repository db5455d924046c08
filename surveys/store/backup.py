"""A consistent copy of an SQLite study, also while the bot is writing to it."""

from pathlib import Path
from tempfile import TemporaryDirectory

from hare_core.errors import InputError
from surveys.store.database import Database


async def back_up(database: Database, target: Path) -> None:
    if not database.path:
        raise InputError("This study is on PostgreSQL. Back it up with pg_dump, or `heroku pg:backups:capture`.")
    if target.exists():
        raise InputError(f"{target} already exists, and a backup never overwrites. Choose a new name.")
    target.parent.mkdir(parents=True, exist_ok=True)
    # Written aside and then renamed, so that a file under this name is always a whole backup.
    with TemporaryDirectory(dir=target.parent) as aside:
        copy = Path(aside, target.name)
        with database.outages():
            async with database.engine.connect() as connection:
                await connection.exec_driver_sql("VACUUM INTO ?", (str(copy),))
        copy.rename(target)
