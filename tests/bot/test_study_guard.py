"""One database serves one study, also where there is no bot to tell studies apart."""

import shutil
from dataclasses import replace

import pytest
from sqlalchemy import delete

from bot.settings import Settings
from bot.study_guard import StudyGuard
from hare_core.errors import InputError
from surveys.store import schema, study_ownership
from surveys.store.database import open_database
from surveys.study.version import load_study
from tests.support.browser import WebVolunteer
from tests.support.people import Run
from tests.support.process import BotProcess

ELSEWHERE = {"WEB_URL": "https://other.example.org"}
HEROKU = {"DYNO": "web.1"}


@pytest.fixture
async def start(sample_study):
    """Starts a study, by its edits and settings, on a database that has a volunteer. Returns whether it may serve."""
    sample = load_study(sample_study)

    async def start(title="First", edited=True, other_articles=False, **settings):
        texts = {f"other-{name}" if other_articles else name: text for name, text in sample.articles.items()}
        design = sample.design.model_copy(update={"title": title})
        study = replace(sample, version=f"{title} {edited} {other_articles}", design=design, articles=texts)
        usual = {"HARE_STUDY": "study", "WEB_URL": "https://example.org", "DATABASE_URL": "postgresql://"}
        guard = StudyGuard(database, Settings(**usual | settings), study, take_over=False)
        try:
            await guard.refuse_other_study()
        except InputError as error:
            assert "another study, “First”" in str(error)
            assert ("`heroku run -- hare --take-over`" if "DYNO" in settings else "`hare --take-over`") in str(error)
            return False
        await guard.record_version()
        return True

    async with open_database(sample_study / "responses.db") as database:
        await (await Run(database, sample_study).restart()).joined()
        start.database = database
        yield start


@pytest.mark.parametrize(
    ("first", "second", "starts"),
    [
        pytest.param({}, {"edited": False}, True, id="restart"),
        pytest.param({}, {"title": "New", **ELSEWHERE}, True, id="new title and address"),
        pytest.param({}, {"other_articles": True}, True, id="new articles"),
        pytest.param({}, {"HARE_STUDY": "release2"}, True, id="deployed to a new folder"),
        pytest.param({}, {"edited": False, **HEROKU, **ELSEWHERE}, True, id="moved unchanged"),
        pytest.param(HEROKU, {"title": "New", "HARE_STUDY": "build2", **HEROKU}, True, id="pushed to Heroku again"),
        pytest.param({"DATABASE_URL": ""}, {"DATABASE_URL": "", "HARE_STUDY": "b", **ELSEWHERE}, True, id="SQLite"),
        pytest.param({}, {"title": "New", "HARE_STUDY": "b", "WEB_URL": ""}, True, id="practice chat"),
        pytest.param({}, {"HARE_STUDY": "b", **ELSEWHERE}, False, id="an edited copy with the same title"),
        pytest.param({}, {"HARE_STUDY": "b", "title": "Second"}, False, id="the next study at one address"),
        pytest.param({}, {"title": "Second", "other_articles": True}, False, id="the next study in one folder"),
        pytest.param(HEROKU, {**HEROKU, **ELSEWHERE}, False, id="another Heroku app"),
        pytest.param({}, {"HARE_STUDY": "b", "WEB_URL": "", "TELEGRAM_BOT_TOKEN": "1:a"}, False, id="a bot's study"),
    ],
)
async def test_an_edit_starts_and_another_study_is_refused(start, first, second, starts):
    assert await start(edited=False, **first)
    assert await start(**second) == starts


async def test_a_database_from_before_the_record_starts_after_an_edit_but_not_for_a_wholly_other_study(start):
    assert await start(edited=False)
    forget = delete(schema.meta).where(schema.meta.c.key == study_ownership.META_KEY)
    await start.database.write(lambda connection: connection.execute(forget))
    assert not await start(title="Second", other_articles=True)
    assert await start(title="New", HARE_STUDY="moved", **ELSEWHERE)


async def test_a_second_study_is_refused_until_it_takes_over_and_then_the_first_stops(sample_study, postgres_url):
    other = shutil.copytree(sample_study, sample_study.with_name("other"))
    (other / "study.toml").write_text('title = "Second"')
    second = BotProcess.for_browsers(other, DATABASE_URL=postgres_url)
    async with BotProcess.for_browsers(sample_study, DATABASE_URL=postgres_url) as first:
        assert "belongs to another study" in await second.refusal()
        async with BotProcess.for_browsers(sample_study, DATABASE_URL=postgres_url) as overlap:
            assert "has changed" not in overlap.log
        await (person := WebVolunteer(first.address)).begin()
        await person.press("I agree")
        try:
            await second.start("--take-over")
            assert await first.exit_code() == 1 and "taken it over" in first.log
            assert "“Second”" in await first.refusal()
        finally:
            await second.kill()


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
async def test_an_encoding_that_cannot_hold_every_character_is_refused(sample_study, postgres, encoding):
    address = postgres.new_database("--encoding", encoding, "--template", "template0")
    said = await BotProcess.for_browsers(sample_study, DATABASE_URL=address).refusal()
    assert encoding in said and "UTF8" in said
