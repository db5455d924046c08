"""What others need in order to use an export: labels.jsonl, the data card, the credits, and one without texts."""

import json
import re

import pytest

from analysis import Results, read_export
from analysis.report.page import write_report
from hare_core.errors import InputError
from surveys.conversation.states import Cohort
from surveys.export.destination import export
from surveys.release import RELEASE
from surveys.study.labels import read_export_labels, read_labels_file
from tests.support.export import read_article
from tests.support.people import CONTROL, read_rows

pytestmark = pytest.mark.parametrize("location", ["sqlite"], indirect=True)
CREDITS = {"url": "https://example.org/a_b?c=1&d=2", "license": "CC BY 4.0", "credit": "<b>Ann</b> | ![x](y)"}


@pytest.fixture
def text(sample_study):
    """The file of the study's only article."""
    kept, *others = sorted((sample_study / "texts").glob("*.txt"))
    for other in others:
        other.unlink()
    return kept


def add_credits(text):
    lines = [line for line in text.read_text("utf-8").splitlines() if not line.startswith("# credit")]
    text.write_text("\n".join([*(f"# {name}: {value}" for name, value in CREDITS.items()), *lines]), "utf-8")


def lines_of(folder):
    return [json.loads(line) for line in (folder / "labels.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("labelling", ["unread", "all"])
async def test_labels_jsonl_has_the_counted_complete_trials_as_replay_reads_them(run, text, labelling):
    await run.restart(CONTROL + f'labelling = "{labelling}"\nanalysis = {{ min_median_seconds = 1 }}')
    await read_article(careful := await run.joined("careful"), ["Accept"], ["Reject"], seconds=(4, 2))
    await read_article(await run.joined("hasty"), seconds=(0.1, 0.1))
    await (await run.reading("unfinished")).tap("Accept")
    folder = await run.export()

    [article], [from_csv] = read_labels_file(folder / "labels.jsonl"), read_export_labels(folder).values()
    [reader] = article.readers
    n_from_reading = 6 * (labelling == "unread")
    assert reader.person == await careful.code()
    assert reader.labels == (True,) * n_from_reading + (False,) * (20 - n_from_reading) == from_csv.readers[0].labels
    assert reader.seconds == (4,) * n_from_reading + (2,) * (20 - n_from_reading)
    assert (article.id, article.sentences) == (text.stem, run.study.articles[text.stem].sentences)


async def test_an_edited_article_has_a_line_for_each_text_and_a_retitled_one_does_not(run, text):
    original, other = text.read_text("utf-8"), list(run.study.articles.values())[-1]
    for name, edit in [
        ("first", lambda content: content),
        ("retitled", lambda content: content.replace("# title: ", "# title: New: ")),
        ("rewritten", lambda content: content.split("\n\n")[0] + "\n\n" + "\n".join(other.sentences)),
    ]:
        text.write_text(edit(text.read_text("utf-8")), "utf-8")
        await run.restart(CONTROL)
        await read_article(await run.joined(name))
    newest, earlier = read_labels_file(await run.export() / "labels.jsonl")
    assert (newest.id, newest.sentences, len(newest.readers)) == (text.stem, other.sentences, 1)
    assert earlier.id.startswith(f"{text.stem}-a") and len(earlier.readers) == 2

    text.write_text(original, "utf-8")
    await run.restart()
    restored, _ = read_labels_file(await run.export() / "labels.jsonl")
    assert (restored.id, restored.sentences) == (text.stem, earlier.sentences)


async def test_simulated_labels_are_marked_and_never_mixed_with_peoples(run, text):
    await run.restart(CONTROL)
    await read_article(await run.joined("simulated", cohort=Cohort.SIMULATED))
    folder = await run.export(pilot=True)
    assert [reader["simulated"] for reader in lines_of(folder)[0]["readers"]] == [True]
    assert "1 SIMULATED readings" in (folder / "codebook.md").read_text("utf-8")
    await read_article(pilot := await run.joined("pilot", cohort=Cohort.PILOT))
    [reader] = lines_of(await run.export(pilot=True))[0]["readers"]
    assert reader["person"] == await pilot.code() and "simulated" not in reader


async def test_credits_added_after_the_reading_reach_the_export_and_stay_text(run, text):
    await run.restart(CONTROL)
    await read_article(await run.joined())
    add_credits(text)
    await run.restart()
    folder = await run.export()
    for article in *lines_of(folder), *map(dict, read_export(folder).study.articles.values()):
        assert article.items() >= CREDITS.items()
    card = (folder / "codebook.md").read_text("utf-8")
    assert f"| {CREDITS['url']} | CC BY 4.0 | &lt;b>Ann&lt;/b> &#124; !&#91;x](y) |" in card


async def test_the_data_card_gives_the_design_the_counts_the_agreement_and_the_release(run, text):
    await run.restart(CONTROL + 'assignment = "between"\nanalysis = { min_median_seconds = 1 }')
    await read_article(await run.joined("alternates"))
    await read_article(await run.joined("accepts while reading"), ["Accept"])
    await read_article(await run.joined("hasty"), seconds=(0.1, 0.1))
    await run.reading("unfinished")
    await (await run.joined("withdraws")).withdraw()
    folder = await run.export()
    card = (folder / "codebook.md").read_text("utf-8")
    # The two differ on 3 of 20 sentences, and 23 of their 40 labels are accepts: alpha = 1 - 39 * 3 / (23 * 17).
    for fact in (
        f"hare {RELEASE}",
        "Between people",
        "| 4; 1 more withdrew",
        "4: 2 complete and counted, 1 excluded by a rule, 1 unfinished",
        "same label 85% of the time. Krippendorff's alpha is 0.70",
        "| control | control | 2 |",
    ):
        assert fact in card
    assert read_export(folder).study.release == RELEASE


@pytest.mark.slow
async def test_without_texts_no_file_has_a_sentence_and_the_report_has_the_same_numbers(run, text, tmp_path):
    sentences = run.study.articles[text.stem].sentences
    # The title that `hare add` makes up when there is none.
    text.write_text(re.sub("# title: .*", f"# title: {sentences[0][:50]}", text.read_text("utf-8")), "utf-8")
    add_credits(text)
    quiz = {"article": text.stem, "text": sentences[1], "options": [sentences[2][:50], "no"], "correct": "no"}
    toml = "".join(f"{key} = {json.dumps(value)}\n" for key, value in quiz.items())
    await run.restart(f'arms = [{{ model = "control" }}, {{ model = "hide_next" }}]\n[[quiz]]\n{toml}')
    for name in range(6):
        await read_article(await run.joined(name), stop=2 + name)
    folder = tmp_path / "shared"
    await export(run.database, folder)
    whole = Results(read_export(folder)).summary

    await export(run.database, folder, private=True, with_texts=False)
    results = Results(read_export(folder))
    write_report(results, folder / "report")
    assert results.summary.equals(whole) and {"quiz", "advantage"} <= set(whole["measure"])
    assert not list(folder.rglob("*.npz"))
    for file in folder.rglob("*.*"):
        assert not any(sentence[:30].encode() in file.read_bytes() for sentence in sentences), file
    assert {(row["answer"], row["correct"]) for row in read_rows(folder / "quiz.csv")} == {("Option 1", "0")}
    [line] = lines_of(folder)
    assert line.items() >= CREDITS.items() and line["lengths"] == list(map(len, sentences))
    with pytest.raises(InputError, match="--no-texts"):
        read_export_labels(folder)
