import csv
import io
import re

import pandas as pd
import pytest

from analysis import Results, read_export
from hare_core.errors import InputError


def resave(path, change=lambda rows: rows, encoding="utf-8", **dialect):
    with path.open(encoding="utf-8", newline="") as file:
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
