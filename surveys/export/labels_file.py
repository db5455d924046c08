"""labels.jsonl: the labels of the counted trials, a line for each article. surveys/study/labels.py reads the format.

Trials arrive person by person, but the file is arranged by article. So that a large study takes little memory, each
reader's labels wait in a temporary file, and only their places in it are kept.
"""

import json
from array import array
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from articles import Article
from surveys.conversation.screens import ACCEPT
from surveys.export.agreement import AcceptCounts
from surveys.export.study_json import ExportedVersions
from surveys.store.records import Answer

# An article's id and sentences. A new title, credit or encoder does not change what the labels mean.
_TextKey = tuple[str, tuple[str, ...]]


class _Readers:
    """The readers of one text: where each one's labels are in the temporary file, and how many accepted what."""

    def __init__(self, n_sentences: int) -> None:
        self.offsets = array("q")
        self.accepts = [0] * n_sentences


class LabelsFile:
    """Collects labels, and writes them. Simulated volunteers' labels are used only if there are no people's."""

    def __init__(self, temporary_file: IO[bytes]) -> None:
        self._waiting = temporary_file
        self._of_people: dict[_TextKey, _Readers] = {}
        self._simulated: dict[_TextKey, _Readers] = {}

    @property
    def is_simulated(self) -> bool:
        return bool(self._simulated) and not self._of_people

    @property
    def _texts(self) -> dict[_TextKey, _Readers]:
        return self._of_people or self._simulated

    def add(self, article: Article, participant: str, answers: Mapping[int, Answer], simulated: bool) -> None:
        """Add one person's labels, which are their answers about every position in the article."""
        in_order = [answers[position] for position in range(len(article.sentences))]
        labels = [int(answer.answer == ACCEPT) for answer in in_order]
        seconds = [answer.seconds and round(answer.seconds, 3) for answer in in_order]
        reader = {"person": participant, "labels": labels, "seconds": seconds}

        texts, key = self._simulated if simulated else self._of_people, (article.id, article.sentences)
        readers = texts.get(key) or texts.setdefault(key, _Readers(len(labels)))
        readers.offsets.append(self._waiting.tell())
        readers.accepts = [count + label for count, label in zip(readers.accepts, labels, strict=True)]
        self._waiting.write(json.dumps(reader | {"simulated": True} if simulated else reader).encode() + b"\n")

    def accept_counts(self) -> list[AcceptCounts]:
        return [AcceptCounts(len(readers.offsets), readers.accepts) for readers in self._texts.values()]

    def write(self, path: Path, versions: ExportedVersions) -> None:
        """Write the file, in the order of the ids. Of an article's texts, the one now in use comes first."""

        def place(item: tuple[str, Article]) -> tuple[str, bool]:
            _, article = item
            return article.id, article != versions.newest.articles.get(article.id)

        unwritten, ids = dict(self._texts), set()
        with path.open("wb") as file:
            for version, article in sorted(versions.articles.items(), key=place):
                if readers := unwritten.pop((article.id, article.sentences), None):
                    # An id may be on one line only, so the earlier texts of an edited article get longer ones.
                    ids.add(name := f"{article.id}-{version}" if article.id in ids else article.id)
                    fields = versions.describe_article(article) | {"id": name}
                    file.write(json.dumps(fields).encode().removesuffix(b"}") + b', "readers": [')
                    for number, offset in enumerate(readers.offsets):
                        self._waiting.seek(offset)
                        file.write((b", " if number else b"") + self._waiting.readline().rstrip())
                    file.write(b"]}\n")
