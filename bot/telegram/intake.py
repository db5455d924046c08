"""Updates go to the desk as events, and its replies to their chats. Chat ids live here, in memory, and nowhere else."""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from functools import partial
from itertools import takewhile
from time import monotonic

from telegram.error import TelegramError

from bot.telegram.allowance import Allowance
from bot.telegram.api import Api, Json
from bot.telegram.chat import Chat
from bot.telegram.throttle import Throttle
from bot.telegram.updates import Incoming, UpdateReader
from surveys.conversation.events import Event, Reply
from surveys.runtime.event_queue import EventQueue
from surveys.store.database import Unavailable

log = logging.getLogger(__name__)

KEPT_SECONDS = 120


class Intake:
    def __init__(
        self,
        api: Api,
        event_queue: EventQueue,
        reader: UpdateReader,
        seconds_per_call: float,
        gist: Callable[[], Awaitable[str]],
    ) -> None:
        self.event_queue = event_queue
        self._api, self._reader, self._seconds_per_call, self._gist = api, reader, seconds_per_call, gist
        self._throttle = Throttle()
        self._chats: OrderedDict[int, Chat] = OrderedDict()
        self._errands: set[asyncio.Task[None]] = set()

    async def submit(self, updates: Iterable[Json]) -> list[Chat]:
        """Their chats, once these updates may be confirmed. If the caller stops waiting, they are still committed."""
        now, chats = self.event_queue.clock.now(), []
        for update in updates:
            try:
                incoming = self._reader.read(update, now)
            except Exception as error:
                log.warning("Skipped an update that is not shaped as the Bot API says (%s).", type(error).__name__)
                continue
            if incoming and incoming.wants_status:
                self._run_errand(self._tell_status(self._chat(incoming)))
            elif incoming and self._throttle.admits(incoming):
                chats.append(chat := self._chat(incoming))
                self.event_queue.post(incoming.event, partial(self._reply, chat, incoming), chat.show)
        await self.event_queue.wait_until_committed()
        return chats

    async def finish(self, sending_seconds: float, tidying_seconds: float) -> None:
        """Wait a while for what is on its way, then drop the rest."""
        chats = list(self._chats.values())
        sends = [asyncio.create_task(chat.sent()) for chat in chats if chat.sending]
        await _wait_or_cancel([*sends, *self._errands], sending_seconds)
        await _wait_or_cancel([chat.tidier.task for chat in chats], tidying_seconds)

    def _reply(self, chat: Chat, incoming: Incoming, reply: Reply | None) -> None:
        notice = reply.remarks.notice if reply else ""
        self._throttle.note(incoming, reply)
        if incoming.query_id:
            self._run_errand(self._acknowledge(incoming.query_id, notice))
        elif notice:
            chat.tell(notice)
        chat.show(reply, incoming)

    def _chat(self, incoming: Incoming) -> Chat:
        chat_id, visitor = incoming.chat_id, incoming.event.visitor
        if chat_id not in self._chats:
            self._forget_quiet_chats()
            self._chats[chat_id] = Chat(
                self._api,
                chat_id,
                Allowance(self._seconds_per_call),
                self.event_queue.study.design.language,
                lambda action, on_reply: self.event_queue.post(
                    Event(visitor, action, self.event_queue.clock.now()), on_reply
                ),
            )
        self._chats.move_to_end(chat_id)
        self._chats[chat_id].heard_at = monotonic()
        return self._chats[chat_id]

    def _forget_quiet_chats(self) -> None:
        """Nothing is lost with one: its next tap names the message to tidy, and the store has the rest."""
        long_ago = monotonic() - KEPT_SECONDS
        for chat_id, chat in list(takewhile(lambda entry: entry[1].heard_at < long_ago, self._chats.items())):
            if not (chat.sending or chat.tidier.task):
                del self._chats[chat_id]

    def _run_errand(self, errand: Coroutine[None, None, None]) -> None:
        self._errands.add(task := asyncio.create_task(errand))
        task.add_done_callback(self._errands.discard)

    async def _acknowledge(self, query_id: str, notice: str) -> None:
        # This only stops the button's spinner, and is refused once the tap is old.
        with suppress(TelegramError):
            await self._api.call("answerCallbackQuery", callback_query_id=query_id, text=notice or None)

    async def _tell_status(self, chat: Chat) -> None:
        try:
            chat.tell(await self._gist())
        except Unavailable as error:
            chat.tell(str(error))


async def _wait_or_cancel(tasks: Iterable[asyncio.Task[None] | None], seconds: float) -> None:
    if running := {task for task in tasks if task}:
        for task in (await asyncio.wait(running, timeout=seconds))[1]:
            task.cancel()
