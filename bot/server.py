"""The HTTP server that all channels share, and the interface that a channel implements."""

import socket
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from ipaddress import ip_address
from typing import Protocol
from urllib.parse import urlsplit

from aiohttp import web

from hare_core.errors import InputError
from surveys.store.database import Database, Unavailable

LOOPBACK, EVERYWHERE = "127.0.0.1", "0.0.0.0"
BODY_LIMIT = 1024 * 1024
# The highest limit on open files that every version of macOS allows.
OPEN_FILES = 10_240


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
async def serving(app: web.Application, listener: socket.socket) -> AsyncIterator[None]:
    allow_many_connections()
    # No access log: it would hold volunteers' addresses.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    try:
        await web.SockSite(runner, listener, backlog=1024).start()
        yield
    finally:
        await runner.cleanup()
