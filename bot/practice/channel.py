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
from surveys.study.version import Study

log = logging.getLogger(__name__)

GOING_LIVE = """
Its trials are stored as pilots. To go live on Telegram:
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
    def __init__(self, api: Api, intake: Intake, study: Study, chats: BotApi, port: int) -> None:
        super().__init__(api, intake, study, claim=None)
        self._chats, self.url = chats, f"http://{LOOPBACK}:{port}/"

    def add_routes(self, app: web.Application) -> None:
        add_page(app, self._chats)

    async def start(self) -> str:
        return f"The practice chat is at {self.url}\n{GOING_LIVE}"
