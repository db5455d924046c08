"""Downloading pages: several at once, each within a time and a size limit, and nothing that they link to."""

import asyncio
import ssl
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from typing import TypeVar

import aiohttp
import certifi

from articles.files import MAX_BYTES, MB
from hare_core.errors import InputError

T = TypeVar("T")

AT_ONCE = 10
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; hare-study)", "Accept": "text/html,text/plain,*/*;q=0.5"}
_SAVE_IT = "If it opens in your browser, save the page and add the saved file."


@dataclass(frozen=True)
class Download:
    url: str
    data: bytes
    content_type: str
    charset: str | None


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
    trust = ssl.create_default_context()
    trust.load_verify_locations(certifi.where())  # python.org's build for macOS comes with no certificates

    async def one(url: str) -> T | InputError:
        async with slots:
            try:
                download = await _fetch(session, url, timeout)
                return await asyncio.get_running_loop().run_in_executor(reader, read, download)
            except InputError as error:
                return error
            finally:
                progress(next(done))

    with ThreadPoolExecutor(1) as reader:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=trust),
            headers=_HEADERS,
            timeout=aiohttp.ClientTimeout(total=timeout),
            max_field_size=65_536,  # news sites send long security policies
            trust_env=True,
        ) as session:
            return await asyncio.gather(*map(one, urls))


async def _fetch(session: aiohttp.ClientSession, url: str, timeout: float) -> Download:
    try:
        async with session.get(url) as response:
            _check_headers(url, response)
            data = bytearray()
            async for chunk in response.content.iter_chunked(65_536):
                data += chunk
                _check_size(url, len(data))
            return Download(url, bytes(data), response.content_type, response.charset)
    except InputError:
        raise
    except TimeoutError:
        problem = f"timed out after {timeout:g} s. Try again, or raise --timeout."
    except aiohttp.TooManyRedirects:
        problem = f"redirects without end. {_SAVE_IT}"
    except ValueError:
        problem = "not a valid web address. Copy it again from your browser."
    except (aiohttp.ClientError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        problem = f"the connection failed ({cause}). Check the address and your network."
    raise InputError(f"{url}: {problem}")


def _check_headers(url: str, response: aiohttp.ClientResponse) -> None:
    if not response.ok:
        remedy = "Check the address." if response.status in (404, 410) else _SAVE_IT
        raise InputError(f"{url}: the server answered {response.status} {response.reason}. {remedy}")
    if response.content_type.startswith(("image/", "audio/", "video/")):
        raise InputError(f"{url}: this is {response.content_type}, not a page. Give the article's own address.")
    _check_size(url, response.content_length or 0)


def _check_size(url: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{url}: larger than the limit of {MAX_BYTES // MB} MB a page. Add its text as a .txt file.")
