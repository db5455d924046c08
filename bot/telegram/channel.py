"""What polling, the webhook and the practice chat have in common."""

import asyncio
from contextlib import suppress

from aiohttp import web

from bot.telegram import layout
from bot.telegram.api import Api
from bot.telegram.dispatcher import UpdateDispatcher
from bot.telegram.ownership import OwnershipGuard
from hare_core.errors import InputError


class ChatChannel:
    """A `bot.server.Channel` for Telegram chats. Subclasses say how updates arrive.

    `ownership` is None for the practice chat, whose bot no other process can reach.
    """

    def __init__(self, api: Api, dispatcher: UpdateDispatcher, ownership: OwnershipGuard | None) -> None:
        self._api, self._dispatcher, self._ownership = api, dispatcher, ownership
        self._study = dispatcher.event_queue.study
        self.problem: str | None = None

    def add_routes(self, app: web.Application) -> None:
        """Add no routes. The webhook and the practice chat override this."""

    async def start(self) -> str:
        self.problem = "Waiting for Telegram, to start."
        username = await self._api.username()
        if self._ownership:
            await self._ownership.acquire()
        await self._subscribe()
        self.problem = None
        return f"{self._study.design.title} is live at https://t.me/{username}"

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._receive_updates())
                group.create_task(self._set_menu())
                if self._ownership:
                    group.create_task(self._ownership.watch())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def stop(self) -> None:
        with suppress(TimeoutError):
            # Submitting nothing waits until the updates submitted earlier are committed.
            await asyncio.wait_for(self._dispatcher.submit([]), 1.5)
            await asyncio.wait_for(self._confirm(), 0.5)
        await self._dispatcher.finish(sending_seconds=4.5, editing_seconds=1)

    async def _receive_updates(self) -> None:
        """Keep updates arriving until cancelled."""

    async def _set_menu(self) -> None:
        with suppress(InputError):
            await self._api.call_at_start("setMyCommands", commands=layout.menu(self._study))

    async def _subscribe(self) -> None:
        """Tell Telegram where to deliver updates, if it needs telling."""

    async def _confirm(self) -> None:
        """Confirm the updates that are committed and not yet confirmed."""
