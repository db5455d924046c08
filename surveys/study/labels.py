"""Labels that people have already given, in a JSON Lines file or an export, and `forecast`'s use of them."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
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

from articles.files import MB, read_lines, read_text
from articles.headers import HEAD_LINES, find_header
from articles.ingest.tables import JSON_LINES, json_lines
from articles.texts import MAX_SENTENCES, tidy
from hare_core import Build, Document, Model
from hare_core.errors import InputError

_MAX_BYTES = 1000 * MB
_FORMAT = 'Each line needs "id", "sentences" and "readers", each reader with "person" and "labels" (0 or 1).'
_NO = ("", "0")

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
# Python and pandas write a missing number as NaN.
Seconds = Annotated[NonNegativeFloat | None, BeforeValidator(lambda time: time if time == time else None)]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class PersonsLabels(_Record):
    person: Name
    labels: tuple[bool, ...]
    seconds: tuple[Seconds, ...] | None = None


class _Text(_Record):
    id: Name
    title: Annotated[str, BeforeValidator(lambda title: title or "")] = ""
    sentences: tuple[str, ...] = Field(min_length=1, max_length=MAX_SENTENCES)


class LabelledArticle(_Text):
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
    """Of the complete trials that count. Simulated volunteers count only where there is nobody else."""

    class Study(BaseModel):
        articles: dict[str, _Text]

    try:
        texts = Study.model_validate_json(read_text(folder / "study.json", _MAX_BYTES)).articles
    except ValidationError as error:
        raise InputError(f"{folder / 'study.json'}: {_first_fault(error)}. Export again.") from None
    columns = ("trial", "participant", "article_version", "status", "excluded", "simulated")
    trials = [
        row for row in _rows(folder / "trials.csv", columns) if row["status"] == "complete" and row["excluded"] in _NO
    ]
    trials = [row for row in trials if row["simulated"] in _NO] or trials
    labels: dict[str, dict[str, bool]] = defaultdict(dict)
    for row in _rows(folder / "sentences.csv", ("trial", "position", "accepted")):
        if label := row.get("accepted_later") or row["accepted"]:
            labels[row["trial"]][row["position"].removesuffix(".0")] = label not in _NO
    readers = defaultdict(list)
    for row in trials:
        try:
            given = [labels[row["trial"]][str(i)] for i in range(len(texts[row["article_version"]].sentences))]
        except KeyError:
            raise InputError(f"{folder}: trial {row['trial']} lacks a label or its article. Export again.") from None
        readers[row["article_version"]].append(PersonsLabels(person=row["participant"], labels=tuple(given)))
    return [LabelledArticle(**dict(texts[version]), readers=tuple(people)) for version, people in readers.items()]


class KnownLabels:
    """Finds an article by its sentences, so that labels outlast a new id or a mended typo."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._articles = [
            article for path in paths for article in (read_export_labels if path.is_dir() else read_labels_file)(path)
        ]
        self._holding = defaultdict(list)
        for number, article in enumerate(self._articles):
            for key in _positions(article.sentences):
                self._holding[key].append(number)

    def of(self, document: Document) -> dict[str, dict[int, bool]]:
        """By person and position."""
        here = _positions(document.sentences)
        shared = Counter(number for key in here for number in self._holding.get(key, ()))
        alike = [self._articles[number] for number, count in shared.items() if 2 * count > len(here)]
        found: dict[str, dict[int, bool]] = {}
        # One text may have been labelled for several purposes, each under an id of its own.
        for article in [each for each in alike if each.id == document.id] or alike:
            pairs = [(here[key], there) for key, there in _positions(article.sentences).items() if key in here]
            found |= {reader.person: {i: reader.labels[j] for i, j in pairs} for reader in article.readers}
        return found

    def inform(self, build: Build) -> Build:
        """Its models find these labels in `document.reading.others`, less their own reader's."""

        def informed(document: Document, seed: int) -> Model:
            others = {**document.shared(self.of), **document.reading.others}
            return build(document.within(replace(document.reading, others=others)), seed)

        return informed


def _positions(sentences: Sequence[str]) -> dict[tuple[str, int], int]:
    """By a sentence's text, and how often that came before."""
    seen, positions = Counter[str](), {}
    for i, text in enumerate(map(tidy, sentences)):
        positions[text, seen[text]] = i
        seen[text] += 1
    return positions


def _rows(path: Path, needed: Sequence[str]) -> Iterator[dict[str, str]]:
    lines = read_lines(path, _MAX_BYTES, longest=MB)
    head = list(islice(lines, HEAD_LINES))
    header = find_header("".join(head), needed)
    if missing := [name for name in needed if name not in header.columns]:
        raise InputError(f"{path}: has no column {missing[0]}. Export again.")
    body = chain(head[header.lines_above + 1 :], lines)
    try:
        for row in csv.DictReader(body, header.columns, restval="", delimiter=header.delimiter):
            cells = {name: row[name].strip() for name in header.columns}
            # A spreadsheet writes FALSE, and pandas 0.0.
            yield {name: "0" if cell.lower() in ("false", "0.0") else cell for name, cell in cells.items()}
    except csv.Error as error:
        raise InputError(f"{path}: {error}. Export again.") from None


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
    return f"{where}: {fault['msg'].removeprefix('Value error, ')}".removeprefix(": ")
