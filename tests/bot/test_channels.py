"""What every channel promises. The same tests run through Telegram, by polling and by webhook, and plain web forms."""

import itertools
import re
from contextlib import asynccontextmanager

import pytest

from tests.support.browser import WebVolunteer
from tests.support.export import exported_answers, rows, tapped_answers
from tests.support.manual_clock import ManualClock
from tests.support.process import BotProcess, until
from tests.support.studies import short_study
from tests.support.telegram.server import Telegram
from tests.support.telegram.volunteers import Volunteer

pytestmark = pytest.mark.slow

SENTENCES = [
    "If a < b && c > d, <b>nothing</b> is &amp; bold.",
    'Stars *stay*, as do "quotes", `ticks` and {{ braces }}.',
    "</form><script>alert(1)</script> is text 😀 too.",
    "The fourth is plain.",
    "So is the last.",
]
STUDY = """
arms = [{{ model = "hide_next", parameters = {{ n = 1 }}, feedback = "{feedback}" }}]
sources = [{{ name = "panel", link = "p", cap = 1, needs_id = true, completion_code = "4821-7730" }}]
"""


class InChat(Volunteer):
    async def open(self, payload=""):
        self.say(f"/start {payload}")

    async def write(self, text):
        self.say(text)

    async def send(self, label, on=None):
        self.tap(label, on)

    async def sees(self, text):
        return await until(lambda: next((seen for seen in reversed(self.texts) if text in seen), None))

    async def consult(self, topic):
        self.say(f"/{topic.lower()}")

    async def ask_to_withdraw(self):
        await self.consult("Withdraw")
        while "Yes, erase my data" not in (await self.look()).labels:
            pass


class InBrowser(WebVolunteer):
    async def open(self, payload=""):
        await self.go(payload and f"?start={payload}")

    async def send(self, label, on=None):
        await self.press(label, on)

    async def question(self):
        return self.last[0]

    async def sees(self, text):
        assert text in self.page.text
        return self.page.text

    async def consult(self, topic):
        await self.follow(topic)

    async def ask_to_withdraw(self):
        await self.consult("Withdraw")


class Stage:
    """One study, open in both channels. `person` is in the channel under test, and `other` in the other."""

    def __init__(self, bot, channel):
        self.bot, self.numbers, self.in_browser = bot, itertools.count(), channel == "browser"
        self.channel = "browser" if self.in_browser else "telegram"

    def person(self, elsewhere=False):
        if self.in_browser != elsewhere:
            return InBrowser(f"{self.bot.address}/", next(self.numbers))
        return InChat(self.bot.telegram, next(self.numbers))

    async def export(self, *options):
        await until(lambda: not self.bot.telegram.pending)
        return await self.bot.export(*options)


@pytest.fixture(params=["polling", "webhook", "browser"])
def staged(request, tmp_path):
    @asynccontextmanager
    async def stage(feedback="answer", more="", **settings):
        study = short_study(tmp_path / "study", STUDY.format(feedback=feedback) + more, SENTENCES, title="A story")
        async with Telegram().running() as telegram:
            if request.param == "webhook":
                [bot] = BotProcess.webhooks(1, study, telegram, browsers=True, **settings)
            else:
                bot = BotProcess.for_browsers(study, telegram, **settings)
            async with bot:
                yield Stage(bot, request.param)
        assert "Traceback" not in bot.log

    return stage


@pytest.fixture
def clock(tmp_path):
    return ManualClock(tmp_path / "clock")


async def walk(person, *labels):
    """The screens on which each label was pressed. The last may lead to one that has no buttons."""
    seen = []
    for label in labels:
        seen.append(await person.question())
        await person.send(label)
    return seen


async def test_a_recruit_goes_from_the_link_to_the_code_and_the_cap_spans_channels(staged):
    async with staged(more='comments = [{ name = "remarks", text = "Remarks?", when = "end" }]') as stage:
        person, late = stage.person(), stage.person(elsewhere=True)
        await person.open("p_recruit1")
        introduction = await walk(person, "I agree", "Got it", "Start reading")
        reading = await walk(person, "Accept", "Reject", "Accept", "Stop")
        after = await walk(person, "4", "2", "Continue", "Accept", "Reject")
        assert (await person.question()).labels == ["Skip"]
        await person.write("Ünusual <i>but</i> fine & all")
        await person.sees("Your completion code: 4821-7730")
        await late.open("p_recruit2")
        await late.sees("not taking new volunteers")
        export = await stage.export("--private")

    assert [screen.labels for screen in introduction] == [["I agree", "No thanks"], ["Got it"], ["Start reading"]]
    assert [screen.labels for screen in reading] == [["Accept", "Reject", "Stop"]] * 4
    assert [screen.sentence for screen in reading + after[3:]] == [SENTENCES[i] for i in (0, 1, 3, 4, 2, 4)]
    assert after[0].labels == ["1", "2", "3", "4", "5"]
    assert exported_answers(export) == tapped_answers([person])
    [trial], [recruit], [comment] = (rows(export, name) for name in ("trials", "recruitment", "comments"))
    assert (trial["channel"], trial["status"], trial["clock"]) == (stage.channel, "complete", "server")
    assert "recruit1" in recruit.values() and recruit["finished"] == "1"
    assert "Ünusual <i>but</i> fine & all" in comment.values()


async def test_the_first_answer_stands_through_repeats_a_strangers_tap_and_kill_9(staged):
    async with staged() as stage:
        person, stranger = stage.person(), stage.person()
        await person.reach("read")
        await stranger.reach("read")
        first = person.last
        await person.press("Accept")
        second = person.last
        await person.send("Accept", first)
        await person.send("Reject", first)
        await stranger.send("Reject", second)
        del stranger.first_taps[second[0]]
        await until(lambda: not stage.bot.telegram.pending)
        await stage.bot.kill()
        await stage.bot.start()
        await person.send("Stop", first)
        await person.send("Accept", second)
        assert (await person.question()).sentence == SENTENCES[2]
        assert exported_answers(await stage.export()) == tapped_answers([person, stranger])


async def test_a_tap_too_soon_answers_nothing_and_the_question_stays_open(staged, clock):
    async with staged(HARE_DEBOUNCE=1.5, **clock.settings) as stage:
        person = stage.person()
        await person.open()
        for label in ("I agree", "Got it", "Start reading", "Accept"):
            await person.question()
            clock.advance(1.6)
            await person.send(label)
        bounced = await person.question()
        await person.send("Reject")
        del person.first_taps[bounced]
        await until(lambda: not stage.bot.telegram.pending)
        clock.advance(1.6)
        await person.send("Accept")
        assert (await person.question()).sentence == SENTENCES[2]
        assert exported_answers(await stage.export()) == tapped_answers([person])


@pytest.mark.parametrize(
    ("feedback", "labels", "presses"),
    [("reject_only", ["Next", "Reject", "Stop"], ["Next", "Reject"]), ("dwell", ["Next", "Stop"], ["Next", "Next"])],
)
async def test_moving_on_is_feedback_and_every_sentence_is_labelled_after(staged, clock, feedback, labels, presses):
    async with staged(feedback, **clock.settings) as stage:
        person = stage.person()
        await person.open()
        *_, title = await walk(person, "I agree", "Got it", "Start reading")
        assert "ove on to the next sentence" in title.text
        assert (await person.question()).labels == labels
        # They linger over the first, and hurry past the second.
        clock.advance(3)
        await person.send(presses[0])
        await walk(person, presses[1], "Stop", "3", "3", "Continue", *["Reject"] * 5)
        await person.sees("Thank you for taking part")
        export = await stage.export()
    assert [trial["feedback"] for trial in rows(export, "trials")] == [feedback]
    heard = [(row["state"], row["accepted"], row["accepted_later"]) for row in rows(export, "sentences")]
    assert heard[:3] == [("read", "1", "0"), ("read", "0", "0"), ("hidden", "0", "")]


async def test_nothing_is_kept_of_someone_who_declines_or_withdraws(staged):
    async with staged() as stage:
        decliner, leaver, stayer = stage.person(), stage.person(), stage.person()
        await decliner.open()
        await walk(decliner, "No thanks")
        await decliner.sees("That is fine. Nothing")
        for person in (leaver, stayer):
            await person.reach("read")
            await person.press("Accept")
        old = leaver.last
        await stayer.consult("Help")
        await stayer.sees("team@lab.test")
        await stayer.consult("Privacy")
        code = re.search(r"code is (\w+)", await stayer.sees("Your participant code is"))[1]
        await leaver.ask_to_withdraw()
        await leaver.send("Yes, erase my data")
        await leaver.sees("your data are erased")
        await leaver.send("Accept", old)
        export = await stage.export()
    assert [row["participant"] for row in rows(export, "participants")] == [code]
    assert exported_answers(export) == tapped_answers([stayer])
