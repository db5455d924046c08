"""What polling, the webhook and the practice chat have in common."""

import asyncio
from contextlib import suppress

from aiohttp import web

from bot.telegram import layout
from bot.telegram.api import Api
from bot.telegram.claim import Claim
from bot.telegram.intake import Intake
from hare_core.errors import InputError


class ChatChannel:
    def __init__(self, api: Api, intake: Intake, claim: Claim | None) -> None:
        self._api, self._intake, self._claim = api, intake, claim
        self._study = intake.event_queue.study
        self.trouble: str | None = None

    def add_routes(self, app: web.Application) -> None:
        """None, unless Telegram or a page calls in."""

    async def start(self) -> str:
        self.trouble = "Waiting for Telegram, to start."
        username = await self._api.username()
        if self._claim:
            await self._claim.take()
        await self._subscribe()
        self.trouble = None
        return f"{self._study.design.title} is live at https://t.me/{username}"

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._take_updates())
                group.create_task(self._set_menu())
                if self._claim:
                    group.create_task(self._claim.watch())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def stop(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._intake.submit([]), 1.5)
            await asyncio.wait_for(self._confirm(), 0.5)
        await self._intake.finish(sending_seconds=4.5, tidying_seconds=1)

    async def _take_updates(self) -> None:
        """Until the stop."""

    async def _set_menu(self) -> None:
        with suppress(InputError):
            await self._api.set_up("setMyCommands", commands=layout.menu(self._study))

    async def _subscribe(self) -> None:
        """Tell Telegram where to deliver."""

    async def _confirm(self) -> None:
        """Tell Telegram what has been committed, if it does not know yet."""
