"""Stacked bars, a row for each arm."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter
from matplotlib.typing import ColorType

from analysis.figures.rows import ROW_HEIGHT, Rows, counts_margin, shorten, show_counts
from analysis.figures.style import BLUE, COLOURS, COLUMN, ORANGE, PALE, VERMILION, Plot, figure, widest, wrap
from analysis.statistics import breakdowns
from analysis.statistics.breakdowns import ArticleChoice
from analysis.statistics.mixed import Floats
from analysis.statistics.results import Results

_LOW_TO_HIGH = LinearSegmentedColormap.from_list("ratings", [VERMILION, PALE, BLUE])


@dataclass(frozen=True)
class _Bars:
    """One panel. `parts` has a row for each arm, and a column for each segment of its bar.

    With `counts` (each arm's n), the parts are drawn as they are. Without, they are counts, and are drawn as shares.
    """

    title: str
    parts: pd.DataFrame
    colours: Sequence[ColorType]
    counts: Floats | None = None


def ratings(results: Results) -> Plot:
    """The share of each answer to each rating."""
    counts, panels = breakdowns.ratings(results), []
    for measure in results.measures:
        if measure.rating:
            points = [str(point) for point in range(int(measure.scale[0]), int(measure.scale[1]) + 1)]
            colours = [_LOW_TO_HIGH(place) for place in np.linspace(0, 1, len(points))]
            panels.append(_Bars(measure.label, counts.loc[counts["measure"] == measure.name, points], colours))
    if panels:
        return _stacked(results, panels)
    with figure(COLUMN, 0.5, results.mark, manual_layout=True) as plot:
        plot.write(COLUMN / 2, 0.2, "This study asks for no ratings after its articles", ha="center")
    return plot


def article_choice(results: Results, answers: ArticleChoice) -> Plot:
    """The share of each answer to a choice that follows an article."""
    count = len(answers.counts.columns)
    colours = COLOURS[1 : count + 1] if count < len(COLOURS) else [colormaps["tab20"](i % 20) for i in range(count)]
    return _stacked(results, [_Bars(answers.name, answers.counts, colours)])


def missed(results: Results) -> Plot:
    """Sentences that people wanted but did not read: hidden by the model, or after the reading ended."""
    table = breakdowns.missed(results)
    parts = table[["hidden", "unreached"]].fillna(0)
    return _stacked(results, [_Bars("Missed sentences per trial", parts, [BLUE, ORANGE], table["n"].to_numpy())])


def _legend_columns(names: list[str]) -> int:
    """How many of these names fit side by side in a legend."""
    room, widths = COLUMN - 0.1, [widest([name], 7) + 0.2 for name in names]
    return len(names) if sum(widths) < room else int(room // max(widths))


def _stacked(results: Results, panels: list[_Bars]) -> Plot:
    """The panels one above another, each with a legend below it."""
    rows = Rows(results.arms)
    width, height = COLUMN - rows.margin - counts_margin(len(results.trials)) - 0.05, ROW_HEIGHT * len(rows)
    legends = [[shorten(str(name), COLUMN - 0.4, 7) for name in bars.parts] for bars in panels]
    legend_columns = [_legend_columns(names) for names in legends]
    heights = [
        height + 0.52 + 0.15 * math.ceil(len(names) / columns)
        for names, columns in zip(legends, legend_columns, strict=True)
    ]
    with figure(COLUMN, sum(heights), results.mark, manual_layout=True) as plot:
        for index, bars in enumerate(panels):
            axes = plot.panel(rows.margin, sum(heights[:index]) + 0.22, width, height)
            parts = bars.parts.to_numpy(dtype=float)
            totals = parts.sum(1)
            widths = parts / totals[:, None].clip(1) if bars.counts is None else parts
            boxes = [
                [(right - size, row - 0.39), (right, row - 0.39), (right, row + 0.39), (right - size, row + 0.39)]
                for row, sizes in enumerate(widths)
                for size, right in zip(sizes, sizes.cumsum(), strict=True)
            ]
            axes.add_collection(PolyCollection(boxes, facecolors=bars.colours, edgecolors="white", linewidths=0.4))
            axes.set_xlim(0, 1 if bars.counts is None else max(1, 1.03 * totals.max()))
            if bars.counts is None:
                axes.set_xticks([0, 0.5, 1])
                axes.xaxis.set_major_formatter(PercentFormatter(1))
            rows.arrange(axes)
            show_counts(axes, totals if bars.counts is None else bars.counts)
            axes.set_title(wrap(bars.title, width, 8, "bold", 1))
            plot.legend(
                [Patch(color=colour) for colour in bars.colours],
                legends[index],
                loc="lower center",
                bbox_to_anchor=(0.5, sum(heights[index + 1 :]) / plot.get_figheight()),
                ncols=legend_columns[index],
                handlelength=0.8,
                handletextpad=0.3,
                columnspacing=0.8,
                borderaxespad=0,
            )
    return plot
