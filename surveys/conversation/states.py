"""The conversation's state machine: every state that a person can be in, from the invitation to withdrawal.

The conversation is a pure function. It takes a person and an event, and returns the person as they are afterwards,
with the records to store (turns.py). It reads no database or clock of its own. So everything about an enrolled person
is in one `Person`, which is one database row, and any process can carry on from that row after a crash.

There are two machines, one inside the other. The outer one is `ConsentStatus`. admission.py changes it before consent,
when the person is a `Guest` and nothing about them may be stored. turns.py changes it afterwards.

    STRANGER -> INVITED or REFUSED;  INVITED <-> REFUSED, as places fill and free up
    INVITED -> ENROLLED or DECLINED;  ENROLLED <-> LEAVING -> WITHDRAWN;  DECLINED or WITHDRAWN -> INVITED

The inner one is `Stage`, which says where an enrolled person is in the study. flow.py changes it. A study may lack the
stages in brackets, and "questions" stands for the stages of the question types in study/questions.py.

    [IDENTIFYING] -> INSTRUCTIONS -> [COMPREHENSION, twice at most] -> [questions] -> ASSIGNING
    ASSIGNING -> [PICKING -> ASSIGNING] -> TITLE -> [questions] -> DECIDING <-> READING
    READING -> [questions] -> [BRIEFING -> LABELLING...] -> BETWEEN
    BETWEEN -> ASSIGNING, or [questions] -> FINISHED;  FINISHED -> BETWEEN, while articles are left

The practice article leads straight back to ASSIGNING, and the last article skips BETWEEN. In a chat, COMMENT_SAVED
may stand between a typed answer and whatever follows it.

At any time exactly one question is open for a person: their `Prompt`. It has a random token, and an answer counts only
if it names that token. Taking the answer replaces the token, so a second tap or a redelivered event changes nothing.

At ASSIGNING and DECIDING the conversation waits for the program, not for the person. runtime/turn_runner.py then draws
an article or asks the model, and sends the result in as another event.

`State` is stored as JSON, so a new field needs a default, and any other change needs a migration.
"""

from enum import Enum, StrEnum, auto
from typing import Literal, NamedTuple

from surveys.conversation.dwell import Pace
from surveys.conversation.immutable import immutable


class ConsentStatus(Enum):
    STRANGER = auto()  # has not been shown anything yet
    INVITED = auto()  # is being shown the consent screen
    REFUSED = auto()  # was turned away, as the study is closed, full or by invitation
    DECLINED = auto()
    ENROLLED = auto()
    LEAVING = auto()  # is enrolled, and is being asked whether to erase their data
    WITHDRAWN = auto()


class Stage(StrEnum):
    IDENTIFYING = "identifying"  # asked to type their recruiting id
    INSTRUCTIONS = "instructions"
    COMPREHENSION = "comprehension"
    CHOICES = "choices"
    ASSIGNING = "assigning"  # waiting for an article and an arm
    PICKING = "picking"  # choosing among titles, under `choose_from`
    TITLE = "title"
    DECIDING = "deciding"  # waiting for the model to choose the next sentence
    READING = "reading"
    RATING = "rating"
    QUIZ = "quiz"
    COMMENT = "comment"
    COMMENT_SAVED = "comment_saved"  # may add to the comment that they just sent, or go on
    BRIEFING = "briefing"  # told that the labelling begins
    LABELLING = "labelling"
    BETWEEN = "between"  # offered another article
    FINISHED = "finished"


class TrialStatus(StrEnum):
    READING = "reading"
    RATING = "rating"  # at any of the questions that follow the reading
    LABELLING = "labelling"
    COMPLETE = "complete"
    INTERRUPTED = "interrupted"  # by a fault of ours or of the model


class Cohort(StrEnum):
    """Whose data these are. Assignment is balanced within each cohort, and only REAL is in the default export."""

    REAL = "real"
    PILOT = "pilot"
    SIMULATED = "simulated"


class ChannelKind(StrEnum):
    """Where a person takes part: the export's `channel`. In the conversation it only chooses the wording."""

    TELEGRAM = "telegram"
    BROWSER = "browser"
    REHEARSAL = "rehearsal"


@immutable
class Trial:
    """One person reading one article in one arm."""

    order: int  # 1 for the person's first article; 0 for the practice article
    article: str
    arm: str
    seed: int
    # For each sentence read so far: its position, whether the reader accepted it, and how long they took.
    shown: tuple[int, ...] = ()
    accepts: tuple[bool, ...] = ()
    seconds: tuple[float | None, ...] = ()
    # "stop", "end" or "budget"; None while the reading goes on.
    ended_by: str | None = None
    # Every sentence before this position has been either read or hidden.
    reached: int = 0


class SentComment(NamedTuple):
    step: int  # of its row in the answers table
    length: int


@immutable
class State:
    """Where an enrolled person is in the study."""

    stage: Stage
    # The study version that the open question belongs to. None between trials, where the newest version applies.
    version: str | None
    # The sentence's position, the question's index in its section, or the tries used at the comprehension question.
    item: int = 0
    trial: Trial | None = None
    # The (article, arm) of every trial begun.
    history: tuple[tuple[str, str], ...] = ()
    # How the last trial ended. It is kept until the person moves on, for the screen that follows the trial.
    outcome: TrialStatus | None = None
    # Whether they have read all that their terms ask. Only a change of terms can make it False again.
    finished: bool = False
    debriefed: bool = False
    # How many seconds they waited for the model before the open question; None if that is not known.
    waited: float | None = 0.0
    # Their usual reading speed, once they have read under `dwell` feedback.
    pace: Pace | None = None
    # How many of their trials a fault interrupted, without the practice article. These do not use up their quota.
    interrupted: int = 0
    # Under `choose_from`: the articles on offer for the next trial, and then the one that they picked.
    offered: tuple[str, ...] = ()
    picked: str | None = None
    # Why the reading or the trial has just ended, where the open screen has to explain that.
    to_explain: Literal["budget", "interrupted"] | None = None
    # In a chat: the comment that was their last answer. Further messages are added to it.
    last_comment: SentComment | None = None
    # At COMMENT_SAVED: the stage that follows.
    next_stage: Stage | None = None

    @property
    def status(self) -> TrialStatus | None:
        """The status of the trial under way; None between trials."""
        if self.trial is None:
            return None
        if self.trial.ended_by is None:
            return TrialStatus.READING
        return TrialStatus.LABELLING if self.stage in (Stage.BRIEFING, Stage.LABELLING) else TrialStatus.RATING


class Terms(NamedTuple):
    """What a person was promised: the quota, completion code and completion URL that `source` has in `version`."""

    version: str
    source: str
    recruit_id: str | None = None
    # A random label that all records with this recruiting id share. It stays when the id is erased, so it also tells
    # that the person once had one.
    recruit_group: str | None = None
    id_typed: bool = False  # whether they typed the id, rather than bringing it in their link
    session: str | None = None  # a keyed hash of the SESSION_ID in their Prolific link


class Prompt(NamedTuple):
    """The one question that is open for a person."""

    token: str  # which an answer must name
    step: int  # how many questions were opened for this person before it
    asked_at: float
    # Whether the question was delivered once and promptly. Only then is the wait for its answer its time on screen.
    timed: bool = True


class Guest(NamedTuple):
    """Someone who has not consented. Guests are kept in memory only, so a restart makes each a STRANGER again."""

    consent_status: ConsentStatus = ConsentStatus.STRANGER
    payload: str = ""  # what followed ?start= in the last link that they opened
    token: str = ""  # of the consent screen that they were shown
    acted_at: float = 0.0
    seen_event_ids: tuple[str, ...] = ()
    session: str | None = None  # of that link: see `Terms`
    # Whether their recruiting id has a record elsewhere, so that "nothing is stored" would be untrue.
    has_other_records: bool = False


class Person(NamedTuple):
    """Someone who has consented: one row of the participants table."""

    pseudonym: str  # a keyed hash of their Telegram id or browser key
    code: str  # the participant code, which they can see and which the export shows
    cohort: Cohort
    channel_kind: ChannelKind
    version: str  # of the study when they consented
    consent: str  # the digest of the consent text that they agreed to
    consented_at: float
    terms: Terms
    state: State
    prompt: Prompt
    # The token of the question "Erase your data?" while that is open. `prompt` stays open meanwhile.
    withdrawal_token: str | None
    answered_at: float  # their last answer that counted
    acted_at: float  # their last action of any kind
    # The ids of their latest events that were taken or refused. Delivered again, these must not count as answers.
    seen_event_ids: tuple[str, ...] = ()
    id: int = 0  # the row's key; 0 until it is stored

    @property
    def consent_status(self) -> ConsentStatus:
        return ConsentStatus.LEAVING if self.withdrawal_token else ConsentStatus.ENROLLED
