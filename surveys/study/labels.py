"""Labels that people have already given, read from a JSON Lines file or an export.

`hare replay` runs models against them, and the `forecast` model learns from those in its arm's `files`.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Self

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

from articles.ingest.tables import JSON_LINES, json_lines
from articles.texts import MAX_SENTENCES, tidy
from hare_core import Build, Document, Model
from hare_core.errors import InputError
from surveys.study.export_reader import ExportReader

_FORMAT = 'Each line needs "id", "sentences" and "readers", each reader with "person" and "labels" (0 or 1).'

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
    if path.suffix.lower() not in JSON_LINES:
        raise InputError(f"{path}: is neither an export's folder nor a .jsonl file of people's labels.")
    found: dict[str, LabelledArticle] = {}
    for row in json_lines(path):
        if isinstance(row, InputError):
            raise row
        origin, fields = row
        try:
            article = LabelledArticle.model_validate(fields)
        except ValidationError as error:
            raise InputError(f"{origin}: {_first_fault(error)}. {_FORMAT}") from None
        if found.setdefault(article.id, article) is not article:
            raise InputError(f"{origin}: the id {article.id!r} is there twice. Put an article's readers on one line.")
    if not any(article.readers for article in found.values()):
        raise InputError(f"{path}: holds nobody's labels. {_FORMAT}")
    return list(found.values())


def read_export_labels(folder: Path) -> list[LabelledArticle]:
    """The labels of an export's complete, counted trials. Simulated ones are used only if there are no others."""
    export = ExportReader(folder)
    trials, labels = export.trials, export.sentences_by_trial("label")
    usable = [
        index for index, status in enumerate(trials["status"]) if status == "complete" and export.is_counted(index)
    ]
    real = [index for index in usable if trials["simulated"][index] != 1]
    readers = defaultdict(list)
    for index in real or usable:
        given = labels[index].tolist()
        if any(map(math.isnan, given)):
            raise InputError(f"{folder}: trial {trials['trial'][index]} is complete, yet lacks a label. Export again.")
        reader = PersonsLabels(person=trials["participant"][index], labels=tuple(map(bool, given)))
        readers[trials["article_version"][index]].append(reader)
    articles = export.study.articles
    return [LabelledArticle(**dict(articles[version]), readers=tuple(people)) for version, people in readers.items()]


class KnownLabels:
    """The labels in some files and exports.

    An article is looked up by its sentences, not its id, so that its labels survive a new id or a mended typo.
    """

    def __init__(self, paths: Iterable[Path]) -> None:
        self._articles = [
            article for path in paths for article in (read_export_labels if path.is_dir() else read_labels_file)(path)
        ]
        self._articles_with_sentence = defaultdict(list)
        for number, article in enumerate(self._articles):
            for key in _positions(article.sentences):
                self._articles_with_sentence[key].append(number)

    def of(self, document: Document) -> dict[str, dict[int, bool]]:
        """The labels of the articles that have over half of this document's sentences, by person and position."""
        here = _positions(document.sentences)
        shared = Counter(number for key in here for number in self._articles_with_sentence.get(key, ()))
        alike = [self._articles[number] for number, count in shared.items() if 2 * count > len(here)]
        found: dict[str, dict[int, bool]] = {}
        # One text may have been labelled for several purposes, each under an id of its own.
        for article in [each for each in alike if each.id == document.id] or alike:
            pairs = [(here[key], there) for key, there in _positions(article.sentences).items() if key in here]
            found |= {reader.person: {i: reader.labels[j] for i, j in pairs} for reader in article.readers}
        return found

    def inform(self, build: Build) -> Build:
        """A builder like `build`, whose models find other people's labels in `document.reading.others`."""

        def informed(document: Document, seed: int) -> Model:
            others = {**document.shared(self.of), **document.reading.others}
            return build(document.within(replace(document.reading, others=others)), seed)

        return informed


def _positions(sentences: Sequence[str]) -> dict[tuple[str, int], int]:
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
