"""The articles to evaluate on. Embeddings stay on disk until their article's turn, so any number fit."""

import gc
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

import articles
from articles.features import content_key
from articles.files import write_atomically
from articles.ingest.tables import JSON_LINES, Record, read_records
from articles.prepare.encoder import encode, load_encoder
from articles.texts import MAX_SENTENCES
from hare_core import Document
from hare_core.document import SUMMARIZERS, Floats, read_only
from hare_core.errors import InputError
from surveys.study.design import Design

MIN_SENTENCES = 10  # as in the paper: a shorter article cannot be clustered into four concepts


@dataclass(frozen=True)
class FileArticle:
    """An article from a CSV or JSON Lines file. Its embeddings are the rows of `file` from `first_row` on."""

    name: str  # its file and line, for messages
    id: str
    title: str
    sentences: Sequence[str]
    language: str
    file: Path
    first_row: int = 0

    def embeddings(self) -> NDArray[np.float64]:
        rows = np.load(self.file, mmap_mode="r")[self.first_row : self.first_row + len(self.sentences)]
        if not np.isfinite(rows).all():
            raise InputError(f"{self.file}: the embeddings of {self.name} hold NaN or infinity. Mend them.")
        return np.array(rows, dtype=np.float64)

    def document(self) -> Document:
        """The article's document. Its concepts and rankings are computed when a model first asks for them."""
        document = Document(self.embeddings(), sentences=self.sentences, title=self.title, id=self.id)
        document.rankings = _RankingsOnDemand(self.sentences, self.language)
        return document


class _RankingsOnDemand(Mapping[str, Floats]):
    """Each summarizer's scores, computed on first use. With their default parameters, the models use only one."""

    def __init__(self, sentences: Sequence[str], language: str) -> None:
        self._sentences, self._language = sentences, language
        self._computed: dict[str, Floats] = {}

    def __getitem__(self, summarizer: str) -> Floats:
        # Imported late, so that evaluating on a study folder works without the `articles` extra.
        from articles.prepare.ranking import rank

        if summarizer not in self._computed and summarizer in SUMMARIZERS:
            self._computed[summarizer] = read_only(rank(self._sentences, self._language, [summarizer])[summarizer])
        return self._computed[summarizer]

    def __iter__(self) -> Iterator[str]:
        return iter(SUMMARIZERS)

    def __len__(self) -> int:
        return len(SUMMARIZERS)


def import_feature_libraries() -> None:
    """Import what a `FileArticle`'s concepts and rankings need, so that forked workers do not each import it."""
    gc.disable()  # it would waste time looking through objects that are never freed
    try:
        import_module("articles.prepare.ranking")
        import_module("sklearn.cluster")
    finally:
        gc.freeze()
        gc.enable()


Entry = articles.Article | FileArticle


@dataclass(frozen=True)
class Encoding:
    """How articles that come without embeddings get them, and where those are kept."""

    cache: Path = Path(".hare_cache")
    encoder: str = articles.DEFAULT_ENCODER
    language: str = articles.DEFAULT_LANGUAGE

    @classmethod
    def of(cls, design: Design | None, cache: Path) -> Self:
        return cls(cache, design.encoder, design.language) if design else cls(cache)


@dataclass(frozen=True)
class Corpus:
    """The articles, the number left out for being too short, and those whose embeddings are not in the cache yet."""

    entries: Sequence[Entry]
    too_short: int = 0
    unencoded: Sequence[FileArticle] = ()


def read_corpus(path: Path, encoding: Encoding) -> Corpus:
    """The articles of a study folder, a CSV file or a JSON Lines file."""
    if path.is_dir():
        found = articles.load(path, encoding.encoder, encoding.language)
        long_enough = [article for article in found if len(article.sentences) >= MIN_SENTENCES]
        corpus = Corpus(long_enough, len(found) - len(long_enough))
    elif path.exists():
        records = [
            replace(each, sentences=_sentences(each, encoding.language))
            for each in read_records(path, encoding.language)
        ]
        corpus = with_embeddings(path, records, encoding, MIN_SENTENCES)
    else:
        raise InputError(f"There is no {path}. Give a study folder, a CSV file or a JSON Lines file.")
    if not corpus.entries:
        raise InputError(f"{path}: no article has the {MIN_SENTENCES} sentences that it takes. Add longer ones.")
    return corpus


def with_embeddings(path: Path, records: Sequence[Record], encoding: Encoding, fewest: int = 1) -> Corpus:
    """The articles of the file at `path`, with the embeddings in the .npy beside it, or else in the cache."""
    beside = path.with_suffix(".npy")
    supplied = path.suffix.lower() in JSON_LINES and beside.is_file()
    entries, row = [], 0
    for each in records:
        if len(each.sentences) >= fewest:
            file = beside if supplied else encoding.cache / f"{content_key(each.sentences, encoding.encoder, '')}.npy"
            text = each.id or Path(each.origin).name, each.title, each.sentences, encoding.language
            entries.append(FileArticle(each.origin, *text, file, row if supplied else 0))
        row += len(each.sentences)
    if supplied and (found := _row_count(beside)) != row:
        holds = "is not a whole matrix of numbers" if found is None else f"has {found:,} rows"
        raise InputError(
            f"{beside} {holds}, and the corpus has {row:,} sentences. Save one embedding for each sentence, "
            "in order, with numpy.save; or remove the file to have the sentences encoded."
        )
    missing = {e.file: e for e in entries if not supplied and _row_count(e.file) != len(e.sentences)}
    return Corpus(entries, len(records) - len(entries), list(missing.values()))


def store_embeddings(entries: Iterable[FileArticle], encoder: str) -> None:
    """Encode the articles into the cache. Each is saved at once, so that an interrupted run can resume."""
    for entry in entries:
        content = io.BytesIO()
        np.save(content, encode(entry.sentences, encoder))
        write_atomically(entry.file, content.getvalue())
    load_encoder.cache_clear()  # frees the encoder's memory for the simulation


def _sentences(record: Record, language: str) -> tuple[str, ...]:
    from articles.ingest.prose import split

    if not (record.sentences or record.text):
        raise InputError(f"{record.origin}: only a link. Fetch it into a study with `hare add`, and give that.")
    sentences = record.sentences or split(record.text, language)
    if len(sentences) > MAX_SENTENCES:
        raise InputError(f"{record.origin}: over the limit of {MAX_SENTENCES:,} sentences. Divide the article.")
    return tuple(sentences)


def _row_count(file: Path) -> int | None:
    """The number of rows in a .npy file, or None unless it holds an undamaged matrix of numbers."""
    try:
        matrix = np.lib.format.open_memmap(file, mode="r")
    except Exception:  # numpy lets through whatever parsing a damaged header raises
        return None
    return len(matrix) if matrix.ndim == 2 and matrix.size and matrix.dtype.kind in "fiu" else None
