"""Reads tables with one article in each row: CSV as spreadsheets save it, and JSON Lines."""

import csv
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from articles.attribution import Attribution
from articles.files import MB, read_lines
from articles.headers import HEAD, HEAD_LINES, Header, column_name, find_header
from articles.texts import check_length
from hare_core.errors import InputError

MAX_TABLE_BYTES = 200 * MB
MAX_ROW = 10 * MB
MAX_ROWS = 200_000
CSV = (".csv", ".tsv")
JSON_LINES = (".jsonl", ".ndjson", ".json")

_TEXT_COLUMNS = ("text", "article", "body", "content")
_TITLE_COLUMNS = ("title", "headline")
_URL_COLUMNS = ("url", "link")
_MAX_PROBLEMS = 10

Row = tuple[str, dict[str, object]]  # its file and line, and its cells


@dataclass(frozen=True)
class Record:
    """One row. It holds `sentences`, `text` or, failing both, a `url`."""

    origin: str  # file and line
    title: str = ""
    text: str = ""
    sentences: tuple[str, ...] = ()
    id: str = ""
    url: str = ""
    attribution: Attribution = field(default_factory=Attribution)


def read_records(path: Path, language: str | None = None) -> list[Record]:
    """Returns every row in order. Raises InputError with the first few faulty rows, if there are any."""
    records: list[Record] = []
    problems: list[str] = []
    for row in scan_records(path, language):
        if isinstance(row, Record):
            records.append(row)
        elif len(problems) < _MAX_PROBLEMS:
            problems.append(str(row))
        else:
            raise InputError(*problems, f"{path}: and there are more faulty rows.")
        if len(records) > MAX_ROWS:
            raise InputError(f"{path}: over the limit of {MAX_ROWS:,} rows. Divide it.")
    if problems:
        raise InputError(*problems)
    return records


def scan_records(path: Path, language: str | None = None) -> Iterator[Record | InputError]:
    """Yields each row, or the error in it. Raises InputError if the rest of the file cannot be read."""
    if path.suffix.lower() not in CSV + JSON_LINES:
        raise InputError(f"{path}: not a table. Save it as CSV (.csv) or JSON Lines (.jsonl).")
    empty = True
    for row in _csv_rows(path, language) if path.suffix.lower() in CSV else json_lines(path, language):
        empty = False
        yield row if isinstance(row, InputError) else _record(*row)
    if empty:
        raise InputError(f"{path}: holds no articles. Give it one article a row.")


def json_lines(path: Path, language: str | None = None) -> Iterator[Row | InputError]:
    """Yields each non-blank line's place and fields, or the error in it. A value that is no object has no fields."""
    for number, line in enumerate(_lines(path, language), start=1):
        origin = f"{path}:{number}"
        _check_size(len(line), origin)
        if not (line := line.lstrip("\ufeff").strip()):
            continue
        if line[0] == "[" or line == "{":
            raise InputError(f"{origin}: this is JSON, not JSON Lines. Write each {{...}} on a line of its own.")
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError) as error:
            yield InputError(f"{origin}: not valid JSON ({getattr(error, 'msg', error)}). Mend or delete the line.")
        else:
            yield origin, fields if isinstance(fields, dict) else {}


def _csv_rows(path: Path, language: str | None) -> Iterator[Row | InputError]:
    """Yields each row below the header, or the error in it. Blank rows and repeats of the header are skipped."""
    header = _header(path)
    columns, first_line = header.columns, header.lines_above + 2
    origin, size = f"{path}:{first_line}", 0

    def lines() -> Iterator[str]:
        """Yields lines, and limits each row's size: an unclosed quote would make the rest of the file one row."""
        nonlocal size
        for line in islice(_lines(path, language), first_line - 1, None):
            _check_size(size := size + len(line), origin)
            yield line

    csv.field_size_limit(MAX_ROW)
    rows = csv.reader(lines(), delimiter=header.delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in rows:
            if "".join(cells[len(columns) :]).strip():
                yield InputError(
                    f"{origin}: more cells than columns. Put text that holds {header.delimiter!r} in double quotes."
                )
            elif "".join(cells).strip() and list(map(column_name, cells)) != columns:
                yield origin, dict(zip(columns, cells, strict=False))
            origin, size = f"{path}:{first_line + rows.line_num}", 0
    except csv.Error:
        yield InputError(
            f"{origin}: a quotation mark is out of place, so this row and those after it were not read. "
            "Mend it, or save the file from a spreadsheet."
        )


def _header(path: Path) -> Header:
    head = "".join(line[:HEAD] for line in islice(_lines(path), HEAD_LINES))
    header = find_header(head, (*_TEXT_COLUMNS, *_TITLE_COLUMNS, *_URL_COLUMNS, "id"))
    if set(header.columns).isdisjoint(_TEXT_COLUMNS + _URL_COLUMNS):
        raise InputError(f"{path}: no column is headed `text`, `article` or `url`. Rename the one to read.")
    if twice := [name for name in (*_TEXT_COLUMNS, *_TITLE_COLUMNS, *_URL_COLUMNS) if header.columns.count(name) > 1]:
        raise InputError(f"{path}:{header.lines_above + 1}: two columns are headed `{twice[0]}`. Rename one.")
    return header


def _lines(path: Path, language: str | None = None) -> Iterator[str]:
    return read_lines(path, MAX_TABLE_BYTES, longest=MAX_ROW + 1, language=language)


def _check_size(size: int, origin: str) -> None:
    if size > MAX_ROW:
        raise InputError(
            f"{origin}: this row is over the limit of {MAX_ROW // MB} MB, so it and those after it were not read. "
            "Give each article a row of its own, and close every quotation mark."
        )


def _record(origin: str, row: Mapping[str, object]) -> Record | InputError:
    """Returns the row as a Record, taking each field from the first of its possible columns that is filled in."""
    fields = {column_name(name): value for name, value in row.items()}

    def cell(*names: str) -> str:
        values = (str(value).strip() for name in names if isinstance(value := fields.get(name), str | int))
        return next(filter(None, values), "")

    sentences = fields.get("sentences") or []
    if not isinstance(sentences, list) or not all(isinstance(sentence, str) for sentence in sentences):
        return InputError(f"{origin}: `sentences` must be a list of strings. For running text use `text`.")
    record = Record(
        origin,
        title=cell(*_TITLE_COLUMNS),
        text=cell(*_TEXT_COLUMNS),
        sentences=tuple(sentences),
        id=cell("id"),
        url=cell(*_URL_COLUMNS),
        attribution=Attribution.from_fields({name: cell(name) for name in fields}),
    )
    if not (record.text or record.sentences or record.url):
        return InputError(f"{origin}: no `text`, `article`, `sentences` or `url`. Fill in or delete the row.")
    try:
        check_length(origin, record.text + "".join(sentences))
    except InputError as error:
        return error
    return record
