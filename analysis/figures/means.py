"""Figure 4 and its kin: a panel for each measure, with an estimate and its interval in each row."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from surveys.study.measures import ADDED_MEASURES, Measure

from analysis.figures.rows import ROW, Rows, counts_margin, show_counts
from analysis.figures.style import BLUE, COLUMN, GREY, INK, PAGE, Plot, figure, say_empty, wrap
from analysis.prose.phrases import as_percent
from analysis.statistics.breakdowns import Groups
from analysis.statistics.mixed import Floats
from analysis.statistics.results import Results

# More faint points than this in a row only make a blot, and a heavy PDF.
MAX_POINTS = 100
_BENEFITS = {measure.column for measure in ADDED_MEASURES}
_LINE, _TICKS = 0.115, 0.22


def figure4(results: Results, *, wide: bool = False) -> Plot:
    """Each model's mean and interval on the paper's measures, the study's own ratings and the primary measure."""
    return _means(results, _main_measures(results), results.trials, results.summary, results.arms, wide)


def benefits(results: Results, *, wide: bool = False) -> Plot:
    """Figure 4 for advantage, the share hidden, the reading time and the quiz."""
    measures = [measure for measure in results.measures if measure.column in _BENEFITS]
    return _means(results, measures, results.trials, results.summary, results.arms, wide)


def choice(results: Results, groups: Groups) -> Plot:
    """Figure 4 by groups of people, in place of the model."""
    labels = [f"{option} ({people})" for option, people in groups.people.items()]
    heading = f"By {groups.name}, with each group's people. "
    return _means(results, _main_measures(results), groups.trials, groups.summary, labels, False, heading)


def differences(results: Results, *, wide: bool = False) -> Plot:
    """Each model minus the baseline. A filled point's corrected interval leaves out zero."""
    measures = [m for m in results.measures if m in _main_measures(results) or m.column != "percent_hidden"]
    table = results.differences[results.differences["measure"].isin([measure.name for measure in measures])]
    arms = [arm for arm in results.arms if arm in set(table["model"])]
    apart = [measure.words for measure in measures if results.against(measure) != results.baseline]
    against = results.baseline + "".join(f" ({name}: from 0)" for name in apart)
    if len(results.arms) == 1 and apart:
        measures, against = [measure for measure in measures if measure.words in apart], "0"
    note = f"Difference from {against}, with corrected {as_percent(results.level)} intervals. "
    note += "Blue is the primary measure, and grey is exploratory"
    with _panels(results, measures, Rows(arms), wide, note, 0.06) as (plot, panels):
        for measure, axes in zip(measures, panels, strict=True):
            rows = table[table["measure"] == measure.name]
            colour, places = BLUE if measure == results.primary else GREY, [arms.index(arm) for arm in rows["model"]]
            faces = [colour if p < 1 - results.level else "white" for p in rows["p"]]
            axes.hlines(places, rows["low"], rows["high"], color=colour)
            axes.scatter(rows["difference"], places, 14, faces, edgecolors=colour, linewidths=0.9, zorder=3)
            axes.axvline(0, color=INK, linewidth=0.6)
            _fit_ticks(axes, 0, 0, rows[["difference", "low", "high"]].to_numpy(dtype=float), wide)
            if rows["difference"].isna().all():
                axes.set_xticks([])
                say_empty(axes, "Nothing to compare yet")
    return plot


def sample(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials that are drawn as points."""
    return trials.sample(frac=1, random_state=0).groupby("model", observed=True).head(MAX_POINTS)


def _main_measures(results: Results) -> list[Measure]:
    return [measure for measure in results.measures if measure.column not in _BENEFITS or measure == results.primary]


def _means(
    results: Results,
    measures: list[Measure],
    trials: pd.DataFrame,
    summary: pd.DataFrame,
    labels: list[str],
    wide: bool,
    heading: str = "",
) -> Plot:
    rng, places = np.random.default_rng(0), np.arange(len(labels))
    note = f"{heading}Means with {as_percent(results.level)} intervals; faint points are trials"
    with _panels(results, measures, Rows(labels), wide, note, counts_margin(summary["n"].max())) as (plot, panels):
        for measure, axes in zip(measures, panels, strict=True):
            rows, points = summary[summary["measure"] == measure.name], sample(trials[["model", measure.name]].dropna())
            values, ends = points[measure.name].to_numpy(dtype=float), rows[["low", "high"]].to_numpy(dtype=float).T
            across = values + (0.1 * rng.uniform(-1, 1, len(points)) if measure.rating else 0)
            down = points["model"].cat.codes.to_numpy() + rng.uniform(-0.27, 0.27, len(points))
            faint = 0.4 if len(points) < 25 * len(labels) else 0.18
            axes.plot(across, down, "o", color=GREY, alpha=faint, markersize=2, markeredgewidth=0)
            axes.hlines(places, *ends, color=BLUE, linewidth=1.1, zorder=3)
            axes.plot(ends.ravel(), np.tile(places, 2), "|", color=BLUE, ms=5, mew=0.8, zorder=4)
            axes.plot(rows["mean"].to_numpy(), places, "o", color=BLUE, ms=3, mew=0.8, zorder=4)
            _show_scale(axes, measure, np.concatenate([values, *ends]), wide)
            show_counts(axes, rows["n"].to_numpy())
    return plot


@contextmanager
def _panels(
    results: Results, measures: list[Measure], rows: Rows, wide: bool, note: str, right: float
) -> Iterator[tuple[Plot, list[Axes]]]:
    """A titled panel for each measure, above a note. `right` is the inches kept clear beside each."""
    page, size = (PAGE, 8) if wide else (COLUMN, 7)
    columns = (4 if len(measures) in (4, 7, 8) else 3) if wide else 2
    gap = 0.16 if wide else 0.08
    width, height = (
        (page - rows.margin + gap - 0.02) / columns - right - gap,
        ROW * max(len(rows), 2) * (1.15 if wide else 1),
    )
    titles = [
        wrap(measure.label.replace("wording ", "wording\xa0"), width + 0.01, size, "bold", 3) for measure in measures
    ]
    lines = [
        max(title.count("\n") + 1 for title in titles[first : first + columns])
        for first in range(0, len(titles), columns)
    ]
    bottoms = np.cumsum([count * _LINE + 0.12 + height + _TICKS for count in lines])
    note = wrap(note, page - 0.1, 7, lines=5)
    with figure(page, bottoms[-1] + (note.count("\n") + 1) * _LINE + 0.1, results.mark, measured=True) as plot:
        panels = []
        for index, title in enumerate(titles):
            left = rows.margin + index % columns * (width + right + gap)
            axes = plot.panel(left, bottoms[index // columns] - _TICKS - height, width, height)
            rows.arrange(axes, named=index % columns == 0)
            axes.set_title(title, size=size)
            axes.grid(axis="x")
            axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}".replace("-", "−"))
            axes.xaxis.set_label_coords(0.5, 0)
            panels.append(axes)
        plot.write(page / 2, bottoms[-1] + 0.03, note, ha="center")
        yield plot, panels


def _show_scale(axes: Axes, measure: Measure, drawn: Floats, wide: bool) -> None:
    low, high = measure.scale
    if low < 0:
        # A gain stays far from its limits, and is read against zero.
        axes.axvline(0, color=GREY, linewidth=0.6)
        _fit_ticks(axes, -0.25, 0.25, drawn, wide)
    elif math.isinf(high):
        _fit_ticks(axes, low, low + 1, drawn, wide)
    else:
        axes.set_xticks(
            np.arange(low, high + 1, 1 if high <= 7 else 2) if measure.rating else np.linspace(low, high, 3)
        )
        axes.set_xlim(low - 0.05 * (high - low), high + 0.05 * (high - low))


def _fit_ticks(axes: Axes, low: float, high: float, drawn: Floats, wide: bool) -> None:
    """Limits that take in `low`, `high` and what was drawn, and as many ticks as have room."""
    low, high = np.nanmin([low, *drawn.ravel()]), np.nanmax([high, *drawn.ravel()])
    margin = 0.06 * (high - low) or 1
    ticks = MaxNLocator(4 if wide else 3, steps=[1, 2, 5, 10]).tick_values(low - margin, high + margin)
    axes.set_xticks([round(tick, 10) for tick in ticks if low - margin <= tick <= high + margin])
    axes.set_xlim(low - margin, high + margin)
