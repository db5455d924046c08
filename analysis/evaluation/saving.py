"""The files that `evaluate` and `replay` write."""

from pathlib import Path

import pandas as pd

from analysis.evaluation import figures
from analysis.evaluation.grids import GRID_TABLES, grid_rows
from analysis.evaluation.summary import level_of
from analysis.export.folder import Export
from analysis.figures import style
from analysis.report.tables import Table
from surveys.outputs import output_folder, recover, replaceable
from surveys.study.spreadsheet import escape


def require_replaceable(out: Path, command: str) -> None:
    """Raise now, and not after the long computation, if `out` holds files that the command may not replace."""
    main_table = {"evaluate": "results.csv", "replay": "replay.csv"}[command]
    recover(out)
    replaceable(out, command, [main_table, "differences.csv"])


def save_evaluation(
    out: Path, caption: str, results: pd.DataFrame, listed: int, differences: pd.DataFrame, per_article: pd.DataFrame
) -> None:
    """Write `evaluate`'s tables and figures. The rows of `results` after the first `listed` come from --grid."""
    with output_folder(out, "evaluate") as staging:
        Table("results", caption, results.round(6), mark="").save(staging)
        Table("differences", caption, differences.round(6), mark="").save(staging)
        _save_long(per_article, staging / "per_article.csv")
        style.save(figures.advantages(results[:listed]), staging, "table_1")
        if len(results) > listed:
            for grid in GRID_TABLES:
                Table(grid.name, caption, grid_rows(results, *grid.models).round(6), mark="").save(staging)
            style.save(figures.thresholds(results), staging, "figure_3")


def save_replay(
    out: Path, export: Export | None, mark: str, means: pd.DataFrame, differences: pd.DataFrame, per_trial: pd.DataFrame
) -> None:
    """Write `replay`'s tables and figure. `export` is None if the labels came from a file."""
    level = level_of(export)
    each = f"each bound, with its {level:.0%} interval."
    with output_folder(out, "replay", study=export.real_study if export else None) as staging:
        Table("replay", f"Replayed models: {each}", means, mark).save(staging)
        Table("differences", f"Paired differences between replayed models: {each}", differences, mark).save(staging)
        _save_long(per_trial.assign(data=mark) if mark else per_trial, staging / "replayed_trials.csv")
        style.save(figures.replayed(means, mark, level), staging, "replay")


def _save_long(table: pd.DataFrame, path: Path) -> None:
    """Write a table that is too long for a paper, as CSV only. Its text is escaped for spreadsheets."""
    texts = {str(name): table[name].map(escape) for name in table.select_dtypes(exclude="number")}
    table.assign(**texts).round(6).to_csv(path, index=False, encoding="utf-8-sig")
