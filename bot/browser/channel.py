"""The browser channel: every web request, from its route to its response.

One Accept passes through these methods of `Browser`, which stand below in the same order:

1. `_handle` reads the cookie and the form, and refuses a post that cannot be trusted.
2. `_post_answer` turns the form into an `Answered` event.
3. `_send` gives the event to the event queue, and waits until it is committed.
4. `_show_screen` has the next screen rendered, and `_handle` returns it with any change to the cookie.

arrivals.py decides whose a recruiting link is, side_pages.py has Help, Withdraw and the like, pages.py makes the HTML,
and site.py handles the cookies.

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

from bot.browser.arrivals import Arrivals
from bot.browser.pages import ASSETS, Button, Form, Pages
from bot.browser.side_pages import SidePages
from bot.browser.site import Cookies, Place, Site, Visit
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
from surveys.conversation.screens import AGREE, Notice
from surveys.conversation.states import Cohort, ConsentStatus, Stage
from surveys.runtime.event_queue import EventQueue
from surveys.study.sources import ID_FORMAT, PAYLOAD_LIMIT, with_prolific_id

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
# Browsers and link previews mark a request that nobody has asked for with one of these.
_PREFETCH_HEADERS = ("Sec-Purpose", "Purpose", "X-Purpose", "X-Moz")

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
        self._sources = study.design.sources
        self._arrivals = Arrivals(study, self._pages, self._send, self._show_screen)
        self._side_pages = SidePages(study, self._pages, self._send, self._show_screen, self._invalidate_timing)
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
        side = self._side_pages
        # By the last part of the path: the handlers of GET and of POST.
        handlers: dict[str, tuple[Handler, Handler | None]] = {
            "": (self._get_current_screen, self._post_answer),
            "help": (partial(side.get_information, Command.HELP, self._words.page_help), None),
            "privacy": (partial(side.get_information, Command.PRIVACY, self._words.page_privacy), None),
            "withdraw": (side.get_withdraw, side.post_withdraw),
            "who": (self._get_current_screen, self._arrivals.post_answer),
            "id": (side.get_id, side.post_id),
            "clear": (side.get_clear, side.post_clear),
            "resume": (side.get_resume, side.post_resume),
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
        if not is_post and (request.method == "HEAD" or any(header in headers for header in _PREFETCH_HEADERS)):
            # Nobody has opened the link yet. A browser discards a failed prefetch, and asks again when someone does.
            return web.Response(status=200 if request.method == "HEAD" else 503, headers={"Cache-Control": "no-store"})

        cookies = self._site.read_cookies(request)
        posted = await _read_form(request) if is_post else {}
        visit = self._read_visit(request, cookies, posted or {})
        # These refusals set no cookie. Another site's post arrives without ours, and must not replace it.
        if is_post and not self._site.is_same_origin(request):
            return self._pages.error(visit, 403, words.page_foreign)
        if posted is None:
            return self._pages.error(visit, 413, words.page_too_long)
        if is_post and not cookies.places:
            return self._pages.error(visit, 400, words.page_cookies)
        if visit.form.get("who") and not visit.who and (is_post or not visit.payload):
            # The page is from another browser, or its person has since withdrawn or cleared this computer.
            return self._pages.message(visit, "", [words.page_not_here])

        try:
            response = await handler(visit)
        except NotConfirmed:
            try_again = Form(name, posted, [Button(words.page_again)]) if is_post else None
            response = self._pages.error(visit, 503, words.page_outage, try_again)
            response.headers["Retry-After" if is_post else "Refresh"] = "5"
        except Exception:
            # aiohttp's own log is turned off, because it names the visitor's IP address.
            log.exception("A page could not be made.")
            raise

        self._site.write_cookies(response, cookies, visit)
        is_answer = is_post and name == "" and response.status == 200
        if is_answer and headers.get("Sec-Fetch-Mode") == "navigate":
            # With no script, Back to the response to a post shows the browser's error page unless it was cached.
            response.headers["Cache-Control"] = "private, no-cache"
            # Once the cookie has changed, as after Clear or a withdrawal, Back must not find that page in the cache.
            response.headers["Vary"] = "Cookie"
        return response

    def _read_visit(self, request: web.Request, cookies: Cookies, posted: dict[str, str]) -> Visit:
        """The request, acting for the place that its page names or, if it names none, for the last one used.

        A request that brings a link and names no place, or has an empty `who`, acts for nobody yet.
        arrivals.py decides whose the link is.
        """
        # A recruiting platform may add its own parameters after a second question mark.
        form = dict(parse_qsl(request.rel_url.raw_query_string.replace("?", "&"), keep_blank_values=True)) | posted
        payload, session_id = form.get("start", "").strip(), form.get("SESSION_ID", "")
        if "PROLIFIC_PID" in form:
            payload = with_prolific_id(self._sources, payload, form["PROLIFIC_PID"].strip())
        place, who = None, form.get("who", "")
        if who:
            place = next((each for each in cookies.places if self._site.owner_tag(each.key) == who), None)
        elif cookies.places and ("token" in posted or form.keys().isdisjoint(("start", "PROLIFIC_PID", "who"))):
            place = cookies.places[0]
        visit = Visit(
            site=self._site,
            places=cookies.places,
            offered_key=cookies.offered_key,
            payload=payload[: 2 * PAYLOAD_LIMIT],
            # A placeholder that the platform did not fill in would be the same for everyone.
            session_id=session_id if ID_FORMAT.fullmatch(session_id) else "",
            column_header=request.headers.get("X-Column"),
            form=form,
            place=place or Place.new(),
        )
        if place:
            visit.use(place, who)
        return visit

    async def _post_answer(self, visit: Visit) -> web.Response:
        """The screen that follows a pressed button or a typed text."""
        form = visit.form
        token, choice, serial = form.get("token", ""), form.get("choice"), form.get("serial", "")
        if choice == AGREE and not self._enrolment_limit.has_room():
            return self._pages.error(visit, 429, self._words.page_busy)
        action = Typed(form.get("text", ""), token) if choice is None else Answered(token, choice, _seconds_shown(form))
        reply = await self._send(visit, visit.place.key, action, serial if _SERIAL_PATTERN.fullmatch(serial) else None)

        screen, remarks = reply.screen, reply.remarks
        if choice == AGREE and remarks.new and reply.state:
            self._enrolment_limit.count_one()
        if reply.token == ConsentStatus.DECLINED.name:
            visit.drop_id(self._sources, visit.payload)
        if not visit.from_script and isinstance(screen, Notice) and (screen.code or screen.url):
            # People reload the page with their completion code, and no cache may keep it, so it comes by a GET.
            return self._pages.redirect(visit.query(with_link=False))
        # The script marks its own retries, which find the question answered but need no explanation.
        answered_before = remarks.chosen and not remarks.new and "retried" not in form
        notes = [f"{self._words.page_answered} {remarks.chosen}"] if answered_before else []
        return self._show_screen(visit, reply, notes)

    async def _send(self, visit: Visit, key: str, action: EventAction, event_id: str | None = None) -> Reply:
        """The conversation's reply to an action by the holder of `key`, once committed. Raises NotConfirmed."""
        # While the database is known to be down nothing is queued, or the browsers' retries would pile up.
        if self._event_queue.healthy:
            event = Event(self._site.visitor(key, visit.session_id), action, self._event_queue.clock.now(), event_id)
            with suppress(TimeoutError):
                async with asyncio.timeout(OUTAGE_SECONDS):
                    if reply := await self._event_queue.ask(event, DECISION_WAIT_SECONDS):
                        return reply
        raise NotConfirmed

    def _show_screen(self, visit: Visit, reply: Reply, notes: Sequence[str] = ()) -> web.Response:
        """The reply's screen as a response, with `notes` above it."""
        state = reply.state
        # The server times a question from its commit. That is wrong for one that is shown again later, and for a
        # sentence that a plug-in chose while the waiting screen was up, which reloads itself with ?waited.
        if state and not reply.remarks.new and (not reply.just_committed or "waited" in visit.form):
            self._invalidate_timing(visit, reply)
        # The personal link of someone who is gone must not open whoever takes part in this browser next.
        if reply.token == ConsentStatus.WITHDRAWN.name:
            visit.start_afresh()
        elif visit.place.is_linked and not state:
            # They were erased, or withdrew on another device. A consent form is tied to its key, so get a new one.
            visit.start_afresh()
            return self._pages.redirect(visit.query())
        # People are shown how to get back with the instructions, and again if they leave with articles to go.
        may_leave = state and (
            state.stage is Stage.INSTRUCTIONS or (state.stage is Stage.FINISHED and not state.finished)
        )
        return self._pages.screen(visit, reply, notes, visit.issue_personal_link() if may_leave else "")

    def _invalidate_timing(self, visit: Visit, reply: Reply) -> None:
        """Discard the server's timing of the open question. A time that the page's script measures still counts."""
        visitor = self._site.visitor(visit.place.key)
        self._event_queue.post(Event(visitor, TimingInvalidated(reply.token), self._event_queue.clock.now()))

    async def _get_current_screen(self, visit: Visit) -> web.Response:
        # The plain address names nobody. It stands for the last user only if nobody else has enrolled in this browser.
        may_be_anyone = visit.is_shared and not visit.form.get("who")
        if not visit.who or may_be_anyone or (visit.payload and not self._arrivals.is_own_link(visit)):
            return await self._arrivals.open_link(visit)
        opens_again = visit.payload or "continue" in visit.form
        action = LinkOpened(visit.payload, shared=True) if opens_again else PageLoaded()
        reply = await self._send(visit, visit.place.key, action)
        if not (reply.state or visit.form.get("who")) and (visit.place.id_tag or len(visit.places) > 1):
            # The plain address was opened after someone else's link, and must not lead to a consent under their id.
            return await self._arrivals.open_link(visit)
        return self._show_screen(visit, reply)

    async def _get_asset(self, name: str, request: web.Request) -> web.Response:
        return self._pages.asset(name)


class RateLimit:
    """The limit on enrolments: a token bucket, which refills steadily. A whole hour's allowance may be used at once."""

    def __init__(self, per_hour: int) -> None:
        self._per_hour = per_hour
        self._available = float(per_hour)
        self._refilled_at = self._next_warning_at = monotonic()

    def has_room(self) -> bool:
        now = monotonic()
        refill = (now - self._refilled_at) * self._per_hour / 3600
        self._available = min(self._per_hour, self._available + refill)
        self._refilled_at = now
        if self._available < 1 and now >= self._next_warning_at:
            log.warning(
                "The limit of %d enrolments an hour is reached. Newcomers are asked to try later.", self._per_hour
            )
            self._next_warning_at = now + 300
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
