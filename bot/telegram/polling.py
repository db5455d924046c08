"""Long polling that confirms a batch only after its commit."""

import asyncio
import logging
from contextlib import suppress

from telegram.error import Conflict, InvalidToken, RetryAfter, TelegramError, TimedOut

from bot.telegram.api import ALLOWED_UPDATES, POLL_SECONDS, backoff, wait_of
from bot.telegram.channel import ChatChannel

log = logging.getLogger(__name__)

# A retry this soon is part of delivery. After a longer wait, no open question has a true time.
BLIP_SECONDS = 0.5
RECOVERY_SECONDS = 5


class Polling(ChatChannel):
    # From the last batch committed, never from the highest id seen: ids can start again lower.
    _offset: int | None = None

    async def stop(self) -> None:
        await asyncio.gather(super().stop(), self._release())

    async def _take_updates(self) -> None:
        failures = 0
        while True:
            try:
                updates = await self._api.call(
                    "getUpdates",
                    offset=self._offset,
                    # After a fault, a short poll shows soon that it is over.
                    timeout=RECOVERY_SECONDS if failures else POLL_SECONDS,
                    allowed_updates=ALLOWED_UPDATES,
                )
            except InvalidToken:
                raise self._api.rejected() from None
            except TelegramError as error:
                failures += 1
                await self._wait_out(error, failures)
                continue
            failures, self.trouble = 0, None
            if updates:
                await self._intake.submit(updates)
            self._offset = updates[-1]["update_id"] + 1 if updates else None

    async def _wait_out(self, error: TelegramError, failures: int) -> None:
        wait = wait_of(error) if isinstance(error, RetryAfter) else backoff(failures)
        if isinstance(error, Conflict):
            if self._claim:
                self._claim.note_conflict()
            if "webhook" not in str(error).lower():
                # Straight back, so that a newcomer's probe finds us, and no answer waits.
                wait = backoff(1)
            trouble = "Another process is taking this bot's updates (409)"
        else:
            trouble = "Telegram is not answering"
        if failures % 30 == (1 if isinstance(error, Conflict) else 3):
            log.warning("%s: %s. Retrying.", trouble, error)
        if failures >= 3:
            self.trouble = f"{trouble}."
        await asyncio.sleep(wait)
        if wait > BLIP_SECONDS or isinstance(error, TimedOut):
            self._intake.event_queue.clock.invalidate_timings()

    async def _confirm(self) -> None:
        """At exit, so that the next start does not show anyone their screen twice."""
        if self._offset:
            with suppress(TelegramError):
                await self._api.call("getUpdates", offset=self._offset, limit=1, allowed_updates=ALLOWED_UPDATES)

    async def _release(self) -> None:
        if self._claim:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._claim.release(), 2)
