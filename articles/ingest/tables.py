"""Articles kept one to a row: CSV as spreadsheets save it, and JSON Lines."""

import csv
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from articles.files import MB, read_text
from articles.headers import column_name, find_header
from hare_core.errors import InputError

MAX_TABLE_BYTES = 200 * MB
CSV = (".csv", ".tsv")
JSON_LINES = (".jsonl", ".ndjson", ".json")

_TEXT = ("text", "article", "body", "content")
_TITLE = ("title", "headline")
_URL = ("url", "link")


@dataclass(frozen=True)
class Record:
    """One row. It holds `sentences`, `text` or, failing both, a `url`."""

    origin: str  # file and line
    title: str = ""
    text: str = ""
    sentences: tuple[str, ...] = ()
    id: str = ""
    url: str = ""


def read_records(path: Path) -> list[Record]:
    """Every row in order, or an InputError that names the faulty ones."""
    rows = list(scan_records(path))
    if problems := [str(row) for row in rows if isinstance(row, InputError)]:
        more = [f"{path}: and {len(problems) - 10:,} more faulty rows."] if problems[10:] else []
        raise InputError(*problems[:10], *more)
    return [row for row in rows if isinstance(row, Record)]


def scan_records(path: Path) -> Iterator[Record | InputError]:
    """Each row, or what is wrong with it. Raises InputError if the file as a whole is at fault."""
    if path.suffix.lower() not in CSV + JSON_LINES:
        raise InputError(f"{path}: not a table. Save it as CSV (.csv) or JSON Lines (.jsonl).")
    scan = _csv_rows if path.suffix.lower() in CSV else _json_rows
    empty = True
    for row in scan(read_text(path, MAX_TABLE_BYTES), path):
        empty = False
        yield row
    if empty:
        raise InputError(f"{path}: holds no articles. Give it one article a row.")


def _lines(content: str) -> Iterator[str]:
    """str.splitlines would also break at U+2028 and form feeds, and StringIO takes four bytes a character."""
    return (line[0] for line in re.finditer(r".*\n|.+", content))


def _json_rows(content: str, path: Path) -> Iterator[Record | InputError]:
    if re.match(r"\s*(\[|\{\s*\n)", content):
        raise InputError(f'{path}: this is JSON, not JSON Lines. Write each {{"text": ...}} on one line.')
    for number, line in enumerate(_lines(content), start=1):
        if not (line := line.lstrip("\ufeff").strip()):
            continue
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            yield InputError(f"{path}:{number}: not valid JSON ({cause}). Mend or delete the line.")
        else:
            yield _record(fields if isinstance(fields, dict) else {}, f"{path}:{number}")


def _csv_rows(content: str, path: Path) -> Iterator[Record | InputError]:
    csv.field_size_limit(MAX_TABLE_BYTES)
    skipped, delimiter, header = _find_header(content, path)
    lines = islice(_lines(content), skipped, None)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        origin = f"{path}:{skipped + rows.line_num + 1}"
        try:
            cells = next(rows)
        except StopIteration:
            return
        except csv.Error:
            yield InputError(
                f"{origin}: a quotation mark is out of place, so this row and those after it were not read. "
                "Mend it, or save the file from a spreadsheet."
            )
            return
        if "".join(cells[len(header) :]).strip():
            yield InputError(f"{origin}: more cells than columns. Put text that holds {delimiter!r} in double quotes.")
        elif "".join(cells).strip() and list(map(column_name, cells)) != header:
            yield _record(dict(zip(header, cells, strict=False)), origin)


def _find_header(content: str, path: Path) -> tuple[int, str, list[str]]:
    header = find_header(content, (*_TEXT, *_TITLE, *_URL, "id"))
    if set(header.columns).isdisjoint(_TEXT + _URL):
        raise InputError(f"{path}: no column is headed `text`, `article` or `url`. Rename the one to read.")
    if twice := [name for name in (*_TEXT, *_TITLE, *_URL) if header.columns.count(name) > 1]:
        raise InputError(f"{path}:{header.lines_above + 1}: two columns are headed `{twice[0]}`. Rename one.")
    return header.lines_above + 1, header.delimiter, header.columns


def _record(row: Mapping[str, object], origin: str) -> Record | InputError:
    fields = {column_name(name): value for name, value in row.items()}

    def first(*names: str) -> str:
        values = (str(value).strip() for name in names if isinstance(value := fields.get(name), str | int))
        return next(filter(None, values), "")

    sentences = fields.get("sentences") or []
    if not isinstance(sentences, list) or not all(isinstance(sentence, str) for sentence in sentences):
        return InputError(f"{origin}: `sentences` must be a list of strings. For running text use `text`.")
    record = Record(origin, first(*_TITLE), first(*_TEXT), tuple(sentences), first("id"), first(*_URL))
    if not (record.text or record.sentences or record.url):
        return InputError(f"{origin}: no `text`, `article`, `sentences` or `url`. Fill in or delete the row.")
    return record
