"""A webhook that answers 200 only after the commit. Several can share one PostgreSQL database."""

import asyncio
import hmac
import json

from aiohttp import web

from bot.telegram.api import ALLOWED_UPDATES, Api
from bot.telegram.channel import ChatChannel
from bot.telegram.intake import Intake
from surveys.study.version import Study

SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"
QUEUE_LIMIT = 10_000
# Well under the 30 s after which Heroku's router gives up.
COMMIT_SECONDS = 10
MAX_CONNECTIONS = 100


class Webhook(ChatChannel):
    """It stays set after the stop: Telegram keeps the updates for whichever process comes next."""

    def __init__(self, api: Api, intake: Intake, study: Study, key: bytes, url: str) -> None:
        super().__init__(api, intake, study)
        self._url = f"{url}/telegram"
        # Derived, so that every process on this database expects the same one.
        self._secret = hmac.digest(key, b"webhook", "sha256").hex()

    def add_routes(self, app: web.Application) -> None:
        # Under any prefix, since a proxy may or may not strip the one in WEBHOOK_URL.
        app.router.add_post("/{prefix:(?:.*/)?}telegram", self._receive)

    async def start(self) -> str:
        live = await super().start()
        await self._api.set_up(
            "setWebhook",
            url=self._url,
            secret_token=self._secret,
            allowed_updates=ALLOWED_UPDATES,
            max_connections=MAX_CONNECTIONS,
        )
        return live

    async def _receive(self, request: web.Request) -> web.Response:
        given = request.headers.get(SECRET_HEADER, "")
        if not hmac.compare_digest(given.encode(errors="replace"), self._secret.encode()):
            return web.Response(status=403)
        try:
            update = json.loads(await request.read())
        except (ValueError, RecursionError):
            # Any other status would have it sent again, and hold up the updates behind it.
            return web.Response()
        if self._intake.waiting > QUEUE_LIMIT:
            return web.Response(status=503)
        try:
            async with asyncio.timeout(COMMIT_SECONDS):
                await self._intake.submit([update])
        except TimeoutError:
            return web.Response(status=503)
        return web.Response()
