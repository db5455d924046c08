"""Sentences become embeddings. torch is imported only when there is something to encode."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from articles.features import DEFAULT_ENCODER
from hare_core.errors import InputError

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer


def locate(study: Path, encoder: str) -> str:
    """An encoder's folder is named from the study's, wherever the command is run."""
    return str(study / encoder) if (study / encoder).is_dir() else encoder


@lru_cache(maxsize=1)
def load_encoder(name: str) -> "SentenceTransformer":
    """A model on the Hugging Face Hub, or in a folder."""
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    # Asking the Hub for news of a model that is already here costs seconds, or minutes when offline.
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    with suppress(OSError, ValueError):
        return SentenceTransformer(name, local_files_only=True)
    logging.enable_progress_bar()  # type: ignore[no-untyped-call]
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
    # Small batches waste the least on padding.
    embeddings = load_encoder(encoder).encode(list(sentences), batch_size=4, show_progress_bar=False)
    return np.asarray(embeddings, dtype=np.float32)
