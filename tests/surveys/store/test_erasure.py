import asyncio
import shutil
import sqlite3
import subprocess
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import pytest
from sqlalchemy import select

from hare_core.errors import InputError
from surveys.conversation.events import LinkOpened, Typed
from surveys.rehearsal import rehearse
from surveys.store import erasure, schema
from surveys.store.backup import back_up
from surveys.store.database import open_database
from tests.support.people import Run
from tests.support.process import until

PAID = 'sources = [{ name = "p", needs_id = true }]'


def on_disk(study):
    return b"".join(file.read_bytes() for file in study.glob("responses.db*"))


async def people(database):
    """Each participant's recruiting id, by their code."""
    columns = select(schema.participants.c.code, schema.participants.c.recruit_id)
    return dict(await database.read(lambda connection: connection.execute(columns).all()))


@pytest.fixture
def snapshot(location, request, tmp_path):
    """A function that backs the database up, and returns a function that restores it as the docs say."""

    async def of_a_file(database):
        (tmp_path / "copy.db").unlink(missing_ok=True)
        await back_up(database, tmp_path / "copy.db")

        def restore():
            for suffix in ("", "-wal", "-shm"):
                location.with_name(location.name + suffix).unlink(missing_ok=True)
            shutil.copyfile(tmp_path / "copy.db", location)

        return restore

    async def of_a_server(_):
        programs = request.getfixturevalue("postgres").programs
        dump = subprocess.check_output([programs / "pg_dump", "--format=custom", location])
        return lambda: subprocess.run([programs / "pg_restore", "--clean", "-d", location], input=dump, check=True)

    return of_a_server if isinstance(location, str) else of_a_file


async def test_erasing_by_code_takes_one_person_and_names_a_wrong_code(run):
    gone, kept = await run.reading("gone"), await run.reading("kept")
    code = await gone.code()
    await run.database.write(partial(erasure.erase_by_code, code=f" {code.lower()} "))
    assert [row["participant"] for row in await run.rows("trials")] == [await kept.code()]
    with pytest.raises(InputError, match=f"Nobody in this study has the code '{code}'"):
        await run.database.write(partial(erasure.erase_by_code, code=code))


@pytest.mark.slow
async def test_erased_bytes_leave_the_files_once_a_reader_lets_go(sample_study):
    path = sample_study / "responses.db"

    async with open_database(path) as database:
        run = await Run(database, sample_study).restart()
        person = await run.reading()
        traces = [person.pseudonym, await person.code(), person.reply.token]
        await person.go_to("between")
        # Enough other rows that SQLite moves theirs between pages.
        await rehearse(database, run.study, sample_study, 30, seed=0)
        with closing(sqlite3.connect(path, isolation_level=None)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT count(*) FROM answers").fetchall()
            await person.withdraw()
            assert "another program is reading" in await database.scrub()
            await (await run.reading("next")).tap("Accept")
        assert all(trace.encode() in on_disk(sample_study) for trace in traces)

        assert await database.scrub() is None
        assert not any(trace.encode() in on_disk(sample_study) for trace in traces)


@pytest.mark.slow
async def test_no_restored_backup_brings_back_a_person_or_an_id(location, sample_study, snapshot):
    async with open_database(location, sample_study) as database:
        run = await Run(database, sample_study).restart(PAID)
        leaving, staying = await run.joined("leaving", "p_FIRST1"), await run.joined("staying", "p_SECOND2")
        await leaving.go_to("reading")
        gone, kept = await leaving.code(), await staying.code()
        restore = await snapshot(database)
        await leaving.withdraw()
        assert await database.write(erasure.erase_ids) == 1

    for _ in range(2):
        restore()
        async with open_database(location, sample_study) as database:
            run = await Run(database, sample_study).restart()
            assert await people(database) == {kept: None}
            assert [row["count"] for row in await run.rows("withdrawals")] == ["1"] and not await run.rows("trials")
            assert not any(trace.encode() in on_disk(sample_study) for trace in (gone, "FIRST1", "SECOND2"))
            await run.joined("later", "p_THIRD3")
        async with open_database(location, sample_study) as database:
            assert set((await people(database)).values()) == {None, "THIRD3"}


async def test_an_id_is_erased_however_and_however_often_it_was_given(location, sample_study, snapshot):
    async with open_database(location, sample_study) as database:
        person = await (await Run(database, sample_study).restart(PAID)).joined(payload="p")
        for action in (Typed("TYPED1"), LinkOpened("p_LINKED2")):
            await person.send(action)
            restore = await snapshot(database)
            assert await database.write(erasure.erase_ids) == 1
    restore()
    async with open_database(location, sample_study) as database:
        assert list((await people(database)).values()) == [None]
        assert b"TYPED1" not in on_disk(sample_study) and b"LINKED2" not in on_disk(sample_study)


async def test_a_list_of_erasures_that_is_lost_or_torn_is_made_again(location, sample_study, snapshot):
    async with open_database(location, sample_study) as database:
        person = await (await Run(database, sample_study).restart()).joined()
        restore = await snapshot(database)
        await person.withdraw()
    erasure_list = sample_study / "responses.db-erased"
    erasure_list.write_bytes(erasure_list.read_bytes()[:20])
    async with open_database(location, sample_study):
        pass
    restore()
    async with open_database(location, sample_study) as database:
        assert not await people(database)


@pytest.mark.slow
async def test_a_nearly_full_disk_is_logged_and_spared_until_there_is_room(sample_study, monkeypatch, caplog):
    caplog.set_level("INFO", "surveys")
    disk = SimpleNamespace(free=100_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    async with open_database(sample_study / "responses.db") as database:
        person = await (await Run(database, sample_study).restart()).reading()
        code = await person.code()
        await person.withdraw()
        with pytest.raises(InputError, match="no room"):
            await back_up(database, sample_study / "copy.db")
        scrubbing = asyncio.create_task(database.keep_scrubbed())
        await until(lambda: "the disk is nearly full" in caplog.text)
        disk.free = 10**9
        await until(lambda: "has now left" in caplog.text)
        scrubbing.cancel()
        await asyncio.wait([scrubbing])
        assert code.encode() not in on_disk(sample_study)
