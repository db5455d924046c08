import re

import pytest

from analysis import Results, prose
from tests.analysis.conftest import scoring


def primary(measure):
    return lambda study: study["design"]["analysis"].update(primary_measure=measure)


def test_the_verdict_names_the_leader_its_rivals_and_what_lies_behind_coverage(sample_export, altered):
    results = Results(altered(sample_export, trials=scoring("coverage", {"lr": 0.8, "hide_next": 0.79}, 0.5, 0.1)))
    verdict, means = prose.verdict(results), results.summary.set_index(["measure", "model"])["mean"]
    assert re.search(
        r" data, “(lr|hide_next)” led on coverage, at 0\.\d+, but cannot be told from “(lr|hide_next)”\.\n",
        verdict,
    )
    assert "Compared with “control”, coverage was higher under “hide_next” (+" in verdict
    assert f"{means['coverage', 'lr']:.3f} under “lr” ({means['percent_read', 'lr']:.0f}% read, advantage" in verdict
    assert "assume no shift" in verdict and "ceiling" not in verdict


def test_finding_nothing_is_not_called_equality(sample_export, altered):
    verdict = prose.verdict(Results(altered(sample_export, trials=scoring("coverage", {}, 0.5, 0.4))))
    assert "no model was shown to differ, which does not make them equal" in verdict


@pytest.mark.parametrize(
    ("measure", "centre", "usual", "spread", "lead"),
    [
        ("reading_seconds", 20, 60, 5, r"\d+\.\d \(less is better\)"),
        ("quiz", 0.9, 0.5, 0.05, r"0\.\d+"),
    ],
)
def test_less_time_and_more_right_answers_lead(measure, centre, usual, spread, lead, full_export, altered):
    export = altered(full_export, primary(measure), trials=scoring(measure, {"swipe": centre}, usual, spread))
    verdict = prose.verdict(Results(export))
    assert re.search(
        f"“swipe” led on {measure.replace('_', ' ')}, at {lead}, clear of “show_modulo”, “show_all” and “linger”",
        verdict,
    )
    assert ", quiz 0." in verdict and "95% intervals" in verdict


def test_the_verdict_says_when_a_ceiling_decided_it(sample_export, altered):
    def nobody_stops(trials):
        scoring("coverage", {}, 0.6, 0.1)(trials)
        trials.loc[trials["model"] == "control", ["coverage", "percent_read"]] = 1, "100"

    verdict = prose.verdict(Results(altered(sample_export, trials=nobody_stops)))
    assert re.search(
        r"A ceiling decided this: (\d+) of \1 trials under “control” reached 1,.* by construction", verdict
    )


def test_a_quiz_that_most_get_right_is_no_ceiling(full_export, altered):
    def two_in_three(trials):
        trials["quiz"] = (trials.groupby("model").cumcount() % 3 > 0).astype(int)

    assert "ceiling" not in prose.verdict(Results(altered(full_export, primary("quiz"), trials=two_in_three)))


def test_one_model_without_a_control_is_judged_against_reading_from_the_top(full_export, altered):
    def only_swipe(study):
        study["design"]["arms"] = [arm for arm in study["design"]["arms"] if arm["name"] == "swipe"]

    def its_trials(trials):
        scoring("advantage", {}, 0.2, 0.1)(trials)
        return trials[trials["model"] == "swipe"]

    verdict = prose.verdict(Results(altered(full_export, only_swipe, trials=its_trials)))
    assert re.match(
        r"Is the model better than reading from the top\?\nIn these simulated data, “swipe” helped: \+0\.", verdict
    )


def test_an_arm_that_hides_hardly_anything_is_pointed_out(sample_export, altered):
    def shows_all_but_one(sentences):
        sentences.loc[sentences.query("model == 'lr' and state == 'hidden'").index[1:], "state"] = "read"

    notes = " ".join(prose.notes(Results(altered(sample_export, sentences=shows_all_but_one))))
    assert re.search(r"“lr” hid only 1 of the \d+ sentences passed, so it was nearly the control", notes)
    assert "“control” hid" not in notes and "“show_modulo” hid" not in notes
