"""The practice chat as a channel: the bot polls it as it would Telegram."""

import logging
import socket

from aiohttp import web

from bot.practice.api import BotApi
from bot.practice.page import add_page
from bot.server import LOOPBACK, listen
from bot.telegram.api import Api
from bot.telegram.dispatcher import UpdateDispatcher
from bot.telegram.polling import Polling
from hare_core.errors import InputError

log = logging.getLogger(__name__)

# Where the browser's pages are previewed, under the chat's own address.
PREVIEW_PATH = "browser"
PILOT_NOTE = "Its trials are stored as pilots, whom `open`, `cap` and `require_link` do not turn away."
HOW_TO_GO_LIVE = """
To go live on Telegram:
  1. Send /newbot to @BotFather in Telegram, and copy the token that it gives you.
  2. Put TELEGRAM_BOT_TOKEN=<that token> in a file named .env in this folder.
  3. Run this command again, and share the t.me link that it prints.
Ctrl-C stops the bot."""


def listen_locally(port: int) -> socket.socket:
    """Return a loopback socket on this port or, if that is busy, on any free one."""
    try:
        return listen(LOOPBACK, port)
    except InputError:
        listener = listen(LOOPBACK, 0)
        log.warning("Port %d is busy, perhaps with another `hare`. Using %d instead.", port, listener.getsockname()[1])
        return listener


class Practice(Polling):
    """Polls the in-memory Bot API, and serves the page on which the experimenter plays a volunteer."""

    def __init__(self, api: Api, dispatcher: UpdateDispatcher, chats: BotApi, port: int) -> None:
        super().__init__(api, dispatcher, ownership=None)
        self._chats, self.url = chats, f"http://{LOOPBACK}:{port}/"

    def add_routes(self, app: web.Application) -> None:
        add_page(app, self._chats, self._study.design)

    async def start(self) -> str:
        lines = [f"The practice chat is at {self.url}", PILOT_NOTE]
        if sources := self._study.design.sources:
            lines.append("To preview a source, choose it under New volunteer, or open its link:")
            for source in sources:
                with_id = f" (with an id: ?start={source.link}_ID)" if source.needs_id else ""
                lines.append(f"  {source.name}: {self.url}?start={source.link}{with_id}")
        return "\n".join([*lines, HOW_TO_GO_LIVE])
