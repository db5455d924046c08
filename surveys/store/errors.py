"""Telling a failure of the database, which can pass, from a statement that it will always refuse.

The event queue tries the same work again after `Unavailable`, and everyone waits meanwhile. So an error that one
person's event causes must never count as that, or it would stop the study for good.

Neither error repeats a statement's parameters, or what PostgreSQL said about the statement, which often quotes them.
They may be a volunteer's comment or recruiting id, and these errors are logged.
"""

import sqlite3

from sqlalchemy.exc import StatementError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from hare_core.errors import InputError

# The SQLSTATE codes of an outage, whole or by their first two characters (PostgreSQL's manual, appendix A).
_POSTGRESQL_OUTAGES = (
    "08",  # the connection failed
    "25006",  # the server is read-only, as during a failover
    "25P03",  # it ended a transaction that was idle for too long
    "25P04",  # or one that took too long
    "26000",  # a pooler lost a prepared statement
    "40",  # a deadlock, or another conflict between transactions
    "42501",  # the right to write was revoked, as providers do when a plan is full
    "53",  # it has no disk space, memory or connections left
    "55P03",  # a lock was not granted in time
    "57",  # it is shutting down or starting, or the statement was cancelled
    "58",  # its disk failed
)
# SQLite's result codes that are about the file, its disk or its locks, and not about one statement.
_SQLITE_OUTAGES = {
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL, sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_FULL),
    *(sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM, sqlite3.SQLITE_READONLY),
    *(sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB),
}
# A backend reports trouble with its own files as ConnectionError, so these are about a file that the work opened.
_WRONG_FILE = (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError)


class DatabaseError(InputError):
    """The database did not do some work. `reason` is a phrase that says why."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason


class Unavailable(DatabaseError):
    """The database is locked, full or gone. The same work may succeed later."""


class StatementRefused(DatabaseError):
    """The database refused a statement, and would refuse it again."""


def translate(error: Exception, database: str) -> DatabaseError | None:
    """The error to raise in place of `error`, or None if it has nothing to do with the database of that name."""
    cause = _driver_error(error)
    if isinstance(cause, sqlite3.Error):
        can_pass, reason = _read_sqlite_error(cause)
    elif _is_asyncpg(cause):
        can_pass, reason = _read_postgresql_error(cause)
    elif isinstance(cause, OSError | PoolTimeout) and not isinstance(cause, _WRONG_FILE):
        can_pass, reason = True, str(cause) or repr(cause)
    elif isinstance(error, StatementError):
        can_pass, reason = False, type(cause).__name__
    else:
        return None
    if can_pass:
        return Unavailable(f"The database {database} cannot be used: {reason}", reason)
    statement = " ".join((getattr(error, "statement", None) or "COMMIT").split())
    return StatementRefused(f"The database {database} refused a statement ({reason}): {statement[:200]}", reason)


def _driver_error(error: BaseException) -> BaseException:
    """The error within SQLAlchemy's wrappers. Those of asyncpg are wrapped twice."""
    if not (isinstance(error, StatementError) and error.orig):
        return error
    inner = error.orig.__cause__
    return inner if inner and _is_asyncpg(inner) else error.orig


def _is_asyncpg(error: BaseException) -> bool:
    # This goes by the module's name, because asyncpg is an optional dependency.
    return type(error).__module__.startswith("asyncpg")


def _read_sqlite_error(error: sqlite3.Error) -> tuple[bool, str]:
    """Whether the error can pass, and its description."""
    # SQLite's own messages name only tables and columns. Those of Python's module have no code, and may quote a value.
    if code := getattr(error, "sqlite_errorcode", None):
        primary_code = code & 0xFF
        return primary_code in _SQLITE_OUTAGES, str(error)
    return False, type(error).__name__


def _read_postgresql_error(error: BaseException) -> tuple[bool, str]:
    """Whether the error can pass, and its description, which is made of names alone."""
    name, sqlstate = type(error).__name__, getattr(error, "sqlstate", None)
    if sqlstate is None:
        # asyncpg raises such errors when the connection is closed or broken. For a bad value it raises a ValueError.
        return not isinstance(error, ValueError), name
    # A prepared statement is invalid after a table has changed, and the next attempt prepares it again.
    can_pass = sqlstate.startswith(_POSTGRESQL_OUTAGES) or name == "InvalidCachedStatementError"
    subjects = (getattr(error, field, None) for field in ("table_name", "column_name", "constraint_name"))
    return can_pass, ", ".join([name, f"SQLSTATE {sqlstate}", *filter(None, subjects)])
