"""Keeps two studies from using one bot, which would send each the other's volunteers.

Telegram has no lock, so `hare` leaves a mark on the bot: a command, in a language that nobody uses, whose name
identifies the database. A process refuses to start if the mark is another database's, and a running process stops
when the mark changes, which is what `--take-over` does to it. Where the mark settles nothing (a first start, a moved
database, a server that keeps no commands), the new process polls without confirming anything, to see whether another
is polling. If one is, each writes its own id to its database. Finding the other's id there means that they share a
database, as in an overlapping restart, and both may run. Otherwise the new process leaves or, with `--take-over`,
keeps polling until the older one stops.

The database's own record of its bot is in surveys/store/bot_ownership.py.
"""

import asyncio
import hmac
import logging
import math
import re
import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from time import monotonic
from urllib.parse import urlsplit

from telegram.error import BadRequest, Conflict, InvalidToken, TelegramError

from bot.settings import Settings
from bot.telegram.api import ALLOWED_UPDATES, MAX_BACKOFF_SECONDS, Api, retry_delay
from hare_core.errors import InputError
from surveys.store import bot_ownership
from surveys.store.bot_ownership import BotOwnership
from surveys.store.database import Database, Unavailable

log = logging.getLogger(__name__)

# Avestan has an ISO 639-1 code, which Telegram asks for, and no speakers whose menu would show the mark.
MARK_LANGUAGE = "ae"
# The previous release marked bots under this code. Such a mark still counts, and is kept equal to the new one,
# because a running process of that release looks nowhere else.
OLD_MARK_LANGUAGE = "zz"
# How a server refuses commands that it does not keep. The library reports an unknown method as a wrong token.
UNSUPPORTED = (BadRequest, InvalidToken)
CHECK_EVERY_SECONDS = 10

# A new long poll ends the waiting one with a 409. Telegram sends one 409 at once, and holds any other that comes
# within this time for as long again (`fail_query_conflict` in the Bot API server's Client.cpp).
CONFLICT_HOLD_SECONDS = 3
# A poller returns within the short time from its first 409. Later ones may be held, and it may back off too.
SHORT_PROBE_SECONDS = 1
LONG_PROBE_SECONDS = CONFLICT_HOLD_SECONDS + MAX_BACKOFF_SECONDS + SHORT_PROBE_SECONDS
# The time that a process is given, after a 409, to write its id to the database.
SIGNING_SECONDS = 1
# A process that only checks for us causes one 409, and must wait, exit and start again to cause another.
# One that is taking over causes the next as soon as its own held 409 arrives.
TAKE_OVER_CONFLICTS = 3
TAKE_OVER_GAP_SECONDS = CONFLICT_HOLD_SECONDS + SIGNING_SECONDS + 0.5


@dataclass(frozen=True)
class Mark:
    """Identifies a database, by keyed hashes because anyone can read a bot's commands.

    A copy of a database has the same `database` hash, and differs in `name` or `host`.
    """

    database: str
    name: str
    host: str
    study_title: str = field(default="", compare=False)

    @classmethod
    def of(cls, settings: Settings, key: bytes, study_title: str) -> "Mark":
        def digest(text: str) -> str:
            return hmac.digest(key, f"mark {text}".encode(errors="replace"), "sha256").hex()[:10]

        if isinstance(settings.database, str):
            address = settings.database.partition("?")[0].rpartition("@")[2]
            host, _, name = address.partition("/")
        else:
            host, name = socket.gethostname(), str(settings.database.resolve())
        return cls(digest(""), digest(name), digest(host), study_title.strip()[:100] or "HARE")

    @classmethod
    def parse(cls, command: str, study_title: str = "") -> "Mark | None":
        """Return the mark that a command's name spells, or None if it is an ordinary command."""
        match = re.fullmatch(r"([0-9a-f]{10})_([0-9a-f]{10})_([0-9a-f]{10})", command)
        return cls(match[1], match[2], match[3], study_title) if match else None

    @property
    def command(self) -> str:
        return f"{self.database}_{self.name}_{self.host}"


def _webhook_url(settings: Settings) -> str:
    return f"{settings.webhook_url}/telegram" if settings.webhook_url else ""


def bot_id(settings: Settings) -> str:
    """Return the part of the token that stays the same when the token is renewed."""
    return str(settings.token).partition(":")[0]


async def refuse_other_bot(database: Database, settings: Settings, take_over: bool) -> None:
    """Raise InputError if the database has served another bot than the one in the settings."""
    bot, webhook = bot_id(settings), _webhook_url(settings)
    own_bot = await database.write(partial(bot_ownership.recorded_bot, webhook=webhook))
    if own_bot not in ("", bot) and not take_over:
        raise InputError(
            f"This database belongs to another bot: its token starts with {own_bot}, and TELEGRAM_BOT_TOKEN with "
            f"{bot}. Two bots on one database would merge two studies, so check the token, HARE_STUDY and "
            f"DATABASE_URL. To move this study to the new bot, stop the old one and run `{settings.take_over_command}` "
            "once."
        )


class OwnershipGuard:
    """One process's ownership of the bot: `acquire` at the start, `watch` while serving, `release` at the stop."""

    def __init__(
        self, api: Api, database: Database, settings: Settings, key: bytes, title: str, take_over: bool
    ) -> None:
        self._api, self._database, self._take_over = api, database, take_over
        self._bot_id = bot_id(settings)
        self._take_over_command = settings.take_over_command
        self.webhook_url = _webhook_url(settings)  # empty when polling
        self._mark = Mark.of(settings, key, title)
        self._languages = [MARK_LANGUAGE]
        self._process_id = secrets.token_hex(8)
        self._check_requested = asyncio.Event()
        self._conflicts_in_a_row = 0
        self._last_conflict_at = -math.inf

    async def acquire(self) -> None:
        """Make the bot ours, or raise InputError without having confirmed an update or changed the bot."""
        old_mark, new_mark, webhook_info = await asyncio.gather(
            self._read_mark_in(OLD_MARK_LANGUAGE, at_start=True),
            self._read_mark_in(MARK_LANGUAGE, at_start=True),
            self._api.call_at_start("getWebhookInfo"),
        )
        if old_mark:
            self._languages = [OLD_MARK_LANGUAGE, MARK_LANGUAGE]
        mark, live_webhook = old_mark or new_mark, webhook_info.get("url", "")
        if not self._take_over:
            await self._refuse_if_in_use(mark, live_webhook)

        record = BotOwnership(self._bot_id, self._mark.command, webhooks=[live_webhook, self.webhook_url])
        await self._database.write(partial(bot_ownership.write, ownership=record))
        await self._sign_database()
        if mark and mark != self._mark:
            await self._write_mark(must_succeed=True)
        elif new_mark != self._mark:
            with suppress(TelegramError):
                await self._write_mark()

        if live_webhook and not self.webhook_url:
            await self._api.call_at_start("deleteWebhook")
        elif self._take_over and not live_webhook and mark != self._mark:
            await self._wait_for_other_poller_to_stop(it_reads_marks=mark is not None)

    async def watch(self) -> None:
        """Run until another process has taken the bot over, and then raise InputError."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._check_requested.wait(), CHECK_EVERY_SECONDS)
            self._check_requested.clear()
            try:
                if await self._is_taken_over():
                    raise InputError(
                        "Another `hare` has taken this bot over, so this one has stopped. Its answers are safe. "
                        f"To take the bot back, run `{self._take_over_command}`."
                    )
            except (TelegramError, Unavailable) as error:
                # Not logged, since the code that sends messages and stores answers reports the same outage.
                await asyncio.sleep(retry_delay(error))
            if self.webhook_url:
                await asyncio.sleep(1)  # anyone can request a check by posting to the webhook, so limit their rate

    def request_check(self) -> None:
        """Have `watch` check for a take-over now."""
        self._check_requested.set()

    def note_conflict(self) -> None:
        """Count a 409 that ended our poll."""
        if monotonic() - self._last_conflict_at > TAKE_OVER_GAP_SECONDS:
            self._conflicts_in_a_row = 0
        self._conflicts_in_a_row += 1
        self._last_conflict_at = monotonic()
        self.request_check()

    async def release(self) -> None:
        """Remove our mark if only pilots have joined, so that a trial run does not block the real study."""
        with suppress(TelegramError, Unavailable):
            if not await self._database.read(bot_ownership.has_volunteers) and await self._read_mark() == self._mark:
                for language in self._languages:
                    await self._api.call("deleteMyCommands", language_code=language)

    async def _refuse_if_in_use(self, mark: Mark | None, live_webhook: str) -> None:
        record = await self._database.read(bot_ownership.read)
        recorded_mark = Mark.parse(record.mark)
        if mark and mark.database != self._mark.database:
            raise self._refusal(f"This bot belongs to another database, that of the study “{mark.study_title}”")
        if mark and mark not in (self._mark, recorded_mark):
            raise self._refusal("A copy of this database has had the bot since, and holds later answers")
        if live_webhook:
            set_by_this_study = live_webhook in record.webhooks or (mark and live_webhook == self.webhook_url)
            set_from_here = self._is_ours(mark or recorded_mark or self._mark, live_webhook)
            if not (self.webhook_url and set_by_this_study and set_from_here):
                raise self._refusal(f"This bot is live on a webhook at {urlsplit(live_webhook).hostname}")
        elif mark != self._mark:
            await self._sign_database()
            if not await self._is_another_polling(LONG_PROBE_SECONDS if record.contested else SHORT_PROBE_SECONDS):
                return
            await asyncio.sleep(SIGNING_SECONDS)
            if await self._sign_database():
                return
            await self._database.write(partial(bot_ownership.write, ownership=replace(record, contested=mark is None)))
            other = "a copy of this database" if mark else "another database"
            raise self._refusal(f"Another process is serving this bot from {other}")

    def _refusal(self, cause: str) -> InputError:
        return InputError(
            f"{cause}. Starting here would take its volunteers away. Check HARE_STUDY and DATABASE_URL, or use another "
            f"bot's token. If it is over, or is meant to stop, run `{self._take_over_command}` once."
        )

    def _is_ours(self, mark: Mark, webhook_url: str) -> bool:
        """Whether the mark is this database's. Behind one webhook its host may differ, as Heroku moves databases."""
        if webhook_url and webhook_url == self.webhook_url:
            mark = replace(mark, host=self._mark.host)
        return mark == self._mark

    async def _is_taken_over(self) -> bool:
        if not (mark := await self._read_mark()):
            had_recent_conflict = monotonic() - self._last_conflict_at < CHECK_EVERY_SECONDS
            if had_recent_conflict and await self._sign_database():
                self._conflicts_in_a_row = 0  # the other poller shares our database
            await self._write_mark()
            mark = await self._read_mark()
        if mark:
            return not self._is_ours(mark, self.webhook_url)
        # This server keeps no marks, so 409s are the only sign.
        return self._conflicts_in_a_row >= TAKE_OVER_CONFLICTS

    async def _wait_for_other_poller_to_stop(self, it_reads_marks: bool) -> None:
        """Each probe gives the other poller a 409, which makes a `hare` check whether it has been taken over."""
        seconds, times_seen = SHORT_PROBE_SECONDS, 0
        while await self._is_another_polling(seconds) and not await self._sign_database():
            seconds = SHORT_PROBE_SECONDS if it_reads_marks else LONG_PROBE_SECONDS
            times_seen += 1
            if times_seen == TAKE_OVER_CONFLICTS + 1:
                log.warning("The other process is still polling this bot. Stop it, and this one will begin.")

    async def _is_another_polling(self, seconds: int) -> bool:
        """Whether, within that time, another poller ends our poll with a 409 or confirms updates that we left."""
        poll = partial(self._api.call_at_start, "getUpdates", (Conflict,), allowed_updates=ALLOWED_UPDATES)
        deadline = monotonic() + seconds
        try:
            while monotonic() < deadline:
                if waiting := await poll(timeout=1):
                    await asyncio.sleep(1)
                    still_waiting = [update["update_id"] for update in await poll()]
                    if waiting[-1]["update_id"] not in still_waiting:
                        return True
        except Conflict:
            return True
        return False

    async def _sign_database(self) -> bool:
        """Write this process's id to the database, and return whether it replaced another process's."""
        return await self._database.write(partial(bot_ownership.sign, process_id=self._process_id))

    async def _write_mark(self, must_succeed: bool = False) -> None:
        call = self._api.call_at_start if must_succeed else self._api.call
        commands = [{"command": self._mark.command, "description": self._mark.study_title}]
        for language in self._languages:
            with suppress(*UNSUPPORTED):
                await call("setMyCommands", commands=commands, language_code=language)

    async def _read_mark(self) -> Mark | None:
        for language in self._languages:
            if mark := await self._read_mark_in(language):
                return mark
        return None

    async def _read_mark_in(self, language: str, at_start: bool = False) -> Mark | None:
        call = partial(self._api.call_at_start, expected=UNSUPPORTED) if at_start else self._api.call
        with suppress(*UNSUPPORTED):
            match await call("getMyCommands", language_code=language):
                case [{"command": str(command), "description": str(study_title)}]:
                    return Mark.parse(command, study_title)
        return None
