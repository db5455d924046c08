"""`python -m bot`: the study, the store and its channels, from start to a clean stop."""

import asyncio
import gc
import logging
import signal
import socket
import sys
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import TypeVar

from bot import server
from bot.browser.channel import Browser
from bot.browser.site import Site
from bot.logs import configure_logging
from bot.practice.api import BotApi
from bot.practice.channel import PREVIEW, Practice, listen_locally
from bot.preflight import offer_sample, ready_study
from bot.server import Channel
from bot.settings import Settings, load_settings, local_secret
from bot.status import gist
from bot.telegram.allowance import SECONDS_PER_CALL
from bot.telegram.api import Api, connect
from bot.telegram.claim import Claim, admit_bot
from bot.telegram.intake import Intake
from bot.telegram.polling import Polling
from bot.telegram.updates import UpdateReader
from bot.telegram.webhook import Webhook
from bot.terminal import say
from surveys.conversation.states import Cohort
from surveys.runtime.event_queue import EventQueue
from surveys.runtime.turn_runner import TurnRunner
from surveys.store import meta, versions
from surveys.store.database import Database, open_database
from surveys.store.progress import progress
from surveys.study.version import Study

log = logging.getLogger(__name__)

T = TypeVar("T")

# After this, a channel that Telegram keeps waiting no longer holds up the others.
START_SECONDS = 5


def serve(take_over: bool) -> None:
    settings = load_settings()
    configure_logging(settings.token and settings.token.partition(":")[2], settings.database_url)
    offer_sample(settings)
    study = ready_study(settings)
    # What is loaded by now stays for good, so the collector need not pause to walk it again.
    gc.freeze()
    # A full collection walks every open connection. At the default pace, that took a quarter of the CPU in a crowd.
    gc.set_threshold(5000, 10, 20)
    if sys.platform == "win32":
        asyncio.run(_until_signalled(settings, study, take_over))
    else:
        import uvloop

        uvloop.run(_until_signalled(settings, study, take_over))


async def _until_signalled(settings: Settings, study: Study, take_over: bool) -> None:
    loop, serving = asyncio.get_running_loop(), asyncio.create_task(_serve(settings, study, take_over))

    def stop() -> None:
        # Heroku may signal more than once, and a second must not cut the first's clean stop short.
        if not serving.cancelling():
            serving.cancel()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
    with suppress(asyncio.CancelledError):
        await serving
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    log.info("Stopped.")


async def _serve(settings: Settings, study: Study, take_over: bool) -> None:
    async with AsyncExitStack() as stack:
        if listener := _listener(settings):
            stack.enter_context(listener)
        database = await stack.enter_async_context(open_database(settings.database, settings.study))
        if settings.token:
            await admit_bot(database, settings, take_over)
        secret = settings.secret or (local_secret() if settings.live else None)
        key = await database.write(partial(meta.pseudonym_key, secret=secret))

        event_queue = EventQueue(TurnRunner(database, study, settings.study, key, settings.debounce))
        channels: list[Channel] = []
        if settings.token:
            api = await stack.enter_async_context(connect(settings.api_url, settings.token))
            intake = _intake(api, settings, event_queue, database, key)
            claim = Claim(api, database, settings, key, study.design.title, take_over)
            channels.append(Webhook(api, intake, claim, key) if claim.webhook else Polling(api, intake, claim))
        if listener and settings.web_url:
            log.info("WEB_URL must lead to %s, port %d.", *listener.getsockname()[:2])
            channels.append(Browser(event_queue, Site(settings.web_url, key, Cohort.REAL), settings.debounce))
        elif listener and not settings.token:
            chats = BotApi(study.design.title)
            api = chats.client()
            intake = _intake(api, settings, event_queue, database, key)
            practice = Practice(api, intake, chats, listener.getsockname()[1])
            # In this order, so that the first address printed is the chat's.
            channels += [
                practice,
                Browser(event_queue, Site(practice.url + PREVIEW, key, Cohort.PILOT), settings.debounce),
            ]

        # The stop runs from the bottom up: nothing more comes in, the channels finish, and then the queue ends.
        recorded = asyncio.Event()
        background = [_task(stack, _after(recorded, event_queue.run)), _task(stack, database.keep_scrubbed())]
        stack.push_async_callback(_stop, channels, recorded)
        if listener:
            app = server.application(channels, database, lambda: event_queue.healthy)
            await stack.enter_async_context(server.serving(app, listener))
        starts = [_task(stack, channel.start()) for channel in channels]
        await _first_failure(starts, START_SECONDS)
        # After the channels' refusals, so that a start made by mistake leaves no version behind.
        await _record_version(database, study)
        recorded.set()
        runs = [_task(stack, _run(channel, start)) for channel, start in zip(channels, starts, strict=True)]
        await _first_failure(background + runs)


def _intake(api: Api, settings: Settings, event_queue: EventQueue, database: Database, key: bytes) -> Intake:
    reader = UpdateReader(key, settings.admins, practice=not settings.token)
    # The practice chat has no allowance to spare.
    return Intake(api, event_queue, reader, SECONDS_PER_CALL if settings.token else 0, partial(_gist, database))


def _listener(settings: Settings) -> socket.socket | None:
    """Polling alone needs no port."""
    if not settings.live:
        return listen_locally(settings.port)
    if settings.webhook_url:
        return server.listen(server.EVERYWHERE, settings.port)
    return server.listen(server.interface_for(settings.web_url), settings.port) if settings.web_url else None


async def _record_version(database: Database, study: Study) -> None:
    if changes := await database.write(partial(versions.serve, study=study)):
        log.info("The study has changed: %s. Trials under way finish as they began.", "; ".join(changes))
    log.info("Serving version %s: %d articles, %d arms.", study.version, len(study.scored), len(study.design.arms))


async def _after(event: asyncio.Event, work: Callable[[], Awaitable[None]]) -> None:
    await event.wait()
    await work()


async def _run(channel: Channel, start: asyncio.Task[str]) -> None:
    say(await start)
    await channel.run()


async def _stop(channels: list[Channel], served: asyncio.Event) -> None:
    if served.is_set():
        await asyncio.gather(*(channel.stop() for channel in channels))


def _task(stack: AsyncExitStack, work: Coroutine[None, None, T]) -> asyncio.Task[T]:
    """A task that ends with the stack."""
    task = asyncio.create_task(work)

    async def end() -> None:
        task.cancel()
        await asyncio.wait([task], timeout=0.25)

    stack.push_async_callback(end)
    return task


async def _first_failure(tasks: list[asyncio.Task[T]], seconds: float | None = None) -> None:
    for task in (await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_EXCEPTION))[0]:
        task.result()


async def _gist(database: Database) -> str:
    text = gist(await database.read(partial(progress, pilot=False, now=time.time())))
    return f"{text}\n{database.unscrubbed}" if database.unscrubbed else text
