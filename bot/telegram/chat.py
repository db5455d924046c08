"""The one sender of a chat. It sends only the current screen, and tidies older ones from what is spare."""

import asyncio
import logging
from collections.abc import Callable
from time import monotonic
from typing import NamedTuple

from telegram.error import BadRequest, Forbidden, RetryAfter, TelegramError

from bot.telegram import messages
from bot.telegram.allowance import Allowance
from bot.telegram.api import Api, Json, backoff, wait_of
from bot.telegram.updates import Tapped
from surveys.conversation.events import Action, Reply
from surveys.conversation.screens import Screen
from surveys.hosting.host import FRESH_SECONDS

log = logging.getLogger(__name__)

# Older messages than these keep their buttons, which still bring up the current screen.
UNTIDY_LIMIT = 100


class Delivered(NamedTuple):
    token: str
    message_id: int
    has_buttons: bool
    at: float


class Chat:
    def __init__(self, api: Api, chat_id: int, allowance: Allowance, report: Callable[[Action, str], None]) -> None:
        self._api, self._id, self._allowance, self._report = api, chat_id, allowance, report
        self._current: Reply | None = None
        self._unsent = False
        self._preface = ""
        self._notes: dict[str, None] = {}
        self._delivered: Delivered | None = None
        # By message: the edit that shows its answer, or None to remove its buttons and no more.
        self._untidy: dict[int, Json | None] = {}
        self._send_from = self._edit_from = 0.0
        self.heard_at = monotonic()
        self.sending: asyncio.Task[None] | None = None
        self.tidying: asyncio.Task[None] | None = None

    def expects(self, data: str) -> bool:
        """Whether this is a button of the current screen, as far as this process knows."""
        token, _, answer = data.partition(":")
        return bool(self._current and self._current.token == token and self._current.screen.label(answer))

    def show(self, reply: Reply, tapped: Tapped | None = None, tapped_token: str = "") -> None:
        last, same = self._delivered, self._current is not None and self._current.token == reply.token
        if not (reply.new or same or reply.notes) and reply.fresh:
            return  # another process has just sent it, and will tidy up
        if tapped_token and tapped_token != reply.token:
            self._retire(tapped, tapped_token, reply.mark)
        self._notes |= dict.fromkeys(reply.notes)
        if reply.new or not same:
            send = True
        elif self._unsent:
            send = False
        elif reply.notes:
            send = bool(reply.screen.rows)  # so that the buttons are under the notes
        else:
            # A bounce is told by its notice; the question that it landed on is plainly there.
            send = not reply.notice and not (
                last and last.token == reply.token and monotonic() - last.at < FRESH_SECONDS
            )
        if send:
            if not reply.new:
                self._report(Action.RESENT, reply.token)
            if self._unsent and self.sending:
                # They have answered that screen, so it arrived, and its reply must not be waited for.
                self.sending.cancel()
                self.sending = None
            self._current, self._unsent, self._preface = reply, True, reply.screen.preface
        self._wake()

    def tell(self, note: str) -> None:
        self._notes[note] = None
        self._wake()

    def _retire(self, tapped: Tapped | None, token: str, mark: str) -> None:
        if (last := self._delivered) and last.token == token and last.has_buttons:
            self._untidy.setdefault(last.message_id, None)
        if tapped and not mark:
            self._untidy.setdefault(tapped.message_id, None)
        elif tapped and not tapped.text.endswith(f"\n{mark}"):
            self._untidy[tapped.message_id] = messages.answered(tapped, mark)
        while len(self._untidy) > UNTIDY_LIMIT:
            del self._untidy[next(iter(self._untidy))]

    def _wake(self) -> None:
        if self._unsent or self._notes:
            self.sending = self.sending or asyncio.create_task(self._send_all())
        elif self._untidy:
            self.tidying = self.tidying or asyncio.create_task(self._tidy_all())

    async def _send_all(self) -> None:
        failures = 0
        while self._notes or self._unsent:
            if (wait := self._send_from - monotonic()) > 0:
                await asyncio.sleep(wait)
            try:
                await self._send_next()
                failures = 0
                continue
            except (Forbidden, BadRequest) as error:
                self._give_up(error)
                break
            except RetryAfter as error:
                self._send_from = monotonic() + wait_of(error)
            except Exception as error:
                failures += 1
                log.log(logging.WARNING if failures == 3 else logging.DEBUG, "A message keeps failing: %s", error)
                await asyncio.sleep(backoff(failures))
            if self._unsent and self._current:
                self._report(Action.RESENT, self._current.token)
        self.sending = None
        self._wake()

    async def _send_next(self) -> None:
        if self._notes:
            note = next(iter(self._notes))
            await self._send(Screen(note))
            del self._notes[note]
        elif self._preface:
            await self._send(Screen(self._preface))
            self._preface = ""
        elif reply := self._current:
            message_id = await self._send(reply.screen, reply.token)
            if (last := self._delivered) and last.token == reply.token and last.has_buttons:
                self._untidy.setdefault(last.message_id, None)
            self._delivered = Delivered(reply.token, message_id, bool(reply.screen.rows), monotonic())
            self._unsent = False

    async def _send(self, screen: Screen, token: str = "") -> int:
        began = monotonic()
        sent = await self._api.call("sendMessage", chat_id=self._id, **messages.message(screen, token))
        self._allowance.note_send(began, monotonic())
        return int(sent["message_id"])

    def _give_up(self, error: TelegramError) -> None:
        """Retrying cannot help. Nothing is tidied, so that an old button is there when they come back."""
        reply, in_screen = self._current, not self._notes
        self._unsent, self._notes, self._untidy = False, {}, {}
        if isinstance(error, BadRequest) and "chat not found" not in str(error).lower():
            log.error("Telegram refused a message: %s", error)
            if in_screen and reply and reply.state and reply.state.trial:
                self._report(Action.FAILED, "")

    async def _tidy_all(self) -> None:
        failures = 0
        # Old buttons stay until the new ones are delivered.
        while self._untidy and not self.sending:
            now = monotonic()
            if (wait := max(self._allowance.edit_from, self._send_from, self._edit_from) - now) > 0:
                # In short naps, since the next sentence may make room sooner.
                await asyncio.sleep(min(wait, 0.25))
                continue
            message_id, edit = next(reversed(self._untidy.items()))
            self._allowance.note_edit(now)
            try:
                method = "editMessageText" if edit else "editMessageReplyMarkup"
                await self._api.call(method, chat_id=self._id, message_id=message_id, **edit or {})
            except (BadRequest, Forbidden):
                pass  # already edited, deleted, or blocked
            except Exception as error:
                failures += 1
                self._edit_from = monotonic() + (wait_of(error) if isinstance(error, RetryAfter) else backoff(failures))
                continue
            if self._untidy.get(message_id) is edit:
                self._untidy.pop(message_id, None)
        self.tidying = None
