"""Bringing prepared/ up to date with texts/. This is the heavy work: embeddings, concepts and rankings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from articles.features import pack
from articles.files import write_whole
from articles.folder import features_path, read_features
from articles.prepare.encoder import encode, locate
from articles.texts import Text
from hare_core import find_concepts

# Among more sentences, a batch finds more of one length. An interruption loses the work on no more than these.
SENTENCES_AT_ONCE = 400


@dataclass(frozen=True)
class Prepared:
    """A study's prepared/ folder, under its encoder and language."""

    study: Path
    encoder: str
    language: str

    def lacks(self, texts: Sequence[Text]) -> list[Text]:
        return [text for text in texts if not read_features(self._path(text))]

    def prepare(self, texts: Sequence[Text]) -> Iterator[Text]:
        """Yields each text once its features are stored."""
        from articles.prepare.ranking import rank  # slow to import, and most runs have nothing to prepare

        for group in _groups(texts):
            rows = encode([sentence for text in group for sentence in text.sentences], locate(self.study, self.encoder))
            for text in group:
                embeddings, rows = rows[: len(text.sentences)], rows[len(text.sentences) :]
                rankings = rank(text.sentences, self.language)
                write_whole(self._path(text), pack(embeddings, find_concepts(embeddings), rankings))
                yield text

    def keep_only(self, texts: Sequence[Text]) -> None:
        """Delete the features of texts that have since been changed or deleted."""
        for path in set((self.study / "prepared").glob("*.npz")) - set(map(self._path, texts)):
            if re.fullmatch("[0-9a-f]{20}", path.stem):
                path.unlink(missing_ok=True)

    def _path(self, text: Text) -> Path:
        return features_path(self.study, text, self.encoder, self.language)


def _groups(texts: Sequence[Text]) -> Iterator[Sequence[Text]]:
    start = size = 0
    for end, text in enumerate(texts, start=1):
        size += len(text.sentences)
        if size >= SENTENCES_AT_ONCE or end == len(texts):
            yield texts[start:end]
            start, size = end, 0
