"""The figures of `evaluate` and `replay`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import ndtri

from analysis.evaluation.grids import grid_rows
from analysis.evaluation.replay import BOUNDS
from analysis.figures import style
from analysis.statistics.estimates import LEVEL
from hare_core import ORACLES
from hare_core.document import Indices
from surveys.study.measures import PERSONAL_GAIN, REPLAYED

SIMULATED = "SIMULATED READERS"
_STANDARD_ERRORS_PER_SIDE = ndtri((1 + LEVEL) / 2)
_PANEL_WIDTH, _PANEL_GAP = 0.95, 0.18  # inches
_ADVANTAGE = "Score less the control's (90% interval)"


def advantages(results: pd.DataFrame) -> style.Plot:
    """The paper's Table 1 as a figure: each model's score less the control's, with its interval."""
    with style.figure(style.COLUMN * 1.3, 0.6 + 0.17 * len(results), SIMULATED) as plot:
        axes = plot.subplots()
        rows = _list_models(axes, list(results["model"]))
        oracle = results["model"].isin(ORACLES).to_numpy()
        for among, colour, marker in ((oracle, style.GREY, "s"), (~oracle, style.BLUE, "o")):
            some = results[among]
            axes.errorbar(
                some["score_adv"], rows[among], xerr=_STANDARD_ERRORS_PER_SIDE * some["se"], fmt=marker, color=colour
            )
        axes.axvline(0, color=style.GREY, linewidth=0.6, zorder=1)
        axes.set_xlabel(_ADVANTAGE)
    return plot


def thresholds(results: pd.DataFrame) -> style.Plot:
    """The paper's Figure 3: how the two similarity models' scores depend on their threshold."""
    with style.figure(style.COLUMN, 2.5, SIMULATED) as plot:
        axes = plot.subplots()
        for model, marker in (("hide_next_similar", "o-"), ("hide_all_similar", "s--")):
            rows = grid_rows(results, model).drop(columns="model").astype(float)
            axes.errorbar(
                rows["threshold"], rows["score_adv"], _STANDARD_ERRORS_PER_SIDE * rows["se"], fmt=marker, label=model
            )
        axes.axhline(0, color=style.GREY, linewidth=0.6, zorder=1)
        axes.set(xlabel="Similarity threshold", ylabel=_ADVANTAGE, xticks=rows["threshold"])
        axes.grid(axis="y")
        axes.legend(loc="lower right")
    return plot


def replayed(summary: pd.DataFrame, mark: str, level: float) -> style.Plot:
    """A panel for each measure. A model's bar joins its two bounds, and its line spans both bounds' intervals."""
    models = list(summary["model"].unique())
    names, measures = list(map(_shortened, models)), (*REPLAYED, PERSONAL_GAIN)
    left, top, height = style.widest(names, 7) + 0.15, 0.25, 0.18 * len(models)
    width = left + len(measures) * (_PANEL_WIDTH + _PANEL_GAP)
    rows = np.arange(len(models))
    with style.figure(width, top + height + 0.55, mark, manual_layout=True) as plot:
        for row, name in zip(rows, names, strict=True):
            plot.write(left - 0.08, top + height * (row + 0.5) / len(rows), name, ha="right", va="center")
        for place, measure in enumerate(measures):
            axes = plot.panel(left + place * (_PANEL_WIDTH + _PANEL_GAP), top, _PANEL_WIDTH, height)
            # Lines in place of a grid, because a tick for each model in each panel is slow to draw.
            axes.hlines(rows, 0, 1, style.PALE, linewidth=0.4, transform=axes.get_yaxis_transform(), zorder=0)
            panel = summary[summary["measure"] == measure.column]
            lower, upper = (panel[panel["bound"] == bound] for bound in BOUNDS)
            axes.hlines(rows, lower["low"], upper["high"], style.INK, linewidth=0.7, label=f"{level:.0%} intervals")
            axes.hlines(rows, lower["mean"], upper["mean"], style.BLUE, linewidth=5, label="lower to upper bound")
            for end in (lower, upper):
                axes.plot(end["mean"], rows, "|", color=style.BLUE, markersize=5)
            if measure.zero_for_control:
                axes.axvline(0, color=style.GREY, linewidth=0.6, zorder=1)
            if not lower["n"].any():
                style.say_empty(axes, "No trial has this measure.")
            axes.set(title=measure.label, yticks=[], ylim=(len(rows) - 0.5, -0.5))
            axes.locator_params(axis="x", nbins=3)
            axes.grid(axis="x")
        plot.legend(*axes.get_legend_handles_labels(), loc="lower center", ncols=2)
    return plot


def _shortened(name: str) -> str:
    return name[:32] + "…" * (len(name) > 32)


def _list_models(axes: Axes, names: list[str]) -> Indices:
    """Write the models' names down the y axis, and return their positions."""
    rows = np.arange(len(names))
    axes.set_yticks(rows, list(map(_shortened, names)))
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid()
    return rows
