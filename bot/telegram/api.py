"""The Bot API, through python-telegram-bot on aiohttp.

Calls take and give plain JSON. The library's objects would cost more than the rest of a tap, and one update
that it could not parse would fail its whole batch.
"""

import asyncio
import logging
import math
import os
import ssl
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from time import monotonic
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import certifi
from pydantic_core import to_json
from telegram import Bot
from telegram.error import BadRequest, InvalidToken, NetworkError, RetryAfter, TelegramError, TimedOut
from telegram.request import BaseRequest, RequestData

from hare_core.errors import InputError

log = logging.getLogger(__name__)

Json = dict[str, Any]

ALLOWED_UPDATES = ["message", "callback_query"]
POLL_SECONDS = 25
# Telegram may sit out a flood wait of 8 s and still deliver, so a send is given well over that.
CALL_SECONDS = 20
CONNECT_SECONDS = 5
# Under the 256 open files that macOS allows by default.
CONNECTIONS = 200
START_SECONDS = 4
LIMIT_LOG_SECONDS = 10

warnings.filterwarnings("ignore", message="Please use 'Bot\\.")
warnings.filterwarnings("ignore", message=".*attribute `retry_after`")


class Transport(BaseRequest):
    """Carries the library's calls. Its own client collapses under hundreds at once."""

    def __init__(self, post: Callable[[str, Json], Awaitable[tuple[int, bytes]]]) -> None:
        self._post = post

    @property
    def read_timeout(self) -> None:
        """`post` keeps its own time."""

    async def initialize(self) -> None:
        """Nothing is held here."""

    async def shutdown(self) -> None:
        """Nothing is held here."""

    async def do_request(
        self, url: str, method: str, request_data: RequestData | None = None, *timeouts: Any, **named: Any
    ) -> tuple[int, bytes]:
        return await self._post(url, request_data.parameters if request_data else {})


class Api:
    def __init__(self, bot: Bot, host: str) -> None:
        self._bot, self._host = bot, host
        self._limit_logged_at: dict[str, float] = {}

    async def call(self, method: str, **parameters: Any) -> Any:
        try:
            return await self._bot.do_api_request(method, parameters)
        except RetryAfter as error:
            self._log_limit(method, wait_of(error))
            raise

    async def set_up(self, method: str, expected: tuple[type[Exception], ...] = (), **parameters: Any) -> Any:
        """A call at start: it rides out a passing fault and, but for those `expected`, says what to mend."""
        deadline = asyncio.get_running_loop().time() + START_SECONDS
        while True:
            try:
                return await self.call(method, **parameters)
            except expected:
                raise
            except InvalidToken:
                raise self.rejected() from None
            except BadRequest as error:
                raise InputError(f"Telegram refused {method}: {error}.") from None
            except RetryAfter as error:
                await asyncio.sleep(wait_of(error))
                deadline += wait_of(error)
            except TelegramError as error:
                if asyncio.get_running_loop().time() > deadline:
                    # A gateway's error page may repeat the address, and with it the token.
                    cause = str(error).partition(". Parsing")[0].replace(self._bot.token.partition(":")[2], "")[:100]
                    raise InputError(
                        f"Telegram cannot be reached at {self._host} ({cause}). Check the network, and "
                        "TELEGRAM_API_URL if it is set. Without a token, the practice chat needs no network."
                    ) from None
                await asyncio.sleep(0.25)

    async def username(self) -> str:
        return str((await self.set_up("getMe"))["username"])

    def _log_limit(self, method: str, seconds: float) -> None:
        """Under load hundreds can come at once."""
        if monotonic() - self._limit_logged_at.get(method, -math.inf) > LIMIT_LOG_SECONDS:
            self._limit_logged_at[method] = monotonic()
            log.warning("Telegram is limiting this bot (429 on %s), and asks it to wait %g s.", method, seconds)

    def rejected(self) -> InputError:
        return InputError(
            f"Telegram at {self._host} rejected TELEGRAM_BOT_TOKEN. Copy the token from @BotFather again "
            "(/mybots, then API Token). If TELEGRAM_API_URL is set, it must not end in /bot."
        )


@asynccontextmanager
async def connect(api_url: str, token: str) -> AsyncIterator[Api]:
    # Both are worked out once. aiohttp's own `trust_env` would read the environment in a thread at every call.
    proxy = _proxy(api_url)
    trust = _trust() if api_url.startswith("https") or (proxy or "").startswith("https") else True

    def session(connections: int, seconds: float) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=connections, ssl=trust),
            proxy=proxy,
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=seconds),
            headers={"Content-Type": "application/json"},
            skip_auto_headers=("Accept", "Accept-Encoding"),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    # The long poll has its own connection, so that it never queues behind sends.
    async with session(CONNECTIONS, CALL_SECONDS) as calls, session(1, POLL_SECONDS + 10) as polls:
        request, poll = Transport(partial(_post, calls)), Transport(partial(_post, polls))
        bot = Bot(token, f"{api_url}/bot", request=request, get_updates_request=poll)
        through = f" through the proxy at {urlsplit(proxy).hostname}" if proxy else ""
        yield Api(bot, f"{urlsplit(api_url).hostname}{through}")


def _proxy(api_url: str) -> str | None:
    """From HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY, or the system's settings."""
    address, proxies = urlsplit(api_url), getproxies()
    proxy = proxies.get(address.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(address.netloc):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if not proxy.startswith(("http://", "https://")):
        raise InputError("Telegram can be reached only through an HTTP proxy. Set HTTPS_PROXY to one, or NO_PROXY=*.")
    return proxy


def _trust() -> ssl.SSLContext:
    """The system's authorities and certifi's, since python.org's macOS Python finds none in the system."""
    context = ssl.create_default_context()
    if not (os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")):
        context.load_verify_locations(certifi.where())
    return context


async def _post(session: aiohttp.ClientSession, url: str, parameters: Json) -> tuple[int, bytes]:
    # aiohttp's errors can quote the address, which holds the token. Only their kind is passed on.
    try:
        async with session.post(url, data=to_json(parameters)) as response:
            return response.status, await response.read()
    except TimeoutError:
        raise TimedOut from None
    except aiohttp.ClientError as error:
        raise NetworkError(f"no connection: {type(error).__name__}") from None


def wait_of(error: RetryAfter) -> float:
    wait = error.retry_after
    return float(wait) if isinstance(wait, int) else wait.total_seconds()


def backoff(failures: int) -> float:
    return float(min(10, 0.1 * 2 ** min(failures, 10)))
