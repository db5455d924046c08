"""Edits answered messages, to remove their buttons and show what was chosen.

Sends and edits share one rate limit in each chat. The reader is waiting for the sends, so those are never delayed,
and edits are made only when they will not use up the call that the next send needs.
"""

import asyncio
import math
from collections.abc import Callable
from time import monotonic

from telegram.error import BadRequest, Forbidden

from bot.telegram.api import Api, Json, backoff, retry_delay

# Telegram asks for about one call a second in a chat.
SECONDS_PER_CALL = 1.0
# Beyond this many waiting edits, the oldest is dropped. Its buttons stay, and bring up the current screen if tapped.
BACKLOG_LIMIT = 100


class EditRateLimit:
    """Works out `next_edit_at`, the earliest time for the next edit in one chat."""

    def __init__(self, seconds_per_call: float) -> None:
        self._one_call, self._two_calls = seconds_per_call, 2 * seconds_per_call
        self._last_delivery = -math.inf
        self.next_edit_at = 0.0

    def note_send(self, began: float, delivered: float) -> None:
        """Allow an edit at once if the reader's pace leaves time for a send and an edit; otherwise when they pause."""
        # Counted from the last delivery, so that a send which an edit delayed is not mistaken for slow reading.
        reads_slowly = began - self._last_delivery >= self._two_calls
        self._last_delivery = delivered
        self.next_edit_at = delivered if reads_slowly else delivered + self._two_calls

    def note_edit(self, now: float) -> None:
        self.next_edit_at = max(now + self._one_call, self._last_delivery + self._two_calls)


class MessageEditor:
    """One chat's waiting edits, made newest first by a background task while `may_edit()` is true."""

    def __init__(self, api: Api, chat_id: int, seconds_per_call: float, may_edit: Callable[[], bool]) -> None:
        self._api, self._chat_id, self._may_edit = api, chat_id, may_edit
        self.rate_limit = EditRateLimit(seconds_per_call)
        # For each message id, the edit that shows its answer, or None if only its buttons are to be removed.
        self._backlog: dict[int, Json | None] = {}
        self.task: asyncio.Task[None] | None = None

    def add(self, message_id: int, edit: Json | None = None) -> None:
        self._backlog[message_id] = edit or self._backlog.get(message_id)
        if len(self._backlog) > BACKLOG_LIMIT:
            del self._backlog[next(iter(self._backlog))]

    def clear(self) -> None:
        self._backlog.clear()

    def wake(self) -> None:
        """Start the background task, if there is an edit to make and it is not running."""
        if self._backlog and not self.task and self._may_edit():
            self.task = asyncio.create_task(self._edit_all())

    async def _edit_all(self) -> None:
        failures = 0
        while self._backlog and self._may_edit():
            now = monotonic()
            if (wait := self.rate_limit.next_edit_at - now) > 0:
                # Sleep in short steps, because a send may bring `next_edit_at` forward.
                await asyncio.sleep(min(wait, 0.25))
                continue
            message_id, edit = next(reversed(self._backlog.items()))
            self.rate_limit.note_edit(now)
            try:
                method = "editMessageText" if edit else "editMessageReplyMarkup"
                await self._api.call(method, chat_id=self._chat_id, message_id=message_id, **edit or {})
            except (BadRequest, Forbidden):
                pass  # the message is already edited or deleted, or the person has blocked the bot
            except Exception as error:
                failures += 1
                await asyncio.sleep(retry_delay(error, backoff(failures)))
                continue
            # A different edit of this message may have been added during the call.
            if self._backlog.get(message_id) is edit:
                self._backlog.pop(message_id, None)
        self.task = None
