"""Reading in each browser engine: gestures, timing, and faults of the network and of the script."""

import pytest

from tests.support.proxy import served_through_proxy
from tests.support.studies import slow_study
from tests.support.tab import FAKE_CLOCK

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="session")]

SENTENCES = [f"Sentence {n} says that <b>a</b> & b were {'quite ' * (n + 6)}alike." for n in range(6)]
ONE_ARM = 'ratings = []\narms = [{{ model = "control", feedback = "{}" }}]\n'
EXPECT_ERRORS = "errors.push = () => {};"
NO_SCRIPT = EXPECT_ERRORS + "throw new Error('The script failed.');"
# Holds back each timer of exactly one millisecond, which is the page's debounce, until the test calls endDebounce().
HELD_DEBOUNCE = """
const realSetTimeout = setTimeout;
window.setTimeout = (action, ms, ...rest) =>
    ms === 1 ? (window.endDebounce = action) : realSetTimeout(action, ms, ...rest);
"""
# Fails every request of the script, and shortens its pauses between them.
BLOCKED_FETCH = """
window.tries = 0;
window.fetch = async () => { tries += 1; throw new TypeError("Blocked"); };
const realSetTimeout = setTimeout;
window.setTimeout = (action, ms, ...rest) => realSetTimeout(action, ms / 20, ...rest);
"""
ANNOUNCE_VISIBILITY = "document.dispatchEvent(new Event('visibilitychange'))"
HIDE_TAB = f"Object.defineProperty(document, 'hidden', {{ value: true, configurable: true }}), {ANNOUNCE_VISIBILITY}"
SHOW_TAB = f"delete document.hidden, {ANNOUNCE_VISIBILITY}"


@pytest.fixture
def reading(visit, site_for):
    """Returns the `Tab` of a new volunteer, at their first sentence."""

    async def start(feedback="answer", script_prefix="", debounce=0):
        site = await site_for(ONE_ARM.format(feedback), SENTENCES, debounce=debounce)
        tab = await visit(site, script_prefix=script_prefix)
        for label in ("I agree", "Got it", "Start reading"):
            await tab.value("window.endDebounce?.()")
            await tab.press(label)
        site.posts.clear()
        return tab

    return start


async def is_at(tab, n):
    """Sentence `n` is open, and no answer is being sent."""
    await tab.until("!one('[aria-busy]') && one('.card').textContent", SENTENCES[n])


async def turn_wheel(tab, start_ms, step_ms, distances):
    """Wheel events with made-up times, each after any answer is confirmed. Returns how far the text is shifted."""
    script = """
        const [events] = arguments;
        return (async () => {
            for (const [value, deltaY] of events) {
                const event = new WheelEvent("wheel", { deltaY, bubbles: true });
                document.querySelector(".card").dispatchEvent(Object.defineProperty(event, "timeStamp", { value }));
                while (document.querySelector("[aria-busy]")) await new Promise((resolve) => setTimeout(resolve, 10));
            }
            return document.querySelector("main").style.getPropertyValue("--lift");
        })();
    """
    return await tab.driver.run(script, [[start_ms + n * step_ms, pixels] for n, pixels in enumerate(distances)])


@pytest.mark.parametrize("feedback", ["answer", "reject_only", "dwell"])
async def test_a_whole_trial_by_keys_swipes_and_the_wheel(reading, feedback):
    tab = await reading(feedback)
    moves = {
        "answer": [(tab.keys, "Right"), (tab.keys, "Left"), (tab.swipe, 100), (tab.swipe, -100)],
        "reject_only": [(tab.wheel, 120), (tab.keys, "Left"), (tab.swipe, 0), (tab.swipe, -100)],
        "dwell": [(tab.keys, "Space"), (tab.wheel, 120), (tab.swipe, 0), (tab.keys, "Down")],
    }
    for n, (move, argument) in enumerate(moves[feedback]):
        await is_at(tab, n)
        await tab.advance_by(move(argument))
    assert len(tab.site.posts) == 4
    assert [text.removeprefix("Rejected: ") for text in await tab.texts(".column p")] == SENTENCES[:4]
    assert len(await tab.texts(".rejected")) == (0 if feedback == "dwell" else 2)
    await tab.press("Stop", "Continue")
    for _ in range(2 if feedback == "answer" else 6):
        await tab.advance_by(tab.keys("Left"))
    await tab.shows("Thank you for taking part")
    heard, later, clocks = await tab.stored("accepted", "accepted_later", "clock")
    assert heard == ["1", "0", "1", "0"] or (feedback == "dwell" and len(heard) == 4)
    assert later == ["" if feedback == "answer" else "0"] * 4
    assert clocks == ["page"] * 4


async def test_a_script_that_never_starts_leaves_plain_forms_and_promises_no_gestures(reading):
    tab = await reading("reject_only", NO_SCRIPT)
    await tab.press("Next", "Reject")
    await is_at(tab, 2)
    assert await tab.value("box('.hint').height") == 0
    assert await tab.stored("accepted", "clock") == [["1", "0"], ["server"] * 2]


@pytest.mark.parametrize(
    "missing", ["IntersectionObserver", "FormData", "fetch", "AbortController", "Element.prototype.replaceWith"]
)
async def test_a_script_that_fails_at_any_step_still_gives_each_answer_once(reading, missing):
    tab = await reading(script_prefix=f"{EXPECT_ERRORS} window.{missing} = undefined;")
    await tab.press("Reject")
    await is_at(tab, 1)
    assert await tab.texts(".column p") == [f"Rejected: {SENTENCES[0]}"]
    assert not await tab.texts(".note")


async def test_when_only_the_scripts_requests_are_blocked_pressing_again_posts_the_form(reading):
    tab = await reading()
    tab.site.script_prefix = BLOCKED_FETCH
    await tab.reload()
    await tab.click("Reject")
    await tab.until("tries > 5")
    await tab.click("Accept")
    await tab.press("Reject")
    assert [post["choice"] for post in tab.site.posts] == ["reject"]


async def test_a_gesture_that_is_small_too_soon_or_from_the_edge_gives_no_answer(reading):
    # The server's debounce is over at once. The page's lasts until the test ends it.
    tab = await reading("reject_only", HELD_DEBOUNCE, debounce=0.001)
    await tab.wheel(120)
    await tab.keys("Space")
    await tab.until("one('main').style.getPropertyValue('--lift') !== ''")
    assert await tab.texts("#status") == [""]
    await tab.swipe(-100)
    await tab.shows("only the first one counted", "#status")

    await tab.value("endDebounce()")
    await tab.swipe(-30)
    await tab.swipe(150, start_x=24)
    await tab.swipe(-150, start_x=296)
    for details in ("altKey: true", "repeat: true"):
        await tab.value(f"dispatchEvent(new KeyboardEvent('keydown', {{ key: 'ArrowRight', {details} }}))")
    await tab.advance_by(tab.swipe(-100))
    assert [post["choice"] for post in tab.site.posts] == ["reject"]


async def test_a_steady_wheel_keeps_moving_on_and_a_flick_moves_on_once(reading):
    tab = await reading("dwell")
    await turn_wheel(tab, 0, 16, [round(120 * 0.968**n) or 1 for n in range(160)])
    await is_at(tab, 1)
    await turn_wheel(tab, 10_000, 50, [100] * 30)
    await is_at(tab, 4)
    # Small notches add up, and the text follows them.
    assert await turn_wheel(tab, 20_000, 300, [15, 15]) == "-30px"
    await is_at(tab, 4)
    await turn_wheel(tab, 20_600, 300, [15])
    await is_at(tab, 5)


async def test_scrolling_where_it_cannot_move_on_says_how_to_answer(reading):
    tab = await reading()
    await tab.wheel(120)
    await tab.shows("Swipe right to accept", "#status")
    assert not tab.site.posts


@pytest.mark.parametrize("way_back", ["wheel", "Space", "tap"])
async def test_looking_back_is_shown_is_not_timed_and_ends_by_any_gesture(reading, way_back):
    tab = await reading("dwell", FAKE_CLOCK)
    await tab.press("Next", "Next", "Next")
    await tab.pass_time(100)
    await tab.wheel(-120)
    await tab.until("!!one('.looking-back')")
    await tab.pass_time(60_000)
    await {"wheel": lambda: tab.wheel(400), "Space": lambda: tab.keys("Space"), "tap": lambda: tab.swipe(0)}[way_back]()
    await tab.until("!one('.looking-back')")
    await is_at(tab, 3)
    # A slip of a few pixels is not looking back.
    await tab.value("one('.column').scrollTop = -16")
    await tab.pass_time(200)
    await tab.advance_by(tab.keys("Space"))
    assert tab.site.posts[-1]["seconds"] == "0.300"


async def test_a_sentences_time_adds_up_over_reload_and_tabs_and_leaves_out_the_help(reading):
    tab = await reading(script_prefix=FAKE_CLOCK)
    # The time in view stays under a second: the server disbelieves a page that is further ahead of its own clock.
    await tab.pass_time(100)
    await tab.reload()
    await tab.value(HIDE_TAB)
    await tab.pass_time(60_000)
    await tab.value(SHOW_TAB)
    await tab.press("Help")
    await tab.pass_time(60_000)
    await tab.press("Back to the study")
    await tab.pass_time(200)
    # The fake clock jumps, so the page has to be given its chance to save the time.
    await tab.until("Object.values(localStorage).some((saved) => JSON.parse(saved).ms === 300)")
    async with tab.second_window():
        await tab.pass_time(400)
        await tab.press("Accept")
    assert tab.site.posts[-1]["seconds"] == "0.700"
    [[seconds], [clock]] = await tab.stored("seconds", "clock")
    assert (float(seconds), clock) == (0.7, "page")


@pytest.mark.parametrize("script_prefix", ["", NO_SCRIPT], ids=["script", "no script"])
async def test_reload_back_and_a_second_tab_leave_the_first_answer_standing(reading, script_prefix):
    tab = await reading(script_prefix=script_prefix)
    async with tab.second_window():
        await tab.press("Accept", "Accept")
    await tab.press("Reject")
    await is_at(tab, 2)
    await tab.shows("earlier screen, not this one. There, your first answer stands: → 👍 Accept", ".note")
    assert await tab.value("box('.note').bottom <= box('.column').top")
    await tab.open()
    await tab.press("Help")
    await tab.back()
    await is_at(tab, 2)
    assert await tab.texts(".column p") == SENTENCES[:2]


@pytest.mark.parametrize("fault", ["offline", "lost reply", "login page"])
async def test_an_answer_is_sent_until_it_is_confirmed_and_is_not_shown_as_read_before(reading, fault):
    tab = await reading()
    tab.site.fault = fault
    await tab.keys("Left")
    await tab.shows("Not saved yet", "#status")
    await tab.keys("Right")
    assert not await tab.texts(".column p")
    await tab.reload()
    tab.site.fault = None
    await is_at(tab, 1)
    assert await tab.texts(".column p") == [f"Rejected: {SENTENCES[0]}"]
    assert not await tab.texts(".note")


async def test_a_slow_plug_in_says_that_something_is_coming_and_then_leads_on(visit, tmp_path):
    async with served_through_proxy(slow_study(tmp_path / "study", gate := tmp_path / "gate")) as site:
        tab = await visit(site)
        await tab.press("I agree", "Got it", "Start reading")
        gate.touch()
        await tab.click("Accept")
        await tab.shows("One moment…", "#status")
        gate.unlink()
        await tab.shows("Two is next.", ".card")
        assert await tab.texts(".column p") == ["One comes first."]
