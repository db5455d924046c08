"""The browser as a channel: its addresses, and what holds at every one of them."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial
from urllib.parse import unquote

from aiohttp import web

from bot.browser.limits import read_form
from bot.browser.pages import ASSETS, Action, Pages
from bot.browser.site import Site, Visit, new_key
from bot.browser.visits import Unconfirmed, Visits
from surveys.conversation.states import Cohort
from surveys.runtime.event_queue import EventQueue
from surveys.study.sources import PAYLOAD_LIMIT

log = logging.getLogger(__name__)

Page = Callable[[Visit], Awaitable[web.Response]]


class Browser:
    trouble: str | None = None

    def __init__(self, event_queue: EventQueue, site: Site, debounce: float) -> None:
        self._site, self._title, self._words = site, event_queue.study.design.title, event_queue.study.browser_wording
        self._pages = Pages(site, event_queue.study, debounce)
        self._visits = Visits(event_queue, site, self._pages, debounce)

    def add_routes(self, app: web.Application) -> None:
        visits, own = self._visits, unquote(self._site.path)
        pages: dict[str, tuple[Page, Page | None]] = {
            "": (visits.place, visits.answer),
            "help": (visits.help, None),
            "privacy": (visits.privacy, None),
            "withdraw": (visits.ask_to_withdraw, visits.withdraw),
            "clear": (visits.ask_to_clear, visits.clear),
            "resume": (visits.ask_to_resume, visits.resume),
        }
        # A proxy may or may not strip the path. A preview has no proxy, and the practice chat has the root.
        roots = {own, ""} if self._site.cohort is Cohort.REAL else {own}
        names = {f"{root}/{name}": name for root in roots for name in (*pages, *ASSETS)} | {own or "/": ""}
        for path, name in names.items():
            if name in ASSETS:
                app.router.add_get(path, partial(self._asset, name))
                continue
            get, post = pages[name]
            app.router.add_get(path, partial(self._serve, name, get))
            if post:
                app.router.add_post(path, partial(self._serve, name, post))

    async def start(self) -> str:
        if self._site.cohort is Cohort.REAL:
            return f"{self._title} is live at {self._site.url}"
        return f"To preview the study's web pages as a pilot, open {self._site.url}"

    async def run(self) -> None:
        """Requests do all the work."""

    async def stop(self) -> None:
        """A request that is cut off is sent again."""

    async def _asset(self, name: str, request: web.Request) -> web.Response:
        return self._pages.asset(name)

    async def _serve(self, name: str, page: Page, request: web.Request) -> web.Response:
        headers, words, posted = request.headers, self._words, request.method == "POST"
        if request.method == "HEAD" or "prefetch" in headers.get("Sec-Purpose", ""):
            # Nobody has opened the link yet. A browser throws a failed prefetch away, and asks again when they do.
            return web.Response(status=200 if request.method == "HEAD" else 503, headers={"Cache-Control": "no-store"})
        key, linked, offered = self._site.keys(request)
        # A platform may add its own parameters after a second question mark.
        payload = request.query.get("start", "").partition("?")[0].strip()[: 2 * PAYLOAD_LIMIT]
        form = await read_form(request) if posted else dict(request.query)
        visit = Visit(key or new_key(), linked, offered, payload, headers.get("X-Column"), form or {})
        # These set no cookie: another site's post comes without one, and must not replace it.
        if posted and not self._site.is_own(request):
            return self._pages.side(visit, "", [words.page_foreign], status=403)
        if form is None:
            return self._pages.side(visit, "", [words.page_too_long], status=413)
        if posted and not key:
            return self._pages.side(visit, "", [words.page_cookies], status=400)
        try:
            response = await page(visit)
        except Unconfirmed:
            again = Action(words.page_again, name, visit.form) if posted else None
            response = self._pages.side(visit, "", [words.page_outage], again, status=503)
            response.headers["Retry-After" if posted else "Refresh"] = "5"
        except Exception:
            # The server's own log is off, as it names addresses.
            log.exception("A page could not be made.")
            raise
        if (visit.key, visit.linked) != (key, linked):
            self._site.give(response, visit)
        if visit.offered != offered:
            self._site.offer(response, visit.offered)
        if key and visit.key != key:
            response.headers["Clear-Site-Data"] = '"cache"'
        elif posted and response.status == 200 and headers.get("Sec-Fetch-Mode") == "navigate":
            # With no script, Back to a page that a post brought would otherwise meet the browser's own error.
            response.headers["Cache-Control"] = "private, no-cache"
        return response
