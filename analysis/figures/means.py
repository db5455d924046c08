"""Figures like the paper's Figure 4: a panel for each measure, an estimate and its interval in each row."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from analysis.figures.rows import ROW_HEIGHT, Rows, counts_margin, show_counts, width_in_inches
from analysis.figures.style import BLUE, COLUMN, GREY, INK, PAGE, Plot, figure, say_empty, widest, wrap
from analysis.prose.phrases import as_percent, listed, quoted
from analysis.statistics.breakdowns import Groups
from analysis.statistics.comparisons import NEVER_TOGETHER
from analysis.statistics.mixed import Floats
from analysis.statistics.results import Results
from surveys.study.measures import ADDED_MEASURES, Measure

# More faint points than this in a row only make a blot, and a heavy PDF.
MAX_POINTS = 100
_ADDED_COLUMNS = {measure.column for measure in ADDED_MEASURES}
# A panel of gains reaches at least this far on each side of 0.
_SMALLEST_GAIN = 0.01
# The heights in inches of a line of text, and of a panel's tick labels.
_LINE, _TICKS = 0.115, 0.22
# The least space in inches between two tick labels.
_TICK_GAP = 0.02


def figure4(results: Results, *, wide: bool = False) -> Plot:
    """Each model's mean and interval on the paper's measures, the study's own ratings and the primary measure."""
    return _means_figure(results, _main_measures(results), results.trials, results.summary, results.arms, wide)


def benefits(results: Results, *, wide: bool = False) -> Plot:
    """Figure 4 for the measures that the paper lacks, such as advantage, personal gain and the reading time."""
    measures = [measure for measure in results.measures if measure.column in _ADDED_COLUMNS]
    return _means_figure(results, measures, results.trials, results.summary, results.arms, wide)


def choice(results: Results, groups: Groups) -> Plot:
    """Figure 4 by groups of trials, in place of the model."""
    labels = [f"{option} ({people})" for option, people in groups.people.items()]
    heading = f"By {groups.name}, with each group's people. "
    return _means_figure(results, _main_measures(results), groups.trials, groups.summary, labels, False, heading)


def differences(results: Results, *, wide: bool = False) -> Plot:
    """Each model minus the baseline. A filled point's corrected interval leaves out zero."""
    measures = [m for m in results.measures if m in _main_measures(results) or m.column != "percent_hidden"]
    table = results.differences[results.differences["measure"].isin([measure.name for measure in measures])]
    arms = [arm for arm in results.arms if arm in set(table["model"])]
    from_zero = [measure.words for measure in measures if results.against(measure) != results.baseline]
    against = quoted(results.baseline) + (f" ({listed(from_zero)}: from 0)" if from_zero else "")
    if from_zero and not (table["baseline"] == results.baseline).any():
        measures, against = [measure for measure in measures if measure.words in from_zero], "0"
    note = f"Difference from {against}, with corrected {as_percent(results.level)} intervals. "
    note += "Blue is the primary measure, and grey is exploratory"
    if (table["method"] == NEVER_TOGETHER).any():
        note += ". Arms that never ran together are not compared with each other"
    with _panels(results, measures, Rows(arms), wide, note, 0.06) as (plot, panels):
        for measure, axes in zip(measures, panels, strict=True):
            rows = table[table["measure"] == measure.name]
            colour = BLUE if measure == results.primary else GREY
            places = [arms.index(arm) for arm in rows["model"]]
            faces = [colour if p < results.alpha else "white" for p in rows["p"]]
            axes.hlines(places, rows["low"], rows["high"], color=colour)
            axes.scatter(rows["difference"], places, 14, faces, edgecolors=colour, linewidths=0.9, zorder=3)
            axes.axvline(0, color=INK, linewidth=0.6)
            _fit_ticks(axes, 0, 0, rows[["difference", "low", "high"]].to_numpy(dtype=float), wide)
            if rows["difference"].isna().all():
                axes.set_xticks([])
                say_empty(axes, "Nothing to compare yet")
    return plot


def sample_trials(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials that are drawn as points: a fixed random choice of at most MAX_POINTS for each arm."""
    return trials.sample(frac=1, random_state=0).groupby("model", observed=True).head(MAX_POINTS)


def _main_measures(results: Results) -> list[Measure]:
    """The measures of Figure 4: the paper's, the study's own ratings, and the primary one."""
    return [
        measure for measure in results.measures if measure.column not in _ADDED_COLUMNS or measure == results.primary
    ]


def _means_figure(
    results: Results,
    measures: list[Measure],
    trials: pd.DataFrame,
    summary: pd.DataFrame,
    labels: list[str],
    wide: bool,
    heading: str = "",
) -> Plot:
    """A panel for each measure and a row for each label, with `summary`'s intervals over `trials` as points."""
    rng, places = np.random.default_rng(0), np.arange(len(labels))
    note = f"{heading}Means with {as_percent(results.level)} intervals; faint points are trials"
    if any(map(_is_gain, measures)):
        note += ", except in the panels with a line at 0"
    with _panels(results, measures, Rows(labels), wide, note, counts_margin(summary["n"].max())) as (plot, panels):
        for measure, axes in zip(measures, panels, strict=True):
            rows = summary[summary["measure"] == measure.name]
            means, ends = rows["mean"].to_numpy(), rows[["low", "high"]].to_numpy(dtype=float).T
            values = np.empty(0) if _is_gain(measure) else _draw_trials(axes, trials, measure, len(labels), rng)
            axes.hlines(places, *ends, color=BLUE, linewidth=1.1, zorder=3)
            axes.plot(ends.ravel(), np.tile(places, 2), "|", color=BLUE, ms=5, mew=0.8, zorder=4)
            axes.plot(means, places, "o", color=BLUE, ms=3, mew=0.8, zorder=4)
            _show_scale(axes, measure, np.concatenate([values, means, *ends]), wide)
            show_counts(axes, rows["n"].to_numpy())
    return plot


def _draw_trials(axes: Axes, trials: pd.DataFrame, measure: Measure, n_rows: int, rng: np.random.Generator) -> Floats:
    """Draws a sample of the trials as faint points, and returns their values."""
    points = sample_trials(trials[["model", measure.name]].dropna())
    values = points[measure.name].to_numpy(dtype=float)
    # Jitter keeps equal values from hiding each other.
    across = values + (0.1 * rng.uniform(-1, 1, len(points)) if measure.rating else 0)
    down = points["model"].cat.codes.to_numpy() + rng.uniform(-0.27, 0.27, len(points))
    alpha = 0.4 if len(points) < 25 * n_rows else 0.18
    axes.plot(across, down, "o", color=GREY, alpha=alpha, markersize=2, markeredgewidth=0)
    return values


@contextmanager
def _panels(
    results: Results, measures: list[Measure], rows: Rows, wide: bool, note: str, right: float
) -> Iterator[tuple[Plot, list[Axes]]]:
    """A titled panel for each measure, above a note. `right` is the inches kept clear beside each."""
    page, size = (PAGE, 8) if wide else (COLUMN, 7)
    columns = (4 if len(measures) in (4, 7, 8) else 3) if wide else 2
    gap = 0.16 if wide else 0.08
    width = (page - rows.margin + gap - 0.02) / columns - right - gap
    height = ROW_HEIGHT * max(len(rows), 2) * (1.15 if wide else 1)
    unbroken = [measure.label.replace("wording ", "wording\xa0") for measure in measures]  # keeps "wording 2" together
    titles = [wrap(label, width + 0.01, size, "bold", 3) for label in unbroken]
    # Each row of panels is as tall as its longest title needs.
    title_lines = [
        max(title.count("\n") + 1 for title in titles[first : first + columns])
        for first in range(0, len(titles), columns)
    ]
    bottoms = np.cumsum([lines * _LINE + 0.12 + height + _TICKS for lines in title_lines])
    note = wrap(note, page - 0.1, 7, lines=5)
    note_height = (note.count("\n") + 1) * _LINE
    with figure(page, bottoms[-1] + note_height + 0.1, results.mark, manual_layout=True) as plot:
        panels = []
        for index, title in enumerate(titles):
            left = rows.margin + index % columns * (width + right + gap)
            axes = plot.panel(left, bottoms[index // columns] - _TICKS - height, width, height)
            rows.arrange(axes, named=index % columns == 0)
            axes.set_title(title, size=size)
            axes.grid(axis="x")
            axes.xaxis.set_major_formatter(lambda value, _: _tick_label(value))
            axes.xaxis.set_label_coords(0.5, 0)
            panels.append(axes)
        plot.write(page / 2, bottoms[-1] + 0.03, note, ha="center")
        yield plot, panels


def _is_gain(measure: Measure) -> bool:
    """Whether the measure is read against 0. Single trials then dwarf its intervals, and so are not drawn."""
    return measure.scale[0] < 0 and not measure.rating


def _show_scale(axes: Axes, measure: Measure, drawn: Floats, wide: bool) -> None:
    """Sets the x axis to the measure's whole scale or, where that is too wide, to the values `drawn`."""
    low, high = measure.scale
    if _is_gain(measure):
        axes.axvline(0, color=GREY, linewidth=0.6)
        _fit_ticks(axes, -_SMALLEST_GAIN, _SMALLEST_GAIN, drawn, wide)
    elif math.isinf(high):
        _fit_ticks(axes, low, low + 1, drawn, wide)
    else:
        step = 1 if high <= 7 else 2
        axes.set_xticks(np.arange(low, high + 1, step) if measure.rating else np.linspace(low, high, 3))
        axes.set_xlim(low - 0.05 * (high - low), high + 0.05 * (high - low))


def _fit_ticks(axes: Axes, low: float, high: float, drawn: Floats, wide: bool) -> None:
    """Sets x limits that include `low`, `high` and the values `drawn`, with as many ticks as fit."""
    low, high = np.nanmin([low, *drawn.ravel()]), np.nanmax([high, *drawn.ravel()])
    margin = 0.06 * (high - low) or 1
    ticks = MaxNLocator(4 if wide else 3, steps=[1, 2, 5, 10]).tick_values(low - margin, high + margin)
    shown = [round(tick, 10) for tick in ticks if low - margin <= tick <= high + margin]
    step = ticks[1] - ticks[0]
    inches_apart = width_in_inches(axes) * step / (high - low + 2 * margin)
    if len(shown) > 3 and widest(map(_tick_label, shown), 7) + _TICK_GAP > inches_apart:
        shown = [tick for tick in shown if round(tick / step) % 2 == 0]  # every other one, and always 0
    axes.set_xticks(shown)
    axes.set_xlim(low - margin, high + margin)


def _tick_label(value: float) -> str:
    return f"{value:g}".replace("-", "−")
