"""Renders screens and messages as HTML responses.

Each page is one <main> element. A plain request gets it inside layout.html. The page's script gets it alone, and
swaps it for the <main> on display.

Above the sentence being read stands "the column" of the sentences read so far. So that a response does not grow with
the article, the script says how much of the column it has, and is sent only the rest. With no script, a page holds the
last few sentences and a link to the earlier ones.
"""

import hashlib
import random
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from aiohttp import web
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from bot.browser.site import Site, Visit
from surveys.conversation.events import Reply
from surveys.conversation.screens import Sentence, Waiting
from surveys.conversation.text_direction import RIGHT_TO_LEFT, runs_right_to_left
from surveys.study.version import Study

FOLDER = Path(__file__).parent
# By the name that is served: its content type, and the files in static/ that are joined to make it.
# Joining them here keeps a page to two further requests, with no build step.
ASSETS = {
    "page.css": ("text/css", ["page.css"]),
    "page.js": ("text/javascript", ["storage.js", "timing.js", "scrolling.js", "gestures.js", "page.js"]),
}
# The most sentences of the column that a response holds, unless the reader asks for the earlier ones.
COLUMN_LIMIT = 24
# sentence.html writes this into data-column, and the script sends it back as the X-Column header.
_COLUMN_HEADER = re.compile(r"(?P<reading_id>\S+) (?P<length>[0-9]{1,6})")

_COMMON_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
# By X-Screen the script tells our response from a proxy's error page.
_FRAGMENT_HEADERS = _COMMON_HEADERS | {"X-Screen": "1"}
_PAGE_HEADERS = _COMMON_HEADERS | {
    # No other site may show the pages in a frame, where it could trick a volunteer into pressing a button.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    # With no-referrer, our own forms would send "Origin: null", and be refused as another site's.
    "Referrer-Policy": "same-origin",
    "X-Robots-Tag": "noindex",
}


class Button(NamedTuple):
    """A button of a `Form`. With a `name`, pressing it also posts that field."""

    label: str
    name: str = ""
    value: str = "1"


class Form(NamedTuple):
    """The form on a message page. It posts `fields` to `path`, with the field `text` if it has a text box."""

    path: str
    fields: dict[str, str]
    buttons: Sequence[Button]
    has_back_link: bool = True
    has_text_box: bool = False


class Pages:
    """Makes the responses of one study at one site. The page's script ignores answers for `debounce` seconds."""

    def __init__(self, site: Site, study: Study, debounce: float) -> None:
        self._site = site
        language = study.design.language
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
        # Every answer needs the direction of the same few labels.
        templates.filters["direction"] = lru_cache(maxsize=1024)(
            lambda text: "rtl" if runs_right_to_left(text, language) else "ltr"
        )
        templates.globals = {
            "words": study.browser_wording,
            "title": study.design.title,
            "home": f"{site.path}/",
            "language": language,
            "right_to_left": language in RIGHT_TO_LEFT,
            "debounce": debounce,
            "assets_hash": hashlib.sha256(b"".join(self._assets.values())).hexdigest()[:8],
        }
        self._layout_template = templates.get_template("layout.html")
        self._sentence_template = templates.get_template("sentence.html")
        self._question_template = templates.get_template("question.html")
        self._message_template = templates.get_template("message.html")
        for template in (self._layout_template, self._sentence_template, self._question_template):
            # Jinja copies the globals for every page, which is much quicker from a plain dict than from its ChainMap.
            template.globals = dict(template.globals)
        # These two parts are the same under every sentence.
        macros: Any = templates.get_template("macros.html").module
        self._render_buttons, self._render_hint = cache(macros.sentence_buttons), cache(macros.gesture_hint)
        column_line = templates.get_template("column_line.html")
        # Every reader of an article needs the same lines, and with no script needs them on every page.
        self._render_column_line = lru_cache(maxsize=8192)(
            lambda text, rejected: column_line.render(text=text, rejected=rejected)
        )

    def screen(self, visit: Visit, reply: Reply, notes: Sequence[str], personal_link: str = "") -> web.Response:
        """The person's current screen, below `notes` and the reply's own remarks."""
        screen, remarks = reply.screen, reply.remarks
        is_enrolled = bool(reply.state)
        query = visit.query(with_link=not is_enrolled)
        variables: dict[str, object] = {
            "screen": screen,
            "token": reply.token,
            "who": visit.who,
            "query": query,
            "serial": random.randbytes(5).hex(),
            "notes": [note for note in (*notes, *remarks.notes, remarks.notice) if note and note != screen.body],
        }
        if isinstance(screen, Sentence):
            buttons, hint = self._render_buttons(screen.options), self._render_hint(screen.feedback or "answer")
            variables |= self._column_variables(visit, reply, screen)
            main = self._sentence_template.render(variables, buttons=buttons, hint=hint)
        else:
            # Text that was refused goes back into its box, to be corrected.
            typed = visit.form.get("text", "") if visit.form.get("token") == reply.token else ""
            kind = type(screen).__name__.lower()
            main = self._question_template.render(
                variables, kind=kind, typed=typed, enrolled=is_enrolled, personal_link=personal_link
            )
        response = self._respond(visit, main, query)
        if isinstance(screen, Waiting) and not visit.from_script:
            response.headers["Refresh"] = f"1; url={self._site.path}/{query}&waited"
        return response

    def message(
        self,
        visit: Visit,
        heading: str,
        texts: Sequence[str],
        form: Form | None = None,
        *,
        personal_link: str = "",
        asks_id: bool = False,
        status: int = 200,
    ) -> web.Response:
        """A page outside the study's sequence of screens, such as Help. An empty `heading` shows the study's title."""
        query = visit.query()
        main = self._message_template.render(
            heading=heading, texts=texts, form=form, asks_id=asks_id, personal_link=personal_link, query=query
        )
        return self._respond(visit, main, query, status)

    def error(self, visit: Visit, status: int, text: str, form: Form | None = None) -> web.Response:
        return self.message(visit, "", [text], form, status=status)

    def redirect(self, path: str = "") -> web.Response:
        """A redirect to `path` within the site; by default, to the person's current screen."""
        return web.Response(status=303, headers=_PAGE_HEADERS | {"Location": f"{self._site.path}/{path}"})

    def asset(self, name: str) -> web.Response:
        """The style sheet or the script. It may be cached for good, as pages put a hash of it in its address."""
        headers = _COMMON_HEADERS | {"Cache-Control": "max-age=31536000, immutable"}
        content_type, _ = ASSETS[name]
        return web.Response(body=self._assets[name], content_type=content_type, charset="utf-8", headers=headers)

    def _column_variables(self, visit: Visit, reply: Reply, screen: Sentence) -> dict[str, object]:
        """What sentence.html needs to show the column. A sentence that is being labelled has no reading id."""
        trial = reply.state and reply.state.trial
        reading_id = f"{visit.who}.{trial and trial.order}" if screen.feedback else ""
        in_browser = _COLUMN_HEADER.fullmatch(visit.column_header or "")
        if in_browser and in_browser["reading_id"] == reading_id:
            n_lines = screen.n_read - int(in_browser["length"])
            continues = 0 <= n_lines <= COLUMN_LIMIT
        else:
            continues = False
        if not continues:
            n_lines = screen.n_read if "earlier" in visit.form else COLUMN_LIMIT
        lines = screen.read(n_lines) if n_lines else ()
        return {
            "reading_id": reading_id,
            "column": Markup("".join(self._render_column_line(text, rejected) for text, rejected in lines)),
            "continues": continues,
            "has_earlier": not continues and n_lines < screen.n_read,
        }

    def _respond(self, visit: Visit, main: str, query: str, status: int = 200) -> web.Response:
        if visit.from_script:
            return web.Response(status=status, text=main, content_type="text/html", headers=_FRAGMENT_HEADERS)
        page = self._layout_template.render(main=Markup(main), query=query)
        return web.Response(status=status, text=page, content_type="text/html", headers=_PAGE_HEADERS)
