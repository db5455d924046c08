"""Brings a study's prepared/ folder up to date with its texts/. This is the slow part of `hare add`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from articles.features import pack
from articles.files import write_atomically
from articles.folder import features_path, read_features
from articles.prepare.encoder import encode, locate
from articles.texts import Text
from hare_core import find_concepts

# Texts are encoded in groups of about this many sentences. A larger group needs less padding in its batches, but
# more work is lost if the command is interrupted.
SENTENCES_AT_ONCE = 400


@dataclass(frozen=True)
class Prepared:
    """A study's prepared/ folder, which holds each text's features for this encoder and language."""

    study: Path
    encoder: str
    language: str

    def missing_features(self, texts: Sequence[Text]) -> list[Text]:
        """Returns the texts whose features are missing or damaged."""
        return [text for text in texts if not read_features(self._path(text))]

    def prepare(self, texts: Sequence[Text]) -> Iterator[Text]:
        """Computes and stores each text's features, and yields the text once they are stored."""
        from articles.prepare.ranking import rank  # slow to import, and most runs have nothing to prepare

        for group in _groups(texts):
            rows = encode([sentence for text in group for sentence in text.sentences], locate(self.study, self.encoder))
            for text in group:
                embeddings, rows = rows[: len(text.sentences)], rows[len(text.sentences) :]
                rankings = rank(text.sentences, self.language)
                write_atomically(self._path(text), pack(embeddings, find_concepts(embeddings), rankings))
                yield text

    def keep_only(self, texts: Sequence[Text]) -> None:
        """Deletes the features of all texts but these. A file that is not named by a content key is left alone."""
        for path in set((self.study / "prepared").glob("*.npz")) - set(map(self._path, texts)):
            if re.fullmatch("[0-9a-f]{20}", path.stem):
                path.unlink(missing_ok=True)

    def _path(self, text: Text) -> Path:
        return features_path(self.study, text, self.encoder, self.language)


def _groups(texts: Sequence[Text]) -> Iterator[Sequence[Text]]:
    """Yields runs of whole texts. Each but the last has at least SENTENCES_AT_ONCE sentences."""
    start = size = 0
    for end, text in enumerate(texts, start=1):
        size += len(text.sentences)
        if size >= SENTENCES_AT_ONCE or end == len(texts):
            yield texts[start:end]
            start, size = end, 0
