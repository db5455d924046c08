import csv
import os
import re
import subprocess
import sys
from base64 import b64decode
from dataclasses import replace
from importlib.resources import files

import nbformat
import pandas as pd
import pytest
from matplotlib.text import Text
from nbclient import NotebookClient

from analysis import Results, figures
from analysis.figures import style
from analysis.report.page import write_report
from analysis.report.tables import latex
from analysis.statistics import breakdowns
from tests.analysis.conftest import HOSTILE


def hare(*arguments, study=None):
    environment = os.environ | {"PYTHONUTF8": "1"} | ({"HARE_STUDY": str(study)} if study else {})
    command = [sys.executable, "-m", "bot", *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")


def words(plot):
    return [text.get_text() for text in plot.findobj(Text)]


@pytest.fixture(scope="module")
def report(edited, tmp_path_factory):
    articles = {
        version: text.model_copy(update={"title": HOSTILE, "sentences": [HOSTILE, *text.sentences[1:]]})
        for version, text in edited.export.study.articles.items()
    }
    study = edited.export.study.model_copy(update={"articles": articles})
    return write_report(Results(replace(edited.export, study=study)), tmp_path_factory.mktemp("report")).parent


def test_each_figure_and_table_is_written_in_both_forms(report):
    def named(suffix):
        return {path.stem for path in report.glob(f"*{suffix}")}

    both = {"differences", "ratings", "missed", "choice_fluency"}
    assert (
        named(".pdf")
        == named(".png")
        == both | {"figure4", "figure4_wide", "differences_wide", "coverage_against_reading", "benefits"}
    )
    assert (
        named(".csv")
        == named(".tex") - {"methods"}
        == both | {"summary", "flow", "attrition", "coverage_bounds", "labelling", "stopping"}
    )
    assert len(list(report.glob("articles/*"))) == 2 * 4


def test_the_summary_has_the_promised_columns_and_full_precision(report, edited):
    summary = pd.read_csv(report / "summary.csv")
    assert list(summary.columns[:7]) == ["measure", "model", "n", "mean", "low", "high", "method"]
    pd.testing.assert_frame_equal(summary.drop(columns="data"), edited.summary)


def test_the_page_needs_no_other_file(report):
    page = (report / "report.html").read_text(encoding="utf-8")
    assert {link[:5] for link in re.findall(r'src="([^"]*)', page)} == {"data:"}
    assert {link[0] for link in re.findall(r'href="([^"]*)', page)} == {"#"}


def test_text_stays_text_in_the_page_in_latex_and_in_a_spreadsheet(report):
    page = (report / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "<b>" not in page and "&lt;script&gt;" in page
    for path in report.rglob("*.tex"):
        assert r"\input" not in path.read_text(encoding="utf-8")
    cells = {
        cell
        for path in report.rglob("*.csv")
        for row in csv.reader(path.read_text("utf-8").splitlines())
        for cell in row
    }
    assert {f"'{HOSTILE}", "'=$a_$ <b>"} < cells
    assert not any(cell.startswith("=") for cell in cells)
    assert latex("[5%]\n\n$a_b$") == r"{[}5\%{]} \$a\_b\$"


def test_simulated_data_are_marked_on_every_table_and_figure(report, edited):
    for path in (*report.rglob("*.csv"), *report.rglob("*.tex"), *report.glob("*.txt")):
        assert "SIMULATED" in path.read_text(encoding="utf-8"), path
    whole = figures.figure4, figures.differences, figures.ratings, figures.coverage_against_reading, figures.missed
    plots = [
        *(draw(edited) for draw in whole),
        figures.article(edited, breakdowns.articles(edited)[0]),
        figures.choice(edited, breakdowns.choices(edited)[0]),
    ]
    for plot in plots:
        assert "SIMULATED DATA" in words(plot)
        assert plot.get_figwidth() == style.COLUMN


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


def test_a_study_without_real_trials_says_so_and_draws_what_it_can(sample_export, tmp_path):
    done = hare("report", "--out", tmp_path, study=sample_export.parent / "study")
    assert done.returncode == 0
    assert "no real trials yet" in done.stdout and "--pilot" in done.stdout
    assert (tmp_path / "figure4.png").exists()
    assert set(pd.read_csv(tmp_path / "summary.csv")["n"]) == {0}


def test_the_command_pools_and_changes_the_baseline_when_asked(edited_export, tmp_path):
    done = hare("report", "--from", edited_export, "--out", tmp_path, "--pool", "--baseline", "show_modulo")
    assert (done.returncode, done.stderr) == (0, "")
    assert set(pd.read_csv(tmp_path / "differences.csv")["model"]) == {"control", "hide_next"}


def test_real_trials_are_not_passed_off_as_the_pilots_asked_for(empty_export):
    done = hare("report", "--from", empty_export, "--pilot")
    assert done.returncode == 1
    assert "holds real trials" in done.stderr


def test_plan_prints_its_assumptions_and_follows_the_study_file(sample_study, tmp_path):
    (sample_study / "study.toml").write_text('arms = [{name = "control"}, {name = "lr"}]')
    done = hare("plan", "--measure", "coverage", "--difference", 0.1, "--out", tmp_path, study=sample_study)
    assert re.match(r"\d+ volunteers give 80% power", done.stdout)
    assert "ASSUMED" in done.stdout and "2 arms, 10 articles" in done.stdout
    assert (tmp_path / "power.png").exists()


@pytest.mark.parametrize("export", ["edited_export", "empty_export"])
def test_the_notebook_runs_from_an_export_alone_and_opens_with_figure_4(export, request, monkeypatch):
    folder = request.getfixturevalue(export)
    monkeypatch.setenv("HARE_EXPORT", str(folder))
    notebook = nbformat.reads(files("analysis").joinpath("results.ipynb").read_text(encoding="utf-8"), 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook).execute()
    outputs = [(cell.source, output) for cell in notebook.cells for output in cell.get("outputs", [])]
    source, first = next((source, out) for source, out in outputs if "image/png" in out.get("data", {}))
    assert "figure4" in source and b64decode(first["data"]["image/png"]).startswith(b"\x89PNG")
    assert not [output for _, output in outputs if output.get("name") == "stderr"]
    assert "(1 | participant) + (1 | article)" in outputs[-1][1]["text"]
