from aiohttp import web

from bot.browser import channel
from bot.browser.channel import Browser
from bot.browser.site import Site
from surveys.conversation.states import Cohort
from surveys.store.database import open_database
from tests.support.browser import WebVolunteer
from tests.support.http import listening
from tests.support.people import Run


async def test_past_the_limit_newcomers_wait_their_turn_and_readers_go_on(sample_study, monkeypatch, caplog):
    now = 0.0
    monkeypatch.setattr(channel, "monotonic", lambda: now)
    monkeypatch.setattr(channel, "ENROLMENTS_PER_HOUR", 2)
    async with open_database(sample_study / "responses.db") as database:
        run, app = await Run(database, sample_study).restart(), web.Application()
        Browser(await run.event_queue(), Site("http://127.0.0.1", b"key", Cohort.REAL), 0).add_routes(app)
        async with listening(app) as address:
            first, second, third = people = [WebVolunteer(address) for _ in range(3)]
            for person in people:
                await person.go()
                await person.press("I agree")
            assert [person.page.status for person in people] == [200, 200, 429]
            assert caplog.text.count("2 enrolments an hour is reached") == 1
            assert (await first.reach("read")).kind == (await second.reach("read")).kind
            now += 1800
            await third.follow("Back to the study")
            assert (await third.press("I agree")).labels == ["Got it"]
        await run.close()
