"""`python -m bot` with no token: where it listens, what it says, and what a volunteer sees."""

import re
import socket

import aiohttp
import psutil
import pytest
from playwright.async_api import expect

from surveys.study.wording import Wording
from tests.support.chromium import phone
from tests.support.export import rows
from tests.support.process import BotProcess
from tests.support.studies import arabic_study, slow_study
from tests.support.telegram.clock import ManualClock

pytestmark = pytest.mark.slow


async def test_a_busy_port_is_named_and_the_next_is_on_loopback_with_a_link_for_each_source(sample_study):
    with (sample_study / "study.toml").open("a") as design:
        design.write('\n[[sources]]\nname = "prolific"\nlink = "p"\nneeds_id = true\n')
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = taken.getsockname()[1]
        async with BotProcess(sample_study, PORT=busy) as bot:
            port = int(re.search(rf"Port {busy} is busy.* Using (\d+) instead", bot.log)[1])
            sockets = psutil.Process(bot.process.pid).net_connections()
            assert [tuple(s.laddr) for s in sockets if s.status == "LISTEN"] == [("127.0.0.1", port)]
            assert f"prolific: http://127.0.0.1:{port}/?start=p " in bot.log
            assert "`open`, `cap` and `require_link`" in bot.log
            async with aiohttp.request("GET", f"http://127.0.0.1:{port}/health") as reply:
                assert await reply.text() == "ok\n"


async def opened(page, bot, payload=""):
    await page.goto(re.search(r"http://\S+", bot.log)[0] + payload)
    await page.get_by_role("button", name="Start", exact=True).click()


async def go_on_to(page, text, clock=None):
    """Take the first button of each screen, up to the one that has this text."""
    newest = page.locator(".message:not(.mine)").last
    while text not in await newest.inner_text():
        if clock:
            clock.advance(0.5)
        count = await page.locator(".message").count()
        await newest.locator("button").first.click()
        await expect(page.locator(".message")).to_have_count(count + 1)
    return newest


async def left_to_right(element, *words):
    """Whether these words of the element are drawn in this order from the left."""
    script = """(element, words) => words.map((word) => {
        const nodes = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), range = new Range();
        while (nodes.nextNode() && !nodes.currentNode.data.includes(word));
        const at = nodes.currentNode.data.indexOf(word);
        range.setStart(nodes.currentNode, at);
        range.setEnd(nodes.currentNode, at + word.length);
        return range.getBoundingClientRect().x;
    })"""
    places = await element.evaluate(script, list(words))
    return places == sorted(set(places))


async def test_arabic_is_drawn_from_the_right_but_for_its_code_and_commands(tmp_path):
    async with BotProcess(arabic_study(tmp_path / "study"), PORT=0) as bot, phone() as page:
        await opened(page, bot, "?start=paid")
        assert await left_to_right(page.get_by_role("button", name="أوافق"), "أوافق", "OK")
        sentence = await go_on_to(page, "NASA")
        assert await left_to_right(sentence, "مسبارا", "تطلق", "NASA")
        assert await left_to_right(sentence.locator(".success"), "يهمني", "هذا", "👍")
        last = await go_on_to(page, "4821-7730")
        assert await left_to_right(last, "4821", "7730", "رمز")
        assert await left_to_right(last, "يمحو", "/", "withdraw")
        await expect(last.get_by_role("link", name="Prolific")).to_have_attribute("href", re.compile("cc=4821-7730$"))


async def test_a_slow_plug_in_shows_as_typing(tmp_path):
    async with BotProcess(slow_study(tmp_path / "study", gate := tmp_path / "gate"), PORT=0) as bot, phone() as page:
        await opened(page, bot)
        sentence = await go_on_to(page, "One comes first.")
        gate.touch()
        await sentence.locator(".success").click()
        await expect(page.locator("#status")).to_have_text("typing…")
        gate.unlink()
        await expect(sentence).to_contain_text("Two is next.")
        await expect(page.locator("#status")).to_have_text("bot")


async def test_a_double_click_on_a_menu_entry_answers_nothing(tmp_path):
    study = slow_study(tmp_path / "study", tmp_path / "gate")
    clock = ManualClock(tmp_path / "clock")
    async with BotProcess(study, PORT=0, HARE_DEBOUNCE=None, **clock.settings) as bot, phone() as page:
        await opened(page, bot)
        sentence = await go_on_to(page, "One comes first.", clock=clock)
        clock.advance(0.5)
        box = await sentence.locator(".success").bounding_box()
        await page.get_by_role("button", name="Menu").click()
        twice = "({ x, y }) => [1, 2].forEach(() => document.elementFromPoint(x + 20, y + 20).click())"
        await page.evaluate(twice, box)
        await expect(page.locator("#toast")).to_have_text(Wording().too_fast)
        assert not any(row["accepted"] for row in rows(await bot.export("--pilot"), "sentences"))
