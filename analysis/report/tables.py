"""The report's tables: as CSV at full precision, and rounded for LaTeX and for the page."""

import csv
import io
import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.prose.phrases import number
from surveys.study.measures import STANDARD
from surveys.study.spreadsheet import escape

# A longer table, or one that holds sentences, becomes a LaTeX longtable, which can run over pages.
_ROWS_A_PAGE = 50
_LATEX: dict[str, str | int | None] = {
    **{character: "\\" + character for character in "&%$#_{}"},
    # Brackets and stars at the start of a row would be read as arguments of the line break before it.
    **{character: "{" + character + "}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "−": "$-$",
}
_TO_LATEX, _SPACES = str.maketrans(_LATEX), re.compile(r"[\s\x00-\x1f\x7f]+")


@dataclass(frozen=True)
class Table:
    """A captioned table. `hidden` columns are in the CSV file only. `mark` labels simulated or pilot data."""

    name: str
    caption: str
    data: pd.DataFrame
    mark: str
    hidden: tuple[str, ...] = ()

    @cached_property
    def columns(self) -> list[str]:
        return [name for name in self.data.columns if name not in self.hidden]

    @cached_property
    def header(self) -> list[str]:
        return [name.replace("_", " ") for name in self.columns]

    @cached_property
    def numeric(self) -> list[bool]:
        kinds = self.data.dtypes
        return [pd.api.types.is_numeric_dtype(kinds[name]) for name in self.columns]

    @cached_property
    def rows(self) -> list[tuple[str, ...]]:
        """The shown columns of each row, as rounded text."""
        return list(zip(*(self._cells(name) for name in self.columns), strict=True))

    def files(self) -> dict[str, bytes]:
        """The content of NAME.csv and NAME.tex, by file name."""
        return {f"{self.name}.csv": self.csv(), f"{self.name}.tex": self.latex().encode()}

    def csv(self) -> bytes:
        columns = self._values | ({"data": [self.mark] * len(self.data)} if self.mark else {})
        rows = [list(columns), *zip(*columns.values(), strict=True)]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [escape(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )
        # Excel takes a file for UTF-8 only by its byte order mark, which pandas and R pass over.
        return text.getvalue().encode("utf-8-sig")

    def save(self, folder: Path) -> None:
        for file, content in self.files().items():
            (folder / file).write_bytes(content)

    def latex(self) -> str:
        alignments = ["r" if numeric else "l" for numeric in self.numeric]
        header = [latex(name) for name in self.header]
        caption = latex(f"{self.mark}. {self.caption}" if self.mark else self.caption)
        caption = rf"\caption{{{caption}}}\label{{tab:{self.name.replace('/', '-')}}}"
        if has_sentences := "text" in self.columns:
            alignments[self.columns.index("text")] = r"p{0.36\linewidth}"
            header = [rf"\rotatebox{{90}}{{{name}}}" for name in header]
        head = [r"\toprule", " & ".join(header) + r" \\", r"\midrule"]
        body = [*(" & ".join(map(latex, row)) + r" \\" for row in self.rows), r"\bottomrule"]
        if has_sentences or len(self.data) > _ROWS_A_PAGE:
            lines = [
                r"% Needs \usepackage{booktabs,graphicx,longtable} and a one-column page.",
                r"\begingroup\footnotesize\setlength{\tabcolsep}{2.5pt}",
                rf"\begin{{longtable}}{{{''.join(alignments)}}}",
                caption + r" \\",
                *head,
                r"\endfirsthead",
                *head,
                r"\endhead",
                *body,
                r"\end{longtable}\endgroup",
            ]
        else:
            lines = [
                r"% Needs \usepackage{booktabs,graphicx}.",
                r"\begin{table*}\centering\footnotesize",
                caption,
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{''.join(alignments)}}}",
                *head,
                *body,
                r"\end{tabular}}",
                r"\end{table*}",
            ]
        return "\n".join(lines) + "\n"

    @cached_property
    def _values(self) -> dict[str, list[Any]]:
        """Each column's values, with None for a missing one."""
        return {
            str(name): [None if pd.isna(cell) else cell for cell in column.tolist()]
            for name, column in self.data.items()
        }

    def _cells(self, name: str) -> list[str]:
        """One column as text. In a table of measures, each row is rounded to its measure's decimals."""
        values = self._values[name]
        if not (floats := [value for value in values if isinstance(value, float)]):
            return ["–" if cell is None else str(cell) for cell in values]
        values = [math.nan if value is None else value for value in values]
        if name == "p":
            return ["<0.001" if p < 0.001 else number(p, 3) for p in values]
        if measures := self._values.get("measure"):
            places = [STANDARD[measure].places if measure in STANDARD else 2 for measure in measures]
            return list(map(number, values, places))
        return [number(value, 1 if max(floats) >= 10 else 2) for value in values]


def latex(text: str) -> str:
    """The text as LaTeX that prints it, and does nothing else."""
    return _SPACES.sub(" ", text).translate(_TO_LATEX)
