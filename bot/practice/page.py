"""The volunteer's side of the practice chat: the page and its WebSocket, served to this computer only."""

import asyncio
from contextlib import suppress
from pathlib import Path

from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler

from bot.practice.api import BotApi
from bot.telegram.api import Json
from surveys.study.design import Design

FILES = Path(__file__).parent / "static"
TYPES = {"chat.html": "text/html", "chat.css": "text/css", "chat.js": "text/javascript"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
}
API, STUDY = web.AppKey("api", BotApi), web.AppKey("study", Json)


def add_page(app: web.Application, api: BotApi, design: Design) -> None:
    app[API] = api
    sources = [source.model_dump(include={"name", "link", "needs_id"}) for source in design.sources]
    app[STUDY] = {"title": design.title, "sources": sources}
    app.middlewares.append(_this_computer_only)
    app.router.add_get("/", _file)
    app.router.add_get(r"/{name:chat\.(css|js)}", _file)
    app.router.add_get(r"/chat/{user:\d{1,15}}", _socket)


@web.middleware
async def _this_computer_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuse other sites, which can reach loopback from the browser by a script or by DNS rebinding."""
    host = request.headers.get("Host", "")
    own = f"http://{host}"
    if host.partition(":")[0] not in ("127.0.0.1", "localhost") or request.headers.get("Origin", own) != own:
        raise web.HTTPForbidden(text="The practice chat answers only its own page, at the address it printed.")
    return await handler(request)


async def _file(request: web.Request) -> web.Response:
    name = request.match_info.get("name", "chat.html")
    return web.Response(text=(FILES / name).read_text("utf-8"), content_type=TYPES[name], headers=HEADERS)


async def _socket(request: web.Request) -> web.WebSocketResponse:
    """Send the page one chat's history and then its events, and pass on what the user types and taps."""
    api, user = request.app[API], int(request.match_info["user"])
    socket = web.WebSocketResponse(max_msg_size=2**16)
    await socket.prepare(request)
    chat = api.chats[user]
    events: asyncio.Queue[Json] = asyncio.Queue()
    events.put_nowait(request.app[STUDY] | {"history": list(chat.messages.values())})
    chat.watchers.append(events.put_nowait)
    forwarding = asyncio.create_task(_forward(events, socket, api))
    try:
        async for frame in socket:
            match frame.json() if frame.type is WSMsgType.TEXT else None:
                case {"say": str(text)}:
                    api.say(user, text)
                case {"tap": int(message), "data": str(data)} if message in chat.messages:
                    query = api.tap(user, chat.messages[message], data)
                    events.put_nowait({"tapped": query, "on": message, "data": data})
    finally:
        chat.watchers.remove(events.put_nowait)
        forwarding.cancel()
    return socket


async def _forward(events: asyncio.Queue[Json], socket: web.WebSocketResponse, api: BotApi) -> None:
    with suppress(ConnectionError):
        while True:
            # The bot may set its menu after the page has connected.
            await socket.send_json(await events.get() | {"commands": api.commands})
