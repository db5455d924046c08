"""Loads a study folder's articles: the sentences from texts/, and their features from prepared/."""

import io
import shutil
import zipfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from articles import texts
from articles.attribution import Attribution
from articles.features import DEFAULT_ENCODER, DEFAULT_LANGUAGE, content_key, unpack
from articles.texts import Text
from hare_core import Document
from hare_core.errors import InputError

SAMPLE = Path(__file__).with_name("sample")


@dataclass(frozen=True)
class Article:
    """An article that is ready for a study. `name` is its file's stem, and `features` the bytes of its .npz file.

    Readers never see `attribution`, so a change to it does not make a new version of the article.
    """

    id: str
    name: str
    title: str
    sentences: tuple[str, ...]
    features: bytes = field(repr=False)
    attribution: Attribution = field(default_factory=Attribution)

    @cached_property
    def lengths(self) -> tuple[int, ...]:
        return tuple(map(len, self.sentences))

    def document(self) -> Document:
        """The article as models see it."""
        return unpack(self.features, self.sentences, self.title, self.id)


def load(folder: Path, encoder: str = DEFAULT_ENCODER, language: str = DEFAULT_LANGUAGE) -> list[Article]:
    """Returns every article, sorted by id. Raises InputError with every text that is invalid or not prepared."""
    found, problems = read_texts(folder, language)
    articles = []
    for text in found:
        if features := read_features(features_path(folder, text, encoder, language)):
            articles.append(Article(text.id, text.path.stem, text.title, text.sentences, features, text.attribution))
        else:
            problems.append(
                f"{text.path}: not prepared since its sentences, the encoder or the language changed. Run `hare add`."
            )
    if problems:
        raise InputError(*problems)
    return articles


def read_texts(folder: Path, language: str | None = None) -> tuple[list[Text], list[str]]:
    """Returns the valid files in texts/, sorted by id, and a message for each problem in the others."""
    by_id: dict[str, Text] = {}
    problems: list[str] = []
    for path in sorted((folder / "texts").glob("*")):
        if path.suffix.lower() != ".txt" or is_hidden(path):
            continue
        try:
            text = texts.read(path, language)
        except InputError as error:
            problems += error.problems
            continue
        if (first := by_id.setdefault(text.id, text)) is not text:
            problems.append(
                f"{path}: the id {text.id!r} is also that of {first.path.name}. "
                "Delete the copy, or give a new article an id of its own."
            )
    return [by_id[key] for key in sorted(by_id)], problems


def is_hidden(path: Path) -> bool:
    """Whether this is something that an editor, Word or macOS leaves beside the user's files."""
    return path.name.startswith((".", "~$", "__MACOSX"))


def features_path(folder: Path, text: Text, encoder: str, language: str) -> Path:
    return folder / "prepared" / f"{content_key(text.sentences, encoder, language)}.npz"


def read_features(path: Path) -> bytes | None:
    """Returns the file's bytes, or None if it is missing or damaged, and so must be prepared again."""
    try:
        features = path.read_bytes()
        with zipfile.ZipFile(io.BytesIO(features)) as archive:
            return None if archive.testzip() else features
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None


def copy_sample(folder: Path) -> None:
    """Put the sample articles in a study folder, leaving any file that is already there."""
    for source in SAMPLE.glob("*/*"):
        target = folder / source.relative_to(SAMPLE)
        target.parent.mkdir(parents=True, exist_ok=True)
        if not target.exists():
            shutil.copyfile(source, target)


def is_sample(article: Article) -> bool:
    """Whether this is one of the sample articles, edited or not."""
    path = SAMPLE / "texts" / f"{article.id}.txt"
    return path.is_file() and not set(texts.read(path).sentences).isdisjoint(article.sentences)
