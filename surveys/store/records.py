"""Reading everything that the export needs. People are read in batches, so a large study takes little memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, Table, func, select

from surveys.conversation.states import Cohort, Person, TrialStatus
from surveys.store import meta
from surveys.store import versions as stored_versions
from surveys.store.people import SELECT_PEOPLE, from_row
from surveys.store.schema import answers, consents, participants, trials, versions, withdrawals
from surveys.store.versions import Versions
from surveys.study.design import PRACTICE_ARM
from surveys.study.version import Study, redact_secrets

PEOPLE_PER_BATCH = 100


class Answer(NamedTuple):
    """Part of a row of the answers table. schema.py says what the columns hold; `at` is answered_at."""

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
    """Everything stored about one person."""

    person: Person
    trials: list[Any]  # rows of the trials table
    answers: dict[int | None, list[Answer]]  # in order, by the trial's number; None for answers outside a trial
    is_repeat: bool  # see `repeats`

    @property
    def scored_trials(self) -> list[Any]:
        """Their trials, without the practice article."""
        return [trial for trial in self.trials if trial.arm != PRACTICE_ARM]


def in_cohort(table: Table, pilot: bool) -> ColumnElement[bool]:
    """The condition for a table's rows of real volunteers or, with `pilot`, of pilots and simulated people."""
    return table.c.kind != Cohort.REAL.value if pilot else table.c.kind == Cohort.REAL.value


def repeats(pilot: bool) -> Select[int]:
    """The query for the participants who do not count, because another record of their recruiting id does.

    The record that counts is the one with the most complete trials, or the earliest of those.
    """
    group, people = participants.c.recruit_group, in_cohort(participants, pilot)
    shared_groups = select(group).where(people, group.is_not(None)).group_by(group).having(func.count() > 1)
    is_complete = (trials.c.status == TrialStatus.COMPLETE.value) & (trials.c.arm != PRACTICE_ARM)
    complete = select(func.count()).where(trials.c.participant == participants.c.id, is_complete).scalar_subquery()
    rank = func.row_number().over(partition_by=group, order_by=(complete.desc(), participants.c.id))
    ranked = select(participants.c.id, rank.label("rank")).where(people, group.in_(shared_groups)).subquery()
    return select(ranked.c.id).where(ranked.c.rank > 1)


class Records:
    """The stored data of either the real volunteers or the pilots. Iterating gives a `Record` for each person."""

    def __init__(self, connection: Connection, pilot: bool) -> None:
        self._connection, self.pilot = connection, pilot
        # All versions are read, as a newer one may tell which of an older one's parameters were secrets.
        load = partial(Versions().get, connection)
        stored = map(load, connection.scalars(select(versions.c.id)).all())
        self._studies = {study.version: study for study in redact_secrets(stored)}

    def study(self, version: str) -> Study:
        """A stored version of the study, less any secret among its arms' parameters."""
        return self._studies[version]

    def newest(self) -> Study | None:
        """The newest version of the study."""
        version = stored_versions.newest(self._connection, self.pilot)
        return self.study(version) if version else None

    def studies(self) -> list[Study]:
        """The versions under which somebody consented or began a trial, oldest first."""
        has_trial = versions.c.id.in_(select(trials.c.version).where(in_cohort(trials, self.pilot)))
        has_consent = versions.c.id.in_(select(participants.c.version).where(self._people()))
        query = select(versions.c.id).where(has_trial | has_consent).order_by(versions.c.created_at)
        return [self.study(version) for version in self._connection.scalars(query).all()]

    @property
    def in_study_folder(self) -> bool:
        """Whether the database is a file in the study folder, and so certainly belongs to that folder's study."""
        return self._connection.dialect.name == "sqlite"

    def study_id(self) -> str | None:
        """The study's random id, or None if the database has none yet."""
        return meta.study_id(self._connection) if meta.get(self._connection, "salt") else None

    def first_version(self) -> str | None:
        """The id of the version under which the first trial began."""
        first = select(trials.c.version).where(in_cohort(trials, self.pilot)).order_by(trials.c.started_at).limit(1)
        version: str | None = self._connection.scalar(first)
        return version

    def consents(self) -> dict[str, str]:
        """The consent texts that people agreed to, by id."""
        given = select(consents).where(consents.c.id.in_(select(participants.c.consent).where(self._people())))
        return {row.id: row.text for row in self._connection.execute(given.order_by(consents.c.id))}

    def withdrawals(self) -> list[tuple[str, str, int]]:
        """How many people were erased, as sorted (arm, stage, count)."""
        place = withdrawals.c.arm, withdrawals.c.stage
        query = select(*place, func.sum(withdrawals.c.n)).where(in_cohort(withdrawals, self.pilot)).group_by(*place)
        return sorted((arm, stage, n) for arm, stage, n in self._connection.execute(query))

    def __iter__(self) -> Iterator[Record]:
        query = select(participants.c.id).where(self._people()).order_by(participants.c.id)
        ids = self._connection.scalars(query).all()
        repeat_ids = set(self._connection.scalars(repeats(self.pilot)))
        for start in range(0, len(ids), PEOPLE_PER_BATCH):
            yield from self._read_batch(ids[start : start + PEOPLE_PER_BATCH], repeat_ids)

    def _read_batch(self, ids: Sequence[int], repeat_ids: set[int]) -> Iterable[Record]:
        execute = self._connection.execute
        people = SELECT_PEOPLE.where(participants.c.id.in_(ids)).order_by(participants.c.id)
        records = {
            row.id: Record(from_row(row), [], defaultdict(list), row.id in repeat_ids) for row in execute(people)
        }

        their_trials = select(trials).where(trials.c.participant.in_(ids), in_cohort(trials, self.pilot))
        for trial in execute(their_trials.order_by(trials.c.participant, trials.c.number)):
            records[trial.participant].trials.append(trial)

        fields = answers.c["stage", "item", "answer", "answered_at", "seconds", "measured", "waited", "text"]
        their_answers = select(answers.c.participant, answers.c.trial, *fields).where(answers.c.participant.in_(ids))
        for row in execute(their_answers.order_by(answers.c.participant, answers.c.step)).all():
            participant, number = row[:2]
            records[participant].answers[number].append(Answer._make(row[2:]))
        return records.values()

    def _people(self) -> ColumnElement[bool]:
        """The condition for the rows of the participants table that belong in these records."""
        people = in_cohort(participants, self.pilot)
        if not self.pilot:
            return people
        # A real volunteer who was listed as an experimenter after enrolling has pilot trials too.
        return people | participants.c.id.in_(select(trials.c.participant).where(in_cohort(trials, pilot=True)))
