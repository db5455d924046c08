from dataclasses import replace
from itertools import combinations

import pytest
from matplotlib import rcParams
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

import analysis.figures
from analysis import Results, figures
from analysis.figures import figure4, style
from analysis.report.sections import article_sections, sections


def words(plot):
    return [text.get_text() for text in plot.findobj(Text)]


def test_the_figures_are_a_module_of_their_own():
    assert analysis.figures.figure4 is figure4


def test_figure_4_draws_the_summarys_intervals_and_each_n(sample):
    panels = figures.figure4(sample).axes
    titles = ["Coverage", "Coherence", "Percent read", "Acceptance rate", "Ease", "Coverage gain"]
    assert [axes.get_title("left") for axes in panels] == titles
    for axes, (_, rows) in zip(panels, sample.summary.groupby("measure", sort=False), strict=False):
        assert [list(bar[:, 0]) for bar in axes.collections[0].get_segments()] == rows[
            ["low", "high"]
        ].to_numpy().tolist()
        assert [text.get_text() for text in axes.texts] == ["n", *map(str, rows["n"])]


def test_a_lone_trial_is_drawn_as_a_point_without_an_interval(sample):
    results = Results(replace(sample.export, trials=sample.export.trials[:1]))
    coverage = figures.figure4(results).axes[0]
    assert sorted(text.get_text() for text in coverage.texts) == [*"00000001", "n"]
    assert not any(len(bar) for bar in coverage.collections[0].get_segments())
    assert "compare yet" in " ".join(words(figures.differences(results)))


def test_figure_4_takes_in_the_primary_measure_and_the_level(full):
    assert "Advantage" in words(figure4(full)) and "Quiz" not in words(figure4(full))
    assert {"Advantage", "Percent hidden", "Quiz"} < {text.replace("\n", " ") for text in words(figures.benefits(full))}
    for draw in figure4, figures.differences:
        assert "95% intervals" in " ".join(words(draw(full))).replace("\n", " ")


def test_a_panel_of_gains_is_scaled_to_its_intervals(full):
    panels = {axes.get_title("left"): axes for axes in figures.benefits(full).axes}
    for measure in full.gains:
        rows, (left, right) = full.summary.query("measure == @measure.name"), panels[measure.label].get_xlim()
        low, high = min(0, rows["low"].min()), max(0, rows["high"].max())
        assert left < low and high < right and high - low > 0.7 * (right - left)


def test_a_narrow_panel_drops_the_ticks_whose_labels_would_touch(sample_export):
    results = Results(analysis.read_export(sample_export))
    results.summary.loc[results.summary["measure"] == "coverage_gain", ["low", "mean", "high"]] = -0.042, 0, 0.042
    assert list(figure4(results).axes[-1].get_xticks()) == [-0.04, 0, 0.04]


@pytest.mark.slow
@pytest.mark.parametrize("study", ["sample", "edited", "full"])
def test_no_text_leaves_its_figure_or_runs_into_other_text(study, request, monkeypatch):
    monkeypatch.setitem(rcParams, "text.hinting", "no_hinting")  # as when the figure is saved
    results = request.getfixturevalue(study)
    for section in (*sections(results), *article_sections(results)):
        for name, draw in section.figures.items():
            plot = draw()
            style.render(plot, "png", plot.dpi)
            axes = [axis for panel in plot.axes for axis in (panel.xaxis, panel.yaxis)]
            unseen = {
                label
                for axis in axes
                for tick in axis.majorTicks
                for label in (tick.label1, tick.label2)
                if not (
                    axis.get_visible()
                    and min(axis.get_view_interval()) <= tick.get_loc() <= max(axis.get_view_interval())
                )
            }
            renderer = FigureCanvasAgg(plot).get_renderer()
            texts = [
                text for text in plot.findobj(Text) if text.get_text() and text.get_visible() and text not in unseen
            ]
            boxes = [(text.get_text(), text.get_window_extent(renderer).padded(-1)) for text in set(texts)]
            assert [text for text, box in boxes if not all(plot.bbox.contains(*xy) for xy in box.corners())] == [], name
            assert [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)] == [], name
