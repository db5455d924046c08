"""Where the pages are, and who is asking for them. A person is a random key in a cookie, and nothing else."""

import hmac
import re
import secrets
from dataclasses import dataclass

from aiohttp import web
from yarl import URL

from surveys.conversation.events import Visitor
from surveys.conversation.states import ChannelKind, Cohort

KEY = re.compile(r"[A-Za-z0-9_-]{32}")
# The longest that browsers keep a cookie.
KEY_SECONDS = 400 * 24 * 3600
OFFER_SECONDS = 600
# Follows the key in its cookie, once the key has been in a personal link.
LINKED = ".linked"


@dataclass(slots=True, repr=False)
class Visit:
    """One request. If a page changes one of the keys, its response changes that cookie."""

    key: str
    # `key` again, if a personal link holds it. Such a key is never used to enrol anyone else.
    linked: str | None
    # The key from a personal link, held in a cookie while its opener is asked, so that the address bar need not.
    offered: str | None
    # Of the link that they came through. Nothing is stored before consent, so until then it rides in the addresses.
    payload: str
    # None unless the page's script is asking, and then its name for the sentences that it already shows.
    column: str | None
    # What was posted, or else the address's parameters.
    form: dict[str, str]


def new_key() -> str:
    return secrets.token_urlsafe(24)


class Site:
    """All is worked out from the public address, so no header of a proxy's has to be trusted."""

    def __init__(self, url: str, secret: bytes, cohort: Cohort) -> None:
        address = URL(url)
        self.origin, self.path, self.cohort = str(address.origin()), address.raw_path.rstrip("/"), cohort
        self.url = f"{self.origin}{self.path}/"
        self._secret = hmac.digest(secret, f"browser {cohort}".encode(), "sha256")
        self._secure = address.scheme == "https"
        # Browsers share cookies between ports, so the name is the study's own.
        self._cookie = f"hare-{self._digest('cookie')[:12]}"
        self._offer = f"{self._cookie}-offer"

    def is_own(self, request: web.Request) -> bool:
        """Whether one of these pages sent the request. With neither header, no browser did."""
        if sender := request.headers.get("Sec-Fetch-Site"):
            return sender in ("same-origin", "none")
        return request.headers.get("Origin", self.origin) == self.origin

    def visitor(self, key: str) -> Visitor:
        return Visitor(self._digest(key), ChannelKind.BROWSER, self.cohort)

    def mark(self, key: str) -> str:
        """Ties a form to its person, so that one left open cannot act on the computer's next user."""
        return self._digest(f"mark {key}")[:16]

    def keys(self, request: web.Request) -> tuple[str | None, str | None, str | None]:
        """Their own, the same if it is linked, and the one on offer."""
        own, linked, _ = request.cookies.get(self._cookie, "").partition(LINKED)
        key = usable(own)
        return key, key if linked else None, usable(request.cookies.get(self._offer))

    def give(self, response: web.Response, visit: Visit) -> None:
        self._set(response, self._cookie, visit.key + LINKED * (visit.linked == visit.key), KEY_SECONDS)

    def offer(self, response: web.Response, key: str | None) -> None:
        self._set(response, self._offer, key or "", OFFER_SECONDS if key else 0)

    def _set(self, response: web.Response, name: str, value: str, seconds: int) -> None:
        # Strict would leave the cookie out when a person arrives from the recruiting platform.
        response.set_cookie(
            name, value, max_age=seconds, path=self.path or "/", secure=self._secure, httponly=True, samesite="Lax"
        )

    def _digest(self, text: str) -> str:
        return hmac.digest(self._secret, text.encode(), "sha256").hex()


def usable(key: str | None) -> str | None:
    return key if key and KEY.fullmatch(key) else None
