"""From Telegram's updates to the study's events. This is the last place that sees a name or a username."""

import hmac
from dataclasses import dataclass, field

from bot.telegram.api import Json
from surveys.conversation.events import Action, Event, Kind

COMMANDS = {
    "/start": Action.START,
    "/help": Action.HELP,
    "/privacy": Action.PRIVACY,
    "/withdraw": Action.WITHDRAW,
}


@dataclass(frozen=True, slots=True)
class Tapped:
    """The message that a tapped button was on, as Telegram shows it."""

    message_id: int
    text: str
    entities: list[Json]


@dataclass(frozen=True, slots=True)
class Incoming:
    chat_id: int = field(repr=False)
    event: Event
    query_id: str | None = field(default=None, repr=False)
    tapped: Tapped | None = None
    wants_status: bool = False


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
        pseudonym = hmac.digest(
            self.key, f"{'practice' if self.practice else 'telegram'} {user}".encode(), "sha256"
        ).hex()

        def event(action: Action, text: str) -> Event:
            kind = Kind.PILOT if admin or self.practice else Kind.REAL
            return Event(pseudonym, action, at, text, kind, int(update["update_id"]))

        if query:
            data = str(query.get("data", ""))
            return Incoming(user, event(Action.TAP, data), query["id"], _tapped(message, data))
        text = str(message.get("text", "")).strip()
        word, _, payload = text.partition(" ")
        command = word.partition("@")[0].lower()
        if command in COMMANDS:
            return Incoming(user, event(COMMANDS[command], payload.strip()))
        return Incoming(user, event(Action.TEXT, text), wants_status=admin and command == "/status")


def _tapped(message: Json, data: str) -> Tapped | None:
    """None if the message was deleted, or if the data is not its own: it may then be the open question."""
    rows = message.get("reply_markup", {}).get("inline_keyboard", [])
    own = [button.get("callback_data") for row in rows for button in row]
    if not message.get("text") or (own and data not in own):
        return None
    return Tapped(message["message_id"], message["text"], message.get("entities", []))
