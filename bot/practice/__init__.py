"""The practice chat: a stand-in for Telegram on this computer, so that a study can be tried with no token."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web

from bot.practice.api import BotApi
from bot.practice.page import add_page

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Practice:
    url: str
    api_url: str
    token: str = field(repr=False)


@asynccontextmanager
async def practice_chat(title: str, port: int) -> AsyncIterator[Practice]:
    """Serve the chat page and its Bot API on `port`, or on a free port if that is 0 or taken."""
    api = BotApi(title)
    app = api.application()
    add_page(app, api)
    async with listening(app, port) as address:
        yield Practice(url=f"{address}/", api_url=address, token=api.token)


@asynccontextmanager
async def listening(app: web.Application, port: int = 0) -> AsyncIterator[str]:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError:
        listener = socket.create_server((LOOPBACK, 0))
    # No access log, since the token is in every path. Long polls and open pages are not waited for.
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener, backlog=1024).start()
        yield f"http://{LOOPBACK}:{listener.getsockname()[1]}"
    finally:
        await runner.cleanup()
