"""Scripted people, in any channel. They go by texts and button labels, and keep their own record of first taps."""

import random
import re
from dataclasses import dataclass

GOODBYE = "Thank you for taking part"


@dataclass(frozen=True)
class Screen:
    """A question and its buttons, each a label and what it sends. Copies of it are equal."""

    text: str
    buttons: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, message):
        """From a message of the Bot API."""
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


class Respondent:
    """A channel's subclass has `begin`, `press` and `take_part`. `last` is the screen in view, and what carried it."""

    def __init__(self, number, seed, articles, double_taps, pause):
        self.random = random.Random(f"{seed}/{number}")
        self.articles, self.double_taps, self.pause = articles, double_taps, pause
        self.first_taps, self.last, self.finished = {}, None, False
        self.taps = self.nudges = self.dead_ends = self.articles_done = 0

    async def reach(self, kind):
        """Go forward, from the start if need be, to a screen of this kind."""
        if self.last is None:
            await self.begin()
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

    def another(self, screen):
        """A label that contradicts their first tap, if there is one."""
        others = [label for label in screen.labels if label != self.first_taps[screen]]
        return self.random.choice(others or screen.labels)

    def answers(self):
        """What the export should hold, in order: (kind, sentence, label), with no sentence for a rating."""
        return [
            (screen.kind, "" if screen.kind == "rating" or label == "Stop" else screen.sentence, label)
            for screen, label in self.first_taps.items()
            if screen.kind in ("read", "unread", "rating")
        ]
