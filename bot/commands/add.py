"""`hare add`: articles from addresses, files and folders."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import Progress

from articles import DEFAULT_ENCODER, DEFAULT_LANGUAGE
from articles.folder import read_texts
from articles.ingest.flags import flags
from articles.ingest.shelf import Shelf
from articles.ingest.sources import gather
from articles.prepare import refresh
from articles.prepare.encoder import load_encoder, locate
from articles.texts import Text
from bot.settings import load_settings
from bot.terminal import complain, err, say, table
from hare_core.errors import InputError
from surveys.study.file import read_design

_RESUME = "The texts are saved. Run `hare add` with no source to finish."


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
    encoder, language = design.encoder, design.language
    if language != DEFAULT_LANGUAGE and encoder == DEFAULT_ENCODER:
        say(
            "The default encoder knows only English. Set `encoder` in study.toml to a multilingual one.",
            "yellow",
        )

    added, failures = _take_in(sources, study, language, timeout) if sources else (set(), 0)
    texts, problems = read_texts(study)
    waiting = refresh.stale(study, texts, encoder, language)
    try:
        _prepare(study, waiting, encoder, language)
    except InputError as error:
        problems += [*error.problems, _RESUME]
    except KeyboardInterrupt:
        complain(f"Stopped. {_RESUME}")
        raise
    if not problems:
        refresh.prune(study, texts, encoder, language)

    was_stale = {text.id for text in waiting}
    states = {name: "new" if name in added else "updated" for name in was_stale | added}
    states |= {text.id: "not prepared" for text in refresh.stale(study, waiting, encoder, language)}
    rows = [(t.path.stem, t.title, len(t.sentences), states.get(t.id, ""), "; ".join(flags(t))) for t in texts]
    if rows:
        table(f"Articles in {study / 'texts'}", ("Name", "Title", "Sentences", "State", "Flags"), rows)
    for problem in problems:
        complain(problem)
    if any(row[-1] for row in rows):
        say("Read the flagged texts before volunteers do. After an edit, run `hare add` again.")
    if sources:
        say(f"Added: {len(added)}. Not added: {failures}{', for the reasons above' if failures else ''}.")
    elif not problems:
        say("Every article is prepared." if rows else "No articles yet. Add some: hare add URL_OR_FILE")
    if failures or problems:
        raise typer.Exit(1)


def _take_in(sources: Sequence[str], study: Path, language: str, timeout: float) -> tuple[set[str], int]:
    """Write the new texts. Returns their ids, and how many failed."""

    with _progress_bar() as bar:
        task = bar.add_task("Reading", total=None)
        found = gather(sources, study, language, timeout, lambda n, of: bar.update(task, completed=n, total=of))
    shelf, added = Shelf(study), set()
    for draft in found:
        try:
            if isinstance(draft, InputError):
                raise draft
            added.add(shelf.add(draft).id)
        except InputError as error:
            complain(error)
    return added, len(found) - len(added)


def _prepare(study: Path, texts: Sequence[Text], encoder: str, language: str) -> None:

    if not texts:
        return
    say(f"Loading {encoder} (downloaded on first use)…")
    load_encoder(locate(study, encoder))
    with _progress_bar(transient=False) as bar:
        for text in bar.track(texts, description="Preparing"):
            refresh.prepare(study, text, encoder, language)


def _progress_bar(transient: bool = True) -> Progress:

    return Progress(console=err, transient=transient)
