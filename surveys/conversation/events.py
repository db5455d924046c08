"""What a channel or the host tells the conversation, and what comes back."""

from dataclasses import dataclass, field
from enum import Enum, auto

from surveys.conversation.screens import Screen
from surveys.conversation.states import ChannelKind, Cohort, State


@dataclass(frozen=True, slots=True)
class Answered:
    """They chose one of a screen's options, or claim to have."""

    token: str
    choice: str
    # How long the screen was visible, if the channel can tell.
    seconds: float | None = None


@dataclass(frozen=True, slots=True)
class Typed:
    text: str = field(repr=False)
    # Of the text box, if the channel knows which one it was.
    token: str | None = None


@dataclass(frozen=True, slots=True)
class LinkOpened:
    """They opened a link, or asked to start or go on."""

    payload: str = field(default="", repr=False)
    # The device may be shared, so a link with another recruiting id is another person's.
    shared: bool = False


@dataclass(frozen=True, slots=True)
class PageLoaded:
    """A page was loaded. This is nothing that the person did to the study."""


class Command(Enum):
    HELP = auto()
    PRIVACY = auto()
    WITHDRAW = auto()


@dataclass(frozen=True, slots=True)
class WithdrawalConfirmed:
    """The channel has asked on a page of its own whether to erase the person's data, and they said yes."""


@dataclass(frozen=True, slots=True)
class TimingInvalidated:
    """A screen arrived late or more than once, so the wait for its answer says nothing of the reader."""

    token: str


@dataclass(frozen=True, slots=True)
class Assigned:
    article: str
    arm: str
    seed: int


@dataclass(frozen=True, slots=True)
class Decided:
    """The sentence that the model shows next; None if it has no more."""

    token: str
    position: int | None
    # It was made within the answer's own turn, so nobody waited for it.
    at_once: bool = False


@dataclass(frozen=True, slots=True)
class TrialFailed:
    """The trial cannot go on from the screen with this token or, without one, from wherever it is."""

    token: str | None = None


EventAction = (
    Answered
    | Typed
    | LinkOpened
    | PageLoaded
    | Command
    | WithdrawalConfirmed
    | TimingInvalidated
    | Assigned
    | Decided
    | TrialFailed
)


@dataclass(frozen=True, slots=True)
class Visitor:
    pseudonym: str = field(repr=False)
    channel_kind: ChannelKind
    cohort: Cohort = Cohort.REAL


@dataclass(frozen=True, slots=True)
class Event:
    visitor: Visitor
    action: EventAction
    at: float
    # A word that is the same when the event is delivered again, and differs from this person's others.
    event_id: str | None = None


@dataclass(frozen=True, slots=True)
class Remarks:
    """What a turn has to say besides the screen."""

    # The event moved the conversation on, so the screen has never been shown.
    new: bool = False
    # Texts to show before the screen.
    notes: tuple[str, ...] = ()
    # The notes are all that was asked for, and the screen should not be put after them.
    notes_only: bool = False
    # Why an answer was not taken, in a line.
    notice: str = ""
    # The line that says what was chosen, for the screen that the event named.
    chosen: str = ""
    # Nothing was done: the link is another person's, who needs a pseudonym of their own.
    someone_else: bool = False


@dataclass(frozen=True, slots=True)
class Reply:
    """The person's current screen, and the token that an answer to it must name."""

    screen: Screen
    token: str
    remarks: Remarks
    # Another event committed the screen a moment ago, perhaps in a process that is sending it now.
    just_committed: bool = False
    # None before consent.
    state: State | None = None
