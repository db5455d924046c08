"""Everything stored about the study and its people, read for the export in constant memory."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, func, select

from surveys.conversation.states import Cohort, Person
from surveys.store import meta
from surveys.store import versions as stored_versions
from surveys.store.people import SELECT_PEOPLE, from_row
from surveys.store.schema import answers, consents, participants, trials, versions, withdrawals
from surveys.store.versions import Versions
from surveys.study.version import Study

PEOPLE_AT_ONCE = 100


class Answer(NamedTuple):
    stage: str
    item: int
    answer: str
    at: float
    seconds: float | None
    measured: bool
    waited: float | None
    text: str | None


@dataclass(frozen=True, slots=True)
class Record:
    person: Person
    trials: list[Any]  # rows of the trials table
    answers: dict[int | None, list[Answer]]  # by trial, in order; None for those outside any


def of_kind(table: Table, pilot: bool) -> ColumnElement[bool]:
    return table.c.kind != Cohort.REAL.value if pilot else table.c.kind == Cohort.REAL.value


class Records:
    """The real people and trials, or the pilots, in one snapshot."""

    def __init__(self, connection: Connection, pilot: bool) -> None:
        self._connection, self._pilot, self._versions = connection, pilot, Versions()

    def newest(self) -> Study | None:
        version = stored_versions.newest(self._connection, self._pilot)
        return self._versions.get(self._connection, version) if version else None

    def studies(self) -> list[Study]:
        """The versions that somebody met, oldest first."""
        met = versions.c.id.in_(select(trials.c.version).where(of_kind(trials, self._pilot)))
        agreed = versions.c.id.in_(select(participants.c.version).where(self._people()))
        found = self._connection.scalars(
            select(versions.c.id).where(met | agreed).order_by(versions.c.created_at)
        ).all()
        return [self._versions.get(self._connection, version) for version in found]

    @property
    def in_study_folder(self) -> bool:
        return self._connection.dialect.name == "sqlite"

    def study_id(self) -> str | None:
        return meta.study_id(self._connection) if meta.get(self._connection, "salt") else None

    def first_version(self) -> str | None:
        """The one in force at the first trial."""
        first = select(trials.c.version).where(of_kind(trials, self._pilot)).order_by(trials.c.started_at).limit(1)
        version: str | None = self._connection.scalar(first)
        return version

    def consents(self) -> dict[str, str]:
        given = select(consents).where(consents.c.id.in_(select(participants.c.consent).where(self._people())))
        return {row.id: row.text for row in self._connection.execute(given.order_by(consents.c.id))}

    def withdrawals(self) -> list[tuple[str, str, int]]:
        place = withdrawals.c.arm, withdrawals.c.stage
        query = select(*place, func.sum(withdrawals.c.n)).where(of_kind(withdrawals, self._pilot)).group_by(*place)
        return sorted((arm, stage, n) for arm, stage, n in self._connection.execute(query))

    def __iter__(self) -> Iterator[Record]:
        execute = self._connection.execute
        ids = self._connection.scalars(
            select(participants.c.id).where(self._people()).order_by(participants.c.id)
        ).all()
        for start in range(0, len(ids), PEOPLE_AT_ONCE):
            some = ids[start : start + PEOPLE_AT_ONCE]
            records = {
                row.id: Record(from_row(row), [], defaultdict(list))
                for row in execute(SELECT_PEOPLE.where(participants.c.id.in_(some)).order_by(participants.c.id))
            }
            theirs = select(trials).where(trials.c.participant.in_(some), of_kind(trials, self._pilot))
            for trial in execute(theirs.order_by(trials.c.participant, trials.c.number)):
                records[trial.participant].trials.append(trial)
            given = select(*answers.c["participant", "trial", "stage", "item", "answer", "answered_at"])
            given = given.add_columns(*answers.c["seconds", "measured", "waited", "text"])
            given = given.where(answers.c.participant.in_(some)).order_by(answers.c.participant, answers.c.step)
            for row in execute(given).all():
                records[row[0]].answers[row[1]].append(Answer._make(row[2:]))
            yield from records.values()

    def _people(self) -> ColumnElement[bool]:
        people = of_kind(participants, self._pilot)
        # Someone who was listed as an experimenter after enrolling has trials of both kinds.
        return (
            people | participants.c.id.in_(select(trials.c.participant).where(of_kind(trials, True)))
            if self._pilot
            else people
        )
