"""The database reads and writes for one batch of events.

The people in the batch are read with one query at the start. Most turns only add an answer and change a person's row,
so those two kinds of write are collected, and sent together by `flush`. Rarer writes are made at once.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import Connection, bindparam, case, insert, select, update

from surveys.conversation.context import RecordOfId
from surveys.conversation.records import (
    AnswerGiven,
    Enrolled,
    Erased,
    ReturnedFromIdle,
    TermsChanged,
    TextAdded,
    TrialBegun,
    TrialStatusChanged,
    Turn,
)
from surveys.conversation.screens import ACCEPT, STOP
from surveys.conversation.states import Cohort, Guest, Person, Stage, Trial, TrialStatus
from surveys.store import assignment_counts, erasure, people, recruits
from surveys.store.assignment_counts import Claim
from surveys.store.schema import answers, consents, participants, trials
from surveys.store.versions import Versions
from surveys.study.assignment import keys_of_trial
from surveys.study.design import PRACTICE_ARM
from surveys.study.questions import SKIP, NamedQuestion
from surveys.study.sources import Source
from surveys.study.version import Study

__all__ = ["Connection", "Transaction"]

# These statements are built once, because building one costs more than running it.
_SELECT_PEOPLE = people.SELECT_PEOPLE.where(participants.c.pseudonym.in_(bindparam("pseudonyms", expanding=True)))
_INSERT_PERSON = insert(participants).returning(participants.c.id)
_UPDATE_PERSON = update(participants).where(participants.c.id == bindparam("person"))
_INSERT_ANSWER, _INSERT_TRIAL = insert(answers), insert(trials)
_OF_PERSON = answers.c.participant == bindparam("person")
_SELECT_LABEL = select(answers.c.label).where(_OF_PERSON, answers.c.token == bindparam("token"))
_SELECT_SENTENCE_ANSWERS = (
    select(*answers.c["trial", "stage", "item", "answer", "seconds"])
    .where(_OF_PERSON, answers.c.stage.in_([Stage.READING.value, Stage.LABELLING.value]), answers.c.answer != STOP)
    .order_by(answers.c.step)
)
_SELECT_QUESTION_ANSWERS = select(*answers.c["trial", "stage", "item", "answer", "text"]).where(
    _OF_PERSON, answers.c.stage.not_in([Stage.READING.value, Stage.LABELLING.value])
)
_SELECT_ENDED_READINGS = (
    select(trials)
    .where(trials.c.participant == bindparam("person"), trials.c.ended_by.is_not(None))
    .order_by(trials.c.number)
)
_UPDATE_TRIAL = update(trials).where(trials.c.participant == bindparam("person"), trials.c.number == bindparam("order"))
_END_TRIAL = _UPDATE_TRIAL.values(
    claim=case((trials.c.claim == Claim.OPEN.value, Claim.KEPT.value), else_=trials.c.claim)
)


class Transaction:
    """It is also the conversation's `StoredData`. The caller holds the write lock, and calls `flush` at the end."""

    def __init__(
        self, connection: Connection, versions: Versions, states: people.StateCodec, pseudonyms: Collection[str]
    ) -> None:
        self._connection, self._versions, self._states = connection, versions, states
        rows = connection.execute(_SELECT_PEOPLE, {"pseudonyms": list(pseudonyms)})
        found = (people.from_row(row, states.parse) for row in rows.all())
        # Those of the pseudonyms that are enrolled, as they are after the turns stored so far.
        self.people = {person.pseudonym: person for person in found}
        self._unwritten_people: dict[int, Person] = {}
        self._unwritten_answers: list[dict[str, object]] = []
        self._counts: dict[Cohort, dict[tuple[str, str], int]] = {}
        self._stored_consents: set[str] = set()
        self._erasures: int | None = None

    def study(self, version: str) -> Study:
        return self._versions.get(self._connection, version)

    def places_taken(self, source: Source, idle_before: float) -> int:
        self.flush()  # since someone may have finished or come back earlier in this batch
        names = self._versions.names_of(self._connection, source)
        return recruits.places_taken(self._connection, names, idle_before)

    def records_of_id(self, cohort: Cohort, source: Source, recruit_id: str) -> list[RecordOfId]:
        names = self._versions.names_of(self._connection, source)
        return recruits.records_of_id(self._connection, cohort, names, recruit_id)

    def has_other_records(self, person: Person) -> bool:
        return recruits.has_other_records(self._connection, person)

    def erasures(self) -> int:
        if self._erasures is None:
            self._erasures = erasure.count(self._connection)
        return self._erasures

    def erased_among(self, codes: Collection[str]) -> set[str]:
        """Those of the participant codes whose people this study has erased."""
        return erasure.erased_among(self._connection, codes)

    def consent_text(self, person: Person) -> str:
        return str(self._connection.scalar(select(consents.c.text).where(consents.c.id == person.consent)))

    def label_given(self, person: Person, token: str) -> str | None:
        """The label of the button with which this person answered the question that had this token."""
        for answer in self._unwritten_answers:
            if answer["token"] == token and answer["participant"] == person.id:
                return str(answer["label"])
        # The token comes from the person's device, and PostgreSQL raises an error on a NUL character.
        return (
            self._connection.scalar(_SELECT_LABEL, {"person": person.id, "token": token})
            if token.isprintable()
            else None
        )

    def counts(self, cohort: Cohort) -> dict[tuple[str, str], int]:
        """The trials that assignment balances, by (article, arm)."""
        if cohort not in self._counts:
            self._counts[cohort] = assignment_counts.read(self._connection, cohort.value)
        return self._counts[cohort]

    def release_idle_trials(self, cohort: Cohort, idle_before: float) -> None:
        self.flush()
        assignment_counts.release_idle(self._connection, cohort.value, idle_before)
        self._counts.clear()

    def earlier_readings(self, person: Person) -> Iterator[tuple[str, Trial, dict[int, bool]]]:
        """The readings that the person has ended, oldest first: the version, the trial, and the labels given after."""
        if len(person.state.history) < 2:
            return
        self.flush()
        given: dict[tuple[int, str], list[tuple[Any, ...]]] = defaultdict(list)
        for number, stage, item, answer, seconds in self._connection.execute(
            _SELECT_SENTENCE_ANSWERS, {"person": person.id}
        ).all():
            given[number, stage].append((item, answer == ACCEPT, seconds))
        for row in self._connection.execute(_SELECT_ENDED_READINGS, {"person": person.id}).all():
            shown, accepts, seconds = tuple(zip(*given[row.number, Stage.READING], strict=True)) or ((), (), ())
            labels = {item: accepted for item, accepted, _ in given[row.number, Stage.LABELLING]}
            trial = Trial(
                row.number, row.article, row.arm, row.seed, shown, accepts, seconds, row.ended_by, row.reached
            )
            yield row.version, trial, labels

    def answers_for_model(self, person: Person, trial: Trial) -> dict[str, int | str]:
        """By question name, what the person answered at the start and before this trial, unless they skipped it."""
        asked = {
            (number, *key): question
            for number, version, when in (
                (None, person.version, "start"),
                (trial.order, person.state.version, "before"),
            )
            for key, question in self.study(str(version)).design.numbered_questions.items()
            if question.when == when and isinstance(question, NamedQuestion)
        }
        if not asked:
            return {}
        self.flush()
        found: dict[str, int | str] = {}
        for number, stage, item, answer, text in self._connection.execute(
            _SELECT_QUESTION_ANSWERS, {"person": person.id}
        ):
            if (question := asked.get((number, stage, item))) and answer != SKIP:
                found[question.name] = text or question.cell(answer)
        return found

    def store(self, turn: Turn, at: float) -> Person | Guest:
        """Write a turn's records and its person, and return that person, with their row's key if they just enrolled."""
        who = turn.who
        for record in turn.records:
            match record, who:
                case Erased(person), _:
                    self._erase(person)
                case Enrolled(text), Person() as person:
                    who = self._enrol(person, text)
                case TermsChanged(), Person() as person:
                    # This is written at once, so that `places_taken` counts it for the next event in the batch.
                    self._connection.execute(_UPDATE_PERSON, {"person": person.id, **people.terms_columns(person)})
                case AnswerGiven() as given, Person() as person:
                    self._unwritten_answers.append(_answer_row(person, given, at))
                case TextAdded(step, text), Person() as person:
                    self.flush()
                    comment = update(answers).where(answers.c.participant == person.id, answers.c.step == step)
                    self._connection.execute(comment.values(text=answers.c.text + f"\n{text}"))
                case TrialBegun(cohort, offered), Person() as person:
                    self._insert_trial(person, cohort, offered, at)
                case TrialStatusChanged(trial, status), Person() as person:
                    self._update_trial(person, trial, status, at)
                case ReturnedFromIdle(trial), Person() as person:
                    self._count_trial_again(person, trial)
        if isinstance(who, Person):
            self.people[who.pseudonym] = self._unwritten_people[who.id] = who
        return who

    def _enrol(self, person: Person, text: str) -> Person:
        if person.consent not in self._stored_consents:
            self._stored_consents.add(person.consent)
            if not self._connection.scalar(select(consents.c.id).where(consents.c.id == person.consent)):
                self._connection.execute(insert(consents), {"id": person.consent, "text": text})
        row = (
            people.fixed_columns(person) | people.terms_columns(person) | people.changing_columns(person, self._states)
        )
        added = self._connection.execute(_INSERT_PERSON, row)
        return person._replace(id=added.scalar_one())

    def _insert_trial(self, person: Person, cohort: Cohort, offered: tuple[str, ...], at: float) -> None:
        trial = person.state.trial
        assert trial
        scored = trial.arm != PRACTICE_ARM
        self._connection.execute(
            _INSERT_TRIAL,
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
                "offered": ";".join(offered) or None,
            },
        )
        if scored:
            assignment_counts.count_trial(self._connection, cohort.value, trial.article, trial.arm, trial.order, 1)
            known = self._counts.get(cohort, {})
            for article in keys_of_trial(trial.article, trial.order):
                known[article, trial.arm] = known.get((article, trial.arm), 0) + 1

    def _update_trial(self, person: Person, trial: Trial, status: TrialStatus, at: float) -> None:
        over = status in (TrialStatus.COMPLETE, TrialStatus.INTERRUPTED)
        row = {
            "status": status.value,
            "ended_by": trial.ended_by,
            "reached": trial.reached,
            "finished_at": at if over else None,
        }
        self._connection.execute(
            _END_TRIAL if over else _UPDATE_TRIAL, {"person": person.id, "order": trial.order, **row}
        )

    def _count_trial_again(self, person: Person, trial: Trial) -> None:
        theirs = (trials.c.participant == person.id) & (trials.c.number == trial.order)
        assignment_counts.set_claim(self._connection, theirs & (trials.c.claim == Claim.IDLE.value), Claim.OPEN, 1)
        self._counts.clear()

    def _erase(self, person: Person) -> None:
        self.flush()
        erasure.erase(self._connection, person)
        del self.people[person.pseudonym]
        self._counts.clear()
        self._erasures = None

    def flush(self) -> None:
        """Write the collected answers and people."""
        if self._unwritten_answers:
            self._connection.execute(_INSERT_ANSWER, self._unwritten_answers)
        if self._unwritten_people:
            rows = [
                {"person": person.id, **people.changing_columns(person, self._states)}
                for person in self._unwritten_people.values()
            ]
            self._connection.execute(_UPDATE_PERSON, rows)
        self._unwritten_answers, self._unwritten_people = [], {}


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
