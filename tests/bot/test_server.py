"""Clients that stall, and running out of file descriptors."""

import asyncio
import socket
import sys
from contextlib import ExitStack, closing, suppress
from types import SimpleNamespace

import psutil
import pytest
from aiohttp import web

from bot import server
from tests.support.process import BotProcess, until

TIMEOUT = 0.3
GET = b"GET / HTTP/1.1\r\nHost: x\r\n\r\n"
POST = b"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 4\r\n\r\n"
linux = pytest.mark.skipif(sys.platform != "linux", reason="this needs Linux's socket options and limits")


@pytest.fixture
async def site():
    """A server with a short timeout. It echoes a body once `may_answer` is set, and sends /large without end."""
    state = SimpleNamespace(may_answer=asyncio.Event(), headers_read=asyncio.Event(), gave_up=asyncio.Event())

    async def echo(request):
        state.headers_read.set()
        body = await request.read()
        await state.may_answer.wait()
        return web.Response(body=body)

    async def large(request):
        await (response := web.StreamResponse()).prepare(request)
        try:
            while True:
                await response.write(bytes(2**20))
        finally:
            state.gave_up.set()

    app = web.Application()
    app.add_routes([web.route("*", "/", echo), web.get("/large", large)])
    with server.listen(server.LOOPBACK, 0) as listener:
        state.address = listener.getsockname()
        async with server.serving(app, listener, TIMEOUT):
            yield state


async def wait_until_disconnected(address, sent):
    reader, writer = await asyncio.open_connection(*address)
    with closing(writer), suppress(ConnectionError):
        writer.write(sent)
        await asyncio.wait_for(reader.read(), 30)


@pytest.mark.parametrize("sent", [b"", GET[:20], POST + b"ab", GET, GET + GET[:20], GET + POST])
async def test_an_idle_or_half_sent_request_is_disconnected(site, sent):
    site.may_answer.set()
    await wait_until_disconnected(site.address, sent)


async def test_a_request_that_came_in_parts_may_wait_for_its_answer_beyond_the_timeout(site):
    reader, writer = await asyncio.open_connection(*site.address)
    with closing(writer):
        writer.write(POST + b"ab")
        await site.headers_read.wait()
        writer.write(b"cd")
        await wait_until_disconnected(site.address, b"")
        site.may_answer.set()
        assert (await asyncio.wait_for(reader.readuntil(b"abcd"), 30)).startswith(b"HTTP/1.1 200")


@linux
async def test_a_client_that_never_reads_is_disconnected(site):
    with socket.create_connection(site.address) as client:
        client.sendall(GET.replace(b"/ ", b"/large ", 1))
        await asyncio.wait_for(site.gave_up.wait(), 30)


@linux
@pytest.mark.slow
async def test_running_out_of_descriptors_is_logged_and_passes(sample_study):
    async with BotProcess.for_browsers(sample_study) as bot:
        psutil.Process(bot.process.pid).rlimit(psutil.RLIMIT_NOFILE, (100, 100))
        with ExitStack() as clients:
            for _ in range(100):
                clients.enter_context(socket.create_connection((server.LOOPBACK, bot.settings["PORT"])))
            await until(lambda: "cannot be accepted (Too many open files)" in bot.log)
        await until(lambda: "accepted again" in bot.log)
        assert await bot.health() == (200, "ok\n")
