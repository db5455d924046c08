import asyncio
from functools import partial

import pytest

from surveys.store import erasure
from surveys.store.database import open_database
from tests.support.commands import hare
from tests.support.people import Run
from tests.surveys.store.test_erasure import on_disk, people

pytestmark = pytest.mark.slow

SOURCES = 'sources = [{ name = "p", needs_id = true }, { name = "sona", needs_id = true }]'


async def test_every_record_of_an_id_is_erased_and_the_message_is_true(sample_study):
    erase = partial(asyncio.to_thread, hare, "erase", HARE_STUDY=sample_study)
    async with open_database(sample_study / "responses.db") as database:
        run = await Run(database, sample_study).restart(SOURCES)
        links = ["p_70451xY", "p_70451Xy", "sona_70451xy", "p_88120", "sona_88120"]
        codes = [await (await run.joined(str(n), link)).code() for n, link in enumerate(links)]

        said = await erase("--recruit", "7045", status=1)
        assert "nothing was erased" in said and "erased earlier" not in said
        said = await erase("--recruit", "70451XY")
        assert all(code in said for code in codes[:3]) and "more than one source" in said
        assert set(await people(database)) == set(codes[3:]) and b"70451" not in on_disk(sample_study)
        assert sum(int(row["count"]) for row in await run.rows("withdrawals")) == 2  # one person at each source

        await erase("--recruit", "88120", "--source", "sona")
        assert await people(database) == {codes[3]: "88120"}

        await database.write(erasure.erase_ids)
        said = await erase("--recruit", "88120", status=1)
        assert "nothing was erased" in said and "may be theirs and still be stored" in said
        assert await people(database) == {codes[3]: None}


async def test_a_renamed_source_is_one_source(sample_study):
    erase = partial(asyncio.to_thread, hare, "erase", "--source", "panel", HARE_STUDY=sample_study)
    async with open_database(sample_study / "responses.db") as database:
        run = await Run(database, sample_study).restart(SOURCES)
        await run.joined("once", "p_111")
        await run.joined("twice", "p_222")
        await run.restart(SOURCES.replace('name = "p"', 'name = "panel", link = "p"'))
        await run.joined("twice again", "p_222")

        await erase("--recruit", "111")
        assert "different people" not in await erase("--recruit", "222")
        assert not await people(database)
