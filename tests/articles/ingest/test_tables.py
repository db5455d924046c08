import csv
import io
import tracemalloc

import pytest

from articles.ingest.tables import Record, read_records, scan_records
from hare_core.errors import InputError

ROWS = [["Café, bar; inn", 'She said "no"; he left.\n\nIt rained, hard.'], ["Two", "Plain, short."]]


def sheet(rows, delimiter=","):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows(rows)
    return buffer.getvalue()


def saved(tmp_path, content, name="a.csv", encoding="utf-8"):
    (tmp_path / name).write_bytes(content.encode(encoding))
    return tmp_path / name


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("above", [[], [["My articles", ""], []], [["sep=;"]], [["Text"]]])
def test_a_sheet_reads_the_same_however_it_was_saved(tmp_path, encoding, delimiter, above):
    rows = [*above, [" Title", "TEXT ", ""], ROWS[0], ["", ""], [], ROWS[1], ["", "", ""]]
    records = read_records(saved(tmp_path, sheet(rows, delimiter), encoding=encoding))
    assert [[record.title, record.text] for record in records] == ROWS


def test_a_lone_column_is_not_cut_at_its_commas(tmp_path):
    path = saved(tmp_path, f'article\nOne, two; three.\n"{"long " * 50_000}end"\n')
    assert [record.text[-16:] for record in read_records(path)] == ["One, two; three.", "ng long long end"]


def test_json_lines_hold_text_or_sentences(tmp_path):
    path = saved(tmp_path, '{"Title": "A", "text": "B\u2028C", "id": 7}\n\n{"sentences": ["D."]}', "a.jsonl")
    assert read_records(path) == [
        Record(f"{path}:1", "A", "B\u2028C", id="7"),
        Record(f"{path}:3", sentences=("D.",)),
    ]


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        ("a.csv", "name,story\na,b\n", "no column is headed"),
        ("a.csv", "text,Text\na,b\n", "a.csv:1: two columns"),
        ("a.csv", "title,text\n", "holds no articles"),
        ("a.csv", 'title,text\na,"b\nc"\nd,e, f\n', "a.csv:4: more cells"),
        ("a.csv", 'title,text\na,"b\nc,d\n', "a.csv:2: a quotation mark"),
        ("a.csv", "title,text\na,\n", "a.csv:2: no `text`"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "a.jsonl:2: not valid JSON"),
        ("a.jsonl", '{"sentences": "a"}', "list of strings"),
        ("a.jsonl", '[{"text": "a"}]', "not JSON Lines"),
    ],
)
def test_a_faulty_table_is_named_with_its_cause(tmp_path, name, content, told):
    with pytest.raises(InputError, match=told):
        read_records(saved(tmp_path, content, name))


def test_a_faulty_row_does_not_hide_the_next(tmp_path):
    rows = scan_records(saved(tmp_path, '{"text": "a"}\nnull\n{"text": "b"}', "a.jsonl"))
    assert [type(row) for row in rows] == [Record, InputError, Record]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "start", "filling"),
    [
        ("a.csv", "text\n", "One more. "),
        ("a.csv", 'text\n"', "It’s one more 🎉, and long enough to be a paragraph.\n"),
        ("a.csv", "title,text\n", '"One more cell that goes on for two\nlines",'),
        ("a.jsonl", '{"text": "', "One more 🎉. "),
    ],
)
def test_an_enormous_row_is_refused_without_being_held(tmp_path, name, start, filling):
    path = tmp_path / name
    path.write_bytes(start.encode() + filling.encode() * (150_000_000 // len(filling.encode())))
    tracemalloc.start()
    with pytest.raises(InputError, match="row is over the limit of 10 MB"):
        read_records(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    path.unlink()
    assert peak < 150_000_000


def test_an_overlong_article_spoils_no_other_row(tmp_path):
    long, short = scan_records(saved(tmp_path, f"text\n{'Again. ' * 150_000}\nShort."))
    assert ("1,000,000 characters" in str(long), short.text) == (True, "Short.")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("shift", range(3))
def test_the_first_accent_of_a_large_table_may_come_late(tmp_path, encoding, shift):
    texts = ["x" * 900_000, "y" * (999_000 + shift), "€" * 200_000]
    assert [r.text for r in read_records(saved(tmp_path, "\n".join(["text", *texts]), encoding=encoding))] == texts
