"""Opening the database, and the two kinds of transaction."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DataError, DBAPIError, IntegrityError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from hare_core.errors import InputError

T = TypeVar("T")

MIGRATIONS = Path(__file__).with_name("migrations")
BUSY_MILLISECONDS = 3000
# The lock's number spells HARE. The timeout takes it back from a process that froze or lost its network.
_WRITE_LOCK = "SELECT set_config('idle_in_transaction_session_timeout', '15s', true), pg_advisory_xact_lock(1212240453)"


class Unavailable(InputError):
    """The database is locked, full or gone. The same work may succeed later."""


class Database:
    def __init__(self, location: Path | str) -> None:
        self.path = location if isinstance(location, Path) else None
        self.engine = _sqlite(location) if isinstance(location, Path) else _postgresql(location)
        self._inode: int | None = None
        event.listen(self.engine.sync_engine, "do_connect", self._before_connecting)

    async def write(self, work: Callable[[Connection], T]) -> T:
        """One durable transaction. Writers take turns across processes, so each sees all that came before."""
        with self.outages():
            async with self.engine.connect() as connection:
                return await connection.run_sync(self._write, work)

    def _write(self, connection: Connection, work: Callable[[Connection], T]) -> T:
        with connection.begin():
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.path else _WRITE_LOCK)
            result = work(connection)
            self._check_file()
            return result

    async def read(self, work: Callable[[Connection], T]) -> T:
        """One snapshot, which holds up no writer."""
        with self.outages():
            async with self.engine.connect() as connection:
                await connection.exec_driver_sql(
                    "BEGIN" if self.path else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"
                )
                self._check_file()
                return await connection.run_sync(work)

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
                where = self.path or "at DATABASE_URL"
                raise Unavailable(f"The database {where} cannot be used: {str(cause) or repr(cause)}") from error
            raise

    def _before_connecting(self, *_: object) -> None:
        # Finding no file, SQLite would make an empty one and delete the log beside it, with the latest answers.
        if self._inode:
            self._check_file()
        elif self.path and not self.path.exists() and Path(f"{self.path}-wal").exists():
            raise OSError(f"it is missing, but its log {self.path.name}-wal is there. Put it back, or delete the log")

    def _check_file(self) -> None:
        # SQLite would go on writing to a deleted file, and all of that would be lost at exit.
        if self.path:
            inode = self.path.stat().st_ino
            if inode != (self._inode or inode):
                raise OSError("the file was replaced while in use. Put it back, or restart the bot")
            self._inode = inode

    async def migrate(self) -> None:
        known = sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
        revision = await self.read(_revision)
        if revision not in (None, *known):
            raise InputError(
                f"The database was written by a newer release (format {revision}; this one knows up to "
                f"{known[-1]}). It was left untouched. Upgrade this program to open it."
            )
        if self.path:
            with self.outages():
                async with self.engine.connect() as connection:
                    await connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        if revision != known[-1]:
            await self.write(_upgrade)


@asynccontextmanager
async def open_database(location: Path | str) -> AsyncIterator[Database]:
    """An SQLite file or a PostgreSQL URL, created or brought up to date."""
    database = Database(location)
    try:
        await database.migrate()
        yield database
    finally:
        with suppress(Unavailable), database.outages():
            await database.engine.dispose()


def _sqlite(path: Path) -> AsyncEngine:
    engine = create_async_engine(
        URL.create("sqlite+aiosqlite", database=str(path)),
        # We begin each transaction ourselves, to choose its lock.
        connect_args={"isolation_level": None, "timeout": BUSY_MILLISECONDS / 1000},
        hide_parameters=True,
        pool_reset_on_return=None,
    )

    @event.listens_for(engine.sync_engine, "connect")
    def configure(connection: Any, _: object) -> None:
        cursor = connection.cursor()
        # fullfsync: on macOS a plain fsync stops at the drive's cache.
        for pragma in ("synchronous = FULL", "fullfsync = ON", "secure_delete = ON", "foreign_keys = ON"):
            cursor.execute(f"PRAGMA {pragma}")
        cursor.close()

    return engine


def _postgresql(address: str) -> AsyncEngine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError(
            "DATABASE_URL must look like postgresql://user:password@host/database. "
            "Leave it unset to use responses.db in the study folder."
        )
    return create_async_engine(
        "postgresql+asyncpg://",
        connect_args={
            # asyncpg reads libpq's options, such as sslmode, only from a whole address.
            "dsn": url.set(drivername="postgresql").render_as_string(hide_password=False),
            "timeout": 10,
            "command_timeout": 30,
        },
        hide_parameters=True,
        pool_size=2,
    )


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
