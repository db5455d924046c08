"""A volunteer's tab in a real browser: what they can do there, and what they see."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress

from tests.support.engines import DriverError
from tests.support.export import rows

# WebDriver's codes for keys.
KEYS = {"Space": " ", "Left": "\ue012", "Right": "\ue014", "Down": "\ue015"}
# The functions that an expression given to `Tab.value` may use.
HELPERS = """
const all = (selector) => [...document.querySelectorAll(selector)];
const one = (selector) => document.querySelector(selector);
const box = (selector) => one(selector).getBoundingClientRect();
const labelled = (label) => all("a, button, [type=submit]").find((e) => (e.textContent || e.value).includes(label));
const centre = (element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return [x + width / 2, y + height / 2].map(Math.round);
};
"""
# Stops the page's clocks, which then move only by `Tab.pass_time`. All tabs share them, and Reload keeps them.
FAKE_CLOCK = "performance.now = Date.now = () => Number(localStorage.now ?? 1e6);"
IS_READY = "document.readyState === 'complete' && !one('[aria-busy]') && !document.getAnimations().length"


class Tab:
    """`site` is the `Proxy` of the study that the tab is on."""

    def __init__(self, driver, site):
        self.driver, self.site = driver, site

    async def value(self, expression):
        """The value of a JavaScript expression in the page."""
        return await self.driver.run(f"{HELPERS} return {expression}")

    async def until(self, expression, equals=True):
        """Wait until the expression has this value. It may fail meanwhile, as it does between two pages."""
        deadline, found = asyncio.get_running_loop().time() + 30, None
        while asyncio.get_running_loop().time() < deadline:
            with suppress(DriverError):
                if (found := await self.value(expression)) == equals:
                    return
            await asyncio.sleep(0.04)
        page = await self.value("document.body.innerText")
        raise AssertionError(f"{expression} is {found!r}, not {equals!r}, on this page:\n{page}")

    async def shows(self, text, selector="body"):
        await self.until(f"one('{selector}').textContent.includes({json.dumps(text)})")

    async def texts(self, selector):
        return await self.value(f"all('{selector}').map((element) => element.textContent)")

    async def is_in_view(self, selector):
        return await self.value(f"box('{selector}').top >= 0 && box('{selector}').bottom <= innerHeight")

    async def open(self, path=""):
        await self.advance_by(self.driver.send("Navigate", url=self.site.url + path))

    async def reload(self):
        await self.advance_by(self.driver.send("Refresh"), "document.readyState === 'complete'")

    async def back(self):
        await self.driver.send("Back")

    async def resize(self, width, height):
        await self.driver.resize(width, height)
        await self.until("[innerWidth, innerHeight]", [width, height])

    @asynccontextmanager
    async def second_window(self):
        """Within the block, this object stands for a new window at the same address."""
        first, address = await self.driver.send("GetWindowHandle"), await self.value("location.search")
        second = await self.driver.send("NewWindow", type="window")
        await self.driver.send("SwitchToWindow", handle=second["handle"])
        try:
            await self.open(address)
            yield
        finally:
            await self.driver.send("CloseWindow")
            await self.driver.send("SwitchToWindow", handle=first)

    async def advance_by(self, action, is_ready=IS_READY):
        """Await the action, and then the screen or page that it leads to."""
        await self.value("(one('main') ?? {}).isOld = true")
        await action
        await self.until(f"!one('main').isOld && {is_ready}")

    async def press(self, *labels):
        """Click each of these buttons or links in turn, and wait for what it leads to."""
        for label in labels:
            await self.advance_by(self.click(label))

    async def click(self, label):
        await self._drag(f"labelled({json.dumps(label)})")

    async def swipe(self, dx, start_x=None):
        """Drag the sentence sideways by this many pixels, from its centre or from `start_x`. With 0, tap it."""
        await self._drag("one('.card')", dx, start_x)

    async def type(self, text):
        await self._drag("one('[name=text]')")
        await self.keys(*text)

    async def keys(self, *names):
        strokes = [{"type": kind, "value": KEYS.get(name, name)} for name in names for kind in ("keyDown", "keyUp")]
        await self._perform("key", strokes)

    async def wheel(self, pixels, over=".card"):
        x, y = await self.value(f"centre(one('{over}'))")
        await self._perform("wheel", [{"type": "scroll", "x": x, "y": y, "deltaX": 0, "deltaY": pixels}])

    async def pass_time(self, ms):
        """Move FAKE_CLOCK on."""
        await self.value(f"localStorage.now = Number(localStorage.now ?? 1e6) + {ms}")

    async def stored(self, *columns):
        """For each of these columns of sentences.csv, its values for the sentences that this person read."""
        await self.press("Privacy")
        [page] = await self.texts("main")
        sentences = rows(await self.site.bot.export(), "sentences")
        read = [row for row in sentences if row["participant"] in page and row["state"] == "read"]
        return [[row[column] for row in read] for column in columns]

    async def _drag(self, element, dx=0, start_x=None):
        x, y = await self.value(f"({element}.scrollIntoView({{ block: 'nearest' }}), centre({element}))")
        x = x if start_x is None else start_x
        start, end = ({"type": "pointerMove", "x": at, "y": y, "duration": 0} for at in (x, x + dx))
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        await self._perform("pointer", [start, down, end, up] if dx else [start, down, up])

    async def _perform(self, device, actions):
        await self.driver.send("PerformActions", actions=[{"type": device, "id": device, "actions": actions}])
