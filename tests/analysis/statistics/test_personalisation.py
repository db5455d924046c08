import numpy as np
import pytest

from analysis import Results, read_export
from analysis.statistics.personalisation import pseudo_values, with_personal_gain
from analysis.statistics.power import plan_study
from tests.analysis.conftest import rehearsed

STUDY = """
articles_per_person = 4
arms = [{name = "control"}, {name = "show_modulo"}, {name = "hide_next"}]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return rehearsed(tmp_path_factory.mktemp("gain"), (24, STUDY))


def test_only_a_model_that_listens_has_a_personal_gain(folder):
    results = Results(read_export(folder))
    rows = results.summary.query("measure == 'personal_gain'").set_index("model")
    assert list(rows["method"][:2]) == ["by definition", "same for every reader"]
    assert not rows.loc[["control", "show_modulo"], ["mean", "low", "high"]].any(axis=None)
    assert rows["low"]["hide_next"] < rows["high"]["hide_next"]
    assert plan_study(results, "personal_gain").others == ["hide_next"]


def test_a_trial_that_is_excluded_or_dropped_is_compared_with_nobody(folder, altered):
    export = read_export(folder)
    before = with_personal_gain(export.trials, export).query("model == 'hide_next' and personal_gain.abs() > 0")
    kept = before.iloc[0]
    others = export.trials.query("model == 'hide_next' and article == @kept.article and trial != @kept.trial")["trial"]

    def exclude(cells):
        cells.loc[cells["trial"].isin(others), "excluded"] = "by hand"

    by_exclusion = Results(altered(folder, trials=exclude)).trials
    by_dropping = with_personal_gain(export.trials[~export.trials["trial"].isin(others)], export)
    for trials in by_exclusion, by_dropping:
        gains = trials.set_index("trial")["personal_gain"]
        elsewhere = before[before["article"] != kept["article"]]
        assert np.isnan(gains[kept["trial"]])
        assert list(gains[elsewhere["trial"]]) == list(elsewhere["personal_gain"])


def test_pseudo_values_are_what_leaving_each_reader_out_takes_from_the_total(folder):
    export = read_export(folder)
    trials = with_personal_gain(export.trials, export).query("model == 'hide_next'").dropna(subset="personal_gain")
    readers = with_personal_gain(trials[trials["article"] == trials["article"].mode()[0]], export)
    totals_without = [with_personal_gain(readers.drop(row), export)["personal_gain"].sum() for row in readers.index]
    assert len(readers) > 2 and readers["personal_gain"].any()
    np.testing.assert_allclose(pseudo_values(readers), readers["personal_gain"].sum() - totals_without, atol=1e-9)
