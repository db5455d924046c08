"""Which bot a database serves, from where, and whether another process serves it too."""

from dataclasses import dataclass, field

from pydantic import TypeAdapter
from sqlalchemy import Connection, select

from hare_core.errors import InputError
from surveys.store import meta
from surveys.store.records import of_kind
from surveys.store.schema import participants


@dataclass(frozen=True)
class BotOwnership:
    bot: str = ""
    mark: str = ""
    # The one that was set at the last start, and the one that was to replace it.
    webhooks: list[str] = field(default_factory=list)
    # Whether the last start gave way to a poller that had left no mark.
    contested: bool = False


_JSON = TypeAdapter(BotOwnership)


def read(connection: Connection) -> BotOwnership:
    return _JSON.validate_json(meta.get(connection, "tenure") or "{}")


def write(connection: Connection, ownership: BotOwnership) -> None:
    meta.put(connection, "tenure", _JSON.dump_json(ownership).decode())


def admit(connection: Connection, bot: str, webhook: str, take_over: bool) -> None:
    """Refuse another bot. This must come before the secret is first checked, which leaves a fingerprint."""
    if meta.get(connection, "tenure") is None:
        # A database that was live before this record was kept is taken to have set its own webhook.
        write(connection, BotOwnership(webhooks=[webhook] if meta.get(connection, "fingerprint") else []))
    elif (own := read(connection).bot) not in ("", bot) and not take_over:
        raise InputError(
            f"This database belongs to another bot: its token starts with {own}, and TELEGRAM_BOT_TOKEN with {bot}. "
            "Two bots on one database would merge two studies, so check the token, HARE_STUDY and DATABASE_URL. "
            "To move this study to the new bot, stop the old one and run `hare --take-over` once."
        )


def sign(connection: Connection, signature: str) -> bool:
    """Whether the last signature was another's."""
    last = meta.get(connection, "signature")
    meta.put(connection, "signature", signature)
    return last != signature


def has_volunteers(connection: Connection) -> bool:
    return connection.scalar(select(participants.c.id).where(of_kind(participants, False)).limit(1)) is not None
