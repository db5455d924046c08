"""The heavy work, done once for each text: embeddings, concepts and rankings."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from articles.features import pack
from articles.files import write_whole
from articles.folder import features_path, read_features
from articles.prepare.encoder import encode, locate
from articles.texts import Text
from hare_core import find_concepts


def stale(study: Path, texts: Iterable[Text], encoder: str, language: str) -> list[Text]:
    return [text for text in texts if not read_features(features_path(study, text, encoder, language))]


def prepare(study: Path, text: Text, encoder: str, language: str) -> None:
    from articles.prepare.ranking import rank  # sumy takes seconds to import

    embeddings = encode(text.sentences, locate(study, encoder))
    features = pack(embeddings, find_concepts(embeddings), rank(text.sentences, language))
    write_whole(features_path(study, text, encoder, language), features)


def prune(study: Path, texts: Sequence[Text], encoder: str, language: str) -> None:
    """Delete the features of texts that have since been changed or deleted."""
    in_use = {features_path(study, text, encoder, language) for text in texts}
    for path in set((study / "prepared").glob("*.npz")) - in_use:
        if re.fullmatch("[0-9a-f]{20}", path.stem):
            path.unlink(missing_ok=True)
