"""What a turn returns: the person as they are now, and what the store is to keep of how they got there."""

from dataclasses import dataclass
from typing import NamedTuple

from surveys.conversation.events import Remarks
from surveys.conversation.states import Cohort, Guest, Person, Prompt, State, Trial, TrialStatus


@dataclass(frozen=True, slots=True)
class Enrolled:
    consent_text: str


@dataclass(frozen=True, slots=True)
class TermsChanged:
    """Their terms have changed."""


class AnswerGiven(NamedTuple):
    prompt: Prompt
    state: State  # in which it was asked
    answer: str
    label: str
    seconds: float | None
    # The channel measured `seconds`, not the server.
    measured: bool
    text: str | None


@dataclass(frozen=True, slots=True)
class TrialBegun:
    cohort: Cohort


@dataclass(frozen=True, slots=True)
class TrialStatusChanged:
    trial: Trial
    status: TrialStatus


@dataclass(frozen=True, slots=True)
class ReturnedFromIdle:
    """To a trial that may have been released as idle."""

    trial: Trial


@dataclass(frozen=True, slots=True)
class Erased:
    person: Person


Record = Enrolled | TermsChanged | AnswerGiven | TrialBegun | TrialStatusChanged | ReturnedFromIdle | Erased


class Turn(NamedTuple):
    who: Person | Guest
    # None if there is nothing to tell them.
    remarks: Remarks | None = Remarks()
    records: tuple[Record, ...] = ()
