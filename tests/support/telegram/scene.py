"""A Telegram, a bot serving the study through it, and as many volunteers as a test calls for."""

import asyncio
import itertools
import re
from contextlib import asynccontextmanager

from tests.support.export import answers_by_code, rows
from tests.support.process import BotProcess, until
from tests.support.telegram.server import Telegram
from tests.support.telegram.volunteers import Volunteer


class Scene:
    def __init__(self, telegram, bot):
        self.telegram, self.bot = telegram, bot
        self.numbers = itertools.count()

    def volunteer(self, **traits):
        return Volunteer(self.telegram, next(self.numbers), **traits)

    async def reader(self):
        """A new volunteer who is looking at their first sentence."""
        person = self.volunteer()
        await person.reach("read")
        return person

    async def confirmed(self):
        await until(lambda: not self.telegram.pending)

    async def code(self, person):
        person.say("/privacy")
        pattern = re.compile(r"participant code is (\S+)\.")
        return (await until(lambda: next(filter(None, map(pattern.search, person.texts)), None)))[1]

    async def assert_recorded(self, *people):
        """The export holds these people's first taps, and no more. Returns the first one's sentence rows."""
        await self.confirmed()
        codes = await asyncio.gather(*map(self.code, people))
        export = await self.bot.export()
        stored = answers_by_code(export)
        assert [stored[code] for code in codes] == [person.answers() for person in people]
        assert not self.telegram.misuse()
        return [row for row in rows(export, "sentences") if row["participant"] == codes[0] and row["accepted"]]


@asynccontextmanager
async def staged(study, webhook=False, keeps_commands=True, **settings):
    async with Telegram().running() as telegram:
        telegram.keeps_commands = keeps_commands
        # Left by some earlier program with this token, and in force until the bot asks for something else.
        telegram.allowed = ["poll"]
        [bot] = (
            BotProcess.webhooks(1, study, telegram, **settings)
            if webhook
            else [BotProcess(study, telegram, **settings)]
        )
        async with bot:
            yield Scene(telegram, bot)
