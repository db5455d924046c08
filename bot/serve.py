"""`python -m bot`: loads the study, opens the database, runs the channels, and stops them cleanly on a signal."""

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
from bot.practice.channel import PREVIEW_PATH, Practice, listen_locally
from bot.preflight import create_sample_on_first_run, ready_study
from bot.server import Channel
from bot.settings import Settings, load_settings, local_secret
from bot.status import progress_summary
from bot.study_guard import StudyGuard
from bot.telegram.api import Api, connect
from bot.telegram.dispatcher import UpdateDispatcher
from bot.telegram.message_editor import SECONDS_PER_CALL
from bot.telegram.ownership import OwnershipGuard, refuse_other_bot
from bot.telegram.polling import Polling
from bot.telegram.updates import UpdateReader
from bot.telegram.webhook import Webhook
from bot.terminal import say
from surveys.conversation.states import Cohort
from surveys.runtime.event_queue import EventQueue
from surveys.runtime.turn_runner import TurnRunner
from surveys.store import meta
from surveys.store.database import Database, open_database
from surveys.store.progress import progress
from surveys.study.version import Study

log = logging.getLogger(__name__)

T = TypeVar("T")

# How long the channels get to refuse to start. After that, one that still waits for Telegram holds up no other.
START_SECONDS = 5


def serve(take_over: bool) -> None:
    """Serve the study until a signal arrives. With `take_over`, another study's bot or database is taken."""
    settings = load_settings()
    configure_logging(settings.token and settings.token.partition(":")[2], settings.database_url)
    create_sample_on_first_run(settings)
    study = ready_study(settings)
    # What is loaded by now stays for good, so the collector need not pause to walk it again.
    gc.freeze()
    # A full collection walks every open connection. At the default pace, that took a quarter of the CPU in a crowd.
    # The middle generation is collected often, so that each of its pauses is short.
    gc.set_threshold(50_000, 1, 100)
    if sys.platform == "win32":
        asyncio.run(_until_signalled(settings, study, take_over))
    else:
        import uvloop

        uvloop.run(_until_signalled(settings, study, take_over))


async def _until_signalled(settings: Settings, study: Study, take_over: bool) -> None:
    loop = asyncio.get_running_loop()
    serving = asyncio.create_task(_serve(settings, study, take_over))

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
        await database.require_utf8()
        if settings.token:
            await refuse_other_bot(database, settings, take_over)
        study_guard = StudyGuard(database, settings, study, take_over)
        await study_guard.refuse_other_study()
        secret = settings.secret or (local_secret() if settings.live else None)
        key = await database.write(partial(meta.pseudonym_key, secret=secret))

        event_queue = EventQueue(TurnRunner(database, study, settings.study, key, settings.debounce))
        channels: list[Channel] = []
        if settings.token:
            api = await stack.enter_async_context(connect(settings.api_url, settings.token))
            dispatcher = _make_dispatcher(api, settings, event_queue, database, key)
            ownership = OwnershipGuard(api, database, settings, key, study.design.title, take_over)
            channels.append(
                Webhook(api, dispatcher, ownership, key)
                if ownership.webhook_url
                else Polling(api, dispatcher, ownership)
            )
        if listener and settings.web_url:
            log.info("WEB_URL must lead to %s, port %d.", *listener.getsockname()[:2])
            channels.append(Browser(event_queue, Site(settings.web_url, key, Cohort.REAL), settings.debounce))
        elif listener and not settings.token:
            chats = BotApi(study.design.title)
            api = chats.client()
            dispatcher = _make_dispatcher(api, settings, event_queue, database, key)
            practice = Practice(api, dispatcher, chats, listener.getsockname()[1])
            # The chat comes first, so that its address is the first one printed.
            channels += [
                practice,
                Browser(event_queue, Site(practice.url + PREVIEW_PATH, key, Cohort.PILOT), settings.debounce),
            ]

        # The stack unwinds in reverse order: nothing more comes in, the channels finish, and then the queue ends.
        version_recorded = asyncio.Event()
        background = [
            _start_task(stack, _run_after(version_recorded, event_queue.run)),
            _start_task(stack, database.keep_scrubbed()),
        ]
        stack.push_async_callback(_stop_channels, channels, version_recorded)
        if listener:
            app = server.application(channels, database, lambda: event_queue.healthy)
            timeout = server.HEROKU_TIMEOUT_SECONDS if settings.dyno else server.TIMEOUT_SECONDS
            await stack.enter_async_context(server.serving(app, listener, timeout))
        starts = [_start_task(stack, channel.start()) for channel in channels]
        await _wait_or_raise(starts, START_SECONDS)
        # The version is recorded once the channels could refuse, so that a start made by mistake leaves none behind.
        _log_version(study, changes=await study_guard.record_version())
        version_recorded.set()
        runs = [
            _start_task(stack, _run_channel(channel, start)) for channel, start in zip(channels, starts, strict=True)
        ]
        await _wait_or_raise([*background, *runs, _start_task(stack, study_guard.watch())])


def _make_dispatcher(
    api: Api, settings: Settings, event_queue: EventQueue, database: Database, key: bytes
) -> UpdateDispatcher:
    reader = UpdateReader(key, settings.admins, practice=not settings.token)
    # The practice chat has no rate limit.
    return UpdateDispatcher(
        api, event_queue, reader, SECONDS_PER_CALL if settings.token else 0, partial(_status_text, database)
    )


def _listener(settings: Settings) -> socket.socket | None:
    """Return the socket to serve HTTP on, or None if the bot only polls."""
    if not settings.live:
        return listen_locally(settings.port)
    if settings.webhook_url:
        return server.listen(server.EVERYWHERE, settings.port)
    return server.listen(server.interface_for(settings.web_url), settings.port) if settings.web_url else None


def _log_version(study: Study, changes: list[str]) -> None:
    if changes:
        log.info("The study has changed: %s. Trials under way finish as they began.", "; ".join(changes))
    log.info("Serving version %s: %d articles, %d arms.", study.version, len(study.scored), len(study.design.arms))


async def _run_after(event: asyncio.Event, work: Callable[[], Awaitable[None]]) -> None:
    await event.wait()
    await work()


async def _run_channel(channel: Channel, start: asyncio.Task[str]) -> None:
    say(await start)
    await channel.run()


async def _stop_channels(channels: list[Channel], version_recorded: asyncio.Event) -> None:
    if version_recorded.is_set():
        await asyncio.gather(*(channel.stop() for channel in channels))


def _start_task(stack: AsyncExitStack, work: Coroutine[None, None, T]) -> asyncio.Task[T]:
    """Start a task that is cancelled when the stack unwinds."""
    task = asyncio.create_task(work)

    async def end() -> None:
        task.cancel()
        await asyncio.wait([task], timeout=0.25)

    stack.push_async_callback(end)
    return task


async def _wait_or_raise(tasks: list[asyncio.Task[T]], seconds: float | None = None) -> None:
    """Wait until all tasks end or the time is up, and raise at once if one of them fails."""
    done, _ = await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_EXCEPTION)
    for task in done:
        task.result()


async def _status_text(database: Database) -> str:
    """Return the answer to an admin's /status."""
    text = progress_summary(await database.read(partial(progress, pilot=False, now=time.time())))
    return f"{text}\n{database.scrub_warning}" if database.scrub_warning else text
