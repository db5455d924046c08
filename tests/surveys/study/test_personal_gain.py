import random
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

from surveys.study.measures import TrialData, advantage
from surveys.study.personal_gain import personal_gains


def pair_by_pair(trial, others):
    """The definition, followed word for word."""
    others = [other for other in others if other.complete]
    if advantage(trial) is None or not others:
        return np.nan
    differences = []
    for other in others:
        pair = [trial, replace(other, labels=trial.labels)]
        if "stop" in (trial.ended_by, other.ended_by):
            shorter = min(len(trial.read), len(other.read))
            pair = [replace(each, read=each.read[:shorter], ended_by="stop") for each in pair]
        differences.append(advantage(pair[0]) - advantage(pair[1]))
    return fmean(differences)


def random_labels(rng, lengths):
    return [rng.random() < 0.3 for _ in lengths]


@pytest.mark.parametrize("seed", range(40))
def test_it_agrees_with_comparing_every_pair(seed):
    rng = random.Random(seed)
    lengths, budget = [rng.randint(5, 200) for _ in range(rng.randint(1, 12))], rng.choice([None, 0.37, 0.8])
    trials = [
        TrialData(
            lengths,
            [i for i in range(len(lengths)) if rng.random() < 0.5],
            random_labels(rng, lengths),
            rng.choice(["stop", "end", "budget"]),
            budget,
            complete=rng.random() < 0.9,
        )
        for _ in range(rng.randint(1, 20))
    ]
    groups = [rng.randrange(3) for _ in trials]
    expected = [
        pair_by_pair(trial, [other for j, other in enumerate(trials) if j != i and groups[j] == groups[i]])
        for i, trial in enumerate(trials)
    ]
    gains = personal_gains(trials, groups)
    np.testing.assert_allclose(gains.personal_gain, expected, atol=1e-12)
    for i in np.flatnonzero(np.isfinite(expected)):
        others = [other for j, other in enumerate(trials) if j != i and groups[j] == groups[i] and other.complete]
        from_their_side = np.nan_to_num([pair_by_pair(other, [trials[i]]) for other in others])
        assert gains.others_gain[i] == pytest.approx(from_their_side.mean())


def test_a_model_that_ignores_its_readers_scores_exactly_zero_wherever_they_stop():
    rng = random.Random(0)
    lengths, shown = [rng.randint(5, 200) for _ in range(30)], [1, 4, 5, 11, 20, 28]
    trials = []
    for _ in range(3000):
        read = shown[: rng.randint(0, 9)]
        trials.append(TrialData(lengths, read, random_labels(rng, lengths), "end" if read == shown else "stop", 0.7331))
    gains = personal_gains(trials, [0] * len(trials)).personal_gain
    assert set(gains[[any(trial.labels) for trial in trials]]) == {0}


def test_it_is_missing_without_labels():
    trial = TrialData([10, 10], [0], [True, None], "stop")
    assert np.isnan(personal_gains([trial, trial], [0, 0])).all()
