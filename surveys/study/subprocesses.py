"""A worker process for an experimenter's code, which may hang, crash, print, or import torch.

The parent runs this module as a child process. A call is a module-level function with its arguments, pickled to the
child's standard input. The result or exception comes back pickled on its standard output. Each message is preceded by
its length. An empty message from the child says that the call is making progress, and renews its deadline.

The pools of multiprocessing and concurrent.futures cannot kill the worker of one call that hangs. Here the child leads
its own process group, so killing it also kills whatever the model has started. If the parent dies, the child sees its
input close and kills itself.
"""

import asyncio
import os
import pickle
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO, NoReturn, Self, TypeVar, cast

T = TypeVar("T")
_SIZE_BYTES = 8


class Crashed(Exception):
    """The process ended in the middle of a call."""


class Worker:
    """A child process that runs one call at a time. After a call that did not finish, it must be closed."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process

    @classmethod
    async def start(cls) -> Self:
        process = await asyncio.create_subprocess_exec(
            # -P keeps the working directory off the child's import path.
            *(sys.executable, "-P", "-c", f"from {__name__} import _serve_calls; _serve_calls()"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            limit=2**24,
            start_new_session=True,
        )
        return cls(process)

    async def call(self, function: Callable[..., T], *arguments: object, seconds: float) -> T:
        """Run the function in the worker and return its result. Raises what the function raised, or `Crashed`.

        It raises TimeoutError once the function has run for `seconds` without returning or calling `report_progress`.
        """
        requests, results = self._process.stdin, self._process.stdout
        assert requests and results
        try:
            if self._process.returncode is not None:
                raise BrokenPipeError
            requests.write(_encode((function, arguments)))
            message = b""
            while not message:
                async with asyncio.timeout(seconds):
                    message = await results.readexactly(int.from_bytes(await results.readexactly(_SIZE_BYTES)))
        except (asyncio.IncompleteReadError, ConnectionError):
            raise Crashed(f"its process ended with status {await self._process.wait()}") from None
        result, error = pickle.loads(message)
        if error:
            raise error
        return cast(T, result)

    async def close(self) -> None:
        """Kill the worker, whatever it is doing."""
        with suppress(OSError):  # it has ended already
            _kill(self._process.pid)
        # The wait is limited because a model's own child that left the process group can hold the pipes open.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), 1)


def call_in_subprocess(function: Callable[..., T], *arguments: object, seconds: float) -> T:
    """The function's result, from a new worker. Raises what the function raised, TimeoutError or `Crashed`."""

    async def run() -> T:
        worker = await Worker.start()
        try:
            return await worker.call(function, *arguments, seconds=seconds)
        finally:
            await worker.close()

    outcome: Future[T] = Future()

    def run_in_thread() -> None:
        try:
            outcome.set_result(asyncio.run(run()))
        except Exception as error:
            outcome.set_exception(error)

    # The caller's thread may already be running an event loop. The new one is a daemon so that it cannot delay an exit.
    threading.Thread(target=run_in_thread, daemon=True).start()
    return outcome.result()


def _kill(pid: int) -> None:
    """Kill a worker and, except on Windows, the processes that its model has started."""
    if sys.platform == "win32":
        os.kill(pid, signal.SIGTERM)
    else:
        os.killpg(pid, signal.SIGKILL)


def _encode(value: object) -> bytes:
    data = pickle.dumps(value)
    return len(data).to_bytes(_SIZE_BYTES) + data


# From here on, the code runs in a worker.

_results: BinaryIO  # the pipe to the parent
_worker_pid = os.getpid()
_parents_folders: list[Path] = []


def report_progress() -> None:
    """Give the call that is under way its whole deadline again."""
    _send(bytes(_SIZE_BYTES))


def delete_if_orphaned(folder: Path) -> None:
    """Delete one of the parent's temporary folders if the parent is killed, and so cannot do that itself."""
    _parents_folders.append(folder)


def _send(message: bytes) -> None:
    if os.getpid() != _worker_pid:
        os._exit(0)  # the model forked, and this copy's result would be taken for that of the next call
    _results.write(message)
    _results.flush()


def _ignore_stop_signals() -> None:
    """systemd and Heroku signal every process to stop. A worker that died first would look like a model's crash."""
    # An empty handler is used because the model's own children would inherit SIG_IGN, and it could never end them.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))


def _leave_cpu_for_the_bot() -> None:
    if sys.platform != "win32":
        os.nice(5)  # not the lowest priority, at which a busy machine would make the model miss its deadline
    if sys.platform == "linux" and len(cores := sorted(os.sched_getaffinity(0))) > 1:
        os.sched_setaffinity(0, cores[1:])  # one core stays free for the bot, however many models are busy


def _serve_calls() -> NoReturn:
    global _results
    _ignore_stop_signals()
    _leave_cpu_for_the_bot()
    # The pipes move to private descriptors. The model then reads nothing as its input, and prints to standard error.
    requests, _results = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    calls: SimpleQueue[bytes] = SimpleQueue()

    def read_calls() -> None:
        while size := requests.read(_SIZE_BYTES):
            calls.put(requests.read(int.from_bytes(size)))
        for folder in _parents_folders:
            shutil.rmtree(folder, ignore_errors=True)
        _kill(_worker_pid)  # the parent is gone, and a model that hangs must not outlive it

    threading.Thread(target=read_calls, daemon=True).start()
    while True:
        outcome: tuple[Any, Exception | None]
        try:
            function, arguments = pickle.loads(calls.get())
            outcome = function(*arguments), None
        except Exception as error:
            outcome = None, error
        sys.stdout.flush()
        _send(_encode(outcome))
