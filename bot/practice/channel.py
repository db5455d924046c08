"""The practice chat as a channel: the bot polls it as it would Telegram."""

import logging
import socket

from aiohttp import web

from bot.practice.api import BotApi
from bot.practice.page import add_page
from bot.server import LOOPBACK, listen
from bot.telegram.api import Api
from bot.telegram.intake import Intake
from bot.telegram.polling import Polling
from hare_core.errors import InputError

log = logging.getLogger(__name__)

# Where the browser's pages are previewed, under the chat's own address.
PREVIEW = "browser"
PILOTS = "Its trials are stored as pilots, whom `open`, `cap` and `require_link` do not turn away."
GOING_LIVE = """
To go live on Telegram:
  1. Send /newbot to @BotFather in Telegram, and copy the token that it gives you.
  2. Put TELEGRAM_BOT_TOKEN=<that token> in a file named .env in this folder.
  3. Run this command again, and share the t.me link that it prints.
Ctrl-C stops the bot."""


def listen_locally(port: int) -> socket.socket:
    try:
        return listen(LOOPBACK, port)
    except InputError:
        listener = listen(LOOPBACK, 0)
        log.warning("Port %d is busy, perhaps with another `hare`. Using %d instead.", port, listener.getsockname()[1])
        return listener


class Practice(Polling):
    def __init__(self, api: Api, intake: Intake, chats: BotApi, port: int) -> None:
        super().__init__(api, intake, claim=None)
        self._chats, self.url = chats, f"http://{LOOPBACK}:{port}/"

    def add_routes(self, app: web.Application) -> None:
        add_page(app, self._chats, self._study.design)

    async def start(self) -> str:
        lines = [f"The practice chat is at {self.url}", PILOTS]
        if sources := self._study.design.sources:
            lines.append("To preview a source, choose it under New volunteer, or open its link:")
            for source in sources:
                with_id = f" (with an id: ?start={source.link}_ID)" if source.needs_id else ""
                lines.append(f"  {source.name}: {self.url}?start={source.link}{with_id}")
        return "\n".join([*lines, GOING_LIVE])
