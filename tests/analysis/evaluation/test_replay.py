import asyncio
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from analysis.evaluation.candidates import candidate
from analysis.evaluation.labelled import LabelledTrial
from analysis.evaluation.replay import MEASURES, replay
from analysis.export.folder import read_export
from analysis.statistics.personalisation import with_personal_gain
from hare_core import MODELS, Document
from surveys.rehearsal import rehearse
from surveys.store.database import open_database
from surveys.study.measures import REPLAYED, TrialData
from surveys.study.version import load_study


@pytest.fixture
def rehearsed(hare, study_with_plugin, monkeypatch):
    """Leaves the study's export in ./export, and returns every simulated reader with their article."""
    volunteers = []

    async def run():
        async with open_database(study_with_plugin / "responses.db") as database:
            await rehearse(database, load_study(study_with_plugin), study_with_plugin, 8, 1, volunteers.append)

    asyncio.run(run())
    monkeypatch.setenv("HARE_STUDY", str(study_with_plugin))
    hare("export", "export", "--pilot")
    return [(article, reader) for volunteer in volunteers for article, reader in volunteer.readers.items()]


def replayed():
    return pd.read_csv("replay/replayed_trials.csv", dtype={"shown": str}).set_index(["trial", "model"])


@pytest.mark.slow
def test_a_trial_replayed_under_its_own_arm_and_seed_gives_back_what_was_shown(hare, rehearsed):
    assert "SIMULATED DATA" in hare("replay", "--pilot")
    export, rows = read_export("export"), replayed()
    read = export.sentences.query("state == 'read'").groupby("trial")["position"].agg(list)
    assert export.trials["model"].nunique() == 10
    for trial in export.trials.itertuples():
        row = rows.loc[trial.trial, trial.model]
        assert [int(i) for i in row["shown"].split()] == read[trial.trial]
        for measure in MEASURES:
            own = pytest.approx(getattr(trial, measure), abs=1e-3, nan_ok=True)
            assert row[f"{measure}_lower"] == own and row[f"{measure}_upper"] == own


@pytest.mark.slow
def test_the_bounds_hold_what_each_simulated_reader_would_have_done_in_every_arm(hare, rehearsed, sample):
    hare("replay", "--from", "export")
    export, rows = read_export("export"), replayed()
    documents = {article.id: article.document() for article in sample}
    labels = export.sentences.groupby("trial")["accepted"].agg(lambda column: tuple(column == 1))
    builders, truths = {name: candidate(name, {}).builder() for name in MODELS if name != "forecast"}, []
    for trial in export.trials.itertuples():
        # Readers who gave the same labels cannot be told apart in the export.
        alike = [r for article, r in rehearsed if (article, r.accepts) == (trial.article, labels[trial.trial])]
        for name, build in builders.items() if len(alike) == 1 else []:
            (reader,) = alike
            shown = reader.read(build(documents[trial.article], trial.seed))
            data = TrialData(documents[trial.article].lengths, shown, reader.accepts, "stop", None)
            truth = {measure.column: measure.formula(data) for measure in REPLAYED}
            truths.append({"trial": trial.trial, "model": name, **truth})
    truths = pd.DataFrame(truths).set_index(["trial", "model"]).join(rows)
    assert len(truths) > 400
    for measure in MEASURES:
        truth, lower, upper = (truths[measure + suffix] for suffix in ("", "_lower", "_upper"))
        assert (truth.between(lower - 1e-5, upper + 1e-5) | truth.isna()).all()
        assert (lower < truth - 1e-5).any() and (truth < upper - 1e-5).any()  # neither bound would do alone

    summary = pd.read_csv("replay/replay.csv").pivot(index=["measure", "model"], columns="bound")
    assert len(summary) == (len(MEASURES) + 1) * (len(MODELS) + 2)
    assert (summary["mean", "lower"] <= summary["mean", "upper"]).all()
    summary = summary.drop([("advantage", "control"), ("acceptance_rate", "oracle_hindsight")])
    summary = summary.drop([("personal_gain", name) for name in ("control", "show_modulo", "gen_fixed")])
    assert (summary["low"] < summary["mean"]).all(axis=None) and (summary["mean"] < summary["high"]).all(axis=None)
    assert Path("replay/replay.png").is_file()


@pytest.mark.slow
def test_an_export_alone_is_enough_but_cannot_run_code(hare, rehearsed, study_with_plugin, monkeypatch):
    monkeypatch.delenv("HARE_STUDY")
    study = json.loads(Path("export/study.json").read_text("utf-8"))
    study["design"]["arms"][-2]["model"] = f"{study_with_plugin / 'my_models.py'}:MyModel"
    Path("export/study.json").write_text(json.dumps(study), encoding="utf-8")
    assert "The arm mine is left out" in hare("replay", "--from", "export", "--model", "hide_next(n=1)")
    assert set(replayed().reset_index()["model"]) == {*MODELS, "hide_next(n=1)", "oracle_hindsight"}

    shutil.rmtree("export/features")
    assert "keep the features folder" in hare("replay", "--from", "export", status=1)


@pytest.mark.slow
def test_unfinished_and_excluded_trials_are_left_out_and_rehearsals_are_not_real(hare, rehearsed):
    assert "add --pilot" in hare("replay", status=1)
    trials = pd.read_csv("export/trials.csv", dtype=str)
    trials.loc[3:40, "excluded"], trials.loc[41:, "status"] = "too fast", "labelling"
    trials.to_csv("export/trials.csv", index=False)
    hare("replay", "--from", "export")
    assert set(replayed().reset_index()["trial"]) == set(trials["trial"][:3])


@pytest.mark.slow
def test_in_a_study_of_one_arm_its_replayed_personal_gain_is_the_reports(hare, sample_study, monkeypatch):
    (sample_study / "study.toml").write_text('budget = 0.6\narms = [{ model = "hide_next" }]', encoding="utf-8")
    monkeypatch.setenv("HARE_STUDY", str(sample_study))
    hare("rehearse", "--volunteers", 6, "--seed", 1)
    hare("export", "export", "--pilot")
    hare("replay", "--from", "export")
    export = read_export("export")
    reported = with_personal_gain(export.trials, export).set_index("trial")["personal_gain"]
    again = replayed().xs("hide_next", level="model")["personal_gain"]
    assert reported.abs().max() > 0.1
    assert again.to_dict() == pytest.approx(reported.to_dict(), abs=1e-5, nan_ok=True)


@pytest.mark.slow
def test_an_export_is_replayed_with_the_current_studys_arms_first(hare, sample_export, study_with_plugin, monkeypatch):
    with (study_with_plugin / "study.toml").open("a", encoding="utf-8") as file:
        file.write('[[arms]]\nname = "again"\nmodel = "lr"\n')
    monkeypatch.setenv("HARE_STUDY", str(study_with_plugin))
    printed = hare("replay", "--from", sample_export)
    assert {"mine", "again", "lr"} <= set(replayed().reset_index()["model"])
    assert printed.index("mine") < printed.index("control") < printed.index("again") < printed.index("forecast")


@pytest.mark.slow
def test_an_export_without_labels_or_texts_is_refused_with_the_reason(hare, unlabelled_export, rehearsed):
    assert 'labelling = "none"' in hare("replay", "--from", unlabelled_export, status=1)
    hare("export", "bare", "--pilot", "--no-texts")
    assert "--no-texts" in hare("replay", "--from", "bare", status=1)
    assert "--no-texts" in hare("replay", "--from", "export", "--learn-from", "bare", status=1)


@pytest.mark.slow
def test_an_exports_readings_are_recognised_in_its_labels_file(hare, rehearsed):
    assert "none is left" in hare("replay", "--from", "export", "--learn-from", "export/labels.jsonl", status=1)
    assert "none is left" in hare("replay", "--pilot", "--learn-from", "export", status=1)


def bounds(labels, n_read, stopped):
    document = Document(np.eye(len(labels)), sentences="x" * len(labels))
    trial = LabelledTrial(
        "t",
        "p",
        "a",
        document.sentences,
        lambda: document,
        0,
        labels,
        labels,
        (),
        None,
        n_read,
        stopped=stopped,
        earlier=(),
    )
    models = [candidate("control", {})]
    return replay([trial], models).per_trial().drop(columns="personal_gain").select_dtypes("number").iloc[0]


def test_bounds_take_in_every_length_in_between_as_worked_out_by_hand():
    expected = [0, 1, -0.2, 0.4, 20, 100, 0, 2 / 3, 0, 0]
    limits = bounds((False, True, True, False, False), n_read=1, stopped=False)
    assert list(limits.index) == [f"{measure}_{bound}" for measure in MEASURES for bound in ("lower", "upper")]
    assert list(limits) == pytest.approx(expected)


def test_someone_who_stopped_at_once_and_liked_nothing_has_missing_values_and_not_zeros():
    limits = bounds((False,) * 4, n_read=0, stopped=True)
    assert limits.dropna().to_dict() == {"percent_read_lower": 0, "percent_read_upper": 0}


@pytest.mark.slow
def test_a_study_with_implicit_feedback_is_told_that_this_is_not_replayed(hare, full_export, sample_export):
    assert "feedback is not replayed" in hare("replay", "--from", str(full_export))
    assert "feedback is not replayed" not in hare("replay", "--from", str(sample_export), "--out", "explicit")
