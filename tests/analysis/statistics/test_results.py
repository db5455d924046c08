from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis import Results, compare, intervals, prose
from analysis.statistics import accounting, breakdowns
from hare_core.errors import InputError


def with_analysis(export, **rules):
    design = export.design.model_copy(update={"analysis": export.design.analysis.model_copy(update=rules)})
    return replace(export, study=export.study.model_copy(update={"design": design}))


def test_custom_ratings_are_measures_by_wording_and_attention_checks_are_not(edited):
    ratings = {measure.name: measure.scale for measure in edited.measures if measure.question}
    assert ratings == {"coherence": (1, 5), "trust (wording 1)": (1, 5), "trust (wording 2)": (1, 7)}
    assert edited.summary.groupby("measure")["n"].sum()["trust (wording 1)"] == 18


def test_changed_arms_and_questions_are_pooled_only_when_asked(edited):
    pooled = Results(edited.export, pool=True)
    assert edited.arms == ["control", "hide_next (v1)", "hide_next (v2)", "show_modulo"]
    assert pooled.arms == ["control", "hide_next", "show_modulo"]
    assert pooled.summary.groupby("measure")["n"].sum()["trust"] == 36
    assert "“hide_next” and “trust” changed during the study, and the versions are pooled" in prose.methods(pooled)
    assert all(arm in prose.methods(edited) for arm in ("“hide_next (v1)” (n = 2)", "“hide_next (v2)” (n = 4)"))


def test_intervals_on_the_results_trials_are_those_of_the_summary(edited):
    for measure in edited.measures:
        expected = edited.summary[edited.summary["measure"] == measure.name]
        found = intervals(edited.trials, measure.name)
        np.testing.assert_allclose(found[["n", "low", "high"]], expected[["n", "low", "high"]])


def test_the_study_file_names_the_primary_measure_the_baseline_and_the_level(sample, full):
    results = Results(with_analysis(sample.export, primary_measure="coherence", baseline="lr"))
    assert set(results.differences.query("role == 'primary'")["measure"]) == {"coherence"}
    assert set(results.differences["baseline"]) == {"lr"}
    assert set(full.differences["baseline"]) == set(compare(full.export.trials, "quiz")["baseline"]) == {"show_all"}
    summary = full.summary.query("measure == 'coverage'")
    for trials in full.trials, full.export.trials:
        found = intervals(trials, "coverage").set_index("model").loc[summary["model"]]
        np.testing.assert_allclose(found["high"], summary["high"])
    np.testing.assert_allclose(summary["high"] - summary["mean"], stats.t.ppf(0.975, summary["df"]) * summary["se"])


@pytest.mark.parametrize(
    ("simulated", "pilot", "mark"),
    [(13, True, "SIMULATED DATA"), (5, True, "PILOT DATA, PARTLY SIMULATED"), (0, True, "PILOT DATA"), (0, False, "")],
)
def test_only_real_trials_go_unmarked(simulated, pilot, mark, sample):
    export = sample.export
    people = export.participants.assign(simulated=(export.participants.index < simulated).astype(int))
    trials = export.trials.assign(
        simulated=export.trials["participant"].map(people.set_index("participant")["simulated"])
    )
    trials["channel"] = np.where(trials["simulated"], "rehearsal", "telegram")
    results = Results(
        replace(export, participants=people, trials=trials, study=export.study.model_copy(update={"pilot": pilot}))
    )
    assert results.mark == mark
    for text in prose.methods(results).lower(), prose.verdict(results).lower():
        assert ("simulated" in text, "pilot" in text) == ("SIMULATED" in mark, "PILOT" in mark)


@pytest.fixture
def leaky(sample):
    """Five trials of 20 sentences under `lr`, and three withdrawals.

    A sentence was read and accepted (A) or rejected (R), labelled so (a, r), or has no answer yet.
    """
    rows = [
        ("complete", "stop", 0.75, 4, None, None, "AAAAAARRRRaarrrrrrrr"),
        ("labelling", "stop", np.nan, 4, None, None, "AAAARRRRRRarrr......"),
        ("reading", None, np.nan, 4, None, None, "AAAAA..............."),
        ("complete", "stop", np.nan, 4, None, "coherence", "Rrrrrrrrrrrrrrrrrrrr"),
        ("complete", "end", 1.0, 0.5, "too fast", None, "AAAAAAAAARRRRRRRRRRR"),
    ]
    columns = ["status", "ended_by", "coverage", "median_seconds", "excluded", "ratings_not_asked", "answers"]
    trials = sample.export.trials.query("model == 'lr'").drop_duplicates("participant")[:5].reset_index(drop=True)
    trials[columns] = pd.DataFrame(rows, columns=columns)
    withdrawals = pd.DataFrame({"model": ["lr", None], "stage": ["labelling", "between"], "count": [2, 1]})
    export = replace(with_analysis(sample.export, min_median_seconds=1), trials=trials, withdrawals=withdrawals)
    answers = pd.Series(list("".join(trials["answers"])))
    export.sentences["state"] = np.where(answers.str.isupper(), "read", "unreached")
    export.sentences["label"] = answers.str.lower().map({"a": 1, "r": 0})
    return Results(export)


def test_the_flow_accounts_for_every_person_and_trial(leaky):
    assert accounting.flow(leaky).set_index("step")["people"].to_dict() == {
        "Consented": 16,
        "Withdrew, and were erased": 3,
        "Began no trial": 8,
        "Assigned a trial": 5,
        "Excluded: too fast": 1,
        "Not excluded": 4,
        "Unfinished: reading": 1,
        "Unfinished: labelling": 1,
        "Complete": 2,
        "Complete, but coverage is missing": 1,
        "Analysed for coverage": 1,
    }
    assert "We excluded 1 trial under the rule" in prose.methods(leaky)


def test_attrition_and_its_bounds_agree_with_a_count_by_hand(leaky):
    assert accounting.attrition(leaky).set_index("model").loc["lr"].to_dict() == {
        "assigned": 5,
        "excluded": 1,
        "unfinished": 2,
        "measured": 1,
        "withdrawals": 2,
        "coherence_not_asked": 1,
        "ease_not_asked": 0,
    }
    worst, measured, best = accounting.coverage_bounds(leaky).set_index("model").loc["lr"]
    assert (worst, measured, best) == pytest.approx(((0.75 + 4 / 11 + 5 / 20) / 3, 0.75, (0.75 + 4 / 5 + 1) / 3))


def test_thin_arms_are_named(leaky):
    assert "One trial, so no interval: “lr” (coverage)." in prose.notes(leaky)
    assert "too few trials to compare" in prose.verdict(leaky)


def test_the_sentences_add_up_to_the_trials_own_counts(sample):
    by_arm = sample.trials.groupby("model")
    missed, labelling = breakdowns.missed(sample), accounting.labelling(sample)
    np.testing.assert_allclose(missed["hidden"] + missed["unreached"], by_arm["n_missed"].mean())
    np.testing.assert_allclose(labelling["accepted_labelling"], by_arm["n_missed"].sum() / by_arm["n_labelled"].sum())
    assert missed.set_index("model")["hidden"]["control"] == 0


def test_each_article_shows_what_each_model_hid(sample):
    articles = breakdowns.articles(sample)
    assert len(articles) == 10
    for article in articles:
        hidden = article.hidden["show_modulo"].dropna()
        assert len(hidden) and (hidden == hidden.index % 2).all()
        assert (article.sentences["answers"] == 13).all()


def test_a_one_time_choice_groups_the_trials(edited):
    (fluency,) = breakdowns.choices(edited)
    assert fluency.people == edited.export.participants["fluency"].value_counts().to_dict()
    assert list(fluency.summary.query("measure == 'percent_read'")["n"]) == [2 * n for n in fluency.people.values()]


def test_a_one_time_choice_counts_only_the_people_who_count(edited_export, altered):
    def exclude_five(trials):
        trials.loc[trials["participant"].rank(method="dense") <= 5, "excluded"] = "asleep"

    (fluency,) = breakdowns.choices(Results(altered(edited_export, trials=exclude_five)))
    assert sum(fluency.people.values()) == 18 - 5


def test_each_question_is_analysed_as_its_time_allows(full):
    assert {measure.name: measure.scale for measure in full.measures if measure.rating} == {"enjoyment": (0, 10)}
    assert list(breakdowns.ratings(full).columns[2:]) == [str(point) for point in range(11)]
    tired, fluency = breakdowns.choices(full)
    assert tired.people == {str(point): (full.people["tired"] == point).sum() for point in range(3)}
    assert list(fluency.people) == ["None", "NA", "Très bien"] and sum(fluency.people.values()) == 12
    (again,) = breakdowns.article_choices(full)
    assert again.counts.loc["swipe"].to_dict() == Counter(full.trials.query("model == 'swipe'")["again"])


def test_a_rating_of_zero_is_an_answer(full_export, altered):
    def zeros(trials):
        trials.loc[trials["model"] == "swipe", "enjoyment"] = "0"

    results = Results(altered(full_export, trials=zeros))
    assert list(results.summary.query("measure == 'enjoyment' and model == 'swipe'").iloc[0][["n", "mean"]]) == [18, 0]
    assert breakdowns.ratings(results).set_index("model").loc["swipe", "0"] == 18


def test_the_results_can_be_split_by_channel(two_channels, full):
    assert breakdowns.channels(full) is None
    assert breakdowns.channels(Results(two_channels)).people == {"telegram": 7, "browser": 5}
    browser = Results(two_channels, channel="browser")
    assert browser.summary.query("measure == 'percent_read'")["n"].sum() == 5 * 6
    assert accounting.flow(browser)["people"][0] == 5
    with pytest.raises(InputError, match="Did you mean 'browser'"):
        Results(two_channels, channel="browse")
