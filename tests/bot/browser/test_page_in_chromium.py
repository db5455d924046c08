"""What only Playwright's Chromium lets a test do: real touches, large text, JavaScript turned off, and an axe audit."""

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

    async def swipe(self, dx=0, dy=0, start=".card", before_lifting=None):
        """Drag a finger from the middle of `start` by this many pixels. With no distance, tap it."""
        touches = await self.page.context.new_cdp_session(self.page)
        box = await self.page.locator(start).bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        for step in range(6 if dx or dy else 1):
            point = {"x": x + dx * step / 5, "y": y + dy * step / 5}
            await touches.send(
                "Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": [point]}
            )
        if before_lifting:
            await before_lifting()
        await touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    async def stored(self, *columns):
        """For each of these columns of sentences.csv, its values for the sentences that were read."""
        read = [row for row in rows(await self.site.bot.export(), "sentences") if row["state"] == "read"]
        return [[row[column] for row in read] for column in columns]


@pytest.fixture
def reading(tmp_path):
    """Starts a study, and a `Reader` at its first sentence."""

    @asynccontextmanager
    async def start(feedback="answer", **options):
        study = short_study(tmp_path / "study", ONE_ARM.format(feedback), SENTENCES, title="A story")
        async with (
            served(study, path="/reading") as site,
            phone(**options) as page,
        ):
            await (reader := Reader(page, site)).begin()
            yield reader

    return start


async def test_the_text_follows_a_finger_and_one_swipe_gives_one_answer(reading):
    async with reading("reject_only", has_touch=True, width=320, height=568) as reader:
        page, swipe = reader.page, reader.swipe
        card, looking_back = page.locator(".card"), page.locator(".looking-back")
        await reader.advance_by(
            lambda: swipe(dy=-100, before_lifting=lambda: expect(card).to_have_css("translate", "0px -100px"))
        )
        await reader.advance_by(lambda: swipe(dx=-120))
        await reader.advance_by(swipe)
        await reader.advance_by(lambda: swipe(dx=120))
        for start in (".card", ".column"):
            await swipe(dy=100, start=start)
            await expect(looking_back).to_have_count(1)
            await swipe(dy=-250)
            await expect(looking_back).to_have_count(0)
        await reader.is_at(4)
        await page.locator(".column").evaluate("(column) => column.scrollTop = -16")
        await reader.advance_by(lambda: swipe(dy=-100, start=".column"))
        assert await reader.stored("accepted") == [["1", "0", "1", "1", "1"]]


async def test_an_answer_given_while_the_bot_is_down_arrives_after_its_restart(reading):
    async with reading() as reader:
        await reader.site.bot.kill()
        await reader.page.keyboard.press("ArrowLeft")
        await expect(reader.page.get_by_role("status")).to_contain_text("Not saved yet")
        await reader.site.bot.start()
        await reader.is_at(1)
        assert await reader.stored("accepted", "clock") == [["0"], ["page"]]


async def test_with_no_script_going_back_and_answering_again_changes_nothing(reading):
    async with reading(java_script_enabled=False) as reader:
        await reader.press("Accept", "Accept")
        await reader.page.reload()
        await reader.is_at(2)
        await reader.page.go_back()
        await reader.press("Reject")
        await reader.is_at(2)
        assert await reader.stored("accepted", "clock") == [["1", "1"], ["server"] * 2]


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


async def test_with_no_script_the_waiting_screen_leads_on_by_itself(tmp_path):
    study = slow_study(tmp_path / "study", gate := tmp_path / "gate")
    async with served(study) as site, phone(java_script_enabled=False) as page:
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
        # Arriving from another site, they still have their place.
        await page.get_by_role("link", name="Open the study").click()
        await page.get_by_role("button", name="Go on as the same person").click()
        await expect(page.locator("code")).to_have_text("4821-7730")
        assert referers == [None, None]
        assert "Two\nlines" in rows(await site.bot.export("--private"), "comments")[0].values()
