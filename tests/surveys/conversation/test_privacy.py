from functools import partial

import pytest
from sqlalchemy import select

from hare_core.errors import InputError
from surveys.conversation.events import Answered, Command, LinkOpened, Typed
from surveys.store import meta, schema
from surveys.store.backup import back_up
from surveys.store.database import open_database
from tests.support.people import CONTROL, Run


async def contents(run):
    def dump(connection):
        return {table.name: connection.execute(select(table)).all() for table in schema.metadata.sorted_tables}

    return await run.database.read(dump)


async def test_nothing_is_stored_before_consent(run):
    before, person = await contents(run), run.person()
    for action in (
        LinkOpened("p_123456"),
        Typed("hello"),
        Command.HELP,
        Command.PRIVACY,
        Command.WITHDRAW,
        LinkOpened(),
    ):
        await person.send(action)
    agree = person.button("I agree")
    await person.tap("No thanks")
    await person.send(agree)
    assert await contents(run) == before


async def test_someone_who_declined_can_change_their_mind(run):
    person = run.person()
    await person.send(LinkOpened())
    await person.tap("No thanks")
    await person.send(LinkOpened())
    await person.tap("I agree")
    assert person.stage == "instructions"


async def test_consent_cannot_be_invented_or_borrowed(run):
    owner, other = run.person("owner"), run.person("other")
    await owner.send(LinkOpened())
    for data in (owner.button("I agree"), *(Answered(token, "y") for token in ("", "None", "0123456789abcdef."))):
        assert (await other.send(data)).state is None


async def test_typed_text_is_never_stored(run):
    person = await run.reading()
    await person.send(Typed("my secret words"))
    await person.send(LinkOpened("my-secret-words"))
    assert "secret" not in repr([rows for name, rows in (await contents(run)).items() if name != "articles"])


async def test_withdrawing_leaves_a_count_and_nothing_else(run):
    await run.restart(CONTROL)
    await run.reading("staying")
    before = await contents(run)
    person = await run.joined()
    await person.finish_trial()
    await person.go_to("rating")
    await person.withdraw()
    after = await contents(run)
    assert [row for row in after.pop("counts") if row.n] == before.pop("counts")
    assert {name for name in after if after[name] != before[name]} == {"withdrawals", "meta"}
    assert await run.rows("withdrawals") == [{"model": "control", "stage": "rating", "count": "1"}]


async def test_withdrawal_asks_once_and_can_be_called_off(run):
    person = await run.reading()
    question = person.reply
    await person.send(Command.WITHDRAW)
    await person.tap("keep my data")
    assert (person.reply.screen, person.reply.token) == (question.screen, question.token)
    assert await run.rows("withdrawals") == []


async def test_no_button_from_before_a_withdrawal_works_after_it(run):
    person, old = run.person(), []
    await person.send(LinkOpened())
    for _ in range(5):
        old.append(person.button(person.labels[0]))
        await person.send(old[-1])
    await person.withdraw()
    await run.restart()
    for data in old:
        assert (await person.send(data)).state is None
    await person.tap("I agree")
    await person.go_to("reading")
    for data in old:
        assert not (await person.send(data)).remarks.new


async def test_somebody_elses_withdrawal_does_not_make_a_person_consent_twice(run):
    waiting = run.person("waiting")
    await waiting.send(LinkOpened())
    await (await run.joined()).withdraw()
    await waiting.tap("I agree")
    assert waiting.stage == "instructions"


async def test_a_button_from_after_a_backup_does_nothing_once_it_is_restored(sample_study, tmp_path):
    async with open_database(sample_study / "responses.db") as database:
        person = await (await Run(database, sample_study).restart(CONTROL)).reading()
        await back_up(database, tmp_path / "copy.db")
        with pytest.raises(InputError, match="never overwrites"):
            await back_up(database, tmp_path / "copy.db")
        first = person.button("Accept")
        await person.tap("Reject")
        lost = person.button("Reject")
    async with open_database(tmp_path / "copy.db") as database:
        person.run = await Run(database, sample_study).restart()
        assert (await person.send(first)).remarks.new
        assert not (await person.send(lost)).remarks.new


async def test_another_secret_is_refused(run):
    key = await run.database.write(partial(meta.pseudonym_key, secret="first"))
    with pytest.raises(InputError, match="HARE_SECRET is not the one"):
        await run.database.write(partial(meta.pseudonym_key, secret="second"))
    assert await run.database.write(partial(meta.pseudonym_key, secret="first")) == key
    assert key.hex() not in repr((await contents(run))["meta"])


async def test_an_old_erase_button_asks_again_rather_than_do_nothing(run):
    person = await run.reading()
    await person.send(Command.WITHDRAW)
    erase = person.button("erase my data")
    await person.send(LinkOpened())
    await person.send(erase)
    erase = person.button("erase my data")
    await person.send(erase)
    await run.restart()
    assert "Nothing about you is stored" in (await person.send(erase)).remarks.notes[0]
