"""How often the 90% intervals of personal gain hold on people's labels, and how often a sham arm seems to have a gain.

    python -m benchmarks.personal_gain FILE.jsonl... [--studies 400]

Each file holds people's labels, as for `hare replay`. Each model is run once on every reading, and a few times on each
article with sham feedback. Studies of one model and its sham twin are then drawn from those readings, with the models
in turn. Everyone has a budget of half, and in every other round of the models half of the readers stop early.
The same studies check advantage under both kinds of assignment, and its difference between the twins.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
from numpy.random import Generator

import hare_core
from analysis.statistics.estimates import FROM_THE_TOP, estimate_means
from analysis.statistics.mixed import Codes
from analysis.statistics.power import Plan, with_per_arm_variances
from analysis.statistics.schedules import BALANCED, Assignment
from benchmarks.advantage import ADVANTAGE, BUDGET, labelled_documents
from benchmarks.intervals import BETWEEN, PAPER, SCHEDULES, TENFOLD, Size, assigned
from surveys.study.measures import PERSONAL_GAIN, TrialData, advantage
from surveys.study.personal_gain import personal_gains

MODELS = ("hide_next", "hide_all_similar", "lr", "forecast")
ARMS = ("model", "sham")
SHAM_READINGS = 8


@dataclass(frozen=True)
class Article:
    """One article under one model. `trials` has a reading for each of `people`, and `sham` those without a reader."""

    people: list[str]
    trials: list[TrialData]
    sham: list[TrialData]


class Population:
    """One model's readings of a file's articles, and the means that studies drawn from them would find on average."""

    def __init__(self, articles: Sequence[Article]) -> None:
        self.articles = articles
        self.people = sorted({person for article in articles for person in article.people})
        self.personal_gain = fmean(_gain_among_drawn_readers(article.trials) for article in articles)
        self.advantage = fmean(fmean(advantage(trial) or 0 for trial in article.trials) for article in articles)
        self.sham_advantage = fmean(
            fmean(advantage(replace(sham, labels=own.labels)) or 0 for own, sham in product(each.trials, each.sham))
            for each in articles
        )

    def draw(self, rng: Generator, design: Codes) -> pd.DataFrame:
        """A study with articles and people drawn anew.

        Each participant ranks the file's people at random, and has the labels of the first who read the article. So
        they stay the same person as far as the file allows.
        """
        person, article, arm = design
        texts = [self.articles[index] for index in rng.integers(len(self.articles), size=article.max() + 1)]
        ranks = [dict(zip(self.people, row, strict=True)) for row in rng.random((person.max() + 1, len(self.people)))]
        trials = []
        for who, which, is_sham in design.T:
            text = texts[which]
            own = text.trials[text.people.index(min(text.people, key=ranks[who].__getitem__))]
            trials.append(replace(text.sham[rng.integers(SHAM_READINGS)], labels=own.labels) if is_sham else own)
        gains = personal_gains(trials, list(zip(article, arm, strict=True)))
        columns = {"participant": person, "article": article, "model": np.take(ARMS, arm)}
        return pd.DataFrame(columns | gains._asdict() | {"advantage": [advantage(trial) for trial in trials]})


def _gain_among_drawn_readers(trials: Sequence[TrialData]) -> float:
    """The expected personal gain where readers are drawn with replacement, and so may meet their own summary."""
    gains = np.nan_to_num(personal_gains(trials, [0] * len(trials)).personal_gain)
    return float(gains.mean() * (1 - 1 / len(trials)))


def populations(path: Path) -> list[Population]:
    """A population for each model, and then for each again with readers who may stop."""
    rng, texts = np.random.default_rng(0), list(labelled_documents(path))

    def read(build: hare_core.Build, document: hare_core.Document, labels: list[bool], sham: bool) -> TrialData:
        reading = hare_core.Reading(build, document, int(rng.integers(2**31)), BUDGET, sham=sham)
        return TrialData(document.lengths, list(reading.answered(labels)), labels, "end", BUDGET)

    def perhaps_stopped(trial: TrialData) -> TrialData:
        n_read = rng.integers(2 * len(trial.read) + 1) + 1
        return replace(trial, read=list(trial.read)[:n_read], ended_by="stop") if n_read < len(trial.read) else trial

    whole = [
        [
            Article(
                list(readers),
                [read(build, document, labels, sham=False) for labels in readers.values()],
                [read(build, document, [False] * len(document), sham=True) for _ in range(SHAM_READINGS)],
            )
            for _, document, readers in texts
            if readers
        ]
        for build in (hare_core.builder(model, {}) for model in MODELS)
    ]
    stopping = [
        [Article(a.people, [*map(perhaps_stopped, a.trials)], [*map(perhaps_stopped, a.sham)]) for a in articles]
        for articles in whole
    ]
    return [Population(articles) for articles in whole + stopping]


def print_held(name: str, sources: Sequence[Population], size: Size, assignment: Assignment, studies: int) -> None:
    """Prints a row of the table."""
    rng, outcomes = np.random.default_rng(size), []
    for study in range(studies):
        truth = sources[study % len(sources)]
        trials = truth.draw(rng, assigned(size, study % SCHEDULES, arms=len(ARMS), assignment=assignment))
        gain = estimate_means(trials, PERSONAL_GAIN).intervals().set_index("model")
        advantages = estimate_means(trials, ADVANTAGE)
        outcomes.append(
            (
                _holds(gain.loc["model"], truth.personal_gain),
                gain["low"]["sham"] > 0,
                _holds(gain.loc["sham"], 0),
                _holds(advantages.intervals().iloc[0], truth.advantage),
                _holds(advantages.compare("sham").iloc[0], truth.advantage - truth.sham_advantage),
            )
        )
    shares = " | ".join(f"{share:.1%}" for share in np.mean(outcomes, axis=0))
    print(f"| {name} | {assignment.kind} | {size[2]} | {shares} |", flush=True)


def _holds(row: "pd.Series[float] | pd.DataFrame", truth: float) -> bool:
    return bool(row["low"] <= truth <= row["high"])


def print_power(name: str, sources: Sequence[Population], studies: int, difference: float = 0.05) -> None:
    """One model on 20 articles, planned from a large study of the same labels."""
    rng, found, planned = np.random.default_rng(0), [], []
    for source in sources:
        plan = Plan(PERSONAL_GAIN, {"model": 0}, FROM_THE_TOP, 20, 5, BALANCED, 0, 0)
        large = source.draw(rng, assigned((200, 100, 1000), 0, arms=1))
        plan = (with_per_arm_variances(plan, large) or plan).with_enough_articles(difference)
        planned.append(volunteers := plan.volunteers(difference))
        for study in range(studies // len(sources)):
            trials = source.draw(rng, assigned((volunteers, plan.articles, 5 * volunteers), study % 5, arms=1))
            trials["personal_gain"] += difference - source.personal_gain
            found.append(estimate_means(trials, PERSONAL_GAIN).compare(FROM_THE_TOP)["p"][0] < 0.1)
    print(f"{name}: {min(planned)} to {max(planned)} volunteers for {difference} at 80%; achieved {np.mean(found):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--studies", type=int, default=400)
    given = parser.parse_args()
    by_file = {path.stem: populations(path) for path in given.files}
    print("| Labels | Assignment | Trials | Gain held | Sham gain found | Sham held | Advantage held | Twins held |")
    print("|---" * 8 + "|")
    for (name, sources), assignment, size in product(by_file.items(), (BALANCED, BETWEEN), (PAPER, TENFOLD)):
        print_held(name, sources, size, assignment, given.studies)
    for name, sources in by_file.items():
        print_power(name, sources, given.studies)


if __name__ == "__main__":
    main()
