"""`hare add`: articles from addresses, files and folders."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import Progress, track

from articles import DEFAULT_ENCODER, DEFAULT_LANGUAGE
from articles.folder import read_texts
from articles.ingest.flags import flags
from articles.ingest.sources import read_sources
from articles.ingest.text_folder import TextFolder
from articles.prepare.encoder import load_encoder, locate
from articles.prepare.prepared import Prepared
from articles.texts import Text
from bot.settings import load_settings
from bot.terminal import complain, err, say, table
from hare_core.errors import InputError
from surveys.study.file import read_design

_HOW_TO_RESUME = "The texts are saved. Run `hare add` with no source to finish."


def add(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE]...",
            help="Web addresses; .html, .txt, .md, .csv and .jsonl files; lists of links; folders of these.",
            show_default=False,
        ),
    ] = None,
    timeout: Annotated[float, typer.Option(min=0.1, help="Seconds to wait for one page.")] = 20,
) -> None:
    """Add articles to the study. With no source, prepare the texts that were edited."""
    study = load_settings().study
    design = read_design(study)
    if design.language != DEFAULT_LANGUAGE and design.encoder == DEFAULT_ENCODER:
        say("The default encoder knows only English. Set `encoder` in study.toml to a multilingual one.", "yellow")

    added, failures = _add_sources(sources, study, design.language, timeout) if sources else (set(), [])
    for failure in failures:
        complain(failure)
    texts, problems = read_texts(study, design.language)
    prepared = Prepared(study, design.encoder, design.language)
    if unprepared := prepared.missing_features(texts):
        problems += _prepare(prepared, unprepared)
    if not problems:
        prepared.keep_only(texts)

    states = {text.id: "updated" for text in unprepared} | dict.fromkeys(added, "new")
    states |= {text.id: "not prepared" for text in prepared.missing_features(unprepared)}
    rows = [(t.path.stem, t.title, len(t.sentences), states.get(t.id, ""), "; ".join(flags(t))) for t in texts]
    if rows:
        table(f"Articles in {study / 'texts'}", ("Name", "Title", "Sentences", "State", "Flags"), rows)
    for problem in problems:
        complain(problem)
    if any(flagged for *_, flagged in rows):
        say(
            "Read the flagged texts before volunteers do. To put in a line left out, delete its #. Then run `hare add`."
        )
    if sources:
        say(f"Added: {len(added)}. Not added: {len(failures)}{', for the reasons above' if failures else ''}.")
    elif not problems:
        say("Every article is prepared." if rows else "No articles yet. Add some: hare add URL_OR_FILE")
    if failures or problems:
        raise typer.Exit(1)


def _add_sources(
    sources: Sequence[str], study: Path, language: str, timeout: float
) -> tuple[set[str], list[InputError]]:
    """Save the sources as texts in the study. Returns the ids that were added, and the errors of the others."""
    with Progress(console=err, transient=True) as bar:
        task = bar.add_task("Reading", total=None)
        found = read_sources(sources, study, language, timeout, lambda n, of: bar.update(task, completed=n, total=of))
    return TextFolder(study).add_all(found)


def _prepare(prepared: Prepared, texts: Sequence[Text]) -> list[str]:
    """Compute the texts' features. Returns the problems that prevented it, if any."""
    say(f"Loading {prepared.encoder} (downloaded on first use)…")
    try:
        load_encoder(locate(prepared.study, prepared.encoder))  # First, because a download draws its own progress bar.
        list(track(prepared.prepare(texts), "Preparing", total=len(texts), console=err))
    except InputError as error:
        return [*error.problems, _HOW_TO_RESUME]
    except KeyboardInterrupt:
        complain(f"Stopped. {_HOW_TO_RESUME}")
        raise
    return []
