"""One bot, one database, one server. Telegram has no lock, so three things stand in for one.

The database records its bot. The bot carries a mark of its database: a command under a language code that nobody
has. And where the mark cannot tell, a poll that confirms nothing finds out whether someone else is polling.
"""

import asyncio
import hmac
import logging
import re
import secrets
import socket
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from time import monotonic
from typing import NamedTuple
from urllib.parse import urlsplit

from telegram.error import BadRequest, Conflict, InvalidToken, RetryAfter, TelegramError

from bot.settings import Settings
from bot.telegram.api import ALLOWED_UPDATES, Api, wait_of
from hare_core.errors import InputError
from surveys.store import bot_ownership
from surveys.store.database import Database, Unavailable

log = logging.getLogger(__name__)

UNUSED_LANGUAGE = "zz"
# The library reports an unknown method as a wrong token.
UNSUPPORTED = (BadRequest, InvalidToken)
WATCH_SECONDS = 10
# A displaced poller is back within this time. One that ignores the mark may back off for 10 s.
PROBE_SECONDS, LONG_QUIET_SECONDS = 1, 11
# A newcomer that only looks causes two 409s at most. One that takes over goes on.
LOOKS, OUSTING_CONFLICTS = 2, 4
REMEDY = (
    "Starting here would take its volunteers away. Check HARE_STUDY and DATABASE_URL, or use another bot's token. "
    "If it is over, or is meant to stop, run `hare --take-over` once."
)


class Mark(NamedTuple):
    """Keyed hashes, since anyone can ask for a bot's commands. A copy of a database differs in its name or host."""

    database: str
    name: str
    host: str

    @classmethod
    def of(cls, settings: Settings, key: bytes) -> "Mark":
        if isinstance(settings.database, str):
            host, _, name = settings.database.partition("?")[0].rpartition("@")[2].partition("/")
        else:
            host, name = socket.gethostname(), str(settings.database.resolve())
        parts = (f"mark {part}".encode(errors="replace") for part in ("", name, host))
        return cls(*(hmac.digest(key, part, "sha256").hex()[:10] for part in parts))

    @classmethod
    def parse(cls, text: str) -> "Mark | None":
        return cls(*text.split("_")) if re.fullmatch(r"[0-9a-f]{10}(_[0-9a-f]{10}){2}", text) else None

    def __str__(self) -> str:
        return "_".join(self)


def _webhook_of(settings: Settings) -> str:
    return f"{settings.webhook_url}/telegram" if settings.webhook_url else ""


def _bot_of(settings: Settings) -> str:
    """The bot's id, which a new token for the same bot keeps."""
    return str(settings.token).partition(":")[0]


async def admit_bot(database: Database, settings: Settings, take_over: bool) -> None:
    await database.write(
        partial(bot_ownership.admit, bot=_bot_of(settings), webhook=_webhook_of(settings), take_over=take_over)
    )


class Claim:
    def __init__(
        self, api: Api, database: Database, settings: Settings, key: bytes, title: str, take_over: bool
    ) -> None:
        self._api, self._database, self._bot, self._take_over = api, database, _bot_of(settings), take_over
        self._mark = Mark.of(settings, key)
        self._command = {"command": str(self._mark), "description": title.strip()[:100] or "HARE"}
        self.webhook = _webhook_of(settings)
        self._marks_are_kept = True
        self._signature = secrets.token_hex(8)
        self._doubted = asyncio.Event()
        self._conflicts, self._conflict_at = 0, 0.0

    async def take(self) -> None:
        """Raises InputError if the bot is another's. Until that is settled nothing is confirmed or changed."""
        (mark, title), info = await asyncio.gather(self._look(at_start=True), self._api.set_up("getWebhookInfo"))
        webhook = info.get("url", "")
        record = await self._database.read(bot_ownership.read)
        if not self._take_over:
            await self._give_way(mark, title, webhook, record)
        record = bot_ownership.BotOwnership(bot=self._bot, mark=str(self._mark), webhooks=[webhook, self.webhook])
        await self._database.write(partial(bot_ownership.write, ownership=record))
        await self._sign()
        if mark is None:
            with suppress(TelegramError):
                await self._leave_mark()
        elif mark != self._mark:
            await self._api.set_up("setMyCommands", commands=[self._command], language_code=UNUSED_LANGUAGE)
        if webhook and not self.webhook:
            await self._api.set_up("deleteWebhook")
        elif self._take_over and not webhook and mark != self._mark:
            await self._outwait(heeds_marks=mark is not None)

    async def watch(self) -> None:
        """Raises InputError once another has taken the bot over."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._doubted.wait(), WATCH_SECONDS)
            self._doubted.clear()
            try:
                if await self._ousted():
                    raise InputError(
                        "Another `hare` has taken this bot over, so this one has stopped. Its answers are safe. "
                        "To take the bot back, run `hare --take-over`."
                    )
            except RetryAfter as error:
                await asyncio.sleep(wait_of(error))
            except (TelegramError, Unavailable):
                pass  # those who send and store report these
            # Strangers can cause doubt, by posting to the webhook.
            await asyncio.sleep(1 if self.webhook else 0)

    def invalidate_timings(self) -> None:
        """Have the mark looked at now."""
        self._doubted.set()

    def note_conflict(self) -> None:
        self._conflicts = 1 + (self._conflicts if monotonic() - self._conflict_at < 3 else 0)
        self._conflict_at = monotonic()
        self.invalidate_timings()

    async def release(self) -> None:
        """A study that only pilots have joined does not keep the bot from the next database."""
        with suppress(TelegramError, Unavailable):
            if not await self._database.read(bot_ownership.has_volunteers) and (await self._look())[0] == self._mark:
                await self._api.call("deleteMyCommands", language_code=UNUSED_LANGUAGE)

    async def _give_way(self, mark: Mark | None, title: str, webhook: str, record: bot_ownership.BotOwnership) -> None:
        recorded = Mark.parse(record.mark)
        if mark and mark.database != self._mark.database:
            raise InputError(f"This bot belongs to another database, that of the study “{title}”. {REMEDY}")
        if mark and mark not in (self._mark, recorded):
            raise InputError(f"A copy of this database has had the bot since, and holds later answers. {REMEDY}")
        if webhook:
            set_by_us = webhook in record.webhooks or (mark and webhook == self.webhook)
            if not (self.webhook and set_by_us and self._is_ours(mark or recorded or self._mark, webhook)):
                raise InputError(f"This bot is live on a webhook at {urlsplit(webhook).hostname}. {REMEDY}")
        elif mark != self._mark:
            await self._sign()
            # Back where it last ran, it may meet the process that it replaces, which needs a moment to sign.
            for _ in range(LOOKS if recorded == self._mark else 1):
                if not await self._is_polled(patiently=record.contested) or await self._shares_database():
                    return
            await self._database.write(partial(bot_ownership.write, ownership=replace(record, contested=mark is None)))
            other = "a copy of this database" if mark else "another database"
            raise InputError(f"Another process is serving this bot from {other}. {REMEDY}")

    def _is_ours(self, mark: Mark, webhook: str) -> bool:
        """A host's name may change under a service that keeps its public address, as on Heroku."""
        return mark == self._mark or bool(webhook and webhook == self.webhook and mark[:2] == self._mark[:2])

    async def _outwait(self, heeds_marks: bool) -> None:
        """Each probe gives the older poller a 409, which has it look at the mark and stop."""
        for sightings in count():
            if not await self._is_polled(patiently=sightings > 0 and not heeds_marks) or await self._shares_database():
                return
            if sightings == OUSTING_CONFLICTS:
                log.warning("The other process is still polling this bot. Stop it, and this one will begin.")

    async def _is_polled(self, patiently: bool) -> bool:
        """`patiently` is for a poller that has been displaced before, and may be backing off."""
        until = monotonic() + LONG_QUIET_SECONDS * patiently
        while not (polled := await self._probe()) and monotonic() < until:
            pass
        return polled

    async def _probe(self) -> bool:
        """Another poller either displaces us, or confirms the updates that we leave waiting."""
        poll = partial(self._api.set_up, "getUpdates", (Conflict,), allowed_updates=ALLOWED_UPDATES)
        try:
            if not (waiting := await poll(timeout=PROBE_SECONDS)):
                return False
            await asyncio.sleep(PROBE_SECONDS)
            return waiting[-1]["update_id"] not in [update["update_id"] for update in await poll()]
        except Conflict:
            return True

    async def _shares_database(self) -> bool:
        await asyncio.sleep(0.3)
        return await self._sign()

    async def _sign(self) -> bool:
        """Whether another process has signed this database since we last did."""
        return await self._database.write(partial(bot_ownership.sign, signature=self._signature))

    async def _ousted(self) -> bool:
        if mark := (await self._look())[0]:
            return not self._is_ours(mark, self.webhook)
        if self._conflicts and await self._sign():
            self._conflicts = 0
        if self._marks_are_kept:
            await self._leave_mark()
        ousted = not self._marks_are_kept and self._conflicts >= OUSTING_CONFLICTS
        if monotonic() - self._conflict_at > WATCH_SECONDS:
            self._conflicts = 0
        return ousted

    async def _leave_mark(self) -> None:
        with suppress(*UNSUPPORTED):
            await self._api.call("setMyCommands", commands=[self._command], language_code=UNUSED_LANGUAGE)
        self._marks_are_kept = (await self._look())[0] is not None

    async def _look(self, at_start: bool = False) -> tuple[Mark | None, str]:
        """The bot's mark, and the title of the study that left it."""
        with suppress(*UNSUPPORTED):
            ask = partial(self._api.set_up, expected=UNSUPPORTED) if at_start else self._api.call
            match await ask("getMyCommands", language_code=UNUSED_LANGUAGE):
                case [{"command": str(text), "description": str(title)}]:
                    return Mark.parse(text), title
        return None, ""
