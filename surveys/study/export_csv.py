"""Reading one CSV file of an export, as it was written or as Excel, R or pandas saved it again.

A file is read into a numpy array for each column, and checked against its columns' definitions. pandas is not used,
because the serving process reads exports too (for `forecast`) and must stay small.

sentences.csv can have millions of rows but few distinct cells. So each column is first reduced to its distinct texts
and a code for each row, and only the distinct texts are converted and checked.
"""

import csv
import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from articles.files import MB, read_lines
from articles.headers import HEAD_LINES, find_header
from hare_core.errors import InputError
from surveys.study.columns import Column, Columns
from surveys.study.spreadsheet import unescape

MAX_BYTES = 2000 * MB
REMEDY = "Mend it, or export again with `hare export`."
# What R, Excel and pandas write for an empty cell, in lower case.
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null"})
_BOOLEANS = {"true": "1", "false": "0"}
_ROWS_AT_ONCE = 256
_UNLISTED = Column("A column that somebody added to the file.")

# A column's distinct texts, and each row's code: the index of its text among them.
_Cells = tuple[list[str], NDArray[np.intp]]
_EMPTY = 0  # the code of an empty cell


@dataclass(frozen=True)
class Table:
    """A file's values, by column. Numbers are floats, NaN where missing. Texts are objects, None where missing."""

    path: Path
    row_numbers: NDArray[np.intp]  # as a spreadsheet shows them
    columns: dict[str, NDArray[Any]]
    absent: tuple[str, ...] = ()  # the columns that the file lacks, which have only missing values

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self.columns[column]

    def __len__(self) -> int:
        return len(self.row_numbers)

    def take(self, indices: NDArray[np.intp]) -> "Table":
        """The table with only these rows, in this order."""
        columns = {name: values[indices] for name, values in self.columns.items()}
        return Table(self.path, self.row_numbers[indices], columns, self.absent)

    def error(self, index: int, fault: str) -> InputError:
        """The error to raise for a fault in the row at this index."""
        return InputError(f"{self.path}, row {self.row_numbers[index]}: {fault}. {REMEDY}")


def read_table(
    path: Path, columns: Columns, *, keep_unlisted: bool = True, renamed: Mapping[str, str] | None = None
) -> Table:
    """The file's rows, less the empty ones. With `keep_unlisted`, columns that are not in `columns` are kept as text.

    A column that the file lacks is filled with missing values, unless it is required. `renamed` maps headings to the
    columns that they are read as.
    """
    try:
        cells, first_row, delimiter = _read_cells(path, columns, keep_unlisted, renamed or {})
    except csv.Error as error:
        raise InputError(f"{path}: its rows do not fit its header ({error}). {REMEDY}") from error
    absent = tuple(name for name in columns if name not in cells)
    if needed := [name for name in absent if columns[name].required]:
        raise InputError(f"{path}: has no column {', '.join(needed)}. {REMEDY}")

    filled = np.flatnonzero(np.any([codes != _EMPTY for _, codes in cells.values()], axis=0))
    table = Table(path, filled + first_row, {}, absent)
    for name, (texts, all_codes) in cells.items():
        column, codes, values = columns.get(name, _UNLISTED), all_codes[filled], []
        convert = _converter(name, column, decimal_comma=delimiter == ";")
        for code, text in enumerate(texts):
            try:
                values.append(convert(text.strip()))
            except ValueError as fault:
                if len(rows := np.flatnonzero(codes == code)):
                    raise table.error(rows[0], str(fault)) from None
                values.append(None)  # the empty text, which no row of this column has
        table.columns[name] = np.array(values, dtype=float if column.scale else object)[codes]
    for name in absent:
        table.columns[name] = np.full(len(table), np.nan if columns[name].scale else None)
    return table


def not_one_of_the_studys(name: str, text: str) -> str:
    """The fault of a cell that should hold one of the study's own names or options."""
    return f"{name} {text!r} is not one of this study's. A spreadsheet may have changed it"


def _read_cells(
    path: Path, columns: Columns, keep_unlisted: bool, renamed: Mapping[str, str]
) -> tuple[dict[str, _Cells], int, str]:
    """The cells by column, the number of the first row under the header, and the delimiter."""
    lines = read_lines(path, MAX_BYTES, longest=MB)
    head = list(islice(lines, HEAD_LINES))
    header = find_header("".join(head), columns)
    if sum(name.lower() in header.columns for name in columns) < 2:
        raise InputError(f"{path}: has no header row with the columns {', '.join(islice(columns, 3))}... {REMEDY}")
    # Unless it is strict, the csv module lets a quotation mark that is never closed swallow all the later rows.
    rows = csv.reader(
        chain(head[header.lines_above :], lines), delimiter=header.delimiter, skipinitialspace=True, strict=True
    )
    names = [renamed.get(name, name) for name in _column_names(next(rows), [*columns, *renamed])]
    if twice := [name for name in columns if names.count(name) > 1]:
        raise InputError(f"{path}: has two columns named {twice[0]}. {REMEDY}")

    places = {name: place for place, name in enumerate(names) if name in columns or (name and keep_unlisted)}
    # Looking up a text that a column has not had before gives it the next code.
    code_of = {name: defaultdict(count(_EMPTY + 1).__next__, {"": _EMPTY}) for name in places}
    codes: dict[str, list[int]] = {name: [] for name in places}
    for batch in _batches(rows, len(names)):
        by_column = list(zip(*batch, strict=False))
        for name, place in places.items():
            codes[name] += map(code_of[name].__getitem__, by_column[place])
    cells = {name: (list(code_of[name]), np.array(codes[name], dtype=np.intp)) for name in places}
    return cells, header.lines_above + 2, header.delimiter


def _column_names(headings: list[str], columns: list[str]) -> list[str]:
    """The headings, with one such as "N Read" spelt as its column is: "n_read"."""
    spelling = {name.lower(): name for name in columns}
    return [
        heading if heading in columns else spelling.get("_".join(heading.lower().split()), heading.strip())
        for heading in headings
    ]


def _batches(rows: Iterator[list[str]], width: int) -> Iterator[list[list[str]]]:
    """The rows, some at a time, with short ones padded to `width` cells."""
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        if set(map(len, batch)) != {width}:
            for row in batch:
                if any(row[width:]):
                    raise csv.Error(f"the row that begins with {row[0]!r} has {len(row)} cells, not {width}")
                row += [""] * (width - len(row))
        yield batch


def _converter(name: str, column: Column, decimal_comma: bool) -> Callable[[str], float | str | None]:
    """The function from a cell's text to its value. It raises ValueError with the fault of a cell that is wrong."""
    allowed = {_normalized(value): value for value in column.values} | {value: value for value in column.values}
    # In a column that is never empty, or that volunteers type, "NA" is a text like any other.
    missing = {""} if column.never_empty or column.is_typed else _MISSING

    def to_text(cell: str) -> str | None:
        text = unescape(cell)
        if column.never_empty and not text:
            raise ValueError(f"{name} '' must not be empty")
        if allowed and (value := allowed.get(text) or allowed.get(_normalized(text))):
            return value
        if text.lower() in missing:
            return None
        if allowed:
            raise ValueError(not_one_of_the_studys(name, text))
        return text

    def to_number(cell: str) -> float:
        text = cell.lower()
        if text in _MISSING:
            if column.never_empty:
                raise ValueError(f"is cut short, or its {name} is empty")
            return math.nan
        text = _BOOLEANS.get(text, text).replace("−", "-")
        try:
            number = float(text.replace(",", ".") if decimal_comma else text)
        except ValueError:
            number = math.nan
        # The range also catches a decimal point that a spreadsheet took for a thousands separator.
        if not (math.isfinite(number) and low <= number <= high):
            limits = f"from {low:g} to {high:g}" if math.isfinite(high) else f"from {low:g} up"
            raise ValueError(f"{name} {cell!r} is not a plain number {limits}")
        return number

    if column.scale is None:
        return to_text
    low, high = column.scale
    return to_number


def _normalized(text: str) -> str:
    """The text without the differences that nobody can see, such as how an accent is encoded."""
    return " ".join(unicodedata.normalize("NFKC", text).split())
