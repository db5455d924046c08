"""The pages in Chromium: by touch, by keyboard and with no script."""

import re
from contextlib import asynccontextmanager, suppress

import pytest
from axe_playwright_python.async_playwright import Axe
from playwright.async_api import Error, expect

from tests.support.browser import served
from tests.support.chromium import phone
from tests.support.export import rows
from tests.support.studies import ARABIC_SENTENCES, short_study, slow_study

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)

SENTENCES = [f"Sentence {n} says that <b>a</b> & b were {'quite ' * n}alike." for n in range(5)]
ONE_ARM = 'ratings = []\narms = [{{ model = "control", feedback = "{}" }}]\n'
EVERY_SCREEN = """
language = "{language}"
show_context = true
arms = [{{ model = "control", feedback = "{feedback}" }}]
ratings = [{{ name = "ease", text = "How easy?", low = "very hard", high = "very easy", points = 7 }}]
choices = [{{ name = "fluency", text = "How well do you read?", options = ["Well", "Badly"] }}]
comments = [{{ name = "remarks", text = "Remarks?", when = "end" }}]
sources = [{{ name = "p", needs_id = true, completion_code = "4821-7730", completion_url = "https://p.example/" }}]
"""


class Reader:
    """A volunteer in Chromium."""

    def __init__(self, page, site):
        self.page, self.site = page, site

    async def advance_by(self, action):
        """Perform the action, and wait for the next question."""
        token = await self.page.locator("[name=token]").get_attribute("value")
        await action()
        await expect(self.page.locator(f'[name=token][value="{token}"]')).to_have_count(0)
        await self.page.wait_for_load_state()

    async def press(self, *labels):
        for label in labels:
            await self.advance_by(self.page.get_by_role("button", name=label).click)

    async def begin(self):
        await self.page.goto(self.site.url)
        await self.press("I agree", "Got it", "Start reading")

    async def is_at(self, n):
        await expect(self.page.locator("form .card")).to_have_text(SENTENCES[n])

    async def is_idle_at(self, n):
        """No answer is being sent, and sentence `n` is still open."""
        await expect(self.page.locator("main[aria-busy]")).to_have_count(0)
        await self.is_at(n)

    async def swipe(self, dx=0, dy=0):
        """Drag a finger from the sentence by this many pixels. With no distance, tap it."""
        touches = await self.page.context.new_cdp_session(self.page)
        box = await self.page.locator("form").bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + 40
        for step in range(6 if dx or dy else 1):
            point = {"x": x + dx * step / 5, "y": y + dy * step / 5}
            await touches.send(
                "Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": [point]}
            )
        await touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    async def stored(self, *columns):
        """For each of these columns of sentences.csv, its values for the sentences that were read."""
        read = [row for row in rows(await self.site.bot.export(), "sentences") if row["state"] == "read"]
        return [[row[column] for row in read] for column in columns]


@pytest.fixture
def reading(tmp_path):
    """Starts a study, and a `Reader` at its first sentence. With `fake_clock`, only the test moves the page's time."""

    @asynccontextmanager
    async def start(feedback="answer", debounce=0, fake_clock=False, **options):
        study = short_study(tmp_path / "study", ONE_ARM.format(feedback), SENTENCES, title="A story")
        async with (
            served(study, path="/reading", HARE_DEBOUNCE=debounce) as site,
            phone(**options) as page,
        ):
            if fake_clock:
                await page.clock.install(time="2030-01-01")
            await (reader := Reader(page, site)).begin()
            if fake_clock:
                await page.clock.pause_at("2030-01-02")
            yield reader

    return start


@pytest.mark.parametrize("way", ["touch", "keyboard", "no script"])
@pytest.mark.parametrize("feedback", ["answer", "reject_only", "dwell"])
async def test_a_whole_trial(reading, feedback, way):
    async with reading(feedback, has_touch=way == "touch", java_script_enabled=way != "no script") as reader:
        page, swipe, requests = reader.page, reader.swipe, []
        page.on("request", lambda request: request.url.endswith("/reading/") and requests.append(request.method))

        def key(name):
            return lambda: page.keyboard.press(name)

        def button(label):
            return page.get_by_role("button", name=label).click

        yes, no, on, also_on = {
            "touch": [lambda: swipe(dx=120), lambda: swipe(dx=-120), lambda: swipe(dy=-120), swipe],
            "keyboard": [key("ArrowRight"), key("ArrowLeft"), key("Space"), lambda: page.mouse.wheel(0, 120)],
            "no script": [button("Accept"), button("Reject"), button("Next"), button("Next")],
        }[way]
        moves = {"answer": [yes, no, yes, no], "reject_only": [on, no, also_on, no], "dwell": [on, on, also_on, on]}
        for n, move in enumerate(moves[feedback]):
            await reader.is_at(n)
            await reader.advance_by(move)
        assert requests == ["POST"] * 4
        await expect(page.locator(".column p")).to_have_text([re.compile(f"{text}$") for text in SENTENCES[:4]])
        await expect(page.locator(".rejected")).to_have_count(0 if feedback == "dwell" else 2)
        await reader.press("Stop", "Continue")
        for _ in range(1 if feedback == "answer" else 5):
            await reader.advance_by(no)
        await expect(page.get_by_text("Thank you for taking part")).to_be_visible()
        heard, later, clocks = await reader.stored("accepted", "accepted_later", "clock")
    assert heard == ["1", "0", "1", "0"] or (feedback == "dwell" and len(heard) == 4)
    assert later == ["" if feedback == "answer" else "0"] * 4
    assert clocks == ["server" if way == "no script" else "page"] * 4


async def test_one_gesture_gives_one_answer_and_one_that_is_too_soon_gives_none(reading):
    # The server's debounce is over at once. The page's lasts until the test moves the page's clock on.
    async with reading("reject_only", debounce=0.001, fake_clock=True, has_touch=True) as reader:
        page = reader.page

        async def turn_wheel(first, last):
            """Part of one long scroll, as from a trackpad that goes on after the fingers lift."""
            script = """(times) => times.forEach((value) => {
                dispatchEvent(Object.defineProperty(new WheelEvent("wheel", { deltaY: 30 }), "timeStamp", { value }));
            })"""
            await page.evaluate(script, [20 * n for n in range(first, last)])

        await page.clock.run_for(1000)
        await reader.swipe(dx=-30)
        await reader.swipe(dy=120)
        await page.keyboard.press("Alt+ArrowRight")
        await reader.is_idle_at(0)

        await reader.advance_by(lambda: reader.swipe(dx=-120))
        await reader.swipe(dx=-120)
        await expect(page.get_by_role("status")).to_contain_text("only the first one counted")
        await reader.is_idle_at(1)

        # A key is held, and then a scroll goes on, until after the next sentence's debounce.
        await page.clock.run_for(1000)
        await reader.advance_by(lambda: page.keyboard.down("Space"))
        await page.clock.run_for(1000)
        await page.keyboard.down("Space")
        await page.keyboard.up("Space")
        await reader.is_idle_at(2)

        await reader.advance_by(lambda: turn_wheel(0, 50))
        await page.clock.run_for(1000)
        await turn_wheel(50, 150)
        await reader.is_idle_at(3)
        assert await reader.stored("accepted") == [["0", "1", "1"]]


async def test_scrolling_down_to_the_buttons_does_not_move_on(reading):
    async with reading("reject_only", font=32, height=500) as reader:
        await reader.page.mouse.wheel(0, 1000)
        await expect(reader.page.get_by_role("button", name="Stop")).to_be_in_viewport()
        await reader.press("Reject")
        assert await reader.stored("accepted") == [["0"]]


async def test_back_shows_nothing_of_someone_who_cleared_the_computer(reading):
    async with reading(java_script_enabled=False) as reader:
        page = reader.page
        await reader.press("Accept")
        for link in ("Help", "Clear this computer"):
            await page.get_by_role("link", name=link).click()
        link = await page.locator(".personal").inner_text()
        await page.get_by_role("button", name="Clear this computer").click()
        await expect(page.get_by_role("button", name="I agree")).to_be_visible()
        for _ in range(3):
            # A page that a post brought is gone from the cache, so going back to it fails.
            with suppress(Error):
                await page.go_back()
            await expect(page.get_by_text(re.compile(f"Sentence|{link[-32:]}"))).to_have_count(0)


async def test_an_answer_is_sent_until_it_is_confirmed_and_is_not_shown_as_read_before(reading):
    async with reading() as reader:
        page, bot, replies_to_lose, behind_login_page = reader.page, reader.site.bot, 2, False

        async def network(route):
            nonlocal replies_to_lose
            if behind_login_page:
                await route.fulfill(body="<main>Please log in</main>")
            elif replies_to_lose and route.request.method == "POST":
                replies_to_lose -= 1
                await route.fetch()
                await route.abort()
            else:
                await route.continue_()

        await page.route("**/reading/", network)
        await page.reload()
        await reader.press("Reject")
        assert not replies_to_lose
        await expect(page.locator(".note")).to_have_count(0)

        await bot.kill()
        await page.keyboard.press("ArrowRight")
        await expect(page.get_by_role("status")).to_contain_text("Not saved yet")
        await page.keyboard.press("ArrowLeft")
        await expect(page.locator(".column p")).to_have_count(1)
        await bot.start()
        await reader.is_at(2)

        # A proxy's own page is no confirmation, and Reload does not lose the answer.
        behind_login_page = True
        await page.keyboard.press("ArrowLeft")
        await expect(page.get_by_role("status")).to_contain_text("Not saved yet")
        await page.goto("about:blank")
        behind_login_page = False
        await page.go_back()
        await reader.is_at(3)
        assert await reader.stored("accepted", "clock") == [["0", "1", "0"], ["page"] * 3]


@pytest.mark.parametrize("script", [True, False])
async def test_reload_back_and_a_second_tab_leave_the_first_answer_standing(reading, script):
    async with reading(java_script_enabled=script) as reader:
        page, other = reader.page, Reader(await reader.page.context.new_page(), reader.site)
        await other.page.goto(reader.site.url)
        await reader.press("Accept", "Accept")
        await page.reload()
        await reader.is_at(2)
        await other.press("Reject")
        await other.is_at(2)
        await expect(other.page.locator(".note")).to_contain_text("first answer stands: → 👍 Accept")
        await expect(other.page.locator(".column p")).to_have_text(SENTENCES[:2])
        await page.get_by_role("link", name="Help").click()
        await page.go_back()
        await reader.is_at(2)
        if not script:
            await page.go_back()
            await reader.press("Reject")
            await reader.is_at(2)
        assert await reader.stored("accepted") == [["1", "1"]]


async def test_a_sentences_time_survives_reload_and_leaves_out_another_tab_and_the_help(reading):
    async with reading(fake_clock=True) as reader:
        page = reader.page
        set_hidden = """(hidden) => {
            Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
        }"""
        await reader.press("Accept")
        # The time in view stays under a second: the server disbelieves a page that is further ahead of its own clock.
        await page.clock.run_for(100)
        await page.reload()
        await page.evaluate(set_hidden, True)
        await page.clock.run_for(60_000)
        await page.evaluate(set_hidden, False)
        await page.clock.run_for(200)
        await page.get_by_role("link", name="Help").click()
        await expect(page.get_by_role("heading", name="Help")).to_be_visible()
        await page.clock.run_for(60_000)
        await page.get_by_role("link", name="Back to the study").click()
        await reader.is_at(1)
        await page.wait_for_load_state()
        await page.clock.run_for(400)
        await reader.press("Accept")
        [[_, seconds], [_, clock]] = await reader.stored("seconds", "clock")
    assert (float(seconds), clock) == (0.7, "page")


@pytest.mark.parametrize("script", [True, False])
async def test_a_slow_plug_in_says_that_something_is_coming_and_then_leads_on(tmp_path, script):
    study = slow_study(tmp_path / "study", gate := tmp_path / "gate")
    async with served(study) as site, phone(java_script_enabled=script) as page:
        await Reader(page, site).begin()
        await expect(page.locator(".card")).to_have_text("One comes first.")
        gate.touch()
        async with page.expect_response(lambda response: response.request.method == "POST"):
            await page.get_by_role("button", name="Accept").click(no_wait_after=True)
        await expect(page.locator("body")).to_contain_text("One moment…")
        gate.unlink()
        await expect(page.locator(".card")).to_have_text("Two is next.")
        await expect(page.locator(".column p")).to_have_text(["One comes first."])


@pytest.mark.parametrize(
    ("language", "feedback", "options"),
    [
        ("en", "answer", {"width": 1280}),
        ("en", "dwell", {"width": 320, "font": 32}),
        ("ar", "reject_only", {"width": 320, "color_scheme": "dark"}),
    ],
)
async def test_every_screen_is_accessible_light_and_fits(tmp_path, language, feedback, options):
    design = EVERY_SCREEN.format(language=language, feedback=feedback)
    study = short_study(tmp_path / "study", design, ARABIC_SENTENCES if language == "ar" else SENTENCES, language)
    async with served(study) as site, phone(reduced_motion="reduce", **options) as page:
        reader, responses, complaints = Reader(page, site), [], []
        page.on("response", lambda response: responses.append(response))
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))

        async def inspect():
            results = await Axe().run(page)
            assert not results.violations_count, results.generate_report()
            assert not await page.evaluate(
                "[...document.querySelectorAll('body *')].some((e) => e.getBoundingClientRect().right > innerWidth)"
            )

        await page.goto(f"{site.url}?start=p")
        assert sum([len(await response.body()) for response in responses]) < 50_000
        assert not complaints
        for label in ["I agree", "ada", "Got it", "Well", "Start reading"]:
            await inspect()
            if label == "ada":
                await page.get_by_role("textbox").fill(label)
                await reader.advance_by(lambda: page.keyboard.press("Enter"))
            else:
                await reader.press(label)
        await expect(card := page.locator(".card")).to_have_css("direction", "rtl" if language == "ar" else "ltr")
        await reader.press("Next" if feedback == "dwell" else "Reject")
        await expect(card).to_be_focused()
        for label in ["Stop", "7", "Continue", "Accept"]:
            await inspect()
            await reader.press(label)
        while await card.count():
            await reader.press("Reject")
        await inspect()
        await reader.press("Skip")
        await expect(page.locator("code")).to_have_css("direction", "ltr")
        for link in ("Clear this computer", "Help", "Privacy", "Withdraw"):
            await inspect()
            await page.get_by_role("link", name=link).click()
            await page.wait_for_load_state()
        await inspect()
        assert all(response.url.startswith(site.url) for response in responses)
        assert "ada" in rows(await site.bot.export("--private"), "recruitment")[0].values()


async def test_with_no_script_enter_sends_the_id_and_the_platform_gets_no_referer(tmp_path):
    study = short_study(tmp_path / "study", EVERY_SCREEN.format(language="en", feedback="answer"), SENTENCES)
    async with served(study) as site, phone(java_script_enabled=False) as page:
        reader, referers = Reader(page, site), []

        async def platform(route):
            referers.append((await route.request.all_headers()).get("referer"))
            await route.fulfill(content_type="text/html", body=f'<a href="{site.url}?start=p">Open the study</a>')

        await page.route("https://p.example/", platform)
        await page.goto("https://p.example/")
        await page.get_by_role("link").click()
        await reader.press("I agree")
        await page.get_by_role("textbox").fill("ada")
        await reader.advance_by(lambda: page.keyboard.press("Enter"))
        await reader.press("Got it", "Well", "Start reading", *["Accept"] * 5, "7")
        await page.get_by_role("textbox").fill("Two\nlines")
        await reader.press("Send")
        await page.get_by_role("link", name="Confirm my participation").click()
        # Arriving from another site, they are still themselves.
        await page.get_by_role("link", name="Open the study").click()
        await expect(page.locator("code")).to_have_text("4821-7730")
        assert referers == [None, None]
        assert "Two\nlines" in rows(await site.bot.export("--private"), "comments")[0].values()
