"""Figures with an x and a y axis: coverage against reading, and power against volunteers."""

import math
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from analysis.figures.means import sample_trials
from analysis.figures.rows import shorten
from analysis.figures.style import BLUE, COLOURS, COLUMN, GREY, SKY, Plot, figure, say_empty, wrap
from analysis.statistics.power import Plan
from analysis.statistics.results import Results

_MARKERS = "osD^vPXp<"


def coverage_against_reading(results: Results) -> Plot:
    """Coverage against percent read, over the diagonal on which the two are equal."""
    read, coverage = (results.summary[results.summary["measure"] == name] for name in ("percent_read", "coverage"))
    trials = sample_trials(results.trials[["model", "percent_read", "coverage"]].dropna())
    with figure(COLUMN, 3 + 0.15 * math.ceil(len(results.arms) / 2), results.mark, manual_layout=True) as plot:
        axes = plot.panel(0.48, 0.05, COLUMN - 0.56, 2.45)
        for arm, colour, marker in zip(results.arms, cycle(COLOURS), cycle(_MARKERS)):
            own = trials[trials["model"] == arm]
            axes.plot(own["percent_read"], own["coverage"], marker, color=colour, alpha=0.25, ms=2.5, mew=0)
        _draw_means(axes, read, coverage)
        axes.set(xlabel="Percent read", ylabel="Coverage", xlim=(-3, 103), ylim=(-0.03, 1.03))
        plot.legend(loc="lower center", ncols=2, handletextpad=0.2, columnspacing=1, borderaxespad=0.2)
        if trials.empty:
            say_empty(axes, "No trials yet")
        # In a large study the means crowd together, so an inset in the emptiest corner magnifies them.
        (left, right), (bottom, top) = ((rows["low"].min(), rows["high"].max()) for rows in (read, coverage))
        crowded, corner_is_free = right - left < 30 and top - bottom < 0.3, right < 60 or bottom > 0.48
        if crowded and corner_is_free:
            xlim, ylim = (left - 1, right + 1), (bottom - 0.01, top + 0.01)
            inset = axes.inset_axes((0.66, 0.1, 0.34, 0.34), xlim=xlim, ylim=ylim)
            _draw_means(inset, read, coverage, 4)
            inset.set_title("The means, magnified", size=6, weight="normal", loc="right")
            inset.tick_params(labelsize=6, length=2, pad=1)
    return plot


def power(plan: Plan, difference: float, target: float = 0.8, mark: str = "") -> Plot:
    """Power against volunteers: the average over the arms, in a band from the weakest to the strongest."""
    needed = plan.volunteers(difference, target)
    sizes = np.unique(np.linspace(2, 2 * needed, 40).round().astype(int))
    chances = np.array([plan.power(difference, size) for size in sizes])
    with figure(COLUMN, 2.4, mark) as plot:
        axes = plot.subplots()
        axes.fill_between(sizes, chances.min(1), chances.max(1), color=SKY, alpha=0.25, linewidth=0)
        axes.plot(sizes, chances.mean(1), color=BLUE)
        axes.plot([0, needed, needed], [target, target, 0], color=GREY, linewidth=0.7, linestyle="--")
        axes.annotate(f"{needed:,} volunteers", (needed, 0.05), (4, 0), textcoords="offset points")
        source = f"variances from {plan.trials:,} trials" if plan.trials else "assumed variances"
        axes.set(xlabel=f"Volunteers ({source})", ylabel="Power", xlim=(0, 2 * needed), ylim=(0, 1.01))
        title = f"{plan.measure.label}: a difference of {abs(difference):g}, on {plan.articles} articles"
        axes.set_title(wrap(title, COLUMN - 0.7, 8, "bold", 3))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return plot


def _draw_means(axes: Axes, read: pd.DataFrame, coverage: pd.DataFrame, size: float = 6) -> None:
    """Draws the diagonal, and each arm's two means as a point with its intervals as a cross."""
    axes.plot([0, 100], [0, 1], color=GREY, linewidth=0.7, linestyle="--")
    for x, y, colour, marker in zip(
        read.to_dict("records"), coverage.to_dict("records"), cycle(COLOURS), cycle(_MARKERS)
    ):
        axes.plot([x["low"], x["high"]], [y["mean"]] * 2, color=colour, linewidth=0.8)
        axes.plot([x["mean"]] * 2, [y["low"], y["high"]], color=colour, linewidth=0.8)
        axes.plot(x["mean"], y["mean"], marker, label=shorten(x["model"], 1.3, 7), c=colour, ms=size, mew=0, zorder=3)
