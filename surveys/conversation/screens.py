"""The kinds of screen. A screen holds plain text and buttons, and each channel lays it out in its own way."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, field
from typing import NamedTuple

from surveys.conversation.immutable import immutable
from surveys.study.design import Feedback

# The choices that buttons stand for. They are stored as answers, so they never change. ONWARD moves to the next
# sentence without a verdict, and GO leaves a screen that has only one button.
ACCEPT, REJECT, ONWARD, STOP = "accept", "reject", "on", "stop"
AGREE, DECLINE, GO, NEXT, FINISH, ERASE, STAY = "y", "n", "go", "next", "finish", "erase", "stay"
# The most characters in a text box, and in all the messages of one answer in a chat. Telegram's apps send a long text
# as several messages, so there the first alone can be over TEXT_LIMIT.
TEXT_LIMIT, CHAT_TEXT_LIMIT = 4000, 20_000


class Option(NamedTuple):
    """A button."""

    choice: str
    label: str


@immutable
class Screen:
    body: str
    # The first button is always the way forward.
    options: tuple[Option, ...] = ()
    heading: str = ""
    # Text to show before the screen and separately, so that the buttons cannot be taken to refer to it.
    preface: str = ""

    @property
    def text(self) -> str:
        return paragraphs(self.heading, self.body)


@immutable
class Notice(Screen):
    """A text to read, such as the consent, an article's title or the debrief."""

    # The completion code, which is also in the body, and the link back to the recruiting platform.
    code: str = ""
    url: str = ""
    url_label: str = ""
    # The paragraphs of the body that say how to be credited. A page shows them first, with their button.
    credit: str = ""
    # Whether opening the study again leads somewhere, though this screen has no button.
    reopens: bool = False
    # Whether the person's recruiting id is missing, so that the channel should offer a way to give it.
    asks_id: bool = False


@immutable
class Sentence(Screen):
    """One sentence of an article, which is the body."""

    _: KW_ONLY
    title: str
    # How the sentence is answered while reading; None while labelling.
    feedback: Feedback | None
    # The article and the reading so far, for `read`. They are references, so a screen costs the same at any length.
    _article: Sequence[str] = field(default=(), repr=False)
    _shown: Sequence[int] = ()
    _accepts: Sequence[bool] = ()

    @property
    def n_read(self) -> int:
        return len(self._shown)

    def read(self, last: int) -> Iterator[tuple[str, bool]]:
        """Up to `last` of the sentences read before this one, and whether the reader rejected each."""
        for position, accepted in zip(self._shown[-last:], self._accepts[-last:], strict=True):
            yield self._article[position], not accepted and self.feedback != "dwell"


@immutable
class Scale(Screen):
    """A rating scale. The heading is the question, the body says what the ends mean, and the options are the points."""

    low: str = ""
    high: str = ""


@immutable
class Choices(Screen):
    """A multiple-choice question, which is the body."""


@immutable
class TextBox(Screen):
    """A box for up to TEXT_LIMIT characters. Its one button goes on without any text."""

    multiline: bool = False


@immutable
class Waiting(Screen):
    """A model is deciding, and another screen will follow by itself."""


def paragraphs(*texts: str) -> str:
    """The texts that are not empty, with a blank line between them."""
    return "\n\n".join(filter(None, texts))
