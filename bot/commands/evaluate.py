"""`hare evaluate`: models on simulated readers."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, TypeVar

import pandas as pd
import typer
from rich.progress import track

import articles
from analysis.evaluation import candidates, figures
from analysis.evaluation.candidates import Candidate
from analysis.evaluation.corpus import MIN_SENTENCES, Corpus, read_corpus, store_embeddings
from analysis.evaluation.simulation import simulate, summarize
from analysis.evaluation.tables import GRID_TABLES, crosswise, grid_rows
from analysis.figures import style
from analysis.report.tables import Table
from articles.prepare.encoder import load_encoder, locate
from bot.commands.options import Models, Out
from bot.settings import load_settings
from bot.terminal import complain, err, say, table
from hare_core import READERS, check_model
from hare_core.errors import InputError, suggestion
from surveys.study.design import Design
from surveys.study.file import read_design

T = TypeVar("T")


MAX_READERS = 10_000


def evaluate(
    corpus: Annotated[Path, typer.Argument(help="A study folder, a CSV file or a JSON Lines file.")],
    readers: Annotated[int, typer.Option(min=1, max=MAX_READERS, help="Readers for each article.")] = 5,
    reader: Annotated[str, typer.Option(help="Their kind: paper, scattered, long or untied.")] = "paper",
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same numbers.")] = 0,
    grid: Annotated[bool, typer.Option("--grid", help="Search the paper's parameter grids too.")] = False,
    model: Models = None,
    out: Out = Path("evaluation"),
    cache: Annotated[Path, typer.Option(metavar="DIR", help="Where embeddings are kept.")] = Path(".hare_cache"),
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes.", show_default="all cores")] = None,
) -> None:
    """Score the models on simulated readers, as in the paper's automated evaluation."""

    if reader not in READERS:
        raise InputError(f"There is no reader called {reader!r}. {suggestion(reader, READERS)}")
    study = corpus if corpus.is_dir() else load_settings().study
    design = read_design(study) if corpus.is_dir() else _design_if_any(study)
    encoder = design.encoder if design else articles.DEFAULT_ENCODER
    language = design.language if design else articles.DEFAULT_LANGUAGE
    arms = [candidates.candidate(a.model, a.parameters, study, a.name) for a in (design.arms if design else [])]
    typed = [candidates.parse(text, study) for text in model or []]
    listed = candidates.merged(candidates.table_1(), [*arms, *typed])
    everything = candidates.with_grids(listed) if grid else listed
    _warn_of_faults(listed)

    found = read_corpus(corpus, cache, encoder, language)
    out.mkdir(parents=True, exist_ok=True)
    if found.too_short:
        say(f"Articles left out for having fewer than {MIN_SENTENCES} sentences: {found.too_short:,}.")
    _encode(found, locate(study, encoder), cache)
    running = simulate(found.entries, everything, readers, seed, READERS[reader], jobs)
    outcomes = list(_track(running, len(found.entries), "Simulating"))
    results = summarize(everything, outcomes)

    headline = results[: len(listed)]
    caption = f"Articles: {len(outcomes):,}. Simulated readers of each: {readers:,} ({reader}). Seed: {seed}."
    table(
        caption,
        ["model", "sharp", "noisy", "score_adv", "se", "accepted"],
        [[name, *(_number(value, 2) for value in values)] for name, _, *values in headline.to_numpy()],
    )
    Table("results", caption, results.round(6), mark="").save(out)
    style.save(figures.advantages(headline), out, "table_1")
    if grid:
        _show_grids(results, caption, out)
    preparing = 1000 * sum(outcome.preparing for outcome in outcomes) / len(outcomes)
    simulating = 1000 * sum(outcome.simulating for outcome in outcomes) / len(outcomes) / readers
    say(f"CPU: {preparing:.1f} ms an article to start and prepare, {simulating:.1f} ms a reader at two noise levels.")
    say(f"Wrote {out / 'results.csv'} and the figures beside it.")
    if all(each.model != "lookahead" for each in listed):
        say("These are the paper's models. For a stronger one, add --model lookahead.")


def _design_if_any(study: Path) -> Design | None:

    return read_design(study) if (study / "study.toml").is_file() else None


def _warn_of_faults(candidates: Iterable[Candidate]) -> None:
    """A model that is not yet fit for a study may still be worth a trial."""

    for candidate in candidates:
        for fault in check_model(candidate.load(), candidate.parameters) if candidate.is_plugin else []:
            complain(f"Warning: {fault}")


def _encode(corpus: Corpus, encoder: str, cache: Path) -> None:

    if not corpus.unencoded:
        return
    say(f"Articles to encode: {len(corpus.unencoded):,}. They are kept in {cache}, so a stopped run resumes.")
    for entry in _track(corpus.unencoded, len(corpus.unencoded), "Encoding"):
        store_embeddings(entry, encoder)
    load_encoder.cache_clear()  # the simulation's processes need the memory


def _show_grids(results: pd.DataFrame, caption: str, out: Path) -> None:

    for grid in GRID_TABLES:
        Table(grid.name, caption, grid_rows(results, *grid.models).round(6), mark="").save(out)
        for model in grid.models:
            table(f"{grid.title}: {model}", *crosswise(results, model))
    style.save(figures.thresholds(results), out, "figure_3")


def _track(items: Iterable[T], total: int, description: str) -> Iterable[T]:

    return track(items, description, total, console=err)


def _number(value: float, digits: int) -> str:
    return "" if math.isnan(value) else f"{value:z.{digits}f}"
