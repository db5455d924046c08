"""An article's features (embeddings, concepts and rankings), stored as the bytes of an .npz file."""

import hashlib
import io
import json
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from hare_core import SUMMARIZERS, Document

DEFAULT_ENCODER = "sentence-transformers/bert-base-nli-mean-tokens"
DEFAULT_LANGUAGE = "en"


def content_key(sentences: Sequence[str], encoder: str, language: str) -> str:
    """Returns a hash of all that the features depend on. It names their file, so a stale file is never found."""
    # sentence-transformers finds its own models with or without the prefix.
    content = [encoder.removeprefix("sentence-transformers/"), language, list(sentences)]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:20]


def pack(embeddings: ArrayLike, concepts: ArrayLike, rankings: Mapping[str, ArrayLike]) -> bytes:
    """Returns the features as the bytes of an .npz file."""
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, embeddings=embeddings, concepts=concepts, **rankings)
    return buffer.getvalue()


def unpack(features: bytes, sentences: Sequence[str] | None = None, title: str = "", id: str = "") -> Document:
    """Returns the document whose features `pack` stored."""
    with np.load(io.BytesIO(features), allow_pickle=False) as arrays:
        rankings = {name: arrays[name] for name in SUMMARIZERS}
        return Document(arrays["embeddings"], rankings, arrays["concepts"], sentences=sentences, title=title, id=id)
