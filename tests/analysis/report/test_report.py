import codecs
import csv
import os
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from analysis import Results, parallel
from analysis.report import drawing
from analysis.report.page import write_report
from analysis.report.sections import sections
from analysis.report.tables import latex
from hare_core.errors import InputError
from surveys.release import RELEASE
from tests.analysis.conftest import FIRST_RELEASE, HOSTILE
from tests.support.commands import hare
from tests.support.process import ROOT
from tests.support.programs import run

pytestmark = pytest.mark.slow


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
        named(".csv") - {"personal_gain"}
        == named(".tex") - {"methods"}
        == both | {"summary", "against_zero", "flow", "attrition", "coverage_bounds", "labelling", "stopping"}
    )
    assert len(list(report.glob("articles/*"))) == 2 * 4


def test_the_summary_has_the_promised_columns_and_full_precision(report, edited):
    summary = pd.read_csv(report / "summary.csv")
    assert list(summary.columns[:7]) == ["measure", "model", "n", "mean", "low", "high", "method"]
    pd.testing.assert_frame_equal(summary.drop(columns="data"), edited.summary)


def test_each_trials_personal_gain_is_written_and_the_release_is_recorded(report, edited):
    gains = pd.read_csv(report / "personal_gain.csv")
    pd.testing.assert_series_equal(gains["personal_gain"], edited.trials["personal_gain"], check_index=False)
    assert list(gains["trial"]) == list(edited.trials["trial"]) and gains["personal_gain"].any()
    assert "personal_gain" in set(pd.read_csv(report / "summary.csv")["measure"])
    assert all(f"hare {RELEASE}" in (report / name).read_text("utf-8") for name in ("report.html", "methods.tex"))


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
        for row in csv.reader(path.read_text("utf-8-sig").splitlines())
        for cell in row
    }
    assert {f"'{HOSTILE}", "'=$a_$ <b>"} < cells
    assert not any(cell.startswith("=") for cell in cells)
    assert latex("[5%]\n\n$a_b$") == r"{[}5\%{]} \$a\_b\$"


def test_simulated_data_are_marked_on_every_table_and_figure(report):
    for path in (*report.rglob("*.csv"), *report.rglob("*.tex"), *report.glob("*.txt")):
        assert "SIMULATED" in path.read_text(encoding="utf-8"), path
    for path in report.rglob("*.pdf"):
        assert "SIMULATED DATA" in run("pdftotext", path, "-"), path


def test_each_figure_has_truetype_fonts_and_300_dots_an_inch(report):
    for path in report.rglob("*.pdf"):
        fonts = run("pdffonts", path).splitlines()[2:]
        assert fonts and all(re.search(r"CID TrueType +Identity-H +yes", font) for font in fonts), path
        with Image.open(path.with_suffix(".png")) as image:
            assert (round(image.info["dpi"][0]), image.width) == (300, 2070 if "wide" in path.stem else 990)


def test_a_table_opens_with_its_accents_in_excel_pandas_and_r(report):
    table = report / "choice_fluency.csv"
    assert table.read_bytes().startswith(codecs.BOM_UTF8)
    cells = pd.read_csv(table)
    assert cells.columns[0] == "measure" and "Très bien" in set(cells["answer"])
    in_r = run("Rscript", "-e", f'd <- read.csv("{table}"); cat(names(d)[1], d$answer[3])', LC_ALL="C.UTF-8")
    assert in_r == "measure Très bien"


def test_the_latex_compiles_and_prints_its_numbers(report, edited, tmp_path):
    inputs = "".join(rf"\input{{{path}}}\clearpage" for path in report.rglob("*.tex"))
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx,longtable}"
    Path("paper.tex").write_text(rf"{preamble}\begin{{document}}{inputs}\end{{document}}")
    log = run("pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex")
    assert "Float too large" not in log
    printed = run("pdftotext", "-layout", "paper.pdf", "-")
    first = edited.summary.iloc[0]
    assert re.search(rf"control +{first['n']} +{first['mean']:.3f} +{first['low']:.3f}", printed)
    assert "Hone as You Read" in " ".join(printed.split()) and "alert(1)" in printed


def test_a_study_without_real_trials_says_so_and_draws_what_it_can(sample_export):
    said = hare("report", HARE_STUDY=sample_export.parent / "study")
    assert "no real trials yet" in said and "--pilot" in said
    assert Path("report/figure4.png").exists()
    assert set(pd.read_csv("report/summary.csv")["n"]) == {0}


@pytest.mark.parametrize("kept", [0, 1, 6])
def test_a_full_design_with_hardly_any_trials_has_a_report(kept, full_export, altered, tmp_path):
    write_report(Results(altered(full_export, trials=lambda trials: trials[:kept])), tmp_path)
    assert pd.read_csv(tmp_path / "stopping.csv")["readings"].sum() == kept


@pytest.mark.parametrize("cores", [2, 1], ids=["in spawned workers", "in this process"])
def test_the_figures_are_the_same_however_they_are_drawn(cores, report, edited, monkeypatch):
    monkeypatch.setattr(parallel, "_START_METHOD", "spawn")
    monkeypatch.setattr(drawing, "_MIN_FIGURES_TO_SPAWN", 1)
    monkeypatch.setattr(parallel, "cpu_count", lambda: cores)
    wanted = {name: draw for section in sections(edited)[:2] for name, draw in section.figures.items()}
    files = drawing.draw_all(wanted)
    assert len(files) == 6
    assert all(content == (report / name).read_bytes() for name, content in files.items() if name.endswith(".png"))


def test_the_command_pools_and_changes_the_baseline_when_asked_and_says_so(edited_export):
    hare("report", "--from", edited_export, "--pool", "--baseline", "show_modulo")
    assert set(pd.read_csv("report/differences.csv")["model"]) == {"control", "hide_next"}
    methods = Path("report/methods.txt").read_text("utf-8")
    assert "the baseline is “show_modulo”, where the plan declared “control”" in methods and "(--pool)" in methods


def test_a_study_in_two_channels_is_shown_by_channel_and_for_one_alone(two_channels):
    hare("report", "--from", two_channels.folder)
    by_channel = pd.read_csv("report/channel_models.csv").groupby("channel")["n"].sum()
    assert by_channel.to_dict() == two_channels.trials.groupby("channel")["advantage"].count().to_dict()
    assert "Only the browser channel" in hare("report", "--from", two_channels.folder, "--channel", "browser")
    assert pd.read_csv("report/summary.csv").query("role == 'primary'")["n"].sum() == by_channel["browser"]
    assert not Path("report/channel.png").exists()


def test_real_trials_are_not_passed_off_as_the_pilots_asked_for(empty_export):
    assert "holds real trials" in hare("report", "--from", empty_export, "--pilot", status=1)


def test_plan_prints_its_assumptions_and_follows_the_study_file(sample_study):
    (sample_study / "study.toml").write_text('arms = [{name = "control"}, {name = "lr"}]')
    said = hare("plan", "--measure", "coverage", "--difference", 0.1, HARE_STUDY=sample_study)
    assert re.search(r"(?m)^\d+ volunteers give 80% power", said)
    assert "ASSUMED" in said and "2 arms, 10 articles" in said
    assert Path("report/power.png").exists()


def test_the_guides_recipe_gives_the_numbers_that_it_quotes(sample_study):
    recipe = (ROOT / "docs/experimenters.md").read_text("utf-8").partition("## Does my model help?")[2]
    toml = re.sub(r"(?m)^\[\[arms]]\n(?:.+\n)+", "", (sample_study / "study.toml").read_text("utf-8"))
    for line in re.findall(r"(?m)^\w+ = .*", recipe.partition("```console")[0]):
        toml, found = re.subn(rf"(?m)^(# )?{line.split()[0]} = .*", line, toml, count=1)
        assert found
    (sample_study / "study.toml").write_text(f'{toml}\n[[arms]]\nmodel = "lr"\n', "utf-8")
    examples = re.findall(r"(?m)^\$ hare (plan .*)\n(.*)", recipe)
    assert len(examples) == 2
    for command, answer in examples:
        assert answer in hare(*command.split(), HARE_STUDY=sample_study).splitlines()


def test_report_and_plan_replace_their_own_files_and_none_of_the_users(edited_export):
    (mine := Path("methods.tex")).write_text("My methods")
    assert "methods.tex" in hare("report", "--from", edited_export, "--out", ".", status=1)
    assert not Path("report.html").exists() and mine.read_text() == "My methods"

    hare("report", "--from", edited_export)
    assert "differs from 0" in hare("plan", "--from", FIRST_RELEASE, "--measure", "advantage", "--difference", 0.1)
    drafts = [Path("report/articles/draft.tex"), Path("report/articles/draft.png")]
    for draft in drafts:
        draft.write_text("Mine")
    hare("report", "--from", FIRST_RELEASE)
    assert all(path.exists() for path in (*drafts, Path("report/power.pdf")))
    assert not Path("report/choice_fluency.png").exists()


def test_a_report_of_the_first_release_is_replaced_unless_it_was_edited(edited, tmp_path):
    named = ["coverage_bounds.csv", "articles/gone.csv", "methods.txt"]
    (tmp_path / "articles").mkdir()
    for name in (*named, "methods.tex", "articles/gone.png", "figure4.png"):
        (tmp_path / name).write_text("old")
    (tmp_path / "report.html").write_text("".join(f'<span class="file">{name}, .tex</span>' for name in named))
    os.utime(tmp_path / "methods.tex", (2e10, 2e10))
    with pytest.raises(InputError, match=r"methods\.tex"):
        write_report(edited, tmp_path)
    (tmp_path / "methods.tex").unlink()
    write_report(edited, tmp_path)
    assert not list(tmp_path.glob("articles/gone.*"))


def test_an_export_without_texts_gives_the_same_numbers_and_no_report_holds_a_secret(sample_study):
    (sample_study / "mine.py").write_text(
        "import os\n\nfrom hare_core import Model\n\n\nclass Mine(Model):\n"
        "    def __init__(self, document, seed=0, api_key=os.environ.get('MY_KEY')):\n"
        "        super().__init__(document, seed)\n\n"
        "    def show(self, i):\n        return self.chance(i) < 0.6\n"
    )
    (sample_study / "study.toml").write_text('arms = [{name = "mine", model = "mine.py:Mine"}]')
    for text in sorted((sample_study / "texts").glob("*.txt"))[2:]:
        text.unlink()
    settings = {"HARE_STUDY": sample_study, "MY_KEY": "sk-0123456789abcdef"}
    hare("rehearse", "--volunteers", 4, **settings)
    hare("export", "shared", "--pilot", "--no-texts", **settings)
    hare("report", "--pilot", "--out", "whole", **settings)
    hare("report", "--from", "shared", "--out", "bare")
    for name in "summary.csv", "personal_gain.csv":
        assert Path("bare", name).read_bytes() == Path("whole", name).read_bytes()
    assert "text" not in pd.read_csv(next(Path("bare/articles").glob("*.csv")))
    assert not any(b"sk-0123" in path.read_bytes() for path in Path("whole").glob("*.*"))
