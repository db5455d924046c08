"""Scripted volunteers who use the web pages without JavaScript, and rely only on their documented HTML."""

import asyncio
import itertools
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urljoin

import aiohttp
import lxml.html

from tests.support.process import BotProcess
from tests.support.volunteers import GOODBYE, Respondent, Screen, words


@dataclass
class Page:
    url: str
    status: int
    headers: dict
    html: str
    # The responses that redirected to this one.
    history: tuple

    @cached_property
    def tree(self):
        return lxml.html.fromstring(self.html)

    @property
    def text(self):
        return self.tree.xpath("//main")[0].text_content()

    @property
    def form(self):
        return next(iter(self.tree.xpath('//form[@method="post"]')), None)

    def link(self, text):
        return next(urljoin(self.url, a.get("href")) for a in self.tree.iter("a") if text in a.text_content())

    @property
    def screen(self):
        """The page as a `Screen`, with the text that a Telegram chat would show."""
        if self.form is None:
            return Screen(self.text, ())
        token = self.form.fields.get("token")
        buttons = tuple((words(b.text_content()), f"{token}:{b.get('value')}") for b in self.form.iter("button"))
        parts = [*self.tree.xpath("//main/h2"), *self.form.iter("h1", "p")]
        return Screen("\n\n".join(part.text_content() for part in parts), buttons)


class WebVolunteer(Respondent):
    """A volunteer with a cookie jar. Each request goes to any one of `addresses`, as if through a load balancer.

    In `take_part`, the share `failing` of their posts fail: half never arrive, and half lose their response.
    """

    def __init__(self, addresses, number=0, *, seed=0, articles=1, double_taps=0.0, pause=None, failing=0.0):
        super().__init__(number, seed, articles, double_taps, pause)
        self.addresses, self.failing = [addresses] if isinstance(addresses, str) else addresses, failing
        self.cookies = aiohttp.CookieJar(unsafe=True)
        self.page = None

    async def fetch(self, url="", data=None, **options):
        """The `Page` that a request returns. Unlike `go`, this does not make it the volunteer's current page."""
        url = urljoin(self.random.choice(self.addresses), url)
        async with (
            aiohttp.ClientSession(cookie_jar=self.cookies) as http,
            http.request(options.pop("method", "POST" if data else "GET"), url, data=data, **options) as got,
        ):
            return Page(str(got.url), got.status, got.headers, await got.text(), got.history)

    async def go(self, url="", data=None, **options):
        self.page = await self.fetch(url, data, **options)
        self.last = self.page.screen, self.page
        return self.page

    async def begin(self):
        await self.go()

    async def follow(self, text):
        return await self.go(self.page.link(text))

    def filled(self, label=None, on=None, **fields):
        """The address and the fields that pressing this button posts."""
        form = (on or self.last)[1].form
        pressed = [b for b in form.iter("button") if words(b.text_content()) == label]
        assert pressed or not label, f"No {label} in: {form.text_content()}"
        named = {button.get("name"): button.get("value") for button in pressed if button.get("name")}
        return form.get("action"), dict(form.form_values()) | named | fields

    async def press(self, label, on=None, **fields):
        self.taps += 1
        self.first_taps.setdefault((on or self.last)[0], label)
        return (await self.go(*self.filled(label, on, **fields))).screen

    async def write(self, text):
        return await self.go(*self.filled(text=text))

    async def take_part(self):
        """Answer everything until the goodbye. After a failure they send again, contradict themselves, or reload."""
        while self.last is None:
            await self._attempt(self.begin())
        while not self.finished:
            asked = screen, _ = self.last
            if self.pause and (seconds := self.pause()):
                await asyncio.sleep(seconds)
            assert screen not in self.first_taps, f"Asked twice: {screen}"
            self.first_taps[screen] = label = self.choose(screen)
            # Until the page moves on they cannot know whether it arrived, so they give no other answer.
            while self.last[0] == screen:
                if not await self._attempt(self._post(label, asked)) and self.random.random() < 0.3:
                    await self._attempt(self.begin())
            if self.random.random() < self.double_taps:
                await self._attempt(self._post(self.another(screen), asked))
            self.finished = GOODBYE in self.page.text

    async def _post(self, label, on):
        self.taps += 1
        luck, page = self.random.random(), None
        if luck >= self.failing / 2:
            page = await self.fetch(*self.filled(label, on))
        if luck < self.failing or page.status == 503:
            raise aiohttp.ClientConnectionError
        assert page.status == 200, page.html
        self.page, self.last = page, (page.screen, page)

    async def _attempt(self, request):
        """Whether the request succeeded. If not, keep the page from before, and pause as a person would."""
        before = self.last
        with suppress(aiohttp.ClientError):
            await request
            if self.page.status == 200:
                return True
        self.last = before
        self.nudges += 1
        await asyncio.sleep(0.2)
        return False


class Site:
    """A running study, which makes volunteers for itself."""

    def __init__(self, bot):
        self.bot, self.url, self.numbers = bot, f"{bot.settings['WEB_URL']}/", itertools.count()

    def volunteer(self, **traits):
        return WebVolunteer(self.url, next(self.numbers), **traits)

    async def reader(self, payload=""):
        """A new volunteer who is looking at their first sentence."""
        person = self.volunteer()
        await person.go(payload and f"?start={payload}")
        await person.reach("read")
        return person


@asynccontextmanager
async def served(study, **settings):
    """Serve the study to browsers from a process of its own, which must log no traceback."""
    async with BotProcess.for_browsers(study, **settings) as bot:
        yield Site(bot)
    assert "Traceback" not in bot.log
