"""A transaction of turns: the conversation takes each event, and the host supplies what it then waits for."""

import hashlib
import hmac
import logging
import random
import secrets
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache

from hare_core.errors import InputError
from surveys.conversation import flow, turns
from surveys.conversation.events import Assigned, Decided, Event, EventAction, Reply, TrialFailed
from surveys.conversation.records import Erased, TrialStatusChanged
from surveys.conversation.states import Guest, Person, Stage, Trial
from surveys.runtime import assignment
from surveys.runtime.clock import Clock
from surveys.runtime.readings import KEPT_READINGS, Earlier, ModelFailure, ModelInputs, Readings
from surveys.runtime.workers import Request
from surveys.store.database import Database
from surveys.store.transaction import Transaction
from surveys.store.versions import Versions
from surveys.study.design import PRACTICE_ARM
from surveys.study.plugins import pin
from surveys.study.sources import Source
from surveys.study.version import Study

log = logging.getLogger(__name__)

KEPT_GUESTS = 50_000
# No 0, O, 1 or I, as people copy their code into an email.
_CODE_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"


class Outcome(NamedTuple):
    reply: Reply | None
    # What a plug-in must now decide, and the token that its decision must name.
    pending: tuple[str, Request] | None = None


class TurnRunner:
    """Runs a registered study for any number of people. Nothing is returned before its commit."""

    def __init__(
        self,
        database: Database,
        study: Study,
        folder: Path,
        key: bytes,
        debounce: float = 0.0,
        clock: Clock | None = None,
        rng: random.Random | None = None,
    ) -> None:
        self.study, self.clock = study, clock or Clock()
        self._database, self._folder, self._key, self._debounce = database, folder, key, debounce
        self._rng = rng or secrets.SystemRandom()
        self._versions, self._readings = Versions(study), Readings()
        self._guests: LRUCache[str, Guest] = LRUCache(KEPT_GUESTS)
        self._openings: LRUCache[Hashable, ModelInputs] = LRUCache(KEPT_READINGS)

    async def handle(self, events: Sequence[Event]) -> list[Outcome]:
        """All the events in one durable transaction, in order."""

        def work(transaction: Transaction) -> tuple[list[Outcome], _Outside]:
            environment = _Outside(self.study, self._debounce, self.clock, self._key, transaction)
            return [self._turn(event, environment) for event in events], environment

        pseudonyms = {event.visitor.pseudonym for event in events}
        outcomes, environment = await Transaction.run(self._database, self._versions, pseudonyms, work)
        # Here and not in `work`, which may run in another thread while `readings_in_workers` is asked.
        self._guests.update(environment.guests)
        self._openings.update((pending[1].key, pending[1].opening) for _, pending in outcomes if pending)
        for key in environment.ended:
            self._openings.pop(key, None)
        return outcomes

    def samples(self) -> dict[str, ModelInputs]:
        """For each arm that is decided in a worker, a reading on which to load its model."""
        design, article = self.study.design, self.study.articles[self.study.scored[0]]
        models = {arm.name: pin(arm, self.study.plugins, self._folder) for arm in design.arms}
        return {
            arm: ModelInputs(model, article, design.budget, "", ())
            for arm, model in models.items()
            if model.runs_in_subprocess
        }

    def readings_in_workers(self) -> set[Hashable]:
        """The keys of those under way in workers."""
        return set(self._openings)

    def _turn(self, event: Event, environment: "_Outside") -> Outcome:
        pseudonym, transaction = event.visitor.pseudonym, environment.transaction
        before = (
            transaction.people.get(pseudonym)
            or environment.guests.get(pseudonym)
            or self._guests.get(pseudonym, Guest())
        )
        turn = turns.take(before, event, environment)
        who, remarks, need = before, turn.remarks, None
        while True:
            if isinstance(who, Person) and any(
                isinstance(record, TrialStatusChanged | Erased) for record in turn.records
            ):
                self._readings.forget(_reading(who))
                environment.ended.append(_reading(who))
            who = transaction.keep(turn, event.at) if turn.who is not who else who
            need = self._supply(who, event, transaction) if isinstance(who, Person) else None
            if need is None or isinstance(need, Request):
                break
            turn = turns.take(who, Event(event.visitor, need, event.at), environment)
        if isinstance(who, Guest):
            environment.guests[pseudonym] = who
        elif isinstance(before, Guest):
            environment.guests[pseudonym] = Guest()
        reply = turns.reply(before, who, remarks, event, environment) if remarks else None
        return Outcome(reply, (who.prompt.token, need) if need and isinstance(who, Person) else None)

    def _supply(self, person: Person, event: Event, transaction: Transaction) -> EventAction | Request | None:
        """What the conversation waits for, or the request that will bring it after the commit."""
        if person.state.stage is Stage.ASSIGNING:
            return self._assign(person, event, transaction)
        if person.state.stage is Stage.DECIDING and person.state.trial:
            return self._decide(person, person.state.trial, transaction)
        return None

    def _assign(self, person: Person, event: Event, transaction: Transaction) -> Assigned:
        design, state = self.study.design, person.state
        counts = transaction.counts(turns.cohort(person, event), idle_before=event.at - 60 * design.idle_minutes)
        if design.practice_article and not state.history:
            article, arm = design.practice_article, PRACTICE_ARM
        else:
            article, arm = assignment.choose(
                flow.unseen(state, self.study),
                [arm.name for arm in design.arms],
                [arm for _, arm in state.history],
                counts,
                self._rng,
                balanced=design.assignment == "balanced",
            )
        return Assigned(article, arm, self._rng.getrandbits(31))

    def _decide(self, person: Person, trial: Trial, transaction: Transaction) -> Decided | TrialFailed | Request:
        key, token = _reading(person), person.prompt.token
        opening = self._openings.get(key)
        try:
            if not (opening or self._readings.has(key, trial)):
                opening = self._opening(person, trial, transaction)
            if not (opening and opening.model.runs_in_subprocess):
                return Decided(token, self._readings.decide(key, trial, opening), at_once=True)
        except (InputError, ModelFailure) as failure:
            report_failure(trial, failure)
            return TrialFailed(token)
        return Request(key, trial, opening)

    def _opening(self, person: Person, trial: Trial, transaction: Transaction) -> ModelInputs:
        study = transaction.study(str(person.state.version))
        model = pin(study.design.arm(trial.arm), study.plugins, self._folder)
        earlier = tuple(
            Earlier(transaction.study(version).articles[read.article], read, labels)
            for version, read, labels in (transaction.earlier_readings(person) if model.looks_back else ())
        )
        return ModelInputs(
            model, study.articles[trial.article], study.design.budget_of(trial.arm), person.code, earlier
        )


def report_failure(trial: Trial, cause: object) -> None:
    log.error("A reading of %s in arm %s is interrupted: %s", trial.article, trial.arm, cause)


def _reading(person: Person) -> Hashable:
    trial = person.state.trial
    return trial and (person.code, trial.order, trial.seed)


@dataclass(slots=True)
class _Outside:
    """The conversation's `Environment`, for the length of one transaction."""

    newest: Study
    debounce: float
    clock: Clock
    key: bytes
    transaction: Transaction
    guests: dict[str, Guest] = field(default_factory=dict)
    ended: list[Hashable] = field(default_factory=list)

    def now(self) -> float:
        return self.clock.now()

    def elapsed(self, start: float, end: float) -> float | None:
        return self.clock.elapsed(start, end)

    def new_token(self) -> str:
        # Random, not counted, so that no withdrawal or restored backup can bring one round again.
        return secrets.token_urlsafe(9)

    def new_code(self) -> str:
        # The first letter keeps a spreadsheet from reading it as a number or a date.
        return "P" + "".join(secrets.choice(_CODE_LETTERS) for _ in range(10))

    def sign(self, subject: str, text: str) -> str:
        return hmac.new(
            self.key, f"{subject} {self.transaction.erasures()} {text}".encode(), hashlib.sha256
        ).hexdigest()[:16]

    def study(self, version: str) -> Study:
        return self.transaction.study(version)

    def places_taken(self, source: Source) -> int:
        return self.transaction.places_taken(source)

    def consent_text(self, person: Person) -> str:
        return self.transaction.consent_text(person)

    def label_given(self, person: Person, token: str) -> str | None:
        return self.transaction.label_given(person, token)
