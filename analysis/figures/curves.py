"""Figures with two scales: coverage against reading, and power against volunteers."""

import math
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from analysis.figures.means import sample
from analysis.figures.rows import shorten
from analysis.figures.style import BLUE, COLOURS, COLUMN, GREY, SKY, Plot, figure, say_empty, wrap
from analysis.statistics.power import Plan
from analysis.statistics.results import Results

_MARKERS = "osD^vPXp<"


def coverage_against_reading(results: Results) -> Plot:
    """Coverage against percent read, over the diagonal on which the two are equal."""
    across, up = (results.summary[results.summary["measure"] == name] for name in ("percent_read", "coverage"))
    trials = sample(results.trials[["model", "percent_read", "coverage"]].dropna())
    with figure(COLUMN, 3 + 0.15 * math.ceil(len(results.arms) / 2), results.mark, measured=True) as plot:
        axes = plot.panel(0.48, 0.05, COLUMN - 0.56, 2.45)
        for arm, colour, marker in zip(results.arms, cycle(COLOURS), cycle(_MARKERS)):
            own = trials[trials["model"] == arm]
            axes.plot(own["percent_read"], own["coverage"], marker, color=colour, alpha=0.25, ms=2.5, mew=0)
        _crosses(axes, across, up)
        axes.set(xlabel="Percent read", ylabel="Coverage", xlim=(-3, 103), ylim=(-0.03, 1.03))
        plot.legend(loc="lower center", ncols=2, handletextpad=0.2, columnspacing=1, borderaxespad=0.2)
        if trials.empty:
            say_empty(axes, "No trials yet")
        # In a large study the means crowd together, so the corner that trials seldom reach magnifies them.
        x, y = ((rows["low"].min(), rows["high"].max()) for rows in (across, up))
        if x[1] - x[0] < 30 and y[1] - y[0] < 0.3 and (x[1] < 60 or y[0] > 0.48):
            inset = axes.inset_axes((0.66, 0.1, 0.34, 0.34), xlim=(x[0] - 1, x[1] + 1), ylim=(y[0] - 0.01, y[1] + 0.01))
            _crosses(inset, across, up, 4)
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
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return plot


def _crosses(axes: Axes, across: pd.DataFrame, up: pd.DataFrame, size: float = 6) -> None:
    """Each arm's two means and intervals, over the diagonal."""
    axes.plot([0, 100], [0, 1], color=GREY, linewidth=0.7, linestyle="--")
    for x, y, colour, marker in zip(across.to_dict("records"), up.to_dict("records"), cycle(COLOURS), cycle(_MARKERS)):
        axes.plot([x["low"], x["high"]], [y["mean"]] * 2, color=colour, linewidth=0.8)
        axes.plot([x["mean"]] * 2, [y["low"], y["high"]], color=colour, linewidth=0.8)
        axes.plot(x["mean"], y["mean"], marker, label=shorten(x["model"], 1.3, 7), c=colour, ms=size, mew=0, zorder=3)
