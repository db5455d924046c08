"""From Telegram's updates to the study's events. This is the last place that sees a name or a username."""

import hmac
import re
import zlib
from dataclasses import dataclass, field

from bot.telegram.api import Json
from surveys.conversation.events import Answered, Command, Event, EventAction, LinkOpened, Typed, Visitor
from surveys.conversation.states import ChannelKind, Cohort

COMMANDS = {"/help": Command.HELP, "/privacy": Command.PRIVACY, "/withdraw": Command.WITHDRAW}


@dataclass(frozen=True, slots=True)
class Tap:
    """The message that a tapped button was on, as Telegram shows it, and the token that the button names."""

    token: str
    message_id: int
    text: str
    # Ours, without the links and commands that Telegram finds by itself.
    styles: list[Json]


@dataclass(frozen=True, slots=True)
class Incoming:
    chat_id: int = field(repr=False)
    event: Event
    query_id: str | None = field(default=None, repr=False)
    tap: Tap | None = None
    # The data is not that of any button on the message, which may well be the open question.
    invented: bool = False
    wants_status: bool = False


def callback_data(token: str, choice: str) -> str:
    """At most 64 bytes: the longest token is the consent screen's, with a link's payload in it."""
    return f"{token}:{choice}"


@dataclass(frozen=True)
class UpdateReader:
    key: bytes = field(repr=False)
    admins: frozenset[int] = field(repr=False)
    practice: bool

    def read(self, update: Json, at: float) -> Incoming | None:
        """None for what is no part of a study: groups, channels, edited messages and the like."""
        query = update.get("callback_query")
        message = query.get("message") if query else update.get("message")
        if not message or message["chat"]["type"] != "private":
            return None
        user = int((query or message)["from"]["id"])
        if user != message["chat"]["id"]:
            return None
        admin = user in self.admins
        pseudonym = hmac.digest(self.key, f"{'practice' if self.practice else 'telegram'} {user}".encode(), "sha256")
        visitor = Visitor(
            pseudonym.hex(), ChannelKind.TELEGRAM, Cohort.PILOT if admin or self.practice else Cohort.REAL
        )

        def event(action: EventAction, detail: object) -> Event:
            # Update ids can come round again, so they are no serial on their own.
            event_id = zlib.crc32(ascii([int(update["update_id"]), message.get("message_id"), detail]).encode())
            return Event(visitor, action, at, f"{event_id:x}")

        if query:
            data = str(query.get("data", ""))
            token, _, choice = data.partition(":")
            rows = message.get("reply_markup", {}).get("inline_keyboard", [])
            invented = bool(rows) and data not in [button.get("callback_data") for row in rows for button in row]
            tap = None if invented else _tap(message, token)
            return Incoming(user, event(Answered(token, choice), data), query["id"], tap, invented)
        text = str(message.get("text", "")).strip()
        word, _, payload = text.partition(" ")
        command = word.partition("@")[0].lower()
        # A mistyped command is nobody's comment.
        typed = Typed("" if re.fullmatch(r"/\w+", text) else text)
        action = LinkOpened(payload.strip()) if command == "/start" else COMMANDS.get(command, typed)
        return Incoming(user, event(action, message.get("date")), wants_status=admin and command == "/status")


def _tap(message: Json, token: str) -> Tap | None:
    """None if the message was deleted."""
    if not message.get("text"):
        return None
    styles = [entity for entity in message.get("entities", []) if entity["type"] in ("bold", "code")]
    return Tap(token, int(message["message_id"]), str(message["text"]), styles)
