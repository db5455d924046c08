"""What each page asks of the conversation.

A GET answers nothing and erases nothing. An answer is met with the next screen, not with a redirect to it: sent
again by Reload, it names a question that is closed, and only brings up the person's place.
"""

import asyncio
import re
from contextlib import suppress

from aiohttp import web

from bot.browser.limits import Enrolments
from bot.browser.pages import Action, Pages
from bot.browser.site import Site, Visit, new_key, usable
from surveys.conversation.debounce import IRREVERSIBLE_DELAY_FACTOR
from surveys.conversation.events import (
    Answered,
    Command,
    Event,
    EventAction,
    LinkOpened,
    PageLoaded,
    Reply,
    TimingInvalidated,
    Typed,
)
from surveys.conversation.screens import AGREE, ERASE, Notice
from surveys.conversation.states import ConsentStatus
from surveys.runtime.event_queue import EventQueue

# How long a request waits for a plug-in before it says that something is coming, and how long it waits in all.
PATIENCE_SECONDS, OUTAGE_SECONDS = 2.0, 8.0
_SERIAL = re.compile(r"[A-Za-z0-9_-]{1,16}")


class Unconfirmed(Exception):
    """The database has not answered. What was sent to it may yet be stored."""


class Visits:
    def __init__(self, event_queue: EventQueue, site: Site, pages: Pages, debounce: float) -> None:
        self._event_queue, self._site, self._pages, self._debounce = event_queue, site, pages, debounce
        self._words, self._enrolments = event_queue.study.browser_wording, Enrolments()

    async def place(self, visit: Visit) -> web.Response:
        act = LinkOpened(visit.payload, shared=True) if "start" in visit.form else PageLoaded()
        reply, notes = await self._ask(visit.key, act), []
        if reply.remarks.someone_else:
            key = new_key()
            reply, notes, visit.key = await self._ask(key, act), [self._words.page_someone_else], key
        return self._show(visit, reply, notes)

    async def answer(self, visit: Visit) -> web.Response:
        form = visit.form
        token, choice, serial = form.get("token", ""), form.get("choice"), form.get("serial", "")
        if choice == AGREE and not self._enrolments.has_room():
            return self._pages.side(visit, "", [self._words.page_busy], status=429)
        act = Typed(form.get("text", ""), token) if choice is None else Answered(token, choice, _seconds(form))
        reply = await self._ask(visit.key, act, serial if _SERIAL.fullmatch(serial) else None)
        screen, remarks = reply.screen, reply.remarks
        if choice == AGREE and remarks.new and reply.state:
            self._enrolments.count()
        if visit.column is None and isinstance(screen, Notice) and (screen.code or screen.url):
            # People reload this page, and no cache may keep it.
            return self._pages.redirect()
        overruled = remarks.chosen and not remarks.new and "retried" not in form
        return self._show(visit, reply, [f"{self._words.page_answered} {remarks.chosen}"] if overruled else [])

    async def help(self, visit: Visit) -> web.Response:
        return await self._explain(visit, Command.HELP, self._words.page_help)

    async def privacy(self, visit: Visit) -> web.Response:
        return await self._explain(visit, Command.PRIVACY, self._words.page_privacy)

    async def ask_to_withdraw(self, visit: Visit) -> web.Response:
        words = self._words
        if not await self._step_aside(visit):
            return self._pages.side(visit, words.page_withdraw, [self._pages.say(words.nothing_stored)])
        action = self._action(visit, words.erase, "withdraw")._replace(cancel=words.stay)
        return self._pages.side(visit, words.page_withdraw, [self._pages.say(words.confirm_withdrawal)], action)

    async def withdraw(self, visit: Visit) -> web.Response:
        if "cancel" in visit.form:
            return self._pages.redirect()
        if not self._is_theirs(visit):
            return self._pages.redirect("withdraw")
        # The page has put the conversation's question already, so it is opened and answered in one go.
        reply = await self._ask(visit.key, Command.WITHDRAW)
        if reply.state:
            await asyncio.sleep(IRREVERSIBLE_DELAY_FACTOR * self._debounce * 1.1)
            reply = await self._ask(visit.key, Answered(reply.token, ERASE))
        return self._show(visit, reply, [])

    async def ask_to_clear(self, visit: Visit) -> web.Response:
        words, enrolled = self._words, await self._step_aside(visit)
        action = self._action(visit, words.page_clear, "clear")
        return self._pages.side(visit, words.page_clear, [words.page_clearing], action, personal=enrolled)

    async def clear(self, visit: Visit) -> web.Response:
        if self._is_theirs(visit):
            visit.key = new_key()
        return self._pages.redirect()

    async def ask_to_resume(self, visit: Visit) -> web.Response:
        words = self._words
        if "key" in visit.form:
            visit.offered = usable(visit.form["key"])
            return self._pages.redirect("resume")
        # A key that is nobody's is refused, or whoever made it up could watch the person who enrolled with it.
        if not (visit.offered and (await self._ask(visit.offered, PageLoaded())).state):
            return self._pages.side(visit, "", [words.page_bad_link], status=404)
        if visit.offered == visit.key or not await self._step_aside(visit):
            return self._take_offer(visit)
        action = self._action(visit, words.page_switch, "resume")
        return self._pages.side(visit, "", [words.page_switching], action)

    async def resume(self, visit: Visit) -> web.Response:
        if self._is_theirs(visit) and visit.offered and (await self._ask(visit.offered, PageLoaded())).state:
            return self._take_offer(visit)
        return self._pages.redirect("resume")

    def _take_offer(self, visit: Visit) -> web.Response:
        visit.key = visit.linked = visit.offered or visit.key
        visit.offered = None
        return self._pages.redirect()

    def _show(self, visit: Visit, reply: Reply, notes: list[str]) -> web.Response:
        # A sentence that a plug-in chose between two requests was timed from before it could be seen.
        if reply.state and not reply.remarks.new and (not reply.just_committed or "waited" in visit.form):
            self._untime(visit, reply)
        # The personal link of someone who is gone must not open whoever takes part here next.
        if reply.token == ConsentStatus.WITHDRAWN.name:
            visit.key = new_key()
        elif visit.linked == visit.key and not reply.state:
            # They were erased, or withdrew on another device.
            visit.key = new_key()
            return self._pages.afresh(visit)
        return self._pages.screen(visit, reply, notes)

    async def _explain(self, visit: Visit, asked: Command, heading: str) -> web.Response:
        reply = await self._ask(visit.key, asked)
        return self._pages.side(visit, heading, reply.remarks.notes, personal=bool(reply.state))

    async def _step_aside(self, visit: Visit) -> bool:
        """They are looking at something other than their question. Whether they have enrolled."""
        reply = await self._ask(visit.key, PageLoaded())
        if reply.state:
            self._untime(visit, reply)
        return bool(reply.state)

    def _untime(self, visit: Visit, reply: Reply) -> None:
        """The server's clock no longer tells how long the question was on their screen. The page's still does."""
        self._event_queue.post(
            Event(self._site.visitor(visit.key), TimingInvalidated(reply.token), self._event_queue.clock.now())
        )

    def _action(self, visit: Visit, label: str, path: str) -> Action:
        return Action(label, path, {"mark": self._site.mark(visit.key)})

    def _is_theirs(self, visit: Visit) -> bool:
        return visit.form.get("mark") == self._site.mark(visit.key)

    async def _ask(self, key: str, act: EventAction, serial: str | None = None) -> Reply:
        # Retries would pile up behind a database that is known to be out.
        if self._event_queue.healthy:
            event = Event(self._site.visitor(key), act, self._event_queue.clock.now(), serial)
            with suppress(TimeoutError):
                async with asyncio.timeout(OUTAGE_SECONDS):
                    if reply := await self._event_queue.ask(event, PATIENCE_SECONDS):
                        return reply
        raise Unconfirmed


def _seconds(form: dict[str, str]) -> float | None:
    try:
        return float(form.get("seconds", ""))
    except ValueError:
        return None
