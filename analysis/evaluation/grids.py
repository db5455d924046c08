"""The paper's parameter grids, and its tables of their scores, which are selected from the results of `evaluate`."""

import json
from dataclasses import dataclass
from itertools import product
from typing import Any

import pandas as pd

from hare_core import SUMMARIZERS

_THRESHOLDS = [step / 10 for step in range(1, 10)]
_EPSILONS = [step / 10 for step in range(6)]
_BETAS = [0.25, 0.5, 1, 2, 4]
# The paper's ten models, with the grids of its appendix.
GRIDS: dict[str, dict[str, list[Any]]] = {
    "control": {},
    "show_modulo": {"k": [2, 3, 4, 5]},
    "hide_next": {"n": [1, 2, 3, 4]},
    "hide_next_similar": {"threshold": _THRESHOLDS},
    "hide_all_similar": {"threshold": _THRESHOLDS},
    "gen_fixed": {"summarizer": list(SUMMARIZERS), "fraction": [0.25, 0.5, 0.75]},
    "gen_dynamic": {"summarizer": list(SUMMARIZERS), "epsilon": _EPSILONS},
    "lr": {"epsilon": _EPSILONS},
    "lr_decreasing": {"beta": _BETAS},
    "coverage_opt": {"c": [0, 1, 2, 3, 4, 5], "beta": _BETAS},
}


@dataclass(frozen=True)
class GridTable:
    """One of the paper's tables or figures, and the models whose grids it shows."""

    name: str  # the name of its file
    title: str
    models: tuple[str, ...]


GRID_TABLES = (
    GridTable("table_2", "Table 2", ("lr", "lr_decreasing")),
    GridTable("table_b1", "Table B.1", ("show_modulo", "hide_next")),
    GridTable("table_b2", "Table B.2", ("gen_fixed", "gen_dynamic")),
    GridTable("table_b3", "Table B.3", ("coverage_opt",)),
    GridTable("figure_3", "Figure 3", ("hide_next_similar", "hide_all_similar")),
)


def grid_points(model: str) -> list[dict[str, Any]]:
    """Every combination of the parameters in the model's grid."""
    return [dict(zip(GRIDS[model], values, strict=True)) for values in product(*GRIDS[model].values())]


def grid_rows(results: pd.DataFrame, *models: str) -> pd.DataFrame:
    """A row for each point of the models' grids, with `model`, a column for each parameter, `score_adv` and `se`."""
    found = {
        (row["model"], *sorted(json.loads(row["parameters"]).items())): row
        for row in results[results["model"].isin(models)].to_dict("records")
    }
    axes = list(dict.fromkeys(axis for model in models for axis in GRIDS[model]))
    rows = []
    for model in models:
        for point in grid_points(model):
            row = found[(model, *sorted(point.items()))]
            rows.append([model, *(str(point.get(axis, "")) for axis in axes), row["score_adv"], row["se"]])
    return pd.DataFrame(rows, columns=["model", *axes, "score_adv", "se"])


def crosswise(results: pd.DataFrame, model: str) -> tuple[list[str], list[list[str]]]:
    """A header and rows of `score_adv`, with the model's last parameter across and any other down."""
    *down, across = GRIDS[model]
    columns = GRIDS[model][across]
    cells = [f"{value:.2f}" for value in grid_rows(results, model)["score_adv"]]
    labels = [f"{down[0]} = {value}" for value in GRIDS[model][down[0]]] if down else ["score_adv"]
    rows = [[label, *cells[row * len(columns) :][: len(columns)]] for row, label in enumerate(labels)]
    return [across, *map(str, columns)], rows
