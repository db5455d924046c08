"""Fit 20 varied data sets with R's lme4 and lmerTest, and set our pooled model beside them.

    python -m benchmarks.lme4 [--save tests/analysis/statistics/lme4.json]

Needs Rscript and lmerTest (Debian: r-cran-lmertest). `--save` renews the tests' fixture.
"""

import argparse
import io
import json
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd

import analysis
from analysis.statistics.mixed import Floats

R = """
suppressMessages(library(lmerTest))
d <- read.csv(file("stdin"))
d$model <- factor(d$model)
tight <- lmerControl("bobyqa", optCtrl = list(rhoend = 1e-10), check.conv.singular = "ignore")
rows <- function(formula, control) {
  coef(summary(lmer(formula, d, control = control)))[, c("Estimate", "Std. Error", "df")]
}
means <- rows(y ~ 0 + model + (1 | participant) + (1 | article), tight)
differences <- rows(y ~ model + (1 | participant) + (1 | article), tight)[-1, , drop = FALSE]
usual <- lmerControl(check.conv.singular = "ignore")
seconds <- system.time(rows(y ~ 0 + model + (1 | participant) + (1 | article), usual))[["user.self"]]
write.table(rbind(means, differences, seconds), row.names = FALSE, col.names = FALSE)
"""
# People, articles, arms, trials, the deviations of people and of articles, and the outcome.
CASES = [
    (13, 10, 8, 70, 0.7, 0.5, "normal"),
    (13, 10, 8, 70, 2.0, 1.5, "normal"),
    (13, 10, 8, 70, 0.0, 0.8, "normal"),
    (13, 10, 8, 70, 0.8, 0.0, "normal"),
    (13, 10, 8, 70, 0.0, 0.0, "normal"),
    (13, 10, 8, 70, 0.7, 0.5, "bounded"),
    (13, 10, 8, 70, 0.7, 0.5, "rating"),
    (13, 10, 8, 70, 0.7, 0.5, "percent"),
    (13, 10, 8, 70, 0.7, 0.5, "skewed"),
    (13, 10, 8, 70, 0.7, 0.5, "unequal"),
    (2, 10, 3, 20, 1.0, 1.0, "normal"),
    (4, 6, 2, 18, 1.0, 0.5, "rating"),
    (6, 40, 4, 120, 0.5, 1.0, "normal"),
    (40, 2, 3, 70, 1.0, 0.7, "bounded"),
    (60, 10, 8, 90, 1.0, 0.3, "normal"),
    (20, 20, 12, 150, 0.3, 0.3, "percent"),
    (10, 8, 4, 80, 10.0, 0.1, "normal"),
    (25, 5, 5, 100, 0.1, 5.0, "skewed"),
    (30, 12, 6, 200, 0.6, 0.4, "rating"),
    (80, 15, 8, 400, 0.7, 0.5, "unequal"),
]


def invent(
    seed: int, people: int, articles: int, arms: int, trials: int, by_person: float, by_article: float, outcome: str
) -> pd.DataFrame:
    """Random trials for one of CASES."""
    rng = np.random.default_rng(seed)
    keenness = np.repeat(rng.dirichlet(np.full(people, 3)), articles) / articles
    person, article = np.divmod(rng.choice(people * articles, trials, replace=False, p=keenness), articles)
    arm = rng.permutation(np.arange(trials) % arms)
    noise = rng.exponential(size=trials) if outcome == "skewed" else rng.normal(size=trials)
    y = rng.normal(0, 0.5, arms)[arm] + noise * (0.2 + arm / 3 if outcome == "unequal" else 1)
    y += rng.normal(0, by_person, people)[person] + rng.normal(0, by_article, articles)[article]
    shaped = {
        "bounded": np.clip(0.6 + y / 5, 0, 1),
        "rating": np.clip(np.round(3.5 + y), 1, 5),
        "percent": 60 + 12 * y,
    }
    y = shaped.get(outcome, y).round(3)
    return pd.DataFrame({"participant": person, "article": article, "model": arm, "y": y})


def in_r(trials: pd.DataFrame) -> tuple[Floats, float]:
    """A row of (estimate, standard error, df) for each mean and each difference from arm 0; R's seconds."""
    done = subprocess.run(
        ["Rscript", "-e", R], input=trials.to_csv(index=False), text=True, stdout=subprocess.PIPE, check=True
    )
    rows = np.loadtxt(io.StringIO(done.stdout))
    return rows[:-1], rows[-1, 0]


def ours(trials: pd.DataFrame) -> Floats:
    """The same rows as `in_r` gives, from our pooled model."""
    means = analysis.intervals(trials, "y", method="pooled")[["mean", "se", "df"]]
    differences = analysis.compare(trials, "y", "0", method="pooled")[["difference", "se", "df"]]
    return np.vstack([means, differences])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", type=Path)
    save = parser.parse_args().save
    fixture, worst = [], np.zeros(3)
    for seed, case in enumerate(CASES):
        trials = invent(seed, *case)
        expected, _ = in_r(trials)
        worst = np.maximum(worst, np.abs(ours(trials) / expected - 1).max(0))
        fixture.append({"case": case, "trials": trials.to_dict("list"), "lmerTest": expected.tolist()})
    print("Largest relative difference: estimate {:.1e}, standard error {:.1e}, df {:.1e}".format(*worst))
    if save:
        save.write_text("[\n" + ",\n".join(map(json.dumps, fixture)) + "\n]\n", encoding="utf-8")

    print("\n| Trials | People | Articles | `intervals`, ms | lmerTest, ms |\n|---|---|---|---|---|")
    for people, articles, count in (13, 10, 70), (130, 10, 700), (2000, 20, 20_000), (2000, 400, 20_000):
        trials = invent(0, people, articles, 8, count, 0.7, 0.5, "unequal")
        start = time.process_time()
        for _ in range(3):
            analysis.intervals(trials, "y")
        seconds = (time.process_time() - start) / 3
        print(f"| {count:,} | {people:,} | {articles} | {1000 * seconds:.0f} | {1000 * in_r(trials)[1]:.0f} |")


if __name__ == "__main__":
    main()
