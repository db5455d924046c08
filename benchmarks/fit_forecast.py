"""Fit the shipped coefficients of `forecast` to files of people's labels, and put them in the package.

    python benchmarks/fit_forecast.py people-stories.jsonl people-emails.jsonl people-news.jsonl

It is the fit that `forecast` makes to a pilot, starting from zero, with every file weighing the same. After changing
the shipped coefficients, raise `Forecast.revision`, so that a study under way keeps its old and new trials apart.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from analysis.evaluation.corpus import Encoding, store_embeddings
from analysis.evaluation.labelled import LabelledTrial, from_file
from hare_core import Document
from hare_core.models.forecast.fitting import Examples, Labelled, Prior, TrainingSet, joined, regress

SHIPPED = Path(__file__).parents[1] / "hare_core" / "models" / "forecast" / "coefficients.json"
SET_WEIGHT = 1000  # each file counts as this many labels
# How far from zero a coefficient is expected to be, as in `Prior`. The first stage is held close to zero, because what
# a few audiences liked in a text says little about the next.
DISTANCE_ALONE, DISTANCE_AFTER_OTHERS = 0.05, 0.3
# Readers of news want the opening more than the readers in these files did, and the fit cannot learn that from them.
# So this is added to the coefficient of `opening`. It was set by hand. A pilot's labels override it.
OPENING_BONUS = 0.8


def at_half(path: Path) -> list[LabelledTrial]:
    """Returns the trials in a file of labels, each with a budget of half the article."""
    trials, corpus = from_file(path, Encoding(), budget=0.5)
    store_embeddings(corpus.unencoded, Encoding.encoder)
    return trials


def by_article(trials: Iterable[LabelledTrial]) -> list[Labelled]:
    labels = defaultdict[Document, dict[str, Sequence[bool]]](dict)
    for trial in trials:
        labels[trial.open_document()][trial.participant] = trial.labels
    return list(labels.items())


def fit_stage(sets: Sequence[Sequence[Examples]], distance: float) -> Prior:
    """Returns the coefficients of one stage's features, and their standard deviations within a set of labels."""
    tables = [joined(readings).features for readings in sets]
    spreads = {name: round(float(np.sqrt(np.mean([each[name].var() for each in tables]))), 4) for name in tables[0]}
    return Prior(regress(sets, Prior(dict.fromkeys(spreads, 0), spreads, distance), SET_WEIGHT), spreads)


def fit_from_zero(sets: Sequence[TrainingSet]) -> Prior:
    """Returns the coefficients and spreads to ship."""
    first = fit_stage([each.alone() for each in sets], DISTANCE_ALONE)
    alone = {**first.coefficients, "opening": round(first.coefficients["opening"] + OPENING_BONUS, 3)}
    second = fit_stage([each.after_others(alone) for each in sets], DISTANCE_AFTER_OTHERS)
    return Prior({**alone, **second.coefficients}, {**first.spreads, **second.spreads})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+", help="files of people's labels")
    parser.add_argument("--out", type=Path, default=SHIPPED)
    options = parser.parse_args()
    with threadpool_limits(1):
        found = fit_from_zero([TrainingSet(by_article(at_half(path))) for path in options.sets])
    text = json.dumps({"coefficients": found.coefficients, "spreads": found.spreads}, indent=1)
    options.out.write_text(text + "\n", encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()
