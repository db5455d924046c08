"""Long polling that confirms a batch only after its commit."""

import asyncio
import logging
from contextlib import suppress

from telegram.error import Conflict, InvalidToken, TelegramError, TimedOut

from bot.telegram.api import ALLOWED_UPDATES, POLL_SECONDS, backoff, retry_delay
from bot.telegram.channel import ChatChannel

log = logging.getLogger(__name__)

# A longer pause in polling may have delayed answers, so the response times of all open questions are discarded.
HARMLESS_PAUSE_SECONDS = 0.5
# After a failure the poll is short, so that /health soon shows that Telegram answers again.
POLL_SECONDS_AFTER_FAILURE = 5


class Polling(ChatChannel):
    """Asks Telegram for updates. Each request confirms those before its `offset`, and Telegram then forgets them."""

    # The offset follows the last batch committed, not the highest id ever seen, because ids can start again lower.
    _offset: int | None = None

    async def stop(self) -> None:
        await asyncio.gather(super().stop(), self._release())

    async def _receive_updates(self) -> None:
        failures = 0
        while True:
            try:
                updates = await self._api.call(
                    "getUpdates",
                    offset=self._offset,
                    timeout=POLL_SECONDS_AFTER_FAILURE if failures else POLL_SECONDS,
                    allowed_updates=ALLOWED_UPDATES,
                )
            except InvalidToken:
                raise self._api.token_error() from None
            except TelegramError as error:
                failures += 1
                await self._pause_after_failure(error, failures)
                continue
            failures, self.problem = 0, None
            if updates:
                await self._dispatcher.submit(updates)
            self._offset = updates[-1]["update_id"] + 1 if updates else None

    async def _pause_after_failure(self, error: TelegramError, failures: int) -> None:
        wait = retry_delay(error, backoff(failures))
        if isinstance(error, Conflict):
            if self._ownership:
                self._ownership.note_conflict()
            if "webhook" not in str(error).lower():
                # Poll again at once, so that a process that is checking for us finds us, and no answer waits.
                wait = backoff(1)
            problem = "Another process is taking this bot's updates (409)"
        else:
            problem = "Telegram is not answering"
        first_failure_to_log = 1 if isinstance(error, Conflict) else 3
        if failures % 30 == first_failure_to_log:
            log.warning("%s: %s. Retrying.", problem, error)
        if failures >= 3:
            self.problem = f"{problem}."
        await asyncio.sleep(wait)
        if wait > HARMLESS_PAUSE_SECONDS or isinstance(error, TimedOut):
            self._dispatcher.event_queue.clock.invalidate_timings()

    async def _confirm(self) -> None:
        """Confirm the last batch at exit, so that the next start does not show anyone their screen twice."""
        if self._offset:
            with suppress(TelegramError):
                await self._api.call("getUpdates", offset=self._offset, limit=1, allowed_updates=ALLOWED_UPDATES)

    async def _release(self) -> None:
        if self._ownership:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._ownership.release(), 2)
