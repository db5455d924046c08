"""The kinds of screen. Each says what it asks, in plain text; a channel lays it out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from surveys.study.design import Feedback

ACCEPT, REJECT, ONWARD, STOP = "accept", "reject", "on", "stop"
AGREE, DECLINE, GO, NEXT, FINISH, ERASE, STAY = "y", "n", "go", "next", "finish", "erase", "stay"
TEXT_LIMIT = 4000


class Option(NamedTuple):
    choice: str
    label: str


@dataclass(frozen=True, slots=True)
class Screen:
    body: str
    # The first is the way forward.
    options: tuple[Option, ...] = ()
    heading: str = ""
    # To be shown before the screen and apart from it, so that a sentence's buttons go with no other sentence.
    preface: str = ""

    @property
    def text(self) -> str:
        return paragraphs(self.heading, self.body)


@dataclass(frozen=True, slots=True)
class Notice(Screen):
    # The completion code, which also stands in the body, and the address that takes them back to be paid.
    code: str = ""
    url: str = ""
    url_label: str = ""
    # There is no option, but opening the study again leads on.
    reopens: bool = False
    # On an article's title: how its sentences will be answered.
    feedback: Feedback | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Sentence(Screen):
    """The body is the sentence. It is being read, with this feedback, or else labelled."""

    title: str
    feedback: Feedback | None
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


@dataclass(frozen=True, slots=True)
class Scale(Screen):
    """The heading is the question, the body its legend, and the options its points."""

    low: str = ""
    high: str = ""


@dataclass(frozen=True, slots=True)
class Choices(Screen):
    """The body is the question."""


@dataclass(frozen=True, slots=True)
class TextBox(Screen):
    """Takes up to TEXT_LIMIT characters. Its option goes on without any."""

    multiline: bool = False


@dataclass(frozen=True, slots=True)
class Waiting(Screen):
    """A model is deciding, and another screen will follow by itself."""


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
