"""Erasing a person, or the recruiting ids, so that no restored backup undoes it.

Each erasure leaves a mark in the database and in a file beside it. A mark is a hash of a participant code, which
means nothing once its rows are gone. A database that lacks a mark from the file is older than that erasure.
"""

import hashlib
import logging
import os
import re
import secrets
from collections.abc import Collection
from pathlib import Path

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from hare_core.errors import InputError
from surveys.conversation.states import Person
from surveys.gitignore import keep_from_git
from surveys.store import assignment_counts, meta, schema
from surveys.store.assignment_counts import Claim
from surveys.store.people import SELECT_PEOPLE, from_row
from surveys.store.schema import answers, participants, trials, withdrawals

log = logging.getLogger(__name__)

_MARK = re.compile(r"erased-person-[0-9a-f]{24}|erased-id-[0-9a-f]{24}-[0-9a-f]{8}")


def count(connection: Connection) -> int:
    return int(meta.get(connection, "erasures") or 0)


def erase(connection: Connection, person: Person) -> None:
    state, theirs = person.state, trials.c.participant == person.id
    assignment_counts.move(
        connection, theirs & trials.c.claim.in_([Claim.OPEN.value, Claim.KEPT.value]), Claim.NONE, -1
    )
    connection.execute(delete(answers).where(answers.c.participant == person.id))
    connection.execute(delete(trials).where(theirs))
    connection.execute(delete(participants).where(participants.c.id == person.id))
    arm, stage = state.trial.arm if state.trial else "", state.status or state.stage
    assignment_counts.add(connection, withdrawals, 1, kind=person.cohort.value, arm=arm, stage=stage.value)
    meta.put(connection, "erasures", str(count(connection) + 1))
    _remember(connection, {_mark("person", person.code)})


def erase_by_code(connection: Connection, code: str) -> None:
    row = connection.execute(SELECT_PEOPLE.where(participants.c.code == code.strip().upper())).first()
    if row is None:
        raise InputError(
            f"Nobody in this study has the code {code!r}, so nothing was erased. Check it against what "
            "/privacy showed them; they may also have withdrawn already."
        )
    erase(connection, from_row(row))


def erase_ids(connection: Connection) -> int:
    """Every recruiting id. Returns how many there were."""
    codes = connection.scalars(select(participants.c.code).where(participants.c.recruit_id.is_not(None))).all()
    _blank_ids(connection, codes)
    # Someone can give their id again, and each erasure of it needs a mark of its own.
    _remember(connection, {f"{_mark('id', code)}-{secrets.token_hex(4)}" for code in codes})
    return len(codes)


def _blank_ids(connection: Connection, codes: Collection[str]) -> None:
    if codes:
        theirs = update(participants).where(participants.c.code == bindparam("whose"))
        connection.execute(theirs.values(recruit_id=None), [{"whose": code} for code in codes])
        meta.put(connection, "id erasures", str(int(meta.get(connection, "id erasures") or 0) + 1))


def is_in_step(connection: Connection) -> bool:
    return not _list(connection) or _listed(connection) == _stored(connection)


def catch_up(connection: Connection) -> None:
    """Repeat the erasures that the database has missed, and list those that the file has."""
    listed, stored = _listed(connection), _stored(connection)
    missed = {"-".join(mark.split("-")[:3]) for mark in listed - stored}
    codes = connection.scalars(select(participants.c.code)).all()
    people, ids = ([code for code in codes if _mark(what, code) in missed] for what in ("person", "id"))
    _blank_ids(connection, ids)
    for code in people:
        erase_by_code(connection, code)
    _remember(connection, listed | stored)
    if people or ids:
        log.warning(
            "This database is from a backup. Erased again: %d people, %d recruiting ids.", len(people), len(ids)
        )


def _mark(what: str, code: str) -> str:
    return f"erased-{what}-{hashlib.sha256(code.encode()).hexdigest()[:24]}"


def _stored(connection: Connection) -> set[str]:
    return set(connection.scalars(select(schema.meta.c.key).where(schema.meta.c.key.startswith("erased-"))))


def _list(connection: Connection) -> Path | None:
    path: Path | None = connection.get_execution_options()["erased"]
    return path


def _listed(connection: Connection) -> set[str]:
    path = _list(connection)
    # Searched for, since a crash or a full disk can leave half a line.
    return set(_MARK.findall(path.read_text("latin-1"))) if path and path.exists() else set()


def _remember(connection: Connection, marks: set[str]) -> None:
    if new := marks - _stored(connection):
        connection.execute(insert(schema.meta), [{"key": mark, "value": ""} for mark in new])
    if not (path := _list(connection)):
        return
    try:
        keep_from_git(path.parent, [path.name.removesuffix("-erased")])
        path.touch(0o600)
        with path.open("a", encoding="ascii") as file:
            file.writelines(f"{mark}\n" for mark in sorted(marks - _listed(connection)))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        # The erasure itself must not wait for this.
        log.error(
            "%s cannot be written (%s). Mend that and run `hare status` before restoring a backup.",
            path,
            error.strerror,
        )
