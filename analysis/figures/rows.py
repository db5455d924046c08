"""Panels with a row for each arm or group: named on the left, counted on the right."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from analysis.figures.style import say_empty, widest
from analysis.statistics.mixed import Floats

ROW = 0.15
_LONGEST = 1.15


class Rows:
    """`margin` is the inches that the names take."""

    def __init__(self, names: Sequence[str]) -> None:
        self.size = 7 if widest(names, 7) < _LONGEST - 0.1 else 6
        self.labels = [shorten(name, _LONGEST, self.size) for name in names]
        self.margin = widest(self.labels, self.size) + 0.1

    def __len__(self) -> int:
        return len(self.labels)

    def arrange(self, axes: Axes, named: bool = True) -> None:
        axes.set_ylim(max(len(self), 1) - 0.5, -0.5)
        axes.spines["left"].set_visible(False)
        # Plain text, since an axis makes five artists for each tick.
        axes.yaxis.set_visible(False)
        beside = axes.get_yaxis_transform()
        gap = 0.05 / (axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi)
        for row, label in enumerate(self.labels if named else ()):
            axes.figure.text(-gap, row, label, transform=beside, ha="right", va="center", size=self.size)


def counts_margin(most: float) -> float:
    return widest([f"{most:.0f}"], 6.5) + 0.09


def show_counts(axes: Axes, counts: Floats) -> None:
    beside = axes.get_yaxis_transform()
    gap = 0.04 / (axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi)
    for place, count in [(-0.9, "n"), *((row, f"{count:.0f}") for row, count in enumerate(counts))]:
        axes.text(1 + gap, place, count, transform=beside, va="center", size=6.5, color="#555555")
    if not counts.any():
        say_empty(axes, "No trials yet")


def shorten(name: str, inches: float, size: float) -> str:
    """In the middle, since arms of one model differ at the end."""
    short, kept = " ".join(name.split()), min(len(name) // 2, 20)
    while widest([short], size) > inches:
        kept -= 1
        short = " ".join(f"{name[:kept]}…{name[-kept:]}".split())
    return short
