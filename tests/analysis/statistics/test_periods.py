"""A study whose arms were changed while it ran."""

import numpy as np
import pytest

from analysis import Results, accounting, compare, prose, read_export
from tests.analysis.conftest import rehearsed
from tests.support.commands import hare

BEFORE = 'articles_per_person = 3\narms = [{name = "control"}, {name = "lr"}, {name = "hide_next"}]'
AFTER = 'articles_per_person = 3\narms = [{name = "control"}, {name = "show_modulo"}, {name = "hide_next"}]'


@pytest.fixture(scope="module")
def swapped_export(tmp_path_factory):
    return rehearsed(tmp_path_factory.mktemp("swapped"), (8, BEFORE), (7, AFTER), articles=3)


@pytest.fixture
def swapped(swapped_export, altered):
    """As real trials, in which everyone who came after the swap read 40 points more."""

    def later_people_read_more(trials):
        is_late = trials["study_version"] == trials.query("model == 'show_modulo'")["study_version"].iloc[0]
        trials["percent_read"] = 30 + 40 * is_late + np.random.default_rng(0).uniform(-5, 5, len(trials))

    return altered(swapped_export, lambda study: study.update(pilot=False), trials=later_people_read_more)


def test_the_methods_describe_each_period(swapped):
    methods = prose.methods(Results(swapped))
    first, second = (methods.partition(f"In design {n} (")[2].partition(". ")[0] for n in (1, 2))
    assert first.startswith("24 trials") and "one of 3 arms" in first and "lr" in first and "modulo" not in first
    assert second.startswith("21 trials") and "one of 3 arms" in second and "lr" not in second
    assert "4 arms" not in methods


def test_an_arm_is_compared_only_with_the_baselines_trials_of_its_own_period(swapped):
    results = Results(swapped)
    found = results.differences.query("measure == 'percent_read'").set_index("model")
    first_period = compare(results.periods[0].trials_of(results.trials), "percent_read").set_index("model")
    assert found.loc["lr", "difference"] == pytest.approx(first_period.loc["lr", "difference"])
    assert (found["difference"].abs() < 5).all()
    np.testing.assert_allclose(found["p"], (3 * found["p_uncorrected"]).clip(upper=1))


def test_arms_that_never_ran_together_are_neither_compared_nor_ranked(swapped):
    results = Results(swapped, baseline="show_modulo")
    lr = results.differences.query("model == 'lr' and measure == 'coverage'").iloc[0]
    assert lr["method"] == "never ran together" and lr[["difference", "low", "high", "p"]].isna().all()
    verdict = prose.verdict(results)
    assert "“lr” never ran together with “show_modulo”" in verdict and " led on " not in verdict
    assert "The arms changed during the study" in " ".join(prose.notes(results))
    methods = prose.methods(results)
    assert (
        "“control” and “hide_next” were compared with “show_modulo”" in methods and "still tested against 0" in methods
    )


def test_a_design_that_was_changed_back_is_described_in_order_of_time(swapped_export, altered):
    def people_return_to_the_first_design(trials):
        is_first = trials["study_version"] == trials.query("model == 'lr'")["study_version"].iloc[0]
        day = is_first.map({True: 1, False: 2}).mask(is_first & (is_first.cumsum() > 9), 3)
        trials["started_at"], trials["simulated"] = day.map("2026-01-0{}T12:00:00+00:00".format), "0"

    export = altered(swapped_export, lambda study: study.update(pilot=False), trials=people_return_to_the_first_design)
    assert "began 9 trials in design 1, 21 trials in design 2 and 15 trials in design 1" in prose.methods(
        Results(export)
    )


def test_an_arm_that_was_changed_back_is_judged_as_it_is_now(tmp_path):
    first, second = (f'arms = [{{name = "hide_next", parameters = {{n = {n}}}}}, {{name = "lr"}}]' for n in (2, 4))
    results = Results(read_export(rehearsed(tmp_path, (2, first), (2, second), (2, first), articles=2)))
    assert results.judged == ["hide_next (v1)", "lr"] and results.baseline == "hide_next (v1)"
    assert "Not as planned" not in " ".join(prose.notes(results))


def test_a_version_that_never_drew_an_arm_still_ran_it(tmp_path):
    toml = 'articles_per_person = {}\narms = [{{name = "hide_next", parameters = {{n = {}}}}}, {{name = "lr"}}]'
    rounds = (2, toml.format(2, 2)), (2, toml.format(2, 4)), (1, toml.format(1, 2))
    results = Results(read_export(rehearsed(tmp_path, *rounds, articles=2)))
    assert [(period.arms, len(period.versions)) for period in results.periods] == [
        (("hide_next (v1)", "lr"), 2),
        (("hide_next (v2)", "lr"), 1),
    ]


def test_a_pilot_is_about_the_current_design(swapped_export):
    results = Results(read_export(swapped_export))
    assert results.arms == ["control", "show_modulo", "hide_next"] and len(results.trials) == 21
    assert accounting.flow(results)["people"][0] == 7 and results.exclusions.deleted == 0
    notes = " ".join(prose.notes(results))
    assert "24 earlier pilot trials" in notes and "Not as planned" not in notes
    assert "lr" not in prose.verdict(results) + prose.methods(results).partition("departs from the paper")[0]


def test_a_pilots_verdict_is_about_the_newest_definition_of_an_arm(edited):
    assert "hide_next (v2)" in prose.verdict(edited) and "(v1)" not in prose.verdict(edited)


@pytest.mark.slow
def test_a_pilots_verdict_leaves_out_an_arm_that_was_deleted_after_the_last_rehearsal(sample_study):
    (sample_study / "study.toml").write_text(BEFORE)
    hare("rehearse", "--volunteers", 3, HARE_STUDY=sample_study)
    (sample_study / "study.toml").write_text('arms = [{name = "hide_next"}]')
    said = hare("report", "--pilot", HARE_STUDY=sample_study)
    assert "“hide_next” had a mean coverage of" in said and "control" not in said.replace("nearly the control", "")
