"""Chromium, Firefox and WebKit as Debian packages them, behind the same few WebDriver commands.

Playwright drives only its own builds of Firefox and WebKit, and Selenium needs geckodriver, which Debian does not have.
So this module sends the commands itself: over HTTP to chromedriver and WebKitWebDriver, and to Firefox through
Marionette, its built-in server, which takes the same commands over a socket.
"""

import asyncio
import json
import os
import shutil
import signal
from contextlib import asynccontextmanager, suppress

import aiohttp
import pytest

from tests.support.process import free_port

TIMEOUT_SECONDS = 90
# By its name in Marionette: each command's HTTP method and path.
COMMANDS = {
    "Navigate": ("POST", "url"),
    "Refresh": ("POST", "refresh"),
    "Back": ("POST", "back"),
    "ExecuteScript": ("POST", "execute/sync"),
    "PerformActions": ("POST", "actions"),
    "ReleaseActions": ("DELETE", "actions"),
    "DeleteAllCookies": ("DELETE", "cookie"),
    "GetWindowHandle": ("GET", "window"),
    "NewWindow": ("POST", "window/new"),
    "SwitchToWindow": ("POST", "window"),
    "CloseWindow": ("DELETE", "window"),
    "GetWindowRect": ("GET", "window/rect"),
    "SetWindowRect": ("POST", "window/rect"),
}


class DriverError(Exception):
    """The browser refused a command, or a script threw an error."""


class Driver:
    """One running browser. A subclass has `send(command, **parameters)`, which returns the command's value."""

    async def run(self, script, *arguments):
        """What a function with this body returns in the page."""
        return await self.send("ExecuteScript", script=script, args=arguments)

    async def resize(self, width, height):
        """Give the page this size in CSS pixels, whatever the window's own bars take."""
        window = await self.send("GetWindowRect")
        inner_width, inner_height = await self.run("return [innerWidth, innerHeight]")
        if (inner_width, inner_height) != (width, height):
            extra_width, extra_height = window["width"] - inner_width, window["height"] - inner_height
            await self.send("SetWindowRect", width=width + extra_width, height=height + extra_height)


class HttpDriver(Driver):
    def __init__(self, http, url):
        self.http, self.url = http, url

    async def request(self, method, path, body):
        body = body if method == "POST" else None
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            self.http.request(method, f"{self.url}/{path}", json=body) as response,
        ):
            value = (await response.json(content_type=None))["value"]
        if not response.ok:
            raise DriverError(value["error"], value["message"])
        return value

    async def begin(self, capabilities):
        session = await _once_listening(
            self.request, "POST", "session", {"capabilities": {"alwaysMatch": capabilities}}
        )
        self.url += f"/session/{session['sessionId']}"

    async def send(self, command, **parameters):
        return await self.request(*COMMANDS[command], parameters)


class ChromiumDriver(HttpDriver):
    async def resize(self, width, height):
        """Chromium's window cannot be as narrow as a phone, so the size is emulated."""
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        await self.request("POST", "goog/cdp/execute", {"cmd": "Emulation.setDeviceMetricsOverride", "params": size})


class MarionetteDriver(Driver):
    """A message is its length, a colon and JSON. A command is [0, id, name, parameters]; see `send` for the reply."""

    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    async def receive(self):
        length = await self.reader.readuntil(b":")
        return json.loads(await self.reader.readexactly(int(length[:-1])))

    async def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.writer.write(b"%d:%b" % (len(message), message))
        _, _, error, result = await asyncio.wait_for(self.receive(), TIMEOUT_SECONDS)
        if error:
            raise DriverError(error["error"], error["message"])
        return result.get("value", result) if isinstance(result, dict) else result


@asynccontextmanager
async def chromium(folder):
    port = free_port()
    # Playwright turns the sandbox off too: it cannot start as root or in most containers.
    arguments = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    options = {"binary": _program("chromium"), "args": [*arguments, f"--user-data-dir={folder / 'profile'}"]}
    async with _running(folder, _program("chromedriver"), f"--port={port}"), aiohttp.ClientSession() as http:
        driver = ChromiumDriver(http, f"http://127.0.0.1:{port}")
        await driver.begin({"goog:chromeOptions": options})
        yield driver


@asynccontextmanager
async def firefox(folder):
    port = free_port()
    preferences = {"marionette.port": port, "toolkit.legacyUserProfileCustomizations.stylesheets": True}
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items()]
    (folder / "user.js").write_text("".join(lines))
    # Without its toolbars, the window can be as narrow as a phone.
    (folder / "chrome").mkdir()
    (folder / "chrome" / "userChrome.css").write_text(
        ":root, #browser * { min-width: 0 !important } #navigator-toolbox { display: none !important }"
    )
    async with _running(folder, _program("firefox-esr", "firefox"), "--headless", "--marionette", "--profile", folder):
        driver = MarionetteDriver(*await _once_listening(asyncio.open_connection, "127.0.0.1", port))
        await driver.receive()  # Its greeting.
        await driver.send("NewSession")
        yield driver
        driver.writer.close()


@asynccontextmanager
async def webkit(folder):
    port = free_port()
    # With a smaller toolbar, the window can be as narrow as a phone.
    (folder / "gtk-3.0").mkdir()
    (folder / "gtk-3.0" / "gtk.css").write_text("* { min-width: 0; padding: 0; margin: 0; border-width: 0; }")
    # WebKitGTK has no headless mode, so it gets a virtual screen.
    command = [_program("xvfb-run"), "--auto-servernum", _program("WebKitWebDriver"), f"--port={port}"]
    async with _running(folder, *command), aiohttp.ClientSession() as http:
        driver = HttpDriver(http, f"http://127.0.0.1:{port}")
        await driver.begin({})
        yield driver


# Each starts its browser with its files in an empty folder, and yields a `Driver`.
ENGINES = {"chromium": chromium, "firefox": firefox, "webkit": webkit}


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not installed")


@asynccontextmanager
async def _running(folder, *command):
    """Runs the command with `folder` as its home, and afterwards ends it and every process that it started."""
    environment = os.environ | {"HOME": str(folder), "XDG_CONFIG_HOME": str(folder)}
    with (folder / "browser.log").open("wb") as log:
        process = await asyncio.create_subprocess_exec(
            *command, env=environment, cwd=folder, stdout=log, stderr=log, start_new_session=True
        )
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        await process.wait()


async def _once_listening(connect, *arguments):
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while True:
            with suppress(ConnectionRefusedError, aiohttp.ClientConnectorError):
                return await connect(*arguments)
            await asyncio.sleep(0.1)
