"""Screens as HTML. The script is sent the same markup as a page's, without the frame around it."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from aiohttp import web
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from bot.browser.site import Site, Visit
from surveys.conversation.context import Context
from surveys.conversation.events import Reply
from surveys.conversation.screens import Sentence, Waiting
from surveys.conversation.states import ChannelKind
from surveys.conversation.text_direction import RIGHT_TO_LEFT, runs_right_to_left
from surveys.study.version import Study

FOLDER = Path(__file__).parent
# Each is its sources joined, so that a page needs two requests more and no build step.
ASSETS = {"page.css": ("text/css", ["page.css"]), "page.js": ("text/javascript", ["gestures.js", "page.js"])}
# A page holds this many of the sentences read, and a link to the rest, so that it does not grow with the article.
COLUMN_LIMIT = 24
# The script names the column that it has by its reading and its length.
_COLUMN = re.compile(r"(\S+) ([0-9]{1,6})")
_PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
# By this header the script knows our reply from a proxy's.
_FRAGMENT = _PRIVATE | {"X-Screen": "1"}
_PAGE = _PRIVATE | {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    # With no-referrer, a form's Origin would be null.
    "Referrer-Policy": "same-origin",
    "X-Robots-Tag": "noindex",
}


class Action(NamedTuple):
    """A button that posts these fields to this path, and perhaps one beside it that calls that off."""

    label: str
    path: str
    fields: dict[str, str]
    cancel: str = ""


class Pages:
    def __init__(self, site: Site, study: Study, debounce: float) -> None:
        self._site, self._language = site, study.design.language
        self.say = Context.offered(study, ChannelKind.BROWSER).say
        self._assets = {
            name: b"".join((FOLDER / "static" / source).read_bytes() for source in sources)
            for name, (_, sources) in ASSETS.items()
        }
        templates = Environment(
            loader=FileSystemLoader(FOLDER / "templates"),
            autoescape=True,
            auto_reload=False,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.filters["direction"] = self._direction
        templates.globals = {
            "words": study.browser_wording,
            "title": study.design.title,
            "home": f"{site.path}/",
            "language": self._language,
            "mirrored": self._language in RIGHT_TO_LEFT,
            "debounce": debounce,
            "edition": hashlib.sha256(b"".join(self._assets.values())).hexdigest()[:8],
        }
        self._frame, self._sentence, self._line, self._question, self._side = (
            templates.get_template(f"{name}.html") for name in ("frame", "sentence", "line", "question", "side")
        )
        self._read = lru_cache(maxsize=8192)(lambda text, rejected: self._line.render(text=text, rejected=rejected))

    def asset(self, name: str) -> web.Response:
        headers = _PRIVATE | {"Cache-Control": "max-age=31536000, immutable"}
        return web.Response(body=self._assets[name], content_type=ASSETS[name][0], charset="utf-8", headers=headers)

    def screen(self, visit: Visit, reply: Reply, notes: Sequence[str]) -> web.Response:
        """The person's place."""
        screen, remarks = reply.screen, reply.remarks
        query = "" if reply.state else _query(visit)
        known = {
            "screen": screen,
            "token": reply.token,
            "serial": secrets.token_urlsafe(6),
            "notes": [note for note in (*notes, *remarks.notes, remarks.notice) if note and note != screen.body],
        }
        if isinstance(screen, Sentence):
            trial = reply.state and reply.state.trial
            reading = f"{self._site.mark(visit.key)}.{trial and trial.order}" if screen.feedback else ""
            held = _COLUMN.fullmatch(visit.column or "")
            lacking = screen.n_read - int(held[2]) if held and held[1] == reading else -1
            continues = 0 <= lacking <= COLUMN_LIMIT
            last = lacking if continues else screen.n_read if "earlier" in visit.form else COLUMN_LIMIT
            column = Markup("".join(self._read(*read) for read in screen.read(last)) if last else "")
            earlier = not continues and last < screen.n_read
            main = self._sentence.render(known, reading=reading, continues=continues, column=column, earlier=earlier)
        else:
            kind, enrolled = type(screen).__name__.lower(), bool(reply.state)
            # What was typed and not taken is theirs to mend.
            typed = visit.form.get("text", "") if visit.form.get("token") == reply.token else ""
            main = self._question.render(known, kind=kind, typed=typed, query=query, enrolled=enrolled)
        response = self._respond(visit, main, query)
        if isinstance(screen, Waiting) and visit.column is None:
            response.headers["Refresh"] = f"1; url={self._site.path}/?waited"
        return response

    def side(
        self,
        visit: Visit,
        heading: str,
        texts: Sequence[str],
        action: Action | None = None,
        *,
        personal: bool = False,
        status: int = 200,
    ) -> web.Response:
        """A page that is not the person's place, and leads back there."""
        link = ""
        if personal:
            link, visit.linked = f"{self._site.url}resume?key={visit.key}", visit.key
        query = _query(visit)
        main = self._side.render(heading=heading, texts=texts, action=action, link=link, query=query)
        return self._respond(visit, main, query, status)

    def redirect(self, path: str = "") -> web.Response:
        return web.Response(status=303, headers=_PAGE | {"Location": f"{self._site.path}/{path}"})

    def afresh(self, visit: Visit) -> web.Response:
        """Back to the link that they came through."""
        return self.redirect(_query(visit))

    def _respond(self, visit: Visit, main: str, query: str, status: int = 200) -> web.Response:
        if visit.column is not None:
            return web.Response(status=status, text=main, content_type="text/html", headers=_FRAGMENT)
        page = self._frame.render(main=Markup(main), query=query)
        return web.Response(status=status, text=page, content_type="text/html", headers=_PAGE)

    def _direction(self, text: str) -> str:
        return "rtl" if runs_right_to_left(text, self._language) else "ltr"


def _query(visit: Visit) -> str:
    return f"?{urlencode({'start': visit.payload}, errors='replace')}" if visit.payload else ""
