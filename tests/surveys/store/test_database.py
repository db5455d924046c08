import asyncio
import hashlib
import shutil
import sqlite3
import tempfile
import traceback
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, insert, select, text

from hare_core.errors import InputError
from surveys.export.destination import export
from surveys.store import schema
from surveys.store.backup import back_up
from surveys.store.database import Database, known_formats, open_database
from surveys.store.errors import StatementRefused, Unavailable
from tests.support.formats import restore
from tests.support.people import Run, read_rows

# One folder for each released format: a database that it wrote, and its export. Never edit one.
FORMATS = sorted(Path(__file__).parent.with_name("formats").glob("[0-9]*"))


async def test_the_migrations_build_the_schema_that_the_code_uses(run):
    assert await run.database.read(lambda c: compare_metadata(MigrationContext.configure(c), schema.metadata)) == []


async def test_the_database_itself_refuses_a_second_answer_to_a_step(run):
    await run.reading()

    def answer_again(connection):
        row = connection.execute(select(schema.answers)).first()
        connection.execute(insert(schema.answers), {**row._asdict(), "token": "other", "answer": "reject"})

    with pytest.raises(StatementRefused, match=r"(?i)unique"):
        await run.database.write(answer_again)


def test_every_format_has_a_fixture():
    assert [folder.name for folder in FORMATS] == known_formats()


@pytest.mark.parametrize("stored", FORMATS, ids=lambda folder: folder.name)
async def test_a_released_database_opens_exports_unchanged_and_its_readers_go_on(
    stored, location, sample_study, tmp_path
):
    await restore(stored / "study.db", stored.name, location)
    async with open_database(location) as database:
        await export(database, tmp_path / "export", private=True)
        for expected in stored.glob("*.csv"):
            rows, then = read_rows(tmp_path / "export" / expected.name), read_rows(expected)
            assert then and [{column: row[column] for column in then[0]} for row in rows] == then

        run = await Run(database, sample_study).restart()
        person = run.person("reader")
        await person.code()
        assert person.stage == "reading"
        await person.go_to("between")
        assert person.reply.state.outcome == "complete"


async def test_someone_whose_id_an_earlier_release_erased_is_still_known_to_have_had_one(location, tmp_path):
    file = Path(shutil.copy(FORMATS[1] / "study.db", tmp_path))
    with closing(sqlite3.connect(file)) as connection, connection:
        (code,) = connection.execute("SELECT code FROM participants WHERE recruit_id IS NOT NULL").fetchone()
        connection.execute("UPDATE participants SET recruit_id = NULL")
        marker = f"erased-id-{hashlib.sha256(code.encode()).hexdigest()[:24]}-0000abcd"
        connection.execute("INSERT INTO meta VALUES (?, '')", [marker])
    await restore(file, "0002", location)
    async with open_database(location) as database:
        had_id = select(schema.participants.c.code).where(schema.participants.c.recruit_group.is_not(None))
        assert await database.read(lambda connection: connection.scalars(had_id).all()) == [code]


async def dump(location):
    """Every table's columns and rows, read without opening the database as a study's."""

    def rows(connection):
        (tables := MetaData()).reflect(connection)
        return {name: (t.c.keys(), connection.execute(select(t)).all()) for name, t in tables.tables.items()}

    database = Database(location)
    try:
        return await database.read(rows)
    finally:
        await database.close()


async def test_a_database_from_a_newer_release_is_refused_untouched(location, sample_study):
    async with open_database(location) as database:
        await (await Run(database, sample_study).restart()).reading()
        await database.write(lambda c: c.execute(text("UPDATE alembic_version SET version_num = '9999'")))
    before = await dump(location)
    with pytest.raises(InputError, match="newer release"):
        async with open_database(location):
            pass
    assert before["answers"][1] and await dump(location) == before


@pytest.mark.parametrize(
    ("location", "cause"),
    [("mysql://u:hunter2@127.0.0.1/x", "must look like"), ("postgres://u:hunter2@127.0.0.1:1/x", "cannot be used")],
)
async def test_a_wrong_address_is_named_without_its_password(location, cause):
    with pytest.raises(InputError, match=cause) as caught:
        async with open_database(location):
            pass
    assert "hunter2" not in str(caught.value)


async def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    (path := tmp_path / "responses.db").write_text("participant,answer\n" * 100)
    with pytest.raises(InputError, match=r"responses\.db cannot be used: file is not a database"):
        async with open_database(path):
            pass
    assert path.read_text() == "participant,answer\n" * 100


async def test_nothing_is_committed_to_an_sqlite_file_that_has_gone(sample_study):
    path = sample_study / "responses.db"
    async with open_database(path) as database:
        person = await (await Run(database, sample_study).restart()).reading()
        path.rename(sample_study / "elsewhere")
        with pytest.raises(Unavailable):
            await person.tap("Accept")
        # More at once than the pool holds, so that it has to connect anew.
        reads = await asyncio.gather(*(database.read(lambda c: None) for _ in range(3)), return_exceptions=True)
        assert all(isinstance(read, Unavailable) for read in reads)
        with pytest.raises(Unavailable, match="its log"):
            await Database(path).migrate()
        assert not path.exists() and Path(f"{path}-wal").stat().st_size
        (sample_study / "elsewhere").rename(path)
        assert (await person.tap("Reject")).remarks.new
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("SELECT answer FROM answers WHERE stage = 'reading'").fetchall() == [("reject",)]


async def test_the_files_are_private_and_git_ignores_them_even_where_they_were_not(sample_study, untracked):
    before, path = untracked(), sample_study / "responses.db"
    for _ in range(2):
        async with open_database(path) as database:
            await (await (await Run(database, sample_study).restart()).joined()).withdraw()
            await back_up(database, copy := Path(tempfile.mkdtemp(dir=sample_study.parent), "backups", "a [1].db"))
            assert [file.stat().st_mode & 0o777 for file in (*sample_study.glob("responses.db*"), copy)] == [0o600] * 5
            assert untracked() == before
        path.chmod(0o644)


async def test_a_fault_in_the_work_is_no_outage_and_does_not_quote_its_values(run, tmp_path):
    with pytest.raises(FileNotFoundError):
        await run.database.write(lambda connection: (tmp_path / "missing").read_text())
    private = {"Lantern", "Row"}
    for statement in (text("SELECT * FROM nowhere"), insert(schema.meta).values(key="k", value=private)):
        with pytest.raises(StatementRefused) as caught:
            await run.database.write(lambda connection, statement=statement: connection.execute(statement))
        assert "Lantern" not in "".join(traceback.format_exception(caught.value))
