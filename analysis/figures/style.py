"""How every figure looks: sized for a paper, colour-blind-safe, and marked unless its data are real."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from hare_core.errors import InputError

# Widths in inches: one column of a two-column paper, and both.
COLUMN, PAGE = 3.3, 6.9
# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7"
INK, GREY, PALE = "#222222", "#777777", "#DDDDDD"
DPI = 300

# For the scripts that matplotlib's own font lacks, where the computer has them.
_FALLBACKS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI")
_SETTINGS: dict[Any, Any] = {
    "font.family": ["DejaVu Sans", *(font for font in _FALLBACKS if font in get_font_names())],
    "font.size": 7.5,
    "axes.titlesize": 8,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titlepad": 4,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler(color={[BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE, INK]})",
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "grid.color": "#EBEBEB",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    # A title that holds "$5 or $6" is not a formula.
    "text.parse_math": False,
    "text.usetex": False,
    # Publishers refuse the default Type 3 fonts.
    "pdf.fonttype": 42,
}


class Plot(Figure):
    """A figure that a notebook shows with no pyplot state behind it."""

    def _repr_png_(self) -> bytes:
        return render(self, "png", dpi=150)


@contextmanager
def figure(width: float, height: float, mark: str = "") -> Iterator[Plot]:
    """A figure to draw on inside the block. `mark`, such as "SIMULATED DATA", is printed above it."""
    with matplotlib.rc_context(_SETTINGS):
        plot = Plot(figsize=(width, height + 0.2 * bool(mark)), layout="constrained")
        if mark:
            plot.suptitle(mark, color=VERMILION, weight="bold", size=8)
        yield plot


def say_empty(axes: Axes, message: str) -> None:
    """Explain why a panel has nothing in it."""
    text = axes.text(0.5, 0.5, textwrap.fill(message, 16), ha="center", va="center", transform=axes.transAxes)
    text.set(color=GREY, backgroundcolor="white")


def render(plot: Figure, kind: str, dpi: int = DPI) -> bytes:
    content = io.BytesIO()
    # Ticks are made while drawing, so the settings are needed again.
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        plot.savefig(content, format=kind, dpi=dpi, metadata={"CreationDate": None} if kind == "pdf" else None)
    return content.getvalue()


def save(plot: Figure, folder: Path, name: str) -> bytes:
    """Write NAME.png and NAME.pdf. Returns the PNG."""
    (folder / f"{name}.png").write_bytes(png := render(plot, "png"))
    # The layout that was just worked out serves the PDF too.
    plot.set_layout_engine("none")
    (folder / f"{name}.pdf").write_bytes(render(plot, "pdf"))
    return png


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made ({error.strerror}). Choose another --out folder.") from error
