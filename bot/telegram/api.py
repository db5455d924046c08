"""The Bot API, through python-telegram-bot on aiohttp.

Calls take and give plain JSON. The library's objects would cost more than the rest of a tap, and one update
that it could not parse would fail its whole batch.
"""

import asyncio
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from telegram import Bot
from telegram.error import BadRequest, InvalidToken, NetworkError, RetryAfter, TelegramError, TimedOut
from telegram.request import BaseRequest, RequestData

from hare_core.errors import InputError

Json = dict[str, Any]

ALLOWED_UPDATES = ["message", "callback_query"]
POLL_SECONDS = 25
# Telegram may sit out a flood wait of 8 s and still deliver, so a send is given well over that.
CALL_SECONDS = 20
CONNECT_SECONDS = 5
# Under the 256 open files that macOS allows by default.
CONNECTIONS = 200
START_SECONDS = 4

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

    async def call(self, method: str, **parameters: Any) -> Any:
        return await self._bot.do_api_request(method, parameters)

    async def set_up(self, method: str, **parameters: Any) -> Any:
        """A call at start: it rides out a passing fault, and otherwise says what to mend."""
        deadline = asyncio.get_running_loop().time() + START_SECONDS
        while True:
            try:
                return await self.call(method, **parameters)
            except InvalidToken:
                raise self.rejected() from None
            except BadRequest as error:
                raise InputError(f"Telegram refused {method}: {error}.") from None
            except RetryAfter as error:
                await asyncio.sleep(wait_of(error))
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

    def rejected(self) -> InputError:
        return InputError(
            f"Telegram at {self._host} rejected TELEGRAM_BOT_TOKEN. Copy the token from @BotFather again "
            "(/mybots, then API Token). If TELEGRAM_API_URL is set, it must not end in /bot."
        )


@asynccontextmanager
async def connect(api_url: str, token: str) -> AsyncIterator[Api]:
    def session(connections: int, seconds: float) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=connections),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=seconds),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    # The long poll has its own connection, so that it never queues behind sends.
    async with session(CONNECTIONS, CALL_SECONDS) as calls, session(1, POLL_SECONDS + 10) as polls:
        request, poll = Transport(partial(_post, calls)), Transport(partial(_post, polls))
        bot = Bot(token, f"{api_url}/bot", request=request, get_updates_request=poll)
        yield Api(bot, str(urlsplit(api_url).hostname))


async def _post(session: aiohttp.ClientSession, url: str, parameters: Json) -> tuple[int, bytes]:
    # aiohttp's errors can quote the address, which holds the token. Only their kind is passed on.
    try:
        async with session.post(url, json=parameters) as response:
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
