"""The tables of docs/evaluation.md: the built-in models on files of people's labels, in points, at half of each text.

    python -m benchmarks.people people-stories.jsonl people-emails.jsonl people-news.jsonl --test people-interests.jsonl

The first table has every model as it is shipped. In the second, `forecast` meets each file with starting coefficients
that were fitted on the other files. A file given after --test never contributes to those.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from analysis.evaluation.candidates import for_labels_file
from analysis.evaluation.labelled import LabelledTrial, with_others
from analysis.evaluation.replay import Replayer, replay
from benchmarks.fit_forecast import at_half, by_article, fit_from_zero
from hare_core import builder
from hare_core.models.forecast.fitting import Prior, TrainingSet, fitted_to
from surveys.study.measures import TrialData, advantage

Trials = Sequence[LabelledTrial]


def with_budget(budget: float, trials: Trials) -> Iterable[LabelledTrial]:
    return (replace(trial, budget=budget) for trial in trials)


def stopping_anywhere(trials: Trials) -> Iterable[LabelledTrial]:
    """The labels are people's, and the stops are not."""
    rng = np.random.default_rng(0)
    return (replace(each, budget=None, stopped=True, n_read=int(rng.integers(len(each.labels))) + 1) for each in trials)


def small_pilot(trials: Trials) -> Trials:
    """Returns the first two readings of each of the first three articles."""
    articles = list(dict.fromkeys(trial.article for trial in trials))[:3]
    return [trial for article in articles for trial in [each for each in trials if each.article == article][:2]]


AFTER_FIVE = partial(with_others, count=5)
# Each row of the second table: what `forecast` learns from, given one half of the articles, and how it meets the other.
CONDITIONS: dict[str, tuple[Callable[[Trials], Trials], Callable[[Trials], Iterable[LabelledTrial]]]] = {
    "no pilot": (lambda _: [], iter),
    "no pilot, after five readers": (lambda _: [], AFTER_FIVE),
    "a small pilot": (small_pilot, iter),
    "half of the articles": (list, iter),
    "half, after five readers": (list, AFTER_FIVE),
    "half, at a budget of 0.25": (list, partial(with_budget, 0.25)),
    "half, at a budget of 0.75": (list, partial(with_budget, 0.75)),
    "half, no budget, stopped at random": (list, stopping_anywhere),
}


def halves(trials: Trials) -> tuple[Trials, Trials]:
    """Returns the trials of every other text, and the rest. A text that has several ids stays on one side."""
    first = set(list(dict.fromkeys(trial.sentences for trial in trials))[::2])
    return [each for each in trials if each.sentences in first], [
        each for each in trials if each.sentences not in first
    ]


def advantages(model: type, trials: Iterable[LabelledTrial]) -> Iterator[float]:
    replayer = Replayer(builder(model, {}))
    for trial in trials:
        offered = replayer.offer(trial)
        read = offered[: trial.n_read] if trial.stopped else offered
        if (value := advantage(TrialData(trial.lengths, read, trial.labels, "end", trial.budget))) is not None:
            yield value


def forecast_column(trials: Trials, prior: Prior) -> dict[str, float]:
    """Returns `forecast`'s mean advantage under each condition. Each half of the articles is scored in turn."""
    one, other = halves(trials)
    column = {}
    for name, (pilot, terms) in CONDITIONS.items():
        found: list[float] = []
        for learnt, scored in ((one, other), (other, one)):
            found += advantages(fitted_to(by_article(pilot(learnt)), prior), terms(scored))
        column[name] = float(np.mean(found))
    return column


def shipped_columns(trials: Trials) -> pd.DataFrame:
    """Returns each built-in model's mean advantage and personal gain."""
    rows = (
        replay(trials, for_labels_file(Path(), None, [])).per_trial().rename(columns={"advantage_lower": "advantage"})
    )
    return rows.groupby("model", sort=False)[["advantage", "personal_gain"]].mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+", help="two or more files of people's labels")
    parser.add_argument("--test", type=Path, nargs="*", default=[], help="files that are only for testing")
    options = parser.parse_args()
    sets = {path: at_half(path) for path in [*options.sets, *options.test]}
    shipped = pd.concat({path.stem: shipped_columns(trials) for path, trials in sets.items()}, axis=1)
    print((100 * shipped).round(1).to_string(), end="\n\n", flush=True)
    with threadpool_limits(1):
        training = {path: TrainingSet(by_article(sets[path])) for path in options.sets}
        columns = {
            path.stem: forecast_column(trials, fit_from_zero([training[each] for each in training if each != path]))
            for path, trials in sets.items()
        }
    print((100 * pd.DataFrame(columns)).round(1).to_string())


if __name__ == "__main__":
    main()
