"""The webhook: its guards, when it answers 200, and several processes on one PostgreSQL database."""

import asyncio
import io
import json
import math
import sys
from contextlib import asynccontextmanager

import aiohttp
import pytest
import pytest_asyncio

from surveys.study.folder import create_study
from tests.support.process import BotProcess, free_port, until
from tests.support.telegram import faults
from tests.support.telegram.scene import Scene, staged
from tests.support.telegram.server import Telegram
from tests.support.telegram.webhook import SECRET_HEADER

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.slow]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def scene(tmp_path_factory, postgres):
    study = tmp_path_factory.mktemp("webhook") / "study"
    create_study(study, sample=True)
    async with staged(study, webhook=True, DATABASE_URL=postgres.new_database()) as scene:
        yield scene


@asynccontextmanager
async def two_processes(study, database):
    """A scene with the first as its bot, and the second."""
    async with Telegram().running() as telegram:
        first, second = BotProcess.webhooks(2, study, telegram, DATABASE_URL=database)
        async with first, second:
            yield Scene(telegram, first), second


async def post(scene, body, headers=None):
    webhook = scene.telegram.webhook
    headers = webhook.headers if headers is None else headers
    async with aiohttp.request("POST", webhook.url, data=io.BytesIO(body), headers=headers) as reply:
        return reply.status


def tap(scene, person, data):
    """The update that a tap would make, without Telegram delivering it."""
    query = {"id": "0", "from": scene.telegram.profile(person.id), "message": person.last[1], "data": data}
    return json.dumps({"update_id": 1, "callback_query": query}).encode()


async def test_only_a_post_with_the_secret_and_of_a_sane_size_is_taken(scene):
    person = await scene.reader()
    rejection = tap(scene, person, dict(person.last[0].buttons)["Reject"])
    secret = scene.telegram.webhook.headers[SECRET_HEADER]
    for headers in [{}, *({SECRET_HEADER: wrong} for wrong in ("", secret[:-1], f"{secret}0", "é"))]:
        assert await post(scene, rejection, headers) == 403
    assert await post(scene, rejection + b" " * 2**20) == 413
    await person.press("Accept")
    await scene.assert_recorded(person)
    assert secret not in scene.bot.log


async def test_what_can_never_be_processed_gets_200_so_that_it_is_not_sent_again(scene):
    person = await scene.reader()
    invented = [tap(scene, person, data) for data in ("\0:\0", "\ud800:a", "1.\0:y")]
    for body in [b"", b"{", b"\xff", b"[]", b"null", b"{}", b"[" * 100_000, b'{"message": 5}', *invented]:
        assert await post(scene, body) == 200
    assert (await person.press("Accept")).kind == "read"
    assert "Traceback" not in scene.bot.log


async def test_a_tap_and_a_command_may_race(scene):
    person = await scene.reader()
    for _ in range(4):
        person.say("/start")
        await person.press("Accept")
    await scene.assert_recorded(person)


async def test_while_postgresql_is_gone_there_is_no_200_and_then_all_goes_on(scene, postgres):
    person = await scene.reader()
    await scene.confirmed()
    assert (await scene.bot.health())[0] == 200
    await asyncio.to_thread(postgres.stop)
    try:
        person.tap("Accept")
        await until(lambda: "Nothing is confirmed" in scene.bot.log)
        assert (await scene.bot.health())[0] == 503
        assert scene.telegram.pending == 1
    finally:
        await asyncio.to_thread(postgres.start)
    await person.question()
    await person.press("Reject")
    assert (await scene.bot.health())[0] == 200
    await scene.assert_recorded(person)


async def test_polling_takes_over_a_live_webhook_only_when_told_to(sample_study):
    async with staged(sample_study, webhook=True) as scene:
        laptop = BotProcess(sample_study, scene.telegram)
        await laptop.launch()
        assert await laptop.exit_code() == 1
        assert "--take-over" in laptop.log
        assert scene.telegram.webhook
        person = await scene.reader()

        await scene.confirmed()
        await scene.bot.kill()
        person.tap("Accept")
        try:
            await laptop.launch("--take-over")
            await person.question(within=60)
            await scene.assert_recorded(person)
        finally:
            await laptop.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
async def test_two_processes_serve_one_reader_in_turn_and_one_can_leave(sample_study, postgres_url):
    async with two_processes(sample_study, postgres_url) as (scene, second):
        person = await scene.reader()
        for label in ("Accept", "Reject", "Accept"):
            await person.press(label)
        assert len(set(person.texts)) == len(person.texts)
        assert await second.stop() == 0
        assert scene.telegram.webhook
        await person.take_part()
        await scene.assert_recorded(person)


async def test_a_first_tap_straight_after_45_repeats_is_never_lost(sample_study, postgres_url):
    async with two_processes(sample_study, postgres_url) as (scene, _):
        person = await scene.reader()
        person.articles = math.inf
        for _ in range(20):
            label = person.choose(person.last[0])
            for _ in range(46):
                person.tap(label)
            await person.question()
        await scene.assert_recorded(person)


async def test_if_one_is_killed_just_after_its_commit_the_other_sends_the_screen(sample_study, postgres_url):
    async with two_processes(sample_study, postgres_url) as (scene, doomed):
        person, telegram, hold = await scene.reader(), scene.telegram, faults.Hold()
        await scene.confirmed()
        both, telegram.ports = telegram.ports, [doomed.settings["PORT"]]
        telegram.inject(hold, "sendMessage")
        person.tap("Accept")
        await hold.reached.wait()
        telegram.ports = both
        await doomed.kill()
        assert (await person.question()).kind == "read"
        await person.press("Reject")
        assert [bool(row["seconds"]) for row in await scene.assert_recorded(person)] == [True, False]


async def test_a_wrong_address_shows_in_the_log_and_health_until_deliveries_work(sample_study):
    async with staged(sample_study, webhook=True) as scene:
        right, scene.telegram.ports = scene.telegram.ports, [free_port()]
        person = scene.volunteer()
        person.say("/start")
        await until(lambda: "Telegram cannot deliver to the webhook" in scene.bot.log)
        status, text = await scene.bot.health()
        assert (status, "502 Bad Gateway" in text) == (503, True)
        scene.telegram.ports = right
        await person.look()
        await until(lambda: "The webhook works again" in scene.bot.log)
        assert await scene.bot.health() == (200, "ok\n")

        await scene.telegram.delete_webhook({})
        await until(lambda: "The webhook is lost" in scene.bot.log)
        assert (await scene.bot.health())[0] == 503


@pytest.mark.parametrize("method", ["getMe", "setWebhook"])
async def test_a_429_at_start_is_logged_and_volunteers_are_served_meanwhile(sample_study, method):
    async with staged(sample_study, webhook=True) as scene:
        person = await scene.reader()
        await scene.bot.kill()
        scene.telegram.inject(faults.flood_wait(600), method)
        await scene.bot.launch()
        await until(lambda: f"429 on {method}" in scene.bot.log)
        assert await scene.bot.health() == (503, "Waiting for Telegram, to start.\n")
        assert (await person.press("Accept")).kind == "read"
