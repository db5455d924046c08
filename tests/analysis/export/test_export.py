import csv
import io
import re
import shutil
import unicodedata

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from analysis import Results, breakdowns, prose, read_export
from analysis.report.page import write_report
from hare_core.errors import InputError
from surveys.study.columns import PARTICIPANTS, SENTENCES, TRIAL_DESIGN, TRIAL_DETAIL
from surveys.study.labels import read_export_labels
from surveys.study.measures import MEASURES
from tests.analysis.conftest import FIRST_RELEASE


def resave(path, change=lambda rows: rows, encoding="utf-8", **dialect):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = change(list(csv.reader(file)))
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    path.write_bytes(text.getvalue().encode(encoding))


def each_cell(change):
    return lambda rows: [rows[0], *([change(cell) for cell in row] for row in rows[1:])]


def set_cell(column, value):
    def change(rows):
        rows[2][rows[0].index(column)] = value
        return rows

    return change


def without(*columns):
    return lambda rows: [[cell for name, cell in zip(rows[0], row, strict=True) if name not in columns] for row in rows]


SAVED = {
    "with a byte order mark": {"encoding": "utf-8-sig"},
    "in Windows-1252": {"encoding": "cp1252"},
    "as Unicode text": {"encoding": "utf-16", "delimiter": "\t"},
    "with decimal commas": {"delimiter": ";", "change": each_cell(lambda c: re.sub(r"^(-?\d+)\.", r"\1,", c))},
    "all quoted": {"quoting": csv.QUOTE_ALL},
    "under a title": {"change": lambda rows: [["My trial data", "", ""], [], *rows]},
    "with empty rows": {"change": lambda rows: [*rows[:2], [""] * len(rows[0]), [], *rows[2:], []]},
    "with empty columns": {"change": lambda rows: [["", *row, ""] for row in rows]},
    "with capital headings": {"change": lambda rows: [[f"{name.upper()} " for name in rows[0]], *rows[1:]]},
    "sorted backwards": {"change": lambda rows: [rows[0], *rows[:0:-1]]},
    "with accents apart": {"change": each_cell(lambda cell: unicodedata.normalize("NFD", cell))},
    "with spaces in the headings": {"change": lambda rows: [[name.replace("_", " ") for name in rows[0]], *rows[1:]]},
    "with NA for nothing": {"change": each_cell(lambda cell: cell or "NA")},
}


@pytest.mark.parametrize("how", SAVED)
def test_an_export_saved_again_reads_the_same(how, export_copy, edited):
    for path in export_copy.glob("*.csv"):
        resave(path, **SAVED[how])
    again = Results(read_export(export_copy))
    pd.testing.assert_frame_equal(again.summary, edited.summary, rtol=1e-3)
    for table, key in ("sentences", ["trial", "position"]), ("participants", ["participant"]):
        one, other = (getattr(r.export, table).sort_values(key, ignore_index=True) for r in (again, edited))
        columns = [*key, "fluency"] if table == "participants" else other.columns
        pd.testing.assert_frame_equal(one[columns], other[columns])


def test_text_comes_back_as_it_was_answered(edited):
    assert set(edited.export.participants["fluency"]) == {"None", "=$a_$ <b>", "Très bien"}


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("trials.csv", set_cell("coverage", "625"), "row 3: coverage '625' is not a plain number from 0 to 1"),
        ("trials.csv", set_cell("coverage", "62%"), "row 3: coverage '62%'"),
        ("trials.csv", set_cell("participant", ""), "row 3: participant '' must not be empty"),
        ("trials.csv", set_cell("model", "Control"), "row 3: model 'Control' is not one of"),
        ("trials.csv", set_cell("n_read", ""), "row 3: is cut short"),
        ("trials.csv", lambda rows: [*rows, rows[1]], "is there twice"),
        ("trials.csv", lambda rows: [row[1:] for row in rows], "has no column participant"),
        ("trials.csv", lambda rows: [[*row, row[0]] for row in rows], "two columns named participant"),
        ("trials.csv", lambda rows: [*rows, [*rows[1], "1"]], "do not fit its header"),
        ("trials.csv", lambda rows: rows[1:], "has no header row"),
        ("participants.csv", set_cell("fluency", "TrÃ¨s bien"), "row 3: fluency 'TrÃ¨s bien' is not one of"),
        ("participants.csv", lambda rows: rows[:-1], "has no row for participant"),
        ("sentences.csv", lambda rows: [row[:8] for row in rows], "has no column seconds"),
        ("trials.csv", without("excluded"), "has no column excluded"),
        ("sentences.csv", lambda rows: rows[:-3], "missing or doubled"),
        ("sentences.csv", lambda rows: [*rows[:-1], rows[-2]], "missing or doubled"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(file, change, message, export_copy):
    resave(export_copy / file, change)
    with pytest.raises(InputError, match=f"{file}.*{re.escape(message)}.*hare export"):
        _ = read_export(export_copy).sentences


def test_a_trial_deleted_by_hand_takes_its_sentences_along(export_copy):
    resave(export_copy / "trials.csv", lambda rows: rows[:-1])
    export = read_export(export_copy)
    assert len(export.sentences) == export.trials["n_sentences"].sum()


def test_another_folder_is_not_taken_for_an_export(tmp_path, export_copy):
    with pytest.raises(InputError, match="is not an export"):
        read_export(tmp_path)
    (export_copy / "study.json").write_text("[]")
    with pytest.raises(InputError, match=r"is not the study\.json of an export"):
        read_export(export_copy)


def test_the_options_none_and_na_are_answers_and_rs_na_is_not(full, full_export, altered):
    assert set(full.people["fluency"]) == {"None", "NA", "Très bien"}

    def unanswered(cells):
        cells.loc[cells.index[:2], ["fluency", "fluency_variant"]] = "NA"

    answers = altered(full_export, participants=unanswered).participants["fluency"]
    assert answers[:2].isna().all() and answers[2:].equals(full.people["fluency"][2:])


@pytest.mark.parametrize("how", SAVED)
def test_forecast_gets_the_same_labels_from_an_export_saved_again(how, export_copy, edited):
    for path in export_copy.glob("*.csv"):
        resave(path, **SAVED[how])
    labels = [reader.labels for article in read_export_labels(export_copy).values() for reader in article.readers]
    complete = edited.sentences.query("status == 'complete'")
    assert sorted(labels) == sorted(complete.groupby("trial")["label"].agg(lambda column: tuple(column == 1)))
    assert 0 < sum(map(sum, labels)) < sum(map(len, labels))


@pytest.mark.parametrize("measure", [name for name in MEASURES if name != "quiz"])
def test_a_measure_that_an_export_lacks_is_computed_by_its_formula(measure, full, full_export, altered):
    trials = altered(full_export, trials=lambda cells: cells.drop(columns=measure)).trials
    assert trials[measure].notna().any()
    assert list(trials[measure]) == pytest.approx(
        list(full.export.trials[measure]), abs=0.02 * ("seconds" in measure) + 1e-9, nan_ok=True
    )


def test_an_export_without_any_optional_column_still_gives_a_report(full, full_export, altered, tmp_path):
    def optional(columns):
        return [name for name, column in columns.items() if not column.required and name != "accepted_later"]

    def dropping(columns):
        return lambda cells: cells.drop(columns=optional(columns))

    of_trials = TRIAL_DESIGN | TRIAL_DETAIL
    export = altered(
        full_export, trials=dropping(of_trials), participants=dropping(PARTICIPANTS), sentences=dropping(SENTENCES)
    )
    assert export.trials[optional(of_trials)].isna().all(axis=None)
    assert export.participants[optional(PARTICIPANTS)].isna().all(axis=None)
    pd.testing.assert_frame_equal(Results(export).summary, full.summary)
    assert write_report(Results(export), tmp_path / "report").is_file()


def test_the_later_labels_cannot_be_left_out_of_a_study_that_is_measured_by_them(full_export, altered):
    export = altered(full_export, sentences=lambda cells: cells.drop(columns="accepted_later"))
    with pytest.raises(InputError, match="has no column accepted_later"):
        _ = export.sentences


def test_a_quotation_mark_that_is_never_closed_does_not_hide_the_later_rows(export_copy):
    with (export_copy / "withdrawals.csv").open("a", encoding="utf-8") as file:
        file.write('"control,reading,1\ncontrol,rating,2\n')
    with pytest.raises(InputError, match="do not fit its header"):
        read_export(export_copy)


def test_an_export_of_the_first_release_gets_the_newer_measures():
    results = Results(read_export(FIRST_RELEASE))
    sentences = pd.read_csv(FIRST_RELEASE / "sentences.csv")
    for trial in results.trials.itertuples():
        own = sentences[sentences["trial"] == trial.trial]
        read, length = own["state"] == "read", own["text"].str.len()
        wanted = own["accepted"].repeat(length)  # a label for each character
        gained = (own["accepted"] * length)[read].sum() - wanted.iloc[: length[read].sum()].sum()
        assert trial.advantage == pytest.approx(gained / wanted.sum())
        assert trial.percent_hidden == pytest.approx(100 * (~read)[own["state"] != "unreached"].mean())
        assert trial.reading_seconds == 4 * read.sum()
    assert results.trials["advantage"].abs().max() > 0.05
    assert results.baseline == "show_all" and results.trials["channel"].isna().all()
    assert [(groups.question, list(groups.people)) for groups in breakdowns.choices(results)] == [
        ("Your English?", ["None", "Très bien"]),
        ("Your reading?", ["Slow", "Quick"]),
    ]


def test_an_export_of_the_first_release_still_tells_its_plan(altered):
    def changed_afterwards(study):
        study["pilot"], study["design"]["analysis"]["primary_measure"] = False, "ease"

    results = Results(altered(FIRST_RELEASE, changed_afterwards))
    assert "the primary measure is ease, where the plan declared coverage" in prose.methods(results)


PIECES = [*'",;\t\r\n\x00\ufeff-.09eé ', "NA", "inf", "1e999", "TRUE", "trial", '""', "\n\n"]


@pytest.mark.slow
@settings(max_examples=150, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from(["trials.csv", "participants.csv", "sentences.csv", "withdrawals.csv", "study.json"]),
    st.lists(
        st.tuples(
            st.randoms(use_true_random=False), st.sampled_from([0, 1, 3, 40, 10**6]), st.sampled_from(["", *PIECES])
        ),
        max_size=3,
    ),
)
def test_a_file_damaged_anywhere_is_read_or_refused_but_never_crashes(tmp_path, file, damage):
    folder = shutil.copytree(FIRST_RELEASE, tmp_path / "export", dirs_exist_ok=True)
    text = (folder / file).read_text("utf-8")
    for rng, removed, added in damage:
        at = rng.randrange(len(text) + 1)
        text = text[:at] + added + text[at + removed :]
    (folder / file).write_text(text, "utf-8", newline="")
    try:
        results = Results(read_export(folder))
        assert len(results.export.sentences) == results.export.trials["n_sentences"].sum()
    except InputError as error:
        assert "export" in str(error) or "This study has no" in str(error) or "baseline" in str(error)
