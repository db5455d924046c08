"""Passes Telegram's updates to the event queue, and each reply to the chat that it is for.

Chat ids identify people, so they are kept only here, in memory, and never reach the database.
"""

import asyncio
import logging
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from functools import partial
from itertools import takewhile
from time import monotonic

from telegram.error import TelegramError

from bot.telegram.api import Api, Json
from bot.telegram.chat import Chat
from bot.telegram.updates import Incoming, UpdateReader
from surveys.conversation.events import Event, EventAction, Reply, Typed, Visitor
from surveys.conversation.screens import TextBox
from surveys.runtime.event_queue import EventQueue, Listener
from surveys.store.database import Unavailable

log = logging.getLogger(__name__)

FORGET_CHAT_SECONDS = 120
REPEATS_PER_SECOND = 20


class UpdateDispatcher:
    """Holds the active chats. `seconds_per_call` is each chat's rate limit, and `status_text` answers /status."""

    def __init__(
        self,
        api: Api,
        event_queue: EventQueue,
        reader: UpdateReader,
        seconds_per_call: float,
        status_text: Callable[[], Awaitable[str]],
    ) -> None:
        self.event_queue = event_queue
        self._api, self._reader, self._seconds_per_call, self._status_text = api, reader, seconds_per_call, status_text
        self._flood_filter = FloodFilter()
        # The chat that was heard from longest ago comes first.
        self._chats: OrderedDict[int, Chat] = OrderedDict()
        self._background_tasks: set[asyncio.Task[None]] = set()

    async def submit(self, updates: Iterable[Json]) -> list[Chat]:
        """Queue the updates, and return their chats once they are committed and so may be confirmed.

        The updates are committed even if the caller stops waiting.
        """
        now, chats = self.event_queue.clock.now(), []
        for update in updates:
            try:
                incoming = self._reader.read(update, now)
            except Exception as error:
                log.warning("Skipped an update that is not shaped as the Bot API says (%s).", type(error).__name__)
                continue
            if incoming and incoming.wants_status:
                self._run_in_background(self._tell_status(self._chat(incoming)))
            elif incoming and self._flood_filter.admits(incoming):
                chats.append(chat := self._chat(incoming))
                self.event_queue.post(incoming.event, partial(self._on_reply, chat, incoming), chat.show)
        await self.event_queue.wait_until_committed()
        return chats

    async def finish(self, sending_seconds: float, editing_seconds: float) -> None:
        """Wait that long for the sends under way, then for the edits, and cancel what is left."""
        chats = list(self._chats.values())
        sends = [asyncio.create_task(chat.sent()) for chat in chats if chat.sending]
        await _wait_or_cancel([*sends, *self._background_tasks], sending_seconds)
        await _wait_or_cancel([chat.editor.task for chat in chats], editing_seconds)

    def _on_reply(self, chat: Chat, incoming: Incoming, reply: Reply | None) -> None:
        notice = reply.remarks.notice if reply else ""
        self._flood_filter.note(incoming, reply)
        if incoming.query_id:
            self._run_in_background(self._acknowledge(incoming.query_id, notice))
        elif notice:
            chat.tell(notice)
        chat.show(reply, incoming)

    def _chat(self, incoming: Incoming) -> Chat:
        """Return the sender's chat, creating it if need be, and note that it is active."""
        chat_id = incoming.chat_id
        if chat_id not in self._chats:
            self._forget_quiet_chats()
            language = self.event_queue.study.design.language
            report = partial(self._report, incoming.event.visitor)
            self._chats[chat_id] = Chat(self._api, chat_id, self._seconds_per_call, language, report)
        self._chats.move_to_end(chat_id)
        self._chats[chat_id].heard_at = monotonic()
        return self._chats[chat_id]

    def _report(self, visitor: Visitor, action: EventAction, on_reply: Listener | None) -> None:
        self.event_queue.post(Event(visitor, action, self.event_queue.clock.now()), on_reply)

    def _forget_quiet_chats(self) -> None:
        """Free idle chats. Nothing is lost: a tap names the message to edit, and the database has the rest."""
        long_ago = monotonic() - FORGET_CHAT_SECONDS
        quiet = list(takewhile(lambda entry: entry[1].heard_at < long_ago, self._chats.items()))
        for chat_id, chat in quiet:
            if not (chat.sending or chat.editor.task):
                del self._chats[chat_id]

    def _run_in_background(self, work: Coroutine[None, None, None]) -> None:
        self._background_tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._background_tasks.discard)

    async def _acknowledge(self, query_id: str, notice: str) -> None:
        # This call only stops the button's spinner, and is refused once the tap is old.
        with suppress(TelegramError):
            await self._api.call("answerCallbackQuery", callback_query_id=query_id, text=notice or None)

    async def _tell_status(self, chat: Chat) -> None:
        try:
            chat.tell(await self._status_text())
        except Unavailable as error:
            chat.tell(str(error))


async def _wait_or_cancel(tasks: Iterable[asyncio.Task[None] | None], seconds: float) -> None:
    if running := {task for task in tasks if task}:
        _, unfinished = await asyncio.wait(running, timeout=seconds)
        for task in unfinished:
            task.cancel()


class FloodFilter:
    """Spares the database one person's flood of updates, without ever dropping an answer.

    Which screen is open is not known here, since another process may have moved the person on. So an update is
    dropped only if others of its kind, in that chat and that second, have changed nothing REPEATS_PER_SECOND times.
    That is safe because a stale button stays stale, and data that no button has is never an answer.
    """

    def __init__(self) -> None:
        self._second = 0
        self._useless: defaultdict[int, Counter[object]] = defaultdict(Counter)

    def admits(self, incoming: Incoming) -> bool:
        if not (useless := self._counts().get(incoming.chat_id)):
            return True
        if useless[kind := _update_kind(incoming)] >= REPEATS_PER_SECOND:
            return False
        if kind is not Typed and kind not in useless:
            del useless[Typed]  # this update may open a text box, and then typed text is an answer
        return True

    def note(self, incoming: Incoming, reply: Reply | None) -> None:
        """Count the update if its reply shows that repeating it is useless."""
        kind = _update_kind(incoming)
        moved = reply and reply.remarks.new and reply.state
        may_work_later = reply and (reply.remarks.notice or (kind is Typed and isinstance(reply.screen, TextBox)))
        if moved:
            self._counts().pop(incoming.chat_id, None)
        elif not may_work_later:
            self._counts()[incoming.chat_id][kind] += 1

    def _counts(self) -> defaultdict[int, Counter[object]]:
        """Return this second's counts of useless updates, by chat and kind."""
        if (second := int(monotonic())) != self._second:
            self._second = second
            self._useless.clear()
        return self._useless


def _update_kind(incoming: Incoming) -> object:
    """Return what an update is counted under: all typed text is one kind, and so is all invented button data."""
    action = incoming.event.action
    if isinstance(action, Typed):
        return Typed
    return "invented" if incoming.invented else action
