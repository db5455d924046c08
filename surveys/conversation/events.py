"""What goes into the study from a chat, and what comes back."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto

from surveys.conversation.course import State
from surveys.conversation.screens import Screen


class Kind(StrEnum):
    """Each kind is assigned from its own counts, and only REAL reaches the default export."""

    REAL = "real"
    PILOT = "pilot"
    SIMULATED = "simulated"


class Action(Enum):
    TAP = auto()  # text: the button's data
    START = auto()  # text: the link's payload
    TEXT = auto()  # text: what was typed, if anything
    HELP = auto()
    PRIVACY = auto()
    WITHDRAW = auto()
    RESENT = auto()  # text: the token of a screen that was sent more than once
    FAILED = auto()  # in place of an event that could not be processed


@dataclass(frozen=True, slots=True)
class Event:
    pseudonym: str = field(repr=False)
    action: Action
    at: float
    text: str = field(default="", repr=False)
    kind: Kind = Kind.REAL
    # The same when the event is delivered again.
    serial: int | None = None


@dataclass(frozen=True, slots=True)
class Reply:
    """The person's current screen. A button's data is `token:answer`."""

    screen: Screen
    token: str
    # The event moved the conversation on, so the screen has never been sent.
    new: bool = False
    # The screen was committed a moment ago, perhaps by another process that is sending it now.
    fresh: bool = False
    # Messages to send before the screen.
    notes: tuple[str, ...] = ()
    # For a tap: a brief notice over the chat, and the line to add under the message that was tapped.
    notice: str = ""
    mark: str = ""
    state: State | None = None
