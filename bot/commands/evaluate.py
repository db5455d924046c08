"""`hare evaluate` and `hare replay`: trying models without spending volunteers."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from bot.commands.options import From, Out, Pilot, selected_export

if TYPE_CHECKING:
    import pandas as pd

    from analysis.evaluation.candidates import Candidate
    from analysis.evaluation.corpus import Corpus
    from analysis.export.folder import Export
    from surveys.study.design import Design

T = TypeVar("T")
MAX_READERS = 10_000

Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        metavar="MODEL",
        help='One more model: lookahead, "lr(epsilon=0.2)" or my_models.py:MyModel. May be repeated.',
    ),
]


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
    import articles
    from analysis.evaluation import candidates, figures
    from analysis.evaluation.corpus import MIN_SENTENCES, read_corpus
    from analysis.evaluation.simulation import simulate, summarize
    from analysis.figures import style
    from analysis.report.tables import Table
    from articles.prepare.encoder import locate
    from bot.settings import load_settings
    from bot.terminal import say, table
    from hare_core import READERS
    from hare_core.errors import InputError, suggestion
    from surveys.study.file import read_design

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


def replay(
    source: From = None,
    pilot: Pilot = False,
    model: Models = None,
    out: Out = Path("replay"),
) -> None:
    """Run any model against the labels that people gave in this study."""
    import pandas as pd

    from analysis.evaluation import figures
    from analysis.evaluation import replay as replaying
    from analysis.figures import style
    from analysis.report.tables import Table
    from bot.terminal import say, table
    from hare_core.errors import InputError

    with selected_export(source, pilot) as export:
        chosen = _replayable(export, model or [])
        _warn_of_faults(chosen)
        trials = replaying.labelled_trials(export)
        if not trials:
            hint = "Run `hare rehearse`" if export.study["pilot"] else "For pilots and rehearsals, add --pilot"
            raise InputError(f"There is no complete trial to replay yet. {hint}.")
        out.mkdir(parents=True, exist_ok=True)
        running = _track(replaying.replay(export, trials, chosen), len(trials), "Replaying")
        replayed = pd.DataFrame([row for rows in running for row in rows])
    summary = replaying.summarize(replayed)

    if export.mark:
        say(export.mark, "bold red")
    for measure, rows in summary.groupby("measure", sort=False):
        digits = 1 if measure == "percent_read" else 2
        lower, upper = (rows[rows["bound"] == bound].to_dict("records") for bound in replaying.BOUNDS)
        table(
            str(measure),
            ["model", "n", "lower", "90% interval", "upper", "90% interval"],
            [
                [low["model"], low["n"], *_estimate(low, digits), *_estimate(high, digits)]
                for low, high in zip(lower, upper, strict=True)
            ],
        )
    Table("replay", "Replayed models: each bound, with its 90% interval.", summary, export.mark).save(out)
    replaying.save_trials(replayed, export.mark, out / "replayed_trials.csv")
    style.save(figures.replayed(summary, export.mark), out, "replay")
    open_ended = sum(trial.most > trial.n_read for trial in trials)
    say(
        f"In {open_ended:,} of the {len(trials):,} complete trials the model ran out of sentences and the "
        "person might have read more, hence the two bounds. Replay assumes that labels and stopping would "
        "have been the same in another context."
    )
    say(f"Wrote {out / 'replay.csv'} and the figure beside it.")


def _design_if_any(study: Path) -> "Design | None":
    from surveys.study.file import read_design

    return read_design(study) if (study / "study.toml").is_file() else None


def _replayable(export: "Export", typed: Sequence[str]) -> list["Candidate"]:
    """The export's arms, the other built-in models, and those asked for."""
    from analysis.evaluation.candidates import candidate, merged, parse
    from bot.settings import load_settings
    from bot.terminal import complain, say
    from hare_core import MODELS

    study = load_settings().study
    # An export may come from anyone, so it cannot name code to run: only the study at hand can.
    has_plugins = any(":" in arm["model"] for arm in export.design["arms"])
    design = _design_if_any(study) if has_plugins else None
    known = {*MODELS, *(arm.model for arm in (design.arms if design else []))}
    arms, versions = [], export.study["versions"].values()
    for arm in export.design["arms"]:
        if arm["model"] in known:
            arms.append(candidate(arm["model"], arm["parameters"], study, arm["name"]))
            if any(old["name"] == arm["name"] and old != arm for v in versions for old in v["arms"]):
                say(f"{arm['name']} was edited in mid-study, and is replayed as it is now: {arm['parameters']}.")
        elif not any(arm["model"].rpartition(":")[2] in text for text in typed):
            complain(
                f"The arm {arm['name']} is left out, as an export holds no code. "
                f"Set HARE_STUDY to its study, or add --model {arm['model']}."
            )
    others = [candidate(name, {}) for name in MODELS if all(arm.model != name for arm in arms)]
    return merged(arms, [*others, *(parse(text, study) for text in typed)])


def _warn_of_faults(candidates: Iterable["Candidate"]) -> None:
    """A model that is not yet fit for a study may still be worth a trial."""
    from bot.terminal import complain
    from hare_core import check_model

    for candidate in candidates:
        for fault in check_model(candidate.load(), candidate.parameters) if candidate.is_plugin else []:
            complain(f"Warning: {fault}")


def _encode(corpus: "Corpus", encoder: str, cache: Path) -> None:
    from analysis.evaluation.corpus import store_embeddings
    from articles.prepare.encoder import load_encoder
    from bot.terminal import say

    if not corpus.unencoded:
        return
    say(f"Articles to encode: {len(corpus.unencoded):,}. They are kept in {cache}, so a stopped run resumes.")
    for entry in _track(corpus.unencoded, len(corpus.unencoded), "Encoding"):
        store_embeddings(entry, encoder)
    load_encoder.cache_clear()  # the simulation's processes need the memory


def _show_grids(results: "pd.DataFrame", caption: str, out: Path) -> None:
    from analysis.evaluation import figures
    from analysis.evaluation.tables import GRID_TABLES, crosswise, grid_rows
    from analysis.figures import style
    from analysis.report.tables import Table
    from bot.terminal import table

    for grid in GRID_TABLES:
        Table(grid.name, caption, grid_rows(results, *grid.models).round(6), mark="").save(out)
        for model in grid.models:
            table(f"{grid.title}: {model}", *crosswise(results, model))
    style.save(figures.thresholds(results), out, "figure_3")


def _track(items: Iterable[T], total: int, description: str) -> Iterable[T]:
    from rich.progress import track

    from bot.terminal import err

    return track(items, description, total, console=err)


def _estimate(row: Mapping[Hashable, float], digits: int) -> tuple[str, str]:
    mean, low, high = (_number(row[column], digits) for column in ("mean", "low", "high"))
    return mean, f"{low} to {high}" if low else ""


def _number(value: float, digits: int) -> str:
    return "" if math.isnan(value) else f"{value:z.{digits}f}"
