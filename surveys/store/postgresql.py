"""The PostgreSQL backend of `Database`, and the reading of DATABASE_URL.

The server may be reached directly, or through a pooler such as PgBouncer. A pooler may run each transaction in a
different session, so nothing here outlives a transaction: not the lock, a setting, or a named prepared statement.
"""

import os
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import asyncpg
import certifi
from sqlalchemy import Connection, make_url
from sqlalchemy.exc import ArgumentError
from sqlalchemy.ext.asyncio import create_async_engine

from hare_core.errors import InputError

T = TypeVar("T")

POOL_SIZE = 2
# Routers forget a connection that has been idle for four minutes or more, and tell neither end.
RECONNECT_SECONDS = 200
# The advisory lock is the write lock, and its number is HARE in ASCII. The timeout takes the lock back from a process
# that froze or lost its network.
_BEGIN_WRITE = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '15s'; "
    "SELECT pg_advisory_xact_lock(1212240453)"
)
_BEGIN_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

# These URL options tune libpq, Prisma or another client. asyncpg would send them on as settings, which the
# server would refuse.
_FOR_OTHER_CLIENTS = {
    *("fallback_application_name", "gssencmode", "load_balance_hosts", "sslcompression", "sslsni", "tcp_user_timeout"),
    *("keepalives", "keepalives_count", "keepalives_idle", "keepalives_interval"),
    *("connection_limit", "pool_mode", "pool_timeout", "socket_timeout", "statement_cache_size"),
    *("supa", "uselibpqcompat", "workaround"),
}
# How JDBC and Node spell an sslmode.
_SSL_MODES = {"true": "require", "1": "require", "no-verify": "require", "false": "disable", "0": "disable"}


class _Connection(asyncpg.Connection):  # type: ignore[misc]
    async def close(self, *, timeout: float | None = None) -> None:
        # Close without waiting for the server's reply, because a silent server would keep the bot from stopping.
        self.terminate()


@contextmanager
def _as_connection_error() -> Iterator[None]:
    """Report any error as a failure to connect. This is for the steps before the work, which is not at fault."""
    try:
        yield
    except TimeoutError:
        raise
    except Exception as error:
        cause = getattr(error, "orig", error)
        raise ConnectionError(str(cause) or repr(cause)) from error


class PostgreSQL:
    def __init__(self, url: str, erasure_list: Path | None) -> None:
        self._address = read_address(url)
        self._behind_pooler = self._address.behind_pooler
        self._engine = create_async_engine(
            "postgresql+asyncpg://",
            creator=self._adapted_connection,
            # We begin each transaction ourselves, so that its lock costs no further round trip.
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            pool_size=POOL_SIZE,
            pool_recycle=RECONNECT_SECONDS,
            pool_reset_on_return=None,
            execution_options={"erasure_list": erasure_list},
        )

    async def write(self, work: Callable[[Connection], T]) -> T:
        return await self._transaction(_BEGIN_WRITE, work)

    async def read(self, work: Callable[[Connection], T]) -> T:
        return await self._transaction(_BEGIN_READ, work)

    async def close(self) -> None:
        await self._engine.dispose()

    async def _transaction(self, begin: str, work: Callable[[Connection], T], retries: int = POOL_SIZE) -> T:
        """Send `begin`, run `work`, commit, and return its result."""
        with _as_connection_error():
            connection, begun = await self._engine.connect(), False
        try:
            assert connection.sync_connection
            driver: Any = connection.sync_connection.connection.driver_connection
            with _as_connection_error():
                await driver.execute(begin)
            begun = True
            result = await connection.run_sync(work)
            await driver.execute("COMMIT")
            return result
        except BaseException as error:
            # Dropping the connection rolls the transaction back, without waiting for the server.
            await connection.invalidate()
            # Servers close idle connections. If BEGIN failed at once, that is the likely cause, and it is no outage.
            # Every connection in the pool may have been closed, so there is a retry for each.
            was_closed = not begun and isinstance(error, ConnectionError)
            if not (was_closed and retries):
                raise
        finally:
            await connection.close()
        return await self._transaction(begin, work, retries - 1)

    def _adapted_connection(self) -> Any:
        """A new asyncpg connection, wrapped as SQLAlchemy's pool needs it."""
        dbapi: Any = self._engine.dialect.loaded_dbapi
        # A statement with no name is parsed with each use, so any of a pooler's sessions can run it.
        return dbapi.connect(
            async_creator_fn=self._connect, prepared_statement_name_func=lambda: "" if self._behind_pooler else None
        )

    async def _connect(self) -> Any:
        """A new asyncpg connection. If it turns out to lead to a pooler, it is made again with settings for one."""
        driver = await asyncpg.connect(
            self._address.dsn,
            timeout=self._address.connect_seconds,
            command_timeout=30,
            statement_cache_size=0 if self._behind_pooler else 100,
            connection_class=_Connection,
        )
        if self._behind_pooler:
            return driver
        try:
            # A pooler makes up the process id that it announces on connecting, so that id is not the session's.
            direct = await driver.execute(f"SELECT WHERE pg_backend_pid() = {driver.get_server_pid():d}") == "SELECT 1"
        except BaseException:
            driver.terminate()
            raise
        if direct:
            return driver
        driver.terminate()
        self._behind_pooler = True
        return await self._connect()


@dataclass(frozen=True)
class Address:
    """What asyncpg needs to connect."""

    dsn: str
    connect_seconds: int
    behind_pooler: bool


def read_address(text: str) -> Address:
    """Read DATABASE_URL as hosting providers give it, with options that were meant for other clients."""
    try:
        url = make_url(text)
        options = {name: values[-1] for name, values in url.normalized_query.items() if name not in _FOR_OTHER_CLIENTS}
        seconds = max(0, int(options.pop("connect_timeout", 0))) or 10
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError(
            "DATABASE_URL must look like postgresql://user:password@host/database, with a number for any "
            "connect_timeout. Leave it unset to use responses.db in the study folder."
        )
    behind_pooler = options.pop("pgbouncer", "") == "true"
    if (schema := options.pop("schema", "public")) != "public":
        options["search_path"] = schema
    _translate_tls_options(options, local=url.host in (None, "localhost", "127.0.0.1", "::1"))
    dsn = url.set(drivername="postgresql", query=options).render_as_string(hide_password=False)
    return Address(dsn, seconds, behind_pooler)


def _translate_tls_options(options: dict[str, str], local: bool) -> None:
    """Rewrite the URL's TLS options, in place, as asyncpg understands them."""
    if mode := options.pop("sslmode", options.pop("ssl", "")):
        options["sslmode"] = _SSL_MODES.get(mode, mode)
    # asyncpg has no channel binding. Checking the certificate keeps out an impostor just as well.
    if (options.pop("channel_binding", "") == "require" and not local) or options.get("sslrootcert") == "system":
        options["sslmode"] = "verify-full"
    has_own_root = os.environ.get("PGSSLROOTCERT") or Path("~/.postgresql/root.crt").expanduser().exists()
    root = options.get("sslrootcert", "" if has_own_root else "system")
    if options.get("sslmode") == "verify-full" and root == "system":
        options["sslrootcert"] = ssl.get_default_verify_paths().cafile or certifi.where()
