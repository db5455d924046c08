"""Replies on their way to all chats. Chat ids live here, in memory, and nowhere else."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from time import monotonic

from telegram.error import TelegramError

from bot.telegram.allowance import Allowance
from bot.telegram.api import Api
from bot.telegram.chat import Chat
from bot.telegram.updates import Incoming
from surveys.conversation.events import Action, Event, Reply

KEPT_SECONDS = 120


class Sender:
    def __init__(self, api: Api, seconds_per_call: float, report: Callable[[Incoming], object]) -> None:
        """`report` takes what the store must hear of: a screen that was sent again, or that cannot be sent."""
        self._api, self._seconds_per_call, self._report = api, seconds_per_call, report
        self._chats: OrderedDict[int, Chat] = OrderedDict()
        self._answering: set[asyncio.Task[None]] = set()

    def expects(self, incoming: Incoming) -> bool:
        chat = self._chats.get(incoming.chat_id)
        return bool(chat and incoming.query_id and chat.expects(incoming.event.text))

    def reply(self, incoming: Incoming, reply: Reply | None) -> None:
        if reply:
            token = incoming.event.text.partition(":")[0] if incoming.query_id else ""
            self.chat(incoming).show(reply, incoming.tapped, token)
        if incoming.query_id:
            task = asyncio.create_task(self._answer(incoming.query_id, reply.notice if reply else ""))
            self._answering.add(task)
            task.add_done_callback(self._answering.discard)

    def chat(self, incoming: Incoming) -> Chat:
        chat_id = incoming.chat_id
        if chat_id not in self._chats:
            self._forget_quiet_chats()
            who = Event(incoming.event.pseudonym, Action.RESENT, incoming.event.at, kind=incoming.event.kind)

            def report(action: Action, token: str) -> None:
                self._report(Incoming(chat_id, replace(who, action=action, text=token)))

            self._chats[chat_id] = Chat(self._api, chat_id, Allowance(self._seconds_per_call), report)
        self._chats.move_to_end(chat_id)
        self._chats[chat_id].heard_at = monotonic()
        return self._chats[chat_id]

    async def finish(self, sending_seconds: float, tidying_seconds: float) -> None:
        """Wait a while for what is on its way, then drop the rest."""
        for seconds, job in ((sending_seconds, "sending"), (tidying_seconds, "tidying")):
            tasks = {task for chat in self._chats.values() if (task := getattr(chat, job))} | self._answering
            if tasks:
                for task in (await asyncio.wait(tasks, timeout=seconds))[1]:
                    task.cancel()

    def _forget_quiet_chats(self) -> None:
        """Nothing is lost with one: its next tap names the message to tidy, and the store has the rest."""
        long_ago = monotonic() - KEPT_SECONDS
        for chat_id, chat in list(takewhile(lambda entry: entry[1].heard_at < long_ago, self._chats.items())):
            if not (chat.sending or chat.tidying):
                del self._chats[chat_id]

    async def _answer(self, query_id: str, notice: str) -> None:
        # This only stops the button's spinner, and is refused once the tap is old.
        with suppress(TelegramError):
            await self._api.call("answerCallbackQuery", callback_query_id=query_id, text=notice or None)
