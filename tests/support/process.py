"""`python -m bot` as a process of its own, with nothing of the developer's settings."""

import asyncio
import os
import socket
import sys
import tempfile
from pathlib import Path

import aiohttp

ROOT = Path(__file__).parents[2]
SECRET = "a secret that only the tests use, 0123456789"
SETTINGS = ("HARE_", "TELEGRAM_", "DATABASE_URL", "WEBHOOK_URL", "WEB_URL", "PORT", "DYNO")


async def until(condition, within=30):
    async with asyncio.timeout(within):
        while not (result := condition()):
            await asyncio.sleep(0.01)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class BotProcess:
    """Keyword arguments are environment variables; None unsets one. With no `telegram`, there is no token."""

    def __init__(self, study, telegram=None, **settings):
        self.study, self.telegram = study, telegram
        self.home = Path(tempfile.mkdtemp(dir=study.parent, prefix="home-"))
        self.log_file = self.home / "bot.log"
        self.process = None
        self.settings = {"HARE_STUDY": study, "HARE_SECRET": SECRET, "HARE_DEBOUNCE": 0}
        if telegram:
            self.settings |= {"TELEGRAM_BOT_TOKEN": telegram.token, "TELEGRAM_API_URL": telegram.url}
        self.settings |= settings

    @classmethod
    def webhooks(cls, count, study, telegram, browsers=False, **settings):
        """Processes that share one public address, as they would behind a router."""
        telegram.ports = [free_port() for _ in range(count)]
        url = f"http://127.0.0.1:{telegram.ports[0]}"
        settings |= {"WEBHOOK_URL": url} | ({"WEB_URL": url} if browsers else {})
        return [cls(study, telegram, PORT=port, **settings) for port in telegram.ports]

    @classmethod
    def for_browsers(cls, study, telegram=None, path="", **settings):
        port = free_port()
        return cls(study, telegram, **{"WEB_URL": f"http://127.0.0.1:{port}{path}", "PORT": port, **settings})

    @property
    def address(self):
        return f"http://127.0.0.1:{self.settings['PORT']}"

    @property
    def log(self):
        return self.log_file.read_text("utf-8")

    @property
    def alive(self):
        return self.process is not None and self.process.returncode is None

    async def spawn(self, *arguments, output):
        environment = {name: value for name, value in os.environ.items() if not name.startswith(SETTINGS)}
        environment |= {"PYTHONPATH": str(ROOT), "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1", "COLUMNS": "200"}
        environment |= {name: str(value) for name, value in self.settings.items() if value is not None}
        command = [sys.executable, "-m", "bot", *map(str, arguments)]
        return await asyncio.create_subprocess_exec(
            *command,
            cwd=self.home,
            env=environment,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )

    async def launch(self, *arguments):
        with self.log_file.open("ab") as log:
            self.log_start = log.tell()
            self.process = await self.spawn(*arguments, output=log)

    async def start(self, *arguments):
        """Launch, and wait until updates are taken."""
        await self.launch(*arguments)
        async with asyncio.timeout(90):
            while not self.ready:
                assert self.alive, self.log
                await asyncio.sleep(0.02)
        return self

    @property
    def ready(self):
        said = self.log_file.read_bytes()[self.log_start :]
        channels = sum(bool(self.settings.get(name)) for name in ("TELEGRAM_BOT_TOKEN", "WEB_URL"))
        return said.count(b" is live at ") >= (channels or 1) or b"The practice chat is at " in said

    async def refusal(self, *arguments):
        """What a bot that must not start says."""
        await self.launch(*arguments)
        try:
            assert await self.exit_code() == 1, self.log
        finally:
            await self.kill()
        assert "Traceback" not in self.log
        assert self.settings.get("TELEGRAM_BOT_TOKEN", f":{SECRET}").partition(":")[2] not in self.log
        return " ".join(self.log_file.read_bytes()[self.log_start :].decode().split())

    async def health(self):
        async with aiohttp.request("GET", f"{self.address}/health") as reply:
            return reply.status, await reply.text()

    async def exit_code(self, within=60):
        return await asyncio.wait_for(self.process.wait(), within)

    async def kill(self):
        if self.alive:
            self.process.kill()
            await self.exit_code()

    async def stop(self):
        self.process.terminate()
        return await self.exit_code(within=10)

    async def command(self, *arguments):
        """Run another command with the same settings, and return what it printed."""
        with tempfile.TemporaryFile() as output:
            process = await self.spawn(*arguments, output=output)
            await process.wait()
            output.seek(0)
            printed = output.read().decode()
        assert process.returncode == 0, printed
        return printed

    async def export(self, *options):
        folder = Path(tempfile.mkdtemp(dir=self.home)) / "export"
        await self.command("export", folder, *options)
        return folder

    async def __aenter__(self):
        try:
            return await self.start()
        except BaseException:
            await self.kill()
            raise

    async def __aexit__(self, kind, error, traceback):
        await self.kill()
        if error:
            error.add_note(f"The bot's log ends:\n{self.log[-4000:]}")
