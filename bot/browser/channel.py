"""The browser channel: every web request, from its route to its response.

One Accept passes through these methods of `Browser`, which stand below in the same order:

1. `_handle` reads the cookie and the form, and refuses a post that cannot be trusted.
2. `_post_answer` turns the form into an `Answered` event.
3. `_send` gives the event to the event queue, and waits until it is committed.
4. `_show_screen` has the next screen rendered, and `_handle` returns it with any change to the cookie.

The other handlers follow: help, privacy, withdrawal, clearing a shared computer, and personal links. pages.py makes
the HTML, and site.py reads and writes the cookies.

A GET never answers a question or erases anything. A posted answer gets the next screen as its response, with no
redirect. That is safe under Reload: the repeated post names a question that is closed, so it changes nothing.

A form names its question by the `token` of the `Reply` that showed it. A reply has a `state` only if the visitor is
enrolled, that is, has consented and not withdrawn.
"""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from time import monotonic
from urllib.parse import parse_qsl, unquote

from aiohttp import web

from bot.browser.pages import ASSETS, Button, Form, Pages
from bot.browser.site import Site, Visit, new_key, valid_key
from surveys.conversation.context import Context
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
    WithdrawalConfirmed,
)
from surveys.conversation.screens import AGREE, Notice
from surveys.conversation.states import ChannelKind, Cohort, ConsentStatus
from surveys.runtime.event_queue import EventQueue
from surveys.study.sources import PAYLOAD_LIMIT

log = logging.getLogger(__name__)

# How long a request waits for a plug-in model's decision before it shows the waiting screen.
DECISION_WAIT_SECONDS = 2.0
# How long a request waits in all before it reports an outage.
OUTAGE_SECONDS = 8.0
# The largest form that is read, in bytes. The longest comment fits, even with every character escaped.
BODY_LIMIT = 64 * 1024
# For all visitors together. A limit per IP address would have to keep addresses, and would stop a class sharing one.
ENROLMENTS_PER_HOUR = 10_000
# A form's `serial` field is random for each rendering, and becomes the event's id, by which a repeated post is known.
_SERIAL_PATTERN = re.compile(r"[A-Za-z0-9_-]{1,16}")

Handler = Callable[[Visit], Awaitable[web.Response]]


class NotConfirmed(Exception):
    """The database did not confirm an event in time. The event may still be stored later."""


class Browser:
    """The channel that serves the study's web pages at `site`. It implements `bot.server.Channel`."""

    problem: str | None = None

    def __init__(self, event_queue: EventQueue, site: Site, debounce: float) -> None:
        study = event_queue.study
        self._event_queue = event_queue
        self._site = site
        self._pages = Pages(site, study, debounce)
        self._words = study.browser_wording
        self._fill_blanks = Context.for_guest(study, ChannelKind.BROWSER).say
        self._enrolment_limit = RateLimit(ENROLMENTS_PER_HOUR)

    async def start(self) -> str:
        if self._site.cohort is Cohort.REAL:
            return f"{self._event_queue.study.design.title} is live at {self._site.url}"
        return f"To preview the study's web pages as a pilot, open {self._site.url}"

    async def run(self) -> None:
        """Nothing runs in the background: the request handlers do all the work."""

    async def stop(self) -> None:
        """Nothing needs finishing: a browser repeats a request that was cut off."""

    def add_routes(self, app: web.Application) -> None:
        # By the last part of the path: the handlers of GET and of POST.
        handlers: dict[str, tuple[Handler, Handler | None]] = {
            "": (self._get_current_screen, self._post_answer),
            "help": (partial(self._get_information, Command.HELP, self._words.page_help), None),
            "privacy": (partial(self._get_information, Command.PRIVACY, self._words.page_privacy), None),
            "withdraw": (self._get_withdraw, self._post_withdraw),
            "clear": (self._get_clear, self._post_clear),
            "resume": (self._get_resume, self._post_resume),
        }
        # A proxy may or may not strip the site's path, so a real study is served both with and without it.
        # A preview has no proxy, and must leave the root to the practice chat.
        site_path = unquote(self._site.path)
        prefixes = {site_path, ""} if self._site.cohort is Cohort.REAL else {site_path}
        names_by_path = {f"{prefix}/{name}": name for prefix in prefixes for name in (*handlers, *ASSETS)}
        names_by_path[site_path or "/"] = ""  # The home page, without its final slash.
        for path, name in names_by_path.items():
            if name in ASSETS:
                app.router.add_get(path, partial(self._get_asset, name))
                continue
            get, post = handlers[name]
            app.router.add_get(path, partial(self._handle, name, get))
            if post:
                app.router.add_post(path, partial(self._handle, name, post))

    async def _handle(self, name: str, handler: Handler, request: web.Request) -> web.Response:
        """The response to a request for the page `name`: the handler's, with the checks that all pages share."""
        headers, words = request.headers, self._words
        is_post = request.method == "POST"
        if request.method == "HEAD" or "prefetch" in headers.get("Sec-Purpose", ""):
            # Nobody has opened the link yet. A browser discards a failed prefetch, and asks again when someone does.
            return web.Response(status=200 if request.method == "HEAD" else 503, headers={"Cache-Control": "no-store"})

        cookies = self._site.read_cookies(request)
        form = await _read_form(request) if is_post else dict(request.query)
        # A recruiting platform may add its own parameters after a second question mark.
        payload = request.query.get("start", "").partition("?")[0].strip()
        visit = Visit(
            key=cookies.key or new_key(),
            key_is_linked=cookies.key_is_linked,
            offered_key=cookies.offered_key,
            payload=payload[: 2 * PAYLOAD_LIMIT],
            column_header=headers.get("X-Column"),
            form=form or {},
        )
        visit.who = self._site.owner_tag(visit.key)
        # These refusals set no cookie. Another site's post arrives without ours, and must not replace it.
        if is_post and not self._site.is_same_origin(request):
            return self._pages.error(visit, 403, words.page_foreign)
        if form is None:
            return self._pages.error(visit, 413, words.page_too_long)
        if is_post and not cookies.key:
            return self._pages.error(visit, 400, words.page_cookies)

        try:
            response = await handler(visit)
        except NotConfirmed:
            try_again = Form(name, visit.form, [Button(words.page_again)]) if is_post else None
            response = self._pages.error(visit, 503, words.page_outage, try_again)
            response.headers["Retry-After" if is_post else "Refresh"] = "5"
        except Exception:
            # aiohttp's own log is turned off, because it names the visitor's IP address.
            log.exception("A page could not be made.")
            raise

        self._site.write_cookies(response, cookies, visit)
        if cookies.key and visit.key != cookies.key:
            # The browser now belongs to someone else, so Back must not show the last person's pages.
            response.headers["Clear-Site-Data"] = '"cache"'
        elif is_post and response.status == 200 and headers.get("Sec-Fetch-Mode") == "navigate":
            # With no script, Back to the response to a post shows the browser's error page unless it was cached.
            response.headers["Cache-Control"] = "private, no-cache"
        return response

    async def _post_answer(self, visit: Visit) -> web.Response:
        """The screen that follows a pressed button or a typed text."""
        form = visit.form
        token, choice, serial = form.get("token", ""), form.get("choice"), form.get("serial", "")
        if choice == AGREE and not self._enrolment_limit.has_room():
            return self._pages.error(visit, 429, self._words.page_busy)
        action = Typed(form.get("text", ""), token) if choice is None else Answered(token, choice, _seconds_shown(form))
        reply = await self._send(visit.key, action, event_id=serial if _SERIAL_PATTERN.fullmatch(serial) else None)

        screen, remarks = reply.screen, reply.remarks
        if choice == AGREE and remarks.new and reply.state:
            self._enrolment_limit.count_one()
        if not visit.from_script and isinstance(screen, Notice) and (screen.code or screen.url):
            # People reload the page with their completion code, and no cache may keep it, so it comes by a GET.
            return self._pages.redirect()
        # The script marks its own retries, which find the question answered but need no explanation.
        answered_before = remarks.chosen and not remarks.new and "retried" not in form
        notes = [f"{self._words.page_answered} {remarks.chosen}"] if answered_before else []
        return self._show_screen(visit, reply, notes)

    async def _send(self, key: str, action: EventAction, event_id: str | None = None) -> Reply:
        """The conversation's reply to an action by the holder of `key`, once committed. Raises NotConfirmed."""
        # While the database is known to be down nothing is queued, or the browsers' retries would pile up.
        if self._event_queue.healthy:
            event = Event(self._site.visitor(key), action, self._event_queue.clock.now(), event_id)
            with suppress(TimeoutError):
                async with asyncio.timeout(OUTAGE_SECONDS):
                    if reply := await self._event_queue.ask(event, DECISION_WAIT_SECONDS):
                        return reply
        raise NotConfirmed

    def _show_screen(self, visit: Visit, reply: Reply, notes: Sequence[str] = ()) -> web.Response:
        """The reply's screen as a response, with `notes` above it."""
        # The server times a question from its commit. That is wrong for one that is shown again later, and for a
        # sentence that a plug-in chose while the waiting screen was up, which reloads itself with ?waited.
        if reply.state and not reply.remarks.new and (not reply.just_committed or "waited" in visit.form):
            self._invalidate_timing(visit, reply)
        # The personal link of someone who is gone must not open whoever takes part in this browser next.
        if reply.token == ConsentStatus.WITHDRAWN.name:
            visit.replace_key(new_key())
        elif visit.key_is_linked and not reply.state:
            # They were erased, or withdrew on another device. A consent form is tied to its key, so get a new one.
            visit.replace_key(new_key())
            return self._pages.redirect(visit.query())
        return self._pages.screen(visit, reply, notes)

    def _invalidate_timing(self, visit: Visit, reply: Reply) -> None:
        """Discard the server's timing of the open question. A time that the page's script measures still counts."""
        visitor = self._site.visitor(visit.key)
        self._event_queue.post(Event(visitor, TimingInvalidated(reply.token), self._event_queue.clock.now()))

    async def _get_current_screen(self, visit: Visit) -> web.Response:
        action = (
            LinkOpened(visit.payload, shared=True)
            if "start" in visit.form or "continue" in visit.form
            else PageLoaded()
        )
        reply = await self._send(visit.key, action)
        return self._show_screen(visit, reply)

    async def _get_asset(self, name: str, request: web.Request) -> web.Response:
        return self._pages.asset(name)

    async def _get_information(self, command: Command, heading: str, visit: Visit) -> web.Response:
        """The Help or the Privacy page."""
        reply = await self._send(visit.key, command)
        link = self._issue_personal_link(visit) if reply.state else ""
        return self._pages.message(visit, heading, reply.remarks.notes, personal_link=link)

    async def _get_withdraw(self, visit: Visit) -> web.Response:
        """The page that asks whether to erase the person's data."""
        words = self._words
        if not await self._leave_question(visit):
            return self._pages.message(visit, words.page_withdraw, [self._fill_blanks(words.nothing_stored)])
        button = self._confirmation_button(visit, words.erase, "withdraw", cancel_label=words.stay)
        return self._pages.message(visit, words.page_withdraw, [self._fill_blanks(words.confirm_withdrawal)], button)

    async def _post_withdraw(self, visit: Visit) -> web.Response:
        if "cancel" in visit.form:
            return self._pages.redirect()
        if not self._is_own_confirmation(visit):
            return self._pages.redirect("withdraw")
        return self._show_screen(visit, await self._send(visit.key, WithdrawalConfirmed()))

    async def _get_clear(self, visit: Visit) -> web.Response:
        """The page that offers to make this browser forget its person, so that someone else can take part."""
        words = self._words
        is_enrolled = await self._leave_question(visit)
        link = self._issue_personal_link(visit) if is_enrolled else ""
        button = self._confirmation_button(visit, words.page_clear, "clear")
        return self._pages.message(visit, words.page_clear, [words.page_clearing], button, personal_link=link)

    async def _post_clear(self, visit: Visit) -> web.Response:
        if self._is_own_confirmation(visit):
            visit.replace_key(new_key())
        return self._pages.redirect()

    async def _get_resume(self, visit: Visit) -> web.Response:
        """Open a personal link. If this browser already holds another person's place, ask before switching."""
        if "key" in visit.form:
            # Move the key from the address into a cookie, and come back here without it.
            visit.offered_key = valid_key(visit.form["key"])
            return self._pages.redirect("resume")
        key = await self._enrolled_offered_key(visit)
        if not key:
            return self._pages.error(visit, 404, self._words.page_bad_link)
        if key == visit.key or not await self._leave_question(visit):
            return self._switch_to(key, visit)
        button = self._confirmation_button(visit, self._words.page_switch, "resume")
        return self._pages.message(visit, "", [self._words.page_switching], button)

    async def _post_resume(self, visit: Visit) -> web.Response:
        if self._is_own_confirmation(visit) and (key := await self._enrolled_offered_key(visit)):
            return self._switch_to(key, visit)
        return self._pages.redirect("resume")

    async def _enrolled_offered_key(self, visit: Visit) -> str | None:
        """The key from the personal link, if it is an enrolled person's.

        Any other key is refused, or whoever made it up could watch the person who went on to enrol with it.
        """
        if visit.offered_key and (await self._send(visit.offered_key, PageLoaded())).state:
            return visit.offered_key
        return None

    def _switch_to(self, linked_key: str, visit: Visit) -> web.Response:
        visit.key, visit.key_is_linked, visit.offered_key = linked_key, True, None
        return self._pages.redirect()

    def _issue_personal_link(self, visit: Visit) -> str:
        """The link that opens this person's place on any device. Their cookie will record that it was shown."""
        visit.key_is_linked = True
        return f"{self._site.url}resume?key={visit.key}"

    async def _leave_question(self, visit: Visit) -> bool:
        """Whether the visitor is enrolled. If so, stop timing their open question: they are on another page."""
        reply = await self._send(visit.key, PageLoaded())
        if reply.state:
            self._invalidate_timing(visit, reply)
        return bool(reply.state)

    def _confirmation_button(self, visit: Visit, label: str, path: str, cancel_label: str = "") -> Form:
        buttons = [Button(label), *([Button(cancel_label, "cancel")] if cancel_label else [])]
        return Form(path, {"mark": self._site.owner_tag(visit.key)}, buttons, not cancel_label)

    def _is_own_confirmation(self, visit: Visit) -> bool:
        """Whether the posted confirmation was made for the person whom this browser holds now."""
        return visit.form.get("mark") == self._site.owner_tag(visit.key)


class RateLimit:
    """A token bucket, which refills steadily. A whole hour's allowance may be used at once."""

    def __init__(self, per_hour: int) -> None:
        self._per_hour = per_hour
        self._available = float(per_hour)
        self._refilled_at = monotonic()

    def has_room(self) -> bool:
        now = monotonic()
        refill = (now - self._refilled_at) * self._per_hour / 3600
        self._available = min(self._per_hour, self._available + refill)
        self._refilled_at = now
        return self._available >= 1

    def count_one(self) -> None:
        self._available -= 1


async def _read_form(request: web.Request) -> dict[str, str] | None:
    """The posted fields, or None if the body is over BODY_LIMIT."""
    body = b""
    while chunk := await request.content.readany():
        body += chunk
        if len(body) > BODY_LIMIT:
            return None
    return dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))


def _seconds_shown(form: dict[str, str]) -> float | None:
    """How long the question was on screen, as the page's script measured it. None if the form does not say."""
    try:
        return float(form.get("seconds", ""))
    except ValueError:
        return None
