"""Fit the coefficients of `forecast` to files of people's labels, and put them in the package.

    python benchmarks/fit_forecast.py people-*.jsonl

Each person is shown sentences at random, once alone and once after five other people. At moments along the way, the
features of the sentences to come are paired with that person's labels. The fit is a Poisson regression with a free
intercept for each moment, so it learns only which sentences are wanted more than others. Every file weighs the same.

That fit gives too little weight to other people's labels, so their coefficient is then multiplied by whichever of
EMPHASES gives the most advantage on the same files.
"""

import argparse
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from threadpoolctl import threadpool_limits

from analysis.evaluation.corpus import Encoding, store_embeddings
from analysis.evaluation.labelled import LabelledTrial, from_file, with_others
from analysis.evaluation.replay import Replayer
from hare_core import Build, builder
from hare_core.document import Floats
from hare_core.models.forecast.model import Forecast
from surveys.study.measures import trial_measures

SHIPPED = Path(__file__).parents[1] / "hare_core" / "models" / "forecast" / "coefficients.json"
NAMES = list(Forecast.coefficients)
SHOWN = 0.6  # the probability that a sentence is shown
MOMENTS = 12  # about this many are sampled from each reading
AHEAD = 40  # the sentences to come that each moment includes
RIDGE = 0.05  # the penalty on the coefficients, relative to the curvature of the loss
EMPHASES = (1, 1.5, 2, 3)

Moment = tuple[Floats, Floats, Floats]  # the coming sentences' features, lengths, and shares of the wanted characters


def moments(trials: Sequence[LabelledTrial]) -> list[Moment]:
    """Returns the training examples, which are sampled while each trial is replayed with random decisions."""
    found: list[Moment] = []
    rng = np.random.default_rng(0)

    class Sampler(Forecast):
        def show(self, i: int) -> bool:
            if rng.random() < MOMENTS / len(self.document) and wanted[i : i + AHEAD].any():
                by_name = self.features()
                features = np.transpose([by_name[name] for name in NAMES])
                # As in `advantage`, with a floor, so that someone who wanted almost nothing does not outweigh the rest.
                shares = wanted * self.lengths / max(wanted @ self.lengths, 0.1 * self.lengths.sum())
                found.append((features[i : i + AHEAD], self.lengths[i : i + AHEAD], shares[i : i + AHEAD]))
            return rng.random() < SHOWN

    for others in (0, 5):
        replayer = Replayer(builder(Sampler, {}))
        for trial in with_others(trials, others):
            wanted = np.array(trial.labels)
            replayer.offer(trial)
    return found


def regress(sets: Sequence[list[Moment]]) -> dict[str, float]:
    """Returns each feature's coefficient. Each item of `sets` holds the moments of one file."""
    pooled = [
        (features, lengths, shares / total)
        for each in sets
        for total in [sum(shares.sum() for _, _, shares in each)]
        for features, lengths, shares in each
    ]
    features, lengths, shares = map(np.concatenate, zip(*pooled, strict=True))
    sizes = [len(each) for _, each, _ in pooled]
    starts = np.cumsum([0, *sizes[:-1]])

    def per_moment(values: Floats) -> Floats:
        return np.add.reduceat(values, starts).repeat(sizes, axis=0)

    coefficients, ridge = np.zeros(len(NAMES)), None
    for _ in range(8):  # Newton's method
        expected = lengths * np.exp(features @ coefficients)
        expected /= per_moment(expected)
        centred = features - per_moment(features * expected[:, None])
        curvature = (centred.T * expected * per_moment(shares)) @ centred
        ridge = RIDGE * np.diag(curvature.diagonal() + 1e-6) if ridge is None else ridge
        coefficients += np.linalg.solve(curvature + ridge, centred.T @ shares - ridge @ coefficients)
    return dict(zip(NAMES, coefficients.round(3).tolist(), strict=True))


def forecast_with(coefficients: Mapping[str, float]) -> Build:
    return builder(type("Refitted", (Forecast,), {"coefficients": coefficients}), {})


def advantage(build: Build | None, trials: Iterable[LabelledTrial]) -> float:
    """Returns a model's mean advantage over the replayed trials, in percentage points."""
    replayer, found = Replayer(build), []
    for trial in trials:
        offered = replayer.offer(trial)
        read = offered[: trial.n_read] if trial.stopped else offered
        found.append(trial_measures(trial.open_document().lengths, read, trial.labels, "end", trial.budget))
    return 100 * fmean(each["advantage"] for each in found if each["advantage"] is not None)


def fit(sets: Sequence[Sequence[LabelledTrial]]) -> dict[str, float]:
    found = regress([moments(trials) for trials in sets])
    choices = [found | {"others": round(found["others"] * emphasis, 3)} for emphasis in EMPHASES]
    return max(choices, key=lambda each: sum(advantage(forecast_with(each), with_others(trials, 5)) for trials in sets))


def at_half(path: Path) -> list[LabelledTrial]:
    """Returns the trials in a file of labels, each with a budget of half the article."""
    trials, corpus = from_file(path, Encoding(), budget=0.5)
    store_embeddings(corpus.unencoded, Encoding.encoder)
    return trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+", help="files of people's labels")
    parser.add_argument("--out", type=Path, default=SHIPPED)
    options = parser.parse_args()
    with threadpool_limits(1):
        text = json.dumps(fit([at_half(path) for path in options.sets]), indent=1)
    options.out.write_text(text + "\n", encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()
