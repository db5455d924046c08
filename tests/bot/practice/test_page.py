"""The practice chat's page, with stock python-telegram-bot in the part of the bot."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web
from playwright.async_api import expect
from telegram import Bot, InlineKeyboardButton, InlineKeyboardMarkup, MessageEntity
from telegram.error import BadRequest
from yarl import URL

from bot.practice.api import BotApi
from bot.practice.page import add_page
from bot.telegram.api import Transport
from surveys.study.design import Design
from tests.support.chromium import phone
from tests.support.http import listening

slow = pytest.mark.slow
KEYBOARD = InlineKeyboardMarkup([[InlineKeyboardButton("Accept", callback_data="yes", style="success")]])


@asynccontextmanager
async def practice_chat(title, port=0, sources=()):
    chats, app = BotApi(title), web.Application()
    add_page(app, chats, Design.model_validate({"title": title, "sources": sources}))
    transport = Transport(chats.respond)
    async with listening(app, port) as url, Bot(chats.token, request=transport, get_updates_request=transport) as bot:
        yield SimpleNamespace(url=f"{url}/", bot=bot)


@pytest.fixture
async def practice():
    async with practice_chat("News <b>study</b>") as practice:
        yield practice


@pytest.fixture
def bot(practice):
    return practice.bot


async def next_update(bot):
    [update] = await bot.get_updates(timeout=20)
    await bot.get_updates(offset=update.update_id + 1)
    return update


async def started(page, url, bot):
    await page.goto(url)
    await page.get_by_role("button", name="Start", exact=True).click()
    return (await next_update(bot)).message


@pytest.mark.parametrize("path", ["", "chat/7"])
@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example", "Origin": "http://localhost.other.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
async def test_other_origins_and_hosts_are_refused(practice, path, headers):
    url = practice.url + path
    async with aiohttp.request("GET", url, headers=headers) as reply:
        assert reply.status == 403


async def test_an_edit_that_changes_nothing_is_refused_as_telegram_does(bot):
    message = await bot.send_message(7, "A sentence.", reply_markup=KEYBOARD)
    edited = await message.edit_reply_markup(None)
    assert (edited.text, edited.reply_markup) == ("A sentence.", None)
    with pytest.raises(BadRequest, match="not modified"):
        await message.edit_text("A sentence.")


@slow
async def test_the_page_shows_text_as_text_and_a_tap_spins_until_it_is_answered(practice, bot):
    text = "😀 Bold <img src=x onerror=alert(1)> & *stars* and/or /help https://news.example/a_b."
    async with phone() as page:
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        start = await started(page, practice.url, bot)
        await expect(page.locator("h1")).to_have_text("News <b>study</b>")
        await expect(page.get_by_text("Practice chat")).to_be_visible()

        bold = MessageEntity("bold", offset=3, length=4)
        message = await bot.send_message(start.chat_id, text, entities=[bold], reply_markup=KEYBOARD)
        bubble = page.locator(".bubble").last
        await expect(bubble).to_contain_text(text)
        await expect(bubble.locator(".bold")).to_have_text("Bold")
        await expect(bubble.locator("a")).to_have_text(["/help", "https://news.example/a_b"])

        button = page.locator("button.success")
        await button.click()
        tap = (await next_update(bot)).callback_query
        assert (tap.data, tap.message.message_id) == ("yes", message.message_id)
        await expect(button).to_have_attribute("aria-busy", "true")
        await tap.answer("Noted")
        await expect(page.get_by_role("status")).to_have_text("Noted")
        await expect(button).not_to_have_attribute("aria-busy", "true")

        await message.edit_text("Answered")
        await expect(bubble).to_contain_text("Answered")
        await expect(button).to_have_count(0)
        assert all(url.startswith(practice.url) for url in requested)


@slow
async def test_commands_can_be_typed_tapped_or_picked_from_the_menu(practice, bot):
    await bot.set_my_commands([("privacy", "What is stored")])
    async with phone() as page:
        start = await started(page, practice.url, bot)
        await bot.send_message(start.chat_id, "See /help.")
        await page.get_by_role("link", name="/help").click()
        assert (await next_update(bot)).message.text == "/help"
        await page.get_by_role("button", name="Menu").click()
        await page.get_by_role("button", name="What is stored").click()
        assert (await next_update(bot)).message.text == "/privacy"
        await page.get_by_label("Message").fill("/withdraw")
        await page.keyboard.press("Enter")
        typed = (await next_update(bot)).message
        assert typed.parse_entity(typed.entities[0]) == "/withdraw"


@slow
async def test_a_reload_keeps_the_chat_and_so_does_a_slip_on_new_volunteer(practice, bot):
    async with phone() as page:
        first = await started(page, f"{practice.url}?start=poster", bot)
        assert first.text == "/start poster"
        await bot.send_message(first.chat_id, "Welcome")
        await page.reload()
        await expect(page.locator(".bubble")).to_contain_text(["/start poster", "Welcome"])
        assert not await bot.get_updates()

        await page.get_by_role("button", name="New volunteer").click()
        await page.keyboard.press("Enter")
        await page.reload()
        await expect(page.locator(".bubble")).to_have_count(2)

        await page.get_by_role("button", name="New volunteer").click()
        await page.get_by_role("button", name="Start afresh").click()
        await page.get_by_role("button", name="Start", exact=True).click()
        assert (await next_update(bot)).message.chat_id != first.chat_id
        await expect(page.locator(".bubble")).to_have_count(1)


@slow
async def test_an_open_page_is_the_same_person_after_a_restart():
    port, updates = 0, []
    async with phone() as page:
        for _ in range(2):
            async with practice_chat("Study", port) as practice:
                if not port:
                    await page.goto(practice.url)
                port = URL(practice.url).port
                await page.get_by_role("button", name="Start", exact=True).click()
                updates.append(await next_update(practice.bot))
            await expect(page.get_by_text("waiting for the bot")).to_be_visible()
        async with practice_chat("Study") as elsewhere:
            moved = await started(page, elsewhere.url, elsewhere.bot)
    assert updates[0].message.chat_id == updates[1].message.chat_id == moved.chat_id
    assert updates[0].update_id != updates[1].update_id


@slow
async def test_a_new_volunteer_can_arrive_by_any_source():
    sources = [{"name": "poster"}, {"name": "prolific", "link": "p", "needs_id": True}]
    async with practice_chat("Study", sources=sources) as practice, phone() as page:
        await page.goto(practice.url)
        await expect(page.get_by_text("To preview a source")).to_be_visible()
        for source, sent in [("prolific", "/start p_abc1"), ("poster", "/start poster"), ("no link", "/start")]:
            await page.get_by_role("button", name="New volunteer").click()
            await page.get_by_label("Arrives by").select_option(label=source)
            if source == "prolific":
                await page.get_by_label("With the id").fill("abc1")
            async with page.expect_navigation():
                await page.get_by_role("button", name="Start afresh").click()
            await page.get_by_role("button", name="Start", exact=True).click()
            assert (await next_update(practice.bot)).message.text == sent


@slow
async def test_a_sentence_and_its_buttons_are_in_view_however_the_phone_is_turned(practice, bot):
    rows = [[InlineKeyboardButton(label, callback_data=label) for label in row] for row in (["No", "Yes"], ["Stop"])]
    async with phone() as page:
        start = await started(page, practice.url, bot)
        for _ in range(4):
            await bot.send_message(
                start.chat_id, "A long sentence goes on. " * 10, reply_markup=InlineKeyboardMarkup(rows)
            )
        await expect(page.locator(".message")).to_have_count(5)
        for width, height in [(844, 390), (568, 320), (320, 568), (1280, 720)]:
            await page.set_viewport_size({"width": width, "height": height})
            await expect(page.locator(".message").last).to_be_in_viewport(ratio=0.99)


@slow
async def test_typing_shows_until_the_next_message_and_a_code_can_be_copied(practice, bot):
    link = InlineKeyboardButton("Return", url=f"{practice.url}done?cc=1")
    async with phone() as page:
        await page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        start = await started(page, practice.url, bot)
        await bot.send_chat_action(start.chat_id, "typing")
        await expect(page.locator("#status")).to_have_text("typing…")
        code, buttons = [MessageEntity("code", offset=5, length=2)], InlineKeyboardMarkup([[link]])
        await bot.send_message(start.chat_id, "Code C0", entities=code, reply_markup=buttons)
        await expect(page.locator("#status")).to_have_text("bot", timeout=3000)
        await page.locator(".code").click()
        assert await page.evaluate("navigator.clipboard.readText()") == "C0"
        await expect(page.get_by_role("link", name="Return")).to_have_attribute("href", link.url)
