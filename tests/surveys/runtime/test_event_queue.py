import asyncio

import pytest

from surveys.conversation.events import PageLoaded, Typed
from surveys.store.database import open_database
from tests.support.people import CONTROL, Run
from tests.support.process import until

PLUGIN = "import hare_core\n\nclass Mine(hare_core.Model):\n    def show(self, i):\n        return True\n"


def broken_listener(reply):
    raise RuntimeError("a fault in a channel")


async def test_a_listener_that_raises_stops_nobody(run, caplog):
    one, other = await run.reading("one"), await run.reading("other")
    queue = await run.event_queue()
    queue.post(one.event(one.button("Accept")), broken_listener)
    assert (await asyncio.wait_for(queue.ask(other.event(other.button("Accept"))), 30)).remarks.new
    assert "a fault in a channel" in caplog.text
    assert [row["accepted"] for row in await run.rows("sentences") if row["accepted"]] == ["1", "1"]


@pytest.mark.slow
async def test_a_listener_for_a_decision_that_raises_stops_no_other(sample_study, caplog):
    (sample_study / "mine.py").write_text(PLUGIN)
    async with open_database(sample_study / "responses.db") as database:
        run = await Run(database, sample_study).restart('arms = [{ name = "mine", model = "mine.py:Mine" }]')
        person = await run.reading()
        queue = await run.event_queue()
        queue.post(person.event(person.button("Accept")), on_decision=broken_listener)
        reply = await asyncio.wait_for(queue.ask(person.event(PageLoaded())), 30)
        await run.close()
    assert reply.state.stage == "reading" and "a fault in a channel" in caplog.text


def trigger(sqlstate):
    """Statements that make PostgreSQL fail on a comment, and quote it in every part of its message."""
    return [
        "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE EXCEPTION '%', NEW.text "
        f"USING ERRCODE = '{sqlstate}', DETAIL = NEW.text, HINT = NEW.text; END $$",
        "CREATE TRIGGER fail BEFORE INSERT ON answers FOR EACH ROW WHEN (NEW.text <> '') EXECUTE FUNCTION fail()",
    ]


@pytest.fixture
async def commenter(postgres_url, sample_study):
    """Someone on PostgreSQL who is being asked for a comment."""
    async with open_database(postgres_url) as database:
        design = CONTROL + 'comments = [{ name = "why", text = "Why?", when = "start" }]'
        run = await Run(database, sample_study).restart(design)
        person = await run.joined()
        while not person.text.startswith("Why?"):
            await person.tap(person.labels[0])
        yield person
        await run.close()


async def execute(database, statements):
    await database.write(lambda connection: [connection.exec_driver_sql(statement) for statement in statements])


@pytest.mark.parametrize(
    "statements",
    [
        ["ALTER TABLE answers ADD CHECK (text IS NULL)"],
        ["ALTER TABLE answers ADD CHECK (text::integer > 0)"],
        *map(trigger, ["P0001", "0A000", "54000", "42883", "XX000"]),
    ],
)
async def test_a_refused_comment_is_not_retried_or_logged(commenter, statements, caplog):
    run, comment = commenter.run, " ".join(["Lantern", "Row"])
    await execute(run.database, statements)
    queue = await run.event_queue()
    await asyncio.wait_for(queue.ask(commenter.event(Typed(comment))), 30)
    assert queue.healthy and (await queue.ask(run.person("other").event(PageLoaded())))
    assert "SQLSTATE" in caplog.text and "INSERT INTO answers" in caplog.text and comment not in caplog.text


@pytest.mark.parametrize("sqlstate", ["53100", "25006", "40P01", "42501"])
async def test_a_comment_waits_out_an_error_that_can_pass(commenter, sqlstate, caplog):
    run, comment = commenter.run, " ".join(["Lantern", "Row"])
    await execute(run.database, trigger(sqlstate))
    queue = await run.event_queue()
    asking = asyncio.create_task(queue.ask(commenter.event(Typed(comment))))
    await until(lambda: not queue.healthy)
    await execute(run.database, ["DROP TRIGGER fail ON answers"])
    assert (await asyncio.wait_for(asking, 30)).remarks.new
    assert comment in str(await run.rows("comments"))
    assert sqlstate in caplog.text and comment not in caplog.text
