"""Sentences become embeddings. torch is imported only when there is something to encode."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from articles.features import DEFAULT_ENCODER
from hare_core.errors import InputError

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer


@lru_cache(maxsize=1)
def load_encoder(name: str) -> "SentenceTransformer":
    """A model on the Hugging Face Hub, or in a folder."""
    from sentence_transformers import SentenceTransformer

    # Asking the Hub for news of a model that is already here costs seconds, or minutes when offline.
    with suppress(OSError, ValueError):
        return SentenceTransformer(name, local_files_only=True)
    try:
        return SentenceTransformer(name)
    except Exception as error:  # the Hub, its HTTP client and torch share no narrower base
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"The encoder {name!r} could not be downloaded or loaded ({cause}). Check the connection to "
            "huggingface.co, and that `encoder` in study.toml is a model's name or folder."
        ) from error


def encode(sentences: Sequence[str], encoder: str = DEFAULT_ENCODER) -> NDArray[np.float32]:
    """One row a sentence, as the encoder gives it: not normalised."""
    embeddings = load_encoder(encoder).encode(list(sentences), batch_size=8, show_progress_bar=False)
    return np.asarray(embeddings, dtype=np.float32)
