"""Erasing a person, or all recruiting ids, for good. That takes three things.

1. The rows are deleted, or the ids set to NULL, in the caller's transaction. All that is kept of a person is one more
   in the count of withdrawals for their arm and stage, and the marker described below.

2. Deleted rows can still be read in the bytes of an SQLite file. So each erasure adds to a counter in the meta table,
   and scrubbing.py rewrites the file whenever the counters have moved. PostgreSQL's files are not ours to rewrite.

3. Restoring a backup would bring the rows back. So each erasure leaves a marker in two places: in the meta table, and
   in the erasure list, a text file outside the database (responses.db-erased) that a restore does not replace. A marker
   holds a hash of the participant code, which identifies nobody once their rows are gone.

   Whenever the database is opened, the two sets of markers are compared. A marker that is only in the list means that
   the database is older than that erasure, which is then done again. A marker that is only in the database means that
   the list was lost or damaged, and it is written to the list again.

   `hare restore` (backup.py) also carries over the markers of the database that it replaces. So it needs no list, which
   on Heroku is wiped with the study folder.
"""

import hashlib
import logging
import os
import re
import secrets
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, and_, bindparam, delete, insert, or_, select, update

from hare_core.errors import InputError
from surveys.conversation.states import Person
from surveys.gitignore import keep_from_git
from surveys.store import assignment_counts, meta, recruits, schema, versions
from surveys.store.assignment_counts import Claim
from surveys.store.people import SELECT_PEOPLE, from_row
from surveys.store.schema import answers, participants, trials, withdrawals

log = logging.getLogger(__name__)

# Someone can give their recruiting id again after it was erased. Each erasure of it needs a marker of its own, so
# those markers end in a random suffix.
_MARKER = re.compile(r"erased-person-[0-9a-f]{24}|erased-id-[0-9a-f]{24}-[0-9a-f]{8}")


class Repeated(NamedTuple):
    """How many erasures had to be done again."""

    people: int
    ids: int


def count(connection: Connection) -> int:
    """How many records have been erased."""
    return int(meta.get(connection, "erasures") or 0)


def erase(connection: Connection, person: Person) -> None:
    """Delete this record with its trials and answers. If it is the person's last, count them as a withdrawal."""
    their_trials = trials.c.participant == person.id
    counted = trials.c.claim.in_([Claim.OPEN.value, Claim.KEPT.value])
    assignment_counts.set_claim(connection, their_trials & counted, Claim.NONE, -1)
    connection.execute(delete(answers).where(answers.c.participant == person.id))
    connection.execute(delete(trials).where(their_trials))
    connection.execute(delete(participants).where(participants.c.id == person.id))

    state = person.state
    arm = state.trial.arm if state.trial else ""
    stage = state.status or state.stage
    if not recruits.has_other_records(connection, person):
        assignment_counts.add(connection, withdrawals, 1, kind=person.cohort.value, arm=arm, stage=stage.value)
    meta.put(connection, "erasures", str(count(connection) + 1))
    _save_markers(connection, {_marker("person", person.code)})


def erase_by_code(connection: Connection, code: str) -> None:
    row = connection.execute(SELECT_PEOPLE.where(participants.c.code == code.strip().upper())).first()
    if row is None:
        raise InputError(
            f"Nobody in this study has the code {code!r}, so nothing was erased. Check it against what "
            "/privacy showed them; they may also have withdrawn already."
        )
    erase(connection, from_row(row))


def erase_by_recruit_id(connection: Connection, recruit_id: str, source: str | None = None) -> list[Person]:
    """Erase every record of this recruiting id, at one `source` or at all of them, and return those records."""
    matches = [recruits.has_id(recruit_id)]
    if source is not None:
        matches.append(participants.c.source.in_(_names_of_source(connection, source)))
    # The group also finds a record that has lost the id to `erase_ids`, if another of its group has given it again.
    groups = select(participants.c.recruit_group).where(*matches).correlate(None)
    theirs = or_(and_(*matches), participants.c.recruit_group.in_(groups))
    people = [from_row(row) for row in connection.execute(SELECT_PEOPLE.where(theirs).order_by(participants.c.id))]
    for person in people:
        erase(connection, person)
    return people


def _names_of_source(connection: Connection, name: str) -> Collection[str]:
    """The name and, if the study has a source of that name, all that it had earlier."""
    stored, version = versions.Versions(), versions.newest(connection, pilot=False)
    source = stored.get(connection, version).design.source(name) if version else None
    return stored.names_of(connection, source) if source else {name}


def has_erased_ids(connection: Connection) -> bool:
    """Whether `erase_ids` has ever erased one."""
    return meta.get(connection, "id erasures") is not None


def erase_ids(connection: Connection) -> int:
    """Erase every recruiting id, and return how many there were."""
    codes = connection.scalars(select(participants.c.code).where(participants.c.recruit_id.is_not(None))).all()
    _blank_ids(connection, codes)
    _save_markers(connection, {f"{_marker('id', code)}-{secrets.token_hex(4)}" for code in codes})
    return len(codes)


def _blank_ids(connection: Connection, codes: Collection[str]) -> None:
    if codes:
        theirs = update(participants).where(participants.c.code == bindparam("whose"))
        connection.execute(theirs.values(recruit_id=None, session=None), [{"whose": code} for code in codes])
        meta.put(connection, "id erasures", str(int(meta.get(connection, "id erasures") or 0) + 1))


def erased_among(connection: Connection, codes: Collection[str]) -> set[str]:
    """Those of these participant codes whose people have been erased."""
    markers = _markers_in_database(connection)
    return {code for code in codes if _marker("person", code) in markers}


def matches_list(connection: Connection) -> bool:
    """Whether the database and the erasure list hold the same markers. True if no list is kept."""
    return not _list_path(connection) or _markers_in_list(connection) == _markers_in_database(connection)


def merge_with_list(connection: Connection) -> None:
    """Repeat the erasures that only the list knows of, and give both the database and the list every marker."""
    repeated = repeat(connection, known_markers(connection))
    if any(repeated):
        log.warning("This database is from a backup. Erased again: %d people, %d recruiting ids.", *repeated)


def known_markers(connection: Connection) -> set[str]:
    """The marker of every erasure that the database or the list knows of."""
    return _markers_in_list(connection) | _markers_in_database(connection)


def repeat(connection: Connection, markers: set[str]) -> Repeated:
    """Do each of these erasures that the database has not seen, and save every marker."""
    stored = _markers_in_database(connection)
    missed = {"-".join(marker.split("-")[:3]) for marker in markers - stored}  # without the random suffixes
    codes = connection.scalars(select(participants.c.code)).all()
    people = [code for code in codes if _marker("person", code) in missed]
    ids = [code for code in codes if _marker("id", code) in missed]
    _blank_ids(connection, ids)
    for code in people:
        erase_by_code(connection, code)
    _save_markers(connection, markers | stored)
    return Repeated(len(people), len(ids))


def _marker(what: str, code: str) -> str:
    return f"erased-{what}-{hashlib.sha256(code.encode()).hexdigest()[:24]}"


def _list_path(connection: Connection) -> Path | None:
    """Where the erasure list is. Each backend puts this in its connections' options."""
    path: Path | None = connection.get_execution_options()["erasure_list"]
    return path


def _markers_in_database(connection: Connection) -> set[str]:
    return set(connection.scalars(select(schema.meta.c.key).where(schema.meta.c.key.startswith("erased-"))))


def _markers_in_list(connection: Connection) -> set[str]:
    path = _list_path(connection)
    # The file is searched, and not split into lines, since a crash or a full disk can leave half a line.
    return set(_MARKER.findall(path.read_text("latin-1"))) if path and path.exists() else set()


def _save_markers(connection: Connection, markers: set[str]) -> None:
    """Add the markers to the database and to the list, wherever they are missing."""
    if new := markers - _markers_in_database(connection):
        connection.execute(insert(schema.meta), [{"key": marker, "value": ""} for marker in new])
    if not (path := _list_path(connection)):
        return
    try:
        keep_from_git(path.parent, [path.name.removesuffix("-erased")])
        path.touch(0o600)
        with path.open("a", encoding="ascii") as file:
            file.writelines(f"{marker}\n" for marker in sorted(markers - _markers_in_list(connection)))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        # The erasure goes ahead all the same. The list is completed the next time that the database is opened.
        log.error(
            "%s cannot be written (%s). Mend that and run `hare status` before restoring a backup.",
            path,
            error.strerror,
        )
