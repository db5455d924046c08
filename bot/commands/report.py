"""`hare report`: the results as a page, figures and tables."""

from pathlib import Path
from typing import Annotated

import typer

from analysis import Results, prose
from analysis.prose.phrases import as_percent
from analysis.report.page import write_report
from analysis.report.tables import Table
from bot.commands.options import Baseline, From, Out, Pilot, Pool
from bot.commands.selection import selected_export
from bot.terminal import say, table


def report(
    source: From = None,
    out: Out = Path("report"),
    pilot: Pilot = False,
    pool: Pool = False,
    baseline: Baseline = None,
    channel: Annotated[str | None, typer.Option(metavar="NAME", help="Only one channel: telegram or browser.")] = None,
) -> None:
    """Write report.html, with each figure as PDF and PNG and each table as CSV and LaTeX."""
    with selected_export(source, pilot) as export:
        results = Results(export, pool=pool, baseline=baseline, channel=channel)
        page = write_report(results, out)
    if len(results.trials):
        rows = results.summary[results.summary["role"] == "primary"]
        shown = Table("summary", "", rows, results.mark, hidden=("measure", "se", "df", "role"))
        title = f"{results.primary.label}, with {as_percent(results.level)} intervals"
        table(f"{results.mark}: {title}" if results.mark else title, shown.header, shown.rows)
        say(prose.verdict(results))
    for note in prose.notes(results):
        say(note, "yellow")
    say(f"Wrote {page}, with its figures and tables beside it.", "green")
