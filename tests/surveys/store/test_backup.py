import shutil
import sqlite3
from contextlib import closing

import pytest

from hare_core.errors import InputError
from surveys.store import erasure, meta
from surveys.store.backup import back_up, read_backup
from surveys.store.database import open_database
from tests.support import formats
from tests.support.people import Run, read_rows
from tests.surveys.store.test_database import FORMATS, dump
from tests.surveys.store.test_erasure import PAID, people


@pytest.fixture
async def run(run):
    """A study that has its id, as it does once it has been served."""
    await run.database.write(meta.study_id)
    return run


async def restore(database, file, discard_newer=False):
    with read_backup(file) as backup:
        return await backup.restore(database, discard_newer)


async def exported(run):
    return {file.name: read_rows(file) for file in (await run.export(private=True)).glob("*.csv")}


async def test_a_restore_repeats_later_erasures_with_no_list_of_them(run, sample_study, tmp_path):
    await run.restart(PAID)
    leaving, staying = await run.joined("leaving", "p_FIRST1"), await run.joined("staying", "p_SECOND2")
    await leaving.go_to("reading")
    kept = await staying.code()
    await back_up(run.database, tmp_path / "copy.db")
    await leaving.withdraw()
    await run.database.write(erasure.erase_ids)
    for _ in range(2):
        (sample_study / "responses.db-erased").unlink(missing_ok=True)
        assert (await restore(run.database, tmp_path / "copy.db")).erased_again == (1, 1)
        assert await people(run.database) == {kept: None}
        assert [row["count"] for row in await run.rows("withdrawals")] == ["1"]


async def test_a_restore_keeps_each_withdrawal_at_the_stage_where_it_happened(run, tmp_path):
    early = await run.joined("early")
    await back_up(run.database, tmp_path / "copy.db")
    await early.go_to("reading")
    for person in (early, await run.reading("late")):
        await person.withdraw()
    counts = await run.rows("withdrawals")
    assert sum(int(row["count"]) for row in counts) == 2
    await restore(run.database, tmp_path / "copy.db")
    assert await run.rows("withdrawals") == counts


async def test_newer_answers_are_discarded_only_on_request_and_can_be_brought_back(run, location, tmp_path):
    person = await run.reading()
    await back_up(run.database, tmp_path / "copy.db")
    at_backup = await exported(run)
    await person.tap("Accept", "Reject")
    later, stored = await exported(run), await dump(location)
    with pytest.raises(InputError, match="people: 0, answers: 2"):
        await restore(run.database, tmp_path / "copy.db")
    assert await dump(location) == stored

    saved = (await restore(run.database, tmp_path / "copy.db", discard_newer=True)).saved_to
    assert await exported(run) == at_backup != later
    assert saved.stat().st_mode & 0o777 == 0o600
    await restore(run.database, saved)
    assert await exported(run) == later


async def test_a_study_moves_to_an_empty_database_and_goes_on(run, postgres, sample_study, tmp_path, monkeypatch):
    monkeypatch.setattr("surveys.store.backup.ROWS_PER_STATEMENT", 7)
    await (await run.joined()).finish_trial()
    await back_up(run.database, tmp_path / "copy.db")
    for target in (tmp_path / "new.db", postgres.new_database()):
        async with open_database(target) as database:
            restored = await restore(database, tmp_path / "copy.db")
            assert not restored.saved_to and not restored.knew_erasures
            moved = await Run(database, sample_study).restart()
            assert await exported(moved) == await exported(run)
            await moved.reading("newcomer")
            assert len(await people(database)) == 2


@pytest.mark.parametrize("stored", FORMATS, ids=lambda folder: folder.name)
async def test_a_backup_in_a_released_format_is_restored_and_left_as_it_is(stored, run, tmp_path):
    file = shutil.copyfile(stored / "study.db", tmp_path / "old.db")
    await restore(run.database, file)
    then, now = read_rows(stored / "sentences.csv"), await run.rows("sentences")
    assert [{column: row[column] for column in then[0]} for row in now] == then
    assert file.read_bytes() == (stored / "study.db").read_bytes()


async def test_the_wrong_file_changes_nothing(run, location, tmp_path):
    await run.reading()
    await back_up(run.database, tmp_path / "newer")
    whole = (tmp_path / "newer").read_bytes()
    with closing(sqlite3.connect(tmp_path / "newer")) as newer, newer:
        newer.execute("UPDATE alembic_version SET version_num = '9999'")
    for name, contents in {"empty": b"", "dump": b"PGDMP" * 500, "half": whole[: len(whole) // 2]}.items():
        (tmp_path / name).write_bytes(contents)
    shutil.copyfile(FORMATS[0] / "study.db", tmp_path / "other")
    causes = dict.fromkeys(["empty", "dump", "half"], "damaged, or was not written")
    causes |= {"missing": "no backup", "newer": "newer release", "other": "another study"}
    before = await dump(location)
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            await restore(run.database, tmp_path / name, discard_newer=True)
    assert await dump(location) == before


async def test_a_restore_that_fails_half_way_changes_nothing(run, location, tmp_path, monkeypatch):
    await back_up(run.database, tmp_path / "copy.db")
    await run.reading()
    before = await dump(location)
    monkeypatch.setattr(erasure, "repeat", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        await restore(run.database, tmp_path / "copy.db", discard_newer=True)
    assert await dump(location) == before
    await run.reading("next")


async def test_a_study_that_is_already_in_an_unsuitable_encoding_can_be_backed_up(postgres, tmp_path):
    address = postgres.new_database("--encoding", "SQL_ASCII", "--template", "template0")
    await formats.restore(FORMATS[1] / "study.db", FORMATS[1].name, address)
    async with open_database(address) as database:
        await back_up(database, tmp_path / "copy.db")
        async with open_database(tmp_path / "copy.db") as copy:
            assert await people(copy) == await people(database) != {}
