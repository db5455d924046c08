import os
from base64 import b64decode
from importlib.resources import files

import nbformat
import pytest
from nbclient import NotebookClient

from tests.analysis.conftest import FIRST_RELEASE

pytestmark = pytest.mark.slow
NOTEBOOK = files("analysis").joinpath("results.ipynb").read_text(encoding="utf-8")


def outputs_of(source, export, monkeypatch):
    monkeypatch.setenv("HARE_EXPORT", os.fspath(export))
    notebook = nbformat.reads(source, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook).execute()
    outputs = [(cell.source, output) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output for _, output in outputs if output.get("name") == "stderr"]
    return outputs


def table_from(outputs, code):
    return next(output["data"]["text/html"] for source, output in outputs if code in source and "data" in output)


@pytest.mark.parametrize("export", ["full_export", "empty_export", FIRST_RELEASE], ids=["full", "empty", "old"])
def test_the_notebook_runs_from_an_export_alone_and_opens_with_the_answers_and_figure_4(export, request, monkeypatch):
    outputs = outputs_of(NOTEBOOK, request.getfixturevalue(export) if isinstance(export, str) else export, monkeypatch)
    assert "model better than reading from the top?" in outputs[0][1]["text"].splitlines()[0]
    source, first = next((source, out) for source, out in outputs if "image/png" in out.get("data", {}))
    assert "figure4" in source and b64decode(first["data"]["image/png"]).startswith(b"\x89PNG")
    assert "advantage" in table_from(outputs, "results.summary")
    assert "(1 | participant) + (1 | article)" in outputs[-1][1]["text"]


def test_the_notebook_of_a_study_without_labels_shows_no_coverage(unlabelled_export, monkeypatch):
    assert "coverage" not in table_from(outputs_of(NOTEBOOK, unlabelled_export, monkeypatch), "results.summary")


def test_the_notebook_takes_a_baseline(edited_export, monkeypatch):
    source = NOTEBOOK.replace("BASELINE = None", "BASELINE = 'show_modulo'")
    assert table_from(outputs_of(source, edited_export, monkeypatch), "results.differences").count("show_modulo") == 3


def test_a_copy_of_the_first_releases_notebook_runs_and_shows_every_row(sample_export, sample, monkeypatch):
    outputs = outputs_of((FIRST_RELEASE / "results.ipynb").read_text("utf-8"), sample_export, monkeypatch)
    assert table_from(outputs, "results.summary").count("<td>hide_next</td>") == len(sample.measures)
    assert len(sample.summary) > 60
