"""Removing everything of one person's: first the rows, then the bytes."""

import asyncio
import logging
import time

from sqlalchemy import Connection, delete

from hare_core.errors import InputError
from surveys.conversation.course import STATUS_AT
from surveys.store import meta, tally
from surveys.store.database import BUSY_MILLISECONDS, Database, Unavailable
from surveys.store.participant import SELECT_PEOPLE, Participant
from surveys.store.schema import answers, participants, trials, withdrawals
from surveys.store.tally import Claim

log = logging.getLogger(__name__)

RETRY_SECONDS = 0.5
# Rewriting the file holds up every tap, so it may take at most this share of the time.
SCRUB_SHARE = 0.05


def count(connection: Connection) -> int:
    return int(meta.get(connection, "erasures") or 0)


def erase(connection: Connection, person: Participant) -> None:
    state, theirs = person.state, trials.c.participant == person.id
    tally.move(connection, theirs & trials.c.claim.in_([Claim.OPEN.value, Claim.KEPT.value]), Claim.NONE, -1)
    connection.execute(delete(answers).where(answers.c.participant == person.id))
    connection.execute(delete(trials).where(theirs))
    connection.execute(delete(participants).where(participants.c.id == person.id))
    arm, stage = state.trial.arm if state.trial else "", STATUS_AT.get(state.stage, state.stage)
    tally.add(connection, withdrawals, 1, kind=person.kind.value, arm=arm, stage=stage.value)
    meta.put(connection, "erasures", str(count(connection) + 1))


def erase_by_code(connection: Connection, code: str) -> None:
    row = connection.execute(SELECT_PEOPLE.where(participants.c.code == code.strip().upper())).first()
    if row is None:
        raise InputError(
            f"Nobody in this study has the code {code!r}, so nothing was erased. Check it against what "
            "/privacy showed them; they may also have withdrawn already."
        )
    erase(connection, Participant.from_row(row))


async def scrub(database: Database) -> bool:
    """Get erased bytes out of an SQLite file and its log. False while a reader still needs the old pages.

    secure_delete alone misses the copies that SQLite leaves behind when it moves rows between pages.
    Each step is noted in the database, so that a crash only postpones it.
    """
    if not database.path:
        return True
    erasures, rewritten, scrubbed = await database.read(
        lambda connection: [meta.get(connection, key) for key in ("erasures", "rewritten", "scrubbed")]
    )
    if erasures is None or erasures == scrubbed:
        return True
    with database.outages():
        async with database.engine.connect() as connection:
            if erasures != rewritten:
                await connection.exec_driver_sql("VACUUM")
                await database.write(lambda other: meta.put(other, "rewritten", erasures))
            # A checkpoint that waited for readers would block every writer meanwhile.
            await connection.exec_driver_sql("PRAGMA busy_timeout = 0")
            try:
                busy = (await connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")).scalar()
            finally:
                await connection.exec_driver_sql(f"PRAGMA busy_timeout = {BUSY_MILLISECONDS}")
    if not busy:
        await database.write(lambda connection: meta.put(connection, "scrubbed", erasures))
    return not busy


async def keep_scrubbed(database: Database) -> None:
    """Runs beside the bot, and also finishes what an `erase` command or an earlier run could not."""
    while database.path:
        start = time.monotonic()
        try:
            await scrub(database)
        except Unavailable as error:
            log.debug("Scrubbing is postponed: %s", error)
            start = time.monotonic()
        await asyncio.sleep(max(RETRY_SECONDS, (time.monotonic() - start) / SCRUB_SHARE))
