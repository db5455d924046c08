"""Every model's `advantage` on files of people's labels. `forecast` meets each with coefficients from the others.

python -m benchmarks.people people-*.jsonl
"""

import argparse
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from analysis.evaluation.labelled import LabelledTrial, with_others
from benchmarks.fit_forecast import advantage, at_half, fit, forecast_with
from hare_core import MODELS, builder


def with_budget(budget: float, trials: list[LabelledTrial]) -> Iterable[LabelledTrial]:
    return (replace(trial, budget=budget) for trial in trials)


def stopping_anywhere(trials: list[LabelledTrial]) -> Iterable[LabelledTrial]:
    """The labels are people's, and the stops are not."""
    rng = np.random.default_rng(0)
    return (replace(each, budget=None, stopped=True, n_read=int(rng.integers(len(each.labels))) + 1) for each in trials)


TERMS: dict[str, Callable[[list[LabelledTrial]], Iterable[LabelledTrial]]] = {
    "alone": iter,
    "after up to five other readers": partial(with_others, count=5),
    "with no earlier readings": lambda trials: (replace(trial, earlier=()) for trial in trials),
    "at a quarter": partial(with_budget, 0.25),
    "at three quarters": partial(with_budget, 0.75),
    "no budget, stopped at random": stopping_anywhere,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+", help="two or more files of people's labels")
    sets = {path.stem: at_half(path) for path in parser.parse_args().sets}
    columns = {}
    with threadpool_limits(1):
        for name, trials in sets.items():
            held_out = forecast_with(fit([others for others in sets.values() if others is not trials]))
            column = {model: advantage(builder(model, {}), trials) for model in MODELS if model != "forecast"}
            column |= {f"forecast, {terms}": advantage(held_out, on(trials)) for terms, on in TERMS.items()}
            columns[name] = column | {"oracle_hindsight": advantage(None, trials)}
    table = pd.DataFrame(columns)
    print(table.assign(mean=table.mean(axis=1)).round(1).to_string())


if __name__ == "__main__":
    main()
