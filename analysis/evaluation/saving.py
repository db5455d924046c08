"""The files that `evaluate` and `replay` write."""

from pathlib import Path

import pandas as pd

from analysis.evaluation import figures
from analysis.evaluation.grids import GRID_TABLES, grid_rows
from analysis.evaluation.summary import level_of
from analysis.export.folder import Export
from analysis.figures import style
from analysis.report.tables import Table
from surveys.export.spreadsheet import escape
from surveys.outputs import output_folder, replaceable


def require_room(out: Path, command: str) -> None:
    """Refuses before the long work what would be refused after it."""
    first = {"evaluate": "results.csv", "replay": "replay.csv"}[command]
    replaceable(out, command, [first, "differences.csv"])


def save_evaluation(
    out: Path, caption: str, results: pd.DataFrame, listed: int, differences: pd.DataFrame, per_article: pd.DataFrame
) -> None:
    """The rows of `results` after the first `listed` are the grids."""
    with output_folder(out, "evaluate") as aside:
        Table("results", caption, results.round(6), mark="").save(aside)
        Table("differences", caption, differences.round(6), mark="").save(aside)
        _save_long(per_article, aside / "per_article.csv")
        style.save(figures.advantages(results[:listed]), aside, "table_1")
        if len(results) > listed:
            for grid in GRID_TABLES:
                Table(grid.name, caption, grid_rows(results, *grid.models).round(6), mark="").save(aside)
            style.save(figures.thresholds(results), aside, "figure_3")


def save_replay(
    out: Path, export: Export | None, means: pd.DataFrame, differences: pd.DataFrame, per_trial: pd.DataFrame
) -> None:
    """Without an export, the labels came from a file."""
    mark, level = export.mark if export else "", level_of(export)
    each = f"each bound, with its {level:.0%} interval."
    with output_folder(out, "replay", study=export.real_study if export else None) as aside:
        Table("replay", f"Replayed models: {each}", means, mark).save(aside)
        Table("differences", f"Paired differences between replayed models: {each}", differences, mark).save(aside)
        _save_long(per_trial.assign(data=mark) if mark else per_trial, aside / "replayed_trials.csv")
        style.save(figures.replayed(means, mark, level), aside, "replay")


def _save_long(table: pd.DataFrame, path: Path) -> None:
    """A table that is too long for a paper, so without its LaTeX."""
    texts = {str(name): table[name].map(escape) for name in table.select_dtypes(exclude="number")}
    table.assign(**texts).round(6).to_csv(path, index=False, encoding="utf-8-sig")
