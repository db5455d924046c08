"""The Bot API, through python-telegram-bot on aiohttp.

Calls take and give plain JSON. Building the library's objects would take more CPU than the rest of an answer,
and one update that it could not parse would fail its whole batch.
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

ALLOWED_UPDATES = ["message", "edited_message", "callback_query"]
POLL_SECONDS = 25
# Telegram may hold a rate-limited call for 8 s and then deliver it, so the timeout is well over that.
CALL_SECONDS = 20
CONNECT_SECONDS = 5
# Connections to Telegram stay under the 256 open files that macOS allows by default.
CONNECTIONS = 200
START_RETRY_SECONDS = 4
RATE_LIMIT_LOG_SECONDS = 10
MAX_BACKOFF_SECONDS = 10

# The library warns of calling by name a method that it wraps, and of a coming change to the type of `retry_after`.
warnings.filterwarnings("ignore", message="Please use 'Bot\\.")
warnings.filterwarnings("ignore", message=".*attribute `retry_after`")


class Transport(BaseRequest):
    """Sends the library's requests through `post`, since its own HTTP client stalls with hundreds at once."""

    def __init__(self, post: Callable[[str, Json], Awaitable[tuple[int, bytes]]]) -> None:
        self._post = post

    @property
    def read_timeout(self) -> None:
        """None, because `post` has its own timeouts."""

    async def initialize(self) -> None:
        """The library requires this method, but the connections belong to `post`."""

    async def shutdown(self) -> None:
        """The library requires this method, but the connections belong to `post`."""

    async def do_request(
        self, url: str, method: str, request_data: RequestData | None = None, *timeouts: Any, **named: Any
    ) -> tuple[int, bytes]:
        return await self._post(url, request_data.parameters if request_data else {})


class Api:
    """Calls Bot API methods by name. `host` is how error messages name the server."""

    def __init__(self, bot: Bot, host: str) -> None:
        self._bot, self._host = bot, host
        self._limit_logged_at: dict[str, float] = {}

    async def call(self, method: str, **parameters: Any) -> Any:
        """Return the result of one call. Failures raise the library's TelegramError, and are not retried."""
        try:
            return await self._bot.do_api_request(method, parameters)
        except RetryAfter as error:
            self._log_rate_limit(method, retry_delay(error))
            raise

    async def call_at_start(self, method: str, expected: tuple[type[Exception], ...] = (), **parameters: Any) -> Any:
        """Return the result of a call that the bot needs in order to start, retrying for a few seconds.

        A failure raises an InputError that says what to fix. Errors of the `expected` types are raised unchanged.
        """
        deadline = asyncio.get_running_loop().time() + START_RETRY_SECONDS
        while True:
            try:
                return await self.call(method, **parameters)
            except expected:
                raise
            except InvalidToken:
                raise self.token_error() from None
            except BadRequest as error:
                raise InputError(f"Telegram refused {method}: {error}.") from None
            except RetryAfter as error:
                await asyncio.sleep(retry_delay(error))
                deadline += retry_delay(error)
            except TelegramError as error:
                if asyncio.get_running_loop().time() > deadline:
                    # A gateway's error page may repeat the address, and with it the token.
                    secret = self._bot.token.partition(":")[2]
                    cause = str(error).partition(". Parsing")[0].replace(secret, "")[:100]
                    raise InputError(
                        f"Telegram cannot be reached at {self._host} ({cause}). Check the network, and "
                        "TELEGRAM_API_URL if it is set. Without a token, the practice chat needs no network."
                    ) from None
                await asyncio.sleep(0.25)

    async def username(self) -> str:
        return str((await self.call_at_start("getMe"))["username"])

    def _log_rate_limit(self, method: str, seconds: float) -> None:
        """Log a 429, but only now and then for each method, since hundreds can come at once."""
        if monotonic() - self._limit_logged_at.get(method, -math.inf) > RATE_LIMIT_LOG_SECONDS:
            self._limit_logged_at[method] = monotonic()
            log.warning("Telegram is limiting this bot (429 on %s), and asks it to wait %g s.", method, seconds)

    def token_error(self) -> InputError:
        return InputError(
            f"Telegram at {self._host} rejected TELEGRAM_BOT_TOKEN. Copy the token from @BotFather again "
            "(/mybots, then API Token). If TELEGRAM_API_URL is set, it must not end in /bot."
        )


@asynccontextmanager
async def connect(api_url: str, token: str) -> AsyncIterator[Api]:
    """Yield an Api for the bot with this token, and close its connections afterwards."""
    # The proxy is looked up once. aiohttp's own `trust_env` would read the environment in a thread at every call.
    proxy = _proxy(api_url)
    ssl_context = _ssl_context() if api_url.startswith("https") or (proxy or "").startswith("https") else True

    def session(connections: int, seconds: float) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=connections, ssl=ssl_context),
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
    """Return the proxy that HTTPS_PROXY, HTTP_PROXY, ALL_PROXY, NO_PROXY or the system sets for this address."""
    address, proxies = urlsplit(api_url), getproxies()
    proxy = proxies.get(address.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(address.netloc):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if not proxy.startswith(("http://", "https://")):
        raise InputError("Telegram can be reached only through an HTTP proxy. Set HTTPS_PROXY to one, or NO_PROXY=*.")
    return proxy


def _ssl_context() -> ssl.SSLContext:
    """Trust certifi's certificates beside the system's, of which python.org's macOS Python finds none."""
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


def retry_delay(error: Exception, fallback: float = 0) -> float:
    """Return the seconds to wait before trying again: what Telegram asked for in a 429, or else `fallback`."""
    if not isinstance(error, RetryAfter):
        return fallback
    wait = error.retry_after
    return float(wait) if isinstance(wait, int) else wait.total_seconds()


def backoff(failures: int) -> float:
    """Return the seconds to wait after this many failures in a row: 0.2, then twice as long each time."""
    return float(min(MAX_BACKOFF_SECONDS, 0.1 * 2 ** min(failures, 10)))
