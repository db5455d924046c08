"""The conversation's input and output: an `Event` goes in, and a `Reply` comes back."""

from dataclasses import field
from enum import Enum, auto

from surveys.conversation.immutable import immutable
from surveys.conversation.screens import Screen
from surveys.conversation.states import ChannelKind, Cohort, State

# ── What a channel reports ──


@immutable
class Answered:
    """The person pressed a button. The token and the choice come from their device, so either may be invented."""

    token: str
    choice: str
    # How long the screen was visible, if the channel can tell.
    seconds: float | None = None


@immutable
class Typed:
    """The person sent some text."""

    text: str = field(repr=False)
    # The token of the screen that they typed on. A chat cannot tell which that was.
    token: str | None = None


@immutable
class TextEdited:
    """The person edited a chat message that they had sent. Edits are not stored."""


@immutable
class IdGiven:
    """The person typed their recruiting id, outside the screen that asks for it."""

    text: str = field(repr=False)


@immutable
class LinkOpened:
    """The person opened a link to the study, or sent /start."""

    # What followed ?start= in the link.
    payload: str = field(default="", repr=False)
    # Whether several people may use this device. If so, nothing is carried over from a link opened earlier.
    shared: bool = False


@immutable
class PageLoaded:
    """The channel wants the current screen. This does not count as an action of the person's."""


@immutable
class Identify:
    """The channel wants the visitor's `Identity`, to tell whose link this payload is. Nothing is changed."""

    payload: str = field(default="", repr=False)


class Command(Enum):
    """The person asked for one of these: by a command such as /help in a chat, or by a link on a page."""

    HELP = auto()
    PRIVACY = auto()
    WITHDRAW = auto()


@immutable
class WithdrawalConfirmed:
    """The channel has asked on a page of its own whether to erase the person's data, and they said yes."""


@immutable
class TimingInvalidated:
    """The screen with this token arrived late or more than once, so the server must not time its answer."""

    token: str


# ── What the runtime reports ──


@immutable
class Offered:
    """These articles were drawn for the person to pick from."""

    articles: tuple[str, ...]


@immutable
class Assigned:
    """An article and an arm were drawn for the person's next trial."""

    article: str
    arm: str
    seed: int
    # The articles that the reader picked this one from, under `choose_from`.
    offered: tuple[str, ...] = ()


@immutable
class Decided:
    """The model has chosen the position of the next sentence to show. None means that it has no more."""

    token: str
    position: int | None
    # Whether the decision was made in the same transaction as the answer before it, so that nobody waited for it.
    at_once: bool = False


@immutable
class TrialFailed:
    """A fault ends the person's trial. With a token, it does so only if that screen is still the open one."""

    token: str | None = None


EventAction = (
    Answered
    | Typed
    | TextEdited
    | IdGiven
    | LinkOpened
    | Identify
    | PageLoaded
    | Command
    | WithdrawalConfirmed
    | TimingInvalidated
    | Offered
    | Assigned
    | Decided
    | TrialFailed
)


@immutable
class Visitor:
    """Who an event is from, as far as the channel knows. They may or may not be enrolled."""

    pseudonym: str = field(repr=False)
    channel_kind: ChannelKind
    cohort: Cohort = Cohort.REAL
    # A keyed hash of the SESSION_ID in the link that they came through.
    session: str | None = field(default=None, repr=False)


@immutable
class Event:
    """Something that happened to one visitor. `at` is when it reached us, in seconds since 1970."""

    visitor: Visitor
    action: EventAction
    at: float
    # The same each time that this event is delivered, and different for this person's other events. No spaces.
    event_id: str | None = None


# ── What comes back ──


@immutable
class Identity:
    """What a channel that several people share needs to know, to tell them apart."""

    has_id_of_link: bool = False
    # Whether they have or had a recruiting id that came in a link. One that they typed may be mistyped.
    had_id_from_link: bool = False
    # Whether their recruiting id, or for a guest the link's, has a record other than their own.
    has_other_records: bool = False
    # For a guest: the record that was begun with this link's id and the visitor's session.
    pseudonym_of_session: str | None = field(default=None, repr=False)
    # Whether their source wants a recruiting id that they have not given.
    lacks_id: bool = False
    joined_at: float = 0.0
    # What follows ?start= in their source's link today, without an id.
    source_link: str = ""


@immutable
class Remarks:
    """What the channel should know or say about an event, besides showing the screen."""

    # Whether the event moved the conversation on, so that the screen has never been shown.
    new: bool = False
    # Texts to show before the screen.
    notes: tuple[str, ...] = ()
    # Whether to show the notes alone, without the screen after them.
    notes_only: bool = False
    # One line that says why an answer was not taken.
    notice: str = ""
    # One line that says which answer stands, for the screen whose token the event named.
    chosen: str = ""
    # The answer to `Identify`.
    identity: Identity = Identity()


@immutable
class Reply:
    """The person's current screen, and the token that an answer to it must name."""

    screen: Screen
    token: str
    remarks: Remarks
    # Whether the screen was committed a moment ago. Another process may then be sending it just now.
    just_committed: bool = False
    # None before consent.
    state: State | None = None
