"""A study's database, which is either an SQLite file (sqlite.py) or a PostgreSQL server (postgresql.py).

All access goes through `Database.write` and `Database.read`. Each takes a plain function of an SQLAlchemy connection,
and runs it in one transaction:

    await database.write(lambda connection: meta.put(connection, "key", "value"))

Every write first takes one lock on the whole database, which other processes respect too. So the function may read a
row, decide, and write, with no other writer in between. When `write` returns, the commit is on disk. A read sees one
snapshot and takes no such lock, so a long export does not hold up the bot.

When the database itself fails, both raise `Unavailable`, and the caller may try the same work again. Any other
exception, `StatementRefused` included, is a fault in the work, and its transaction is rolled back (see errors.py).

`open_database` also migrates the database to the current format, and repeats any erasure that restoring a backup has
undone (see erasure.py).
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from sqlalchemy import Connection, inspect, text

from hare_core.errors import InputError
from surveys.store import erasure, scrubbing
from surveys.store.errors import DatabaseError, Unavailable, translate
from surveys.store.sqlite import SQLite

if TYPE_CHECKING:
    from surveys.store.postgresql import PostgreSQL

__all__ = ["Database", "Unavailable", "open_database"]

log = logging.getLogger(__name__)

T = TypeVar("T")

MIGRATIONS = Path(__file__).with_name("migrations")
SCRUB_RETRY_SECONDS = 0.5
# Scrubbing rewrites the file, which holds up every answer, so it may take at most this share of the time.
SCRUB_TIME_SHARE = 0.05
REPEAT_WARNING_SECONDS = 300


class Database:
    """The database at a file's path or a PostgreSQL URL. Use `open_database` to get one that is ready for use."""

    def __init__(self, location: Path | str, erasure_list: Path | None = None) -> None:
        self.file = SQLite(location, erasure_list) if isinstance(location, Path) else None  # None on PostgreSQL
        self._backend = self.file or _postgresql(str(location), erasure_list)
        self.scrub_warning: str | None = None  # what `scrub` last returned to `keep_scrubbed`

    async def close(self) -> None:
        await self._backend.close()

    async def write(self, work: Callable[[Connection], T]) -> T:
        """Run `work` under the write lock, commit, and return its result."""
        with self.translated_errors():
            return await self._backend.write(work)

    async def read(self, work: Callable[[Connection], T]) -> T:
        """Run `work` on one snapshot of the database, and return its result."""
        with self.translated_errors():
            return await self._backend.read(work)

    @contextmanager
    def translated_errors(self) -> Iterator[None]:
        """Turn the database's errors into `Unavailable` or `StatementRefused`."""
        try:
            yield
        except Exception as error:
            if translated := translate(error, str(self.file.path) if self.file else "at DATABASE_URL"):
                # The original is left out of the traceback, because it may quote what a volunteer typed.
                raise translated.with_traceback(error.__traceback__) from None
            raise

    async def migrate(self) -> None:
        """Create the tables, or bring them up to the current format. A newer format is refused."""
        stored = await self.read(stored_format)
        if stored is None:
            await self.require_utf8()
        if self.file:
            with self.translated_errors():
                await self.file.execute("PRAGMA journal_mode = WAL")
        if stored != known_formats()[-1]:
            await self.write(upgrade)

    async def require_utf8(self) -> None:
        """Raise InputError if the database cannot hold every character. One that has data can still be opened."""
        if self.file:
            return
        encoding = await self.read(lambda connection: connection.scalar(text("SHOW server_encoding")))
        if encoding != "UTF8":
            raise InputError(
                f"The database at DATABASE_URL has the encoding {encoding}, and a study needs UTF8. Make another with "
                "`createdb --encoding UTF8 --locale C --template template0 NAME`. If this one holds answers, move "
                "them there with `hare backup` and `hare restore`."
            )

    async def scrub(self) -> str | None:
        """Remove erased data from SQLite's files. Returns a warning for the experimenter if some may remain."""
        if not self.file:
            return None
        try:
            with self.translated_errors():
                obstacle = await scrubbing.scrub(self.file)
        except DatabaseError as error:
            obstacle = f"it cannot be rewritten ({error.reason}). Check the disk"
        return obstacle and f"Erased data may still be in the database's files, as {obstacle}."

    async def keep_scrubbed(self) -> None:
        """Scrub again and again until cancelled. On PostgreSQL, return at once.

        The bot runs this in the background, so it also finishes what `hare erase` or an earlier run could not.
        """
        warned_at: float | None = None
        while self.file:
            start = time.monotonic()
            self.scrub_warning = warning = await self.scrub()
            if warning and (warned_at is None or start - warned_at > REPEAT_WARNING_SECONDS):
                log.warning("%s The bot keeps trying.", warning)
                warned_at = start
            elif warned_at and not warning:
                log.info("The erased data has now left the database's files.")
                warned_at = None
            await asyncio.sleep(max(SCRUB_RETRY_SECONDS, (time.monotonic() - start) / SCRUB_TIME_SHARE))


@asynccontextmanager
async def open_database(location: Path | str, folder: Path | None = None) -> AsyncIterator[Database]:
    """Open an SQLite file or a PostgreSQL URL: created or migrated, and without anyone who has been erased.

    The erasure list is kept beside the SQLite file or, for PostgreSQL, in the study's `folder` if there is one.
    """
    erasure_list = None
    if isinstance(location, Path):
        erasure_list = location.with_name(f"{location.name}-erased")
    elif folder and folder.is_dir():
        erasure_list = folder / "responses.db-erased"
    database = Database(location, erasure_list)
    try:
        await database.migrate()
        if not await database.read(erasure.matches_list):
            await database.write(erasure.merge_with_list)
            await database.scrub()
        yield database
    finally:
        with suppress(Unavailable), database.translated_errors():
            await database.close()


def _postgresql(url: str, erasure_list: Path | None) -> "PostgreSQL":
    from surveys.store.postgresql import PostgreSQL  # imported here because asyncpg is an optional dependency

    return PostgreSQL(url, erasure_list)


def known_formats() -> list[str]:
    """The formats that this release can open, oldest first."""
    return sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


def stored_format(connection: Connection) -> str | None:
    """The database's format, or None if it holds no study. Raises InputError if a newer release wrote it."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    stored: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if stored not in (None, *known_formats()):
        raise InputError(
            f"The database was written by a newer release (format {stored}; this one knows up to "
            f"{known_formats()[-1]}). It was left untouched. Upgrade this program to open it."
        )
    return stored


def upgrade(connection: Connection) -> None:
    """Create the tables, or bring them up to the current format."""
    # Imported here because it is slow, and most starts have nothing to migrate.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
