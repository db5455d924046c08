"""The one queue through which every channel's events reach the database.

A channel posts an event and waits. One task takes events from the queue in order, has `TurnRunner` commit them, and
only then passes each reply back. So a volunteer is never shown, and Telegram is never told, anything that a crash
could undo. Four things are added to that loop:

- Batching. A commit costs as much as about five answers, so events that arrive close together share a transaction.
- Outages. While the database is unavailable, the batch is tried again and again, and nothing is confirmed.
- Bad events. If a batch raises any other error, it is halved until the event at fault is found. That event interrupts
  its own trial, and everyone else's events go through. An error in a channel's listener is only logged.
- Plug-ins. Their decisions are made in worker processes after the commit, so a slow one holds up nobody else. The
  reader's first reply is a `Waiting` screen. The decision then comes back through the queue as an event of its own.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import count
from time import monotonic
from typing import NamedTuple

from surveys.conversation.events import Decided, Event, EventAction, PageLoaded, Reply, TrialFailed, Visitor
from surveys.conversation.screens import Waiting
from surveys.runtime.readings import ModelFailure
from surveys.runtime.turn_runner import Outcome, TurnRunner, report_failure
from surveys.runtime.workers import Request, Workers
from surveys.store.database import Unavailable

log = logging.getLogger(__name__)

BATCH_LIMIT = 200
LONGEST_RETRY_SECONDS = 2
# When many people are answering, transactions begin at least this long after one another. It is too short to notice.
GATHER_SECONDS = 0.05

# Called with the reply to an event, or with None if there is nothing to tell the person.
Listener = Callable[[Reply | None], object]


class _Posted(NamedTuple):
    event: Event
    on_reply: Listener | None
    on_decision: Listener | None


class _DecisionUnderWay(NamedTuple):
    task: asyncio.Task[None]
    # Who wants the screen that the decision leads to.
    listeners: set[Listener]


class EventQueue:
    def __init__(self, runner: TurnRunner, gather_seconds: float = GATHER_SECONDS) -> None:
        self.study, self.clock = runner.study, runner.clock
        # False while the database is unavailable.
        self.healthy = True
        self._runner, self._gather_seconds = runner, gather_seconds
        self._last_batch_at = 0.0
        self._last_batch_visitor: Visitor | None = None
        design = self.study.design
        self._workers = Workers(design.decision_seconds, design.model_workers, runner.readings_in_workers)
        # A future in the queue is resolved once every event before it is committed.
        self._queue: asyncio.Queue[_Posted | asyncio.Future[None]] = asyncio.Queue()
        # By the token of the `Waiting` screen that each decision will replace.
        self._decisions: dict[str, _DecisionUnderWay] = {}

    @property
    def waiting(self) -> int:
        """How many events are in the queue."""
        return self._queue.qsize()

    def post(self, event: Event, on_reply: Listener | None = None, on_decision: Listener | None = None) -> None:
        """Add an event. `on_reply` is called after its commit, and `on_decision` after a plug-in's decision on it."""
        self._queue.put_nowait(_Posted(event, on_reply, on_decision))

    async def ask(self, event: Event, patience: float | None = None) -> Reply | None:
        """Post an event, and return its reply. If the caller stops waiting, the event is still committed.

        The reply is the `Waiting` screen only if a plug-in takes longer than `patience` seconds to decide.
        """
        loop = asyncio.get_running_loop()
        committed: asyncio.Future[Reply | None] = loop.create_future()
        decided: asyncio.Future[Reply | None] = loop.create_future()
        self.post(event, lambda reply: None if committed.done() else committed.set_result(reply), decided.set_result)
        reply = await committed
        if reply and isinstance(reply.screen, Waiting):
            await asyncio.wait([decided], timeout=patience)
        return (decided.done() and decided.result()) or reply

    async def wait_until_committed(self) -> None:
        """Returns when every event that was posted before this call is committed, and so may be confirmed."""
        self._queue.put_nowait(done := asyncio.get_running_loop().create_future())
        await done

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Run the queue in the background for the length of an `async with` block."""
        task = asyncio.create_task(self.run())
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])

    async def run(self) -> None:
        """Process events until cancelled."""
        try:
            for arm, sample in (await self._runner.plugin_samples()).items():
                self._workers.prepare(arm, sample)
            while True:
                batch = await self._next_batch()
                if posted := [item for item in batch if isinstance(item, _Posted)]:
                    await self._process(posted)
                for item in batch:
                    if isinstance(item, asyncio.Future) and not item.done():
                        item.set_result(None)
        finally:
            # Nothing is lost by dropping a decision: it is asked for again at its reader's next event.
            for decision in self._decisions.values():
                decision.task.cancel()
            await self._workers.close()

    async def _next_batch(self) -> list[_Posted | asyncio.Future[None]]:
        batch = [await self._queue.get()]
        if isinstance(first := batch[0], _Posted):
            wait = self._last_batch_at + self._gather_seconds - monotonic()
            # If the last batch was this same person's, they are probably alone, and waiting would gather nothing.
            if wait > 0 and first.event.visitor != self._last_batch_visitor and self._queue.qsize() < BATCH_LIMIT:
                await asyncio.sleep(wait)
            # A batch that a plug-in's decision started must not make the next one wait.
            if not isinstance(first.event.action, Decided | TrialFailed):
                self._last_batch_at, self._last_batch_visitor = monotonic(), first.event.visitor
        while len(batch) < BATCH_LIMIT and not self._queue.empty():
            batch.append(self._queue.get_nowait())
        return batch

    async def _process(self, batch: list[_Posted]) -> None:
        try:
            outcomes = await self._commit([posted.event for posted in batch])
        except Exception:
            await self._isolate_bad_event(batch)
            return
        for posted, (reply, pending) in zip(batch, outcomes, strict=True):
            if pending:
                self._start_decision(*pending, posted)
            _tell(posted.on_reply, reply)

    async def _commit(self, events: list[Event]) -> list[Outcome]:
        """Commit the events, trying again for as long as the database is unavailable."""
        for failures in count():
            try:
                outcomes = await self._runner.handle(events)
                break
            except Unavailable as error:
                if failures % 30 == 0:
                    log.error("%s. Nothing is confirmed until it is back; retrying.", str(error).rstrip("."))
                self.healthy = False
                await asyncio.sleep(min(0.1 * 2 ** min(failures, 10), LONGEST_RETRY_SECONDS))
                self.clock.invalidate_timings()
        if not self.healthy:
            self.healthy = True
            log.info("The database is back.")
        return outcomes

    async def _isolate_bad_event(self, batch: list[_Posted]) -> None:
        """Find the event that made this batch fail, and replace it with one that interrupts its trial."""
        if len(batch) > 1:
            await self._process(batch[: len(batch) // 2])
            await self._process(batch[len(batch) // 2 :])
        elif isinstance((posted := batch[0]).event.action, TrialFailed):
            log.exception("Its trial could not be marked as interrupted either. The event is skipped.")
            _tell(posted.on_reply, None)
        else:
            log.exception("An event could not be processed, so its trial, if any, is interrupted.")
            await self._process([posted._replace(event=replace(posted.event, action=TrialFailed()))])

    def _start_decision(self, token: str, request: Request, posted: _Posted) -> None:
        """Ask the plug-in, unless an earlier event of this reader has already done so."""
        if token not in self._decisions:
            task = asyncio.create_task(self._decide(token, request, posted.event.visitor))
            self._decisions[token] = _DecisionUnderWay(task, set())
        if posted.on_decision:
            self._decisions[token].listeners.add(posted.on_decision)

    async def _decide(self, token: str, request: Request, visitor: Visitor) -> None:
        action: EventAction
        try:
            action = Decided(token, await self._workers.decide(request))
        except ModelFailure as failure:
            report_failure(request.trial, failure)
            action = TrialFailed(token)
        except Exception:
            log.exception("A plug-in could not be asked, so its trial is interrupted.")
            action = TrialFailed(token)

        def tell_listeners(reply: Reply | None) -> None:
            for listener in self._decisions.pop(token).listeners:
                if reply:
                    _tell(listener, reply)
                else:
                    # Another process committed a decision first. Fetch the screen that its decision led to.
                    self.post(Event(visitor, PageLoaded(), self.clock.now()), listener)

        self.post(Event(visitor, action, self.clock.now()), tell_listeners)


def _tell(listener: Listener | None, reply: Reply | None) -> None:
    """Call the listener, if there is one. Its errors must not reach the queue, which everyone else depends on."""
    try:
        if listener:
            listener(reply)
    except Exception:
        log.exception("A channel could not pass on a reply. The person's next action brings up their screen.")
