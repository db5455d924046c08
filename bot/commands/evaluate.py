"""`hare evaluate`: models on simulated readers."""

from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from analysis.evaluation import candidates, simulation
from analysis.evaluation.corpus import MIN_SENTENCES, Encoding, read_corpus
from analysis.evaluation.grids import GRID_TABLES, crosswise
from analysis.evaluation.saving import require_replaceable, save_evaluation
from bot.commands.erased_people import erased_among
from bot.commands.options import Budget, Cache, Models, Out
from bot.commands.progress import encode_uncached, format_number, with_progress_bar
from bot.settings import load_settings
from bot.terminal import say, table
from hare_core import READERS
from hare_core.errors import InputError, suggestion
from surveys.study.file import read_design

MAX_READERS = 10_000


def evaluate(
    corpus: Annotated[Path, typer.Argument(help="A study folder, a CSV file or a JSON Lines file.")],
    readers: Annotated[int, typer.Option(min=1, max=MAX_READERS, help="Readers for each article.")] = 5,
    reader: Annotated[str, typer.Option(help="Their kind: paper, scattered, long or untied.")] = "paper",
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same numbers.")] = 0,
    budget: Budget = None,
    grid: Annotated[bool, typer.Option("--grid", help="Search the paper's parameter grids too.")] = False,
    model: Models = None,
    out: Out = Path("evaluation"),
    cache: Cache = Encoding.cache,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes.", show_default="all cores")] = None,
) -> None:
    """Score the models on simulated readers, as in the paper's automated evaluation."""
    if reader not in READERS:
        raise InputError(f"There is no reader called {reader!r}. {suggestion(reader, READERS)}")
    require_replaceable(out, "evaluate")
    settings = load_settings()
    study = corpus if corpus.is_dir() else settings.study
    design = read_design(study) if corpus.is_dir() else candidates.design_if_any(study)
    erased = partial(erased_among, settings.model_copy(update={"study": study}))
    listed = [each.with_private_files(erased) for each in candidates.for_evaluate(study, design, model or [])]
    tried = candidates.with_grids(listed) if grid else listed
    encoding = Encoding.of(design, cache)
    found = read_corpus(corpus, encoding)
    if found.too_short:
        say(f"Articles left out for having fewer than {MIN_SENTENCES} sentences: {found.too_short:,}.")
    encode_uncached(found, encoding, study)

    budget = budget or (design.budget if design else None)
    relabels = bool(design and design.labelling == "all")
    audience = simulation.Audience(readers, seed, READERS[reader], budget, relabels)
    running = simulation.simulate(found.entries, tried, audience, jobs)
    outcomes = list(with_progress_bar(running, len(found.entries), "Simulating"))
    results = simulation.summarize(tried, outcomes)
    caption = f"Articles: {len(outcomes):,}. Simulated readers of each: {readers:,} ({reader}). Seed: {seed}."
    caption += f" Budget: {budget:g}." if budget else ""
    differences, per_article = simulation.differences(listed, outcomes), simulation.per_article(tried, outcomes)
    save_evaluation(out, caption, results, len(listed), differences, per_article)

    table(
        caption,
        ["model", "sharp", "noisy", "score_adv", "se", "accepted"],
        [
            [name, *(format_number(value, 2) for value in values)]
            for name, _, *values in results[: len(listed)].to_numpy()
        ],
    )
    for grid_table in GRID_TABLES if grid else ():
        for name in grid_table.models:
            table(f"{grid_table.title}: {name}", *crosswise(results, name))
    preparing = 1000 * fmean(outcome.preparing for outcome in outcomes)
    simulating = 1000 * fmean(outcome.simulating for outcome in outcomes) / readers
    say(f"CPU: {preparing:.1f} ms an article to start and prepare, {simulating:.1f} ms a reader at two noise levels.")
    say(f"Wrote {out / 'results.csv'}, with the paired differences, each article's scores and the figures beside it.")
    say("Simulated readers are not people: `hare replay` tries the models on people's labels.")
