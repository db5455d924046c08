"""The database on a server, reached directly or through a pooler.

Nothing is kept in a session, since a pooler may give each transaction another.
"""

from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import asyncpg
from sqlalchemy import Connection
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from surveys.store.address import read_address

T = TypeVar("T")

POOL_SIZE = 2
# Routers forget a connection that has been idle for four minutes or more, and tell neither end.
CONNECTION_SECONDS = 200
# The lock's number spells HARE. The timeout takes it back from a process that froze or lost its network.
_WRITE = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '15s'; "
    "SELECT pg_advisory_xact_lock(1212240453)"
)
_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"


class _Connection(asyncpg.Connection):  # type: ignore[misc]
    async def close(self, *, timeout: float | None = None) -> None:
        # Nothing is gained by waiting for the server's goodbye, and a silent one would hold up a stop.
        self.terminate()


class PostgreSQL:
    def __init__(self, address: str, erased: Path | None) -> None:
        self._address = read_address(address)
        self._pooled = self._address.pooled
        self.engine = create_async_engine(
            "postgresql+asyncpg://",
            creator=self._adapted_connection,
            # We begin each transaction ourselves, so that its lock costs no further round trip.
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            pool_size=POOL_SIZE,
            pool_recycle=CONNECTION_SECONDS,
            pool_reset_on_return=None,
            execution_options={"erased": erased},
        )

    async def close(self) -> None:
        await self.engine.dispose()

    async def transaction(self, work: Callable[[Connection], T], writing: bool) -> T:
        for stale in count():
            connection, begun = await self.engine.connect(), False
            try:
                driver = _driver(connection)
                await driver.execute(_WRITE if writing else _READ)
                begun = True
                result = await connection.run_sync(work)
                await driver.execute("COMMIT")
                break
            except BaseException as error:
                # Hanging up rolls back, and waits for nothing.
                await connection.invalidate()
                # Servers close idle connections. One that fails at once, with nothing begun, is no outage.
                if begun or stale == POOL_SIZE or isinstance(error, TimeoutError) or not isinstance(error, Exception):
                    raise
            finally:
                await connection.close()
        return result

    def _adapted_connection(self) -> Any:
        dbapi: Any = self.engine.dialect.loaded_dbapi
        # A statement with no name is parsed with each use, so any of a pooler's sessions can run it.
        return dbapi.connect(
            async_creator_fn=self._connect, prepared_statement_name_func=lambda: "" if self._pooled else None
        )

    async def _connect(self) -> Any:
        driver = await asyncpg.connect(
            self._address.dsn,
            timeout=self._address.connect_seconds,
            command_timeout=30,
            statement_cache_size=0 if self._pooled else 100,
            connection_class=_Connection,
        )
        if self._pooled:
            return driver
        try:
            # A pooler greets us with a process id of its own making.
            direct = await driver.execute(f"SELECT WHERE pg_backend_pid() = {driver.get_server_pid():d}") == "SELECT 1"
        except BaseException:
            driver.terminate()
            raise
        if direct:
            return driver
        driver.terminate()
        self._pooled = True
        return await self._connect()


def _driver(connection: AsyncConnection) -> Any:
    assert connection.sync_connection
    return connection.sync_connection.connection.driver_connection
