"""A proxy between a browser and the bot, so that a test can watch and break their traffic in any browser."""

from contextlib import asynccontextmanager
from urllib.parse import parse_qsl

import aiohttp
from aiohttp import web

from tests.support.http import listening
from tests.support.process import BotProcess, free_port

# Runs ahead of the pages' own script. It keeps the script's errors, and takes away what Safari 14 lacks.
PRELUDE = """
window.errors = [];
addEventListener("error", ({ message }) => errors.push(message));
addEventListener("unhandledrejection", ({ reason }) => errors.push(String(reason)));
delete AbortSignal.timeout;
delete Array.prototype.at;
delete SubmitEvent.prototype.submitter;
"""


class Proxy:
    """`url` is the study's address, and `bot` its process."""

    def __init__(self, bot, http):
        self.bot, self.http, self.url = bot, http, f"{bot.settings['WEB_URL']}/"
        self.reset()

    def reset(self):
        # The fields of each post that reached the bot.
        self.posts = []
        # JavaScript to run ahead of the pages' script.
        self.script_prefix = ""
        # What happens to posts: None, "offline", "lost reply" or "login page".
        self.fault = None

    async def forward(self, request):
        body = await request.read()
        fault = self.fault if request.method == "POST" else None
        if fault == "login page":
            return web.Response(text="<main>Please log in</main>", content_type="text/html")
        if fault != "offline":
            response = await self._ask_bot(request, body)
        if fault:
            request.transport.close()
            return web.Response()
        return response

    async def _ask_bot(self, request, body):
        if body:
            self.posts.append(dict(parse_qsl(body.decode())))
        url = self.bot.address + request.path_qs
        async with self.http.request(
            request.method, url, data=body or None, headers=request.headers, allow_redirects=False
        ) as reply:
            content, headers = await reply.read(), reply.headers.copy()
        headers.popall("Content-Length", None)
        if request.path.endswith("page.js"):
            content = (PRELUDE + self.script_prefix).encode() + content
            headers["Cache-Control"] = "no-store"
        return web.Response(status=reply.status, body=content, headers=headers)


@asynccontextmanager
async def served_through_proxy(study, **settings):
    """Serve the study from a process of its own, which must log no traceback, and yield the `Proxy` before it."""
    port = free_port()
    async with (
        BotProcess.for_browsers(study, WEB_URL=f"http://127.0.0.1:{port}/reading", **settings) as bot,
        aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as http,
    ):
        proxy, app = Proxy(bot, http), web.Application()
        app.router.add_route("*", "/{path:.*}", proxy.forward)
        async with listening(app, port):
            yield proxy
    assert "Traceback" not in bot.log
