"""Plug-ins decide here, in processes of their arm's own, so that a slow or broken one costs only its readers."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass

from cachetools import LRUCache

from surveys.conversation.states import Trial
from surveys.runtime.readings import KEPT_READINGS, Behind, ModelFailure, ModelInputs, Readings, Unopened
from surveys.study.plugins import loading_seconds
from surveys.study.subprocesses import Crashed, Worker

# Another worker is started only for a reader who has waited this long.
GROW_AFTER_SECONDS = 0.1


@dataclass(frozen=True)
class Request:
    """A decision that a plug-in is to make."""

    key: Hashable  # of the reading
    trial: Trial
    opening: ModelInputs


class Workers:
    def __init__(self, deadline: float, most_each: int, under_way: Callable[[], set[Hashable]]) -> None:
        self._deadline, self._most_each, self._under_way = deadline, most_each, under_way
        self._pools: dict[tuple[str, str], _Pool] = {}

    def prepare(self, arm: str, opening: ModelInputs) -> None:
        """Start loading the arm's model, so that its first reader does not wait for that."""
        self._pool(arm, opening).grow()

    async def decide(self, request: Request) -> int | None:
        pool = self._pool(request.trial.arm, request.opening)
        # Once more, as the worker may have died before it was asked, or of another reading.
        with suppress(Crashed):
            return await pool.decide(request)
        try:
            return await pool.decide(request)
        except Crashed as error:
            raise ModelFailure(str(error)) from None

    async def close(self) -> None:
        await asyncio.gather(*(pool.close() for pool in self._pools.values()))

    def _pool(self, arm: str, opening: ModelInputs) -> "_Pool":
        key = arm, repr(opening.model)
        if key not in self._pools:
            self._pools[key] = _Pool(opening, self._deadline, self._most_each, self._under_way)
        return self._pools[key]


class _Pool:
    """The workers of one model. A reading goes back to the one that last had it, if that is free."""

    def __init__(self, sample: ModelInputs, deadline: float, most: int, under_way: Callable[[], set[Hashable]]) -> None:
        self._sample, self._deadline, self._most, self._under_way = sample, deadline, most, under_way
        self._all: set[Worker] = set()
        self._idle: list[Worker] = []
        self._waiting: deque[tuple[float, asyncio.Future[Worker]]] = deque()
        self._homes: LRUCache[Hashable, Worker] = LRUCache(KEPT_READINGS)
        self._loading: asyncio.Task[None] | None = None

    async def decide(self, request: Request) -> int | None:
        self._homes[request.key] = worker = await self._take(self._homes.get(request.key))
        try:
            position = await self._ask(worker, request)
        except ModelFailure:
            self._release(worker)
            raise
        except TimeoutError:
            failure = ModelFailure(f"it took over {self._deadline:g} s (decision_seconds)")
            # A model that always hangs must not keep each of its readers for a deadline in turn.
            self._turn_away(failure, since=time.monotonic() - self._deadline)
            await self._discard(worker)
            raise failure from None
        except Crashed:
            await self._discard(worker)
            raise
        self._release(worker)
        return position

    def grow(self) -> None:
        if not self._loading and len(self._all) < self._most:
            self._loading = asyncio.create_task(self._load())

    async def close(self) -> None:
        self._most = 0
        if loading := self._loading:
            loading.cancel()
            await asyncio.wait([loading])
        await asyncio.gather(*(worker.close() for worker in self._all))

    async def _ask(self, worker: Worker, request: Request) -> int | None:
        """A rebuilt model has the deadline for each stored answer, or a slow one could never resume a long reading."""
        opening = None
        while True:
            try:
                async with asyncio.timeout(self._deadline):
                    if opening:
                        # A worker is not told when a reading ends, and each model may hold a lot.
                        await worker.call(_keep_only, self._under_way())
                    return await worker.call(_decide, request.key, request.trial, opening)
            except Unopened:
                opening = request.opening
            except Behind:
                opening = None

    async def _take(self, home: Worker | None) -> Worker:
        if self._idle:
            return self._idle.pop(self._idle.index(home) if home and home in self._idle else 0)
        turn: asyncio.Future[Worker] = asyncio.get_running_loop().create_future()
        self._waiting.append((time.monotonic(), turn))
        while not (await asyncio.wait([turn], timeout=GROW_AFTER_SECONDS))[0]:
            self.grow()
        return turn.result()

    def _release(self, worker: Worker) -> None:
        if self._waiting:
            self._waiting.popleft()[1].set_result(worker)
        else:
            self._idle.append(worker)

    def _turn_away(self, failure: ModelFailure, since: float) -> None:
        while self._waiting and self._waiting[0][0] <= since:
            self._waiting.popleft()[1].set_exception(failure)

    async def _discard(self, worker: Worker) -> None:
        self._all.discard(worker)
        await worker.close()

    async def _load(self) -> None:
        seconds, worker = loading_seconds(self._deadline), None
        try:
            self._all.add(worker := await Worker.start())
            async with asyncio.timeout(seconds):
                await worker.call(_warm_up, self._sample)
            self._release(worker)
        except (OSError, Crashed) as error:
            if worker:
                await self._discard(worker)
            if not self._all:
                cause = str(error) or f"that took over {seconds:g} s"
                self._turn_away(ModelFailure(f"it could not be loaded: {cause}"), since=time.monotonic())
        finally:
            self._loading = None


# From here on, the code runs in a worker.

_readings = Readings()


def _warm_up(sample: ModelInputs) -> None:
    with suppress(Exception, SystemExit):  # the reading that meets it will report it
        _readings.open(sample, 0)


def _keep_only(keys: set[Hashable]) -> None:
    _readings.keep_only(keys)


def _decide(key: Hashable, trial: Trial, opening: ModelInputs | None) -> int | None:
    return _readings.decide(key, trial, opening, stepwise=True)
