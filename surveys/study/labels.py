"""Labels that people have already given, read from a JSON Lines file or an export.

`hare replay` runs models against them, and the `forecast` model learns from those in its arm's `files`.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    StringConstraints,
    ValidationError,
    model_validator,
)

from articles.features import unpack
from articles.files import read_bytes
from articles.ingest.tables import JSON_LINES, json_lines
from articles.texts import MAX_SENTENCES, tidy
from hare_core import Build, Document, Model
from hare_core.document import Floats
from hare_core.errors import InputError
from surveys.study.export_csv import MAX_BYTES
from surveys.study.export_reader import ExportReader

_FORMAT = 'Each line needs "id", "sentences" and "readers", each reader with "person" and "labels" (0 or 1).'

_Positions = dict[tuple[str, int], int]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
# Python and pandas write a missing number as NaN.
Seconds = Annotated[NonNegativeFloat | None, BeforeValidator(lambda time: time if time == time else None)]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class PersonsLabels(_Record):
    """Whether one person wanted each sentence of an article and, if it is known, how long they took over each."""

    person: Name
    labels: tuple[bool, ...]
    seconds: tuple[Seconds, ...] | None = None
    simulated: bool = False  # set in a rehearsal's labels.jsonl


class LabelledArticle(_Record):
    """One line of a labels file."""

    id: Name
    title: Annotated[str, BeforeValidator(lambda title: title or "")] = ""
    sentences: tuple[str, ...] = Field(min_length=1, max_length=MAX_SENTENCES)
    readers: tuple[PersonsLabels, ...]

    @model_validator(mode="after")
    def _one_label_each(self) -> Self:
        for reader in self.readers:
            for name, values in (("labels", reader.labels), ("seconds", reader.seconds)):
                if values is not None and len(values) != len(self.sentences):
                    raise ValueError(f"{reader.person} has {len(values)} {name} for {len(self.sentences)} sentences")
        for person, count in Counter(reader.person for reader in self.readers).most_common(1):
            if count > 1:
                raise ValueError(f"{person} is among the readers twice")
        return self


def read_labels_file(path: Path) -> list[LabelledArticle]:
    """The articles of a JSON Lines file, in its order."""
    articles = _read_articles(path)
    if not any(article.readers for article in articles):
        raise InputError(f"{path}: holds nobody's labels. {_FORMAT}")
    return articles


def embeddings_file(path: Path) -> Path | None:
    """Where a labels file's embeddings would be, with a row for each sentence. None if it is no labels file."""
    return path.with_suffix(".npy") if path.suffix.lower() in JSON_LINES else None


def _read_articles(path: Path) -> list[LabelledArticle]:
    if path.suffix.lower() not in JSON_LINES:
        raise InputError(f"{path}: is neither an export's folder nor a .jsonl file of people's labels.")
    found: dict[str, LabelledArticle] = {}
    for row in json_lines(path):
        if isinstance(row, InputError):
            raise row
        origin, fields = row
        if "lengths" in fields and "sentences" not in fields:
            raise InputError(
                f"{path}: was exported with --no-texts, and models need the texts. Export again without it."
            )
        try:
            article = LabelledArticle.model_validate(fields)
        except ValidationError as error:
            raise InputError(f"{origin}: {_first_fault(error)}. {_FORMAT}") from None
        if found.setdefault(article.id, article) is not article:
            raise InputError(f"{origin}: the id {article.id!r} is there twice. Put an article's readers on one line.")
    return list(found.values())


def read_export_labels(folder: Path) -> dict[str, LabelledArticle]:
    """The labels of an export's complete, counted trials, by article version. Simulated ones are a last resort."""
    export = ExportReader(folder)
    export.study.require_texts(folder)
    trials, labels = export.trials, export.sentences_by_trial("label")
    usable = export.labelled_trials()
    real = [index for index in usable if trials["simulated"][index] != 1]
    readers = defaultdict(list)
    for index in real or usable:
        given = labels[index].tolist()
        if any(map(math.isnan, given)):
            raise InputError(f"{folder}: trial {trials['trial'][index]} is complete, yet lacks a label. Export again.")
        reader = PersonsLabels(person=trials["participant"][index], labels=tuple(map(bool, given)))
        readers[trials["article_version"][index]].append(reader)
    articles = export.study.articles
    return {
        version: LabelledArticle(**dict(articles[version]), readers=tuple(people))
        for version, people in readers.items()
    }


class _LabelsSource(NamedTuple):
    """The articles of one file or export, and a function that reads their embeddings, which few callers need."""

    articles: list[LabelledArticle]
    embeddings: Callable[[], Iterator[Floats]]


def _read_source(path: Path) -> _LabelsSource:
    if not path.is_dir():
        articles = _read_articles(path)
        return _LabelsSource(articles, partial(_embeddings_beside, path, articles))
    by_version = read_export_labels(path)
    return _LabelsSource(list(by_version.values()), partial(_embeddings_in_export, path, by_version))


def _embeddings_in_export(folder: Path, articles: dict[str, LabelledArticle]) -> Iterator[Floats]:
    for version, article in articles.items():
        path = folder / "features" / f"{version}.npz"
        yield unpack(read_bytes(path, MAX_BYTES)).embeddings if path.is_file() else _no_embeddings(article)


def _embeddings_beside(labels_file: Path, articles: list[LabelledArticle]) -> Iterator[Floats]:
    if not ((path := embeddings_file(labels_file)) and path.is_file()):
        return map(_no_embeddings, articles)
    try:
        rows = np.load(path, allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path}: is not an array saved by numpy ({error}). Mend or remove it.") from None
    lengths = [len(article.sentences) for article in articles]
    if rows.ndim != 2 or len(rows) != sum(lengths):
        raise InputError(f"{path}: needs a row for each of the {sum(lengths)} sentences of {labels_file.name}.")
    return iter(np.split(rows, np.cumsum(lengths))[:-1])


def _no_embeddings(article: LabelledArticle) -> Floats:
    return np.zeros((len(article.sentences), 1))


class KnownLabels:
    """The labels in some files and exports.

    An article is looked up by its sentences, not its id, so that its labels survive a new id or a mended typo.
    """

    def __init__(self, paths: Iterable[Path]) -> None:
        self._sources = [_read_source(path) for path in paths]
        self._articles = [article for source in self._sources for article in source.articles]
        self._articles_with_sentence = defaultdict(list)
        for number, article in enumerate(self._articles):
            for key in _positions(article.sentences):
                self._articles_with_sentence[key].append(number)

    def of(self, document: Document) -> dict[str, dict[int, bool]]:
        """The labels of the articles that have over half of this document's sentences, by person and position."""
        here = _positions(document.sentences)
        alike = self._alike(here)
        found: dict[str, dict[int, bool]] = {}
        # One text may have been labelled for several purposes, each under an id of its own.
        for article in [each for each in alike if each.id == document.id] or alike:
            pairs = _shared_positions(here, article)
            found |= {reader.person: {i: reader.labels[j] for i, j in pairs} for reader in article.readers}
        return found

    def holds(self, article_id: str, sentences: Sequence[str], person: str, labels: Sequence[bool]) -> bool:
        """Whether this very reading is among the labels: the same text and person, with the same id or labels."""
        here = _positions(sentences)
        return any(
            article.id == article_id or all(labels[i] == reader.labels[j] for i, j in _shared_positions(here, article))
            for article in self._alike(here)
            for reader in article.readers
            if reader.person == person
        )

    def documents(self) -> Iterator[tuple[Document, dict[str, tuple[bool, ...]]]]:
        """Each article that has readers, with its labels by person. Embeddings that are not known are zeros."""
        for source in self._sources:
            for article, embeddings in zip(source.articles, source.embeddings(), strict=True):
                if article.readers:
                    document = Document(embeddings, sentences=article.sentences, id=article.id)
                    yield document, {reader.person: reader.labels for reader in article.readers}

    def inform(self, build: Build) -> Build:
        """A builder like `build`, whose models find other people's labels in `document.reading.others`."""

        def informed(document: Document, seed: int) -> Model:
            others = {**document.shared(self.of), **document.reading.others}
            return build(document.within(replace(document.reading, others=others)), seed)

        return informed

    def _alike(self, positions: _Positions) -> list[LabelledArticle]:
        """The articles that have over half of these sentences."""
        shared = Counter(number for key in positions for number in self._articles_with_sentence.get(key, ()))
        return [self._articles[number] for number, count in shared.items() if 2 * count > len(positions)]


def _shared_positions(here: _Positions, article: LabelledArticle) -> list[tuple[int, int]]:
    """For each sentence that both have, its position here and its position in the article."""
    return [(here[key], there) for key, there in _positions(article.sentences).items() if key in here]


def _positions(sentences: Sequence[str]) -> _Positions:
    """Each sentence's position, keyed by its text and by how many times the same text came before it."""
    seen, positions = Counter[str](), {}
    for i, text in enumerate(map(tidy, sentences)):
        positions[text, seen[text]] = i
        seen[text] += 1
    return positions


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
    return f"{where}: {fault['msg'].removeprefix('Value error, ')}".removeprefix(": ")
