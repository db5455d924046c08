"""The HTTP server that all channels share, and the interface that a channel implements."""

import asyncio
import logging
import socket
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from ipaddress import ip_address
from typing import Any, Protocol
from urllib.parse import urlsplit

from aiohttp import web

from hare_core.errors import InputError
from surveys.store.database import Database, Unavailable

log = logging.getLogger(__name__)

LOOPBACK, EVERYWHERE = "127.0.0.1", "0.0.0.0"
BODY_LIMIT = 1024 * 1024
# The highest limit on open files that every version of macOS allows.
OPEN_FILES = 10_240
# How many connections may wait to be accepted, and how long to wait when the limit on open files is reached.
BACKLOG, ACCEPT_RETRY_SECONDS = 4096, 0.5
# How long a client may take over a request's headers, or its body, or leave a response unread. An idle connection is
# closed after the same time. That costs a slow reader nothing: the browser opens another for the next answer.
TIMEOUT_SECONDS = 30
# Heroku's router reuses a connection that has been idle for up to 90 s, and fails the request if it has just closed.
HEROKU_TIMEOUT_SECONDS = 95


class Channel(Protocol):
    """A way for volunteers to reach the study. `serve` calls the methods in this order."""

    def add_routes(self, app: web.Application) -> None:
        """Add the channel's routes. Requests may arrive from before `start` until just before `stop`."""

    async def start(self) -> str:
        """Go live, and return a line to print for the experimenter. Raises InputError if it must not start."""

    async def run(self) -> None:
        """Serve until cancelled. It may also return sooner, or raise InputError to stop the whole bot."""

    async def stop(self) -> None:
        """Finish pending work within 8 s, while the event queue still runs. `start` may not have returned yet."""

    @property
    def problem(self) -> str | None:
        """Why volunteers cannot be served, in a sentence that /health may show to anyone."""


def interface_for(url: str) -> str:
    """The interface to listen on for this public address: loopback if the address is local, or else all of them."""
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        if ip_address(host).is_loopback:
            return host
    return LOOPBACK if host == "localhost" else EVERYWHERE


def listen(interface: str, port: int) -> socket.socket:
    try:
        return socket.create_server((interface, port), family=socket.AF_INET6 if ":" in interface else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another PORT.") from None


def allow_many_connections() -> None:
    """Raise the limit on open files, which may be as low as 256. Each browser keeps a connection open."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def application(channels: Sequence[Channel], database: Database, writable: Callable[[], bool]) -> web.Application:
    """The web application: every channel's routes, and /health."""

    async def health(request: web.Request) -> web.Response:
        problems = [problem for channel in channels if (problem := channel.problem)]
        try:
            await database.read(lambda connection: None)
            if not writable():
                problems.append("The database cannot be written.")
        except Unavailable:
            problems.append("The database cannot be reached.")
        return web.Response(status=503 if problems else 200, text="\n".join(problems or ["ok"]) + "\n")

    app = web.Application(client_max_size=BODY_LIMIT)
    # /health answers under any prefix, since a proxy may or may not strip the one in the public address.
    app.router.add_get("/{prefix:(?:.*/)?}health", health)
    for channel in channels:
        channel.add_routes(app)
    return app


@asynccontextmanager
async def serving(app: web.Application, listener: socket.socket, seconds: float) -> AsyncIterator[None]:
    """Serve `app` for the length of an `async with` block. A client that stalls for `seconds` is disconnected."""
    allow_many_connections()
    # No access log: it would hold volunteers' addresses. The keep-alive timeout also covers half-sent headers.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5, keepalive_timeout=seconds)
    await runner.setup()
    assert runner.server
    _time_out_request_bodies(runner.server, seconds)
    if sys.platform == "linux":
        # The system then drops a connection whose client has stopped reading. Accepted sockets inherit the option.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, round(1000 * seconds))
    accepting = asyncio.create_task(_accept_connections(listener, runner.server))
    try:
        yield
    finally:
        accepting.cancel()
        await asyncio.wait([accepting])
        listener.close()
        await runner.cleanup()


def _time_out_request_bodies(server: web.Server, seconds: float) -> None:
    """Close a connection whose request's body is not complete within `seconds` of its headers."""
    make_request, loop = server.request_factory, asyncio.get_running_loop()

    def make_timed_request(*parts: Any) -> web.BaseRequest:
        request = make_request(*parts)
        # An answer nearly always arrives in one piece, and then needs no timer.
        if not request.content.is_eof() and request.transport:
            timer = loop.call_later(seconds, request.transport.abort)
            request.content.on_eof(timer.cancel)
        return request

    server.request_factory = make_timed_request


async def _accept_connections(listener: socket.socket, server: web.Server) -> None:
    """Pass each new connection to the server.

    The event loop can do this itself, but uvloop takes only one connection in each of its rounds, so a crowd that
    arrives while the server is busy is turned away. It also says nothing when no more files can be opened.
    """
    loop, connecting, was_refusing = asyncio.get_running_loop(), set[asyncio.Task[None]](), False

    async def connect(client: socket.socket) -> None:
        with suppress(OSError):  # The client has already gone.
            await loop.connect_accepted_socket(server, client)

    listener.setblocking(False)
    listener.listen(BACKLOG)
    while True:
        try:
            try:
                client, _ = listener.accept()
            except BlockingIOError:
                if was_refusing:
                    log.info("New connections are accepted again.")
                    was_refusing = False
                client, _ = await loop.sock_accept(listener)
        except ConnectionError:
            continue
        except OSError as error:
            if not was_refusing:
                log.error(
                    "New connections cannot be accepted (%s), with %d open. They wait until idle ones time out. If "
                    "these are all volunteers, raise the limit on open files (descriptors) with `ulimit -n`.",
                    error.strerror,
                    len(server.connections),
                )
            was_refusing = True
            await asyncio.sleep(ACCEPT_RETRY_SECONDS)
            continue
        connecting.add(task := asyncio.create_task(connect(client)))
        task.add_done_callback(connecting.discard)
