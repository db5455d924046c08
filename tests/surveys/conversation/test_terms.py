"""Whatever recruits do and however the study is edited, each gets what they were promised."""

import asyncio
import shutil
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from surveys.conversation.events import Command, LinkOpened, PageLoaded, Typed
from surveys.conversation.states import Cohort
from surveys.store.database import open_database
from surveys.study.folder import create_study
from tests.support.people import Run

CLOSED = "not taking new"


def study(name="prolific", cap=2, quota=2, code="C0DE", is_open=True, more=""):
    return f"""
        idle_minutes = 100000
        open = {str(is_open).lower()}
        arms = [{{ model = "control" }}]
        ratings = []
        [[sources]]
        name = "{name}"
        link = "p"
        cap = {cap}
        articles_per_person = {quota}
        {f'completion_code = "{code}"' if code else ""}
        needs_id = true
        id_pattern = "id[0-9]+"
        {more}
    """


class Recruits(RuleBasedStateMachine):
    """Three people, against a plain record of who holds a place and on which terms."""

    people = st.integers(0, 2)

    @initialize()
    def open(self):
        self.runner, self.stack = asyncio.Runner(), AsyncExitStack()
        self.wait, folder = self.runner.run, Path(tempfile.mkdtemp())
        self.stack.callback(shutil.rmtree, folder)
        create_study(folder / "study", sample=True)
        for text in sorted((folder / "study" / "texts").iterdir())[4:]:
            text.unlink()
        database = self.wait(self.stack.enter_async_context(open_database(folder / "responses.db")))
        self.now = {"name": "prolific", "cap": 2, "quota": 2, "code": "C0DE", "is_open": True}
        self.run = self.wait(Run(database, folder / "study").restart(study(**self.now)))
        self.everyone = [self.run.person(n) for n in range(3)]
        self.linked = {}  # before consent: the id in the link that they opened, or ""
        self.places = {}  # the id, quota and code of each who holds one
        self.read = dict.fromkeys(range(3), 0)
        self.paid = set()

    def is_full(self, key):
        """An id holds one place, however many records it has."""
        holders = {place["id"] or n for n, place in self.places.items()}
        return not self.now["is_open"] or (key not in holders and len(holders) >= self.now["cap"])

    def take_place(self, n, key):
        self.places[n] = {"id": key, "quota": self.now["quota"], "code": self.now["code"]}

    @rule(n=people, payload=st.sampled_from(["p_id1", "p_id2", "p", "p_wrong", "other"]))
    def open_a_link(self, n, payload):
        person, key = self.everyone[n], payload[2:] * payload.startswith("p_id")
        enrolled = person.reply and person.stage
        reply = self.wait(person.send(LinkOpened(payload)))
        if enrolled or payload == "other":
            assert any("link" in note or "ID" in note for note in reply.remarks.notes), "no link is ignored in silence"
        if payload == "other":
            return
        if not enrolled:
            self.linked[n] = key
            assert (CLOSED in person.text) == self.is_full(key)
        elif n in self.places:
            if key and not (n in self.paid and self.places[n]["id"]):
                self.places[n]["id"] = key
        elif not self.is_full(key):
            self.take_place(n, key)

    @rule(n=people, action=st.sampled_from([LinkOpened(), Typed("hello"), Command.HELP, Command.PRIVACY]))
    def do_something_else(self, n, action):
        person = self.everyone[n]
        self.wait(person.send(action))
        if n in self.linked and not person.stage and not isinstance(action, Command):
            assert (CLOSED in person.text) == self.is_full(self.linked[n]), "a refusal holds until its cause is gone"

    @rule(n=people)
    def agree(self, n):
        person = self.everyone[n]
        if person.reply and "I agree" in person.labels:
            through_link = person.reply.token.partition(".")[2] or n in self.linked
            key = self.linked.get(n, person.reply.token.partition(".p")[2][1:])
            self.wait(person.tap("I agree"))
            if person.stage and through_link:
                assert not self.is_full(key)
                self.take_place(n, key)

    @rule(n=people, finish=st.booleans())
    def read_an_article(self, n, finish):
        person = self.everyone[n]
        if person.reply and person.stage:
            self.wait(person.send(LinkOpened()))
            if person.stage != "finished":
                self.wait(person.finish_trial())
                self.read[n] += 1
            if finish and person.stage == "between":
                self.wait(person.tap("Finish"))

    @rule(
        edit=st.fixed_dictionaries(
            {},
            optional={
                "name": st.sampled_from(["prolific", "panel"]),
                "cap": st.integers(1, 3),
                "quota": st.integers(1, 3),
                "code": st.sampled_from(["C0DE", "NEW1", ""]),
                "is_open": st.booleans(),
            },
        )
    )
    def restart(self, edit):
        self.now |= edit
        self.wait(self.run.restart(study(**self.now)))
        self.linked.clear()

    @precondition(lambda self: hasattr(self, "run"))
    @invariant()
    def the_code_comes_if_and_only_if_the_quota_was_read(self):
        for n, person in enumerate(self.everyone):
            if person.reply and person.stage:
                place, code = self.places.get(n), getattr(self.wait(person.send(PageLoaded())).screen, "code", "")
                if place and self.read[n] >= min(place["quota"], self.now["quota"]):
                    self.paid.add(n)
                assert code == (place["code"] if n in self.paid else "")

    @precondition(lambda self: hasattr(self, "run"))
    @invariant()
    def whoever_holds_a_place_has_a_row(self):
        rows = sorted((row["id"], row["finished"], row["articles"]) for row in self.wait(self.run.rows("recruitment")))
        records = {}
        for n, place in self.places.items():
            records.setdefault(place["id"] or n, []).append((place["id"], str(int(n in self.paid)), str(self.read[n])))
        assert [row[0] for row in rows] == sorted(own[0][0] for own in records.values())
        for own in records.values():
            assert any(row[0] == own[0][0] and row[1:] == tuple(map(max, zip(*own, strict=True)))[1:] for row in rows)

    def teardown(self):
        if hasattr(self, "run"):
            self.wait(self.stack.aclose())
            self.runner.close()


TestRecruits = pytest.mark.slow(Recruits.TestCase)
TestRecruits.settings = settings(
    max_examples=25, stateful_step_count=30, derandomize=True, deadline=None, database=None
)


async def test_a_link_opened_after_finishing_without_one_asks_for_the_rest_of_the_quota(run):
    await run.restart(study(quota=3))
    person = run.person()
    assert "no completion code" in (await person.send(LinkOpened())).screen.text
    await person.tap("I agree")
    await person.finish_trial()
    await person.tap("Finish")
    await person.send(LinkOpened("p_id1"))
    assert "2 to go" in person.text and "C0DE" not in person.text
    assert [row["finished"] for row in await run.rows("recruitment")] == ["0"]


@pytest.mark.parametrize("action", [Command.PRIVACY, Command.HELP, Typed("hello")])
async def test_a_restart_before_consent_offers_no_consent_screen_without_the_link(run, action):
    await run.restart(study())
    person = run.person()
    await person.send(LinkOpened("p_id1"))
    await run.restart()
    reply = await person.send(action)
    assert reply.remarks.notes_only and reply.remarks.notes
    await person.tap("I agree")
    assert [row["id"] for row in await run.rows("recruitment")] == ["id1"]


async def test_a_source_added_later_takes_those_whose_consent_covers_it(run):
    await run.restart("")
    early = await run.joined("early")
    await run.restart(study(more='[[sources]]\nname = "seminar"\ncompletion_code = "SEM"'))
    assert "cannot be registered" in (await early.send(LinkOpened("p_id1"))).remarks.notes[0]
    assert "is registered" in (await early.send(LinkOpened("seminar"))).remarks.notes[0]
    assert "another link" in (await early.send(LinkOpened("p_id1"))).remarks.notes[0]
    assert [(row["source"], row["id"]) for row in await run.rows("recruitment")] == [("seminar", "")]


async def test_a_cap_outlasts_a_new_name_and_then_a_new_link(run):
    await run.restart(study(cap=1))
    await run.joined("first", "p_id1")
    await run.restart(study("panel", cap=1))
    await run.restart(study("panel", cap=1).replace('link = "p"', 'link = "q"'))
    assert CLOSED in (await run.person("second").send(LinkOpened("q_id2"))).screen.text


async def test_a_pilot_is_told_what_a_real_volunteer_would_meet(run):
    await run.restart(study(cap=0))
    reply = await run.person(cohort=Cohort.PILOT).send(LinkOpened("p_id1"))
    assert "real volunteer would be turned away" in reply.remarks.notes[0] and CLOSED in reply.remarks.notes[0]


async def test_the_completion_address_has_the_id_and_the_code_escaped_and_waits_for_an_id(run):
    await run.restart(study(quota=1, code="A&B 1", more='completion_url = "https://example.org/done?c={code}&id={id}"'))
    person = await run.joined(payload="p")
    await person.go_to("finished")
    assert (person.reply.screen.code, person.reply.screen.url) == ("A&B 1", "")
    await person.send(LinkOpened("p_id7"))
    assert person.reply.remarks.new and person.reply.screen.url == "https://example.org/done?c=A%26B%201&id=id7"
    assert "example.org/done" not in (await run.export() / "study.json").read_text("utf-8")


async def test_a_link_opened_at_the_closing_questions_gives_its_code_after_them(run):
    await run.restart(study(quota=1, more='[[comments]]\nname = "remarks"\ntext = "Anything else?"'))
    person = await run.joined()
    await person.finish_trial()
    await person.tap("Finish")
    await person.send(LinkOpened("p_id1"))
    await person.tap("Skip")
    assert "C0DE" in person.text and [row["finished"] for row in await run.rows("recruitment")] == ["1"]


async def test_a_quota_set_later_does_not_bind_those_who_could_finish_when_they_chose(run):
    await run.restart(study().replace("articles_per_person = 2", ""))
    person = await run.joined(payload="p_id1")
    await run.restart(study(quota=3))
    await person.finish_trial()
    assert "C0DE" in (await person.tap("Finish")).screen.text


async def test_a_source_that_begins_or_ceases_to_take_ids_neither_takes_nor_drops_one_of_earlier_people(run):
    without_ids = study(cap=3).replace("needs_id = true", "")
    await run.restart(without_ids)
    untold = await run.joined("untold", "p")
    await run.restart(study(cap=3))
    await untold.send(LinkOpened("p_id1"))
    told, nameless = await run.joined("told", "p_id2"), await run.joined("nameless", "p")
    await run.restart(without_ids)
    await told.send(LinkOpened("p"))
    await nameless.send(LinkOpened("p_id3"))
    assert [row["id"] for row in await run.rows("recruitment")] == ["", "id2", "id3"]


async def test_a_mended_pattern_takes_the_id_of_someone_who_is_being_asked_for_it(run):
    await run.restart(study().replace("id[0-9]+", "id[0-9]{9}"))
    person = await run.joined(payload="p_id1")
    await run.restart(study())
    await person.send(Typed("id1"))
    assert [row["id"] for row in await run.rows("recruitment")] == ["id1"]
