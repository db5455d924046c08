"""What polling, the webhook and the practice chat have in common."""

import asyncio
from contextlib import suppress

from aiohttp import web
from telegram.error import TelegramError

from bot.telegram.api import Api
from bot.telegram.intake import Intake
from surveys.conversation import screens
from surveys.study.version import Study


class ChatChannel:
    trouble: str | None = None

    def __init__(self, api: Api, intake: Intake, study: Study) -> None:
        self._api, self._intake, self._study = api, intake, study

    def add_routes(self, app: web.Application) -> None:
        pass

    async def start(self) -> str:
        return f"{self._study.design.title} is live at https://t.me/{await self._api.username()}"

    async def run(self) -> None:
        commands = [{"command": name, "description": text} for name, text in screens.menu(self._study).items()]
        with suppress(TelegramError):
            await self._api.call("setMyCommands", commands=commands)

    async def stop(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._intake.submit([]), 1.5)
            await asyncio.wait_for(self._confirm(), 0.5)
        await self._intake.sender.finish(sending_seconds=4.5, tidying_seconds=1)

    async def _confirm(self) -> None:
        """Tell Telegram what has been committed, if it does not know yet."""
