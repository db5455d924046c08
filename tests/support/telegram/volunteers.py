"""Scripted people. They go by texts and button labels, and keep their own record of first taps."""

import asyncio
import random
import re
from collections import deque
from contextlib import suppress
from dataclasses import dataclass

# Long enough to be told from anything else in a log or a database.
FIRST_ID = 7_391_048_000
GOODBYE = "Thank you for taking part"


@dataclass(frozen=True)
class Screen:
    """A message with buttons. Copies of it are equal."""

    text: str
    buttons: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, message):
        rows = message.get("reply_markup", {}).get("inline_keyboard", ())
        buttons = [button for row in rows for button in row if "callback_data" in button]
        return cls(message.get("text", ""), tuple((words(b["text"]), b["callback_data"]) for b in buttons))

    @property
    def labels(self):
        return [label for label, _ in self.buttons]

    @property
    def kind(self):
        labels = self.labels
        if "Accept" in labels:
            return "read" if "Stop" in labels else "unread"
        if labels[:2] == ["1", "2"]:
            return "rating"
        return {"I agree": "consent", "Next article": "between"}.get(labels[0], "other") if labels else "text"

    @property
    def sentence(self):
        return self.text.partition("\n\n")[2] if self.kind == "unread" else self.text


def words(label):
    """A label without the emoji before it."""
    return re.sub(r"^\W+", "", label)


class Volunteer:
    """Steered tap by tap with `press`, or left to `take_part`.

    `pause()` gives the seconds spent on a question. With no news for `patience` seconds, a volunteer taps
    the last button again or sends /start. Every tap after the first on a question contradicts the first.
    """

    def __init__(self, telegram, number=0, *, seed=0, articles=1, double_taps=0.0, patience=3.0, pause=None):
        self.telegram, self.id = telegram, FIRST_ID + number
        self.random = random.Random(f"{seed}/{number}")
        self.articles, self.double_taps, self.patience, self.pause = articles, double_taps, patience, pause
        self.chat = telegram.chats[self.id]
        self.chat.watchers.append(self.notice)
        self.news = asyncio.Event()
        self.fresh = deque()
        self.first_taps = {}
        self.newest = 0
        self.last = None
        self.finished = False
        self.texts = deque(maxlen=telegram.history)
        self.notices = deque(maxlen=telegram.history)
        self.taps = self.nudges = self.dead_ends = self.articles_done = 0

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

    async def reach(self, kind):
        """Go forward, from the start if need be, to a screen of this kind."""
        if self.last is None:
            self.say("/start")
            await self.look()
        screen = self.last[0]
        while screen.kind != kind:
            screen = await self.press(self.choose(screen))
        return screen

    def choose(self, screen):
        match screen.kind:
            case "read":
                return self.random.choices(["Accept", "Reject", "Stop"], [11, 8, 1])[0]
            case "unread" | "rating":
                return self.random.choice(screen.labels)
            case "between":
                self.articles_done += 1
                return "Next article" if self.articles_done < self.articles else "Finish"
        return screen.labels[0]

    def contradict(self):
        screen = self.last[0]
        others = [label for label in screen.labels if label != self.first_taps[screen]]
        self.tap(self.random.choice(others or screen.labels))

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

    def answers(self):
        """What the export should hold, in order: (kind, sentence, label), with no sentence for a rating."""
        return [
            (screen.kind, "" if screen.kind == "rating" or label == "Stop" else screen.sentence, label)
            for screen, label in self.first_taps.items()
            if screen.kind in ("read", "unread", "rating")
        ]
