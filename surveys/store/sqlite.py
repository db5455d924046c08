"""The database as a file."""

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
    def __init__(self, path: Path, erased: Path | None) -> None:
        self.path = path
        self._inode: int | None = None
        options: dict[str, Any] = {
            # We begin each transaction ourselves, to choose its lock.
            "connect_args": {"isolation_level": None, "timeout": BUSY_MILLISECONDS / 1000},
            "hide_parameters": True,
            "pool_reset_on_return": None,
            "execution_options": {"erased": erased},
        }
        self.engine = create_async_engine(URL.create("sqlite+aiosqlite", database=str(path)), **options)
        # aiosqlite wakes its thread several times for each statement, which costs a short write more than its work.
        self._writer = create_engine(URL.create("sqlite", database=str(path)), **options)
        for engine in (self.engine.sync_engine, self._writer):
            event.listen(engine, "do_connect", self._before_connecting)
            event.listen(engine, "connect", _configure)

    async def transaction(self, work: Callable[[Connection], T], writing: bool) -> T:
        """A write runs whole in another thread, and so ends even if it is given up."""

        def whole(connection: Connection) -> T:
            with connection.begin():
                connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
                result = work(connection)
                self._check_file()
                return result

        def write() -> T:
            with self._writer.connect() as connection:
                return whole(connection)

        if writing:
            return await asyncio.to_thread(write)
        async with self.engine.connect() as connection:
            return await connection.run_sync(whole)

    async def close(self) -> None:
        self._writer.dispose()
        await self.engine.dispose()

    async def execute(self, statement: str, *parameters: str) -> None:
        """For what cannot run within a transaction."""
        async with self.engine.connect() as connection:
            await connection.exec_driver_sql(statement, parameters)

    async def empty_log(self) -> bool:
        """Move the log's pages into the file. False while a reader still needs them."""
        async with self.engine.connect() as connection:
            # Waiting for readers would block every writer meanwhile.
            await connection.exec_driver_sql("PRAGMA busy_timeout = 0")
            try:
                return not (await connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")).scalar()
            finally:
                await connection.exec_driver_sql(f"PRAGMA busy_timeout = {BUSY_MILLISECONDS}")

    def lacking_bytes(self, folder: Path, copies: int) -> int:
        """How much more room the disk with `folder` needs, to hold this many copies."""
        size = sum(file.stat().st_size for file in self._files() if file.exists())
        return max(0, copies * size + SPARE_BYTES - shutil.disk_usage(folder).free)

    def _files(self) -> list[Path]:
        return [Path(f"{self.path}{suffix}") for suffix in ("", "-wal", "-shm")]

    def _before_connecting(self, *_: object) -> None:
        if not self._inode:
            self._make_private()
        self._check_file()

    def _make_private(self) -> None:
        path, log, _ = self._files()
        if not path.exists():
            # SQLite would make an empty one and delete the log beside it, with the latest answers.
            if log.exists():
                raise OSError(f"it is missing, but its log {log.name} is there. Put it back, or delete the log")
            path.touch(0o600)
        for file in self._files():
            # A mode that shares it with a group alone was chosen by someone.
            with suppress(OSError):
                if file.stat().st_mode & stat.S_IROTH:
                    file.chmod(0o600)
        keep_from_git(path.parent, [path.name])

    def _check_file(self) -> None:
        # SQLite would go on writing to a deleted file, and all of that would be lost at exit.
        inode = self.path.stat().st_ino
        if inode != (self._inode or inode):
            raise OSError("the file was replaced while in use. Put it back, or restart the bot")
        self._inode = inode


def _configure(connection: Any, _: object) -> None:
    cursor = connection.cursor()
    # fullfsync: on macOS a plain fsync stops at the drive's cache.
    for pragma in ("synchronous = FULL", "fullfsync = ON", "secure_delete = ON", "foreign_keys = ON"):
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()
