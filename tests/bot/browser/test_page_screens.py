"""Each kind of screen in each browser engine, on the smallest phone: its layout, and what is typed into it."""

from itertools import pairwise

import pytest

from tests.support.export import rows
from tests.support.studies import ARABIC_SENTENCES, SENTENCES

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="session")]

EVERY_SCREEN = """
language = "{}"
show_context = true
arms = [{{ model = "control" }}]
ratings = [
    {{ name = "interest", text = "Interesting?", low = "not at all", high = "extremely so", start = 0, points = 11 }},
    {{ name = "ease", text = "How easy?", low = "very hard", high = "very easy", points = 7 }},
]
choices = [{{ name = "fluency", text = "How well do you read?", options = ["Well", "Badly"] }}]
comments = [{{ name = "remarks", text = "Remarks?", when = "end" }}]
sources = [{{ name = "p", completion_code = "4821-7730", completion_url = "https://p.example/" }}]
"""
COMMENT_FIRST = """
arms = [{ model = "control" }]
comments = [{ name = "hopes", text = "Hopes?", when = "start" }, { name = "fears", text = "Fears?", when = "start" }]
sources = [{ name = "p", needs_id = true, completion_code = "4821-7730" }]
"""
CHECK_AND_CHOICE = """
arms = [{ model = "control" }]
choose_from = 2
[comprehension]
text = "What does Reject mean?"
options = ["It is false", "I could skip it"]
correct = "I could skip it"
"""
LONG_TITLE = f"The council of Llanfair{'pwllgwyngyll' * 4} meets again about the harbour wall, and decides nothing"
CONTROLS = "all('a, button, input:not([type=hidden]), textarea').map((e) => e.getBoundingClientRect().toJSON())"
TYPED = "one('[name=text]').value"


async def check_layout(tab, is_right_to_left):
    """Nothing is wider than the screen, the header is one line, and Tab moves in the order of reading."""
    assert await tab.value("document.documentElement.scrollWidth <= innerWidth")
    assert await tab.value("new Set(all('nav a').map((link) => link.offsetTop)).size") == 1
    boxes = await tab.value(CONTROLS)
    assert all(box["left"] >= 0 and box["right"] <= 320 for box in boxes)
    for before, after in pairwise(boxes):
        is_beside = after["right"] <= before["left"] + 1 if is_right_to_left else after["left"] >= before["right"] - 1
        assert after["top"] >= before["bottom"] - 1 or (is_beside and after["bottom"] > before["top"])


async def check_scale(tab, is_right_to_left):
    """The points are one row of equal buttons, and each end's label is under its own end."""
    points = await tab.value("all('button').map((button) => button.getBoundingClientRect().toJSON())")
    widths = [point["width"] for point in points]
    assert len({point["top"] for point in points}) == 1
    assert 24 <= min(widths) > max(widths) - 1
    low, high = await tab.value("all('.ends bdi').map((label) => label.getBoundingClientRect().toJSON())")
    start, end = ("right", "left") if is_right_to_left else ("left", "right")
    assert (low[start], high[end]) == pytest.approx((points[0][start], points[-1][end]), abs=5)
    assert low["width"] < 150 > high["width"]


@pytest.mark.parametrize("language", ["en", "ar"])
async def test_every_screen_fits_reads_in_order_and_is_not_translated(visit, site_for, language):
    is_right_to_left = language == "ar"
    sentences = ARABIC_SENTENCES if is_right_to_left else SENTENCES
    tab = await visit(await site_for(EVERY_SCREEN.format(language), sentences, language), "?start=p")
    assert await tab.value("one('h1').translate")
    labels = ["I agree", "Got it", "Well", "Start reading", "Reject", "Stop", "10", "7", "Continue"]
    for label in [*labels, "Accept", "Accept", "Accept", "Skip"]:
        await check_layout(tab, is_right_to_left)
        if label.isdigit():
            await check_scale(tab, is_right_to_left)
        if label in ("Accept", "Reject"):
            assert await tab.value("box('[value=reject]').right <= box('[value=accept]').left")
        await tab.press(label)
        assert not await tab.value("all('main *').some((element) => element.translate)")
    assert await tab.texts("code") == ["4821-7730"]
    assert await tab.is_in_view("code")
    assert await tab.is_in_view('[href="https://p.example/"]')
    for label in ("Help", "Privacy", "Clear this computer", "Withdraw"):
        await check_layout(tab, is_right_to_left)
        await tab.press(label)
    await check_layout(tab, is_right_to_left)


async def test_a_second_try_is_in_view_and_long_titles_fit_their_buttons(visit, site_for):
    tab = await visit(await site_for(CHECK_AND_CHOICE, SENTENCES, count=2, title=LONG_TITLE))
    await tab.press("I agree", "Got it", "It is false")
    await tab.shows("not quite right", "h1")
    await tab.shows("one sentence at a time", ".reminder")
    assert await tab.is_in_view("form")
    await tab.press("I could skip it")
    assert await tab.texts("button") == [LONG_TITLE] * 2
    assert await tab.value("all('button').every((b) => !b.translate && b.scrollWidth <= b.clientWidth)")
    await check_layout(tab, is_right_to_left=False)


async def test_two_people_who_use_one_tab_each_find_only_their_own_draft(visit, site_for, request):
    # The engines share the study, so each needs recruiting ids of its own.
    engine = request.node.callspec.id
    tab = await visit(await site_for(COMMENT_FIRST, SENTENCES))
    for name in ("ada", "bob"):
        await tab.open(f"?start=p_{name}-{engine}")
        await tab.press("I agree", "Got it")
        assert await tab.value(TYPED) == ""
        await tab.type(name)
    await tab.open(f"?start=p_ada-{engine}")
    assert await tab.value(TYPED) == "ada"


async def test_a_comment_survives_reload_the_help_and_sending_while_offline(visit, site_for):
    tab = await visit(await site_for(COMMENT_FIRST, SENTENCES))
    await tab.press("I agree", "Got it")
    await tab.type("so far")
    await tab.reload()
    await tab.until(TYPED, "so far")
    await tab.press("Help", "Back to the study")
    await tab.until(TYPED, "so far")

    tab.site.fault = "offline"
    await tab.click("Send")
    await tab.shows("Not saved yet", "#status")
    await tab.reload()
    await tab.shows("Not saved yet", "#status")
    await tab.until(TYPED, "so far")
    tab.site.fault = None
    await tab.shows("Fears?", "h1")
    await tab.until(TYPED, "")
    assert "so far" in rows(await tab.site.bot.export("--private"), "comments")[-1].values()


async def test_nothing_is_saved_before_consent_or_left_for_the_next_person(visit, site_for):
    saved = "JSON.stringify([{ ...localStorage }, { ...sessionStorage }])"
    tab = await visit(await site_for(COMMENT_FIRST, SENTENCES))
    assert await tab.value(saved) == "[{},{}]"
    await tab.press("I agree", "Got it")
    await tab.type("mine")
    await tab.press("Clear this computer")
    await tab.advance_by(tab.value("one('main button').click()"))
    assert await tab.value(saved) == "[{},{}]"
    await tab.press("I agree", "Got it")
    assert await tab.value(TYPED) == ""
