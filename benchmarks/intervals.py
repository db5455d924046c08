"""How often the 90% intervals hold the truth in simulated studies, and whether `plan` gives the power that it states.

    python -m benchmarks.intervals [invented | between | rehearsed | power] [--export DIR] [--studies 1000]

DIR is the export of a large rehearsal, which serves as the population that studies are drawn from:

    hare init big --sample
    HARE_STUDY=big hare rehearse --volunteers 5000 --seed 1
    HARE_STUDY=big hare export DIR --pilot
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import ndtri

from analysis import Results, read_export
from analysis.statistics.estimates import Means, estimate_means
from analysis.statistics.mixed import Codes, Floats
from analysis.statistics.power import Plan, plan_study
from analysis.statistics.schedules import BALANCED, Assignment, schedule
from surveys.study.measures import STANDARD, Measure

Flags = NDArray[np.bool_]
Values = Callable[[Generator, Codes], Floats]
# People, articles and trials.
Size = tuple[int, int, int]

ARMS, SCHEDULES = 8, 50
PAPER, TENFOLD = (13, 10, 70), (130, 10, 700)
BETWEEN = Assignment("between")
# Four people to an arm, which is about the fewest that anyone would compare, and sixteen.
BETWEEN_SIZES = (32, 10, 160), (128, 10, 640)
# Between the articles' effects on a model and on its sham twin, as in people's labels.
TWIN_CORRELATION = 0.7
SPREADS = (1, 0.2, 0.6, 1, 1, 1.4, 1, 2.5)
HEADER = "| Outcome | Trials | Held | Worst arm | False findings | Plain t held |\n|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Outcome:
    """An invented measure: centre + unit x (arm + stretch x (person + article + noise)), cut to the scale.

    `person`, `article` and `noise` are standard deviations. `whole` rounds the values, as for a rating. The lower
    `evenness` is, the more people differ in how many trials they take.
    """

    centre: float = 0
    unit: float = 1
    scale: tuple[float, float] | None = None
    whole: bool = False
    person: float = 0.7
    article: float = 0.5
    noise: tuple[float, ...] = (1,) * ARMS
    stretch: tuple[float, ...] = (1,) * ARMS
    evenness: float = 3

    @property
    def measure(self) -> Measure:
        return Measure("y", self.scale or (-np.inf, np.inf))

    def shape(self, latent: Floats) -> Floats:
        values = self.centre + self.unit * latent
        values = values.round() if self.whole else values
        return values.clip(*self.scale) if self.scale else values

    def truth(self, shifts: Floats) -> Floats:
        """Each arm's true mean after cutting and rounding, given its shift before them."""
        quantiles = ndtri((np.arange(50_000) + 0.5) / 50_000)[:, None]
        spread = np.sqrt(self.person**2 + self.article**2 + np.square(self.noise))
        return np.asarray(self.shape(shifts + spread * self.stretch * quantiles).mean(0))

    def draw(self, rng: Generator, trials: Codes, shifts: Floats) -> pd.DataFrame:
        person, article, arm = trials
        latent = rng.normal(0, np.take(self.noise, arm))
        latent += rng.normal(0, self.person, person.max() + 1)[person]
        latent += rng.normal(0, self.article, article.max() + 1)[article]
        return frame(trials, self.shape(shifts[arm] + np.take(self.stretch, arm) * latent))

    def without_differences(self, rng: Generator, trials: Codes) -> Floats:
        """Values from arms that do not differ."""
        return self.draw(rng, trials, np.zeros(ARMS))["y"].to_numpy()


OUTCOMES = {
    "Normal": Outcome(),
    "Normal, marked people and articles": Outcome(person=1.4, article=1),
    "Normal, arms' noise from 0.2 to 2.5": Outcome(noise=SPREADS),
    "Normal, arms' whole spread from 0.2 to 2.5": Outcome(stretch=SPREADS),
    "Normal, very uneven participation": Outcome(evenness=0.5),
    "Bounded, 0 to 1": Outcome(0.65, 0.18, (0, 1)),
    "1 to 5": Outcome(3.4, 0.8, (1, 5), whole=True),
    "1 to 5, mean 4.4": Outcome(4.6, 0.7, (1, 5), whole=True),
}


def frame(trials: Codes, values: Floats) -> pd.DataFrame:
    return pd.DataFrame({"participant": trials[0], "article": trials[1], "model": trials[2], "y": values})


def participation(rng: Generator, people: int, trials: int, most: int, evenness: float = 3) -> Codes:
    """How many trials each person takes: at least one, and more for the keen."""
    counts, keenness = np.ones(people, dtype=int), rng.gamma(evenness, size=people) + 1e-9
    while counts.sum() < trials:
        chances = keenness * (counts < most)
        counts[rng.choice(people, p=chances / chances.sum())] += 1
    return counts


@cache
def assigned(size: Size, seed: int, evenness: float = 3, arms: int = ARMS, assignment: Assignment = BALANCED) -> Codes:
    """Who reads what in which arm, in a random study of this size. See `schedule`."""
    people, articles, trials = size
    counts = participation(np.random.default_rng(seed), people, trials, articles, evenness)
    return schedule(counts.tolist(), articles, arms, seed, assignment)


def holds(table: pd.DataFrame, truth: Floats) -> Flags:
    """For each arm, whether its interval holds the true mean. An arm without an interval counts as a miss."""
    return ((table["low"] <= truth) & (truth <= table["high"])).to_numpy()


def false_finding(means: Means, truth: Floats) -> bool:
    """Whether any corrected interval misses the true difference from the first arm."""
    table, true = means.compare(next(iter(means.values))), truth[1:] - truth[0]
    return bool(((table["low"] > true) | (table["high"] < true)).any())


def print_row(name: str, trials: int, held: list[Flags], false: list[bool], plain: list[Flags]) -> None:
    shares = np.mean(held), np.mean(held, axis=0).min(), np.mean(false), np.mean(plain)
    print(f"| {name} | {trials} | " + " | ".join(f"{share:.1%}" for share in shares) + " |", flush=True)


def invented(studies: int, sizes: tuple[Size, ...] = (PAPER, TENFOLD), assignment: Assignment = BALANCED) -> None:
    """Prints how often the intervals hold for each of OUTCOMES."""
    print(HEADER)
    shifts, no_shifts = np.linspace(-0.7, 0.7, ARMS), np.zeros(ARMS)
    for number, (name, outcome) in enumerate(OUTCOMES.items()):
        truth = outcome.truth(shifts)
        for size in sizes:
            rng, held, false, plain = np.random.default_rng([number, *size]), [], [], []
            for study in range(studies):
                design = assigned(size, study % SCHEDULES, outcome.evenness, assignment=assignment)
                trials = outcome.draw(rng, design, shifts)
                held.append(holds(estimate_means(trials, outcome.measure).intervals(), truth))
                plain.append(holds(estimate_means(trials, outcome.measure, "t").intervals(), truth))
                null_trials = frame(design, outcome.without_differences(rng, design))
                false.append(false_finding(estimate_means(null_trials, outcome.measure), no_shifts))
            print_row(name, size[2], held, false, plain)


def rehearsed(results: Results, studies: int) -> None:
    """Prints how often the intervals hold in studies drawn from a large rehearsal."""
    population = results.trials.sort_values(["participant", "order"])
    people = list(population.groupby("participant").indices.values())
    cells = list(population.groupby(["article", "model"], observed=True).indices.values())
    articles = population["article"].nunique()

    def same_articles(rng: Generator, size: Size, study: int) -> pd.DataFrame:
        counts = np.bincount(assigned(size, study % SCHEDULES)[0])
        chosen = zip(rng.choice(len(people), size[0], replace=False), counts, strict=True)
        return population.iloc[np.concatenate([people[who][:count] for who, count in chosen])]

    def articles_redrawn(rng: Generator, size: Size, study: int) -> pd.DataFrame:
        person, article, arm = assigned(size, study % SCHEDULES)
        drawn = rng.integers(articles, size=size[1])
        rows = [cells[cell][rng.integers(len(cells[cell]))] for cell in drawn[article] * ARMS + arm]
        return population.iloc[rows].assign(participant=person, article=article)

    for draw in same_articles, articles_redrawn:
        print(f"\n{draw.__name__.replace('_', ' ').capitalize()}\n\n{HEADER}")
        for measure in (measure for measure in results.measures if not measure.zero_for_control):
            truth = population.groupby("model")[measure.name].mean().to_numpy()
            for size in PAPER, TENFOLD:
                rng, held, false, plain = np.random.default_rng(size), [], [], []
                for study in range(studies):
                    trials = draw(rng, size, study)
                    means = estimate_means(trials, measure)
                    held.append(holds(means.intervals(), truth))
                    plain.append(holds(estimate_means(trials, measure, "t").intervals(), truth))
                    false.append(false_finding(means, truth))
                print_row(measure.label, size[2], held, false, plain)


def achieved(plan: Plan, difference: float, volunteers: int, studies: int, values: Values) -> float:
    """The share of studies in which the report finds the one arm that differs, each arm in its turn."""
    rng, arms, found = np.random.default_rng(0), len(plan.residuals), []
    size = volunteers, plan.articles, round(volunteers * plan.trials_each)
    # The plan assumes that no article is a favourite. Here all readers agree on which they would rather read.
    assignment = replace(plan.assignment, pick=min)
    for study in range(studies):
        design, arm = assigned(size, study % 10, 3, arms, assignment), 1 + study % (arms - 1)
        trials = frame(design, values(rng, design) + difference * (design[2] == arm))
        means = estimate_means(trials, replace(plan.measure, column="y"), unfiltered=plan.zero)
        found.append(means.compare("0")["p"][arm - 1] < 0.1)
    return float(np.mean(found))


def power(results: Results | None, studies: int) -> None:
    """Prints the power achieved in simulated studies of the size that `plan` gives for 80%."""
    print("| Study | Difference | Volunteers for 80% | Power achieved |\n|---|---|---|---|")

    def check(name: str, plan: Plan, difference: float, values: Values) -> None:
        volunteers = plan.volunteers(difference)
        share = achieved(plan, difference, volunteers, studies, values)
        print(f"| {name} | {difference} | {volunteers} | {share:.1%} |", flush=True)

    usual = Plan(Measure("y", (0, 1)), dict.fromkeys("01234567", 0.0375), "0", 10, 70 / 13, BALANCED, 0.0156, 0.0094)
    loadings = dict(zip("01234567", SPREADS, strict=True))
    stretched = replace(usual, residuals={arm: 0.0375 * by**2 for arm, by in loadings.items()}, loadings=loadings)
    two = replace(usual, residuals=dict.fromkeys("01", 0.0375))
    choosing = Assignment(choose_from=3)
    for name, plan, difference in [
        ("The default assumptions", usual, 0.1),
        ("The same", usual, 0.2),
        ("The same", usual, 0.3),
        ("Simple assignment", replace(usual, assignment=Assignment("simple")), 0.15),
        ("Two arms", two, 0.1),
        ("One article each", replace(usual, trials_each=1), 0.2),
        ("Unequal noise", replace(usual, residuals={str(i): 0.06 / (1 + i) for i in range(ARMS)}), 0.1),
        ("Unequal whole spreads", stretched, 0.2),
        ("One arm a person", replace(usual, assignment=BETWEEN), 0.2),
        ("One arm a person, two arms", replace(two, assignment=BETWEEN), 0.1),
        ("The same", replace(two, assignment=BETWEEN), 0.25),
        ("Readers choose", replace(usual, assignment=choosing), 0.2),
        ("Readers choose, one arm a person", replace(two, assignment=Assignment("between", 3)), 0.15),
    ]:
        stretch = np.array([plan.loadings.get(arm, 1) for arm in plan.residuals])
        noise = np.sqrt([*plan.residuals.values()]) / stretch
        outcome = Outcome(
            person=plan.participant**0.5, article=plan.article**0.5, noise=tuple(noise), stretch=tuple(stretch)
        )
        check(name, plan, difference, outcome.without_differences)

    # The first arm is a sham twin, or else the control, whose advantage is 0.
    twins = replace(
        two,
        measure=STANDARD["advantage"],
        residuals=dict.fromkeys("01", 0.03),
        participant=0.006,
        article=0.004,
        like_baseline=["1"],
    )
    alone = replace(twins, zero=["0"], like_baseline=[])

    def twin_values(rng: Generator, design: Codes) -> Floats:
        person, article, arm = design
        covariance = twins.article * np.array([[1, TWIN_CORRELATION], [TWIN_CORRELATION, 1]])
        values = rng.multivariate_normal([0, 0], covariance, twins.articles)[article, arm]
        values += rng.normal(0, twins.participant**0.5, (person.max() + 1, 2))[person, arm]
        return np.asarray(values + rng.normal(0, twins.residuals["1"] ** 0.5, len(arm)))

    def lone_values(rng: Generator, design: Codes) -> Floats:
        return np.asarray(twin_values(rng, design) * design[2])

    check("Advantage against a sham twin", twins, 0.1, twin_values)
    check("The same, one arm a person", replace(twins, assignment=BETWEEN), 0.1, twin_values)
    check("Advantage, one arm a person", replace(alone, assignment=BETWEEN), 0.1, lone_values)
    check("Advantage, readers choose", replace(alone, assignment=choosing), 0.1, lone_values)
    if results:
        trials = results.trials.dropna(subset="coverage")
        centred = (trials["coverage"] - trials.groupby("model")["coverage"].transform("mean")).to_numpy()
        cells = list(trials.groupby(["article", "model"], observed=True).indices.values())

        def drawn(rng: Generator, design: Codes) -> Floats:
            return centred[[cells[c][rng.integers(len(cells[c]))] for c in design[1] * ARMS + design[2]]]

        check("Rehearsed coverage, variances from its trials", plan_study(results, "coverage"), 0.1, drawn)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="?", choices=["invented", "between", "rehearsed", "power"])
    parser.add_argument("--export", type=Path)
    parser.add_argument("--studies", type=int, default=1000)
    given = parser.parse_args()
    if given.part == "rehearsed" and not given.export:
        parser.error("rehearsed needs --export")
    results = given.export and Results(read_export(given.export))
    if given.part in (None, "invented"):
        invented(given.studies)
    if given.part in (None, "between"):
        invented(given.studies, BETWEEN_SIZES, BETWEEN)
    if given.part in (None, "rehearsed") and results:
        rehearsed(results, given.studies)
    if given.part in (None, "power"):
        power(results, given.studies)


if __name__ == "__main__":
    main()
