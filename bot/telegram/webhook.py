"""A webhook that answers 200 only after the commit. Several processes can share one PostgreSQL database."""

import asyncio
import hmac
import json
import logging
import time
from contextlib import suppress

from aiohttp import web
from telegram.error import InvalidToken, TelegramError

from bot.telegram.api import ALLOWED_UPDATES, Api, Json, retry_delay
from bot.telegram.channel import ChatChannel
from bot.telegram.chat import Chat
from bot.telegram.dispatcher import UpdateDispatcher
from bot.telegram.ownership import OwnershipGuard
from surveys.conversation.turns import FRESH_SECONDS

log = logging.getLogger(__name__)

SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"
QUEUE_LIMIT = 10_000
# The wait for a commit is well under the 30 s after which Heroku's router gives up.
COMMIT_SECONDS = 10
MAX_CONNECTIONS = 100
STATUS_EVERY_SECONDS = 5


class Webhook(ChatChannel):
    """Receives updates by HTTP. The webhook stays set at exit, so Telegram keeps updates for the next process."""

    _ownership: OwnershipGuard

    def __init__(self, api: Api, dispatcher: UpdateDispatcher, ownership: OwnershipGuard, key: bytes) -> None:
        super().__init__(api, dispatcher, ownership)
        self._last_delivery_at = time.time()
        self._delayed_responses = 0
        # The secret comes from the database's key, so that every process on this database expects the same one.
        self._secret = hmac.digest(key, b"webhook", "sha256").hex()

    def add_routes(self, app: web.Application) -> None:
        # The route matches under any prefix, since a proxy may or may not strip the one in WEBHOOK_URL.
        app.router.add_post("/{prefix:(?:.*/)?}telegram", self._receive)

    async def _subscribe(self) -> None:
        await self._api.call_at_start(
            "setWebhook",
            url=self._ownership.webhook_url,
            secret_token=self._secret,
            allowed_updates=ALLOWED_UPDATES,
            max_connections=MAX_CONNECTIONS,
        )
        self._last_delivery_at = time.time()

    async def _receive_updates(self) -> None:
        """Keep asking Telegram whether its deliveries succeed, since one that fails never reaches `_receive`."""
        while True:
            await asyncio.sleep(STATUS_EVERY_SECONDS)
            try:
                self._set_problem(self._delivery_problem(await self._api.call("getWebhookInfo")))
            except InvalidToken:
                raise self._api.token_error() from None
            except TelegramError as error:
                await asyncio.sleep(retry_delay(error))

    def _delivery_problem(self, info: Json) -> str | None:
        """Return the fault that a result of getWebhookInfo shows, or None."""
        if info.get("url") != self._ownership.webhook_url:
            done = "pointed it elsewhere" if info.get("url") else "removed it"
            return f"The webhook is lost: another program with this token has {done}. Stop that, and restart this."
        # Telegram keeps its last error long after deliveries work again.
        if info.get("pending_update_count") and info.get("last_error_date", 0) >= int(self._last_delivery_at):
            cause = info.get("last_error_message")
            return f"Telegram cannot deliver to the webhook ({cause}). Check WEBHOOK_URL, and the proxy behind it."
        return None

    def _set_problem(self, problem: str | None) -> None:
        if problem != self.problem:
            log.log(logging.ERROR if problem else logging.INFO, "%s", problem or "The webhook works again.")
        self.problem = problem

    async def _receive(self, request: web.Request) -> web.Response:
        given = request.headers.get(SECRET_HEADER, "")
        if not hmac.compare_digest(given.encode(errors="replace"), self._secret.encode()):
            self._ownership.request_check()  # another database may have set this webhook, with its own secret
            return web.Response(status=403)
        self._last_delivery_at = time.time()
        try:
            update = json.loads(await request.read())
        except (ValueError, RecursionError):
            # Any other status would have the body sent again, and hold up the updates behind it.
            return web.Response()
        if self._dispatcher.event_queue.waiting > QUEUE_LIMIT:
            return web.Response(status=503)
        try:
            async with asyncio.timeout(COMMIT_SECONDS):
                chats = await self._dispatcher.submit([update])
        except TimeoutError:
            return web.Response(status=503)
        await self._await_sending(chats)
        return web.Response()

    async def _await_sending(self, chats: list[Chat]) -> None:
        """Delay the 200 until the next screens are sent, so that Telegram redelivers if this process dies first.

        The delay ends at FRESH_SECONDS, after which any process resends the screen when an old button is tapped.
        At most half of Telegram's connections are delayed, to leave the rest for new updates.
        """
        if self._delayed_responses < MAX_CONNECTIONS // 2:
            self._delayed_responses += 1
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout(FRESH_SECONDS):
                        for chat in chats:
                            await chat.sent()
            finally:
                self._delayed_responses -= 1
