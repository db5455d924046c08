"""The tests' Telegram is only worth having if it refuses what the real one refuses."""

import asyncio

import pytest
from aiohttp import web
from telegram import Bot, InlineKeyboardButton, InlineKeyboardMarkup
from telegram.error import BadRequest, Conflict, Forbidden, RetryAfter

from bot.practice.api import Refusal
from tests.support.http import listening
from tests.support.process import until
from tests.support.telegram.server import Allowance, Telegram
from tests.support.telegram.webhook import SECRET_HEADER


@pytest.fixture
async def telegram():
    async with Telegram().running() as telegram:
        yield telegram


@pytest.fixture
async def bot(telegram):
    async with Bot(telegram.token, base_url=f"{telegram.url}/bot") as bot:
        yield bot


def keyboard(data):
    return InlineKeyboardMarkup([[InlineKeyboardButton("Go", callback_data=data)]])


async def test_limits_hold_at_their_edges(telegram, bot):
    telegram.say(1, "hello")
    await bot.send_message(1, "a" * 4096, reply_markup=keyboard("é" * 32))
    for chat, text, data in [(1, "a" * 4097, "x"), (1, " \n", "x"), (1, "a", "é" * 33), (2, "a", "x")]:
        with pytest.raises(BadRequest):
            await bot.send_message(chat, text, reply_markup=keyboard(data))
    assert len(telegram.misuse()) == 4


@pytest.mark.filterwarnings("ignore:.*retry_after")
async def test_sends_and_edits_share_a_chats_allowance_and_a_block_forbids_both(telegram, bot):
    telegram.allowance = Allowance(rate=0.01, burst=1)
    telegram.say(1, "hello")
    telegram.say(2, "hello")
    message = await bot.send_message(1, "a")
    with pytest.raises(RetryAfter):
        await message.edit_text("b")
    await bot.send_message(2, "a")
    telegram.block(2)
    with pytest.raises(Forbidden):
        await bot.send_message(2, "b")


async def test_updates_stay_until_confirmed_but_a_tap_only_for_150_seconds(telegram, bot):
    query = telegram.tap(1, telegram.say(1, "hello"), "x")
    assert len(await bot.get_updates(offset=10**6)) == 2
    telegram.skipped += 151
    [update] = await bot.get_updates()
    with pytest.raises(BadRequest, match="too old"):
        await bot.answer_callback_query(query)
    assert not await bot.get_updates(offset=update.update_id + 1)


async def test_a_second_poller_displaces_the_first(telegram, bot):
    first = asyncio.create_task(bot.get_updates(timeout=20))
    await until(lambda: telegram.poller)
    async with Bot(telegram.token, base_url=f"{telegram.url}/bot") as rival:
        await rival.get_updates()
        assert not first.done()
        await rival.get_updates(timeout=1)
    with pytest.raises(Conflict):
        await first


async def test_a_409_that_soon_follows_another_is_held_for_3_seconds(telegram, monkeypatch):
    holds = []

    async def sleep(seconds):
        holds.append((now, seconds))

    monkeypatch.setattr(asyncio, "sleep", sleep)
    for now in (0, 2.9, 3, 4):
        telegram.now = lambda now=now: now
        with pytest.raises(Refusal):
            await telegram.fail_with_conflict("Conflict")
    assert holds == [(2.9, 3), (4, 3)]


async def test_a_failing_tap_is_retried_and_holds_up_those_behind_it(telegram, bot):
    seen = []

    async def receive(request):
        seen.append(((await request.json())["callback_query"]["data"], request.headers[SECRET_HEADER]))
        return web.Response(status=500 if len(seen) == 1 else 200)

    app = web.Application()
    app.router.add_post("/", receive)
    async with listening(app) as url:
        await bot.set_webhook(url, secret_token="key", allowed_updates=["callback_query"])
        message = telegram.say(1, "not subscribed to")
        telegram.tap(1, message, "first")
        telegram.tap(1, message, "second")
        await until(lambda: not telegram.pending)
    assert seen == [("first", "key"), ("first", "key"), ("second", "key")]
    with pytest.raises(Conflict):
        await bot.get_updates()
