"""`hare erase`: a withdrawal that was asked for outside the chat, or the recruiting ids once people are paid."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Annotated

import typer

from bot.responses import existing_database
from bot.settings import load_settings
from bot.terminal import say
from hare_core.errors import InputError
from surveys.store import erasure
from surveys.store.database import SCRUB_RETRY_SECONDS, Database
from surveys.store.transaction import Connection
from surveys.study.sources import as_typed_id

# How long to retry scrubbing. It fails while another process, such as an export, still reads the erased data.
SCRUB_SECONDS = 15
_REPLACE_COPIES = "Older backups and exports still hold their data: replace those."


def erase(
    code: Annotated[str | None, typer.Argument(metavar="[CODE]", help="The code that /privacy showed them.")] = None,
    recruit: Annotated[
        str | None, typer.Option(metavar="ID", help="Erase everything under this recruiting id, such as a Prolific id.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --recruit: look only among this source's volunteers.")
    ] = None,
    ids: Annotated[bool, typer.Option("--ids", help="Erase every recruiting id instead. Pay people first.")] = False,
) -> None:
    """Erase everything of one participant's, found by their code or their recruiting id. Or erase only the ids."""
    if [code is not None, recruit is not None, ids].count(True) != 1:
        raise InputError("Give either one participant's code, or --recruit ID, or --ids.")
    if source is not None and recruit is None:
        raise InputError("--source goes only with --recruit ID.")
    if code is not None:
        asyncio.run(_run(partial(_erase_code, code=code)))
    elif recruit is not None:
        recruit_id = as_typed_id(recruit)
        asyncio.run(_run(partial(_erase_recruit, recruit_id=recruit_id, source=source)))
    else:
        asyncio.run(_run(_erase_ids))


async def _run(work: Callable[[Connection], str]) -> None:
    """Commit the erasure, and print the message that `work` returns."""
    async with existing_database(load_settings()) as database:
        try:
            say(await database.write(work))
        finally:
            await finish_scrubbing(database)


def _erase_code(connection: Connection, code: str) -> str:
    erasure.erase_by_code(connection, code)
    return f"Erased {code}. {_REPLACE_COPIES}"


def _erase_ids(connection: Connection) -> str:
    erased = erasure.erase_ids(connection)
    return f"Recruiting ids erased: {erased}. Older backups and private exports still hold them: replace those."


def _erase_recruit(connection: Connection, recruit_id: str, source: str | None) -> str:
    people = erasure.erase_by_recruit_id(connection, recruit_id, source)
    at_source = "" if source is None else f" at the source {source!r}"
    caveats = []
    if erasure.has_erased_ids(connection):
        caveats.append(
            "Recruiting ids were erased earlier, so a record from before then may be theirs and still be stored. Find "
            "its participant code in an earlier recruitment.csv, or ask them for it, and run `hare erase CODE`."
        )
    if not people:
        raise InputError(
            f"No record has the recruiting id {recruit_id!r}{at_source}, so nothing was erased. Check it against "
            "recruitment.csv. They may also have withdrawn already, or never have consented or given their id.",
            *caveats,
        )
    # The records of one group are one person, even if their source was renamed between them.
    source_of_group = {person.terms.recruit_group: person.terms.source for person in people}
    if len(set(source_of_group.values())) > 1:
        caveats.append("That id was stored under more than one source, so these may have been different people.")
    records = ", ".join(f"{person.code} ({person.terms.source})" for person in people)
    erased = f"Erased every record with the recruiting id {recruit_id!r}{at_source}: {records}."
    return "\n".join([erased, *caveats, _REPLACE_COPIES])


async def finish_scrubbing(database: Database) -> None:
    """Remove what is left of the erased rows from the database's files."""
    deadline = time.monotonic() + SCRUB_SECONDS
    while warning := await database.scrub():
        if time.monotonic() > deadline:
            raise InputError(f"{warning} The bot, or `hare status`, then removes it.")
        await asyncio.sleep(SCRUB_RETRY_SECONDS)
