"""Backing a study up, and restoring it. Both work while the bot is writing.

A backup is always an SQLite file, also of a study on PostgreSQL. So it needs no pg_dump, opens as a study's
responses.db, and can be restored to either kind of database.

A restore is one transaction, which happens whole or not at all. It saves the present contents to a file, replaces every
table's rows with the backup's, and repeats each erasure that the backup has not seen (see erasure.py). The counts of
withdrawals do not go back either.
"""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import count
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import URL, Connection, NullPool, Row, StaticPool, create_engine, delete, func, insert, select
from sqlalchemy.exc import DBAPIError

from hare_core.errors import InputError
from surveys.gitignore import keep_from_git
from surveys.outputs import scratch_folder
from surveys.store import bot_ownership, erasure, meta, study_ownership
from surveys.store.database import Database, stored_format, upgrade
from surveys.store.schema import answers, metadata, participants, withdrawals

# Tables are copied in parts, so that no statement or pause is long enough to meet PostgreSQL's timeouts.
ROWS_PER_STATEMENT = 20_000


class Restored(NamedTuple):
    """What a restore did."""

    people: int  # how many the database now holds, pilots included
    erased_again: erasure.Repeated
    # Where the earlier contents were saved; None if there was nobody in the database.
    saved_to: Path | None
    # False if the database was not the study's own. Only the erasure list was known then, which may be lost or old.
    knew_erasures: bool


async def back_up(database: Database, target: Path) -> None:
    """Copy the database to `target`, a new file that only this user can read and that git ignores."""
    with _new_backup_file(target) as copy:
        if not database.file:
            await database.read(partial(_write_copy, path=copy))
        elif lacking := database.file.lacking_bytes(target.parent, copies=1):
            raise InputError(f"There is no room for {target}. Free {ceil(lacking / 1e6)} MB, or name another disk.")
        else:
            with database.translated_errors():
                await database.file.execute("VACUUM INTO ?", str(copy))


class Backup:
    """A backup's contents, in memory and in the current format. Use `read_backup` to get one."""

    def __init__(self, path: Path, connection: Connection) -> None:
        self._path, self._source = path, connection

    async def restore(self, database: Database, discard_newer: bool) -> Restored:
        """Replace the database's contents. Without `discard_newer`, raise InputError if that would lose any."""
        await database.require_utf8()
        return await database.write(partial(self._restore, discard_newer=discard_newer))

    def _restore(self, connection: Connection, discard_newer: bool) -> Restored:
        is_same_study = meta.study_id(connection) == meta.study_id(self._source)
        if not is_same_study and bot_ownership.has_volunteers(connection):
            raise InputError(
                f"{self._path} is a backup of another study than the one in this database, which has volunteers of its "
                "own. Nothing was changed. Check HARE_STUDY and DATABASE_URL, or restore into an empty database."
            )
        if not discard_newer:
            self._refuse_to_lose_data(connection)
        saved_to = self._save_present_contents(connection) if _count_people(connection) else None

        markers = erasure.known_markers(connection)
        # Where the study is served now matters for the next start, and not where it was at the time of the backup.
        ownership_keys = (bot_ownership.META_KEY, study_ownership.META_KEY) if is_same_study else ()
        ownership = {key: value for key in ownership_keys if (value := meta.get(connection, key))}
        withdrawn = connection.execute(select(withdrawals)).all() if is_same_study else []
        _replace_rows(self._source, connection)
        for key, value in ownership.items():
            meta.put(connection, key, value)
        erased_again = erasure.repeat(connection, markers)
        _keep_withdrawals(connection, withdrawn)
        study_ownership.stop_serving_processes(connection)  # What they hold in memory is no longer true.
        return Restored(_count_people(connection), erased_again, saved_to, is_same_study)

    def _refuse_to_lose_data(self, connection: Connection) -> None:
        codes = select(participants.c.code)
        steps = select(participants.c.code, answers.c.step, answers.c.token).join(answers)
        people, given = (
            len(set(connection.execute(query)) - set(self._source.execute(query))) for query in (codes, steps)
        )
        if people or given:
            raise InputError(
                f"The database holds what {self._path} lacks (people: {people}, answers: {given}), so nothing was "
                "changed. To go back to the backup all the same, add --discard-newer."
            )

    def _save_present_contents(self, connection: Connection) -> Path:
        """Write a backup beside the one that is being restored, and return its path."""
        today = time.strftime("%Y-%m-%d")
        names = (self._path.with_name(f"before-restore-{today}-{number}.db") for number in count(1))
        target = next(name for name in names if not os.path.lexists(name))
        with _new_backup_file(target) as copy:
            _write_copy(connection, copy)
        return target


@contextmanager
def read_backup(path: Path) -> Iterator[Backup]:
    """Yield the backup at `path`, which is left as it is. Raises InputError if it is no backup, or is damaged."""
    if not path.is_file():
        raise InputError(f"There is no backup at {path}, so nothing was changed.")
    refusal = f"{path} is damaged, or was not written by `hare backup`, so nothing was changed."
    memory = sqlite3.connect(":memory:")
    engine = create_engine("sqlite://", creator=lambda: memory, poolclass=StaticPool)
    with closing(memory), engine.connect() as connection:
        try:
            with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as file:
                file.backup(memory)
            if connection.exec_driver_sql("PRAGMA quick_check").scalar() != "ok" or not stored_format(connection):
                raise InputError(refusal)
            upgrade(connection)
        except (sqlite3.Error, DBAPIError):
            raise InputError(refusal) from None
        yield Backup(path, connection)


@contextmanager
def _new_backup_file(target: Path) -> Iterator[Path]:
    """Yield an empty, private file to fill. It becomes `target` only when complete, so that is never half a backup."""
    if os.path.lexists(target):
        raise InputError(f"{target} already exists, and a backup never overwrites. Choose a new name.")
    target.parent.mkdir(0o700, parents=True, exist_ok=True)
    with scratch_folder(target.parent) as scratch:
        (copy := scratch / target.name).touch(0o600)
        yield copy
        keep_from_git(target.parent, [target.name])
        copy.rename(target)


def _write_copy(source: Connection, path: Path) -> None:
    """Fill the empty SQLite file at `path` with the source's tables."""
    try:
        with create_engine(URL.create("sqlite", database=str(path)), poolclass=NullPool).begin() as copy:
            upgrade(copy)
            _replace_rows(source, copy)
    except DBAPIError as error:
        if not isinstance(error.orig, sqlite3.OperationalError):
            raise
        raise InputError(f"The backup {path.name} cannot be written: {error.orig}.") from None


def _replace_rows(source: Connection, target: Connection) -> None:
    """Make every table of `target` equal to that of `source`. Both are in the current format."""
    for table in reversed(metadata.sorted_tables):
        target.execute(delete(table))
    for table in metadata.sorted_tables:
        in_order = select(table).order_by(*table.primary_key).limit(ROWS_PER_STATEMENT)
        for offset in count(0, ROWS_PER_STATEMENT):
            if not (rows := source.execute(in_order.offset(offset)).all()):
                break
            target.execute(insert(table), [row._asdict() for row in rows])
    if target.dialect.name == "postgresql":
        # Inserting rows with their own ids does not advance the sequence that numbers the next person. It is never set
        # back, because a rollback would not undo that.
        sequence = func.pg_get_serial_sequence(participants.name, participants.c.id.name)
        highest = func.greatest(func.max(participants.c.id), func.nextval(sequence))
        target.execute(select(func.setval(sequence, highest)))


def _keep_withdrawals(connection: Connection, before_restore: Sequence[Row[Any]]) -> None:
    """Put back the counts of withdrawals from before the restore, unless the backup knew of more.

    Repeating the erasures cannot count someone who joined after the backup, or tell how far the others had got.
    """
    if before_restore and sum(row.n for row in before_restore) >= sum(connection.scalars(select(withdrawals.c.n))):
        connection.execute(delete(withdrawals))
        connection.execute(insert(withdrawals), [row._asdict() for row in before_restore])


def _count_people(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(participants)).scalar_one()
