"""The one sender of a chat. It sends only the current screen, and has older ones tidied once that has arrived."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from time import monotonic
from typing import NamedTuple

from telegram.error import BadRequest, Forbidden, RetryAfter, TelegramError

from bot.telegram import layout
from bot.telegram.allowance import Allowance
from bot.telegram.api import Api, backoff, wait_of
from bot.telegram.tidier import Tidier
from bot.telegram.updates import Incoming
from surveys.conversation.events import Answered, EventAction, Reply, TimingInvalidated, TrialFailed, Typed
from surveys.conversation.screens import Notice, Screen, TextBox, Waiting
from surveys.conversation.turns import FRESH_SECONDS
from surveys.runtime.event_queue import Listener

log = logging.getLogger(__name__)

# A screen that takes longer than this to arrive has been held up, and its time would pass for reading.
LATE_SECONDS = 1.0
# "typing…" shows for 5 s at most. It is not worth a call for a model that answers sooner than the first of these.
TYPING_AFTER_SECONDS, TYPING_EVERY_SECONDS = 0.2, 4.5


class Delivery(Enum):
    """Where the current screen is. A new one starts at AWAITED or DUE.

    AWAITED -> DUE -> SHOWN;  DUE -> NONE, if Telegram refuses it;  SHOWN or NONE -> DUE, when it is wanted again
    """

    NONE = auto()  # this process has sent none, or has given up
    AWAITED = auto()  # a model is deciding what it will be
    DUE = auto()  # queued, or on its way
    SHOWN = auto()


class Shown(NamedTuple):
    token: str
    message_id: int | None  # None if it has no buttons to remove
    at: float


class Chat:
    def __init__(
        self,
        api: Api,
        chat_id: int,
        allowance: Allowance,
        language: str,
        report: Callable[[EventAction, Listener | None], None],
    ) -> None:
        """`report` takes what the study must hear of: a screen that arrived late or twice, or that cannot be sent."""
        self._api, self._id, self._allowance, self._language, self._report = api, chat_id, allowance, language, report
        self._delivery, self._shown = Delivery.NONE, Shown("", None, 0.0)
        self._current: Reply | None = None
        # Messages to send before the screen, in order and each once.
        self._notes: dict[str, None] = {}
        self._send_from = 0.0
        self._hinted = "", 0.0
        self._lateness: asyncio.TimerHandle | None = None
        self.heard_at = monotonic()
        self.sending: asyncio.Task[None] | None = None
        # Old buttons stay until the new ones are delivered.
        self.tidier = Tidier(api, chat_id, allowance, lambda: not self.sending)

    def show(self, reply: Reply | None, cause: Incoming | None = None) -> None:
        if not reply:
            return
        remarks, known = reply.remarks, self._current is not None and self._current.token == reply.token
        if reply.just_committed and not (remarks.new or known or remarks.notes or self._delivery is Delivery.AWAITED):
            return  # another process has just sent it, and will tidy up
        if cause and self._repeats_hint(cause, reply):
            return
        if cause and not remarks.notes_only:
            self._retire(cause, reply)
        self._notes |= dict.fromkeys(remarks.notes)
        if not remarks.notes_only and (remarks.new or not known or self._is_wanted_again(reply)):
            self._replace(reply)
        self._wake()

    def tell(self, note: str) -> None:
        self._notes[note] = None
        self._wake()

    async def sent(self) -> None:
        """Returns when nothing is left to send."""
        while self.sending:
            await asyncio.wait([self.sending])

    def _repeats_hint(self, cause: Incoming, reply: Reply) -> bool:
        """A burst of stray messages, such as an album of photos, is answered once."""
        if not isinstance(cause.event.action, Typed) or reply.remarks.new or isinstance(reply.screen, TextBox):
            return False
        token, at = self._hinted
        if not (repeats := token == reply.token and monotonic() - at < FRESH_SECONDS):
            self._hinted = reply.token, monotonic()
        return repeats

    def _is_wanted_again(self, reply: Reply) -> bool:
        if self._delivery is not Delivery.SHOWN:
            return self._delivery is Delivery.NONE
        if reply.remarks.notes:
            return bool(reply.screen.options)  # so that the buttons are under the notes
        # A bounce is told by its notice; the question that it landed on is plainly there.
        return not reply.remarks.notice and monotonic() - self._shown.at >= FRESH_SECONDS

    def _replace(self, reply: Reply) -> None:
        if not reply.remarks.new:
            self._report(TimingInvalidated(reply.token), None)
        if self.sending and self._delivery in (Delivery.DUE, Delivery.AWAITED):
            # They are past that screen, so its call must not be waited for.
            self.sending.cancel()
            self.sending = None
        self._current = reply
        self._move(Delivery.AWAITED if isinstance(reply.screen, Waiting) else Delivery.DUE)
        if reply.screen.preface:
            self._notes[reply.screen.preface] = None

    def _move(self, delivery: Delivery) -> None:
        """Lateness is on a timer, so that the store hears of it before the screen can be answered."""
        if self._lateness:
            self._lateness.cancel()
        loop, self._delivery = asyncio.get_running_loop(), delivery
        self._lateness = loop.call_later(LATE_SECONDS, self._untime) if delivery is Delivery.DUE else None

    def _retire(self, cause: Incoming, reply: Reply) -> None:
        """Have the buttons taken from the screen that this update has answered, or found stale."""
        action, tap, chosen = cause.event.action, cause.tap, reply.remarks.chosen
        closed = (
            action.token if isinstance(action, Answered) else self._shown.token if isinstance(action, Typed) else None
        )
        if closed in (None, reply.token):
            return
        if closed == self._shown.token and self._shown.message_id:
            self.tidier.add(self._shown.message_id)
        if tap and not chosen:
            self.tidier.add(tap.message_id)
        elif tap and (edit := layout.answered(tap, chosen, self._language)):
            self.tidier.add(tap.message_id, edit)

    def _is_busy(self) -> bool:
        return bool(self._notes) or self._delivery in (Delivery.DUE, Delivery.AWAITED)

    def _wake(self) -> None:
        if self._is_busy():
            self.sending = self.sending or asyncio.create_task(self._send_all())
        else:
            self.tidier.wake()

    async def _send_all(self) -> None:
        failures = 0
        while self._is_busy():
            if (wait := self._send_from - monotonic()) > 0:
                await asyncio.sleep(wait)
            try:
                await self._send_next()
                failures = 0
                continue
            except (Forbidden, BadRequest) as error:
                self._take_refusal(error)
            except RetryAfter as error:
                self._send_from = monotonic() + wait_of(error)
            except Exception as error:
                failures += 1
                log.log(logging.WARNING if failures == 3 else logging.DEBUG, "A message keeps failing: %s", error)
                self._send_from = monotonic() + backoff(failures)
            self._untime()
        self.sending = None
        self._wake()

    async def _send_next(self) -> None:
        if self._notes:
            note = next(iter(self._notes))
            await self._send(Notice(note))
            del self._notes[note]
        elif self._delivery is Delivery.AWAITED:
            await self._type()
        elif reply := self._current:
            message_id = await self._send(reply.screen, reply.token)
            if self._shown.token == reply.token and self._shown.message_id:
                self.tidier.add(self._shown.message_id)
            self._move(Delivery.SHOWN)
            self._shown = Shown(reply.token, message_id if reply.screen.options else None, monotonic())

    async def _send(self, screen: Screen, token: str = "") -> int:
        began = monotonic()
        sent = await self._api.call("sendMessage", chat_id=self._id, **layout.message(screen, token, self._language))
        self._allowance.note_send(began, monotonic())
        return int(sent["message_id"])

    async def _type(self) -> None:
        await asyncio.sleep(TYPING_AFTER_SECONDS)
        with suppress(TelegramError):
            await self._api.call("sendChatAction", chat_id=self._id, action="typing")
        await asyncio.sleep(TYPING_EVERY_SECONDS - TYPING_AFTER_SECONDS)

    def _untime(self) -> None:
        if self._current and self._delivery is Delivery.DUE:
            self._report(TimingInvalidated(self._current.token), None)

    def _take_refusal(self, error: TelegramError) -> None:
        """The same message again cannot help."""
        reply, gone = self._current, isinstance(error, Forbidden) or "chat not found" in str(error).lower()
        if not gone:
            log.error("Telegram refused a message: %s", error)
        if gone or not reply:
            self._give_up()
        elif self._notes:
            del self._notes[next(iter(self._notes))]
        elif plainer := layout.without_link_button(reply.screen):
            self._current = replace(reply, screen=plainer)
        else:
            self._give_up()
            if reply.state and reply.state.trial:
                self._report(TrialFailed(reply.token), self.show)

    def _give_up(self) -> None:
        """Nothing is tidied, so that an old button is there when they come back."""
        self._move(Delivery.NONE)
        self._notes.clear()
        self.tidier.clear()
