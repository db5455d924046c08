"""Readers who tap at a set pace, and what a server spends on them."""

import asyncio
import itertools
import random
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import psutil

from tests.support.telegram.server import Telegram
from tests.support.telegram.volunteers import Volunteer

MIB = 2**20


@dataclass
class Load:
    """`pace` is the mean seconds from one of a reader's taps to their next, while the server keeps up."""

    readers: int
    pace: float
    waits: list[float] = field(default_factory=list)
    answers: int = 0

    async def tap(self, answer: Callable[[], Awaitable[object]], rng: random.Random) -> None:
        start = time.perf_counter()
        await answer()
        self.waits.append(wait := time.perf_counter() - start)
        self.answers += 1
        await asyncio.sleep(max(0, self.pace * rng.uniform(0.75, 1.25) - wait))


@dataclass(frozen=True)
class Result:
    rate: float
    cpu_ms: float
    median: float
    p99: float
    mebibytes: float
    # The longest wait in the warm-up, while everyone was joining at once.
    longest_at_start: float

    def __str__(self) -> str:
        return (
            f"{self.rate:5.0f} answers/s  {self.cpu_ms:6.3f} ms CPU each  "
            f"wait median {self.median:6.3f} s, p99 {self.p99:6.3f} s  {self.mebibytes:4.0f} MiB  "
            f"longest at the start {self.longest_at_start:4.1f} s"
        )


def telegram_readers(telegram: Telegram, load: Load) -> list[Coroutine[Any, Any, None]]:
    numbers = itertools.count()

    async def seat() -> None:
        """Whoever finishes the study makes room for a newcomer."""
        while True:
            person = Volunteer(telegram, next(numbers), articles=9)
            await asyncio.sleep(person.random.uniform(0, load.pace))
            person.say("/start")
            await person.look(within=600)
            while person.last and (label := person.choose(person.last[0])) != "Finish":
                await load.tap(lambda: answer(person, label), person.random)  # noqa: B023
            del telegram.chats[person.id].watchers[:]

    async def answer(person: Volunteer, label: str) -> None:
        person.first_taps.clear()
        person.tap(label)
        await person.question(within=600)

    return [seat() for _ in range(load.readers)]


async def measure(
    load: Load, readers: Sequence[Coroutine[Any, Any, None]], pids: Sequence[int], warm_up: float, seconds: float
) -> Result:
    processes = [psutil.Process(pid) for pid in pids]
    tasks = [asyncio.create_task(reader) for reader in readers]
    try:
        await asyncio.sleep(warm_up)
        longest_at_start = max(load.waits, default=0.0)
        load.waits.clear()
        before, peak, start = cpu_seconds(processes), 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < seconds:
            await asyncio.sleep(1)
            peak = max(peak, *(process.memory_info().rss for process in processes))
        spent, waits = cpu_seconds(processes) - before, list(load.waits)
        for task in tasks:
            if task.done():
                task.result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
    median, p99 = np.percentile(waits, [50, 99])
    return Result(len(waits) / elapsed, 1000 * spent / len(waits), median, p99, peak / MIB, longest_at_start)


def cpu_seconds(processes: Sequence[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)
