"""`hare plan`: the size of a study."""

from pathlib import Path
from typing import Annotated

import typer

from analysis import Results, figures, prose
from analysis.figures import style
from analysis.prose.planning import about_the_design
from analysis.statistics.power import plan_study
from bot.commands.options import Baseline, From, Out, Pilot, Pool
from bot.commands.selection import selected_export
from bot.settings import load_settings
from bot.terminal import say, table
from surveys.outputs import output_folder
from surveys.study.version import load_study


def plan(
    difference: Annotated[float, typer.Option(help="The smallest difference from the baseline worth finding.")],
    measure: Annotated[str | None, typer.Option(help="By default, the study's primary measure.")] = None,
    power: Annotated[float, typer.Option(help="The chance of finding it.")] = 0.8,
    sd: Annotated[float | None, typer.Option(help="Assume this standard deviation among an arm's trials.")] = None,
    trials_each: Annotated[float | None, typer.Option(help="Assume this many trials per volunteer.")] = None,
    source: From = None,
    out: Out = Path("report"),
    pilot: Pilot = False,
    pool: Pool = False,
    baseline: Baseline = None,
) -> None:
    """Say how many volunteers a difference needs, and draw the power curve."""
    with selected_export(source, pilot) as export:
        results = Results(export, pool=pool)
    study = None if source else load_study(load_settings().study)
    asked = plan_study(results, measure, study=study, baseline=baseline, sd=sd, trials_each=trials_each)
    design = asked.with_enough_articles(difference, power)
    needed, mark = design.volunteers(difference, power), results.mark if design.trials else ""
    if design is not asked:
        say(prose.too_few_articles(asked, design), "yellow")
    answer, *assumptions = prose.sample_size(design, difference, power, mark)
    say(answer, "bold")
    notes = about_the_design(design, study.design if study else export.design, measure_was_named=bool(measure))
    for line in (*assumptions, *notes):
        say(f"  {line}")
    sizes = sorted({max(2, round(needed * quarters / 4)) for quarters in range(1, 9)})
    curve = [(size, design.power(difference, size).mean()) for size in sizes]  # up to twice the number needed
    table("", ["volunteers", "power", ""], [(f"{n:,}", f"{p:.0%}", "#" * round(40 * p)) for n, p in curve])
    with output_folder(out, "plan") as staging:
        style.save(figures.power(design, difference, power, mark), staging, "power")
    say(f"Wrote {out / 'power.png'} and power.pdf.", "green")
