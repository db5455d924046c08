"""Computes sentence embeddings. torch is imported only when there is something to encode."""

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

_BATCH_SIZE = 12


def locate(study: Path, encoder: str) -> str:
    """Returns the encoder's path if it names a folder relative to the study, or else the name as it is."""
    return str(study / encoder) if (study / encoder).is_dir() else encoder


@lru_cache(maxsize=1)
def load_encoder(name: str) -> "SentenceTransformer":
    """Loads an encoder from a folder or the Hugging Face Hub, downloading it only if it is not cached."""
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    # Try the local copy first: asking the Hub for updates costs seconds, or minutes when offline.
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
    """Returns one embedding for each sentence, as the encoder gives it: not normalised."""
    model = load_encoder(encoder)
    # A batch is padded to its longest sentence, so it is quickest to batch sentences with a similar number of tokens.
    # The library would sort them by characters, which predict tokens poorly.
    ordered = sorted(dict.fromkeys(sentences), key=lambda sentence: model.preprocess([sentence])["input_ids"].numel())
    rows: dict[str, NDArray[np.float32]] = {}
    for start in range(0, len(ordered), _BATCH_SIZE):
        batch = ordered[start : start + _BATCH_SIZE]
        rows.update(zip(batch, np.asarray(model.encode(batch, show_progress_bar=False)), strict=True))
    return np.array([rows[sentence] for sentence in sentences], dtype=np.float32)
