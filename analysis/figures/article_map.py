"""One article, sentence by sentence."""

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike

from analysis.figures.rows import ROW, Rows
from analysis.figures.style import COLUMN, GREY, ORANGE, Plot, figure, wrap
from analysis.statistics.breakdowns import ArticleAnswers
from analysis.statistics.mixed import Floats
from analysis.statistics.results import Results

_BARS, _KEY, _SHADES = 0.55, 0.7, 10
_BLUES, _UNREACHED = colormaps["Blues"], "#B5B5B5"


def article(results: Results, answers: ArticleAnswers) -> Plot:
    """Which of an article's sentences people accepted, above which each model hid.

    A report has one for every article, so it is made of a few collections, without the cost of Axes.
    """
    rows, count = Rows(results.arms), len(answers.sentences)
    left, right = max(rows.margin, 0.6), COLUMN - 0.12
    edges = np.linspace(left, right, count + 1)
    # In inches from the top.
    floor = 0.38 + _BARS
    levels = floor + 0.12 + ROW * np.arange(len(rows) + 1)
    foot, key = levels[-1], levels[-1] + 0.4
    accepted, hidden = answers.sentences["accepted"].fillna(0).to_numpy(), answers.hidden.to_numpy().T
    arm, sentence = np.nonzero(~np.isnan(hidden))
    steps = (COLUMN - _KEY) / 2 + np.linspace(0, _KEY, _SHADES + 1)
    ticks = [int(t) for t in MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]).tick_values(0, count) if 0 <= t < count]
    middles = (edges[:-1] + edges[1:]) / 2
    skyline = np.column_stack([edges.repeat(2), [floor, *(floor - _BARS * accepted).repeat(2), floor]])
    cells = _boxes(edges[sentence], edges[sentence + 1], levels[arm], levels[arm + 1])
    shades = _boxes(steps[:-1], steps[1:], key, key + 0.08)
    # A line runs on through the sentences that no trial of the arm reached.
    unreached = [[(left, level), (right, level)] for level in levels[:-1] + ROW / 2]
    frame = [[(left, floor - _BARS), (left, floor), (right, floor)], [(left, foot), (right, foot)]]
    frame += [[(middles[tick], foot), (middles[tick], foot + 0.04)] for tick in ticks]

    with figure(COLUMN, key + 0.16, results.mark, measured=True) as plot:
        inches = Affine2D().scale(1, -1).translate(0, key + 0.16) + plot.dpi_scale_trans
        colours = _BLUES(np.concatenate([hidden[arm, sentence], np.linspace(0, 1, _SHADES)]))
        for collection in (
            PolyCollection([skyline], facecolors=ORANGE, linewidths=0),
            LineCollection(unreached, colors=_UNREACHED, linewidths=0.6, linestyles=":", zorder=0),
            PolyCollection([*cells, *shades], facecolors=colours, linewidths=0, antialiaseds=False),
            LineCollection(frame, colors=GREY, linewidths=0.6),
        ):
            collection.set_transform(inches)
            plot.add_artist(collection)
        plot.write(
            left,
            floor - _BARS - 0.06,
            wrap(answers.title, COLUMN - left - 0.04, 7.5, "bold"),
            size=7.5,
            weight="bold",
            va="bottom",
        )
        for top, text in (floor - _BARS, "100%"), (floor - _BARS / 2, "Accepted"), (floor, "0%"):
            plot.write(left - 0.05, top, text, ha="right", va="center")
        for level, label in zip(levels, rows.labels, strict=False):
            plot.write(left - 0.05, level + ROW / 2, label, ha="right", va="center", size=rows.size)
        for tick in ticks:
            plot.write(middles[tick], foot + 0.07, str(tick), ha="center")
        plot.write(
            (left + right) / 2,
            foot + 0.21,
            f"Sentence (n = {answers.trials:,}; dotted: not reached)",
            ha="center",
            size=6.5,
        )
        plot.write(steps[0] - 0.05, key + 0.04, "never hidden", ha="right", va="center")
        plot.write(steps[-1] + 0.05, key + 0.04, "always hidden", va="center")
    return plot


def _boxes(left: ArrayLike, right: ArrayLike, top: ArrayLike, bottom: ArrayLike) -> Floats:
    corners = np.broadcast_arrays(left, top, right, top, right, bottom, left, bottom)
    return np.column_stack(corners).reshape(-1, 4, 2)
