"""Panels with a row for each arm or group: named on the left, counted on the right."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from analysis.figures.style import say_empty, widest
from analysis.statistics.mixed import Floats

# In inches.
ROW_HEIGHT = 0.15
_MAX_NAME_WIDTH = 1.15


class Rows:
    """The rows' names, shortened to fit. `size` is their font size, and `margin` the inches that they take."""

    def __init__(self, names: Sequence[str]) -> None:
        self.size = 7 if widest(names, 7) < _MAX_NAME_WIDTH - 0.1 else 6
        self.labels = [shorten(name, _MAX_NAME_WIDTH, self.size) for name in names]
        self.margin = widest(self.labels, self.size) + 0.1

    def __len__(self) -> int:
        return len(self.labels)

    def arrange(self, axes: Axes, named: bool = True) -> None:
        """Sets up the axes with row 0 at the top and, if `named`, writes the names to their left."""
        axes.set_ylim(max(len(self), 1) - 0.5, -0.5)
        axes.spines["left"].set_visible(False)
        # The names are plain text, which draws faster than tick labels: an axis makes five artists for each tick.
        axes.yaxis.set_visible(False)
        beside = axes.get_yaxis_transform()
        gap = 0.05 / width_in_inches(axes)
        for row, label in enumerate(self.labels if named else ()):
            axes.figure.text(-gap, row, label, transform=beside, ha="right", va="center", size=self.size)


def counts_margin(most: float) -> float:
    """The inches that `show_counts` needs for counts up to `most`."""
    return widest([f"{most:.0f}"], 6.5) + 0.09


def show_counts(axes: Axes, counts: Floats) -> None:
    """Writes each row's count to the right of the axes, under the heading "n"."""
    beside = axes.get_yaxis_transform()
    gap = 0.04 / width_in_inches(axes)
    for place, count in [(-0.9, "n"), *((row, f"{count:.0f}") for row, count in enumerate(counts))]:
        axes.text(1 + gap, place, count, transform=beside, va="center", size=6.5, color="#555555")
    if not counts.any():
        say_empty(axes, "No trials yet")


def shorten(name: str, inches: float, size: float) -> str:
    """The name, cut to fit. It is cut in the middle, since the names of similar arms differ at the end."""
    short, kept = " ".join(name.split()), min(len(name) // 2, 20)
    while widest([short], size) > inches:
        kept -= 1
        short = " ".join(f"{name[:kept]}…{name[-kept:]}".split())
    return short


def width_in_inches(axes: Axes) -> float:
    return axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi
