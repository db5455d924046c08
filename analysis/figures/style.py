"""How every figure looks: sized for a paper, colour-blind-safe, and marked unless its data are real."""

import io
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from PIL import Image

from analysis.figures.fonts import families

# Widths in inches: one column of a two-column paper, and both.
COLUMN, PAGE = 3.3, 6.9
# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7"
INK, GREY, PALE = "#222222", "#777777", "#DDDDDD"
COLOURS = (INK, ORANGE, SKY, GREEN, BLUE, VERMILION, PURPLE, GREY)
DPI = 300
_MARK_HEIGHT = 0.2  # inches

_SETTINGS: dict[Any, Any] = {
    "font.size": 7.5,
    "axes.titlesize": 8,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titlepad": 4,
    "axes.titley": 1,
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
    # So that text is as wide in the PNG as in the PDF.
    "text.hinting": "no_hinting",
    # A user's matplotlibrc must not move what was placed by hand.
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": None,
    # Publishers refuse the default Type 3 fonts.
    "pdf.fonttype": 42,
}


class Plot(Figure):
    """A figure that can be laid out in inches, and that a notebook shows without pyplot."""

    # The inches at the top that a mark such as "SIMULATED DATA" takes. Positions are counted from below it.
    mark_height = 0.0

    def panel(self, left: float, top: float, width: float, height: float) -> Axes:
        """New axes, placed in inches from the top left."""
        x, y = self._as_fractions(left, top + height)
        return self.add_axes((x, y, width / self.get_figwidth(), height / self.get_figheight()))

    def write(self, left: float, top: float, text: str, **style: Any) -> Text:
        """New text, placed in inches from the top left."""
        return self.text(*self._as_fractions(left, top), text, **{"size": 7, "va": "top", **style})

    def _as_fractions(self, left: float, top: float) -> tuple[float, float]:
        return left / self.get_figwidth(), 1 - (top + self.mark_height) / self.get_figheight()

    def _repr_png_(self) -> bytes:
        return render(self, "png", dpi=150)


@contextmanager
def figure(width: float, height: float, mark: str = "", *, manual_layout: bool = False) -> Iterator[Plot]:
    """A figure to draw on inside the block. `mark`, such as "SIMULATED DATA", is printed above it.

    With `manual_layout` the caller places things with `panel` and `write`, several times quicker than a layout engine.
    """
    with _styled():
        plot = Plot(
            figsize=(width, height + (_MARK_HEIGHT if mark else 0)), layout=None if manual_layout else "constrained"
        )
        if mark:
            plot.mark_height = _MARK_HEIGHT
            place = {"y": 1 - 0.04 / plot.get_figheight()} if manual_layout else {}
            plot.suptitle(mark, color=VERMILION, weight="bold", size=8, **place)
        yield plot


def widest(texts: Iterable[str], size: float, weight: str = "normal") -> float:
    """The width in inches of the widest text, at a font size in points."""
    return max((_width_in_ems(text, weight) for text in texts), default=0) * size / 72


def wrap(text: str, inches: float, size: float, weight: str = "normal", lines: int = 2) -> str:
    """The text in lines no wider than that, and cut short if it needs more of them."""
    # Start with as many narrow letters (0.45 em) as would fit, and shorten the lines until they do.
    for letters in range(max(2, min(len(text), round(inches * 72 / size / 0.45))), 1, -1):
        rows = textwrap.wrap(text, letters, max_lines=lines, placeholder="…")
        if widest(rows, size, weight) <= inches:
            break
    return "\n".join(rows)


def say_empty(axes: Axes, message: str) -> None:
    """Explain why a panel has nothing in it."""
    text = axes.text(0.5, 0.5, textwrap.fill(message, 16), ha="center", va="center", transform=axes.transAxes)
    text.set(color=GREY, backgroundcolor="white")


def render(plot: Figure, kind: str, dpi: int = DPI) -> bytes:
    """The figure as the content of a file. `kind` is "png" or "pdf"."""
    content = io.BytesIO()
    # Ticks are made while drawing, so the settings are needed again.
    with _styled():
        if kind == "pdf":
            plot.savefig(content, format=kind, metadata={"CreationDate": None})
        else:
            original_dpi, canvas = plot.dpi, FigureCanvasAgg(plot)
            plot.set_dpi(dpi)
            pixels, size = canvas.print_to_buffer()  # type: ignore[no-untyped-call]
            plot.set_dpi(original_dpi)
            # Without the alpha channel and the hardest compression, which savefig's PNG spends most of its time on.
            Image.frombytes("RGB", size, pixels, "raw", "RGBX").save(content, kind, dpi=(dpi, dpi), compress_level=3)
    return content.getvalue()


def files(plot: Figure, name: str) -> dict[str, bytes]:
    """The content of NAME.png and NAME.pdf, by file name."""
    png = render(plot, "png")
    if plot.get_layout_engine():
        # The layout that was just worked out serves the PDF too.
        plot.set_layout_engine("none")
    return {f"{name}.png": png, f"{name}.pdf": render(plot, "pdf")}


def save(plot: Figure, folder: Path, name: str) -> None:
    for file, content in files(plot, name).items():
        (folder / file).write_bytes(content)


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(_SETTINGS | {"font.family": families()}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


@cache
def _width_in_ems(text: str, weight: str) -> float:
    font = FontProperties(family=families(), weight=weight, size=1)
    with warnings.catch_warnings(action="ignore"):
        return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
