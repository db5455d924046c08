"""As much of Telegram's Bot API as a polling bot needs, with the chats held in memory."""

import asyncio
import itertools
import json
import re
import secrets
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from telegram import Bot

from bot.telegram.api import Api, Json, Transport

BOT_ID = 1000


class Refusal(Exception):
    """An error response, in the form that the Bot API gives it."""

    def __init__(self, code: int, description: str, **parameters: int) -> None:
        self.code = code
        self.body: Json = {"ok": False, "error_code": code, "description": description}
        if parameters:
            self.body["parameters"] = parameters


@dataclass
class Chat:
    """One person's messages by id, and the callbacks that are told of each message, edit and answered tap."""

    messages: dict[int, Json] = field(default_factory=dict)
    watchers: list[Callable[[Json], None]] = field(default_factory=list)

    def announce(self, event: Json) -> None:
        for watcher in self.watchers:
            watcher(event)

    def show(self, message: Json) -> Json:
        self.messages[message["message_id"]] = message
        self.announce({"message": message})
        return message


class BotApi:
    """Stands in for Telegram. The page calls `say` and `tap`, and the bot calls the API through `client()`."""

    def __init__(self, name: str) -> None:
        self.token = f"{BOT_ID}:{secrets.token_urlsafe(26)}"
        self.me: Json = {"id": BOT_ID, "is_bot": True, "first_name": name, "username": "practice_bot"}
        self.commands: list[Json] = []
        self.chats: defaultdict[int, Chat] = defaultdict(Chat)
        self.updates: deque[Json] = deque()
        # The store remembers some update ids, so those of an earlier run must not come again.
        self.update_ids = itertools.count(secrets.randbelow(2**30) + 1)
        self.serials = itertools.count(1)
        self.arrival = asyncio.Event()
        # The user behind each tap that the bot has not yet acknowledged, by query id.
        self.unanswered: dict[str, int] = {}
        self.methods: dict[str, Callable[[Json], Awaitable[Any]]] = {
            "getMe": self.get_me,
            "getUpdates": self.get_updates,
            "setMyCommands": self.set_my_commands,
            "sendChatAction": self.send_chat_action,
            "sendMessage": self.send_message,
            "editMessageText": self.edit_message,
            "editMessageReplyMarkup": self.edit_message,
            "answerCallbackQuery": self.answer_callback_query,
        }

    # What people do.

    def say(self, user: int, text: str) -> Json:
        content: Json = {"text": text}
        if command := re.match(r"/\w+(@\w+)?", text, re.ASCII):
            content["entities"] = [{"type": "bot_command", "offset": 0, "length": command.end()}]
        message = self.post(user, self.profile(user), content)
        self.enqueue("message", message)
        return message

    def tap(self, user: int, message: Json, data: str) -> str:
        """Tap the button that has this data, and return the id of the callback query."""
        query = str(next(self.serials))
        self.unanswered[query] = user
        tap = {
            "id": query,
            "from": self.profile(user),
            "chat_instance": "1",
            "message": message,
            "data": data,
        }
        self.enqueue("callback_query", tap)
        return query

    def profile(self, user: int) -> Json:
        return {"id": user, "is_bot": False, "first_name": "Volunteer"}

    def post(self, user: int, sender: Json, content: Json) -> Json:
        """Add a message to the user's chat, and return it."""
        chat = {"id": user, "type": "private"}
        head = {"message_id": next(self.serials), "date": int(time.time()), "chat": chat, "from": sender}
        return self.chats[user].show(head | content)

    def enqueue(self, kind: str, content: Json) -> None:
        self.updates.append({"update_id": next(self.update_ids), kind: content})
        self.arrival.set()

    # What the bot calls.

    def client(self) -> Api:
        """Return an Api that calls this object directly, with no network in between."""
        transport = Transport(self.respond)
        return Api(Bot(self.token, request=transport, get_updates_request=transport), "the practice chat")

    async def respond(self, url: str, parameters: Json) -> tuple[int, bytes]:
        try:
            result = await self.call(url.rpartition("/")[2], parameters)
        except Refusal as refusal:
            return refusal.code, json.dumps(refusal.body).encode()
        return 200, json.dumps({"ok": True, "result": result}).encode()

    async def call(self, method: str, parameters: Json) -> Any:
        if method not in self.methods:
            raise Refusal(404, "Not Found")
        return await self.methods[method](parameters)

    async def get_me(self, parameters: Json) -> Json:
        return self.me

    async def get_updates(self, parameters: Json) -> list[Json]:
        while self.updates and self.updates[0]["update_id"] < int(parameters.get("offset", 0)):
            self.updates.popleft()
        if not self.updates:
            self.arrival.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(float(parameters.get("timeout", 0))):
                    await self.arrival.wait()
        return list(itertools.islice(self.updates, int(parameters.get("limit", 100))))

    async def set_my_commands(self, parameters: Json) -> bool:
        self.commands = parameters["commands"]
        return True

    async def send_chat_action(self, parameters: Json) -> bool:
        self.chats[int(parameters["chat_id"])].announce({"action": parameters["action"]})
        return True

    async def send_message(self, parameters: Json) -> Json:
        return self.post(int(parameters["chat_id"]), self.me, _content(parameters))

    async def edit_message(self, parameters: Json) -> Json:
        chat = self.chats[int(parameters["chat_id"])]
        old = chat.messages.get(int(parameters["message_id"]))
        if old is None:
            raise Refusal(400, "Bad Request: message to edit not found")
        replaced = ("reply_markup", "entities") if "text" in parameters else ("reply_markup",)
        new = {key: value for key, value in old.items() if key not in replaced} | _content(parameters)
        if new == old:
            raise Refusal(400, "Bad Request: message is not modified")
        return chat.show(new)

    async def answer_callback_query(self, parameters: Json) -> bool:
        query = str(parameters["callback_query_id"])
        if query not in self.unanswered:
            raise Refusal(400, "Bad Request: query is too old and response timeout expired or query ID is invalid")
        self.chats[self.unanswered.pop(query)].announce({"answered": query, "notice": parameters.get("text", "")})
        return True


def _content(parameters: Json) -> Json:
    content = {key: parameters[key] for key in ("text", "entities", "link_preview_options") if parameters.get(key)}
    if (parameters.get("reply_markup") or {}).get("inline_keyboard"):
        content["reply_markup"] = parameters["reply_markup"]
    return content
