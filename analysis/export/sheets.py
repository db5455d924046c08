"""Reading one CSV file of an export, as it was written or as a spreadsheet saved it again."""

import io
import unicodedata
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from articles import read_text
from articles.headers import find_header
from hare_core.errors import InputError
from surveys.study.measures import Scale
from surveys.study.spreadsheet import unescape

MAX_BYTES = 2_000_000_000
REMEDY = "Mend it, or export again with `hare export`."
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null")
_WORDS = {"true": "1", "false": "0", **dict.fromkeys(_MISSING, "")}


@dataclass(frozen=True)
class Sheet:
    """A file's columns. `keys` are never empty, `texts` may be, and `numbers` lie within their range.

    A word such as R's NA is a missing value, except in a key and where it is one of a column's `options`.
    """

    name: str
    keys: Collection[str]
    texts: Collection[str]
    numbers: Mapping[str, Scale]
    options: Mapping[str, Collection[str]] = field(default_factory=dict)
    optional: Collection[str] = ()


def read_sheet(folder: Path, sheet: Sheet, *, others: bool = True) -> pd.DataFrame:
    """The rows, by their number in a spreadsheet. With `others`, unlisted columns are kept as text."""
    path, expected = folder / sheet.name, [*sheet.keys, *sheet.texts, *sheet.numbers]
    cells, delimiter = _cells(path, expected, others)
    if missing := [name for name in expected if name not in cells and name not in sheet.optional]:
        raise InputError(f"{path}: has no column {', '.join(missing)}. {REMEDY}")
    filled = cells[cells.notna().any(axis=1)]
    table = {}
    for name in filled.columns:
        # Each distinct cell is converted once. The last place is that of an empty cell, whose code is -1.
        codes, distinct = pd.factorize(filled[name])
        texts = pd.Series([*distinct, ""], dtype=str).str.strip()
        if name in sheet.numbers:
            values, wrong = _numbers(texts, sheet.numbers[name], decimal_comma=delimiter == ";")
            low, high = sheet.numbers[name]
            fault = f"is not a plain number from {low:g} " + (f"to {high:g}" if np.isfinite(high) else "up")
        else:
            values = _words(texts, sheet.options.get(name, ()), is_key=name in sheet.keys)
            wrong, fault = (texts == "") & (name in sheet.keys), "must not be empty"
        if len(rows := np.flatnonzero(wrong.to_numpy()[codes])):
            cell = texts.iloc[codes[rows[0]]]
            raise InputError(f"{path}, row {filled.index[rows[0]]}: {name} {cell!r} {fault}. {REMEDY}")
        table[name] = _whole_if_possible(values.take(codes).set_axis(filled.index))
    return pd.DataFrame(table)


def _cells(path: Path, expected: list[str], others: bool) -> tuple[pd.DataFrame, str]:
    text = read_text(path, MAX_BYTES)
    header = find_header(text, expected)
    if sum(name.lower() in header.columns for name in expected) < 2:
        raise InputError(f"{path}: has no header row with the columns {', '.join(expected[:3])}... {REMEDY}")
    above, delimiter = header.lines_above, header.delimiter
    content = io.BytesIO(text.encode())
    del text
    spelling = {name.lower(): name for name in expected}

    def name_of(heading: str) -> str:
        return heading if heading in expected else spelling.get("_".join(heading.lower().split()), heading.strip())

    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            cells = pd.read_csv(
                content,
                sep=delimiter,
                skiprows=above,
                usecols=None if others else lambda heading: name_of(str(heading)) in expected,
                index_col=False,
                dtype=object,
                na_values=[""],
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise InputError(f"{path}: its rows do not fit its header ({str(error).strip()}). {REMEDY}") from error
    cells = cells.rename(columns=name_of).set_axis(cells.index + above + 2)
    if twice := [name for name in expected if f"{name}.1" in cells or list(cells).count(name) > 1]:
        raise InputError(f"{path}: has two columns named {twice[0]}. {REMEDY}")
    return cells.loc[:, ~cells.columns.str.startswith("Unnamed: ")], delimiter


def _numbers(
    texts: "pd.Series[str]", scale: Scale, decimal_comma: bool
) -> tuple["pd.Series[float]", "pd.Series[bool]"]:
    """The values, and which cells are wrong. The range catches a decimal point read as a thousands mark."""
    texts = texts.str.lower().replace(_WORDS).str.replace("−", "-")
    values = pd.to_numeric(texts.str.replace(",", ".") if decimal_comma else texts, errors="coerce").astype(float)
    return values, (texts != "") & ~(values.between(*scale) & np.isfinite(values))


def _words(texts: "pd.Series[str]", options: Collection[str], is_key: bool) -> "pd.Series[Any]":
    """The values, with each option spelt as the study spells it."""
    spelling = {_folded(option): option for option in options} | {option: option for option in options}

    def word(text: str) -> str | None:
        option = spelling and (spelling.get(text) or spelling.get(_folded(text)))
        return option or (text if is_key or text.lower() not in _MISSING else None)

    return pd.Series([word(unescape(text)) for text in texts], dtype=str)


def _folded(text: str) -> str:
    """Without the differences that nobody can see, such as how an accent is encoded."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _whole_if_possible(column: "pd.Series[float]") -> "pd.Series[float] | pd.Series[int]":
    return column.astype("int64") if column.dtype == float and (column % 1 == 0).all() else column
