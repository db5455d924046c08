"""Removing the bytes of erased rows from an SQLite file and its write-ahead log.

SQLite's secure_delete overwrites a deleted row, but misses the copies left behind when rows moved between pages. So
scrubbing has two steps: rewrite the file with VACUUM, then empty the log. After each step, the number of erasures that
it covered is stored in the meta table, as "rewritten" and "scrubbed". A crash or a full disk therefore only postpones
the work, and a file is not rewritten twice for one erasure.
"""

from functools import partial
from math import ceil

from sqlalchemy import Connection, select

from surveys.store import meta, schema
from surveys.store.sqlite import SQLite


def _progress(connection: Connection) -> tuple[str, str, str]:
    """How many erasures there have been, how many the rewriting has covered, and how many are fully scrubbed."""
    keys = "erasures", "id erasures", "rewritten", "scrubbed"
    # One statement reads all four, since a serving bot asks twice a second.
    found = {row.key: row.value for row in connection.execute(select(schema.meta).where(schema.meta.c.key.in_(keys)))}
    people, ids, rewritten, scrubbed = (found.get(key, "0") for key in keys)
    return str(int(people) + int(ids)), rewritten, scrubbed


async def scrub(file: SQLite) -> str | None:
    """Do the steps that are due. Returns None when no erased data is left, or else the reason why some may be."""
    erasures, rewritten, scrubbed = await file.read(_progress)
    if erasures == scrubbed:
        return None
    if erasures != rewritten:
        # Emptying the log first frees room, and removes most of the erased bytes even if there is no room to rewrite.
        await file.empty_log()
        if lacking := file.lacking_bytes(file.path.parent, copies=2):
            return f"the disk is nearly full. Free {ceil(lacking / 1e6)} MB"
        try:
            await file.execute("VACUUM")
        except Exception:
            await file.empty_log()  # gives back the room that the attempt took
            raise
        await file.write(partial(meta.put, key="rewritten", value=erasures))
    if not await file.empty_log():
        return "another program is reading the database. Let it finish, or close it"
    await file.write(partial(meta.put, key="scrubbed", value=erasures))
    return None
