"""The database's record of which bot it serves, and of which process wrote to it last.

The record keeps a second bot from merging its volunteers into this study. bot/telegram/ownership.py explains the rest.
"""

from dataclasses import dataclass, field

from pydantic import TypeAdapter
from sqlalchemy import Connection, select

from surveys.store import meta
from surveys.store.records import in_cohort
from surveys.store.schema import participants

# The name under which existing databases hold the record.
META_KEY = "tenure"


@dataclass(frozen=True)
class BotOwnership:
    """What was true when the bot was last started on this database."""

    # The bot's id, and the mark that was left on the bot to identify this database.
    bot: str = ""
    mark: str = ""
    # The webhook address that Telegram had, and the one that was to replace it.
    webhooks: list[str] = field(default_factory=list)
    # The start was refused for a poller that had left no mark. That may be backing off, so the next listens longer.
    contested: bool = False


_JSON = TypeAdapter(BotOwnership)


def read(connection: Connection) -> BotOwnership:
    return _JSON.validate_json(meta.get(connection, META_KEY) or "{}")


def write(connection: Connection, ownership: BotOwnership) -> None:
    meta.put(connection, META_KEY, _JSON.dump_json(ownership).decode())


def recorded_bot(connection: Connection, webhook: str) -> str:
    """The id of the bot that this database has served, or "" if it has served none. This begins a missing record.

    Call this before the secret is first checked. That check stores a fingerprint, which is read here as "was live".
    """
    if meta.get(connection, META_KEY) is None:
        # A database that was live before this record was kept is taken to have set its own webhook.
        write(connection, BotOwnership(webhooks=[webhook] if meta.get(connection, "fingerprint") else []))
    return read(connection).bot


def sign(connection: Connection, process_id: str) -> bool:
    """Store the id of this process, and return whether the stored one was different."""
    last = meta.get(connection, "signature")
    meta.put(connection, "signature", process_id)
    return last != process_id


def has_volunteers(connection: Connection) -> bool:
    """Whether anyone other than a pilot has joined."""
    return connection.scalar(select(participants.c.id).where(in_cohort(participants, False)).limit(1)) is not None
