"""The HTTP server that all channels share, and the interface that a channel implements."""

import asyncio
import logging
import os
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
CHECK_OPEN_FILES_SECONDS = 1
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
    watching = asyncio.create_task(_log_when_out_of_files(runner.server))
    try:
        await web.SockSite(runner, listener, backlog=1024).start()
        yield
    finally:
        watching.cancel()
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


async def _log_when_out_of_files(server: web.Server) -> None:
    """Log when the limit on open files is reached, because the event loop then drops new connections silently."""
    was_reached = False
    while True:
        await asyncio.sleep(CHECK_OPEN_FILES_SECONDS)
        limit = _reached_file_limit()
        if limit and not was_reached:
            log.error(
                "The limit of %d open files (descriptors) is reached, with %d connections open. New connections are "
                "refused until idle ones time out. If these are all volunteers, raise the limit with `ulimit -n`.",
                limit,
                len(server.connections),
            )
        elif was_reached and not limit:
            log.info("The number of open files is below the limit again.")
        was_reached = bool(limit)


def _reached_file_limit() -> int | None:
    """The limit on open files if this process has reached it, and otherwise None."""
    if sys.platform != "win32":
        import resource

        limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        # A new file gets the lowest free descriptor, so the last few are in use only if all the others were.
        for descriptor in range(limit - 4, limit):
            with suppress(OSError, OverflowError):
                os.fstat(descriptor)
                return limit
    return None
