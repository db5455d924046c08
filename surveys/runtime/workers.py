"""Running experimenters' own models (plug-ins) in worker processes that can be killed.

A plug-in may be slow, hang or crash. A thread cannot be stopped from outside, but a process can. So each arm with a
plug-in has its own pool of processes (`Worker`, in study/subprocesses.py), and a bad model costs only its own readers.

A worker makes one decision at a time. A pool starts with one worker, and adds more, up to a limit, while readers are
waiting. Each worker keeps the models of its readings in memory (see readings.py), so a reading stays with its worker,
and waits while that one is busy. It moves to another, which rebuilds the model, only if its own has died, or has kept
it waiting for longer than rebuilding would take. Waiting never counts towards the deadline, which is the model's own.

Once the model has loaded, a decision can fail in three ways. Each ends in `ModelFailure`, which interrupts the
reader's trial:

- The model raises an exception. The worker stays in use.
- The model misses its deadline. The worker is killed.
- The worker dies. The decision is tried once more in another worker before it counts as failed.
"""

import asyncio
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from cachetools import LRUCache

from surveys.conversation.states import Trial
from surveys.runtime.readings import KEPT_READINGS, ModelFailure, ModelInputs, NotCached, Readings
from surveys.study.plugins import loading_seconds
from surveys.study.subprocesses import Crashed, Worker, report_progress

# Another worker is started only for a reader who has waited this long.
GROW_AFTER_SECONDS = 0.1
# A reading leaves its worker only after waiting at least this long for it.
MOVE_AFTER_SECONDS = 1.0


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


@dataclass(slots=True)
class _Home:
    """The worker that has a reading's model in memory."""

    worker: Worker
    model_seconds: float = 0.0  # spent on the reading in that worker, and so about what rebuilding it would take


class _Waiter(NamedTuple):
    """A decision that is waiting for a free worker."""

    since: float
    home: _Home | None
    worker: asyncio.Future[Worker]


class _Pool:
    """The workers of one model. Each new worker builds the model once from `sample`, to load what it needs."""

    def __init__(
        self, sample: ModelInputs, deadline: float, max_workers: int, active_readings: Callable[[], set[Hashable]]
    ) -> None:
        self._sample, self._deadline = sample, deadline
        self._max_workers, self._active_readings = max_workers, active_readings
        # Each worker, with the `people_removed` of the model that it loaded.
        self._workers: dict[Worker, int] = {}
        self._idle: list[Worker] = []  # longest idle first, which spreads new readings over the workers
        self._waiters: list[_Waiter] = []  # oldest first
        self._homes: LRUCache[Hashable, _Home] = LRUCache(KEPT_READINGS)  # by reading
        self._starting: asyncio.Task[None] | None = None

    async def decide(self, request: Request) -> int | None:
        if request.inputs.model.people_removed > self._sample.model.people_removed:
            self._sample = request.inputs
        home = self._homes.get(request.key)
        # A worker that loaded the model before somebody was erased may still remember their labels.
        while self._workers[worker := await self._acquire(home)] < self._sample.model.people_removed:
            await self._kill(worker)
        if not home or home.worker is not worker:
            home = self._homes[request.key] = _Home(worker)
        started = time.monotonic()
        try:
            position = await self._ask(worker, request)
        except ModelFailure:
            self._release(worker)
            raise
        except TimeoutError:
            await self._kill(worker)
            raise ModelFailure(f"it took over {self._deadline:g} s (decision_seconds)") from None
        except Crashed:
            await self._kill(worker)
            raise
        home.model_seconds += time.monotonic() - started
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

        Each decision that a rebuilt model repeats has the whole deadline, or a slow model could never resume.
        """
        with suppress(NotCached):
            return await worker.call(_decide, request.key, request.trial, seconds=self._deadline)
        inputs = replace(request.inputs, model=self._sample.model)  # the same model, after the latest erasure
        active = self._active_readings()
        return await worker.call(_build_and_decide, request.key, request.trial, inputs, active, seconds=self._deadline)

    async def _acquire(self, home: _Home | None) -> Worker:
        """A worker for a reading with this home, however long that takes. Raises `ModelFailure` if none can load."""
        waiter = _Waiter(time.monotonic(), home, asyncio.get_running_loop().create_future())
        self._waiters.append(waiter)
        self._hand_out_idle_workers()
        while not waiter.worker.done():
            await asyncio.wait([waiter.worker], timeout=GROW_AFTER_SECONDS)
            self._hand_out_idle_workers()
            if not (waiter.worker.done() or self._idle):
                self.grow()
        return waiter.worker.result()

    def _hand_out_idle_workers(self) -> None:
        """Give each idle worker to the oldest waiter that may use it."""
        if not self._idle:
            return
        wanted = {waiter.home.worker for waiter in self._waiters if waiter.home}
        for waiter in list(self._waiters):
            if not self._idle:
                break
            if worker := self._idle_worker_for(waiter, wanted):
                self._idle.remove(worker)
                self._waiters.remove(waiter)
                waiter.worker.set_result(worker)

    def _idle_worker_for(self, waiter: _Waiter, wanted: set[Worker]) -> Worker | None:
        """The idle worker that this waiter may use, if any. `wanted` are the homes of all the waiters."""
        home = waiter.home
        if not home or home.worker not in self._workers:
            return self._idle[0]
        if home.worker in self._idle:
            return home.worker
        if time.monotonic() - waiter.since <= max(MOVE_AFTER_SECONDS, home.model_seconds):
            return None
        # Under a steady load, every worker has readers of its own waiting, and moving would only add work.
        return next((worker for worker in self._idle if worker not in wanted), None)

    def _release(self, worker: Worker) -> None:
        self._idle.append(worker)
        self._hand_out_idle_workers()

    async def _kill(self, worker: Worker) -> None:
        del self._workers[worker]
        await worker.close()

    async def _start_worker(self) -> None:
        sample, seconds, worker = self._sample, loading_seconds(self._deadline), None
        try:
            worker = await Worker.start()
            self._workers[worker] = sample.model.people_removed
            await worker.call(_warm_up, sample, seconds=seconds)
            self._release(worker)
        except Exception as error:  # whatever it is, the waiters must be told, or they would wait for ever
            if worker:
                await self._kill(worker)
            cause = f"that took over {seconds:g} s" if isinstance(error, TimeoutError) else str(error) or repr(error)
            # If an erasure changed the files while they were being read, the waiters start another worker instead.
            while self._waiters and not self._workers and sample is self._sample:
                self._waiters.pop().worker.set_exception(ModelFailure(f"it could not be loaded: {cause}"))
        finally:
            self._starting = None


# From here on, the code runs in a worker.

_readings = Readings()


def _warm_up(sample: ModelInputs) -> None:
    sample.model.load_in_worker()
    with suppress(Exception, SystemExit):  # the first real reading will meet the same error, and report it
        _readings.build(sample, seed=0)


def _decide(key: Hashable, trial: Trial) -> int | None:
    return _readings.decide(key, trial, on_progress=report_progress)


def _build_and_decide(key: Hashable, trial: Trial, inputs: ModelInputs, active_readings: set[Hashable]) -> int | None:
    # A worker is not told when a reading ends, so it frees those models before it builds another.
    _readings.keep_only(active_readings)
    return _readings.decide(key, trial, inputs, on_progress=report_progress)
