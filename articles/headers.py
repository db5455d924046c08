"""Finds a CSV file's header row and delimiter. Spreadsheets may put a title above it, and differ in delimiter."""

import csv
from collections.abc import Collection
from dataclasses import dataclass

# The header is sought within so many characters and lines from the top.
HEAD = 100_000
HEAD_LINES = 100

# The first delimiter occurs in no real text, and wins ties. So a file with one column is not split at its commas.
_DELIMITERS = "\x1f,;\t|"


@dataclass(frozen=True)
class Header:
    lines_above: int
    delimiter: str
    columns: list[str]  # as `column_name` spells them


def find_header(text: str, known: Collection[str]) -> Header:
    """Returns the first line that has the most `known` column names. The caller checks for the columns it needs.

    >>> find_header("My sheet\\nsep=;\\nTitle; TEXT\\n", ["text", "title"])
    Header(lines_above=2, delimiter=';', columns=['title', 'text'])
    """
    names = set(map(column_name, known))
    candidates = (
        Header(above, delimiter, list(map(column_name, cells)))
        for above, line in enumerate(text[:HEAD].split("\n")[:HEAD_LINES])
        for delimiter in _DELIMITERS
        for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    )
    return max(candidates, key=lambda header: len(names.intersection(header.columns)))


def column_name(heading: str) -> str:
    return heading.strip().lower()
