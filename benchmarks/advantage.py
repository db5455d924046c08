"""How often the 90% intervals of advantage hold on people's labels, and whether `plan` gives the power it states.

    python -m benchmarks.advantage FILE.jsonl... [--studies 500]

Each file holds people's labels, as for `hare replay`. Every model of the paper is run on every reading, and the means
of all that are the truth. Studies are then drawn from the readings.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

import hare_core
from analysis.statistics.estimates import FROM_THE_TOP, estimate_means
from analysis.statistics.mixed import Codes, Floats
from analysis.statistics.power import Plan, with_per_arm_variances
from analysis.statistics.schedules import BALANCED
from articles.prepare.ranking import rank
from benchmarks.intervals import HEADER, PAPER, SCHEDULES, TENFOLD, Size, assigned, holds, print_row
from surveys.study.design import PAPER_ARMS
from surveys.study.measures import STANDARD, TrialData, advantage

MODELS, ADVANTAGE, BUDGET = PAPER_ARMS[1:], STANDARD["advantage"], 0.5


def labelled_documents(path: Path) -> Iterator[tuple[str, hare_core.Document, dict[str, list[bool]]]]:
    """Each article's id and document, and the labels of each of its readers who wanted some sentence."""
    embeddings, row = np.load(path.with_suffix(".npy")), 0
    for text in map(json.loads, path.read_text("utf-8").splitlines()):
        sentences, row = text["sentences"], row + len(text["sentences"])
        document = hare_core.Document(
            embeddings[row - len(sentences) : row], rank(sentences, "en"), sentences=sentences
        )
        readers = (reader for reader in text["readers"] if any(reader["labels"]))
        yield text["id"], document, {reader["person"]: list(map(bool, reader["labels"])) for reader in readers}


def readings(path: Path, budget: float | None) -> Iterator[tuple[str, str, list[float | None]]]:
    """Each reading's advantage under each model. Without a budget, people stop after a random number of sentences."""
    rng, builds = np.random.default_rng(0), [hare_core.builder(model, {}) for model in MODELS]
    for article, document, readers in labelled_documents(path):
        for person, labels in readers.items():
            most, found = None if budget else rng.integers(len(document)) + 1, []
            for build in builds:
                shown = list(hare_core.Reading(build, document, 0, budget).answered(labels))
                found.append(advantage(TrialData(document.lengths, shown[:most], labels, "end", budget)))
            yield article, person, found


class Population:
    """The readings of one file, with the advantage of each under each model, to draw studies from."""

    def __init__(self, path: Path, budget: float | None) -> None:
        articles, people, values = zip(*readings(path, budget), strict=True)
        self.values, self.articles = np.array(values), pd.factorize(np.array(articles))[0]
        self.by_article = [np.flatnonzero(self.articles == article) for article in np.unique(self.articles)]
        self.by_person = [np.flatnonzero(np.array(people) == person) for person in dict.fromkeys(people)]

    def articles_drawn(self, rng: Generator, design: Codes) -> pd.DataFrame:
        """Each trial has the labels of one of its article's readers."""
        person, article, arm = design
        texts = rng.integers(len(self.by_article), size=article.max() + 1)
        readers = np.bincount(self.articles)
        rows = (readers.cumsum() - readers)[texts[article]] + rng.integers(readers[texts[article]])
        return _trials(person, article, arm, self.values[rows, arm])

    def people_drawn(self, rng: Generator, design: Codes) -> pd.DataFrame:
        """Each participant is a person of the file, and reads only articles which that person labelled."""
        counts = np.bincount(design[0])
        own = [rng.permutation(self.by_person[rng.integers(len(self.by_person))]) for _ in counts]
        rows = np.concatenate([readings[:count] for readings, count in zip(own, counts, strict=True)])
        kept = np.concatenate([np.arange(count) < len(readings) for readings, count in zip(own, counts, strict=True)])
        person, _, arm = design[:, kept]
        return _trials(person, self.articles[rows], arm, self.values[rows, arm])


def _trials(person: Codes, article: Codes, arm: Codes, values: Floats) -> pd.DataFrame:
    model = pd.Categorical.from_codes(arm, pd.Index(MODELS))
    return pd.DataFrame({"participant": person, "article": article, "model": model, "advantage": values})


def print_held(name: str, draw: Callable[[Generator, Codes], pd.DataFrame], size: Size, studies: int) -> None:
    """Prints a row of the table: how often the intervals hold in studies made by `draw`."""
    rng = np.random.default_rng(size)
    drawn = [draw(rng, assigned(size, study % SCHEDULES, arms=len(MODELS))) for study in range(studies)]
    # What such studies would find on average, from many more of them than are analysed.
    more = (draw(rng, assigned(size, n % SCHEDULES, arms=len(MODELS))) for n in range(3000))
    truth = pd.concat(more).groupby("model")["advantage"].mean().to_numpy()
    fits = [estimate_means(trials, ADVANTAGE) for trials in drawn]
    tests = [means.compare(FROM_THE_TOP) for means in fits]
    false = [bool(((table["low"] > truth) | (table["high"] < truth)).any()) for table in tests]
    plain = [holds(estimate_means(trials, ADVANTAGE, "t").intervals(), truth) for trials in drawn]
    print_row(
        name, round(np.mean(list(map(len, drawn)))), [holds(means.intervals(), truth) for means in fits], false, plain
    )


def power(name: str, population: Population, studies: int, difference: float = 0.1) -> None:
    """One model and no control on 20 articles, planned from a large study of the same labels."""
    rng, found, planned = np.random.default_rng(0), [], []
    means = np.mean([population.values[rows].mean(0) for rows in population.by_article], axis=0)
    for arm, model in enumerate(MODELS):

        def study(size: Size, seed: int, arm: int = arm) -> pd.DataFrame:
            return population.articles_drawn(rng, assigned(size, seed, arms=1) + np.array([[0], [0], [arm]]))

        plan = Plan(ADVANTAGE, {model: 0}, FROM_THE_TOP, 20, 5, BALANCED, 0, 0)
        plan = (with_per_arm_variances(plan, study((400, 200, 2000), 0)) or plan).with_enough_articles(difference)
        planned.append(volunteers := plan.volunteers(difference))
        for seed in range(studies // len(MODELS)):
            trials = study((volunteers, plan.articles, 5 * volunteers), seed % 10)
            trials["advantage"] += difference - means[arm]
            found.append(estimate_means(trials, ADVANTAGE).compare(FROM_THE_TOP)["p"][arm] < 0.1)
    print(f"{name}: {min(planned)} to {max(planned)} volunteers for {difference} at 80%; achieved {np.mean(found):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--studies", type=int, default=500)
    given = parser.parse_args()
    populations = {
        f"{path.stem}, {ending}": Population(path, budget)
        for path in given.files
        for ending, budget in {"budget": BUDGET, "free stopping": None}.items()
    }
    print(HEADER)
    for name, population in populations.items():
        for draw in population.articles_drawn, population.people_drawn:
            for size in PAPER, TENFOLD:
                print_held(f"{name}, {draw.__name__.replace('_', ' ')}", draw, size, given.studies)
    for name, population in populations.items():
        power(name, population, given.studies)


if __name__ == "__main__":
    main()
