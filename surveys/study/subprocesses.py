"""A process of its own for an experimenter's code, which may hang, crash, print, or import torch.

A call is a module-level function and its arguments, pickled to the child's standard input.
"""

import asyncio
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NoReturn, Self, TypeVar, cast

T = TypeVar("T")
_SIZE_BYTES = 8


class Crashed(Exception):
    """The process ended in the middle of a call."""


class Worker:
    """One call at a time. After one that crashed or was given up, it is of no further use and must be closed."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process

    @classmethod
    async def start(cls) -> Self:
        pipe, environment = asyncio.subprocess.PIPE, os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = sys.executable, "-P", "-m", __name__
        return cls(
            await asyncio.create_subprocess_exec(
                *command, stdin=pipe, stdout=pipe, env=environment, limit=2**24, start_new_session=True
            )
        )

    async def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Its result, or the exception that it raised."""
        requests, results = self._process.stdin, self._process.stdout
        assert requests and results
        try:
            if self._process.returncode is not None:
                raise BrokenPipeError
            requests.write(_framed((function, arguments)))
            size = int.from_bytes(await results.readexactly(_SIZE_BYTES))
            result, error = pickle.loads(await results.readexactly(size))
        except (asyncio.IncompleteReadError, ConnectionError):
            raise Crashed(f"its process ended with status {await self._process.wait()}") from None
        if error:
            raise error
        return cast(T, result)

    async def close(self) -> None:
        with suppress(OSError):  # it has ended already
            _kill(self._process.pid)
        # A child that left the group can hold the pipes open, and waiting would wait for that too.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), 1)


def call_in_subprocess(function: Callable[..., T], *arguments: object, seconds: float) -> T:
    """One call in a new worker. Raises TimeoutError, `Crashed`, or what the function raised."""

    async def run() -> T:
        worker = await Worker.start()
        try:
            return await asyncio.wait_for(worker.call(function, *arguments), seconds)
        finally:
            await worker.close()

    outcome: Future[T] = Future()

    def finish() -> None:
        try:
            outcome.set_result(asyncio.run(run()))
        except Exception as error:
            outcome.set_exception(error)

    # A thread, since the caller may have an event loop running; a daemon, so that a signal need not wait for it.
    threading.Thread(target=finish, daemon=True).start()
    return outcome.result()


def _kill(worker: int) -> None:
    """With whatever processes the model has started, where the system groups them."""
    if sys.platform == "win32":
        os.kill(worker, signal.SIGTERM)
    else:
        os.killpg(worker, signal.SIGKILL)


def _framed(value: object) -> bytes:
    data = pickle.dumps(value)
    return len(data).to_bytes(_SIZE_BYTES) + data


def _work() -> NoReturn:
    # systemd and Heroku signal every process. Dying first would pass for a crash of the model.
    # The model's own children must not inherit this, as they would SIG_IGN, or it could never end them.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
        os.nice(5)  # other answers come first, but a busy machine must not starve it past its deadline
    if sys.platform == "linux" and len(cores := sorted(os.sched_getaffinity(0))) > 1:
        os.sched_setaffinity(0, cores[1:])  # one core stays free for the bot, however many models spin
    requests, results = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    calls: SimpleQueue[bytes] = SimpleQueue()
    worker = os.getpid()

    def listen() -> None:
        while size := requests.read(_SIZE_BYTES):
            calls.put(requests.read(int.from_bytes(size)))
        _kill(worker)  # the parent is gone, and a model that hangs must not outlive it

    threading.Thread(target=listen, daemon=True).start()
    while True:
        outcome: tuple[Any, Exception | None]
        try:
            function, arguments = pickle.loads(calls.get())
            outcome = function(*arguments), None
        except Exception as error:
            outcome = None, error
        sys.stdout.flush()
        if os.getpid() != worker:
            os._exit(0)  # a fork, whose result would be taken for that of the next call
        results.write(_framed(outcome))
        results.flush()


if __name__ == "__main__":
    _work()
