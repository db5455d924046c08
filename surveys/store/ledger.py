"""The reads and writes of one transaction of turns. The rows that every tap changes are written in bulk."""

import hashlib
from collections.abc import Callable, Collection
from dataclasses import asdict
from typing import TypeVar

from sqlalchemy import Connection, bindparam, case, func, insert, select, update

from surveys.conversation.course import State, Status, Trial
from surveys.conversation.events import Event, Kind
from surveys.store import erasure, tally
from surveys.store.database import Database
from surveys.store.participant import SELECT_PEOPLE, Participant, new_code, new_token
from surveys.store.schema import answers, consents, counts, participants, trials
from surveys.store.tally import Claim
from surveys.store.versions import Versions
from surveys.study.design import PRACTICE_ARM
from surveys.study.version import Study

T = TypeVar("T")

# Built once: composing a statement costs more than running it.
_PEOPLE = SELECT_PEOPLE.where(participants.c.pseudonym.in_(bindparam("pseudonyms", expanding=True)))
_SAVE = update(participants).where(participants.c.id == bindparam("person"))
_ANSWER = insert(answers)
_LABEL = select(answers.c.label).where(
    answers.c.participant == bindparam("person"), answers.c.token == bindparam("token")
)
_PROGRESS = update(trials).where(trials.c.participant == bindparam("person"), trials.c.number == bindparam("order"))
_FINISH = _PROGRESS.values(claim=case((trials.c.claim == Claim.OPEN.value, Claim.KEPT.value), else_=trials.c.claim))


class Ledger:
    def __init__(self, connection: Connection, versions: Versions, pseudonyms: Collection[str]) -> None:
        self._connection, self._versions = connection, versions
        rows = connection.execute(_PEOPLE, {"pseudonyms": list(pseudonyms)})
        self.people = {row.pseudonym: Participant.from_row(row) for row in rows}
        self._changed: dict[int, Participant] = {}
        self._answers: list[dict[str, object]] = []
        self._counts: dict[Kind, dict[tuple[str, str], int]] = {}
        self._erasures: int | None = None

    @classmethod
    async def run(
        cls,
        database: Database,
        versions: Versions,
        pseudonyms: Collection[str],
        turns: Callable[["Ledger"], T],
    ) -> T:
        def work(connection: Connection) -> T:
            ledger = cls(connection, versions, pseudonyms)
            result = turns(ledger)
            ledger._flush()
            return result

        return await database.write(work)

    def study(self, version: str) -> Study:
        return self._versions.get(self._connection, version)

    def enrolled(self, source: str) -> int:
        real = participants.c.kind == Kind.REAL.value, participants.c.source == source
        return self._connection.execute(select(func.count()).where(*real)).scalar_one()

    def erasures(self) -> int:
        if self._erasures is None:
            self._erasures = erasure.count(self._connection)
        return self._erasures

    def consent_text(self, person: Participant) -> str:
        return str(self._connection.scalar(select(consents.c.text).where(consents.c.id == person.consent)))

    def label_given(self, person: Participant, token: str) -> str | None:
        """What this person chose for an earlier question."""
        for answer in self._answers:
            if answer["token"] == token and answer["participant"] == person.id:
                return str(answer["label"])
        # Invented data can hold anything, even what PostgreSQL cannot compare.
        return self._connection.scalar(_LABEL, {"person": person.id, "token": token}) if token.isprintable() else None

    def counts(self, kind: Kind, idle_before: float) -> dict[tuple[str, str], int]:
        if kind not in self._counts:
            self._flush()
            self._counts[kind] = tally.current(self._connection, kind.value, idle_before)
        return self._counts[kind]

    def enrol(
        self, event: Event, version: str, state: State, source: str, text: str, recruit_id: str | None
    ) -> Participant:
        consent = "c" + hashlib.sha256(text.encode()).hexdigest()[:15]
        if not self._connection.scalar(select(consents.c.id).where(consents.c.id == consent)):
            self._connection.execute(insert(consents), {"id": consent, "text": text})
        person = Participant(
            id=0,
            pseudonym=event.pseudonym,
            code=new_code(),
            kind=event.kind,
            source=source,
            recruit_id=recruit_id,
            version=version,
            consent=consent,
            consented_at=event.at,
            step=0,
            token=new_token(),
            leaving=None,
            bounced="",
            timed=True,
            asked_at=event.at,
            answered_at=event.at,
            state=state,
        )
        row = asdict(person) | person.changing_columns() | {"kind": event.kind.value}
        del row["id"]
        person.id = self._connection.execute(insert(participants).returning(participants.c.id), row).scalar_one()
        self.people[person.pseudonym] = person
        return person

    def credit(self, person: Participant, source: str, recruit_id: str | None) -> None:
        """At once, so that the source's cap sees it."""
        person.source, person.recruit_id = source, recruit_id
        self._connection.execute(_SAVE, {"person": person.id, "source": source, "recruit_id": recruit_id})

    def save(self, person: Participant) -> Participant:
        """Write this person's row as it is when their turn ends. Call it after `counts`, which writes early."""
        self._changed[person.id] = person
        return person

    def record_answer(self, person: Participant, answer: str, label: str, at: float, seconds: float | None) -> None:
        state = person.state
        self._answers.append(
            {
                "participant": person.id,
                "step": person.step,
                "token": person.token,
                "trial": state.trial and state.trial.order,
                "stage": state.stage.value,
                "item": state.item,
                "answer": answer,
                "label": label,
                "answered_at": at,
                "seconds": seconds,
            }
        )

    def record_trial(self, person: Participant, kind: Kind, at: float) -> None:
        trial = person.state.trial
        assert trial
        scored = trial.arm != PRACTICE_ARM
        self._connection.execute(
            insert(trials),
            {
                "participant": person.id,
                "number": trial.order,
                "kind": kind.value,
                "version": person.state.version,
                "article": trial.article,
                "arm": trial.arm,
                "seed": trial.seed,
                "status": Status.READING.value,
                "reached": 0,
                "claim": (Claim.OPEN if scored else Claim.NONE).value,
                "after_debrief": person.state.debriefed,
                "started_at": at,
            },
        )
        if scored:
            tally.add(self._connection, counts, 1, kind=kind.value, article=trial.article, arm=trial.arm)
            known = self._counts[kind]
            known[trial.article, trial.arm] = known.get((trial.article, trial.arm), 0) + 1

    def record_progress(self, person: Participant, trial: Trial, status: Status, at: float) -> None:
        over = status in (Status.COMPLETE, Status.INTERRUPTED)
        row = {
            "status": status.value,
            "ended_by": trial.ended_by,
            "reached": trial.reached,
            "finished_at": at if over else None,
        }
        self._connection.execute(_FINISH if over else _PROGRESS, {"person": person.id, "order": trial.order, **row})

    def count_again(self, person: Participant, trial: Trial) -> None:
        """The reader of a trial that may have been released as idle is back."""
        theirs = (trials.c.participant == person.id) & (trials.c.number == trial.order)
        tally.move(self._connection, theirs & (trials.c.claim == Claim.IDLE.value), Claim.OPEN, 1)
        self._counts.clear()

    def erase(self, person: Participant) -> None:
        self._flush()
        erasure.erase(self._connection, person)
        del self.people[person.pseudonym]
        self._counts.clear()
        self._erasures = None

    def _flush(self) -> None:
        if self._answers:
            self._connection.execute(_ANSWER, self._answers)
        if self._changed:
            rows = [{"person": person.id, **person.changing_columns()} for person in self._changed.values()]
            self._connection.execute(_SAVE, rows)
        self._answers, self._changed = [], {}
