"""The queue that every channel feeds. Events that arrive together share a transaction, and wait for its commit."""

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
# A transaction costs as much as five answers, so in a crowd they begin at least this far apart. Nobody can feel it.
GATHER_SECONDS = 0.05

# Given None if there is nothing to tell the person.
Listener = Callable[[Reply | None], object]


class _Posted(NamedTuple):
    event: Event
    on_reply: Listener | None
    on_decision: Listener | None


class EventQueue:
    def __init__(self, runner: TurnRunner, gather_seconds: float = GATHER_SECONDS) -> None:
        self.study, self.clock, self.healthy = runner.study, runner.clock, True
        self._runner, self._gather_seconds = runner, gather_seconds
        self._last: tuple[float, Visitor | None] = 0.0, None
        self._workers = Workers(
            self.study.design.decision_seconds, self.study.design.model_workers, runner.readings_in_workers
        )
        # A future in the queue is resolved once everything before it is committed.
        self._queue: asyncio.Queue[_Posted | asyncio.Future[None]] = asyncio.Queue()
        # By the token of each decision under way: its task, and who wants the screen that it leads to.
        self._deciding: dict[str, tuple[asyncio.Task[None], set[Listener]]] = {}

    @property
    def waiting(self) -> int:
        return self._queue.qsize()

    def post(self, event: Event, on_reply: Listener | None = None, on_decision: Listener | None = None) -> None:
        """`on_reply` is called after the commit. If a plug-in is then deciding, `on_decision` gets the next screen."""
        self._queue.put_nowait(_Posted(event, on_reply, on_decision))

    async def ask(self, event: Event, patience: float | None = None) -> Reply | None:
        """The reply. It is the `Waiting` screen only if a plug-in takes longer than `patience` seconds.

        If the caller stops waiting, the event is still committed.
        """
        loop = asyncio.get_running_loop()
        first: asyncio.Future[Reply | None] = loop.create_future()
        second: asyncio.Future[Reply | None] = loop.create_future()
        self.post(event, lambda reply: None if first.done() else first.set_result(reply), second.set_result)
        reply = await first
        if reply and isinstance(reply.screen, Waiting) and (await asyncio.wait([second], timeout=patience))[0]:
            return second.result() or reply
        return reply

    async def wait_until_committed(self) -> None:
        """Returns when all that was posted so far is committed, and so may be confirmed."""
        self._queue.put_nowait(done := asyncio.get_running_loop().create_future())
        await done

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        task = asyncio.create_task(self.run())
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])

    async def run(self) -> None:
        try:
            for arm, sample in self._runner.samples().items():
                self._workers.prepare(arm, sample)
            while True:
                batch = await self._gather()
                if posted := [item for item in batch if isinstance(item, _Posted)]:
                    await self._process(posted)
                for item in batch:
                    if isinstance(item, asyncio.Future) and not item.done():
                        item.set_result(None)
        finally:
            # A decision that is dropped here is asked for again at its reader's next event.
            for task, _ in self._deciding.values():
                task.cancel()
            await self._workers.close()

    async def _gather(self) -> list[_Posted | asyncio.Future[None]]:
        batch = [await self._queue.get()]
        if isinstance(first := batch[0], _Posted):
            began, visitor = self._last
            wait = began + self._gather_seconds - monotonic()
            # Someone who is alone has nobody to wait for.
            if wait > 0 and first.event.visitor != visitor and self._queue.qsize() < BATCH_LIMIT:
                await asyncio.sleep(wait)
            # A plug-in's decisions must not make other people wait.
            if not isinstance(first.event.action, Decided | TrialFailed):
                self._last = monotonic(), first.event.visitor
        while len(batch) < BATCH_LIMIT and not self._queue.empty():
            batch.append(self._queue.get_nowait())
        return batch

    async def _process(self, batch: list[_Posted]) -> None:
        try:
            outcomes = await self._commit([posted.event for posted in batch])
        except Exception:
            await self._isolate(batch)
            return
        for posted, (reply, pending) in zip(batch, outcomes, strict=True):
            if pending:
                self._await_decision(*pending, posted)
            if posted.on_reply:
                posted.on_reply(reply)

    async def _isolate(self, batch: list[_Posted]) -> None:
        """Find the event that cannot be processed, and let it cost only its own trial."""
        if len(batch) > 1:
            await self._process(batch[: len(batch) // 2])
            await self._process(batch[len(batch) // 2 :])
        elif isinstance((posted := batch[0]).event.action, TrialFailed):
            log.exception("Its trial could not be marked as interrupted either. The event is skipped.")
            if posted.on_reply:
                posted.on_reply(None)
        else:
            log.exception("An event could not be processed, so its trial, if any, is interrupted.")
            await self._process([posted._replace(event=replace(posted.event, action=TrialFailed()))])

    async def _commit(self, events: list[Event]) -> list[Outcome]:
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

    def _await_decision(self, token: str, request: Request, posted: _Posted) -> None:
        if token not in self._deciding:
            self._deciding[token] = asyncio.create_task(self._decide(token, request, posted.event.visitor)), set()
        if posted.on_decision:
            self._deciding[token][1].add(posted.on_decision)

    async def _decide(self, token: str, request: Request, visitor: Visitor) -> None:
        action: EventAction
        try:
            action = Decided(token, await self._workers.decide(request))
        except ModelFailure as failure:
            report_failure(request.trial, failure)
            action = TrialFailed(token)

        def tell(reply: Reply | None) -> None:
            listeners = self._deciding.pop(token)[1]
            # With no reply, another process decided first, and its listeners are not these.
            for listener in listeners:
                if reply:
                    listener(reply)
                else:
                    self.post(Event(visitor, PageLoaded(), self.clock.now()), listener)

        self.post(Event(visitor, action, self.clock.now()), tell)
