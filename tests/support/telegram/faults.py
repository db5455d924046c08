"""Ways for a call to go wrong. A fault is given `proceed`, which would carry the call out."""

import asyncio
import random
from contextlib import suppress

from aiohttp import web

from bot.practice.api import Refusal
from tests.support.telegram.rules import too_many_requests

_under_way = set()


class Hangup(Exception):
    """No answer from the Bot API: a dropped connection, or the page of the proxy in front of it."""

    def __init__(self, page=None):
        self.page = page

    def respond(self, request):
        if self.page is None and request.transport:
            request.transport.abort()
        return web.Response(status=502, text=self.page, content_type="text/html")


async def server_error(proceed):
    raise Refusal(500, "Internal Server Error")


async def bad_gateway(proceed):
    raise Hangup("<html><body><h1>502 Bad Gateway</h1></body></html>")


async def dropped(proceed):
    raise Hangup


async def reply_lost(proceed):
    await proceed()
    raise Hangup


def refused(code, description):
    async def fault(proceed):
        raise Refusal(code, description)

    return fault


def flood_wait(seconds):
    async def fault(proceed):
        raise too_many_requests(seconds)

    return fault


def arrives_late(moment):
    """The caller sees a failure, but the call takes effect after `await moment()`."""

    async def later(proceed):
        await moment()
        with suppress(Refusal):
            await proceed()

    async def fault(proceed):
        task = asyncio.create_task(later(proceed))
        _under_way.add(task)
        task.add_done_callback(_under_way.discard)
        raise Hangup

    return fault


class Hold:
    """Keeps calls waiting until `released` is set. A caller that dies meanwhile has sent nothing."""

    def __init__(self):
        self.reached, self.released = asyncio.Event(), asyncio.Event()

    async def __call__(self, proceed):
        self.reached.set()
        await self.released.wait()
        return await proceed()


class Unreliable:
    """Fails a share of calls, each in one of the ways above."""

    def __init__(self, share, seed):
        self.share, self.random, self.failed = share, random.Random(seed), 0

    async def __call__(self, proceed):
        if self.random.random() >= self.share:
            return await proceed()
        self.failed += 1
        ways = [server_error, bad_gateway, dropped, reply_lost, flood_wait(1)]
        # A poll that its caller has given up ends with its connection.
        if proceed.args[0] != "getUpdates":
            ways.append(arrives_late(lambda: asyncio.sleep(self.random.uniform(0, 1.5))))
        return await self.random.choice(ways)(proceed)
