"""The study's public address, and the cookies that say who is visiting it.

A person is known by a random key in a cookie, and by nothing else. The server stores only a keyed hash of it, their
pseudonym. Their "personal link" holds the same key, so that they can carry their place to another device.
"""

import hmac
import re
import secrets
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlencode

from aiohttp import web
from yarl import URL

from surveys.conversation.events import Visitor
from surveys.conversation.states import ChannelKind, Cohort

KEY_PATTERN = re.compile(r"[A-Za-z0-9_-]{32}")
# Browsers keep no cookie for longer than 400 days.
KEY_COOKIE_SECONDS = 400 * 24 * 3600
OFFER_COOKIE_SECONDS = 600
# Follows the key in its cookie, once the key has been shown in a personal link.
LINKED_SUFFIX = ".linked"


def new_key() -> str:
    return secrets.token_urlsafe(24)


def valid_key(text: str | None) -> str | None:
    """The text if it has the form of a key, and otherwise None."""
    return text if text and KEY_PATTERN.fullmatch(text) else None


class Cookies(NamedTuple):
    """What a request's cookies held. The fields mean the same as in `Visit`."""

    key: str | None
    key_is_linked: bool
    offered_key: str | None


@dataclass(slots=True, repr=False)
class Visit:
    """One request. A handler may change the first three fields, and the response then changes the cookies to match."""

    # From the cookie, or new if the request had none.
    key: str
    # Whether a personal link holds `key`. Such a key must never enrol a second person, as the link would open them too.
    key_is_linked: bool
    # The key from a personal link that was just opened. It waits in a cookie of its own, out of the address bar,
    # while the visitor is asked whether to switch to it.
    offered_key: str | None
    # What follows ?start= in the recruiting link. Nothing is stored before consent, so each page's links pass it on.
    payload: str
    # The X-Column header, in which the page's script says which read sentences it already shows. None with no script.
    column_header: str | None
    # The fields of a POST, or the query parameters of a GET.
    form: dict[str, str]

    who: str = ""

    def query(self, with_link: bool = True) -> str:
        return "?" + urlencode(
            {"who": self.who} | ({"start": self.payload} if with_link and self.payload else {}), errors="replace"
        )

    @property
    def from_script(self) -> bool:
        return self.column_header is not None

    def replace_key(self, key: str) -> None:
        """Make this browser a new visitor's, under a key that no personal link holds."""
        self.key, self.key_is_linked = key, False


class Site:
    """Where the pages are served. All is derived from the public `url`, so no proxy's header has to be trusted."""

    def __init__(self, url: str, secret: bytes, cohort: Cohort) -> None:
        address = URL(url)
        self.origin = str(address.origin())
        self.path = address.raw_path.rstrip("/")
        self.url = f"{self.origin}{self.path}/"
        self.cohort = cohort
        self._secret = hmac.digest(secret, f"browser {cohort}".encode(), "sha256")
        self._is_https = address.scheme == "https"
        # Browsers share cookies between the ports of a host, so each study needs a cookie name of its own.
        self._key_cookie = f"hare-{self._keyed_hash('cookie')[:12]}"
        self._offer_cookie = f"{self._key_cookie}-offer"

    def is_same_origin(self, request: web.Request) -> bool:
        """False if another site's page sent the request. One with neither header is not a browser's, and passes."""
        if sender := request.headers.get("Sec-Fetch-Site"):
            return sender in ("same-origin", "none")
        return request.headers.get("Origin", self.origin) == self.origin

    def visitor(self, key: str) -> Visitor:
        """The holder of this key, under the pseudonym by which the conversation knows them."""
        return Visitor(self._keyed_hash(key), ChannelKind.BROWSER, self.cohort)

    def owner_tag(self, key: str) -> str:
        """A tag that ties a page to its person, so that a page left open cannot act on the computer's next user."""
        return self._keyed_hash(f"mark {key}")[:16]

    def read_cookies(self, request: web.Request) -> Cookies:
        text, suffix, _ = request.cookies.get(self._key_cookie, "").partition(LINKED_SUFFIX)
        key = valid_key(text)
        return Cookies(key, bool(key and suffix), valid_key(request.cookies.get(self._offer_cookie)))

    def write_cookies(self, response: web.Response, received: Cookies, visit: Visit) -> None:
        """Set each cookie whose value in `visit` differs from the one that the request brought."""
        if (visit.key, visit.key_is_linked) != (received.key, received.key_is_linked):
            suffix = LINKED_SUFFIX if visit.key_is_linked else ""
            self._set_cookie(response, self._key_cookie, visit.key + suffix, KEY_COOKIE_SECONDS)
        if visit.offered_key != received.offered_key:
            seconds = OFFER_COOKIE_SECONDS if visit.offered_key else 0
            self._set_cookie(response, self._offer_cookie, visit.offered_key or "", seconds)

    def _set_cookie(self, response: web.Response, name: str, value: str, seconds: int) -> None:
        # SameSite=Strict would leave the cookie out when a person arrives from the recruiting platform.
        response.set_cookie(
            name, value, max_age=seconds, path=self.path or "/", secure=self._is_https, httponly=True, samesite="Lax"
        )

    def _keyed_hash(self, text: str) -> str:
        return hmac.digest(self._secret, text.encode(), "sha256").hex()
