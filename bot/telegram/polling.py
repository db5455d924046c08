"""Long polling that confirms a batch only after its commit."""

import asyncio
import logging
from contextlib import suppress
from urllib.parse import urlsplit

from telegram.error import Conflict, InvalidToken, RetryAfter, TelegramError, TimedOut

from bot.telegram.api import ALLOWED_UPDATES, POLL_SECONDS, Api, backoff, wait_of
from bot.telegram.channel import ChatChannel
from bot.telegram.intake import Intake
from hare_core.errors import InputError
from surveys.study.version import Study

log = logging.getLogger(__name__)

# A retry this soon is part of delivery. After a longer wait, no open question has a true time.
BLIP_SECONDS = 0.5


async def claim_updates(api: Api, take_over: bool) -> None:
    if url := (await api.set_up("getWebhookInfo")).get("url"):
        if not take_over:
            raise InputError(
                f"This bot is live on a webhook at {urlsplit(url).hostname}, and polling from here would take its "
                "volunteers away. Use another bot's token to test. If that server has stopped for good, run "
                "`hare --take-over`."
            )
        await api.set_up("deleteWebhook")


class Polling(ChatChannel):
    def __init__(self, api: Api, intake: Intake, study: Study, take_over: bool) -> None:
        super().__init__(api, intake, study)
        self._take_over = take_over
        # From the last batch committed, never from the highest id seen: ids can start again lower.
        self._offset: int | None = None

    async def start(self) -> str:
        live = await super().start()
        await claim_updates(self._api, self._take_over)
        return live

    async def run(self) -> None:
        await asyncio.gather(super().run(), self._poll())

    async def _poll(self) -> None:
        failures = 0
        while True:
            try:
                updates = await self._api.call(
                    "getUpdates", offset=self._offset, timeout=POLL_SECONDS, allowed_updates=ALLOWED_UPDATES
                )
            except InvalidToken:
                raise self._api.rejected() from None
            except TelegramError as error:
                failures += 1
                if isinstance(error, Conflict):
                    log.warning("Another process is taking this bot's updates (409 %s). Waiting for it.", error)
                elif failures % 30 == 3:
                    log.warning("Telegram is not answering (%s). Retrying.", error)
                wait = wait_of(error) if isinstance(error, RetryAfter) else backoff(failures)
                await asyncio.sleep(wait)
                if wait > BLIP_SECONDS or isinstance(error, TimedOut):
                    self._intake.clock.doubt()
                continue
            failures = 0
            if updates:
                await self._intake.submit(updates)
            self._offset = updates[-1]["update_id"] + 1 if updates else None

    async def _confirm(self) -> None:
        """At exit, so that the next start does not show anyone their screen twice."""
        if self._offset:
            with suppress(TelegramError):
                await self._api.call("getUpdates", offset=self._offset, limit=1, allowed_updates=ALLOWED_UPDATES)
