"""Every state that a person can be in, from the invitation to withdrawal.

Two machines, one inside the other. A person's `ConsentStatus` changes in admission.py and turns.py:

    STRANGER -> INVITED or REFUSED;  INVITED <-> REFUSED, as places fill and free up
    INVITED -> ENROLLED or DECLINED;  ENROLLED <-> LEAVING -> WITHDRAWN;  DECLINED or WITHDRAWN -> INVITED

While they are enrolled, their `Stage` changes in course.py. Brackets mark what a study may lack:

    [IDENTIFYING] -> INSTRUCTIONS -> [COMPREHENSION, twice at most] -> [questions] -> ASSIGNING
    ASSIGNING -> TITLE -> DECIDING <-> READING -> [questions] -> [BRIEFING -> LABELLING...] -> BETWEEN
    BETWEEN -> ASSIGNING, or [questions] -> FINISHED;  FINISHED -> BETWEEN, while articles are left

The questions are RATING, CHOICES, QUIZ and COMMENT. The practice article leads straight back to ASSIGNING, and the
last article passes over BETWEEN. At ASSIGNING and DECIDING the conversation waits for the host, not for the person.

`State` is stored as JSON, so a new field needs a default, and any other change a migration.
"""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from surveys.conversation.dwell import Pace


class ConsentStatus(Enum):
    STRANGER = auto()
    INVITED = auto()
    REFUSED = auto()
    DECLINED = auto()
    ENROLLED = auto()
    LEAVING = auto()
    WITHDRAWN = auto()


class Stage(StrEnum):
    IDENTIFYING = "identifying"
    INSTRUCTIONS = "instructions"
    COMPREHENSION = "comprehension"
    CHOICES = "choices"
    ASSIGNING = "assigning"
    TITLE = "title"
    DECIDING = "deciding"
    READING = "reading"
    RATING = "rating"
    QUIZ = "quiz"
    COMMENT = "comment"
    BRIEFING = "briefing"
    LABELLING = "labelling"
    BETWEEN = "between"
    FINISHED = "finished"


class TrialStatus(StrEnum):
    """A trial's."""

    READING = "reading"
    RATING = "rating"
    LABELLING = "labelling"
    COMPLETE = "complete"
    INTERRUPTED = "interrupted"


class Cohort(StrEnum):
    """Each is assigned from its own counts, and only REAL reaches the default export."""

    REAL = "real"
    PILOT = "pilot"
    SIMULATED = "simulated"


class ChannelKind(StrEnum):
    """Where a person takes part: the export's `channel`. It chooses their wording, and nothing else."""

    TELEGRAM = "telegram"
    BROWSER = "browser"
    REHEARSAL = "rehearsal"


@dataclass(frozen=True, slots=True)
class Trial:
    order: int
    article: str
    arm: str
    seed: int
    # The sentences read, and what the model heard of each.
    shown: tuple[int, ...] = ()
    accepts: tuple[bool, ...] = ()
    seconds: tuple[float | None, ...] = ()
    ended_by: str | None = None
    # The model has decided on every sentence before this one, and the reader has passed it.
    reached: int = 0


@dataclass(frozen=True, slots=True)
class State:
    stage: Stage
    # The version that the open question belongs to; None between trials, where the newest applies.
    version: str | None
    # The sentence's position, the question's index in its section, or the tries used at the comprehension question.
    item: int = 0
    trial: Trial | None = None
    # The (article, arm) of every trial begun.
    history: tuple[tuple[str, str], ...] = ()
    # How the last trial ended, until the person moves on.
    outcome: TrialStatus | None = None
    # They have read all that their terms ask. Only new terms take this back.
    finished: bool = False
    debriefed: bool = False
    # How long they waited for the model before the open question; None if that is not known.
    waited: float | None = 0.0
    pace: Pace | None = None

    @property
    def status(self) -> TrialStatus | None:
        """That of the trial under way."""
        if self.trial is None:
            return None
        if self.trial.ended_by is None:
            return TrialStatus.READING
        return TrialStatus.LABELLING if self.stage in (Stage.BRIEFING, Stage.LABELLING) else TrialStatus.RATING


class Terms(NamedTuple):
    """What a person was promised. Their quota, code and address are the source's in this version."""

    version: str
    source: str
    recruit_id: str | None = None


class Prompt(NamedTuple):
    """The one question that is open for a person. An answer names it by its token."""

    token: str
    step: int
    asked_at: float
    # It was delivered once and at once, so the wait for its answer is its time on screen.
    timed: bool = True


class Guest(NamedTuple):
    """Someone who has not consented. This is held in memory only, and any guest may turn out a STRANGER again."""

    consent_status: ConsentStatus = ConsentStatus.STRANGER
    payload: str = ""  # of the last link that they opened
    token: str = ""  # of the consent screen that they were shown
    acted_at: float = 0.0
    seen_event_ids: tuple[str, ...] = ()


class Person(NamedTuple):
    """Someone who has consented: a row of the store."""

    pseudonym: str
    code: str
    cohort: Cohort
    channel_kind: ChannelKind
    version: str  # the one that they consented under
    consent: str
    consented_at: float
    terms: Terms
    state: State
    prompt: Prompt
    # The token of the question that withdrawal asks, while that is open. The prompt stays open beneath it.
    withdrawal_token: str | None
    answered_at: float
    acted_at: float
    # The serials of their latest events that were taken or refused. Delivered again, these must answer nothing.
    seen_event_ids: tuple[str, ...] = ()
    id: int = 0

    @property
    def consent_status(self) -> ConsentStatus:
        return ConsentStatus.LEAVING if self.withdrawal_token else ConsentStatus.ENROLLED
