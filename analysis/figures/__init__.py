"""The figures. Each fits one column of a paper."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator, PercentFormatter

from analysis.figures.style import (
    BLUE,
    COLUMN,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PAGE,
    PALE,
    PURPLE,
    SKY,
    VERMILION,
    Plot,
    figure,
    say_empty,
)
from analysis.statistics import breakdowns
from analysis.statistics.breakdowns import ArticleAnswers, ChoiceAnswers
from analysis.statistics.estimates import LEVEL
from analysis.statistics.measures import Measure
from analysis.statistics.mixed import Floats
from analysis.statistics.power import Plan
from analysis.statistics.results import Results

# More faint points than this in a row only make a blot, and a heavy PDF.
MAX_POINTS = 100
_ROW = 0.15
_COLOURS, _MARKERS = (INK, ORANGE, SKY, GREEN, BLUE, VERMILION, PURPLE, GREY), "osD^vPXp<"
_LOW_TO_HIGH = LinearSegmentedColormap.from_list("ratings", [VERMILION, PALE, BLUE])


def figure4(results: Results, *, wide: bool = False) -> Plot:
    """Each model's mean and 90% interval on every measure, over its trials. `wide` spans two columns."""
    return _means(results, results.trials, results.summary, results.arms, wide)


def choice(results: Results, answers: ChoiceAnswers) -> Plot:
    """Figure 4 by the answer to a one-time question, in place of the model."""
    labels = [f"{_shorten(option, 16)} ({people})" for option, people in answers.people.items()]
    heading = f"{answers.name}: each answer (and its people)"
    return _means(results, answers.trials, answers.summary, labels, False, heading)


def differences(results: Results, *, wide: bool = False) -> Plot:
    """Each model minus the baseline. A filled point's corrected interval leaves out zero."""
    arms = [arm for arm in results.arms if arm != results.baseline]
    with figure(*_grid_size(results, len(arms), wide, 0.62), results.mark) as plot:
        for measure, axes in _panels(plot, results, arms, wide):
            rows = results.differences[results.differences["measure"] == measure.name]
            colour, places = BLUE if measure == results.primary else GREY, np.arange(len(rows))
            faces = [colour if p < 1 - LEVEL else "white" for p in rows["p"]]
            axes.hlines(places, rows["low"], rows["high"], color=colour)
            axes.scatter(rows["difference"], places, 14, faces, edgecolors=colour, linewidths=0.9, zorder=3)
            axes.axvline(0, color=INK, linewidth=0.6)
            role = "primary" if measure == results.primary else "exploratory"
            axes.set_xlabel(role, color=BLUE if role == "primary" else INK, size=6.5, labelpad=1)
            axes.xaxis.set_major_locator(MaxNLocator(4 if wide else 3, steps=[1, 2, 5, 10]))
            if rows["difference"].isna().all():
                axes.set_xticks([])
                say_empty(axes, "Nothing to compare yet")
        note = f"Difference from {results.baseline}; corrected {LEVEL:.0%} intervals"
        plot.supxlabel(textwrap.fill(note, 56), size=7)
    return plot


def ratings(results: Results) -> Plot:
    """The share of each answer to each rating."""
    asked, counts = [measure for measure in results.measures if measure.question], breakdowns.ratings(results)
    with figure(COLUMN, max(1, len(asked)) * (_ROW * len(results.arms) + 0.75), results.mark) as plot:
        panels = plot.subplots(max(1, len(asked)), squeeze=False)[:, 0]
        if not asked:
            panels[0].set_axis_off()
            say_empty(panels[0], "This study asks for no ratings")
        for measure, axes in zip(asked, panels, strict=False):
            points = [str(point) for point in range(1, int(measure.scale[1]) + 1)]
            table = counts.loc[counts["measure"] == measure.name, points].to_numpy(dtype=float)
            shares = table / table.sum(1, keepdims=True).clip(1)
            colours = _LOW_TO_HIGH(np.linspace(0, 1, len(points)))
            _stack(axes, dict(zip(points, shares.T, strict=True)), colours, results.arms, table.sum(1))
            axes.set(title=_shorten(measure.label, 34), xlim=(0, 1))
            axes.xaxis.set_major_formatter(PercentFormatter(1))
    return plot


def coverage_against_reading(results: Results) -> Plot:
    """Coverage against percent read. Showing sentences blindly would put a model on the diagonal."""
    across, up = (results.summary[results.summary["measure"] == name] for name in ("percent_read", "coverage"))
    trials = _sample(results.trials.dropna(subset=["percent_read", "coverage"]))
    with figure(COLUMN, 3 + 0.075 * len(results.arms), results.mark) as plot:
        axes = plot.subplots()
        for arm, colour, marker in zip(results.arms, cycle(_COLOURS), cycle(_MARKERS)):
            own = trials[trials["model"] == arm]
            axes.plot(own["percent_read"], own["coverage"], marker, color=colour, alpha=0.25, ms=2.5, mew=0)
        _crosses(axes, across, up)
        axes.set(xlabel="Percent read", ylabel="Coverage", xlim=(-3, 103), ylim=(-0.03, 1.03))
        plot.legend(loc="outside lower center", ncols=2, handletextpad=0.2)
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


def missed(results: Results) -> Plot:
    """Sentences that people wanted but did not read: hidden by the model, or after they stopped."""
    table = breakdowns.missed(results).fillna({"hidden": 0, "unreached": 0})
    with figure(COLUMN, _ROW * len(table) + 0.85, results.mark) as plot:
        axes = plot.subplots()
        parts = {state: table[state].to_numpy() for state in ("hidden", "unreached")}
        _stack(axes, parts, [BLUE, ORANGE], results.arms, table["n"].to_numpy())
        axes.set_title("Missed sentences per trial")
        axes.set_xlim(0, max(1, 1.03 * (table["hidden"] + table["unreached"]).max()))
    return plot


def article(results: Results, answers: ArticleAnswers) -> Plot:
    """Which of an article's sentences people accepted, above which each model hid."""
    rows, count = _ROW * len(results.arms), len(answers.sentences)
    with figure(COLUMN, rows + 1.75, results.mark) as plot:
        above, below = plot.subplots(2, sharex=True, height_ratios=[0.55, rows])
        edges = np.arange(count + 1) - 0.5
        above.stairs(answers.sentences["accepted"], edges, fill=True, color=ORANGE)
        above.set(ylim=(0, 1), yticks=[0, 1], yticklabels=["0%", "100%"])
        above.set_ylabel("Accepted", rotation=0, ha="right", va="center", labelpad=-10, size=7)
        above.set_title(textwrap.fill(answers.title, 32, max_lines=2, placeholder="…"), size=7.5)
        above.tick_params(bottom=False)
        # Hatching shows through wherever no trial of the arm reached the sentence.
        below.patch.set(hatch="/////", edgecolor=PALE)
        places = np.arange(len(results.arms) + 1) - 0.5
        mesh = below.pcolormesh(edges, places, answers.hidden.T, cmap="Blues", vmin=0, vmax=1)
        _name_rows(below, results.arms)
        below.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        below.set_xlabel(f"Sentence (n = {answers.trials:,}; hatched: not reached)", size=6.5)
        bar = plot.colorbar(mesh, location="bottom", aspect=30, shrink=0.7, pad=0.02, ticks=[0, 1])
        bar.set_ticklabels(["never hidden", "always hidden"])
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
        axes.set_title(f"{_shorten(plan.measure.label)}: a difference of {abs(difference):g}")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return plot


def _means(
    results: Results, trials: pd.DataFrame, summary: pd.DataFrame, labels: list[str], wide: bool, heading: str = ""
) -> Plot:
    rng = np.random.default_rng(0)
    with figure(*_grid_size(results, len(labels), wide, 0.5), results.mark) as plot:
        for measure, axes in _panels(plot, results, labels, wide):
            rows, points = summary[summary["measure"] == measure.name], _sample(trials.dropna(subset=measure.name))
            across = points[measure.name] + (0.1 * rng.uniform(-1, 1, len(points)) if measure.question else 0)
            down = points["model"].cat.codes + rng.uniform(-0.27, 0.27, len(points))
            faint = 0.4 if len(points) < 25 * len(labels) else 0.18
            axes.plot(across, down, "o", color=GREY, alpha=faint, markersize=2, markeredgewidth=0)
            axes.hlines(np.arange(len(rows)), rows["low"], rows["high"], color=BLUE, linewidth=1.1, zorder=3)
            for column, marker in ("low", "|"), ("high", "|"), ("mean", "o"):
                axes.plot(
                    rows[column],
                    np.arange(len(rows)),
                    marker,
                    color=BLUE,
                    ms=3 if marker == "o" else 5,
                    mew=0.8,
                    zorder=4,
                )
            _show_scale(axes, measure, pd.concat([points[measure.name], rows["low"], rows["high"]]))
            _show_counts(axes, rows["n"].to_numpy())
        note = f"Means with {LEVEL:.0%} intervals; faint points are trials"
        plot.supxlabel(f"{textwrap.fill(heading, 56)}\n{note}".strip(), size=7)
    return plot


def _crosses(axes: Axes, across: pd.DataFrame, up: pd.DataFrame, size: float = 6) -> None:
    """Each arm's two means and intervals, over the diagonal."""
    axes.plot([0, 100], [0, 1], color=GREY, linewidth=0.7, linestyle="--")
    for x, y, colour, marker in zip(across.to_dict("records"), up.to_dict("records"), cycle(_COLOURS), cycle(_MARKERS)):
        axes.plot([x["low"], x["high"]], [y["mean"]] * 2, color=colour, linewidth=0.8)
        axes.plot([x["mean"]] * 2, [y["low"], y["high"]], color=colour, linewidth=0.8)
        axes.plot(x["mean"], y["mean"], marker, label=_label(x["model"]), c=colour, ms=size, mew=0, zorder=3)


def _grid_size(results: Results, rows: int, wide: bool, margin: float) -> tuple[float, float]:
    panels = math.ceil(len(results.measures) / (3 if wide else 2))
    return PAGE if wide else COLUMN, panels * (_ROW * max(rows, 2) * (1.15 if wide else 1) + margin) + 0.2


def _panels(plot: Plot, results: Results, labels: list[str], wide: bool) -> Iterator[tuple[Measure, Axes]]:
    """A titled panel for each measure, with the rows named down the left."""
    columns = 3 if wide else 2
    grid = plot.add_gridspec(math.ceil(len(results.measures) / columns), columns, wspace=0.1 if wide else 0.03)
    for index, measure in enumerate(results.measures):
        axes = plot.add_subplot(grid[index])
        _name_rows(axes, labels, shown=index % columns == 0)
        axes.set_title(
            textwrap.fill(measure.label.replace("wording ", "wording\N{NO-BREAK SPACE}"), 22 if wide else 15),
            size=8 if wide else 6.8,
        )
        axes.grid(axis="x")
        yield measure, axes


def _name_rows(axes: Axes, labels: list[str], shown: bool = True) -> None:
    axes.set_yticks(range(len(labels)) if shown else [], [_label(label) for label in labels] if shown else [])
    axes.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0, labelsize=7 if max(map(len, labels), default=0) < 18 else 5.8)
    axes.spines["left"].set_visible(False)


def _show_scale(axes: Axes, measure: Measure, drawn: "pd.Series[float]") -> None:
    low, high = measure.scale
    if low < 0:
        # Coverage gain stays far from its limits, and is read against zero.
        low, high = np.nanmin([-0.25, drawn.min()]), np.nanmax([0.25, drawn.max()])
        axes.axvline(0, color=GREY, linewidth=0.6)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    elif measure.question:
        axes.set_xticks(np.arange(low, high + 1, 1 if high <= 7 else 2))
    else:
        axes.set_xticks([low, (low + high) / 2, high])
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}".replace("-", "−"))
    axes.set_xlim(low - 0.05 * (high - low), high + 0.05 * (high - low))


def _show_counts(axes: Axes, counts: Floats) -> None:
    beside = axes.get_yaxis_transform()
    for place, count in [(-0.9, "n"), *((row, f"{count:.0f}") for row, count in enumerate(counts))]:
        axes.text(1.03, place, count, transform=beside, va="center", size=6, color="#555555")
    if not counts.any():
        say_empty(axes, "No trials yet")


def _stack(
    axes: Axes,
    parts: dict[str, Floats],
    colours: Sequence[str] | Floats,
    labels: list[str],
    counts: Floats,
) -> None:
    left = np.zeros(len(labels))
    for (name, widths), colour in zip(parts.items(), colours, strict=True):
        axes.barh(range(len(labels)), widths, 0.78, left, color=colour, ec="white", linewidth=0.4, label=name)
        left = left + widths
    _name_rows(axes, labels)
    _show_counts(axes, counts)
    spacing = {"handlelength": 0.8, "handletextpad": 0.3, "columnspacing": 0.8, "borderaxespad": 1.8}
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=min(len(parts), 7), **spacing)


def _sample(trials: pd.DataFrame) -> pd.DataFrame:
    return trials.sample(frac=1, random_state=0).groupby("model", observed=True).head(MAX_POINTS)


def _label(name: str) -> str:
    """Shortened in the middle, since arms of one model differ at the end."""
    return name if len(name) <= 22 else f"{name[:11]}…{name[-10:]}"


def _shorten(text: str, width: int = 22) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"
