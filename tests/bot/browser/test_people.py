"""Several people on one browser, and one person on several."""

import asyncio
import shutil
import tempfile
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import pytest
from aiohttp import web
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from bot.browser.channel import Browser
from bot.browser.site import Site
from surveys.conversation.states import Cohort
from surveys.runtime.event_queue import EventQueue
from surveys.store import erasure
from surveys.store.database import open_database
from surveys.store.records import Records
from tests.support.browser import WebVolunteer
from tests.support.http import listening
from tests.support.people import Run
from tests.support.studies import short_study

STUDY = """
arms = [{ model = "control" }]
ratings = []
labelling = "none"

[[sources]]
name = "prolific"
link = "p"
needs_id = true
articles_per_person = 1
completion_url = "https://platform.example/done?id={id}"

[[sources]]
name = "class"
"""
SAME, NEW = "Go on as the same person", "Start as a new person"


@asynccontextmanager
async def serving(folder, design=STUDY, sentences=4):
    shutil.rmtree(folder / "study", ignore_errors=True)  # the database stays, for a test that edits the study
    study = short_study(folder / "study", design, [f"Sentence {n} is here." for n in range(sentences)])
    async with open_database(folder / "responses.db") as database:
        run, app = await Run(database, study).restart(), web.Application()
        async with (queue := EventQueue(run.runner, gather_seconds=0)).running():
            site = Site("http://127.0.0.1", b"key", Cohort.REAL)
            Browser(queue, site, 0).add_routes(app)
            async with listening(app) as run.address:
                site.url = f"{run.address}/"  # for the personal links, now that the port is known
                yield run


@pytest.fixture
async def run(tmp_path):
    async with serving(tmp_path) as run:
        yield run


async def tab(run, address, browser=None, reach=None):
    """A new tab, in the same browser as the tab `browser` or else in a browser of its own."""
    person = WebVolunteer(run.address)
    if browser:
        person.cookies = browser.cookies
    await person.go(address)
    if reach:
        await person.reach(reach)
    return person


async def records(run):
    """Each record's recruiting id and its answers to sentences, oldest first."""

    def read(connection):
        return [
            (record.person.terms.recruit_id, [a.answer for a in record.answers[1] if a.stage == "reading"])
            for record in Records(connection, pilot=False)
        ]

    return await run.database.read(read)


async def test_two_people_take_turns_in_one_browser_by_their_links_or_their_tabs(run):
    ada = await tab(run, "?start=p_ada", reach="read")
    bob = await tab(run, "?start=p_bob", ada)
    assert "still stored" in (await bob.fetch("withdraw")).text
    assert "Yes, erase my data" in (await ada.fetch(ada.page.link("Withdraw"))).text
    await bob.reach("read")
    await ada.press("Accept")
    await bob.press("Reject")
    assert (await tab(run, "?start=p_ada", ada)).last[0] == ada.last[0]
    assert await records(run) == [("ada", ["accept"]), ("bob", ["reject"])]
    assert "Several people" in (await ada.follow("Withdraw")).text
    await ada.press("Yes, erase my data")
    assert await records(run) == [("bob", ["reject"])]


@pytest.mark.parametrize(("first", "second"), [("", "p_bob"), ("class", "class"), ("p_ada", "class"), ("p_ada", "")])
async def test_a_link_that_may_be_anyones_asks_first_and_changes_nothing_until_then(run, first, second):
    ada = await tab(run, first and f"?start={first}", reach="read")
    before = await records(run)
    bob = await tab(run, f"?start={second}", ada)
    assert bob.last[0].labels == [SAME, NEW] and "Set-Cookie" not in bob.page.headers
    assert "erase my data" not in (await bob.fetch(bob.page.link("Withdraw"))).text
    assert (await bob.press(NEW)).kind == "consent"
    await bob.reach("read")
    assert (await records(run))[:1] == before and len(await records(run)) == 2

    back = await tab(run, f"?start={first}", ada)
    if first != "p_ada":
        await back.press(back.last[0].labels[2])
    assert back.last[0] == ada.last[0]


@pytest.mark.parametrize("bob_consents", [True, False])
async def test_the_plain_address_asks_who_it_is_once_a_second_person_has_used_the_browser(run, bob_consents):
    ada = await tab(run, "?start=p_ada", reach="read")
    await tab(run, "?start=p_bob", ada, reach="read" if bob_consents else None)
    back = await tab(run, "", ada)
    assert await back.press(back.last[0].labels[-1]) == ada.last[0]


async def test_the_plain_address_also_asks_if_the_first_person_never_reached_the_instructions(run):
    ada = await tab(run, "?start=p")
    asked_for_id = await ada.press("I agree")
    bob = await tab(run, "?start=class", ada)
    await bob.press(NEW)
    await bob.reach("read")
    back = await tab(run, "", ada)
    assert back.last[0].labels[:2] == [SAME, NEW]
    assert await back.press(back.last[0].labels[2]) == asked_for_id


async def test_a_prolific_id_that_fits_no_source_does_not_open_the_last_persons_place(tmp_path):
    async with serving(tmp_path, f'{STUDY}[[sources]]\nname = "second"\nneeds_id = true') as run:
        ada = await tab(run, "?start=p_ada", reach="read")
        assert (await tab(run, "?PROLIFIC_PID=bob", ada)).last[0].labels == [SAME, NEW]


async def test_an_id_finds_its_place_after_its_source_got_a_new_name_and_then_a_new_link(tmp_path):
    renamed = STUDY.replace('"prolific"', '"panel"')
    async with serving(tmp_path) as run:
        ada = await tab(run, "?start=p_ada", reach="read")
        await run.restart(renamed)
    async with serving(tmp_path, renamed.replace('link = "p"', 'link = "q"')) as run:
        assert (await tab(run, "?start=q_ada", ada)).last[0] == ada.last[0]


async def test_a_link_opened_in_two_tabs_makes_one_record(run):
    first = await tab(run, "?start=p_ada")
    second = await tab(run, "?start=p_ada", first)
    await first.reach("read")
    assert await second.press("I agree") == first.last[0]
    assert await records(run) == [("ada", [])]


async def test_the_right_link_mends_a_mistyped_id_after_asking(run):
    ada = await tab(run, "?start=p")
    await ada.press("I agree")
    await ada.write("adda")
    place = await ada.reach("read")
    await ada.go("?start=p_ada")
    assert await ada.press(SAME) == place and await records(run) == [("ada", [])]


async def test_after_the_ids_are_erased_a_link_still_tells_its_owner_from_the_next_person(run):
    ada = await tab(run, "?start=p_ada")
    await ada.take_part()
    await run.database.write(erasure.erase_ids)
    assert (await tab(run, "?start=p_bob", ada)).last[0].kind == "consent"
    assert "Thank you for taking part" in (await tab(run, "?start=p_ada", ada)).page.text
    assert [recruit for recruit, _ in await records(run)] == [None]


@pytest.mark.parametrize("declines", [True, False])
@pytest.mark.parametrize("address", ["", "?start=", "?start=class"])
async def test_nobody_is_enrolled_under_the_id_of_the_visitor_before(run, declines, address):
    ada = await tab(run, "?start=p_ada")
    if declines:
        await ada.press("No thanks")
    bob = await tab(run, address, ada)
    if bob.page.form is None:
        await bob.follow("Continue")
    await bob.reach("read")
    assert await records(run) == [(None, [])]
    assert (await tab(run, "?start=p_ada", ada)).last[0].labels[0] == SAME


async def test_prolifics_own_parameters_give_the_id_and_its_session_opens_the_place_elsewhere(run):
    link = "?PROLIFIC_PID=ada&STUDY_ID=s&SESSION_ID="
    laptop = await tab(run, f"{link}one", reach="read")
    phone = await tab(run, f"{link}one")
    assert phone.last[0] == laptop.last[0]
    await phone.press("Accept")
    for session in ("two", "", "{{%SESSION_ID%}}"):
        assert (await tab(run, link + session)).last[0].labels == ["Start again"]
    assert await records(run) == [("ada", ["accept"])]

    phones_link = (await phone.fetch("help")).link("resume")
    assert (await tab(run, phones_link[:-1] + "01"[phones_link[-1] == "0"])).page.status == 404
    assert (await tab(run, phones_link)).last[0] == phone.last[0]


async def test_someone_who_has_finished_gets_no_credit_for_another_id_and_a_late_id_is_taken_once(run):
    ada = await tab(run, "?start=p")
    await ada.take_part()
    await ada.follow("Enter your participant ID")
    assert "does not look like" in (await ada.write("my id?")).text
    form = ada.last
    assert (await ada.write("１２３")).link("Confirm").endswith("id=123")
    await ada.go(*ada.filled(on=form, text="456"))
    await ada.go("?start=p_789")
    assert "can no longer be changed" in (await ada.press(SAME)).text and ada.page.link("Confirm").endswith("id=123")
    assert [recruit for recruit, _ in await records(run)] == ["123"]


async def test_clearing_the_computer_keeps_the_recruiting_link_and_the_instructions_say_how_to_get_back(run):
    ada = await tab(run, "?start=class")
    await ada.press("I agree")
    link = ada.page.link("resume")
    await ada.follow("Clear this computer")
    await ada.press("Clear this computer")
    await ada.reach("read")
    assert [row["source"] for row in await run.rows("participants")] == ["class", "class"]
    assert (await tab(run, link)).last[0].labels == ["Got it"]


async def test_a_browser_keeps_the_places_of_a_whole_class(run):
    first = await tab(run, "?start=p_0", reach="read")
    for n in range(1, 25):
        await (await tab(run, f"?start=p_{n}", first)).press("I agree")
    assert (await tab(run, "?start=p_0", first)).last[0] == first.last[0]


class SharedBrowsers(RuleBasedStateMachine):
    """Four people and two browsers. Each person answers the pages honestly, and keeps a record of their own answers.

    Ada's and Bob's links hold their ids, Cy types hers, and the fourth has none. The database knows them by those ids.
    """

    names, browsers = st.sampled_from(["ada", "bob", "cy", None]), st.integers(0, 1)

    @initialize()
    def open(self):
        self.runner, self.stack = asyncio.Runner(), AsyncExitStack()
        self.wait, folder = self.runner.run, Path(tempfile.mkdtemp())
        self.stack.callback(shutil.rmtree, folder)
        self.run = self.wait(self.stack.enter_async_context(serving(folder, sentences=40)))
        self.jars = [self.wait(tab(self.run, "help")) for _ in range(2)]
        self.tabs = {}  # by (name, browser): the tab that they left open
        self.record_in = {}  # by (name, browser): the record that they have there, as the list of its answers
        self.who = {}  # by (name, browser): the tag of their place, which stands in for knowing when they joined
        self.stored = []  # (name, answers) for each record
        self.with_session = {}  # by name: the records that were opened with their SESSION_ID

    def holds(self, record):
        return any(record is answers for _, answers in self.stored)

    @rule(name=names, browser=browsers, session=st.booleans(), consents=st.booleans())
    def open_own_link(self, name, browser, session, consents):
        link = {"cy": "?start=p", None: "?start=class"}.get(name)
        has_id, session = not link, session and not link
        link = link or f"?start=p_{name}" + f"&SESSION_ID=s{name}" * session
        person, own = self.wait(tab(self.run, link, self.jars[browser])), self.record_in.get((name, browser))
        has_place = self.holds(own)
        if NEW in person.last[0].labels:
            assert not (has_id and has_place), "an id that has a place here opens it with no question"
            self.say_who(person, self.who[name, browser] if has_place else "new")
        if person.last[0].labels == ["Start again"]:
            assert any(whose == name for whose, _ in self.stored)
            self.wait(person.press("Start again"))
        resumable = [r for _, r in self.stored if any(r is each for each in self.with_session.get(name, ()))]
        if not has_place and session and resumable:
            own, has_place = resumable[0], True
        assert (person.last[0].kind == "consent") != has_place, "no place is lost, and none is somebody else's"
        if not (has_place or consents):
            return
        if not has_place:
            self.stored.append((name, own := []))
            self.wait(person.press("I agree"))
            if name == "cy":
                self.wait(person.write(name))
        self.wait(person.reach("read"))
        self.record_in[name, browser], self.tabs[name, browser] = own, person
        self.who[name, browser] = person.page.form.fields["who"]
        if session:
            self.with_session.setdefault(name, []).append(own)

    @rule(name=names, browser=browsers)
    def come_back_by_the_plain_address(self, name, browser):
        if self.holds(self.record_in.get((name, browser))):
            person = self.wait(tab(self.run, "", self.jars[browser]))
            if NEW in person.last[0].labels:
                self.say_who(person, self.who[name, browser])
            assert person.page.form.fields["who"] == self.who[name, browser]
            self.tabs[name, browser] = person

    def say_who(self, person, answer):
        assert person.page.form.xpath(f'.//button[@value="{answer}"]'), "everyone can say who they are"
        self.wait(person.go(*person.filled(**{"as": answer})))

    @rule(name=names, browser=browsers, label=st.sampled_from(["Accept", "Reject"]))
    def answer_in_the_tab_left_open(self, name, browser, label):
        if person := self.tabs.get((name, browser)):
            own = self.record_in[name, browser]
            is_current = person.last[0].sentence == f"Sentence {len(own)} is here."
            screen = self.wait(person.press(label))
            if not self.holds(own):
                assert screen.kind != "read"
                del self.tabs[name, browser]
            elif is_current:
                own.append(label.lower())

    @rule(name=names, browser=browsers)
    def withdraw_from_the_tab_left_open(self, name, browser):
        if person := self.tabs.pop((name, browser), None):
            own = self.record_in[name, browser]
            self.wait(person.follow("Withdraw"))
            assert ("Yes, erase my data" in person.last[0].labels) == self.holds(own)
            if self.holds(own):
                self.wait(person.press("Yes, erase my data"))
                self.stored = [record for record in self.stored if record[1] is not own]
                has_more = bool(name) and any(whose == name for whose, _ in self.stored)
                assert ("your data are erased" in person.page.text) != has_more
            assert "Nothing about you" not in person.page.text

    @invariant()
    def each_record_holds_its_own_persons_answers(self):
        if hasattr(self, "run"):
            assert self.wait(records(self.run)) == self.stored

    def teardown(self):
        if hasattr(self, "run"):
            ids = Counter(row["id"] for row in self.wait(self.run.rows("recruitment")) if row["id"])
            self.wait(self.stack.aclose())
            self.runner.close()
            assert ids == Counter({name for name, _ in self.stored if name})


TestSharedBrowsers = pytest.mark.slow(SharedBrowsers.TestCase)
TestSharedBrowsers.settings = settings(
    max_examples=20, stateful_step_count=30, derandomize=True, deadline=None, database=None
)
