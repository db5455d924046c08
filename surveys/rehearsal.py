"""Simulated volunteers, who take the study through the real conversation, models and store."""

import asyncio
import random
import secrets
import time
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np

import hare_core
from surveys.conversation.events import Answered, Event, EventAction, LinkOpened, Reply, Typed, Visitor
from surveys.conversation.screens import ACCEPT, REJECT, STOP
from surveys.conversation.states import ChannelKind, Cohort, Stage, Trial, TrialStatus
from surveys.runtime.clock import Clock
from surveys.runtime.event_queue import EventQueue
from surveys.runtime.turn_runner import TurnRunner
from surveys.store import versions
from surveys.store.database import Database
from surveys.study.questions import Question, Quiz, ScaleQuestion, TextQuestion
from surveys.study.version import Study

# How many volunteers take part at the same time. In each round, each of them answers one screen.
AT_ONCE = 200
# The clock moves on by this much after each round of answers. No answer takes longer.
SECONDS_PER_ROUND = 30.0
COMMENT = "A simulated comment."


class Volunteer:
    """A simulated volunteer. For each article they get new interests, drawn as for the paper's noisy reader.

    The paper simulates nothing else. Here coherence falls with the share of jumps between the sentences read, other
    ratings are noise around this volunteer's own leniency, a quiz goes better the more was read, and a wanted
    sentence takes a little longer. All that only gives the plots something to show.
    """

    def __init__(self, study: Study, document: Callable[[str], hare_core.Document], rng: np.random.Generator) -> None:
        self.visitor = Visitor(f"simulated-{secrets.token_hex(16)}", ChannelKind.REHEARSAL, Cohort.SIMULATED)
        self.readers: dict[str, hare_core.SimulatedReader] = {}
        self._study, self._document, self._rng = study, document, rng
        self._leniency = rng.normal(0, 0.1)

    def respond(self, reply: Reply) -> tuple[EventAction, float]:
        """What the volunteer does on this screen, and how many seconds it takes them."""
        state, choice, seconds = reply.state, reply.screen.options[0].choice, 4.0
        if state and (question := self._study.design.question(state.stage, state.item)):
            if isinstance(question, TextQuestion):
                return Typed(COMMENT, reply.token), seconds
            choice = self._answer_question(question, state.trial)
        elif state and state.stage is Stage.PICKING:
            choice = reply.screen.options[self._rng.integers(len(state.offered))].choice
        elif state and state.trial and state.stage is Stage.TITLE:
            self.readers[state.trial.article] = hare_core.draw_reader(self._document(state.trial.article), self._rng)
        elif state and state.trial and state.stage in (Stage.READING, Stage.LABELLING):
            choices = [option.choice for option in reply.screen.options]
            choice, seconds = self._answer_sentence(state.item, state.trial, choices)
        return Answered(reply.token, choice), seconds

    def _answer_sentence(self, position: int, trial: Trial, choices: list[str]) -> tuple[str, float]:
        reader = self.readers[trial.article]
        wanted, length = reader.accepts[position], self._study.articles[trial.article].lengths[position]
        seconds = min((1.5 + length / 40) * self._rng.lognormal(0.1 if wanted else -0.1, 0.25), SECONDS_PER_ROUND)
        if STOP in choices and len(trial.shown) == reader.length:
            return STOP, seconds
        verdict = ACCEPT if wanted else REJECT
        # Where the feedback has no button for this verdict, the first button moves on.
        return verdict if verdict in choices else choices[0], seconds

    def _answer_question(self, question: Question, trial: Trial | None) -> str:
        shown = trial.shown if trial else ()
        knows_answer = question.right_answer is not None
        if isinstance(question, Quiz):
            knows_answer = self._rng.random() * len(self._study.articles[question.article].sentences) < len(shown)
        if knows_answer:
            return str(question.right_answer)
        if isinstance(question, ScaleQuestion):
            jumps = sum(b - a > 1 for a, b in pairwise(shown)) / max(1, len(shown) - 1)
            level = 0.8 - 0.5 * jumps * (question.column == "coherence") + self._rng.normal(self._leniency, 0.15)
            return question.answers[round(min(1, max(0, level)) * (question.points - 1))]
        return question.answers[self._rng.integers(len(question.answers))]


class _SteppedClock(Clock):
    """A clock that the rehearsal moves. With real time, `min_median_seconds` would exclude every simulated trial."""

    def __init__(self) -> None:
        super().__init__()
        self.time = time.time()

    def now(self) -> float:
        return self.time


async def rehearse(
    database: Database,
    study: Study,
    folder: Path,
    volunteers: int,
    seed: int | None = None,
    on_finish: Callable[[Volunteer], object] = lambda volunteer: None,
) -> int:
    """Store simulated pilots, and return how many of their trials were interrupted.

    `on_finish` is given each volunteer when they reach the last screen.
    """
    await database.write(lambda connection: versions.register(connection, study, Cohort.SIMULATED))
    clock, rng = _SteppedClock(), np.random.default_rng(seed)
    runner = TurnRunner(database, study, folder, secrets.token_bytes(32), clock=clock, rng=random.Random(seed))
    event_queue = EventQueue(runner, gather_seconds=0)
    document = lru_cache(maxsize=128)(lambda name: study.articles[name].document())
    active: dict[Volunteer, Reply | None] = {}
    interrupted = set()
    async with event_queue.running():
        while volunteers or active:
            while volunteers and len(active) < AT_ONCE:
                active[Volunteer(study, document, rng.spawn(1)[0])] = None
                volunteers -= 1
            responses = {who: who.respond(reply) if reply else (LinkOpened(), 0.0) for who, reply in active.items()}
            events = [Event(who.visitor, action, clock.time + seconds) for who, (action, seconds) in responses.items()]
            clock.time += SECONDS_PER_ROUND
            for who, reply in zip(responses, await asyncio.gather(*map(event_queue.ask, events)), strict=True):
                active[who] = reply
                if reply and reply.state and reply.state.outcome is TrialStatus.INTERRUPTED:
                    interrupted.add((who.visitor, len(reply.state.history)))
                if not (reply and reply.screen.options):
                    del active[who]
                    on_finish(who)
    return len(interrupted)
