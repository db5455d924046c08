"""Converting between a `Person` and their row of the participants table."""

from collections.abc import Callable
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import select

from surveys.conversation.states import ChannelKind, Cohort, Person, Prompt, State, Terms
from surveys.store.schema import participants

_WHO = participants.c["pseudonym", "code", "kind", "channel", "version", "consent", "consented_at"]
_TERMS = participants.c["terms", "source", "recruit_id", "recruit_group", "id_typed", "session"]
_PROMPT = participants.c["token", "step", "asked_at", "timed"]
_REST = participants.c["state", "leaving", "answered_at", "acted_at", "spent", "id"]
SELECT_PEOPLE = select(*_WHO, *_TERMS, *_PROMPT, *_REST)
_STATE = TypeAdapter(State)
KEPT_STATES = 32_768


class StateCodec:
    """Turns a `State` into JSON and back.

    A state grows with the reading, and parsing it again for each answer would make late answers cost more than early
    ones. So each state that is written is kept under its JSON until that is read. It cannot be stale: if another
    process has changed the row, the JSON differs.
    """

    def __init__(self) -> None:
        self._written: dict[str, State] = {}

    def dump(self, state: State) -> str:
        if len(self._written) >= KEPT_STATES:
            self._written.clear()  # Most are of people who have left.
        text = _STATE.dump_json(state, exclude_defaults=True).decode()
        self._written[text] = state
        return text

    def parse(self, text: str) -> State:
        return self._written.pop(text, None) or _STATE.validate_json(text)


def from_row(row: Any, parse_state: Callable[[str], State] = _STATE.validate_json) -> Person:
    """The person in a row of `SELECT_PEOPLE`. Columns are read by position, which is faster than by name."""
    pseudonym, code, kind, channel, version, consent, consented_at = row[:7]
    state, withdrawal_token, answered_at, acted_at, event_ids, key = row[17:]
    who = pseudonym, code, Cohort(kind), ChannelKind(channel), version, consent, consented_at
    place = Terms._make(row[7:13]), parse_state(state), Prompt._make(row[13:17]), withdrawal_token
    return Person(*who, *place, answered_at, acted_at, tuple(event_ids.split()), key)


def fixed_columns(person: Person) -> dict[str, object]:
    """The columns that are written once, at consent."""
    return {
        "pseudonym": person.pseudonym,
        "code": person.code,
        "kind": person.cohort.value,
        "channel": person.channel_kind.value,
        "version": person.version,
        "consent": person.consent,
        "consented_at": person.consented_at,
    }


def terms_columns(person: Person) -> dict[str, object]:
    return dict(zip(_TERMS.keys(), person.terms, strict=True))


def changing_columns(person: Person, states: StateCodec) -> dict[str, object]:
    """The columns that are written after every turn."""
    return {
        "stage": person.state.stage.value,
        "finished": person.state.finished,
        "state": states.dump(person.state),
        "step": person.prompt.step,
        "token": person.prompt.token,
        "timed": person.prompt.timed,
        "asked_at": person.prompt.asked_at,
        "leaving": person.withdrawal_token,
        "answered_at": person.answered_at,
        "acted_at": person.acted_at,
        "spent": " ".join(person.seen_event_ids),
    }
