"""What people and Telegram can do to a running bot. The tests share one process, as volunteers do."""

import asyncio
import math
from contextlib import suppress

import pytest
import pytest_asyncio

from surveys.study.folder import create_study
from surveys.study.wording import Wording
from tests.support.process import until
from tests.support.telegram import faults
from tests.support.telegram.scene import staged
from tests.support.volunteers import Screen

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.slow]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shared(tmp_path_factory):
    study = tmp_path_factory.mktemp("chats") / "study"
    create_study(study, sample=True)
    async with staged(study) as scene:
        yield scene


@pytest.fixture
def scene(shared):
    yield shared
    shared.telegram.faults.clear()
    assert shared.bot.alive
    assert "Traceback" not in shared.bot.log


async def repeat_until(action, condition):
    """The bot does not repeat a screen that it has only just sent, so go on asking until it does."""
    async with asyncio.timeout(30):
        while not condition():
            action()
            with suppress(TimeoutError):
                await until(condition, within=0.5)


async def next_screen_after(person, action):
    await repeat_until(action, lambda: person.fresh)
    return await person.look()


async def until_screens_are_stale(scene):
    """Wait until the bot will repeat a new reader's screen. By its clock, all earlier screens are then that old."""
    person = await scene.reader()
    old = person.last
    await person.press("Accept")
    await next_screen_after(person, lambda: person.tap("Accept", on=old))


def as_shown(person, seen):
    return person.chat.messages.get(seen[1]["message_id"])


async def test_redelivered_double_and_contradictory_taps_leave_the_first_answer_standing(scene):
    person = await scene.reader()
    sentence = person.last
    person.tap("Accept")
    update = scene.telegram.last_update
    for label in ("Accept", "Reject", "Stop"):
        person.tap(label)
    following = await person.question()
    await scene.confirmed()
    scene.telegram.deliver(update)
    await until(lambda: "reply_markup" not in as_shown(person, sentence))
    assert as_shown(person, sentence)["text"] == f"{sentence[0].text}\n→ {Wording().accept}"
    assert following.kind == "read"
    await until(lambda: person.id not in scene.telegram.unanswered.values())
    await scene.assert_recorded(person)


async def test_an_old_button_stray_text_or_a_sticker_brings_up_the_current_screen(scene):
    people = tapper, typist, sender = await asyncio.gather(*(scene.reader() for _ in range(3)))
    old = tapper.last
    await tapper.press("Accept")
    current = [person.last[0] for person in people]
    sticker = {"sticker": {"file_id": "a", "file_unique_id": "b", "type": "regular", "width": 1, "height": 1}}
    telegram = scene.telegram
    actions = [
        lambda: tapper.tap("Reject", on=old),
        lambda: typist.say("Reject"),
        lambda: telegram.enqueue("message", telegram.post(sender.id, telegram.profile(sender.id), sticker)),
    ]
    assert await asyncio.gather(*map(next_screen_after, people, actions)) == current
    for person in people:
        await person.press("Reject")
    await scene.assert_recorded(*people)


async def test_another_persons_button_and_invented_data_answer_nothing(scene):
    person, other = await scene.reader(), await scene.reader()
    screen, message = person.last
    own = dict(screen.buttons)["Accept"]
    token = own.partition(":")[0]
    invented = ["", ":", token, f"{token}:", f"{token}:5", f"{own}:x", own[1:], "\0:\0", "\ud800:a", "é" * 32]
    for data in [dict(other.last[0].buttons)["Reject"], *invented]:
        scene.telegram.tap(person.id, message, data)
    await scene.confirmed()
    await person.press("Accept")
    await other.press("Accept")
    await scene.assert_recorded(person, other)


async def test_invented_data_does_not_cost_the_open_question_its_buttons(scene):
    person = await scene.reader()
    old = person.last
    await person.press("Accept")
    for data in ("made:up", dict(old[0].buttons)["Reject"]):
        scene.telegram.tap(person.id, person.last[1], data)
    await until(lambda: "reply_markup" not in as_shown(person, old))
    newest = person.chat.messages[person.newest]
    assert Screen.of(newest) == person.last[0]


async def test_one_failed_poll_costs_nobody_the_time_of_their_answer(scene):
    person = await scene.reader()
    await scene.confirmed()
    scene.telegram.inject(faults.bad_gateway, "getUpdates")
    await person.press("Accept")
    await person.press("Accept")
    assert all(row["seconds"] for row in await scene.assert_recorded(person))


async def test_buttons_from_before_a_withdrawal_answer_nothing_after_it(scene):
    person = scene.volunteer()
    await person.reach("consent")
    consent = person.last
    await person.reach("read")
    sentence = person.last
    person.say("/withdraw")
    await person.question()
    person.tap("Yes, erase my data")
    await until(lambda: "You have withdrawn" in person.texts[-1])
    await repeat_until(
        lambda: person.tap("I agree", on=consent), lambda: "Nothing about you is stored" in person.texts[-1]
    )

    person.last = None
    await person.reach("read")
    scene.telegram.tap(person.id, sentence[1], dict(sentence[0].buttons)["Reject"])
    await person.press("Accept")
    await scene.assert_recorded(person)


async def test_a_429_in_one_chat_holds_up_no_other_and_loses_no_answer(scene):
    limited, other = await scene.reader(), await scene.reader()
    scene.telegram.inject(faults.flood_wait(1), "sendMessage", limited.id, times=math.inf)
    limited.tap("Accept")
    await until(lambda: "429 on sendMessage" in scene.bot.log)
    await other.press("Accept")
    await other.press("Accept")
    assert not limited.fresh
    scene.telegram.faults.clear()
    await limited.question()
    await scene.assert_recorded(limited, other)


async def test_a_failed_send_is_repeated_and_the_time_of_its_answer_is_left_out(scene):
    person = await scene.reader()
    for fault in (faults.server_error, faults.bad_gateway, faults.dropped):
        scene.telegram.inject(fault, "sendMessage", person.id, times=2)
        await person.press("Accept")
    await person.press("Accept")
    await person.press("Accept")
    timed = [bool(row["seconds"]) for row in await scene.assert_recorded(person)]
    assert timed == [True, False, False, False, True]


async def test_a_send_that_seemed_to_fail_but_arrived_gives_two_copies_of_one_question(scene):
    person = await scene.reader()
    scene.telegram.inject(faults.reply_lost, "sendMessage", person.id)
    screen = await person.press("Accept")
    first_copy = person.last
    assert await person.look() == screen
    person.tap("Accept", on=first_copy)
    await person.press("Reject")
    await scene.assert_recorded(person)


async def test_a_send_that_arrived_but_is_never_acknowledged_does_not_hold_up_the_next(scene):
    async def silent(proceed):
        await proceed()
        await asyncio.Event().wait()

    person = await scene.reader()
    scene.telegram.inject(silent, "sendMessage", person.id)
    await person.press("Accept")
    person.tap("Accept")
    await person.question(within=10)
    await scene.assert_recorded(person)


async def test_a_send_that_arrives_late_is_an_old_screen_like_any_other(scene):
    person, moment = await scene.reader(), asyncio.Event()
    scene.telegram.inject(faults.arrives_late(moment.wait), "sendMessage", person.id)
    late = await person.press("Accept")
    current = await person.press("Accept")
    moment.set()
    assert await person.look() == late
    assert await next_screen_after(person, lambda: person.tap("Reject")) == current
    await scene.assert_recorded(person)


async def test_refusals_of_late_notices_and_needless_edits_are_harmless(scene):
    person, telegram = await scene.reader(), scene.telegram
    too_old = faults.refused(400, "Bad Request: query is too old and response timeout expired")
    telegram.inject(too_old, "answerCallbackQuery", times=2)
    telegram.inject(faults.refused(400, "Bad Request: message is not modified"), "editMessageText", person.id)
    await person.press("Accept")
    await until(lambda: not telegram.faults[1]["left"])
    await person.press("Accept")
    await until(lambda: not telegram.faults[0]["left"])
    assert (await person.press("Accept")).kind == "read"
    await scene.assert_recorded(person)


async def test_a_blocked_bot_stops_trying_and_goes_on_when_unblocked(scene):
    person, telegram = await scene.reader(), scene.telegram
    forbidden = "sendMessage", 403, "Forbidden: bot was blocked by the user"
    person.tap("Accept")
    telegram.block(person.id)
    await until(lambda: telegram.refusals[forbidden])
    await (await scene.reader()).press("Accept")
    assert telegram.refusals[forbidden] == 1
    telegram.block(person.id, blocked=False)
    person.say("/start")
    await person.question()
    await person.press("Accept")
    await scene.assert_recorded(person)


async def test_a_tap_counts_even_if_its_message_was_deleted(scene):
    person = await scene.reader()
    del person.chat.messages[person.last[1]["message_id"]]
    await person.press("Accept")
    await scene.assert_recorded(person)


async def test_edited_messages_groups_and_misshapen_updates_are_passed_over(scene):
    person, telegram = await scene.reader(), scene.telegram
    (screen, message), sender = person.last, telegram.profile(person.id)
    group = {"id": -1001, "type": "supergroup"}
    command = {"message_id": 1, "date": 1, "chat": message["chat"], "from": sender, "text": "/withdraw"}
    tap = {"id": "0", "from": sender, "chat_instance": "2", "data": dict(screen.buttons)["Reject"]}
    sends = telegram.calls["sendMessage"]
    for update in [
        {"edited_message": command | {"edit_date": 2}},
        {"message": command | {"chat": group}},
        {"channel_post": command | {"chat": group | {"type": "channel"}}},
        {"callback_query": tap | {"message": message | {"chat": group}}},
        {"callback_query": tap | {"inline_message_id": "a"}},
        {"callback_query": tap | {"message": message | {"entities": [5]}}},
        {"something_new": {}},
        {"message": {"chat": None}},
        {"message": 5},
    ]:
        telegram.deliver({"update_id": next(telegram.update_ids), **update})
    await scene.confirmed()
    assert (await person.press("Accept")).kind == "read"
    assert telegram.calls["sendMessage"] == sends + 1
    await scene.assert_recorded(person)


async def test_the_caption_of_a_photo_is_read_as_typed_text(scene):
    person = await scene.reader()
    photo = {"message_id": 99, "date": 1, "chat": person.last[1]["chat"], "from": scene.telegram.profile(person.id)}
    scene.telegram.enqueue("message", photo | {"photo": [], "caption": "/help"})
    await until(lambda: any("/privacy shows" in text for text in person.texts))


async def test_a_flood_holds_up_nobody_else_and_is_not_echoed(scene):
    flooder, other = await scene.reader(), await scene.reader()
    before = len(flooder.texts)
    for _ in range(5):
        for number in range(300):
            flooder.say(f"hello {number}")
            flooder.say("/help")
            scene.telegram.tap(flooder.id, flooder.last[1], f"nothing:{number}")
        await other.press("Accept")
    assert len(flooder.texts) - before < 100
    await flooder.press("Accept")
    # The flood filter may still be dropping commands, and `assert_recorded` sends one.
    await repeat_until(lambda: flooder.say("/privacy"), lambda: any("participant code" in t for t in flooder.texts))
    await scene.assert_recorded(other, flooder)


async def test_a_burst_of_stray_messages_gets_one_hint(scene):
    person = await scene.reader()
    for number in range(10):
        person.say(f"photo {number}")
        await scene.confirmed()
    await person.press("Accept")
    assert person.texts.count(Wording().use_buttons) <= 1
    await person.ask("and one more")
    await until(lambda: Wording().use_buttons in list(person.texts)[-3:])


async def test_a_send_that_is_held_or_waits_out_an_earlier_429_is_not_reading_time(scene):
    person, hold = await scene.reader(), faults.Hold()
    scene.telegram.inject(hold, "sendMessage", person.id)
    person.tap("Accept")
    await hold.reached.wait()
    await until_screens_are_stale(scene)  # which takes longer than for the held screen to count as late
    hold.released.set()
    await person.question()
    await person.press("Accept")
    scene.telegram.inject(faults.flood_wait(3), "sendMessage", person.id)
    person.say("/help")
    await until(lambda: not scene.telegram.faults[1]["left"])
    for _ in range(3):
        await person.press("Accept")
    assert [bool(row["seconds"]) for row in await scene.assert_recorded(person)] == [True, False, False, False, True]


async def test_a_refused_note_does_not_take_the_question_with_it(scene):
    person = await scene.reader()
    question = person.last[0]
    scene.telegram.inject(faults.refused(400, "Bad Request: message is too long"), "sendMessage", person.id)
    person.say("/help")
    assert await person.look() == question


async def test_before_consent_the_answer_to_help_or_privacy_stays_in_view(scene):
    person = scene.volunteer()
    await person.reach("consent")
    consent = person.last[0]
    await until_screens_are_stale(scene)
    for command, answer in [("/help", "/withdraw erases your data"), ("/privacy", "Nothing about you is stored")]:
        person.say(command)
        await until(lambda answer=answer: answer in person.texts[-1])
    assert "reply_markup" in as_shown(person, person.last)
    # A chat's messages are sent in order, so a repeated consent screen would come before the next question.
    person.tap("I agree")
    assert await person.look() != consent
    await person.reach("read")


async def test_update_ids_may_start_again_lower(scene):
    person = await scene.reader()
    for first in (900_000_000, 1000):
        await scene.confirmed()
        scene.telegram.renumber(first)
        await person.press("Accept")
        await person.press("Accept")
    await scene.assert_recorded(person)


async def test_a_409_is_logged_and_waited_out(scene):
    person = await scene.reader()
    await scene.confirmed()
    await scene.telegram.perform("getUpdates", {"timeout": 0.05})
    await until(lambda: "Another process is taking this bot's updates" in scene.bot.log)
    await person.press("Accept")
    await scene.assert_recorded(person)


async def test_a_sentence_that_telegram_refuses_ends_that_trial_and_no_more(scene):
    person = await scene.reader()
    scene.telegram.inject(faults.refused(400, "Bad Request: text is not allowed"), "sendMessage", person.id)
    apology = await person.press("Accept")
    assert "a fault on our side" in apology.text
    await person.press("Next article")
    assert (await person.press("Start reading")).kind == "read"
