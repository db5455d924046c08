import shutil

from tests.support.browser import WebVolunteer
from tests.support.export import rows
from tests.support.process import BotProcess


async def test_on_heroku_a_restore_brings_back_nobody_who_withdrew(sample_study, postgres_url, tmp_path):
    bot = BotProcess.for_browsers(sample_study, DATABASE_URL=postgres_url, DYNO="web.1")
    laptop = BotProcess(shutil.copytree(sample_study, tmp_path / "clone"), DATABASE_URL=postgres_url)
    async with bot:
        leaving, staying = WebVolunteer(bot.address), WebVolunteer(bot.address)
        for person in (leaving, staying):
            await person.begin()
            await person.press("I agree")
        await laptop.command("backup", tmp_path / "monday.db")
        await leaving.follow("Withdraw")
        await leaving.press(leaving.last[0].buttons[0][0])
        (sample_study / "responses.db-erased").unlink()
        assert "People erased again: 1." in await laptop.command("restore", tmp_path / "monday.db")
        assert await bot.exit_code() == 1 and "restored from a backup" in bot.log
    async with bot:
        screen = staying.last[0]
        assert (await staying.go()).screen == screen
        assert len(rows(await bot.export(), "participants")) == 1
