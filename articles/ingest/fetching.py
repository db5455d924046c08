"""Downloads web pages, several at once, each within a time and a size limit. It fetches nothing they link to."""

import asyncio
import ssl
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from http.cookies import BaseCookie
from itertools import count
from typing import TypeVar
from urllib.parse import urljoin

import aiohttp
import certifi
from w3lib.url import safe_url_string
from yarl import URL

from articles.files import MAX_BYTES, MB
from hare_core.errors import InputError

T = TypeVar("T")

AT_ONCE = 10
LONGEST_WAIT = 60  # seconds; a server whose Retry-After asks for more is given up
_TRIES = 5
_REDIRECTS = 20  # as in browsers
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; hare-study)", "Accept": "text/html,text/plain,*/*;q=0.5"}
_SAVE_IT = "If it opens in your browser, save the page and add the saved file."


@dataclass(frozen=True)
class Download:
    url: str
    data: bytes
    content_type: str  # the whole header, with its charset


class _VerbatimCookieJar(aiohttp.CookieJar):
    """Sends each cookie back exactly as the site set it, as browsers do. A site may refuse one that was changed.

    aiohttp's own settings cannot do this: `quote_cookie=True` adds quotation marks to some values, and
    `quote_cookie=False` removes those that the site sent.
    """

    def filter_cookies(self, request_url: URL = URL()) -> BaseCookie[str]:  # noqa: B008 (a URL is immutable)
        """Returns the cookies that aiohttp selects for this address, each with its original quoting."""
        host = request_url.raw_host or ""
        originals = {(cookie.key, cookie.value): cookie for cookie in self if host.endswith(cookie["domain"])}
        selected = super().filter_cookies(request_url)
        return BaseCookie({name: originals.get((name, cookie.value), cookie) for name, cookie in selected.items()})


def fetch_all(
    urls: Sequence[str], timeout: float, read: Callable[[Download], T], progress: Callable[[int], None]
) -> list[T | InputError]:
    """Returns, for each address in order, the result of `read` on its page, or the error that prevented it.

    `timeout` is in seconds for each attempt at a page. `progress` is called with the number of pages finished.
    """
    return asyncio.run(_fetch_all(urls, timeout, read, progress))


async def _fetch_all(
    urls: Sequence[str], timeout: float, read: Callable[[Download], T], progress: Callable[[int], None]
) -> list[T | InputError]:
    # A page's timeout starts only when it gets a slot. It keeps the slot until `read` is done, which bounds the memory.
    slots = asyncio.Semaphore(AT_ONCE)
    done = count(1)
    busy_until: dict[str, float] = {}  # by host: the monotonic time until which it has asked us to wait
    tls_context = ssl.create_default_context()
    tls_context.load_verify_locations(certifi.where())  # python.org's build for macOS comes with no certificates

    async def fetch_and_read(url: str) -> T | InputError:
        async with slots:
            try:
                download = await _fetch(session, url, timeout, busy_until)
                return await asyncio.get_running_loop().run_in_executor(reader, read, download)
            except InputError as error:
                return error
            finally:
                progress(next(done))

    with ThreadPoolExecutor(1) as reader:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=tls_context),
            cookie_jar=_VerbatimCookieJar(unsafe=True, quote_cookie=False),  # `unsafe` lets IP addresses set cookies
            headers=_HEADERS,
            timeout=aiohttp.ClientTimeout(),  # no limit here, because `_fetch` sets its own
            max_field_size=65_536,  # news sites send long security policies
            trust_env=True,
        ) as session:
            return await asyncio.gather(*map(fetch_and_read, urls))


async def _fetch(session: aiohttp.ClientSession, url: str, timeout: float, busy_until: dict[str, float]) -> Download:
    """Downloads one page, or raises InputError. A busy server's Retry-After delays every request to its host."""
    try:
        host = URL(url).authority
        for _ in range(_TRIES):
            await asyncio.sleep(busy_until.get(host, 0) - time.monotonic())
            async with asyncio.timeout(timeout), await _get_following_redirects(session, url) as response:
                if (wait := _retry_after(response)) is None:
                    return await _download(url, response)
            if wait > LONGEST_WAIT:
                break
            busy_until[host] = max(busy_until.get(host, 0), time.monotonic() + wait)
        problem = f"the server is busy ({response.status}), and asks for a wait of {wait:,.0f} s. Try again later."
    except InputError:
        raise
    except TimeoutError:
        problem = f"timed out after {timeout:g} s. Try again, or raise --timeout."
    except aiohttp.ClientConnectorCertificateError as error:
        cause = getattr(error.certificate_error, "verify_message", error.certificate_error)
        problem = f"the site's certificate could not be verified ({cause}). {_SAVE_IT}"
    except (ValueError, aiohttp.NonHttpUrlClientError):
        problem = "not a valid web address, or it redirects to none. Copy it again from your browser."
    except (aiohttp.ClientError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        problem = f"the connection failed ({cause}). Check the address and your network."
    raise InputError(f"{url}: {problem}")


async def _get_following_redirects(session: aiohttp.ClientSession, url: str) -> aiohttp.ClientResponse:
    """Requests `url`, follows its redirects, and returns the last response.

    Browsers escape the characters that an address must not hold, and unescape nothing. aiohttp does both or neither,
    which breaks signed links. So each address is escaped here, and aiohttp is not left to follow the redirects.
    """
    address = url
    for _ in range(_REDIRECTS):
        exact = URL(safe_url_string(address.encode(errors="surrogateescape")), encoded=True)
        response = await session.get(exact, allow_redirects=False)
        if response.status not in (301, 302, 303, 307, 308) or "Location" not in response.headers:
            return response
        response.release()
        address = urljoin(address, response.headers["Location"])
    raise InputError(f"{url}: redirects without end. {_SAVE_IT}")


def _retry_after(response: aiohttp.ClientResponse) -> float | None:
    """Returns the seconds that a busy server asks us to wait, or None. Retry-After may be a number or a date."""
    asked = response.headers.get("Retry-After", "").strip() if response.status in (429, 503) else ""
    if asked.isdecimal():
        return float(asked)
    return max(0, mktime_tz(date) - time.time()) if (date := parsedate_tz(asked)) else None


async def _download(url: str, response: aiohttp.ClientResponse) -> Download:
    """Reads the response's body. Raises InputError for an error status, a media file or a body that is too large."""
    if not response.ok:
        remedy = "Check the address." if response.status in (404, 410) else _SAVE_IT
        raise InputError(f"{url}: the server answered {response.status} {response.reason}. {remedy}")
    if response.content_type.startswith(("image/", "audio/", "video/")):
        raise InputError(f"{url}: this is {response.content_type}, not a page. Give the article's own address.")
    _check_size(url, response.content_length or 0)
    data = bytearray()
    async for chunk in response.content.iter_chunked(65_536):
        data += chunk
        _check_size(url, len(data))
    return Download(url, bytes(data), response.headers.get("Content-Type", ""))


def _check_size(url: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{url}: larger than the limit of {MAX_BYTES // MB} MB a page. Add its text as a .txt file.")
