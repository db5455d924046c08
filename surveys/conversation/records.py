"""What the conversation returns for one event: a `Turn`, with the records that store/transaction.py must write."""

from typing import NamedTuple

from surveys.conversation.events import Remarks
from surveys.conversation.immutable import immutable
from surveys.conversation.states import Cohort, Guest, Person, Prompt, State, Trial, TrialStatus


@immutable
class Enrolled:
    consent_text: str


@immutable
class TermsChanged:
    """The person's source or recruiting id has changed."""


class AnswerGiven(NamedTuple):
    prompt: Prompt
    state: State  # in which the question was asked
    answer: str
    label: str  # of the button that was pressed
    seconds: float | None
    measured: bool  # whether the channel measured `seconds`, rather than the server
    text: str | None  # what was typed, for a text question


@immutable
class TextAdded:
    """A further chat message belongs to the typed answer that was given at this step."""

    step: int
    text: str


@immutable
class TrialBegun:
    cohort: Cohort
    offered: tuple[str, ...]


@immutable
class TrialStatusChanged:
    trial: Trial
    status: TrialStatus


@immutable
class ReturnedFromIdle:
    """The person answered after more than `idle_minutes`, so their trial must count towards the balance again."""

    trial: Trial


@immutable
class Erased:
    person: Person


Record = Enrolled | TermsChanged | AnswerGiven | TextAdded | TrialBegun | TrialStatusChanged | ReturnedFromIdle | Erased


class Turn(NamedTuple):
    # The person as they are after the event.
    who: Person | Guest
    # None if there is nothing to tell them.
    remarks: Remarks | None = Remarks()
    records: tuple[Record, ...] = ()
