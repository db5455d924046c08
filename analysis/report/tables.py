"""A table as CSV, in full, and as LaTeX and page cells, rounded."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from surveys.export.spreadsheet import escape

# A longer table, or one of sentences, runs over pages.
_ROWS_A_PAGE = 50
_LATEX = {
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


@dataclass(frozen=True)
class Table:
    """`hidden` columns are in the CSV file only. `mark` says that the data are simulated, or pilots."""

    name: str
    caption: str
    data: pd.DataFrame
    mark: str
    hidden: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        return [name for name in self.data.columns if name not in self.hidden]

    @property
    def header(self) -> list[str]:
        return [name.replace("_", " ") for name in self.columns]

    @property
    def numeric(self) -> list[bool]:
        return [pd.api.types.is_numeric_dtype(self.data[name]) for name in self.columns]

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(self._cells(name) for name in self.columns), strict=True))

    def save(self, folder: Path) -> None:
        data = self.data.assign(data=self.mark) if self.mark else self.data
        data = data.map(lambda cell: escape(cell) if isinstance(cell, str) else cell).astype(
            data.select_dtypes("number").dtypes
        )
        data.to_csv(folder / f"{self.name}.csv", index=False, encoding="utf-8")
        (folder / f"{self.name}.tex").write_text(self.latex(), encoding="utf-8")

    def latex(self) -> str:
        kinds = ["r" if numeric else "l" for numeric in self.numeric]
        header = [latex(name) for name in self.header]
        caption = latex(f"{self.mark}. {self.caption}" if self.mark else self.caption)
        caption = rf"\caption{{{caption}}}\label{{tab:{self.name.replace('/', '-')}}}"
        if sentences := "text" in self.columns:
            kinds[self.columns.index("text")] = r"p{0.36\linewidth}"
            header = [rf"\rotatebox{{90}}{{{name}}}" for name in header]
        head = [r"\toprule", " & ".join(header) + r" \\", r"\midrule"]
        body = [*(" & ".join(map(latex, row)) + r" \\" for row in self.rows), r"\bottomrule"]
        if sentences or len(self.data) > _ROWS_A_PAGE:
            lines = [
                r"% Needs \usepackage{booktabs,graphicx,longtable} and a one-column page.",
                r"\begingroup\footnotesize\setlength{\tabcolsep}{2.5pt}",
                rf"\begin{{longtable}}{{{''.join(kinds)}}}",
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
                rf"\begin{{tabular}}{{{''.join(kinds)}}}",
                *head,
                *body,
                r"\end{tabular}}",
                r"\end{table*}",
            ]
        return "\n".join(lines) + "\n"

    def _cells(self, name: str) -> list[str]:
        column = self.data[name]
        if not pd.api.types.is_float_dtype(column):
            return ["–" if pd.isna(cell) else str(cell) for cell in column]
        if name == "p":
            return ["<0.001" if p < 0.001 else number(p, 3) for p in column]
        if "measure" in self.data:
            digits = self.data["measure"].map(decimals)
            return [number(value, places) for value, places in zip(column, digits, strict=True)]
        return [number(value, 1 if column.max() >= 10 else 2) for value in column]


def decimals(measure: str) -> int:
    return {"percent_read": 1, "coverage": 3, "coverage_gain": 3, "acceptance_rate": 3}.get(measure, 2)


def number(value: float, places: int, sign: str = "") -> str:
    return "–" if np.isnan(value) else f"{value:{sign}z.{places}f}".replace("-", "−")


def latex(text: str) -> str:
    """The text as LaTeX that prints it, and does nothing else."""
    return "".join(_LATEX.get(character, character) for character in re.sub(r"[\s\x00-\x1f\x7f]+", " ", text))
