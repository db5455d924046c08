"""Downloading pages: several at once, each within a time and a size limit, and nothing that they link to."""

import asyncio
import ssl
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from http.cookies import Morsel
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
LONGEST_WAIT = 60  # seconds, when a server asks for one
_TRIES = 5
_REDIRECTS = 20  # as in browsers
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; hare-study)", "Accept": "text/html,text/plain,*/*;q=0.5"}
_SAVE_IT = "If it opens in your browser, save the page and add the saved file."


@dataclass(frozen=True)
class Download:
    url: str
    data: bytes
    content_type: str  # the whole header, with its charset


class _VerbatimJar(aiohttp.CookieJar):
    """A cookie goes back as it came. aiohttp's own settings either add quotation marks or take them off."""

    def _build_morsel(self, cookie: Morsel[str]) -> Morsel[str]:
        return cookie


def fetch_all(
    urls: Sequence[str], timeout: float, read: Callable[[Download], T], progress: Callable[[int], None]
) -> list[T | InputError]:
    """For each address in order, what `read` makes of its page, or the reason why there is none."""
    return asyncio.run(_fetch_all(urls, timeout, read, progress))


async def _fetch_all(
    urls: Sequence[str], timeout: float, read: Callable[[Download], T], progress: Callable[[int], None]
) -> list[T | InputError]:
    # A page's clock starts when it gets a slot, and it keeps the slot until read, which bounds the memory.
    slots = asyncio.Semaphore(AT_ONCE)
    done = count(1)
    busy_until: dict[str, float] = {}
    trust = ssl.create_default_context()
    trust.load_verify_locations(certifi.where())  # python.org's build for macOS comes with no certificates

    async def one(url: str) -> T | InputError:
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
            connector=aiohttp.TCPConnector(ssl=trust),
            cookie_jar=_VerbatimJar(unsafe=True, quote_cookie=False),  # numeric addresses get theirs too
            headers=_HEADERS,
            timeout=aiohttp.ClientTimeout(),
            max_field_size=65_536,  # news sites send long security policies
            trust_env=True,
        ) as session:
            return await asyncio.gather(*map(one, urls))


async def _fetch(session: aiohttp.ClientSession, url: str, timeout: float, busy_until: dict[str, float]) -> Download:
    """A server that asks for a pause gets it, from all the links to it."""
    try:
        host = URL(url).authority
        for _ in range(_TRIES):
            await asyncio.sleep(busy_until.get(host, 0) - time.monotonic())
            async with asyncio.timeout(timeout), await _follow(session, url) as response:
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


async def _follow(session: aiohttp.ClientSession, url: str) -> aiohttp.ClientResponse:
    """Browsers escape what an address must not hold and unescape nothing. aiohttp does both or neither."""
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
    """The seconds that a busy server asks for, as a number or a date."""
    asked = response.headers.get("Retry-After", "").strip() if response.status in (429, 503) else ""
    if asked.isdecimal():
        return float(asked)
    return max(0, mktime_tz(date) - time.time()) if (date := parsedate_tz(asked)) else None


async def _download(url: str, response: aiohttp.ClientResponse) -> Download:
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
