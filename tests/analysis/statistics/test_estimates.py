import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from analysis import compare, intervals
from hare_core.errors import InputError


def study(seed=0, people=13, articles=10, shifts=(0, 0, 0, 0), spreads=(1, 1, 1, 1), between=1.0):
    rng = np.random.default_rng(seed)
    person, article = np.divmod(np.arange(people * articles), articles)
    arm = (person + article) % len(shifts)
    y = rng.normal(np.take(shifts, arm), np.take(spreads, arm))
    y += rng.normal(0, between, people)[person] + rng.normal(0, between, articles)[article]
    names = np.take(["control", "b", "c", "d"], arm)
    return pd.DataFrame({"participant": person, "article": article, "model": names, "y": y})


def row(table, model):
    return table.set_index("model").loc[model]


@pytest.mark.slow
def test_intervals_hold_the_truth_where_plain_t_does_not():
    held = {"mixed": [], "t": []}
    for seed in range(150):
        trials = study(seed, spreads=(1, 0.2, 1, 2))
        for method, outcomes in held.items():
            table = intervals(trials, "y", method=method)
            outcomes.extend((table["low"] < 0) & (table["high"] > 0))
    assert 0.85 < np.mean(held["mixed"]) < 0.95
    assert np.mean(held["t"]) < 0.75


def test_plain_t_is_the_textbook_interval():
    trials = study()
    values = trials["y"][trials["model"] == "b"]
    found = row(intervals(trials, "y", 0.95, method="t"), "b")
    assert (found["low"], found["high"]) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    welch = stats.ttest_ind(values, trials["y"][trials["model"] == "control"], equal_var=False)
    assert row(compare(trials, "y", method="t"), "b")["p_uncorrected"] == pytest.approx(welch.pvalue)


def test_each_arm_has_its_own_spread():
    table = intervals(study(spreads=(0.1, 1, 1, 5), between=0), "y")
    assert list(table.columns[:6]) == ["model", "n", "mean", "low", "high", "method"]
    assert row(table, "d")["se"] > 20 * row(table, "control")["se"]


def test_an_arm_that_nothing_moves_does_not_narrow_the_others():
    trials = study(people=130)
    flat = trials.assign(y=trials["y"].mask(trials["model"] == "b", trials["y"] / 20))
    before, after = intervals(trials, "y"), intervals(flat, "y")
    assert (set(before["method"]), set(after["method"])) == ({"mixed"}, {"mixed, scaled"})
    np.testing.assert_allclose(after["se"], before["se"] * [1 / 20, 1, 1, 1], rtol=0.1)


def test_a_missing_value_is_left_out_and_not_taken_for_zero():
    trials = study(shifts=(50, 50, 50, 50))
    gaps = trials.assign(y=trials["y"].mask(trials.index % 3 == 0))
    pd.testing.assert_frame_equal(intervals(gaps, "y"), intervals(gaps.dropna(), "y"))
    pd.testing.assert_frame_equal(intervals(gaps.convert_dtypes(), "y"), intervals(gaps, "y"))


@pytest.mark.parametrize(
    ("people", "articles", "method"),
    [(1, 20, "t"), (20, 1, "t"), (2, 10, "mixed")],
)
def test_one_participant_or_one_article_falls_back_and_says_so(people, articles, method):
    table = intervals(study(people=people, articles=articles), "y")
    assert set(table["method"]) == {method}
    assert (table["low"] < table["high"]).all()


def test_people_with_one_trial_each_get_no_intercept():
    assert set(intervals(study().assign(participant=range(130)), "y")["method"]) == {"mixed, article only"}


def test_an_arm_with_one_trial_or_none_keeps_its_row_without_an_interval():
    trials = study()
    trials.loc[trials["model"] == "c", "y"] = np.nan
    trials = trials.drop(trials.index[trials["model"] == "d"][1:])
    table = intervals(trials, "y").set_index("model")
    assert table["method"].to_dict() == {"b": "mixed", "c": "no trials", "control": "mixed", "d": "one trial"}
    assert table.loc[["c", "d"], ["low", "high"]].isna().all(axis=None)
    differences = compare(trials, "y").set_index("model")
    assert differences["p"].isna().to_dict() == {"b": False, "c": True, "d": True}
    assert differences["p"]["b"] == differences["p_uncorrected"]["b"]


def test_no_trials_give_an_empty_table():
    assert intervals(study()[:0], "y").empty


def test_equal_ratings_at_the_ceiling_get_an_exact_bound():
    trials = pd.DataFrame({"participant": range(6), "article": "a", "model": "control", "ease": 5})
    found = row(intervals(trials, "ease"), "control")
    all_fives = stats.binomtest(6, 6).proportion_ci(0.9).low
    assert (found["low"], found["high"]) == pytest.approx((1 + 4 * all_fives, 5))
    assert found["method"] == "equal values"


def test_a_standard_name_on_a_longer_scale_is_not_cut():
    trials = study(between=0).assign(ease=lambda trials: (6 + trials["y"]).round().clip(1, 7))
    assert (intervals(trials, "ease")["low"] > 5).all()


@pytest.mark.slow
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(*[st.integers(0, 3)] * 2, st.sampled_from("abc"), st.sampled_from([1, 4, 5, 5])),
        min_size=1,
        max_size=25,
    ),
    st.sampled_from(["mixed", "pooled", "t"]),
)
def test_any_handful_of_ratings_gets_intervals_with_width_inside_the_scale(rows, method):
    trials = pd.DataFrame(rows, columns=["participant", "article", "model", "ease"])
    table = intervals(trials, "ease", method=method).query("n > 1")
    assert ((table["low"] >= 1) & (table["low"] <= table["mean"])).all()
    assert ((table["mean"] <= table["high"]) & (table["high"] <= 5)).all()
    assert (table["high"] - table["low"] > (0.05 if method == "mixed" else 0)).all()
    assert compare(trials, "ease", rows[0][2], method=method)["p"].dropna().between(0, 1).all()


def test_a_corrected_interval_leaves_out_zero_just_when_p_is_small():
    table = pd.concat(compare(study(seed, shifts=(0, 0, 0.5, 1)), "y") for seed in range(20))
    assert ((table["low"] > 0) | (table["high"] < 0)).equals(table["p"] < 0.1)
    assert 0 < (table["p"] < 0.1).mean() < 1
    np.testing.assert_allclose(table["p"], (3 * table["p_uncorrected"]).clip(upper=1))


def test_any_arm_can_be_the_baseline():
    trials = study()
    there, back = row(compare(trials, "y"), "b"), row(compare(trials, "y", "b"), "control")
    assert (there["difference"], there["low"]) == pytest.approx((-back["difference"], -back["high"]))


def test_excluded_trials_do_not_count():
    trials = study()
    marked = trials.assign(excluded=np.where(trials["participant"] < 3, "too fast", ""))
    pd.testing.assert_frame_equal(intervals(marked, "y"), intervals(trials[trials["participant"] >= 3], "y"))


def test_a_raw_export_keeps_changed_arms_and_questions_apart_unless_asked(edited_export):
    trials = pd.read_csv(edited_export / "trials.csv")
    assert list(intervals(trials, "coverage")["model"]) == [
        "control",
        "hide_next (v1)",
        "hide_next (v2)",
        "show_modulo",
    ]
    assert {"control (wording 1)", "control (wording 2)"} < set(intervals(trials, "trust")["model"])
    pooled = intervals(trials, "trust", pool=True)
    assert list(pooled["model"]) == ["control", "hide_next", "show_modulo"]
    assert pooled["n"].sum() == 36


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda trials: intervals(trials, "yy"), "no column 'yy'. Did you mean 'y'"),
        (lambda trials: intervals(trials, "y", 90), "such as 0.9"),
        (lambda trials: intervals(trials, "y", method="mxied"), "Did you mean 'mixed'"),
        (lambda trials: intervals(trials.assign(y="0,5"), "y"), "'0,5', which is not a number"),
        (lambda trials: intervals(trials.assign(y=np.inf), "y"), "not a number"),
        (lambda trials: intervals(trials.assign(article=None), "y"), "have no article"),
        (lambda trials: intervals(trials, "y", scale=(0, 1)), "outside its scale"),
        (lambda trials: compare(trials, "y", "contorl"), "Did you mean 'control'"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(study())


@pytest.mark.parametrize("no", [False, 0, 0.0, "FALSE", "false", "0", " No ", "FALSCH", "", None, np.nan])
def test_a_cell_that_says_no_excludes_nothing(no):
    trials = study()
    marked = trials.assign(excluded=[True if person < 3 else no for person in trials["participant"]])
    assert intervals(marked, "y")["n"].sum() == 100


def test_the_default_baseline_is_the_control_whatever_its_name():
    trials = study().assign(algorithm=lambda trials: trials["model"].replace({"control": "lr", "c": "control"}))
    assert set(compare(trials.replace({"model": {"control": "a"}}), "y")["baseline"]) == {"c"}
    with pytest.raises(InputError, match="baseline 'control' is not one of the arms"):
        compare(study().query("model != 'control'"), "y")


def test_advantage_is_tested_against_zero_with_or_without_a_control_arm():
    trials = study().assign(advantage=lambda trials: (trials["y"] / 20 + 0.1).mask(trials["model"] == "control", 0))
    means, differences = intervals(trials, "advantage"), compare(trials, "advantage")
    assert list(row(means, "control")[["mean", "low", "high", "method"]]) == [0, 0, 0, "by definition"]
    own = means[means["model"] != "control"]
    np.testing.assert_allclose(differences[["difference", "se", "df"]], own[["mean", "se", "df"]])
    alone = compare(trials[trials["model"] != "control"], "advantage")
    np.testing.assert_allclose(alone[["low", "high", "p"]], differences[["low", "high", "p"]])
    assert set(alone["baseline"]) == {"reading from the top"}


@pytest.mark.slow
def test_advantages_intervals_hold_where_each_model_suits_other_articles():
    rng, held = np.random.default_rng(0), {"advantage": [], "shared": []}
    trials = study(people=60).replace({"model": {"control": "a"}})
    cells = trials.groupby(["article", "model"]).ngroup()
    for _ in range(100):
        values = rng.normal(0, 0.08, 40)[cells] + rng.normal(0, 0.1, len(trials))
        for measure, outcomes in held.items():
            table = intervals(trials.assign(**{measure: values}), measure)
            outcomes.extend((table["low"] < 0) & (table["high"] > 0))
    assert 0.86 < np.mean(held["advantage"]) < 0.94
    assert np.mean(held["shared"]) < 0.8


def test_a_sham_arm_is_never_the_baseline_by_default():
    trials = study().assign(
        algorithm=lambda trials: trials["model"].replace({"control": "lr", "b": "control", "c": "control"}),
        sham=lambda trials: trials["model"].isin(["control", "b"]).astype(int),
    )
    assert set(compare(trials, "y")["baseline"]) == {"c"}
    assert set(compare(trials, "y", "b")["baseline"]) == {"b"}
    with pytest.raises(InputError, match="sham arm"):
        compare(trials[trials["model"] != "c"], "y")


def test_a_lone_arm_that_is_its_own_baseline_is_tested_against_zero():
    trials = study(shifts=(5,)).assign(model="mine", advantage=lambda trials: trials["y"] / 20)
    found = compare(trials, "advantage", "mine")
    assert list(found["baseline"]) == ["reading from the top"] and found["p"][0] < 0.01


def test_arms_with_one_reader_each_are_not_compared():
    trials = study(people=2).assign(model=lambda trials: np.take(["control", "b"], trials["participant"]))
    assert compare(trials, "y")[["low", "high", "p"]].isna().all(axis=None)
    assert compare(study(people=1), "y")["p"].notna().all()


@pytest.mark.parametrize(("people", "method"), [(2, "equal values"), (5, "same for every reader")])
def test_a_personal_gain_of_exactly_zero_has_no_width_once_it_cannot_be_chance(people, method):
    trials = study(people=people, articles=2).assign(model="longest", personal_gain=0.0, others_gain=1e-17)
    found = row(intervals(trials, "personal_gain"), "longest")
    assert (found["mean"], found["method"], found["low"] == found["high"]) == (0, method, people == 5)
    assert not compare(trials, "personal_gain")["p"][0] < 0.1


def test_summaries_that_suit_everyone_alike_do_not_widen_the_interval_of_personal_gain():
    rng = np.random.default_rng(0)
    trials = study(people=4).assign(model="mine", personal_gain=rng.normal(0.02, 0.01, 40), others_gain=0.0)
    quality = pd.Series(rng.normal(0, 0.2, 40))
    above_the_others = quality - quality.groupby(trials["article"]).transform("mean")
    uneven = trials.assign(personal_gain=trials["personal_gain"] + above_the_others, others_gain=-above_the_others)
    pd.testing.assert_frame_equal(intervals(uneven, "personal_gain"), intervals(trials, "personal_gain"), rtol=1e-3)


def test_what_articles_do_to_both_arms_cancels_from_a_difference_in_advantage():
    def difference(effect_on_second_arm):
        trials = study(people=40, shifts=(0, 0), between=0)
        by_article = np.linspace(-3, 3, 10)[trials["article"]]
        advantage = trials["y"] + by_article * np.where(trials["model"] == "b", effect_on_second_arm, 1)
        return compare(trials.assign(advantage=advantage / 10, algorithm="lr"), "advantage", "control").iloc[0]

    assert difference(1)["se"] == pytest.approx(0.1 * (2 / 200) ** 0.5, rel=0.4)
    assert difference(-1)["se"] == pytest.approx(0.2 * np.linspace(-3, 3, 10).std(ddof=1) / 10**0.5, rel=0.1)
