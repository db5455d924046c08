from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis import Results, compare, read_export
from analysis.statistics.power import plan_study, schedule
from hare_core.errors import InputError


@pytest.fixture(scope="module")
def assumed(empty_export):
    return plan_study(Results(read_export(empty_export)), "coverage", trials_each=5)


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
