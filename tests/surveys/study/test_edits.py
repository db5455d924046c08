"""Editing a study while people are in it."""

import json

import pytest

from surveys.conversation.events import Command, LinkOpened
from surveys.export.destination import export
from surveys.rehearsal import rehearse
from surveys.study.file import read_design
from surveys.study.plugins import pinned_source
from surveys.study.version import load_study
from tests.support.people import CONTROL

EVERY_OTHER = """
from hare_core import Model

class Mine(Model):
    def show(self, i):
        return i % {} == 0
"""

# JSON has none of these defaults' types, and the order of a set of texts depends on the process.
DEFAULTS_UNLIKE_JSON = """
from pathlib import Path
from hare_core import Model

class Mine(Model):
    def __init__(self, document, seed, skip={1: True}, starts=("",), words=frozenset("abcdefgh"), folder=Path("a")):
        assert words & {"a"} and (folder / "b").name
        self.show = lambda i: i not in skip and "".startswith(starts)
"""


def study(k, question):
    return f"""
        arms = [{{ name = "skip", model = "show_modulo", parameters = {{ k = {k} }} }}]
        ratings = [{{ name = "coherence", text = "{question}" }}, {{ name = "ease" }}]
    """


async def test_a_trial_finishes_under_its_own_version_and_the_next_uses_the_new(run):
    await run.restart(study(2, "Old question?"))
    person = await run.reading()
    await person.tap("Accept")
    article = person.reply.state.trial.article
    (run.folder / "texts" / f"{article}.txt").unlink()
    await run.restart(study(5, "New question?"))
    assert sorted(change.split(" from ")[0] for change in run.changes) == [
        "arm skip changed",
        f"article {article} removed",
        "rating coherence changed",
    ]

    questions = []
    for _ in range(2):
        await person.go_to("rating")
        questions.append(person.reply.screen.heading)
        await person.go_to("between")
    assert questions == ["Old question?", "New question?"]
    columns = "parameters", "n_read", "model_variant", "coherence_variant", "ease_variant"
    assert [[trial[name] for name in columns] for trial in await run.rows("trials")] == [
        ['{"k": 2}', "10", "1", "1", "1"],
        ['{"k": 5}', "4", "2", "2", "1"],
    ]


async def test_spelling_out_a_default_is_no_new_version(run):
    await run.restart('arms = [{ model = "hide_next" }]')
    version = run.study.version
    await run.restart('# a comment\nopen = true\narms = [{ model = "hide_next", parameters = { n = 2 } }]')
    assert (run.study.version, run.changes) == (version, [])


@pytest.mark.slow
async def test_a_plug_in_gets_its_own_defaults_after_an_edit_and_they_make_no_new_variant(run):
    (run.folder / "mine.py").write_text(DEFAULTS_UNLIKE_JSON)
    arms = 'arms = [{ model = "mine.py:Mine" }]'
    await run.restart(arms)
    person = await run.reading()
    await run.restart(f'title = "Another"\n{arms}')
    assert run.changes == ["title changed from 'Reading study' to 'Another'"]
    await person.tap("Accept")
    assert person.stage == "reading" and person.reply.state.item == 2


@pytest.mark.slow
async def test_a_plug_in_edited_in_mid_reading_interrupts_that_reading_only(run):
    source = run.folder / "mine.py"
    source.write_text(EVERY_OTHER.format(2))
    await run.restart('arms = [{ model = "mine.py:Mine" }]')
    reading, labelling = await run.reading("reading"), await run.reading("labelling")
    await labelling.go_to("labelling")
    source.write_text(EVERY_OTHER.format(3))
    await reading.tap("Accept")
    assert reading.reply.state.item == 2, "an edit must not reach a running bot"

    pinned_source.cache_clear()  # as in a new process
    await run.restart()
    assert run.changes == ["source code of mine.py:Mine changed"]
    await reading.tap("Accept")
    assert "a fault on our side" in reading.text
    await labelling.go_to("between")
    await reading.finish_trial()
    assert [(t["status"], t["n_read"], t["model_variant"]) for t in await run.rows("trials")] == [
        ("interrupted", "2", "1"),
        ("complete", "7", "2"),
        ("complete", "10", "1"),
    ]


async def test_a_changed_consent_text_is_shown_before_it_can_be_agreed_to(run):
    early = await run.joined("early")
    late = run.person("late")
    await late.send(LinkOpened())
    await run.restart('[wording]\nconsent = "New terms. Ask {contact}."')
    await late.tap("I agree")
    assert late.stage is None and "New terms" in late.text
    await late.tap("I agree")

    assert "Welcome" in (await early.send(Command.PRIVACY)).remarks.notes[0]
    consents = json.loads((await run.export() / "study.json").read_text("utf-8"))["consents"]
    assert ["New terms" in consents[row["consent"]] for row in await run.rows("participants")] == [False, True]


async def test_rules_edited_after_the_study_apply_to_its_export_or_the_export_says_why_not(run, tmp_path):
    await run.restart(CONTROL)
    await (await run.joined()).finish_trial()
    for title in ("Reading study", "A new title"):
        (run.folder / "study.toml").write_text(f'title = "{title}"\n[analysis]\nmin_median_seconds = 3.5')
        done = await export(run.database, tmp_path / title, edited=read_design(run.folder))
        # A database in the folder is that study's, whatever its title. One at an address may be another's.
        in_doubt = title != "Reading study" and not run.database.file
        assert (done.excluded, done.other_title) == ((0, "Reading study") if in_doubt else (1, None))


async def test_turning_the_scale_round_makes_a_new_variant_of_each_rating(run):
    person = await run.joined()
    await person.finish_trial()
    await run.restart('wording.scale = "1 = {high}, {points} = {low}"')
    await person.finish_trial()
    assert [trial["ease_variant"] for trial in await run.rows("trials")] == ["1", "2"]


async def test_a_change_of_order_is_logged(run):
    await run.restart('ratings = [{ name = "ease" }, { name = "coherence" }]')
    assert run.changes == ["the order of arms, questions or sources changed"]


async def test_a_rehearsal_of_an_edit_is_not_taken_for_the_live_study(run):
    (run.folder / "study.toml").write_text('title = "Draft"\narticles_per_person = 1')
    await rehearse(run.database, load_study(run.folder), run.folder, 1)
    titles = [json.loads((await run.export(pilot) / "study.json").read_text("utf-8"))["title"] for pilot in (0, 1)]
    assert titles == ["Reading study", "Draft"]
