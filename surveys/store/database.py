"""Opening the database, and the two kinds of transaction."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from sqlalchemy import Connection, inspect, text
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from hare_core.errors import InputError
from surveys.store import erasure, scrubbing
from surveys.store.sqlite import SQLite

if TYPE_CHECKING:
    from surveys.store.postgresql import PostgreSQL

log = logging.getLogger(__name__)

T = TypeVar("T")

MIGRATIONS = Path(__file__).with_name("migrations")
SCRUB_RETRY_SECONDS = 0.5
# Rewriting the file holds up every tap, so it may take at most this share of the time.
SCRUB_SHARE = 0.05
WARNING_SECONDS = 300


class Unavailable(InputError):
    """The database is locked, full or gone. The same work may succeed later."""


class Database:
    def __init__(self, location: Path | str, erased: Path | None = None) -> None:
        self.file = SQLite(location, erased) if isinstance(location, Path) else None
        self._store = self.file or _postgresql(str(location), erased)
        self.unscrubbed: str | None = None  # the warning of `keep_scrubbed`, while it holds

    async def close(self) -> None:
        await self._store.close()

    async def write(self, work: Callable[[Connection], T]) -> T:
        """One durable transaction. Writers take turns across processes, so each sees all that came before."""
        with self.outages():
            return await self._store.transaction(work, writing=True)

    async def read(self, work: Callable[[Connection], T]) -> T:
        """One snapshot, which holds up no writer."""
        with self.outages():
            return await self._store.transaction(work, writing=False)

    @contextmanager
    def outages(self) -> Iterator[None]:
        """Tell a fault of the database from a fault in the work. In doubt it is the database: that loses nothing."""
        try:
            yield
        except (IntegrityError, DataError):
            raise
        except Exception as error:
            if isinstance(error, DBAPIError | OSError | PoolTimeout) or type(error).__module__.startswith("asyncpg"):
                cause = getattr(error, "orig", error)
                where = self.file.path if self.file else "at DATABASE_URL"
                raise Unavailable(f"The database {where} cannot be used: {str(cause) or repr(cause)}") from error
            raise

    async def migrate(self) -> None:
        known = sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
        revision = await self.read(_revision)
        if revision not in (None, *known):
            raise InputError(
                f"The database was written by a newer release (format {revision}; this one knows up to "
                f"{known[-1]}). It was left untouched. Upgrade this program to open it."
            )
        if self.file:
            with self.outages():
                await self.file.execute("PRAGMA journal_mode = WAL")
        if revision != known[-1]:
            await self.write(_upgrade)

    async def scrub(self) -> str | None:
        """Get erased bytes out of the file. Returns what to tell the experimenter for as long as they stay."""
        try:
            with self.outages():
                obstacle = await scrubbing.scrub(self.file) if self.file else None
        except Unavailable as error:
            obstacle = f"it cannot be rewritten ({getattr(error.__cause__, 'orig', error.__cause__)}). Check the disk"
        return obstacle and f"Erased data may still be in the database's files, as {obstacle}."

    async def keep_scrubbed(self) -> None:
        """Runs beside the bot, and also finishes what an `erase` command or an earlier run could not."""
        warned: float | None = None
        while self.file:
            start = time.monotonic()
            self.unscrubbed = warning = await self.scrub()
            if warning and (warned is None or start - warned > WARNING_SECONDS):
                log.warning("%s The bot keeps trying.", warning)
                warned = start
            elif warned and not warning:
                log.info("The erased data has now left the database's files.")
                warned = None
            await asyncio.sleep(max(SCRUB_RETRY_SECONDS, (time.monotonic() - start) / SCRUB_SHARE))


@asynccontextmanager
async def open_database(location: Path | str, folder: Path | None = None) -> AsyncIterator[Database]:
    """An SQLite file or a PostgreSQL URL: created or brought up to date, and without anyone who has been erased.

    The list of erasures is kept beside the file or, for PostgreSQL, in the study's `folder`.
    """
    beside = location if isinstance(location, Path) else folder / "responses.db" if folder and folder.is_dir() else None
    database = Database(location, beside and beside.with_name(f"{beside.name}-erased"))
    try:
        await database.migrate()
        if not await database.read(erasure.is_in_step):
            await database.write(erasure.catch_up)
            await database.scrub()
        yield database
    finally:
        with suppress(Unavailable), database.outages():
            await database.close()


def _postgresql(address: str, erased: Path | None) -> "PostgreSQL":
    from surveys.store.postgresql import PostgreSQL  # needs an extra

    return PostgreSQL(address, erased)


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def _upgrade(connection: Connection) -> None:
    # Imported here because it is slow, and most starts have nothing to migrate.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
