from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis import Results, compare, read_export
from analysis.statistics.power import plan_study
from analysis.statistics.schedules import Assignment, schedule
from hare_core.errors import InputError
from surveys.study.folder import create_study
from surveys.study.version import load_study


@pytest.fixture(scope="module")
def assumed(empty_export):
    return plan_study(Results(read_export(empty_export)), "coverage", trials_each=5)


@pytest.mark.slow
def test_the_number_planned_achieves_its_power(assumed):
    rng, found = np.random.default_rng(0), []
    volunteers = assumed.volunteers(0.15)
    person, article, arm = schedule([5] * volunteers, 10, 8, seed=9)
    for study in range(400):
        better = 1 + study % 7
        y = rng.normal(0.15 * (arm == better), assumed.residuals["control"] ** 0.5)
        y += rng.normal(0, assumed.participant**0.5, volunteers)[person]
        y += rng.normal(0, assumed.article**0.5, 10)[article]
        trials = pd.DataFrame({"participant": person, "article": article, "model": arm, "y": y})
        found.append(compare(trials, "y", "0")["p"][better - 1] < 0.1)
    assert np.mean(found) == pytest.approx(0.8, abs=0.05)


def test_the_number_planned_is_the_least_that_will_do(assumed):
    volunteers = assumed.volunteers(0.1, 0.9)
    assert assumed.power(0.1, volunteers - 1).mean() < 0.9 <= assumed.power(0.1, volunteers).mean()


def test_two_arms_and_one_article_each_need_what_a_t_test_does(assumed):
    two = replace(assumed, residuals={"control": 0.04, "b": 0.04}, participant=0, article=0, trials_each=1)
    # Half a standard deviation at 80% power and a two-sided 0.10 takes 51 a group.
    assert two.volunteers(0.1) == pytest.approx(102, abs=2)


def test_variances_come_from_the_trials_unless_one_is_given(sample):
    estimated = plan_study(sample, "coverage")
    total = estimated.participant + estimated.article + np.mean([*estimated.residuals.values()])
    assert total == pytest.approx(sample.trials.groupby("model")["coverage"].var().mean(), rel=0.15)
    assert estimated.trials == sample.trials["coverage"].count()
    assert plan_study(sample, "coverage", sd=0.1).trials == 0


@pytest.mark.parametrize(
    ("difference", "power", "message"),
    [(0, 0.8, "above 0"), (10, 0.8, "at most 1"), (0.1, 80, "such as 0.8"), (1e-6, 0.8, "more than 1,000,000")],
)
def test_an_impossible_plan_is_refused(assumed, difference, power, message):
    with pytest.raises(InputError, match=message):
        assumed.volunteers(difference, power)


@pytest.mark.slow
def test_the_number_planned_for_advantage_achieves_its_power_without_a_control(empty_export, altered):
    export = altered(empty_export, lambda study: study["design"].update(arms=[{"name": "lr"}]))
    plan, rng, found = plan_study(Results(export), "advantage", trials_each=5), np.random.default_rng(0), []
    volunteers = plan.volunteers(0.08)
    person, article, _ = schedule([5] * volunteers, 10, 1, seed=9)
    for _ in range(400):
        y = rng.normal(0.08, plan.residuals["lr"] ** 0.5, len(person))
        y += rng.normal(0, plan.participant**0.5, volunteers)[person] + rng.normal(0, plan.article**0.5, 10)[article]
        trials = pd.DataFrame({"participant": person, "article": article, "model": "lr", "advantage": y})
        found.append(compare(trials, "advantage")["p"][0] < 0.1)
    assert np.mean(found) == pytest.approx(0.8, abs=0.06)


def test_advantage_needs_far_fewer_volunteers_than_coverage(sample):
    assert 2 * plan_study(sample, "advantage").volunteers(0.1) < plan_study(sample, "coverage").volunteers(0.1)


def test_where_no_number_of_people_would_do_the_plan_adds_articles(empty_export):
    plan = plan_study(Results(read_export(empty_export)), "advantage")
    assert plan.with_enough_articles(0.2) is plan
    enough = plan.with_enough_articles(0.05)
    assert enough.articles > plan.articles and enough.volunteers(0.05) < 10_000


def test_a_stricter_level_takes_more_volunteers(assumed, full):
    assert replace(assumed, level=0.95).volunteers(0.1) > assumed.volunteers(0.1)
    assert plan_study(full, "quiz").level == 0.95


def test_seconds_have_no_scale_to_assume_a_spread_from(empty_export, full):
    with pytest.raises(InputError, match="Give --sd"):
        plan_study(Results(read_export(empty_export)), "reading_seconds")
    assert plan_study(full, "reading_seconds").volunteers(5) > 2


def plan_for(empty_export, altered, measure=None, **design):
    return plan_study(Results(altered(empty_export, lambda study: study["design"].update(design))), measure)


def test_one_arm_for_each_person_needs_what_a_t_test_of_their_means_does(empty_export, altered):
    plan = plan_for(empty_export, altered, assignment="between", arms=[{"name": "control"}, {"name": "lr"}])
    # Each person's mean has a variance of 0.02 + 0.1 / 5, so 0.1 is half a standard deviation: 51 a group.
    plan = replace(plan, residuals={"control": 0.1, "lr": 0.1}, participant=0.02, article=0, trials_each=5)
    assert plan.volunteers(0.1) == pytest.approx(102, abs=2)
    assert replace(plan, assignment=Assignment()).volunteers(0.1) < 60
    assert not plan.power(1, 2).any()


def test_one_arm_for_each_person_leaves_fewer_people_to_each_arms_advantage(empty_export, altered):
    within, between = (
        plan_for(empty_export, altered, "advantage", assignment=kind) for kind in ("balanced", "between")
    )
    assert between.volunteers(0.15) > 1.3 * within.volunteers(0.15)


@pytest.mark.parametrize("choose_from", [None, 3])
def test_a_between_schedule_gives_each_person_one_arm_and_each_arm_as_many_people(choose_from):
    person, _, arm = schedule([1, 5, 3, 2] * 3, 10, 4, 0, Assignment("between", choose_from))
    assert np.bincount([arm for _, arm in set(zip(person, arm, strict=True))]).tolist() == [3] * 4


def test_arms_stay_balanced_within_the_articles_that_readers_favour():
    _, article, arm = schedule([2] * 60, 10, 3, 0, Assignment(choose_from=3, pick=min))
    cells = pd.crosstab(article, arm)
    assert cells.iloc[0].sum() > 4 * cells.iloc[-1].sum()
    assert (cells.max(axis=1) - cells.min(axis=1)).max() <= 1


def test_personal_gain_has_no_power_until_articles_have_a_second_reader(empty_export):
    plan = plan_study(Results(read_export(empty_export)), "personal_gain", trials_each=5)
    # 16 volunteers give one trial to each of 8 arms on 10 articles.
    assert not plan.power(1, 16).any() and plan.power(1, 32).min() > 0.99


def test_a_sham_twin_is_planned_for_with_the_articles_that_it_shares(empty_export, altered):
    arms = [{"name": "sham", "model": "lr", "sham": True}, {"name": "lr"}]
    assert plan_for(empty_export, altered, "coverage", arms=arms).others == ["lr"]
    plan = plan_for(empty_export, altered, "advantage", arms=arms, analysis={"baseline": "sham"})
    assert plan.volunteers(0.1) < replace(plan, like_baseline=()).volunteers(0.1)


@pytest.mark.parametrize("measure", ["advantage", "coverage"])
@pytest.mark.parametrize("baseline", [None, "mine", "deaf"])
def test_the_plan_is_for_the_tests_that_the_report_makes(measure, baseline, twins_export):
    results = Results(read_export(twins_export), baseline=baseline)
    plan, tests = plan_study(results, measure, baseline=baseline), results.differences.query("measure == @measure")
    assert plan.others == list(tests["model"]) and {plan.baseline} == set(tests["baseline"])
    assert len(plan.power(0.1, 50)) == len(tests)


@pytest.mark.parametrize(("usual", "quotas", "asked"), [(10, [3], 3), (2, [4], 4), (2, [4, None], 2), (3, [], 3)])
def test_volunteers_read_as_many_articles_as_their_source_asks(usual, quotas, asked, sample_export, altered):
    sources = [{"name": f"s{n}", "articles_per_person": quota} for n, quota in enumerate(quotas)]
    design = {"articles_per_person": usual, "sources": [*sources, {"name": "shut", "cap": 0, "articles_per_person": 1}]}
    results = Results(altered(sample_export, lambda study: study["design"].update(design)))
    assert plan_study(results, "percent_read", sd=10).trials_each == asked
    assert plan_study(results, "percent_read").trials_each == asked


def test_without_labels_the_plan_is_for_a_measure_that_exists(empty_export, altered):
    assert plan_for(empty_export, altered, labelling="none").measure.name == "coherence"
    with pytest.raises(InputError, match="personal_gain needs labels"):
        plan_for(empty_export, altered, "personal_gain", labelling="none")


def test_a_rating_asked_before_the_reading_is_no_outcome(empty_export, tmp_path):
    create_study(tmp_path / "study", sample=True)
    rating = '{{name = "{}", text = "Keen?", low = "no", high = "yes", points = 7, when = "{}"}}'
    ratings = rating.format("interest", "before"), rating.format("liking", "article")
    (tmp_path / "study" / "study.toml").write_text(f"ratings = [{', '.join(ratings)}]")
    results, edited = Results(read_export(empty_export)), load_study(tmp_path / "study")
    assert plan_study(results, "liking", study=edited).measure.scale == (1, 7)
    with pytest.raises(InputError, match="interest is asked before the reading"):
        plan_study(results, "interest", study=edited)


def test_the_baseline_may_be_an_arm_that_has_only_just_been_added(empty_export, tmp_path):
    create_study(tmp_path / "study", sample=True)
    (tmp_path / "study" / "study.toml").write_text('arms = [{name = "lr"}, {name = "twin", model = "lr", sham = true}]')
    results, edited = Results(read_export(empty_export)), load_study(tmp_path / "study")
    assert plan_study(results, "advantage", study=edited).others == ["lr"]
    assert plan_study(results, "advantage", study=edited, baseline="twin").others == ["lr"]
