"""Scripted people in a chat."""

import asyncio
from collections import deque
from contextlib import suppress

from tests.support.volunteers import GOODBYE, Respondent, Screen

# Long enough to be told from anything else in a log or a database.
FIRST_ID = 7_391_048_000


class Volunteer(Respondent):
    """Steered tap by tap with `press`, or left to `take_part`.

    `pause()` gives the seconds spent on a question. With no news for `patience` seconds, a volunteer taps
    the last button again or sends /start. Every tap after the first on a question contradicts the first.
    """

    def __init__(self, telegram, number=0, *, seed=0, articles=1, double_taps=0.0, patience=3.0, pause=None):
        super().__init__(number, seed, articles, double_taps, pause)
        self.telegram, self.id, self.patience = telegram, FIRST_ID + number, patience
        self.chat = telegram.chats[self.id]
        self.chat.watchers.append(self.notice)
        self.news = asyncio.Event()
        self.fresh = deque()
        self.newest = 0
        self.texts = deque(maxlen=telegram.history)
        self.notices = deque(maxlen=telegram.history)

    def notice(self, event):
        message = event.get("message")
        if event.get("notice"):
            self.notices.append(event["notice"])
        if message and message["from"]["is_bot"] and message["message_id"] > self.newest:
            self.newest = message["message_id"]
            self.texts.append(message["text"])
            self.finished |= GOODBYE in message["text"]
            if "reply_markup" in message:
                self.fresh.append((Screen.of(message), message))
            self.news.set()

    def say(self, text):
        return self.telegram.say(self.id, text)

    def tap(self, label, on=None):
        """Tap a button of the screen last looked at, or of `on`, an earlier value of `.last`."""
        screen, message = on or self.last
        self.taps += 1
        self.first_taps.setdefault(screen, label)
        return self.telegram.tap(self.id, message, dict(screen.buttons)[label])

    async def look(self, within=20):
        """Wait for the next message with buttons, be it a new question or a copy."""
        async with asyncio.timeout(within):
            while not self.fresh:
                self.news.clear()
                await self.news.wait()
        self.last = self.fresh.popleft()
        return self.last[0]

    async def begin(self):
        self.say("/start")
        await self.look()

    async def press(self, label):
        self.tap(label)
        return await self.question()

    async def question(self, within=20):
        """Wait for a question not answered yet."""
        while (screen := await self.look(within)) in self.first_taps:
            pass
        return screen

    async def ask(self, text):
        """Send a text, and return that of the next message."""
        self.news.clear()
        self.say(text)
        await asyncio.wait_for(self.news.wait(), 20)
        return self.texts[-1]

    def contradict(self):
        self.tap(self.another(self.last[0]))

    def nudge(self):
        self.nudges += 1
        if self.last and not any("reply_markup" in message for message in self.chat.messages.values()):
            self.dead_ends += 1
        if self.last and self.random.random() < 0.7:
            self.contradict()
        else:
            self.say("/start")

    async def take_part(self):
        """Answer everything until the goodbye."""
        if self.last is None:
            self.say("/start")
        elif self.last[0] not in self.first_taps:
            self.fresh.appendleft(self.last)
        while not self.finished:
            if not self.fresh:
                self.news.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(self.patience):
                        await self.news.wait()
                if not self.news.is_set():
                    self.nudge()
                continue
            self.last = screen, _ = self.fresh.popleft()
            if screen in self.first_taps:
                continue
            if self.pause and (seconds := self.pause()):
                await asyncio.sleep(seconds)
            self.tap(self.choose(screen))
            if self.random.random() < self.double_taps:
                self.contradict()
