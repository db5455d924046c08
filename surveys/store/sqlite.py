"""The SQLite backend of `Database`.

The database is in WAL mode: a commit goes to a write-ahead log beside the file ("the log", NAME-wal), and SQLite
later moves it into the file. The latest answers may therefore be in the log alone.
"""

import asyncio
import shutil
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.ext.asyncio import create_async_engine

from surveys.gitignore import keep_from_git

T = TypeVar("T")

BUSY_MILLISECONDS = 3000
# What a copy of the database must leave free on the disk, for the answers that come in meanwhile.
SPARE_BYTES = 2_000_000


class SQLite:
    def __init__(self, path: Path, erasure_list: Path | None) -> None:
        self.path = path
        self._inode: int | None = None  # of the file when it was first opened
        options: dict[str, Any] = {
            # No isolation level, because we send each BEGIN ourselves, to choose its lock.
            "connect_args": {"isolation_level": None, "timeout": BUSY_MILLISECONDS / 1000},
            "hide_parameters": True,
            "pool_reset_on_return": None,
            "execution_options": {"erasure_list": erasure_list},
        }
        self._engine = create_async_engine(URL.create("sqlite+aiosqlite", database=str(path)), **options)
        # Writes use the plain driver. aiosqlite wakes its thread several times for each statement, which costs more
        # than a short write itself.
        self._write_engine = create_engine(URL.create("sqlite", database=str(path)), **options)
        for engine in (self._engine.sync_engine, self._write_engine):
            event.listen(engine, "do_connect", self._before_connecting)
            event.listen(engine, "connect", _configure)

    async def write(self, work: Callable[[Connection], T]) -> T:
        """The transaction goes on to its end even if the caller is cancelled.

        Only the two steps that wait, for the lock and for the disk, run in another thread. If `work` ran there too, it
        would have to win Python's interpreter lock back from a busy event loop after every row.
        """

        async def transaction() -> T:
            with self._write_engine.connect() as connection:
                await asyncio.to_thread(connection.exec_driver_sql, "BEGIN IMMEDIATE")  # takes the write lock
                result = work(connection)
                self._check_same_file()
                await asyncio.to_thread(connection.commit)
                return result

        return await asyncio.shield(transaction())

    async def read(self, work: Callable[[Connection], T]) -> T:
        async with self._engine.begin() as connection:
            await connection.exec_driver_sql("BEGIN")
            result = await connection.run_sync(work)
            self._check_same_file()
            return result

    async def close(self) -> None:
        self._write_engine.dispose()
        await self._engine.dispose()

    async def execute(self, statement: str, *parameters: str) -> None:
        """Run a statement that is not allowed within a transaction, such as VACUUM."""
        async with self._engine.connect() as connection:
            await connection.exec_driver_sql(statement, parameters)

    async def empty_log(self) -> bool:
        """Move the log's pages into the file, and return whether that worked. It fails while a reader needs them."""
        async with self._engine.connect() as connection:
            # Waiting for readers would block every writer meanwhile.
            await connection.exec_driver_sql("PRAGMA busy_timeout = 0")
            try:
                busy = await connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
                return not busy.scalar()
            finally:
                await connection.exec_driver_sql(f"PRAGMA busy_timeout = {BUSY_MILLISECONDS}")

    def lacking_bytes(self, folder: Path, copies: int) -> int:
        """How many more bytes the disk with `folder` needs to hold this many copies of the database; 0 if they fit."""
        size = sum(file.stat().st_size for file in self._files() if file.exists())
        return max(0, copies * size + SPARE_BYTES - shutil.disk_usage(folder).free)

    def _files(self) -> list[Path]:
        return [Path(f"{self.path}{suffix}") for suffix in ("", "-wal", "-shm")]

    def _before_connecting(self, *_: object) -> None:
        if not self._inode:
            try:
                self._create_private_file()
            except OSError as error:
                raise ConnectionError(str(error)) from error
        self._check_same_file()

    def _create_private_file(self) -> None:
        """Create the file if it is missing, and keep it from other users and from git."""
        path, log, _ = self._files()
        if not path.exists():
            # SQLite would make an empty database and delete the log beside it, with the latest answers.
            if log.exists():
                raise OSError(f"it is missing, but its log {log.name} is there. Put it back, or delete the log")
            path.touch(0o600)
        for file in self._files():
            # Only a file that everyone can read is changed. One that is shared with just a group was shared on purpose.
            with suppress(OSError):
                if file.stat().st_mode & stat.S_IROTH:
                    file.chmod(0o600)
        keep_from_git(path.parent, [path.name])

    def _check_same_file(self) -> None:
        # SQLite would go on writing to a deleted file, and all of that would be lost at exit.
        try:
            inode = self.path.stat().st_ino
        except OSError as error:
            raise ConnectionError(error.strerror) from error
        if self._inode and inode != self._inode:
            raise ConnectionError("the file was replaced while in use. Put it back, or restart the bot")
        self._inode = inode


def _configure(connection: Any, _: object) -> None:
    cursor = connection.cursor()
    # fullfsync: on macOS a plain fsync stops at the drive's cache.
    for pragma in ("synchronous = FULL", "fullfsync = ON", "secure_delete = ON", "foreign_keys = ON"):
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()
