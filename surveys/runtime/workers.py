"""Running experimenters' own models (plug-ins) in worker processes that can be killed.

A plug-in may be slow, hang or crash. A thread cannot be stopped from outside, but a process can. So each arm with a
plug-in has its own pool of processes (`Worker`, in study/subprocesses.py), and a bad model costs only its own readers.

A worker makes one decision at a time. A pool starts with one worker, and adds more, up to a limit, while readers are
waiting. Each worker keeps the models of its readings in memory (see readings.py), so a reading goes back to the worker
that last had it, if that one is free. Any other worker rebuilds the model from the stored answers.

Once the model has loaded, a decision can fail in three ways. Each ends in `ModelFailure`, which interrupts the
reader's trial:

- The model raises an exception. The worker stays in use.
- The model misses its deadline. The worker is killed.
- The worker dies. The decision is tried once more in another worker before it counts as failed.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from cachetools import LRUCache

from surveys.conversation.states import Trial
from surveys.runtime.readings import KEPT_READINGS, ModelFailure, ModelInputs, NotCached, Readings, StillReplaying
from surveys.study.plugins import loading_seconds
from surveys.study.subprocesses import Crashed, Worker

# Another worker is started only for a reader who has waited this long.
GROW_AFTER_SECONDS = 0.1


@dataclass(frozen=True)
class Request:
    """A decision that a plug-in is to make."""

    key: Hashable  # identifies the reading
    trial: Trial
    inputs: ModelInputs


class Workers:
    """The pools of all arms.

    `deadline` is the seconds allowed for a decision, and `max_workers` the limit of each pool. `active_readings`
    returns the keys of the readings that have not ended.
    """

    def __init__(self, deadline: float, max_workers: int, active_readings: Callable[[], set[Hashable]]) -> None:
        self._deadline, self._max_workers, self._active_readings = deadline, max_workers, active_readings
        self._pools: dict[tuple[str, str], _Pool] = {}

    def prepare(self, arm: str, inputs: ModelInputs) -> None:
        """Start loading the arm's model, so that its first reader does not wait for that."""
        self._pool(arm, inputs).grow()

    async def decide(self, request: Request) -> int | None:
        """The position of the sentence to show next, or None if the model shows no more. Raises `ModelFailure`."""
        pool = self._pool(request.trial.arm, request.inputs)
        # One crash is forgiven: the worker may have died before it was asked, or because of another reading.
        with suppress(Crashed):
            return await pool.decide(request)
        try:
            return await pool.decide(request)
        except Crashed as error:
            raise ModelFailure(str(error)) from None

    async def close(self) -> None:
        await asyncio.gather(*(pool.close() for pool in self._pools.values()))

    def _pool(self, arm: str, inputs: ModelInputs) -> "_Pool":
        # After an edit to the study, an arm can have readers of both its old model and its new one.
        key = arm, repr(inputs.model)
        if key not in self._pools:
            self._pools[key] = _Pool(inputs, self._deadline, self._max_workers, self._active_readings)
        return self._pools[key]


class _Waiter(NamedTuple):
    """A decision that is waiting for a free worker."""

    since: float
    worker: asyncio.Future[Worker]


class _Pool:
    """The workers of one model. Each new worker builds the model once from `sample`, to load what it needs."""

    def __init__(
        self, sample: ModelInputs, deadline: float, max_workers: int, active_readings: Callable[[], set[Hashable]]
    ) -> None:
        self._sample, self._deadline = sample, deadline
        self._max_workers, self._active_readings = max_workers, active_readings
        self._workers: set[Worker] = set()
        self._idle: list[Worker] = []
        self._waiters: deque[_Waiter] = deque()  # oldest first
        self._last_worker: LRUCache[Hashable, Worker] = LRUCache(KEPT_READINGS)  # by reading
        self._starting: asyncio.Task[None] | None = None

    async def decide(self, request: Request) -> int | None:
        worker = await self._acquire(preferred=self._last_worker.get(request.key))
        self._last_worker[request.key] = worker
        try:
            position = await self._ask(worker, request)
        except ModelFailure:
            self._release(worker)
            raise
        except TimeoutError:
            failure = ModelFailure(f"it took over {self._deadline:g} s (decision_seconds)")
            # Those who have already waited for a whole deadline fail too. Otherwise, behind a model that always
            # hangs, each reader would wait for the deadlines of all the readers before them.
            self._fail_waiters(failure, waiting_since=time.monotonic() - self._deadline)
            await self._kill(worker)
            raise failure from None
        except Crashed:
            await self._kill(worker)
            raise
        self._release(worker)
        return position

    def grow(self) -> None:
        """Start another worker in the background, unless one is starting or the pool is full."""
        if not self._starting and len(self._workers) < self._max_workers:
            self._starting = asyncio.create_task(self._start_worker())

    async def close(self) -> None:
        self._max_workers = 0
        if starting := self._starting:
            starting.cancel()
            await asyncio.wait([starting])
        await asyncio.gather(*(worker.close() for worker in self._workers))

    async def _ask(self, worker: Worker, request: Request) -> int | None:
        """The worker's decision. The model's inputs are sent only if the worker has to build it.

        A rebuilt model is told one stored answer in each call, and each call has the whole deadline. Otherwise a slow
        model could never resume a long reading.
        """
        inputs = None
        while True:
            try:
                async with asyncio.timeout(self._deadline):
                    if inputs:
                        # A worker is not told when a reading ends, so it frees those models before it builds another.
                        await worker.call(_keep_only, self._active_readings())
                    return await worker.call(_decide, request.key, request.trial, inputs)
            except NotCached:
                inputs = request.inputs
            except StillReplaying:
                inputs = None

    async def _acquire(self, preferred: Worker | None) -> Worker:
        """The preferred worker if it is idle, or else the first one that is free."""
        if preferred and preferred in self._idle:
            self._idle.remove(preferred)
            return preferred
        if self._idle:
            return self._idle.pop(0)
        worker: asyncio.Future[Worker] = asyncio.get_running_loop().create_future()
        self._waiters.append(_Waiter(time.monotonic(), worker))
        while True:
            await asyncio.wait([worker], timeout=GROW_AFTER_SECONDS)
            if worker.done():
                return worker.result()
            self.grow()

    def _release(self, worker: Worker) -> None:
        if self._waiters:
            self._waiters.popleft().worker.set_result(worker)
        else:
            self._idle.append(worker)

    def _fail_waiters(self, failure: ModelFailure, waiting_since: float) -> None:
        """Fail the decisions that have been waiting since that time or longer."""
        while self._waiters and self._waiters[0].since <= waiting_since:
            self._waiters.popleft().worker.set_exception(failure)

    async def _kill(self, worker: Worker) -> None:
        self._workers.discard(worker)
        await worker.close()

    async def _start_worker(self) -> None:
        seconds, worker = loading_seconds(self._deadline), None
        try:
            worker = await Worker.start()
            self._workers.add(worker)
            async with asyncio.timeout(seconds):
                await worker.call(_warm_up, self._sample)
            self._release(worker)
        except (OSError, Crashed) as error:  # TimeoutError is an OSError, and has no message
            if worker:
                await self._kill(worker)
            if not self._workers:
                cause = str(error) or f"that took over {seconds:g} s"
                self._fail_waiters(ModelFailure(f"it could not be loaded: {cause}"), waiting_since=time.monotonic())
        finally:
            self._starting = None


# From here on, the code runs in a worker.

_readings = Readings()


def _warm_up(sample: ModelInputs) -> None:
    with suppress(Exception, SystemExit):  # the first real reading will meet the same error, and report it
        _readings.build(sample, seed=0)


def _keep_only(keys: set[Hashable]) -> None:
    _readings.keep_only(keys)


def _decide(key: Hashable, trial: Trial, inputs: ModelInputs | None) -> int | None:
    return _readings.decide(key, trial, inputs, stepwise=True)
