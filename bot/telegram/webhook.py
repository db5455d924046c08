"""A webhook that answers 200 only after the commit. Several can share one PostgreSQL database."""

import asyncio
import hmac
import json
import logging
import time
from contextlib import suppress

from aiohttp import web
from telegram.error import InvalidToken, RetryAfter, TelegramError

from bot.telegram.api import ALLOWED_UPDATES, Api, Json, wait_of
from bot.telegram.channel import ChatChannel
from bot.telegram.chat import Chat
from bot.telegram.claim import WATCH_SECONDS, Claim
from bot.telegram.intake import Intake
from surveys.conversation.turns import FRESH_SECONDS

log = logging.getLogger(__name__)

SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"
QUEUE_LIMIT = 10_000
# Well under the 30 s after which Heroku's router gives up.
COMMIT_SECONDS = 10
MAX_CONNECTIONS = 100


class Webhook(ChatChannel):
    """It stays set after the stop: Telegram keeps the updates for whichever process comes next."""

    _claim: Claim

    def __init__(self, api: Api, intake: Intake, claim: Claim, key: bytes) -> None:
        super().__init__(api, intake, claim)
        self._heard_at, self._held = time.time(), 0
        # Derived, so that every process on this database expects the same one.
        self._secret = hmac.digest(key, b"webhook", "sha256").hex()

    def add_routes(self, app: web.Application) -> None:
        # Under any prefix, since a proxy may or may not strip the one in WEBHOOK_URL.
        app.router.add_post("/{prefix:(?:.*/)?}telegram", self._receive)

    async def _subscribe(self) -> None:
        await self._api.set_up(
            "setWebhook",
            url=self._claim.webhook,
            secret_token=self._secret,
            allowed_updates=ALLOWED_UPDATES,
            max_connections=MAX_CONNECTIONS,
        )
        self._heard_at = time.time()

    async def _take_updates(self) -> None:
        """They come by themselves. When they cannot, only Telegram knows."""
        while True:
            await asyncio.sleep(WATCH_SECONDS / 2)
            try:
                self._report(self._trouble_in(await self._api.call("getWebhookInfo")))
            except InvalidToken:
                raise self._api.rejected() from None
            except TelegramError as error:
                await asyncio.sleep(wait_of(error) if isinstance(error, RetryAfter) else 0)

    def _trouble_in(self, info: Json) -> str | None:
        if info.get("url") != self._claim.webhook:
            done = "pointed it elsewhere" if info.get("url") else "removed it"
            return f"The webhook is lost: another program with this token has {done}. Stop that, and restart this."
        # Telegram keeps its last error long after deliveries work again.
        if info.get("pending_update_count") and info.get("last_error_date", 0) >= int(self._heard_at):
            cause = info.get("last_error_message")
            return f"Telegram cannot deliver to the webhook ({cause}). Check WEBHOOK_URL, and the proxy behind it."
        return None

    def _report(self, trouble: str | None) -> None:
        if trouble != self.trouble:
            log.log(logging.ERROR if trouble else logging.INFO, "%s", trouble or "The webhook works again.")
        self.trouble = trouble

    async def _receive(self, request: web.Request) -> web.Response:
        given = request.headers.get(SECRET_HEADER, "")
        if not hmac.compare_digest(given.encode(errors="replace"), self._secret.encode()):
            self._claim.invalidate_timings()
            return web.Response(status=403)
        self._heard_at = time.time()
        try:
            update = json.loads(await request.read())
        except (ValueError, RecursionError):
            # Any other status would have it sent again, and hold up the updates behind it.
            return web.Response()
        if self._intake.event_queue.waiting > QUEUE_LIMIT:
            return web.Response(status=503)
        try:
            async with asyncio.timeout(COMMIT_SECONDS):
                chats = await self._intake.submit([update])
        except TimeoutError:
            return web.Response(status=503)
        await self._await_sending(chats)
        return web.Response()

    async def _await_sending(self, chats: list[Chat]) -> None:
        """If this process dies before the next screen is sent, Telegram then takes the update to another.

        After FRESH_SECONDS another would answer an old button too. In a rush, the connections are needed for taps.
        """
        if self._held < MAX_CONNECTIONS // 2:
            self._held += 1
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout(FRESH_SECONDS):
                        for chat in chats:
                            await chat.sent()
            finally:
                self._held -= 1
