"""An export's study.json: each version of the design, and the articles."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from analysis.export.sheets import MAX_BYTES, REMEDY
from articles import read_text
from hare_core.errors import InputError
from surveys.study.design import Analysis, Design
from surveys.study.questions import Choice, Rating


class ArticleText(BaseModel, frozen=True):
    id: str
    title: str
    sentences: list[str]


class ExportedStudy(BaseModel, frozen=True):
    """`versions` are oldest first. `design` is the current one, with the [analysis] that the export applied.

    `declared` is the [analysis] in force at the first real trial, and `variants` has, for each version, the number
    that the export gave each question's wording.
    """

    title: str
    pilot: bool
    design: Design
    versions: dict[str, Design]
    articles: dict[str, ArticleText]
    current_articles: list[str]
    id: str | None = None
    declared: Analysis | None = None
    variants: dict[str, dict[str, int]] = {}
    first_release: bool = False

    @property
    def questions(self) -> list[Rating | Choice]:
        """Every wording of the questions that have a column."""
        return [question for design in (*self.versions.values(), self.design) for question in with_columns(design)]

    def wordings(self, name: str) -> Iterator[tuple[int, Rating | Choice]]:
        """The question as each version asked it, oldest first, with the number of that wording."""
        for version, design in self.versions.items():
            if number := self.variants.get(version, {}).get(name):
                yield from ((number, question) for question in with_columns(design) if question.name == name)


def read_study(path: Path) -> ExportedStudy:
    try:
        study = ExportedStudy.model_validate_json(read_text(path, MAX_BYTES))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"{'.'.join(map(str, fault['loc']))} {fault['msg']}".strip()
        raise InputError(f"{path}: is not the study.json of an export ({cause}). {REMEDY}") from error
    return study.model_copy(update={"first_release": "variants" not in study.model_fields_set})


def with_columns(design: Design) -> tuple[Rating | Choice, ...]:
    """The questions that each have a column of their own."""
    return (*design.ratings, *design.choices)
