import codecs
import shutil
from pathlib import Path

import pandas as pd
import pytest

from surveys.store.database import open_database
from tests.support.commands import hare
from tests.support.people import Run, read_rows

pytestmark = pytest.mark.slow

STUDY = """
arms = [{ model = "control" }]
articles_per_person = 1
sources = [{ name = "p", needs_id = true }]
choices = [{ name = "drink", text = "Which?", options = ["Café", "茶"] }]
comments = [{ name = "remarks", text = "Anything else?" }]
"""


@pytest.fixture(autouse=True)
async def one_recruit(sample_study, monkeypatch):
    monkeypatch.chdir(sample_study.parent)
    async with open_database(sample_study / "responses.db") as database:
        person = await (await Run(database, sample_study).restart(STUDY)).joined(payload="p_RECRUIT7")
        await person.finish_trial()


def holders(text):
    return sorted(str(file) for file in Path().rglob("*") if file.is_file() and text.encode() in file.read_bytes())


def test_people_are_paid_from_a_private_export_and_then_no_file_holds_their_ids(untracked):
    before = untracked()
    hare("export", "out", "--private")
    assert holders("RECRUIT7") == ["out/recruitment.csv", "study/responses.db"] and Path("out/comments.csv").exists()
    assert untracked() == before
    hare("export", "out")
    assert not Path("out/comments.csv").exists()
    assert "either" in hare("erase", status=1) and "either" in hare("erase", "P234", "--ids", status=1)
    assert holders("RECRUIT7") == ["study/responses.db"]

    trials = read_rows(Path("out/trials.csv"))
    assert "ids erased: 1" in hare("erase", "--ids")
    hare("export", "out", "--private")
    assert not holders("RECRUIT7") and read_rows(Path("out/trials.csv")) == trials


def test_an_address_that_came_out_empty_does_not_replace_an_export_with_nothing():
    hare("export", "out")
    shutil.copytree("study", "laptop", ignore=shutil.ignore_patterns("responses.db*"))
    printed = hare("export", "out", status=1, HARE_STUDY="laptop", DATABASE_URL="")
    assert "DATABASE_URL is empty" in printed and "Nothing was replaced" in printed
    assert len(read_rows(Path("out/trials.csv"))) == 1


def test_accents_are_marked_for_excel_and_read_the_same_in_pandas():
    hare("export", "out", "--private")
    assert all(table.read_bytes().startswith(codecs.BOM_UTF8) for table in Path("out").glob("*.csv"))
    people = pd.read_csv("out/participants.csv")
    assert (people.columns[0], people["drink"][0]) == ("participant", "Café")


def test_the_texts_can_be_left_out():
    sentence = read_rows(export_to("whole") / "sentences.csv")[0]["text"]
    export_to("shared", "--no-texts")
    assert "whole/study.json" in holders(sentence) and not any(file.startswith("shared") for file in holders(sentence))


def export_to(folder, *options):
    hare("export", folder, *options)
    return Path(folder)


def test_status_lists_people_with_the_code_that_joins_them_to_their_trials():
    [trial] = read_rows(export_to("out") / "trials.csv")
    row = hare("status", "--people", COLUMNS=40).splitlines()[1].split()
    assert row[:5] == [trial["participant"], "p", "RECRUIT7", "1", "1"]
