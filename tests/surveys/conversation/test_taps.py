"""The first valid answer to a question stands, and nothing else counts."""

import asyncio

import pytest

from surveys.conversation.events import Answered, Command, LinkOpened, Typed
from surveys.store.database import open_database
from tests.support.people import CONTROL, Run


async def accepted(run):
    return [row["accepted"] for row in await run.rows("sentences") if row["accepted"]]


async def test_contradictory_taps_in_one_batch_count_once(run):
    person = await run.reading()
    taps = [person.event(person.button(label)) for label in ("Accept", "Reject", "Accept")]
    replies = await run.batch(taps) + await run.batch(taps[1:2])
    assert [reply.remarks.new for reply in replies] == [True, False, False, False]
    assert {reply.remarks.chosen for reply in replies} == {"→ 👍 Accept"}
    assert len({reply.token for reply in replies}) == 1
    assert await accepted(run) == ["1"]


async def test_two_processes_racing_for_each_question_store_one_answer(run, location):
    await run.restart(CONTROL)
    person = await run.reading()
    winners = []
    async with open_database(location) as database:
        other = await Run(database, run.folder).restart()
        for _ in range(15):
            (yes,), (no,) = await asyncio.gather(
                run.batch([person.event(person.button("Accept"))]),
                other.batch([person.event(person.button("Reject"))]),
            )
            assert yes.remarks.new != no.remarks.new and yes.token == no.token
            winners.append(str(int(yes.remarks.new)))
            person.reply = yes
    assert await accepted(run) == winners


@pytest.mark.parametrize(
    ("token", "choice"), [("", ""), (None, ""), (None, "5"), (None, "stay"), (None, "on"), ("x", "accept"), ("\0", "y")]
)
async def test_an_invented_answer_brings_the_question_back(run, token, choice):
    person = await run.reading()
    before = person.reply
    reply = await person.send(Answered(before.token if token is None else token, choice))
    assert (reply.remarks.new, reply.token, reply.screen) == (False, before.token, before.screen)
    assert await accepted(run) == []


async def test_another_persons_button_does_nothing(run):
    owner, other = await run.reading("owner"), await run.reading("other")
    assert not (await other.send(owner.button("Accept"))).remarks.new
    assert await accepted(run) == []


async def test_a_bounce_is_not_taken_even_when_delivered_again_later(run):
    await run.restart(CONTROL, debounce=0.4)
    person = await run.reading()
    await person.tap("Accept")
    bounce = person.button("Accept")
    assert "only the first one counted" in (await person.send(bounce, after=0.2, event_id="7")).remarks.notice
    assert not (await person.send(bounce, after=5, event_id="7")).remarks.new
    await person.tap("Reject")
    assert await accepted(run) == ["1", "0"]


async def test_a_failed_transaction_leaves_no_trace_in_the_model(run, monkeypatch):
    await run.restart('arms = [{ model = "hide_next" }]')
    person = await run.reading()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("surveys.store.transaction.Transaction.flush", lambda transaction: 1 / 0)
        await person.tap("Reject")
    await person.tap("Accept")
    assert person.reply.state.item == 1
    assert await accepted(run) == ["1"]


async def test_a_bounce_off_the_withdrawal_question_does_not_stop_the_reading(run):
    await run.restart(CONTROL, debounce=0.4)
    person = await run.reading()
    await person.send(Command.WITHDRAW)
    await person.tap("keep my data")
    assert (await person.tap("Stop", after=0.15)).remarks.notice


@pytest.mark.parametrize(
    "action", [Command.HELP, Command.PRIVACY, LinkOpened(), Typed("hello"), Answered("old", "accept")]
)
async def test_a_tap_right_after_anything_else_is_not_an_answer(run, action):
    await run.restart(CONTROL, debounce=0.4)
    person = await run.reading()
    await person.send(action)
    assert (await person.tap("Accept", after=0.15)).remarks.notice
    assert await accepted(run) == []


async def test_a_double_tap_on_the_menu_neither_consents_nor_erases(run):
    await run.restart(CONTROL, debounce=0.4)
    person = run.person()
    await person.send(LinkOpened())
    await person.send(Command.PRIVACY)
    assert (await person.tap("I agree", after=0.15)).state is None
    await person.tap("I agree")
    await person.send(Command.WITHDRAW)
    assert (await person.tap("erase my data", after=0.45)).remarks.notice
    assert len(await run.rows("participants")) == 1


async def test_what_cannot_be_undone_is_not_taken_from_a_finger_aimed_at_the_screen_before(run):
    await run.restart(CONTROL, debounce=0.4)
    person = await run.reading()
    assert (await person.tap("Stop", after=0.45)).remarks.notice
    await person.tap("Accept", after=0.45)
    await person.tap("Stop", after=0.45)
    assert person.stage == "rating", "Stop has not moved, so this one was meant"
    await person.go_to("between")
    assert (await person.tap("Finish", after=0.45)).remarks.notice
    await person.tap("Finish", after=1)
    assert person.stage == "finished"


async def test_a_redelivery_does_not_make_the_next_answer_look_hasty(run):
    await run.restart(CONTROL, debounce=0.4)
    person = await run.reading()
    first = person.button("Accept")
    await person.send(first, event_id="1")
    run.clock.time += 1
    again, second = await run.batch([person.event(first, "1"), person.event(person.button("Reject"), "2")])
    assert not again.just_committed, "its screen may never have been sent"
    assert second.remarks.new


async def test_someone_who_comes_back_or_types_is_told_where_they_are(run):
    person = await run.reading()
    title = run.study.articles[person.reply.state.trial.article].title
    assert (await person.send(LinkOpened())).remarks.notes == (f"Your article: {title}",)
    assert (await person.send(Answered("old", "accept"), after=600)).remarks.notes == (f"Your article: {title}",)
    assert "with the buttons" in (await person.send(Typed("yes"))).remarks.notes[-1]
