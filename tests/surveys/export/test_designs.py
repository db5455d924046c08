"""Each kind of design, written to an export and read back."""

import json

import pytest

from analysis import Results, read_export
from surveys.study.columns import RESERVED_COLUMNS, STANDARD_NAMES
from surveys.study.export_reader import ExportReader
from tests.support.export import cells, read_article
from tests.support.people import CONTROL

pytestmark = pytest.mark.parametrize("location", ["sqlite"], indirect=True)
NEED_LABELS = ["coverage", "coverage_gain", "advantage"]


async def test_offered_has_the_articles_in_the_order_of_their_buttons(run):
    await run.restart(CONTROL + "choose_from = 3")
    person = await run.joined()
    await person.go_to("picking")
    titles = person.labels
    await person.tap(titles[1])
    [trial] = await run.rows("trials")
    offered = trial["offered"].split(";")
    assert len(offered) == 3 and trial["article"] == offered[1]
    assert all(run.study.articles[name].title[:20] in title for name, title in zip(offered, titles, strict=True))


async def test_a_sham_arm_is_another_variant_and_its_accepts_are_the_readers_own(run):
    for sham in "false", "true":
        await run.restart(f'arms = [{{ model = "hide_next", sham = {sham} }}]')
        await read_article(await run.joined(sham), ["Accept"], stop=5)
    trials = await run.rows("trials")
    assert cells(trials, "sham", "model_variant", "n_accepted") == [("0", "1", "5"), ("1", "2", "5")]
    assert {row["accepted"] for row in await run.rows("sentences") if row["state"] == "read"} == {"1"}


async def test_answers_before_an_article_belong_to_its_trial_and_take_no_reading_time(run):
    rating = 'ratings = [{{ name = "keen", text = "Keen?", low = "no", high = "yes", when = "{}" }}]\n'
    await run.restart(CONTROL + rating.format("start"))
    person = await run.joined()
    await person.go_to("rating")
    await person.tap("5")
    await read_article(person)
    await run.restart(CONTROL + rating.format("before") + 'comments = [{ name = "hope", text = "?", when = "before" }]')
    for answer in "2", "4":
        await person.go_to("rating")
        await person.tap(answer, after=100)
        await read_article(person)
    await person.go_to("rating")
    folder = await run.export()
    trials = read_export(folder).trials
    assert list(trials["keen"].fillna(0)) == [5, 2, 4, 0] and list(trials["keen_variant"]) == [1, 2, 2, 2]
    assert list(trials["longest_pause"][:3]) == [3, 3, 3]
    assert "before its first sentence" in (folder / "codebook.md").read_text("utf-8")


@pytest.mark.parametrize(("feedback", "acceptance_rate"), [("answer", 1), ("reject_only", None), ("dwell", None)])
async def test_without_labelling_even_a_reader_of_everything_has_no_coverage(run, feedback, acceptance_rate):
    await run.restart(f'labelling = "none"\narms = [{{ model = "control", feedback = "{feedback}" }}]')
    await (await run.joined()).finish_trial()
    folder = await run.export()
    [trial] = await run.rows("trials")
    assert cells([trial], "status", "percent_read", "n_missed", *NEED_LABELS) == [("complete", "100.0", *[""] * 4)]
    assert trial["acceptance_rate"] == ("1.0" if acceptance_rate else "")
    assert not (folder / "labels.jsonl").read_bytes()

    # The reader's own formulas agree, when it has to work the measures out.
    table = folder / "trials.csv"
    header, rest = table.read_text("utf-8").split("\n", 1)
    for name in *NEED_LABELS, "acceptance_rate":
        header = header.replace(f",{name},", f",lost_{name},")
    table.write_text(f"{header}\n{rest}", "utf-8")
    trials = read_export(folder).trials
    assert trials[NEED_LABELS].isna().all(axis=None)
    assert list(trials["acceptance_rate"].dropna()) == [1] * bool(acceptance_rate)
    assert not ExportReader(folder).labelled_trials()


@pytest.mark.parametrize("name", [*sorted(STANDARD_NAMES - RESERVED_COLUMNS), "Offered"])
async def test_a_question_keeps_its_answers_when_a_newer_column_has_its_name(run, name):
    rating = f'ratings = [{{ name = "{name}", text = "How much?", low = "no", high = "yes" }}]\n'
    await run.restart(CONTROL + rating + f'analysis = {{ primary_measure = "{name}" }}')
    person = await run.reading()
    await person.tap("Accept", "Stop", "4")
    await person.go_to("between")
    folder = await run.export()
    new_name = f"{name}_question"

    def check():
        export = read_export(folder)
        assert cells(export.trials.to_dict("records"), new_name, f"{new_name}_variant") == [(4, 1)]
        assert export.design.analysis.primary_measure == export.study.declared.primary_measure == new_name
        assert [number for number, _ in export.study.wordings(new_name)] == [1]
        assert new_name in set(Results(export).summary["measure"])

    check()
    as_written_before_the_column_existed(folder, name)
    check()


def as_written_before_the_column_existed(folder, name):
    for file in "trials.csv", "participants.csv":
        header, rest = (folder / file).read_text("utf-8").split("\n", 1)
        headings = ["" if heading == name.lower() else heading for heading in header.split(",")]
        (folder / file).write_text(",".join(headings).replace(f"{name}_question", name) + f"\n{rest}", "utf-8")
    study = (folder / "study.json").read_text("utf-8").replace(f"{name}_question", name)
    (folder / "study.json").write_text(json.dumps(json.loads(study) | {"release": None}), "utf-8")


async def test_a_renamed_question_does_not_take_another_questions_name(run):
    choice = '{{ name = "{}", text = "Which?", options = ["a", "b"] }}'
    await run.restart(CONTROL + f"choices = [{choice.format('sham')}, {choice.format('sham_question')}]")
    person = await run.joined()
    await person.go_to("choices")
    await person.tap("a", "b")
    trials = read_export(await run.export()).trials.to_dict("records")
    assert cells(trials, "sham", "sham_question_", "sham_question") == [(0, "a", "b")]
