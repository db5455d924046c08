"""Sends one person's messages, in order, from one background task.

Screens are not queued: a new one replaces any that is still unsent, so a reader never gets a question that they are
already past. Notes (messages without buttons, such as help) are queued, and go before the screen. Failed sends are
retried. If a screen arrives late or twice, the study is told, so that the delay is not recorded as reading time.
Old buttons are removed only after the new ones have arrived, so that there is always a button that leads on.
"""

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
from bot.telegram.api import Api, backoff, retry_delay
from bot.telegram.message_editor import MessageEditor
from bot.telegram.updates import Incoming
from surveys.conversation.events import Answered, EventAction, Reply, TimingInvalidated, TrialFailed, Typed
from surveys.conversation.screens import Notice, Screen, TextBox, Waiting
from surveys.conversation.turns import FRESH_SECONDS
from surveys.runtime.event_queue import Listener

log = logging.getLogger(__name__)

# A screen that takes longer than this to arrive has no valid response time.
LATE_SECONDS = 1.0
# "typing…" is shown once a model has taken this long, and is renewed because Telegram shows it for 5 s at most.
TYPING_AFTER_SECONDS = 0.2
TYPING_EVERY_SECONDS = 4.5


class Delivery(Enum):
    """Where the current screen is. A new one starts at AWAITED or DUE.

    AWAITED -> DUE -> SHOWN;  DUE -> NONE, if Telegram refuses it;  SHOWN or NONE -> DUE, when it is wanted again
    """

    NONE = auto()  # this process has sent none, or has given up
    AWAITED = auto()  # a model is deciding what it will be
    DUE = auto()  # queued, or on its way
    SHOWN = auto()


class Shown(NamedTuple):
    """The screen that was delivered last."""

    token: str
    message_id: int | None  # None if it has no buttons to remove
    at: float


class Chat:
    """One person's chat. `report` tells the study of a screen that arrived late or twice, or cannot be sent."""

    def __init__(
        self,
        api: Api,
        chat_id: int,
        seconds_per_call: float,
        language: str,
        report: Callable[[EventAction, Listener | None], None],
    ) -> None:
        self._api, self._id, self._language, self._report = api, chat_id, language, report
        self._delivery = Delivery.NONE
        self._shown = Shown("", None, 0.0)
        self._current: Reply | None = None
        # Messages to send before the screen, in order and each once.
        self._notes: dict[str, None] = {}
        self._next_send_at = 0.0
        self._last_hint: tuple[object, float] = None, 0.0  # the screen's token with the hint's text, and the time
        self._late_timer: asyncio.TimerHandle | None = None
        self.heard_at = monotonic()
        self.sending: asyncio.Task[None] | None = None
        self.editor = MessageEditor(api, chat_id, seconds_per_call, may_edit=lambda: not self.sending)

    def show(self, reply: Reply | None, cause: Incoming | None = None) -> None:
        """Send whatever the person has not yet seen of a reply. `cause` is the update that led to it."""
        if not reply:
            return
        remarks = reply.remarks
        known = self._current is not None and self._current.token == reply.token
        ours_to_send = remarks.new or known or remarks.notes or self._delivery is Delivery.AWAITED
        if reply.just_committed and not ours_to_send:
            return  # another process has just sent this screen, and will edit the old one
        if cause and self._repeats_hint(cause, reply):
            return
        if cause and not remarks.notes_only:
            self._queue_edits(cause, reply)
        self._notes |= dict.fromkeys(remarks.notes)
        if not remarks.notes_only and (remarks.new or not known or self._should_resend(reply)):
            self._replace_screen(reply)
        self._wake()

    def tell(self, note: str) -> None:
        """Send a message that has no buttons."""
        self._notes[note] = None
        self._wake()

    async def sent(self) -> None:
        """Wait until nothing is left to send."""
        while self.sending:
            await asyncio.wait([self.sending])

    def _repeats_hint(self, cause: Incoming, reply: Reply) -> bool:
        """Whether a stray message got the hint to use the buttons a moment ago. An album of photos gets one hint."""
        if not isinstance(cause.event.action, Typed) or reply.remarks.new or isinstance(reply.screen, TextBox):
            return False
        hint, (last_hint, at) = (reply.token, reply.remarks.notes), self._last_hint
        repeats = hint == last_hint and monotonic() - at < FRESH_SECONDS
        if not repeats:
            self._last_hint = hint, monotonic()
        return repeats

    def _should_resend(self, reply: Reply) -> bool:
        """Whether to send the current screen once more."""
        if self._delivery is not Delivery.SHOWN:
            return self._delivery is Delivery.NONE
        if reply.remarks.notes:
            return bool(reply.screen.options)  # so that the buttons are under the notes
        # A notice means that a tap on this screen came too soon, so the person can already see the screen.
        return not reply.remarks.notice and monotonic() - self._shown.at >= FRESH_SECONDS

    def _replace_screen(self, reply: Reply) -> None:
        if not reply.remarks.new:
            self._report(TimingInvalidated(reply.token), None)
        if self.sending and self._delivery in (Delivery.DUE, Delivery.AWAITED):
            # The person is past the screen that is being sent, so the new one must not wait for that call.
            self.sending.cancel()
            self.sending = None
        self._current = reply
        self._set_delivery(Delivery.AWAITED if isinstance(reply.screen, Waiting) else Delivery.DUE)
        if reply.screen.preface:
            self._notes[reply.screen.preface] = None

    def _set_delivery(self, delivery: Delivery) -> None:
        """Change state. DUE starts a timer, so that a late screen is reported before it can be answered."""
        if self._late_timer:
            self._late_timer.cancel()
            self._late_timer = None
        self._delivery = delivery
        if delivery is Delivery.DUE:
            self._late_timer = asyncio.get_running_loop().call_later(LATE_SECONDS, self._invalidate_timing)

    def _queue_edits(self, cause: Incoming, reply: Reply) -> None:
        """Queue the edit of the screen that this update answered, or of the stale one that it tapped."""
        action, tap, chosen = cause.event.action, cause.tap, reply.remarks.chosen
        if not isinstance(action, (Answered, Typed)):
            return
        closed_token = action.token if isinstance(action, Answered) else self._shown.token
        if closed_token == reply.token:
            return  # that screen is still open
        if closed_token == self._shown.token and self._shown.message_id:
            self.editor.add(self._shown.message_id)
        if tap and not chosen:
            self.editor.add(tap.message_id)
        elif tap and (edit := layout.answered(tap, chosen, self._language)):
            self.editor.add(tap.message_id, edit)

    def _has_unsent(self) -> bool:
        return bool(self._notes) or self._delivery in (Delivery.DUE, Delivery.AWAITED)

    def _wake(self) -> None:
        """Start sending or, if there is nothing to send, editing."""
        if self._has_unsent():
            self.sending = self.sending or asyncio.create_task(self._send_all())
        else:
            self.editor.wake()

    async def _send_all(self) -> None:
        failures = 0
        while self._has_unsent():
            if (wait := self._next_send_at - monotonic()) > 0:
                await asyncio.sleep(wait)
            try:
                await self._send_next()
                failures = 0
                continue
            except (Forbidden, BadRequest) as error:
                self._handle_refusal(error)
            except RetryAfter as error:
                self._next_send_at = monotonic() + retry_delay(error)
            except Exception as error:
                failures += 1
                log.log(logging.WARNING if failures == 3 else logging.DEBUG, "A message keeps failing: %s", error)
                self._next_send_at = monotonic() + backoff(failures)
            self._invalidate_timing()
        self.sending = None
        self._wake()

    async def _send_next(self) -> None:
        if self._notes:
            note = next(iter(self._notes))
            await self._send(Notice(note))
            del self._notes[note]
        elif self._delivery is Delivery.AWAITED:
            await self._show_typing()
        elif reply := self._current:
            message_id = await self._send(reply.screen, reply.token)
            if self._shown.token == reply.token and self._shown.message_id:
                self.editor.add(self._shown.message_id)  # the earlier copy of this screen loses its buttons
            self._set_delivery(Delivery.SHOWN)
            self._shown = Shown(reply.token, message_id if reply.screen.options else None, monotonic())

    async def _send(self, screen: Screen, token: str = "") -> int:
        began = monotonic()
        sent = await self._api.call("sendMessage", chat_id=self._id, **layout.message(screen, token, self._language))
        self.editor.rate_limit.note_send(began, monotonic())
        return int(sent["message_id"])

    async def _show_typing(self) -> None:
        await asyncio.sleep(TYPING_AFTER_SECONDS)
        with suppress(TelegramError):
            await self._api.call("sendChatAction", chat_id=self._id, action="typing")
        await asyncio.sleep(TYPING_EVERY_SECONDS - TYPING_AFTER_SECONDS)

    def _invalidate_timing(self) -> None:
        """Tell the study not to record a response time for the screen that is being sent."""
        if self._current and self._delivery is Delivery.DUE:
            self._report(TimingInvalidated(self._current.token), None)

    def _handle_refusal(self, error: TelegramError) -> None:
        """Handle an error that a retry cannot fix: drop the note, simplify the screen, or give up."""
        reply = self._current
        unreachable = isinstance(error, Forbidden) or "chat not found" in str(error).lower()
        if not unreachable:
            log.error("Telegram refused a message: %s", error)
        if unreachable or not reply:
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
        """Stop sending. Waiting edits are dropped too, so that an old button is there when the person returns."""
        self._set_delivery(Delivery.NONE)
        self._notes.clear()
        self.editor.clear()
