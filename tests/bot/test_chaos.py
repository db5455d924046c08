"""Sixty people in two channels, double taps, failing calls and kill -9: the export must equal the first taps."""

import asyncio
from collections import Counter

import pytest

from tests.support.chaos import chaos
from tests.support.export import exported_answers, rows, tapped_answers
from tests.support.process import BotProcess
from tests.support.telegram.server import Telegram


@pytest.mark.slow
@pytest.mark.parametrize("deployment", ["SQLite by polling", "PostgreSQL with two webhook processes"])
async def test_everyone_finishes_and_the_export_equals_their_first_taps(deployment, sample_study, request):
    async with Telegram().running() as telegram:
        if deployment.startswith("SQLite"):
            bots = [BotProcess.for_browsers(sample_study, telegram)]
        else:
            database = request.getfixturevalue("postgres_url")
            bots = BotProcess.webhooks(2, sample_study, telegram, browsers=True, DATABASE_URL=database)
        async with asyncio.timeout(300):
            outcome = await chaos(telegram, bots, volunteers=60, articles=1, taps_per_kill=250, seed=1)

    assert not telegram.lost
    export = await bots[0].export()
    assert exported_answers(export) == tapped_answers(outcome.volunteers)
    assert [trial["status"] for trial in rows(export, "trials")] == ["complete"] * 60
    assert Counter(trial["channel"] for trial in rows(export, "trials")) == {"telegram": 30, "browser": 30}
    assert sum(person.nudges for person in outcome.volunteers[1::2]) >= 30
    assert not any(person.dead_ends for person in outcome.volunteers)
    assert outcome.kills >= 3
    assert outcome.failed_calls >= 50
    assert not telegram.misuse()
    for bot in bots:
        assert "Traceback" not in bot.log
        assert telegram.token.partition(":")[2] not in bot.log
