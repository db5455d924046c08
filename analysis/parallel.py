"""Spreads work over the processor's cores, in forked processes.

A forked worker starts at once, with every library imported and all the data in memory, so only results are pickled.
Forking is safe only on Linux. Elsewhere the work is done in this process, unless it repays starting new ones.
"""

import gc
import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from hare_core.errors import InputError

T = TypeVar("T")

_MAX_WORKERS = 8
_START_METHOD = "fork" if sys.platform == "linux" else "spawn"
_worker_tasks: list[Callable[[], Any]] = []  # filled in each worker when it starts


def run_tasks(tasks: Sequence[Callable[[], T]], *, in_parallel: bool, may_spawn: bool = False) -> Iterator[T]:
    """Yields each task's result, in order.

    in_parallel: False for work that is too small to repay a fork.
    may_spawn: whether the tasks can be pickled, and are enough to repay new processes where there is no forking.
    """
    has_workers = in_parallel and (_START_METHOD == "fork" or may_spawn)
    workers = min(cpu_count(), _MAX_WORKERS, len(tasks)) if has_workers else 1
    # One thread is the fastest for small matrices. A forked process could also hang on its parent's thread pool.
    with threadpool_limits(1):
        yield from _run_in_workers(tasks, workers) if workers > 1 else (task() for task in tasks)


def _run_in_workers(tasks: Sequence[Callable[[], T]], count: int) -> Iterator[T]:
    other_children = set(multiprocessing.active_children())
    # A signal that reached a new worker before `_start_worker` would run the parent's handler there, and the worker
    # could go on with the parent's work. So signals are held back until then.
    _hold_signals(True)
    try:
        pool = multiprocessing.get_context(_START_METHOD).Pool(count, _start_worker, (tasks,))
    finally:
        _hold_signals(False)
    with pool:
        workers = set(multiprocessing.active_children()) - other_children
        for result in [pool.apply_async(_run_task, (index,)) for index in range(len(tasks))]:
            while not result.ready():
                result.wait(1)
                # The pool would wait for ever for the task of a worker that was killed.
                if not all(worker.is_alive() for worker in workers):
                    raise InputError("A worker process was killed, perhaps for lack of memory.")
            yield result.get()


def _start_worker(tasks: Sequence[Callable[[], Any]]) -> None:
    _worker_tasks.extend(tasks)
    gc.freeze()  # so that the garbage collector never reads, and thereby copies, the parent's objects
    gc.set_threshold(100_000)  # the tasks make many small objects, and few cycles
    # Ctrl-C or a closed terminal signals every process. The parent handles it, and ends the workers with SIGTERM.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _hold_signals(False)


def _hold_signals(held: bool) -> None:
    if sys.platform != "win32":
        how = signal.SIG_BLOCK if held else signal.SIG_UNBLOCK
        signal.pthread_sigmask(how, [signal.SIGINT, signal.SIGHUP, signal.SIGTERM])


def _run_task(index: int) -> Any:
    return _worker_tasks[index]()
