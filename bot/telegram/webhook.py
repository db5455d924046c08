"""A webhook that answers 200 only after the commit. Several can share one PostgreSQL database."""

import asyncio
import hmac
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from bot.telegram.api import ALLOWED_UPDATES, Api
from bot.telegram.intake import Intake
from hare_core.errors import InputError
from surveys.store.database import Database, Unavailable

SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"
BODY_LIMIT = 1024 * 1024
QUEUE_LIMIT = 10_000
# Well under the 30 s after which Heroku's router gives up.
COMMIT_SECONDS = 10
MAX_CONNECTIONS = 100


def application(intake: Intake, database: Database, secret: str) -> web.Application:
    async def receive(request: web.Request) -> web.Response:
        if not hmac.compare_digest(request.headers.get(SECRET_HEADER, "").encode(errors="replace"), secret.encode()):
            return web.Response(status=403)
        try:
            update = json.loads(await request.read())
        except (ValueError, RecursionError):
            # Any other status would have it sent again, and hold up the updates behind it.
            return web.Response()
        if intake.waiting > QUEUE_LIMIT:
            return web.Response(status=503)
        try:
            async with asyncio.timeout(COMMIT_SECONDS):
                await intake.submit([update])
        except TimeoutError:
            return web.Response(status=503)
        return web.Response()

    async def health(request: web.Request) -> web.Response:
        try:
            await database.read(lambda connection: None)
        except Unavailable:
            return web.Response(status=503, text="The database cannot be reached.\n")
        return (
            web.Response(text="ok\n")
            if intake.healthy
            else web.Response(status=503, text="The database cannot be written.\n")
        )

    app = web.Application(client_max_size=BODY_LIMIT)
    # Under any prefix, since a proxy may or may not strip the one in WEBHOOK_URL.
    app.add_routes([web.post("/{prefix:.*}telegram", receive), web.get("/{prefix:.*}health", health)])
    return app


@asynccontextmanager
async def webhook(api: Api, intake: Intake, database: Database, key: bytes, url: str, port: int) -> AsyncIterator[None]:
    # Derived, so that every process on this database expects the same one.
    secret = hmac.digest(key, b"webhook", "sha256").hex()
    runner = web.AppRunner(application(intake, database, secret), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "0.0.0.0", port).start()
        except OSError as error:
            raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another PORT.") from None
        await api.set_up(
            "setWebhook",
            url=f"{url}/telegram",
            secret_token=secret,
            allowed_updates=ALLOWED_UPDATES,
            max_connections=MAX_CONNECTIONS,
        )
        yield
    finally:
        # The webhook stays set: Telegram keeps the updates for whichever process comes next.
        await runner.cleanup()
