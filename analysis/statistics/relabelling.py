"""The sentences that were answered twice: once while reading, and again while labelling."""

from typing import Any

import pandas as pd

from analysis.statistics.accounting import by_arm
from analysis.statistics.estimates import estimate_means
from analysis.statistics.results import Results
from surveys.study.measures import Measure


def label_shift(results: Results) -> pd.DataFrame:
    """Per arm: the share accepted each time, how many answers changed, and a trial's mean shift."""
    twice = _answered_twice(results)
    change, arms = twice["accepted_later"] - twice["accepted"], twice.groupby("model", observed=False)
    columns = {
        "sentences": arms.size(),
        "accepted_reading": arms["accepted"].mean(),
        "accepted_later": arms["accepted_later"].mean(),
        "to_reject": (change < 0).groupby(twice["model"], observed=False).sum(),
        "to_accept": (change > 0).groupby(twice["model"], observed=False).sum(),
    }
    return by_arm(results, columns | _mean_of(results, "shift", change.groupby(twice["trial"]).mean()))


def agreement(results: Results) -> pd.DataFrame:
    """Per arm: how often the answer given to the model matched the later label, and Cohen's kappa.

    `above_chance` is a trial's agreement less that of unrelated answers with the same shares accepted. It is free
    of differences between people, which kappa is not.
    """
    twice = _answered_twice(results)
    twice = twice.assign(agreed=twice["accepted"] == twice["accepted_later"])

    def against_chance(key: str) -> tuple["pd.Series[float]", "pd.Series[float]"]:
        """For each value of the column `key`: the share that agreed, and the share expected by chance."""
        shares = twice.groupby(key, observed=False)[["agreed", "accepted", "accepted_later"]].mean()
        first, later = shares["accepted"], shares["accepted_later"]
        return shares["agreed"], first * later + (1 - first) * (1 - later)

    agreed, chance = against_chance("model")
    in_trial, chance_in_trial = against_chance("trial")
    columns: dict[str, pd.Series[Any]] = {
        "feedback": pd.Series([results.arm(label).feedback for label in results.arms]),
        "sentences": twice.groupby("model", observed=False).size(),
        "agreed": agreed,
        "kappa": (agreed - chance) / (1 - chance),
    }
    return by_arm(results, columns | _mean_of(results, "above_chance", in_trial - chance_in_trial))


def _answered_twice(results: Results) -> pd.DataFrame:
    return results.sentences.dropna(subset=["accepted", "accepted_later"])


def _mean_of(results: Results, name: str, by_trial: "pd.Series[float]") -> dict[str, "pd.Series[float]"]:
    """The columns `name`, `low` and `high`: each arm's mean of a value per trial, with its interval."""
    trials = results.trials.assign(**{name: results.trials["trial"].map(by_trial)})
    rows = estimate_means(trials, Measure(name, (-1, 1))).intervals(results.level)
    return {name: rows["mean"], "low": rows["low"], "high": rows["high"]}
