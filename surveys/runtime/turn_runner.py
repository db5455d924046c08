"""Running a batch of events through the conversation, in one database transaction.

The conversation is pure, so there are two things that it cannot do itself: draw an article and an arm, and ask a model
for the next sentence. When a person's state waits for one of these, the runner does it and feeds the result back in as
another event, within the same transaction. The exception is a plug-in, which may be slow. It is asked only after the
commit, by the event queue.
"""

import logging
import random
import secrets
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache

from hare_core.errors import InputError
from surveys.conversation import flow, turns
from surveys.conversation.context import Environment
from surveys.conversation.events import Assigned, Decided, Event, Offered, Reply, TrialFailed
from surveys.conversation.records import Erased, TrialStatusChanged
from surveys.conversation.states import Cohort, Guest, Person, Stage, Trial
from surveys.runtime.clock import Clock
from surveys.runtime.readings import KEPT_READINGS, FinishedReading, ModelFailure, ModelInputs, Readings
from surveys.runtime.workers import Request
from surveys.store import erasure
from surveys.store.database import Database, Unavailable
from surveys.store.people import StateCodec
from surveys.store.transaction import Connection, Transaction
from surveys.store.versions import Versions
from surveys.study import assignment
from surveys.study.design import PRACTICE_ARM
from surveys.study.plugins import PinnedModel, pin
from surveys.study.version import Study

log = logging.getLogger(__name__)

KEPT_GUESTS = 50_000
# Looking for idle trials goes through every open one, so it is done at most once in this share of `idle_minutes`.
IDLE_CHECK_SHARE = 0.002
# There is no 0, O, 1 or I, because people copy their code into an email by hand.
_CODE_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"


class Outcome(NamedTuple):
    """The result of one event."""

    reply: Reply | None
    # If a plug-in must now decide: the token that its decision must name, and what to ask it.
    pending: tuple[str, Request] | None = None


@dataclass(slots=True)
class _Batch:
    """One transaction under way, and the changes to the runner's memory that must wait for its commit."""

    transaction: Transaction
    environment: Environment
    outcomes: list[Outcome] = field(default_factory=list)
    guests: dict[str, Guest] = field(default_factory=dict)
    ended_readings: list[Hashable] = field(default_factory=list)


class TurnRunner:
    """Runs a study, whose version is already stored, for any number of people."""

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
        self._versions, self._states = Versions(study), StateCodec()
        self._guests: LRUCache[str, Guest] = LRUCache(KEPT_GUESTS)
        self._models: dict[tuple[str, str], PinnedModel] = {}  # by version and arm
        self._idle_checked_at: dict[Cohort, float] = {}
        # The built-in models of the readings under way.
        self._readings = Readings()
        # What a worker needs to build the model, for each reading under way with a plug-in.
        self._plugin_inputs: LRUCache[Hashable, ModelInputs] = LRUCache(KEPT_READINGS)

    async def handle(self, events: Sequence[Event]) -> list[Outcome]:
        """The outcome of each event, in order. When this returns, all of them are committed; if it raises, none is."""
        batch = await self._database.write(partial(self._run_batch, events))
        # Memory changes only now: the commit may fail.
        self._guests.update(batch.guests)
        for _, pending in batch.outcomes:
            if pending:
                self._plugin_inputs[pending[1].key] = pending[1].inputs
        for key in batch.ended_readings:
            self._plugin_inputs.pop(key, None)
        return batch.outcomes

    async def plugin_samples(self) -> dict[str, ModelInputs]:
        """For each arm that is decided in a worker, the inputs of an example reading on which to load its model."""
        design, article = self.study.design, self.study.articles[self.study.scored[0]]
        models = {arm.name: pin(arm, self.study.plugins, self._folder) for arm in design.arms}

        def with_private_files(connection: Connection) -> dict[str, PinnedModel]:
            erased_among = partial(erasure.erased_among, connection)
            return {arm: model.with_private_files(erased_among) for arm, model in models.items()}

        if any(model.files for model in models.values()):
            try:
                models = await self._database.read(with_private_files)
            except Unavailable:
                return {}  # each model is then loaded for its first reader
        return {
            arm: ModelInputs(model, article, design.budget, "", ())
            for arm, model in models.items()
            if model.runs_in_subprocess
        }

    def readings_in_workers(self) -> set[Hashable]:
        """The keys of the readings that are under way with a plug-in."""
        return set(self._plugin_inputs)

    def _run_batch(self, events: Sequence[Event], connection: Connection) -> _Batch:
        pseudonyms = {event.visitor.pseudonym for event in events}
        transaction = Transaction(connection, self._versions, self._states, pseudonyms)
        environment = Environment(
            self.study, transaction, self.clock, self._debounce, self._key, _new_token, _new_participant_code, {}
        )
        batch = _Batch(transaction, environment)
        for event in events:
            batch.outcomes.append(self._run_event(event, batch))
        transaction.flush()
        return batch

    def _run_event(self, event: Event, batch: _Batch) -> Outcome:
        pseudonym, transaction = event.visitor.pseudonym, batch.transaction
        before = transaction.people.get(pseudonym) or batch.guests.get(pseudonym) or self._guests.get(pseudonym)
        who = before = before or Guest()
        turn = turns.take(before, event, batch.environment)
        remarks, pending = turn.remarks, None
        # Store the turn. While the new state waits for an assignment or a decision, supply it and take another turn.
        while True:
            if isinstance(who, Person) and any(isinstance(each, TrialStatusChanged | Erased) for each in turn.records):
                self._readings.forget(_reading_key(who))
                batch.ended_readings.append(_reading_key(who))
            if turn.who is not who:
                who = transaction.store(turn, event.at)
            if isinstance(who, Guest) or who.state.stage not in (Stage.ASSIGNING, Stage.DECIDING):
                break
            trial = who.state.trial
            result = self._decide(who, trial, transaction) if trial else self._assign(who, event, transaction)
            if isinstance(result, Request):
                pending = who.prompt.token, result
                break
            turn = turns.take(who, Event(event.visitor, result, event.at), batch.environment)
        if isinstance(who, Guest):
            batch.guests[pseudonym] = who
        elif isinstance(before, Guest):
            # They have just enrolled. If they are ever erased, they must come back as a stranger.
            batch.guests[pseudonym] = Guest()
        return Outcome(turns.reply(before, who, remarks, event, batch.environment) if remarks else None, pending)

    def _assign(self, person: Person, event: Event, transaction: Transaction) -> Assigned | Offered:
        """The person's next trial or, if they are to pick its article first, the articles to pick from."""
        design, state, rng = self.study.design, person.state, self._rng
        if design.practice_article and not state.history:
            return Assigned(design.practice_article, PRACTICE_ARM, rng.getrandbits(31))
        unseen, offered, picked = flow.unseen_articles(state, self.study), tuple[str, ...](), None
        if state.picked in unseen:
            offered, picked = state.offered, state.picked
        elif design.choose_from:
            offered = assignment.offer(unseen, design.choose_from, rng)
            if len(offered) > 1:
                return Offered(offered)
            picked = offered[0]

        cohort, idle_seconds = turns.cohort(person, event), 60 * design.idle_minutes
        if abs(event.at - self._idle_checked_at.get(cohort, 0)) > IDLE_CHECK_SHARE * idle_seconds:
            self._idle_checked_at[cohort] = event.at
            transaction.release_idle_trials(cohort, event.at - idle_seconds)
        counts = transaction.counts(cohort)
        arms = [arm.name for arm in design.arms]
        own_arms = [arm for _, arm in state.history if arm != PRACTICE_ARM]
        article, arm = assignment.choose(design.assignment, unseen, arms, own_arms, counts, rng, picked)
        return Assigned(article, arm, rng.getrandbits(31), offered)

    def _decide(self, person: Person, trial: Trial, transaction: Transaction) -> Decided | TrialFailed | Request:
        """A built-in model's decision, or the request to send to a plug-in's worker after the commit."""
        key, token = _reading_key(person), person.prompt.token
        inputs = self._plugin_inputs.get(key)
        try:
            if not (inputs or self._readings.has(key, trial)):
                inputs = self._model_inputs(person, trial, transaction)
            if inputs and inputs.model.runs_in_subprocess:
                return Request(key, trial, inputs)
            return Decided(token, self._readings.decide(key, trial, inputs), at_once=True)
        except (InputError, ModelFailure) as failure:
            report_failure(trial, failure)
            return TrialFailed(token)

    def _model_inputs(self, person: Person, trial: Trial, transaction: Transaction) -> ModelInputs:
        study = transaction.study(str(person.state.version))
        arm = study.design.arm(trial.arm)
        if (study.version, arm.name) not in self._models:
            self._models[study.version, arm.name] = pin(arm, study.plugins, self._folder)
        model = self._models[study.version, arm.name].with_private_files(transaction.erased_among)
        earlier = tuple(
            FinishedReading(transaction.study(version).articles[read.article], read, labels)
            for version, read, labels in (transaction.earlier_readings(person) if model.looks_back else ())
        )
        budget, answers = study.design.budget_of(trial.arm), transaction.answers_for_model(person, trial)
        return ModelInputs(model, study.articles[trial.article], budget, person.code, earlier, answers, arm.sham)


def report_failure(trial: Trial, cause: object) -> None:
    log.error("A reading of %s in arm %s is interrupted: %s", trial.article, trial.arm, cause)


def _reading_key(person: Person) -> Hashable:
    """What identifies the person's current reading among the models that are kept in memory."""
    trial = person.state.trial
    return trial and (person.code, trial.order, trial.seed)


def _new_token() -> str:
    # A token is random, not a counter, so that no withdrawal or restored backup can make an old button valid again.
    return secrets.token_urlsafe(9)


def _new_participant_code() -> str:
    # The first letter keeps a spreadsheet from reading the code as a number or a date.
    return "P" + "".join(secrets.choice(_CODE_LETTERS) for _ in range(10))
