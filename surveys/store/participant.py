"""A person's row: who they are to the study, and the one question that is open for them."""

import json
import secrets
from dataclasses import dataclass, fields
from typing import Any, Self

from sqlalchemy import select

from surveys.conversation.course import Stage, State, Status, Trial
from surveys.conversation.events import Kind
from surveys.store.schema import participants

# No 0, O, 1 or I, as people copy the code into an email.
_CODE_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"


def new_code() -> str:
    # The first letter keeps a spreadsheet from reading it as a number or a date.
    return "P" + "".join(secrets.choice(_CODE_LETTERS) for _ in range(10))


def new_token() -> str:
    """Random, not counted, so that no withdrawal or restored backup can bring one round again."""
    return secrets.token_urlsafe(9)


@dataclass(slots=True)
class Participant:
    id: int
    pseudonym: str
    code: str
    kind: Kind
    source: str
    recruit_id: str | None
    version: str
    consent: str
    consented_at: float
    step: int
    token: str
    # The token of the question that /withdraw asks, while that is open.
    leaving: str | None
    # The serials of the taps refused as bounces here, which a redelivery must not turn into answers.
    bounced: str
    # The open question was sent once, so the wait for its answer is its time on screen.
    timed: bool
    asked_at: float
    answered_at: float
    state: State

    @classmethod
    def from_row(cls, row: Any) -> Self:
        """From a row of `SELECT_PEOPLE`."""
        person = cls(*row)
        person.kind, person.state = Kind(row.kind), _load(row.state)
        return person

    def changing_columns(self) -> dict[str, object]:
        return {
            "recruit_id": self.recruit_id,
            "stage": self.state.stage.value,
            "state": _dump(self.state),
            "step": self.step,
            "token": self.token,
            "leaving": self.leaving,
            "bounced": self.bounced,
            "timed": self.timed,
            "asked_at": self.asked_at,
            "answered_at": self.answered_at,
        }


SELECT_PEOPLE = select(*(participants.c[field.name] for field in fields(Participant)))


def _dump(state: State) -> str:
    return json.dumps(state, default=lambda value: {name: getattr(value, name) for name in value.__slots__})


def _load(stored: str) -> State:
    state = json.loads(stored)
    if trial := state["trial"]:
        state["trial"] = Trial(**trial | {"shown": tuple(trial["shown"]), "accepts": tuple(trial["accepts"])})
    state["stage"], state["outcome"] = Stage(state["stage"]), state["outcome"] and Status(state["outcome"])
    return State(**state | {"history": tuple(map(tuple, state["history"]))})
