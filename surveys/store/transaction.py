"""The reads and writes of one transaction of turns. The rows that every answer changes are written in bulk."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar

from sqlalchemy import Connection, bindparam, case, func, insert, select, update

from surveys.conversation.records import (
    AnswerGiven,
    Enrolled,
    Erased,
    ReturnedFromIdle,
    TermsChanged,
    TrialBegun,
    TrialStatusChanged,
    Turn,
)
from surveys.conversation.screens import ACCEPT, STOP
from surveys.conversation.states import Cohort, Guest, Person, Stage, Trial, TrialStatus
from surveys.store import assignment_counts, erasure, people
from surveys.store.assignment_counts import Claim
from surveys.store.database import Database
from surveys.store.schema import answers, consents, counts, participants, trials
from surveys.store.versions import Versions
from surveys.study.design import PRACTICE_ARM
from surveys.study.sources import Source
from surveys.study.version import Study

T = TypeVar("T")

# Built once: composing a statement costs more than running it.
_PEOPLE = people.SELECT_PEOPLE.where(participants.c.pseudonym.in_(bindparam("pseudonyms", expanding=True)))
_SAVE = update(participants).where(participants.c.id == bindparam("person"))
_ANSWER = insert(answers)
_THEIRS = answers.c.participant == bindparam("person")
_LABEL = select(answers.c.label).where(_THEIRS, answers.c.token == bindparam("token"))
_VERDICTS = (
    select(*answers.c["trial", "stage", "item", "answer", "seconds"])
    .where(_THEIRS, answers.c.stage.in_([Stage.READING.value, Stage.LABELLING.value]), answers.c.answer != STOP)
    .order_by(answers.c.step)
)
_READ = (
    select(trials)
    .where(trials.c.participant == bindparam("person"), trials.c.ended_by.is_not(None))
    .order_by(trials.c.number)
)
_PROGRESS = update(trials).where(trials.c.participant == bindparam("person"), trials.c.number == bindparam("order"))
_FINISH = _PROGRESS.values(claim=case((trials.c.claim == Claim.OPEN.value, Claim.KEPT.value), else_=trials.c.claim))


class Transaction:
    def __init__(self, connection: Connection, versions: Versions, pseudonyms: Collection[str]) -> None:
        self._connection, self._versions = connection, versions
        rows = connection.execute(_PEOPLE, {"pseudonyms": list(pseudonyms)})
        self.people = {person.pseudonym: person for person in map(people.from_row, rows.all())}
        self._changed: dict[int, Person] = {}
        self._answers: list[dict[str, object]] = []
        self._counts: dict[Cohort, dict[tuple[str, str], int]] = {}
        self._erasures: int | None = None

    @classmethod
    async def run(
        cls, database: Database, versions: Versions, pseudonyms: Collection[str], turns: Callable[["Transaction"], T]
    ) -> T:
        def work(connection: Connection) -> T:
            transaction = cls(connection, versions, pseudonyms)
            result = turns(transaction)
            transaction._flush()
            return result

        return await database.write(work)

    def study(self, version: str) -> Study:
        return self._versions.get(self._connection, version)

    def places_taken(self, source: Source) -> int:
        names = self._versions.names_of(self._connection, source)
        real = participants.c.kind == Cohort.REAL.value, participants.c.source.in_(names)
        return self._connection.execute(select(func.count()).where(*real)).scalar_one()

    def erasures(self) -> int:
        if self._erasures is None:
            self._erasures = erasure.count(self._connection)
        return self._erasures

    def consent_text(self, person: Person) -> str:
        return str(self._connection.scalar(select(consents.c.text).where(consents.c.id == person.consent)))

    def label_given(self, person: Person, token: str) -> str | None:
        """What this person chose for an earlier question."""
        for answer in self._answers:
            if answer["token"] == token and answer["participant"] == person.id:
                return str(answer["label"])
        # Invented data can hold anything, even what PostgreSQL cannot compare.
        return self._connection.scalar(_LABEL, {"person": person.id, "token": token}) if token.isprintable() else None

    def counts(self, cohort: Cohort, idle_before: float) -> dict[tuple[str, str], int]:
        if cohort not in self._counts:
            self._flush()
            self._counts[cohort] = assignment_counts.current(self._connection, cohort.value, idle_before)
        return self._counts[cohort]

    def earlier_readings(self, person: Person) -> Iterator[tuple[str, Trial, dict[int, bool]]]:
        """Those that they finished, oldest first: the version, the trial, and the labels given after it."""
        if len(person.state.history) < 2:
            return
        self._flush()
        given: dict[tuple[int, str], list[tuple[Any, ...]]] = defaultdict(list)
        for number, stage, item, answer, seconds in self._connection.execute(_VERDICTS, {"person": person.id}).all():
            given[number, stage].append((item, answer == ACCEPT, seconds))
        for row in self._connection.execute(_READ, {"person": person.id}).all():
            shown, accepts, seconds = tuple(zip(*given[row.number, Stage.READING], strict=True)) or ((), (), ())
            labels = {item: accepted for item, accepted, _ in given[row.number, Stage.LABELLING]}
            trial = Trial(
                row.number, row.article, row.arm, row.seed, shown, accepts, seconds, row.ended_by, row.reached
            )
            yield row.version, trial, labels

    def keep(self, turn: Turn, at: float) -> Person | Guest:
        """Store what a turn returned. Of a guest, that is nothing but an erasure."""
        who = turn.who
        for record in turn.records:
            match record, who:
                case Erased(person), _:
                    self._erase(person)
                case Enrolled(text), Person() as person:
                    who = self._enrol(person, text)
                case TermsChanged(), Person() as person:
                    # At once, so that the source's cap sees it.
                    self._connection.execute(_SAVE, {"person": person.id, **people.terms_columns(person)})
                case AnswerGiven() as given, Person() as person:
                    self._answers.append(_answer_row(person, given, at))
                case TrialBegun(cohort), Person() as person:
                    self._begin(person, cohort, at)
                case TrialStatusChanged(trial, status), Person() as person:
                    self._move(person, trial, status, at)
                case ReturnedFromIdle(trial), Person() as person:
                    self._count_again(person, trial)
        if isinstance(who, Person):
            self.people[who.pseudonym] = self._changed[who.id] = who
        return who

    def _enrol(self, person: Person, text: str) -> Person:
        if not self._connection.scalar(select(consents.c.id).where(consents.c.id == person.consent)):
            self._connection.execute(insert(consents), {"id": person.consent, "text": text})
        row = people.fixed_columns(person) | people.terms_columns(person) | people.changing_columns(person)
        added = self._connection.execute(insert(participants).returning(participants.c.id), row)
        return person._replace(id=added.scalar_one())

    def _begin(self, person: Person, cohort: Cohort, at: float) -> None:
        trial = person.state.trial
        assert trial
        scored = trial.arm != PRACTICE_ARM
        self._connection.execute(
            insert(trials),
            {
                "participant": person.id,
                "number": trial.order,
                "kind": cohort.value,
                "version": person.state.version,
                "article": trial.article,
                "arm": trial.arm,
                "seed": trial.seed,
                "status": TrialStatus.READING.value,
                "reached": 0,
                "claim": (Claim.OPEN if scored else Claim.NONE).value,
                "after_debrief": person.state.debriefed,
                "started_at": at,
            },
        )
        if scored:
            assignment_counts.add(self._connection, counts, 1, kind=cohort.value, article=trial.article, arm=trial.arm)
            known = self._counts[cohort]
            known[trial.article, trial.arm] = known.get((trial.article, trial.arm), 0) + 1

    def _move(self, person: Person, trial: Trial, status: TrialStatus, at: float) -> None:
        over = status in (TrialStatus.COMPLETE, TrialStatus.INTERRUPTED)
        row = {
            "status": status.value,
            "ended_by": trial.ended_by,
            "reached": trial.reached,
            "finished_at": at if over else None,
        }
        self._connection.execute(_FINISH if over else _PROGRESS, {"person": person.id, "order": trial.order, **row})

    def _count_again(self, person: Person, trial: Trial) -> None:
        theirs = (trials.c.participant == person.id) & (trials.c.number == trial.order)
        assignment_counts.move(self._connection, theirs & (trials.c.claim == Claim.IDLE.value), Claim.OPEN, 1)
        self._counts.clear()

    def _erase(self, person: Person) -> None:
        self._flush()
        erasure.erase(self._connection, person)
        del self.people[person.pseudonym]
        self._counts.clear()
        self._erasures = None

    def _flush(self) -> None:
        if self._answers:
            self._connection.execute(_ANSWER, self._answers)
        if self._changed:
            rows = [{"person": person.id, **people.changing_columns(person)} for person in self._changed.values()]
            self._connection.execute(_SAVE, rows)
        self._answers, self._changed = [], {}


def _answer_row(person: Person, given: AnswerGiven, at: float) -> dict[str, object]:
    state = given.state
    return {
        "participant": person.id,
        "step": given.prompt.step,
        "token": given.prompt.token,
        "trial": state.trial and state.trial.order,
        "stage": state.stage.value,
        "item": state.item,
        "answer": given.answer,
        "label": given.label,
        "text": given.text,
        "answered_at": at,
        "seconds": given.seconds,
        "measured": given.measured,
        "waited": state.waited,
    }
