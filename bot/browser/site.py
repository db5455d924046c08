"""The study's public address, and the cookie that says who has a place in a browser.

A person's place in the study is opened by a random key. The server stores only a keyed hash of it, their pseudonym.
Their "personal link" holds the same key, so that they can carry their place to another device.

Several people may use one browser, so the cookie holds a list of places, the most recently used first. Each page names
its place by a tag, `who`, in its links and forms. So a tab that one person left open goes on acting for that person,
whoever has used the browser since.
"""

import hmac
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlencode

from aiohttp import web
from yarl import URL

from surveys.conversation.events import Visitor
from surveys.conversation.states import ChannelKind, Cohort
from surveys.study.sources import Source, read_link

# A random key, or a longer one from `Site.key_for_pseudonym`.
_KEY = r"[A-Za-z0-9_-]{32}|[0-9a-f]{96}"
_PSEUDONYM_LENGTH = 64
# Follows a key in the cookie if its place `is_linked`.
LINKED_SUFFIX = ".linked"
_PLACE = re.compile(rf"({_KEY})({re.escape(LINKED_SUFFIX)})?(?:~([0-9a-f]{{8}}))?")
# Browsers keep a cookie of up to 4,096 bytes, for up to 400 days. That is room for some 75 places.
COOKIE_LIMIT = 3800
KEY_COOKIE_SECONDS = 400 * 24 * 3600
OFFER_COOKIE_SECONDS = 600


def valid_key(text: str | None) -> str | None:
    """The text if it has the form of a key, and otherwise None."""
    return text if text and re.fullmatch(_KEY, text) else None


class Place(NamedTuple):
    """One entry of the cookie. Its holder may not have consented yet."""

    key: str
    # Whether a personal link may hold `key`. It must then never enrol a second person, whom the link would open too.
    is_linked: bool = False
    # From `Site.id_tag`. By it the browser still knows whose place this is after the server has erased the ids.
    id_tag: str = ""

    @classmethod
    def new(cls, id_tag: str = "") -> "Place":
        return cls(secrets.token_urlsafe(24), id_tag=id_tag)


class Cookies(NamedTuple):
    """What a request's cookies held. The fields mean the same as in `Visit`."""

    places: tuple[Place, ...]
    offered_key: str | None


@dataclass(slots=True, repr=False)
class Visit:
    """One request. If a handler changes `places` or `offered_key`, the response changes the cookies to match."""

    site: "Site"
    places: tuple[Place, ...]
    # The key from a personal link that was just opened. It waits in a cookie of its own, out of the address bar,
    # while the visitor is asked whether to switch to it.
    offered_key: str | None
    # What follows ?start= in the recruiting link, and Prolific's SESSION_ID. Nothing is stored before consent, so until
    # then each page's links pass them on.
    payload: str
    session_id: str
    # The X-Column header, in which the page's script says which read sentences it already shows. None with no script.
    column_header: str | None
    # The query parameters, and for a POST its fields.
    form: dict[str, str]
    # The place that the request acts for, and its tag. Until `use` is called it is nobody's, and is not in the cookie.
    place: Place
    who: str = ""

    @property
    def from_script(self) -> bool:
        return self.column_header is not None

    @property
    def is_shared(self) -> bool:
        """Whether someone besides the last user has enrolled in this browser."""
        # Before a link lets a new person in, arrivals.py marks the place of everyone enrolled as linked.
        return any(place.is_linked for place in self.places[1:])

    def use(self, place: Place, who: str = "") -> None:
        """Act for this place, and put it first in the cookie."""
        self.place, self.who = place, who or self.site.owner_tag(place.key)
        self.places = (place, *(other for other in self.places if other.key != place.key))

    def start_afresh(self) -> None:
        """Take the current place out of the cookie, and act for a new visitor."""
        self.places = tuple(other for other in self.places if other.key != self.place.key)
        self.use(Place.new())

    def issue_personal_link(self) -> str:
        """The link that opens this person's place on any device. The cookie will record that it was shown."""
        self.use(self.place._replace(is_linked=True), self.who)
        return f"{self.site.url}resume?key={self.place.key}"

    def drop_id(self, sources: Iterable[Source], payload: str) -> None:
        """Let this page's links lead on through the payload's source without its id, as the next user may be anyone."""
        link = read_link(sources, payload)
        self.use(self.place._replace(id_tag=""), self.who)
        self.payload, self.session_id = link.source.link if link else "", ""

    def link_fields(self) -> dict[str, str]:
        """The parameters of the link that the visitor came through."""
        return {name: value for name, value in (("start", self.payload), ("SESSION_ID", self.session_id)) if value}

    def query(self, with_link: bool = True) -> str:
        """What follows the path in the addresses on this visitor's page."""
        link = self.link_fields() if with_link else None
        return f"?who={self.who}&{urlencode(link, errors='replace')}" if link else f"?who={self.who}"


class Site:
    """Where the pages are served. All is derived from the public `url`, so no proxy's header has to be trusted."""

    def __init__(self, url: str, secret: bytes, cohort: Cohort) -> None:
        address = URL(url)
        self.origin = str(address.origin())
        self.path = address.raw_path.rstrip("/")
        self.url = f"{self.origin}{self.path}/"
        self.cohort = cohort
        secret = hmac.digest(secret, f"browser {cohort}".encode(), "sha256")
        self._is_https = address.scheme == "https"
        # Each request needs the same two hashes as its reader's last one.
        self._keyed_hash = lru_cache(maxsize=32_768)(lambda text: hmac.digest(secret, text.encode(), "sha256").hex())
        # Browsers share cookies between the ports of a host, so each study needs a cookie name of its own.
        self._key_cookie = f"hare-{self._keyed_hash('cookie')[:12]}"
        self._offer_cookie = f"{self._key_cookie}-offer"

    def is_same_origin(self, request: web.Request) -> bool:
        """False if another site's page sent the request. One with neither header is not a browser's, and passes."""
        if sender := request.headers.get("Sec-Fetch-Site"):
            return sender in ("same-origin", "none")
        return request.headers.get("Origin", self.origin) == self.origin

    def visitor(self, key: str, session_id: str = "") -> Visitor:
        """The holder of this key, under the pseudonym by which the conversation knows them."""
        pseudonym = key[:_PSEUDONYM_LENGTH]
        if len(key) < _PSEUDONYM_LENGTH or not hmac.compare_digest(key, self.key_for_pseudonym(pseudonym)):
            pseudonym = self._keyed_hash(key)
        session = self._keyed_hash(f"session {session_id}") if session_id else None
        return Visitor(pseudonym, ChannelKind.BROWSER, self.cohort, session)

    def key_for_pseudonym(self, pseudonym: str) -> str:
        """A second key to a place, for another browser. The first is not stored, so this is the signed pseudonym."""
        return pseudonym + self._keyed_hash(f"second key {pseudonym}")[:32]

    def owner_tag(self, key: str) -> str:
        """The tag by which a page names its place. It opens nothing without the cookie."""
        return self._keyed_hash(f"mark {key}")[:16]

    def id_tag(self, key: str, payload: str) -> str:
        """A mark that the place with this key belongs to the recruiting id in this payload."""
        return self._keyed_hash(f"id {key} {payload.lower()}")[:8]

    def read_cookies(self, request: web.Request) -> Cookies:
        entries = map(_PLACE.fullmatch, request.cookies.get(self._key_cookie, "").split("|"))
        places = tuple(Place(entry[1], bool(entry[2]), entry[3] or "") for entry in entries if entry)
        return Cookies(places, valid_key(request.cookies.get(self._offer_cookie)))

    def write_cookies(self, response: web.Response, received: Cookies, visit: Visit) -> None:
        """Set each cookie whose value in `visit` differs from the one that the request brought."""
        if visit.places != received.places:
            value = "|".join(map(_cookie_entry, visit.places))
            if len(value) > COOKIE_LIMIT:
                value = value[:COOKIE_LIMIT].rpartition("|")[0]  # without the places that were used longest ago
            self._set_cookie(response, self._key_cookie, value, KEY_COOKIE_SECONDS)
        if visit.offered_key != received.offered_key:
            seconds = OFFER_COOKIE_SECONDS if visit.offered_key else 0
            self._set_cookie(response, self._offer_cookie, visit.offered_key or "", seconds)

    def _set_cookie(self, response: web.Response, name: str, value: str, seconds: int) -> None:
        # SameSite=Strict would leave the cookie out when a person arrives from the recruiting platform.
        response.set_cookie(
            name, value, max_age=seconds, path=self.path or "/", secure=self._is_https, httponly=True, samesite="Lax"
        )


def _cookie_entry(place: Place) -> str:
    return place.key + (LINKED_SUFFIX if place.is_linked else "") + (f"~{place.id_tag}" if place.id_tag else "")
