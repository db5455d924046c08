"""The paper's tables of grid searches, cut out of the results."""

import json
from dataclasses import dataclass

import pandas as pd

from analysis.evaluation.candidates import GRIDS, grid_points


@dataclass(frozen=True)
class GridTable:
    name: str  # of its file
    title: str
    models: tuple[str, ...]


GRID_TABLES = (
    GridTable("table_2", "Table 2", ("lr", "lr_decreasing")),
    GridTable("table_b1", "Table B.1", ("show_modulo", "hide_next")),
    GridTable("table_b2", "Table B.2", ("gen_fixed", "gen_dynamic")),
    GridTable("table_b3", "Table B.3", ("coverage_opt",)),
    GridTable("figure_3", "Figure 3", ("hide_next_similar", "hide_all_similar")),
)


def grid_rows(results: pd.DataFrame, *models: str) -> pd.DataFrame:
    """`model`, a column for each parameter, `score_adv` and `se`, in the order of each model's grid."""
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
