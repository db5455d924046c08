"""The figure that shows one article, sentence by sentence."""

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike

from analysis.figures.rows import ROW_HEIGHT, Rows
from analysis.figures.style import COLUMN, GREY, ORANGE, Plot, figure, wrap
from analysis.statistics.breakdowns import ArticleAnswers
from analysis.statistics.mixed import Floats
from analysis.statistics.results import Results

_BARS_HEIGHT, _KEY_WIDTH = 0.55, 0.7  # inches
_KEY_SHADES = 10
_BLUES, _UNREACHED = colormaps["Blues"], "#B5B5B5"


def article(results: Results, answers: ArticleAnswers) -> Plot:
    """Bars for the share of people who accepted each sentence, above a grid of how often each model hid it.

    A report has one for every article, so for speed it is drawn from a few collections of shapes, without Axes.
    """
    rows, count = Rows(results.arms), len(answers.sentences)
    # Positions are in inches from the top left.
    left, right = max(rows.margin, 0.6), COLUMN - 0.12
    edges = np.linspace(left, right, count + 1)
    middles = (edges[:-1] + edges[1:]) / 2
    bars_bottom = 0.38 + _BARS_HEIGHT
    bars_top = bars_bottom - _BARS_HEIGHT
    row_edges = bars_bottom + 0.12 + ROW_HEIGHT * np.arange(len(rows) + 1)
    row_middles, grid_bottom = row_edges[:-1] + ROW_HEIGHT / 2, row_edges[-1]
    key_top, key_edges = grid_bottom + 0.4, (COLUMN - _KEY_WIDTH) / 2 + np.linspace(0, _KEY_WIDTH, _KEY_SHADES + 1)
    height = key_top + 0.16

    # All the bars are one polygon.
    bar_tops = bars_bottom - _BARS_HEIGHT * answers.sentences["accepted"].fillna(0).to_numpy()
    bars = np.column_stack([edges.repeat(2), [bars_bottom, *bar_tops.repeat(2), bars_bottom]])
    hidden = answers.hidden.to_numpy().T
    arm, sentence = np.nonzero(~np.isnan(hidden))
    cells = _boxes(edges[sentence], edges[sentence + 1], row_edges[arm], row_edges[arm + 1])
    key_cells = _boxes(key_edges[:-1], key_edges[1:], key_top, key_top + 0.08)
    colours = _BLUES(np.concatenate([hidden[arm, sentence], np.linspace(0, 1, _KEY_SHADES)]))
    # A dotted line lies behind each row, and shows where no trial of the arm reached a sentence.
    unreached = [[(left, middle), (right, middle)] for middle in row_middles]
    ticks = [int(t) for t in MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]).tick_values(0, count) if 0 <= t < count]
    axis_lines = [
        [(left, bars_top), (left, bars_bottom), (right, bars_bottom)],
        [(left, grid_bottom), (right, grid_bottom)],
        *([(middles[tick], grid_bottom), (middles[tick], grid_bottom + 0.04)] for tick in ticks),
    ]

    with figure(COLUMN, height, results.mark, manual_layout=True) as plot:
        inches = Affine2D().scale(1, -1).translate(0, height) + plot.dpi_scale_trans
        for collection in (
            PolyCollection([bars], facecolors=ORANGE, linewidths=0),
            LineCollection(unreached, colors=_UNREACHED, linewidths=0.6, linestyles=":", zorder=0),
            PolyCollection([*cells, *key_cells], facecolors=colours, linewidths=0, antialiaseds=False),
            LineCollection(axis_lines, colors=GREY, linewidths=0.6),
        ):
            collection.set_transform(inches)
            plot.add_artist(collection)
        title = wrap(answers.title, COLUMN - left - 0.04, 7.5, "bold")
        plot.write(left, bars_top - 0.06, title, size=7.5, weight="bold", va="bottom")
        for top, text in (bars_top, "100%"), (bars_bottom - _BARS_HEIGHT / 2, "Accepted"), (bars_bottom, "0%"):
            plot.write(left - 0.05, top, text, ha="right", va="center")
        for middle, label in zip(row_middles, rows.labels, strict=True):
            plot.write(left - 0.05, middle, label, ha="right", va="center", size=rows.size)
        for tick in ticks:
            plot.write(middles[tick], grid_bottom + 0.07, str(tick), ha="center")
        axis_label = f"Sentence (n = {answers.trials:,}; dotted: not reached)"
        plot.write((left + right) / 2, grid_bottom + 0.21, axis_label, ha="center", size=6.5)
        plot.write(key_edges[0] - 0.05, key_top + 0.04, "never hidden", ha="right", va="center")
        plot.write(key_edges[-1] + 0.05, key_top + 0.04, "always hidden", va="center")
    return plot


def _boxes(left: ArrayLike, right: ArrayLike, top: ArrayLike, bottom: ArrayLike) -> Floats:
    """The four corners of each rectangle, as PolyCollection takes them."""
    corners = np.broadcast_arrays(left, top, right, top, right, bottom, left, bottom)
    return np.column_stack(corners).reshape(-1, 4, 2)
