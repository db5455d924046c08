"""A person to and from their row."""

from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import select

from surveys.conversation.states import Cohort, Medium, Person, Prompt, State, Terms
from surveys.store.schema import participants

SELECT_PEOPLE = select(participants)
_STATE = TypeAdapter(State)


def from_row(row: Any) -> Person:
    return Person(
        pseudonym=row.pseudonym,
        code=row.code,
        cohort=Cohort(row.kind),
        medium=Medium(row.channel),
        version=row.version,
        consent=row.consent,
        consented_at=row.consented_at,
        terms=Terms(row.terms, row.source, row.recruit_id),
        state=_STATE.validate_json(row.state),
        prompt=Prompt(row.token, row.step, row.asked_at, row.timed),
        leaving=row.leaving,
        answered_at=row.answered_at,
        acted_at=row.acted_at,
        spent=tuple(row.spent.split()),
        id=row.id,
    )


def fixed_columns(person: Person) -> dict[str, object]:
    return {
        "pseudonym": person.pseudonym,
        "code": person.code,
        "kind": person.cohort.value,
        "channel": person.medium.value,
        "version": person.version,
        "consent": person.consent,
        "consented_at": person.consented_at,
    }


def terms_columns(person: Person) -> dict[str, object]:
    return {"terms": person.terms.version, "source": person.terms.source, "recruit_id": person.terms.recruit_id}


def changing_columns(person: Person) -> dict[str, object]:
    return {
        "stage": person.state.stage.value,
        "state": _STATE.dump_json(person.state).decode(),
        "step": person.prompt.step,
        "token": person.prompt.token,
        "timed": person.prompt.timed,
        "asked_at": person.prompt.asked_at,
        "leaving": person.leaving,
        "answered_at": person.answered_at,
        "acted_at": person.acted_at,
        "spent": " ".join(person.spent),
    }
