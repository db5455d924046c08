"""The articles to evaluate on. Embeddings stay on disk until their article's turn, so any number fit."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import articles
from articles.features import content_key
from articles.files import write_whole
from articles.ingest.tables import JSON_LINES, Record, read_records
from articles.prepare.encoder import encode
from articles.texts import MAX_SENTENCES
from hare_core import Document, find_concepts
from hare_core.errors import InputError

MIN_SENTENCES = 10  # as in the paper: fewer do not fall into four concepts


@dataclass(frozen=True)
class Prepared:
    """An article of a study."""

    origin: str
    features: bytes

    def document(self) -> Document:
        return articles.unpack(self.features)


@dataclass(frozen=True)
class Listed:
    """An article of a table. Its embeddings are the rows of `file` from `first_row` on."""

    origin: str
    sentences: Sequence[str]
    language: str
    file: Path
    first_row: int = 0

    def embeddings(self) -> NDArray[np.float64]:
        rows = np.load(self.file, mmap_mode="r")[self.first_row : self.first_row + len(self.sentences)]
        if not np.isfinite(rows).all():
            raise InputError(f"{self.file}: the embeddings of {self.origin} hold NaN or infinity. Mend them.")
        return np.array(rows, dtype=np.float64)

    def document(self) -> Document:
        from articles.prepare.ranking import rank  # a study folder needs no `articles` extra

        embeddings = self.embeddings()
        return Document(embeddings, rank(self.sentences, self.language), find_concepts(embeddings))


Entry = Prepared | Listed


@dataclass(frozen=True)
class Corpus:
    entries: Sequence[Entry]
    too_short: int
    unencoded: Sequence[Listed] = ()


def read_corpus(
    path: Path,
    cache: Path,
    encoder: str = articles.DEFAULT_ENCODER,
    language: str = articles.DEFAULT_LANGUAGE,
) -> Corpus:
    """A study folder, a CSV file or JSON Lines. Embeddings that do not come with it belong in `cache`."""
    if path.is_dir():
        found = articles.load(path, encoder, language)
        prepared = [Prepared(a.name, a.features) for a in found if len(a.sentences) >= MIN_SENTENCES]
        corpus = Corpus(prepared, len(found) - len(prepared))
    elif path.exists():
        corpus = _read_table(path, cache, encoder, language)
    else:
        raise InputError(f"There is no {path}. Give a study folder, a CSV file or a JSON Lines file.")
    if not corpus.entries:
        raise InputError(f"{path}: no article has the {MIN_SENTENCES} sentences that it takes. Add longer ones.")
    return corpus


def store_embeddings(entry: Listed, encoder: str) -> None:
    content = io.BytesIO()
    np.save(content, encode(entry.sentences, encoder))
    write_whole(entry.file, content.getvalue())


def _read_table(path: Path, cache: Path, encoder: str, language: str) -> Corpus:
    texts = [(record.origin, _sentences(record, language)) for record in read_records(path)]
    beside = path.with_suffix(".npy")
    supplied = path.suffix.lower() in JSON_LINES and beside.is_file()
    if supplied:
        listed = list(_rows_of(beside, texts, language))
    else:
        listed = [
            Listed(origin, sentences, language, cache / f"{content_key(sentences, encoder, '')}.npy")
            for origin, sentences in texts
        ]
    entries = [entry for entry in listed if len(entry.sentences) >= MIN_SENTENCES]
    missing = {e.file: e for e in entries if not supplied and _row_count(e.file) != len(e.sentences)}
    return Corpus(entries, len(listed) - len(entries), list(missing.values()))


def _sentences(record: Record, language: str) -> Sequence[str]:
    from articles.ingest.prose import split

    if not (record.sentences or record.text):
        raise InputError(f"{record.origin}: only a link. Fetch it into a study with `hare add`, and give that.")
    sentences = record.sentences or split(record.text, language)
    if len(sentences) > MAX_SENTENCES:
        raise InputError(f"{record.origin}: over the limit of {MAX_SENTENCES:,} sentences. Divide the article.")
    return sentences


def _rows_of(file: Path, texts: Sequence[tuple[str, Sequence[str]]], language: str) -> Iterator[Listed]:
    row = 0
    for origin, sentences in texts:
        yield Listed(origin, sentences, language, file, row)
        row += len(sentences)
    if (found := _row_count(file)) != row:
        holds = "is not a whole matrix of numbers" if found is None else f"has {found:,} rows"
        raise InputError(
            f"{file} {holds}, and the corpus has {row:,} sentences. Save one embedding for each sentence, "
            "in order, with numpy.save; or remove the file to have the sentences encoded."
        )


def _row_count(file: Path) -> int | None:
    """None unless the file is a whole matrix of numbers."""
    try:
        matrix = np.lib.format.open_memmap(file, mode="r")
    except (OSError, ValueError):
        return None
    return len(matrix) if matrix.ndim == 2 and matrix.size and matrix.dtype.kind in "fiu" else None
