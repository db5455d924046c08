"""What a volunteer's phone is sent, and what a slip of their finger can do, with the default debounce."""

import pytest

from surveys.study.wording import Wording
from tests.support.export import rows
from tests.support.process import until
from tests.support.studies import NASA, arabic_study, short_study, slow_study
from tests.support.telegram import faults
from tests.support.telegram.clock import ManualClock
from tests.support.telegram.scene import staged

pytestmark = pytest.mark.slow

# Seconds, longer than the longest debounce delay.
UNHURRIED = 1.3


async def slip(clock, person, first, second):
    """Tap, and 450 ms later tap whatever has come to be under the finger."""
    clock.advance(UNHURRIED)
    notices = len(person.notices)
    await person.press(first)
    clock.advance(0.45)
    screen, message = person.last
    person.telegram.tap(person.id, message, dict(screen.buttons)[second])
    await until(lambda: len(person.notices) > notices)
    assert not person.fresh


async def test_a_finger_aimed_at_the_screen_before_takes_nothing(tmp_path):
    design = 'ratings = []\narms = [{ model = "control" }]\n'
    study = short_study(tmp_path / "study", design, count=2)
    clock = ManualClock(tmp_path / "clock")
    async with staged(study, HARE_DEBOUNCE=None, **clock.settings) as scene:
        person = scene.volunteer()
        await person.reach("consent")
        while "Start reading" not in person.last[0].labels:
            clock.advance(UNHURRIED)
            await person.press(person.last[0].labels[0])
        await slip(clock, person, "Start reading", "Stop")

        # A double tap on a Menu entry sends the command, and then lands on the button that the menu hid.
        for command, beneath in [("/help", "Accept"), ("/withdraw", "Accept"), ("/withdraw", "Yes, erase my data")]:
            clock.advance(UNHURRIED)
            notices, (screen, message) = len(person.notices), person.last
            person.say(command)
            scene.telegram.tap(person.id, message, dict(screen.buttons)[beneath])
            await until(lambda notices=notices: len(person.notices) > notices)
            if beneath == "Accept":
                await person.look()
        clock.advance(UNHURRIED)
        person.fresh.clear()
        person.tap("No, keep my data")
        await person.look()

        for _ in range(3):
            clock.advance(UNHURRIED)
            await person.press("Reject")
        await slip(clock, person, "Accept", "Finish")
        assert set(person.notices) == {Wording().too_fast}
        clock.advance(UNHURRIED)
        assert "Start reading" in (await person.press("Next article")).labels
        assert [row["accepted"] for row in await scene.assert_recorded(person)] == ["0", "0", "0", "1"]
        assert rows(await scene.bot.export(), "trials")[0]["ended_by"] != "stop"


async def finish(scene, person):
    person.say("/start paid")
    while not any("4821-7730" in text for text in person.texts):
        person.tap((await person.question()).labels[0])
        await until(lambda: person.fresh or "4821-7730" in person.texts[-1])
    assert not scene.telegram.misuse()
    return person.chat.messages[person.newest]


async def test_arabic_runs_from_the_right_and_the_code_can_be_copied_and_submitted(tmp_path):
    async with staged(arabic_study(tmp_path / "study")) as scene:
        person = scene.volunteer()
        last = await finish(scene, person)
    assert f"\u200f{NASA}" in person.texts
    assert "رمز الإكمال: \u200e4821-7730\u200e" in last["text"]
    assert "\n\u200f\u200b\u200e/withdraw يمحو بياناتك، و \u200e/privacy" in last["text"]
    [code] = last["entities"]
    assert (code["type"], last["text"][code["offset"] :][: code["length"]]) == ("code", "4821-7730")
    button = {"text": "\u200fProlific العودة إلى", "url": "https://pay.example/done?cc=4821-7730"}
    assert last["reply_markup"]["inline_keyboard"] == [[button]]


async def test_if_telegram_refuses_the_link_button_the_code_and_the_address_still_arrive(tmp_path):
    async def dislikes_links(proceed):
        refused = "pay.example" in str(proceed.args[1].get("reply_markup"))
        return await (faults.refused(400, "Bad Request: BUTTON_URL_INVALID")(proceed) if refused else proceed())

    async with staged(arabic_study(tmp_path / "study")) as scene:
        scene.telegram.inject(dislikes_links, "sendMessage", times=100)
        last = await finish(scene, scene.volunteer())
    assert "\u200e4821-7730\u200e" in last["text"]
    assert last["text"].endswith("\n\nhttps://pay.example/done?cc=4821-7730")


async def test_a_reader_who_waits_on_a_plug_in_sees_typing_for_as_long_as_it_takes(tmp_path):
    async with staged(slow_study(tmp_path / "study", gate := tmp_path / "gate")) as scene:
        person, events = await scene.reader(), []
        person.chat.watchers.append(events.append)
        gate.touch()
        person.tap("Accept")
        await until(lambda: events.count({"action": "typing"}) == 2)
        assert not person.fresh
        gate.unlink()
        assert (await person.question()).text == "Two is next."
        await person.press("Accept")
        waited = (await scene.assert_recorded(person))[1]
    assert float(waited["seconds"]) < float(waited["wait_seconds"])
