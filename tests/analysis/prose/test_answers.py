"""The two questions that open the report."""

import re

import pytest

from analysis import Results, prose, read_export
from analysis.prose.findings import findings
from tests.analysis.conftest import rehearsed, scoring

INTERVAL = r"[+−]0\.\d{3} \(90% interval [+−]0\.\d{3} to [+−]0\.\d{3}\)"


@pytest.mark.parametrize(
    ("centre", "outcome", "against_twin"),
    [
        (0.3, "helped", "beat"),
        (0, "was not shown to help", "was not shown to beat"),
        (-0.3, "did worse than reading from the top", "did worse than"),
    ],
)
def test_each_question_gets_a_plain_sentence(centre, outcome, against_twin, twins_export, altered):
    results = Results(altered(twins_export, trials=scoring("advantage", {"mine": centre}, 0, 0.1)))
    helped, listened, sham = findings(results)
    assert re.search(f"“mine” {outcome}: {INTERVAL}", helped.answer)
    assert re.search(f"“mine” {against_twin} its sham twin, “deaf”, on advantage: {INTERVAL}", sham.answer)
    assert "advantage (the primary measure)" in helped.answer and "personal gain (exploratory" in listened.answer
    row = results.against_zero.query("measure == 'advantage' and model == 'mine'").iloc[0]
    assert f"interval {row['low']:+.3f} to {row['high']:+.3f}".replace("-", "−") in helped.answer


def test_a_model_that_ignores_its_reader_or_hears_coin_flips_is_never_said_to_listen(twins_export):
    results = Results(read_export(twins_export))
    _, listened, _ = findings(results)
    assert "“show_modulo” gained nothing from listening: exactly 0 in every trial" in listened.answer
    assert re.search(f"the sham arm “deaf” had {INTERVAL}", listened.answer)
    assert not re.search("“deaf” (gained|was not shown to gain)", listened.answer)
    assert results.sham_twins == [("mine", "deaf")]
    methods = prose.methods(results)
    assert "Under “deaf”, as a control, the model was told seeded coin flips" in methods
    assert "“mine” was compared with its sham twin, “deaf”" in methods


@pytest.mark.parametrize("baseline", [None, "mine"])
def test_the_control_never_leads_at_zero(baseline, twins_export, altered):
    def all_do_worse(trials):
        scoring("advantage", {}, -0.3, 0.1)(trials)
        trials.loc[trials["model"] == "control", "advantage"] = 0

    verdict = prose.verdict(Results(altered(twins_export, trials=all_do_worse), baseline=baseline))
    assert "“control” led" not in verdict and "“mine” did worse than reading from the top" in verdict


@pytest.mark.parametrize("baseline", [None, "deaf"])
def test_a_sham_arm_is_a_control_and_no_candidate(baseline, twins_export, altered):
    results = Results(altered(twins_export, trials=scoring("advantage", {"deaf": 0.5}, 0, 0.1)), baseline=baseline)
    for table in results.against_zero, results.differences.query("measure == 'advantage'"):
        tests = table.query("measure == 'advantage' and model != 'control'")
        assert list(tests["model"]) == ["mine", "other", "show_modulo"]
        assert list(tests["p"]) == pytest.approx(list((3 * tests["p_uncorrected"]).clip(upper=1)))
    verdict = prose.verdict(results)
    assert "“deaf”" not in findings(results)[0].answer and "“deaf” led" not in verdict
    assert "“mine” did worse than its sham twin, “deaf”, on advantage" in verdict


def test_with_the_sham_as_the_baseline_its_twins_difference_has_one_interval(twins_export):
    results = Results(read_export(twins_export), baseline="deaf")
    columns = ["measure", "difference", "low", "high", "p"]
    in_differences = results.differences.query("model == 'mine'")[columns].reset_index(drop=True)
    assert results.against_sham[columns].equals(in_differences)
    assert "control" not in set(results.differences.query("measure == 'advantage'")["model"])
    assert "Compared with the sham arm “deaf”" in prose.verdict(results)


@pytest.mark.parametrize("baseline", [None, "mine", "deaf"])
def test_a_model_and_its_sham_alone_get_three_uncorrected_answers(baseline, twins_export, altered):
    verdict = prose.verdict(Results(only(["mine", "deaf"], twins_export, altered), baseline=baseline))
    assert verdict.count("?\n") == 3 and verdict.startswith("Is the model better") and "correct" not in verdict


def test_a_sham_arm_without_a_twin_is_pointed_out(twins_export, altered):
    results = Results(only(["deaf", "control"], twins_export, altered))
    assert "no model to judge" in prose.verdict(results)
    assert "The sham arm “deaf” is compared with nothing" in " ".join(prose.notes(results))


def only(names, export, altered):
    """The export as if the study had only these arms."""

    def arms(study):
        for design in study["design"], *study["versions"].values():
            design["arms"] = [arm for arm in design["arms"] if arm["name"] in names]

    return altered(export, arms, trials=lambda trials: trials[trials["model"].isin(names)])


def test_many_models_that_show_nothing_share_one_sentence(sample_export, altered):
    helped, _, primary = findings(Results(altered(sample_export, trials=scoring("advantage", {}, 0, 0.2))))
    assert re.search(rf"were not shown to help\. The highest of these was “\w+”: {INTERVAL}", helped.answer)
    assert "correct for" in helped.answer and "coverage, the primary measure" in primary.question


def test_interrupted_trials_are_in_the_verdict_the_notes_and_the_methods(tmp_path):
    crashing = (
        "from hare_core import Model\n\n\nclass Mine(Model):\n    def show(self, i):\n"
        "        return 1 / (self.seed % 2 or i < 4) > 0\n"
    )
    toml = 'articles_per_person = 3\narms = [{name = "control"}, {name = "mine", model = "mine.py:Mine"}]'
    results = Results(read_export(rehearsed(tmp_path, (6, toml), files={"mine.py": crashing})))
    own = results.assigned.query("model == 'mine'")
    failed = (own["status"] == "interrupted").sum()
    assert 0 < failed < len(own)
    assert f"A fault interrupted {failed} of the {len(own)} trials under “mine”" in prose.verdict(results)
    for text in " ".join(prose.notes(results)), prose.methods(results):
        assert f"interrupted {failed} of {len(results.assigned)} trials: {failed} of {len(own)} under “mine”" in text
