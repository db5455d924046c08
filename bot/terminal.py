"""Printing for people. Text from articles, files and volunteers is never read as markup or escape codes."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

# Control characters other than the line break, and the marks that reverse the direction of text.
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: object) -> Text:
    return Text(_CONTROLS.sub(" ", str(text)))


def say(text: object = "", style: str | None = None) -> None:
    out.print(plain(text), style=style, soft_wrap=True)


def complain(text: object) -> None:
    """Print an error or a warning, in red, to standard error."""
    err.print(plain(text), style="red", soft_wrap=True)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    cells = [[plain(cell) for cell in row] for row in rows]
    # People copy names from the first column, so it is wrapped only if it would leave the others no room.
    names_fit = all(len(row[0]) <= out.width / 2 for row in cells)
    for i, name in enumerate(header):
        grid.add_column(plain(name), overflow="fold", no_wrap=i == 0 and names_fit)
    for row in cells:
        grid.add_row(*row)
    say(title, "bold")
    out.print(grid)
    out.print()
