"""`python -m bot`: the study, the store and Telegram (or the practice chat), from start to a clean stop."""

import asyncio
import gc
import logging
import signal
import sys
import time
from contextlib import AsyncExitStack, suppress
from functools import partial

from telegram.error import TelegramError

from bot.logs import configure_logging
from bot.preflight import model_problems, offer_sample, ready_study
from bot.settings import Settings, load_settings, local_secret
from bot.status import gist
from bot.telegram.allowance import SECONDS_PER_CALL
from bot.telegram.api import Api, connect
from bot.telegram.intake import Intake
from bot.telegram.polling import Poller, claim_updates
from bot.telegram.updates import UpdateReader
from bot.terminal import say
from surveys.conversation import screens
from surveys.hosting.host import Host
from surveys.store import erasure, meta, versions
from surveys.store.database import Database, open_database
from surveys.store.progress import progress
from surveys.study.version import Study

log = logging.getLogger(__name__)

GOING_LIVE = """
Its trials are stored as pilots. To go live on Telegram:
  1. Send /newbot to @BotFather in Telegram, and copy the token that it gives you.
  2. Put TELEGRAM_BOT_TOKEN=<that token> in a file named .env in this folder.
  3. Run this command again, and share the t.me link that it prints.
Ctrl-C stops the bot."""


def serve(take_over: bool) -> None:
    settings = load_settings()
    configure_logging(settings.token and settings.token.partition(":")[2], settings.database_url)
    offer_sample(settings)
    study = ready_study(settings)
    # Not a refusal: one arm's fault, or a slow moment, must not keep a study under way from restarting.
    for problem in model_problems(settings) if study.plugins else ():
        log.warning("%s", problem)
    # What is loaded by now stays for good, so the collector need not pause to walk it again.
    gc.freeze()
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
        if token := settings.token:
            api = await stack.enter_async_context(connect(settings.api_url, token))
            ready = f"{study.design.title} is live at https://t.me/{await api.username()}"
        else:
            from bot.practice import practice_chat

            practice = await stack.enter_async_context(practice_chat(study.design.title, settings.port))
            api = await stack.enter_async_context(connect(practice.api_url, practice.token))
            ready = f"The practice chat is at {practice.url}\n{GOING_LIVE}"

        database = await stack.enter_async_context(open_database(settings.database))
        key = await database.write(
            partial(meta.pseudonym_key, secret=settings.secret or (local_secret() if token else None))
        )
        # After all that can refuse the start, so that a live webhook is never removed in vain.
        if not settings.webhook_url:
            await claim_updates(api, take_over)
        if changes := await database.write(partial(versions.serve, study=study)):
            log.info("The study has changed: %s. Trials under way finish as they began.", "; ".join(changes))
        log.info(
            "Serving version %s: %d articles, %d arms.",
            study.version,
            len(study.scored),
            len(study.design.arms),
        )

        host = Host(database, study, settings.study, key, settings.debounce)
        reader = UpdateReader(key, settings.admins, practice=not token)
        # The practice chat has no allowance to spare.
        intake = Intake(api, host, reader, SECONDS_PER_CALL if token else 0, partial(_gist, database))
        tasks = [asyncio.create_task(intake.run()), asyncio.create_task(_keep_house(api, study, database))]
        poller = Poller(api, intake)
        stack.push_async_callback(_wind_down, intake, poller, *tasks)

        if settings.webhook_url:
            from bot.telegram.webhook import webhook

            await stack.enter_async_context(webhook(api, intake, database, key, settings.webhook_url, settings.port))
        else:
            tasks.append(asyncio.create_task(poller.run()))
            stack.callback(tasks[-1].cancel)
        say(ready)
        for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION))[0]:
            task.result()


async def _wind_down(intake: Intake, poller: Poller, *tasks: asyncio.Task[None]) -> None:
    """No more updates are coming in. The waits add up to well under 10 s."""
    with suppress(TimeoutError):
        await asyncio.wait_for(intake.submit([]), 1.5)
        await asyncio.wait_for(poller.confirm(), 0.5)
    await intake.sender.finish(sending_seconds=4.5, tidying_seconds=1)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks, timeout=0.5)


async def _keep_house(api: Api, study: Study, database: Database) -> None:
    commands = [{"command": name, "description": text} for name, text in screens.menu(study).items()]

    async def set_menu() -> None:
        with suppress(TelegramError):
            await api.call("setMyCommands", commands=commands)

    await asyncio.gather(set_menu(), erasure.keep_scrubbed(database))


async def _gist(database: Database) -> str:
    return gist(await database.read(partial(progress, pilot=False, now=time.time())))
