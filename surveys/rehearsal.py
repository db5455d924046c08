"""Simulated volunteers, who take the study through the real conversation and store."""

import random
import secrets
import time
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

import articles
import hare_core
from surveys.conversation import course as conversation
from surveys.conversation.course import ACCEPT, REJECT, STOP, Stage, Status, Trial
from surveys.conversation.events import Action, Event, Kind, Reply
from surveys.conversation.screens import AGREE
from surveys.hosting.clock import Clock
from surveys.hosting.host import Host
from surveys.store import versions
from surveys.store.database import Database
from surveys.study.version import Study

AT_ONCE = 200
SECONDS_PER_ANSWER = 4.0


class Volunteer:
    """Reads as the paper's noisy reader does, drawn anew for each article.

    The paper does not simulate ratings. Here coherence falls with the share of jumps between the sentences
    read, and the rest are noise around this volunteer's own leniency. They only give the plots something to show.
    """

    def __init__(self, study: Study, document: Callable[[str], hare_core.Document], rng: np.random.Generator) -> None:
        self.pseudonym = f"simulated-{secrets.token_hex(16)}"
        self.readers: dict[str, hare_core.SimulatedReader] = {}
        self._study, self._document, self._rng = study, document, rng
        self._leniency = rng.normal(0, 0.1)

    def answer(self, reply: Reply) -> str:
        if (state := reply.state) is None:
            return AGREE
        design, options = self._study.design, conversation.answers(state, self._study)
        match state.stage, state.trial:
            case Stage.TITLE, Trial(article=article):
                self.readers[article] = hare_core.draw_reader(self._document(article), self._rng)
            case Stage.READING, Trial() as trial if len(trial.shown) == self.readers[trial.article].length:
                return STOP
            case Stage.READING | Stage.LABELLING, Trial(article=article):
                return ACCEPT if self.readers[article].accepts[state.item] else REJECT
            case Stage.RATING, Trial(shown=shown):
                rating = design.ratings[state.item]
                jumps = sum(b - a > 1 for a, b in pairwise(shown)) / max(1, len(shown) - 1)
                level = 0.8 - 0.5 * jumps * (rating.name == "coherence") + self._rng.normal(self._leniency, 0.15)
                return str(rating.expect or 1 + round(min(1, max(0, level)) * (rating.points - 1)))
            case Stage.COMPREHENSION, _ if check := design.comprehension:
                return options[check.options.index(check.correct)]
            case Stage.CHOICES, _:
                return options[self._rng.integers(len(options))]
        return options[0]


class _SteppedClock(Clock):
    """Simulated volunteers answer at once; this gives them a person's pace, so that no rule excludes them."""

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

    `on_finish` is given each volunteer as they reach the goodbye.
    """
    await database.write(lambda connection: versions.register(connection, study))
    clock, rng = _SteppedClock(), np.random.default_rng(seed)
    host = Host(database, study, folder, secrets.token_bytes(32), clock=clock, rng=random.Random(seed))
    document = cache(lambda name: articles.unpack(study.articles[name].features))
    active: dict[Volunteer, Reply | None] = {}
    interrupted = 0
    while volunteers or active:
        while volunteers and len(active) < AT_ONCE:
            active[Volunteer(study, document, rng.spawn(1)[0])] = None
            volunteers -= 1
        clock.time += SECONDS_PER_ANSWER
        events = [
            Event(who.pseudonym, Action.TAP, clock.time, f"{reply.token}:{who.answer(reply)}", Kind.SIMULATED)
            if reply
            else Event(who.pseudonym, Action.START, clock.time, kind=Kind.SIMULATED)
            for who, reply in active.items()
        ]
        for who, reply in zip(list(active), await host.handle(events), strict=True):
            active[who] = reply
            interrupted += bool(reply and reply.state and reply.state.outcome is Status.INTERRUPTED)
            if not (reply and reply.screen.rows):
                del active[who]
                on_finish(who)
    return interrupted
