"""Editing a chat's answered messages, from what is spare of its allowance."""

import asyncio
from collections.abc import Callable
from time import monotonic

from telegram.error import BadRequest, Forbidden, RetryAfter

from bot.telegram.allowance import Allowance
from bot.telegram.api import Api, Json, backoff, wait_of

# Older messages than these keep their buttons, which still bring up the current screen.
BACKLOG_LIMIT = 100


class Tidier:
    def __init__(self, api: Api, chat_id: int, allowance: Allowance, may_edit: Callable[[], bool]) -> None:
        self._api, self._chat_id, self._allowance, self._may_edit = api, chat_id, allowance, may_edit
        # By message: the edit that shows its answer, or None to remove its buttons and no more.
        self._backlog: dict[int, Json | None] = {}
        self.task: asyncio.Task[None] | None = None

    def add(self, message_id: int, edit: Json | None = None) -> None:
        self._backlog[message_id] = edit or self._backlog.get(message_id)
        if len(self._backlog) > BACKLOG_LIMIT:
            del self._backlog[next(iter(self._backlog))]

    def clear(self) -> None:
        self._backlog.clear()

    def wake(self) -> None:
        if self._backlog and not self.task and self._may_edit():
            self.task = asyncio.create_task(self._tidy())

    async def _tidy(self) -> None:
        failures = 0
        while self._backlog and self._may_edit():
            now = monotonic()
            if (wait := self._allowance.edit_from - now) > 0:
                # In short naps, since the next sentence may make room sooner.
                await asyncio.sleep(min(wait, 0.25))
                continue
            message_id, edit = next(reversed(self._backlog.items()))
            self._allowance.note_edit(now)
            try:
                method = "editMessageText" if edit else "editMessageReplyMarkup"
                await self._api.call(method, chat_id=self._chat_id, message_id=message_id, **edit or {})
            except (BadRequest, Forbidden):
                pass  # already edited, deleted, or blocked
            except Exception as error:
                failures += 1
                await asyncio.sleep(wait_of(error) if isinstance(error, RetryAfter) else backoff(failures))
                continue
            if self._backlog.get(message_id) is edit:
                self._backlog.pop(message_id, None)
        self.task = None
