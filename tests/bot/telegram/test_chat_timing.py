"""When a chat sends and edits. The clock is simulated, so every time here is exact and nothing really waits."""

import asyncio
import selectors

import pytest

from bot.telegram.chat import LATE_SECONDS, Chat
from bot.telegram.message_editor import SECONDS_PER_CALL
from bot.telegram.updates import UpdateReader
from surveys.conversation.events import Remarks, Reply, TimingInvalidated
from surveys.conversation.screens import ACCEPT, Notice, Option
from tests.support.telegram import faults
from tests.support.telegram.server import Allowance, Telegram

# pytest resets the filters by which bot/telegram/api.py silences these.
pytestmark = pytest.mark.filterwarnings("ignore:Please use 'Bot", "ignore:.*retry_after")


class SkippingSelector(selectors.DefaultSelector):
    """Moves `now` on to the event loop's next timer, where a real selector would wait for it."""

    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "The test waits for something that will never happen."
        self.now += timeout
        return super().select(0)


@pytest.fixture
def run(monkeypatch):
    """Run `scenario(telegram)` on the simulated clock."""
    selector, telegram = SkippingSelector(), Telegram()
    loop = asyncio.SelectorEventLoop(selector)
    loop.time = telegram.now = lambda: selector.now
    for module in ("chat", "message_editor"):
        monkeypatch.setattr(f"bot.telegram.{module}.monotonic", loop.time)
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        yield lambda scenario: runner.run(scenario(telegram))


class Reader:
    """A person's chat, with the test in the place of the study."""

    def __init__(self, telegram, user):
        self.telegram, self.user = telegram, user
        self.reports, self.questions = [], 0
        self.messages = telegram.chats[user].messages
        self.chat = Chat(telegram.client(), user, SECONDS_PER_CALL, "en", lambda event, _: self.reports.append(event))

    async def next_question(self):
        """Answer the newest question, if there is one. Return the time at which the next has been sent."""
        cause = None
        if self.messages:
            self.telegram.tap(self.user, self.messages[max(self.messages)], f"q{self.questions}:{ACCEPT}")
            cause = UpdateReader(b"key", frozenset(), practice=False).read(self.telegram.last_update, 0)
        self.questions += 1
        screen = Notice("A sentence.", options=(Option(ACCEPT, "Accept"),))
        self.chat.show(Reply(screen, f"q{self.questions}", Remarks(new=True, chosen="Accepted")), cause)
        await self.chat.sent()
        return self.telegram.now()


def test_a_429_is_waited_out_in_that_chat_only(run):
    async def scenario(telegram):
        limited, other = Reader(telegram, 1), Reader(telegram, 2)
        telegram.inject(faults.flood_wait(4), "sendMessage", limited.user)
        assert await asyncio.gather(limited.next_question(), other.next_question()) == pytest.approx([4, 0])
        assert telegram.calls["sendMessage"] == 3

    run(scenario)


def test_an_edit_waits_as_long_as_a_429_asks_and_backs_off_after_another_failure(run):
    async def scenario(telegram):
        reader = Reader(telegram, 1)
        await reader.next_question()
        await asyncio.sleep(10)
        telegram.inject(faults.flood_wait(7), "editMessageText")
        telegram.inject(faults.server_error, "editMessageText", times=4)
        await reader.next_question()
        await reader.chat.editor.task
        # The first two backoffs, of 0.4 and 0.8 s, are shorter than the rate limit.
        assert telegram.now() == pytest.approx(10 + 7 + 1 + 1 + 1.6 + 3.2)

    run(scenario)


@pytest.mark.parametrize("sits_out", [0, 8], ids=["excess refused", "excess delayed"])
def test_edits_give_way_to_a_reader_tapping_once_a_second(run, sits_out):
    async def scenario(telegram):
        reader = Reader(telegram, 1)
        telegram.allowance = Allowance(rate=1, burst=1, sits_out=sits_out)
        await reader.next_question()
        for _ in range(6):
            await asyncio.sleep(1.05)
            tapped_at = telegram.now()
            assert await reader.next_question() == tapped_at
        await reader.chat.editor.task
        assert [message["text"].endswith("Accepted") for message in reader.messages.values()] == [True] * 6 + [False]

    run(scenario)


def test_a_blocked_bot_stops_trying(run):
    async def scenario(telegram):
        telegram.block(1)
        await Reader(telegram, 1).next_question()
        assert asyncio.all_tasks() == {asyncio.current_task()}
        assert telegram.calls["sendMessage"] == 1

    run(scenario)


@pytest.mark.parametrize(("delay", "late"), [(LATE_SECONDS - 0.01, False), (LATE_SECONDS + 0.01, True)])
def test_only_a_screen_that_arrives_late_loses_its_response_time(run, delay, late):
    async def scenario(telegram):
        reader = Reader(telegram, 1)
        telegram.latency = delay
        await reader.next_question()
        assert reader.reports == [TimingInvalidated("q1")] * late

    run(scenario)
