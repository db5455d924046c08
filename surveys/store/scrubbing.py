"""Getting erased bytes out of an SQLite file and its log.

secure_delete alone misses the copies that SQLite leaves behind when it moves rows between pages, so the file is
rewritten. Each step is noted in the database, so that a crash only postpones it.
"""

from functools import partial
from math import ceil

from sqlalchemy import Connection, select

from surveys.store import meta, schema
from surveys.store.sqlite import SQLite


def _progress(connection: Connection) -> tuple[str, str, str]:
    """How many erasures there have been, and how many each step has dealt with."""
    keys = "erasures", "id erasures", "rewritten", "scrubbed"
    # In one statement, since a serving bot asks twice a second.
    found = {row.key: row.value for row in connection.execute(select(schema.meta).where(schema.meta.c.key.in_(keys)))}
    people, ids, rewritten, scrubbed = (found.get(key, "0") for key in keys)
    return str(int(people) + int(ids)), rewritten, scrubbed


async def scrub(file: SQLite) -> str | None:
    """What stands in the way, or None once it is done."""
    due, rewritten, scrubbed = await file.transaction(_progress, writing=False)
    if due == scrubbed:
        return None
    if due != rewritten:
        # First, since it frees room, and clears most of the bytes where there is none.
        await file.empty_log()
        if lacking := file.lacking_bytes(file.path.parent, copies=2):
            return f"the disk is nearly full. Free {ceil(lacking / 1e6)} MB"
        try:
            await file.execute("VACUUM")
        except Exception:
            await file.empty_log()  # gives back the room that the attempt took
            raise
        await file.transaction(partial(meta.put, key="rewritten", value=due), writing=True)
    if not await file.empty_log():
        return "another program is reading the database. Let it finish, or close it"
    await file.transaction(partial(meta.put, key="scrubbed", value=due), writing=True)
    return None
