"""Turns Telegram's updates into the study's events. This is the last place that sees a name or a username."""

import hmac
import re
import zlib
from dataclasses import dataclass, field

from bot.telegram.api import Json
from surveys.conversation.events import (
    Answered,
    Command,
    Event,
    EventAction,
    IdGiven,
    LinkOpened,
    TextEdited,
    Typed,
    Visitor,
)
from surveys.conversation.states import ChannelKind, Cohort

COMMANDS = {"/help": Command.HELP, "/privacy": Command.PRIVACY, "/withdraw": Command.WITHDRAW}


@dataclass(frozen=True, slots=True)
class Tap:
    """The message that a tapped button was on, as Telegram shows it, and the token that the button names."""

    token: str
    message_id: int
    text: str
    # The entities that we sent, without the links and commands that Telegram finds by itself.
    styles: list[Json]


@dataclass(frozen=True, slots=True)
class Incoming:
    """An update's event, and what the chat needs in order to respond. Only taps have a `query_id`."""

    chat_id: int = field(repr=False)
    event: Event
    query_id: str | None = field(default=None, repr=False)
    tap: Tap | None = None
    # The tap's data matches no button on its message. That may be the open question, so it must keep its buttons.
    invented: bool = False
    wants_status: bool = False


def callback_data(token: str, choice: str) -> str:
    """Return a button's data. It must fit in 64 bytes, even with a link's payload in the consent screen's token."""
    return f"{token}:{choice}"


@dataclass(frozen=True)
class UpdateReader:
    """Reads updates, replacing each user id with a pseudonym made with `key`. Admins and practice are pilots."""

    key: bytes = field(repr=False)
    admins: frozenset[int] = field(repr=False)
    practice: bool

    def read(self, update: Json, at: float) -> Incoming | None:
        """Return the update as an event at time `at`, or None for groups, channels and the like."""
        query = update.get("callback_query")
        message = query.get("message") if query else update.get("message") or update.get("edited_message")
        if not message or message["chat"]["type"] != "private":
            return None
        user = int((query or message)["from"]["id"])
        if user != message["chat"]["id"]:
            return None
        admin = user in self.admins
        namespace = "practice" if self.practice else "telegram"
        pseudonym = hmac.digest(self.key, f"{namespace} {user}".encode(), "sha256").hex()
        cohort = Cohort.PILOT if admin or self.practice else Cohort.REAL
        visitor = Visitor(pseudonym, ChannelKind.TELEGRAM, cohort)

        def event(action: EventAction, detail: object) -> Event:
            # Telegram can reuse an update id, so the event id also covers the message and a detail of the action.
            event_id = zlib.crc32(ascii([int(update["update_id"]), message.get("message_id"), detail]).encode())
            return Event(visitor, action, at, f"{event_id:x}")

        if query:
            data = str(query.get("data", ""))
            token, _, choice = data.partition(":")
            rows = message.get("reply_markup", {}).get("inline_keyboard", [])
            invented = bool(rows) and data not in [button.get("callback_data") for row in rows for button in row]
            tap = None if invented else _tap(message, token)
            return Incoming(user, event(Answered(token, choice), data), query["id"], tap, invented)
        if "edited_message" in update:
            return Incoming(user, event(TextEdited(), message.get("edit_date")))
        text = str(message.get("text") or message.get("caption", "")).strip()
        word, _, payload = " ".join(text.split()).partition(" ")
        command = word.partition("@")[0].lower()
        # A mistyped command must not be stored as the answer to a text box.
        typed = Typed("" if re.fullmatch(r"/\w+", text) else text)
        with_argument: dict[str, EventAction] = {"/start": LinkOpened(payload), "/id": IdGiven(payload)}
        action = with_argument.get(command) or COMMANDS.get(command, typed)
        return Incoming(user, event(action, message.get("date")), wants_status=admin and command == "/status")


def _tap(message: Json, token: str) -> Tap | None:
    """Return the tapped message, or None if it was deleted."""
    if not message.get("text"):
        return None
    styles = [entity for entity in message.get("entities", []) if entity["type"] in ("bold", "code")]
    return Tap(token, int(message["message_id"]), str(message["text"]), styles)
