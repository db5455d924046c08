"""The progress bars and number formats that `evaluate` and `replay` share."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from rich.progress import track

from analysis.evaluation.corpus import Corpus, Encoding, store_embeddings
from articles.prepare.encoder import locate
from bot.terminal import err, say

T = TypeVar("T")


def with_progress_bar(items: Iterable[T], total: int, description: str) -> Iterable[T]:
    return track(items, description, total, console=err)


def encode_uncached(corpus: Corpus, encoding: Encoding, study: Path) -> None:
    """Compute and store the embeddings of the articles that are not in the cache yet."""
    if count := len(corpus.unencoded):
        say(f"Articles to encode: {count:,}. They are kept in {encoding.cache}, so a stopped run resumes.")
        store_embeddings(with_progress_bar(corpus.unencoded, count, "Encoding"), locate(study, encoding.encoder))


def format_number(value: float, digits: int) -> str:
    return "" if math.isnan(value) else f"{value:z.{digits}f}"


def format_interval(low: float, high: float, digits: int) -> str:
    return "" if math.isnan(low) else f"{format_number(low, digits)} to {format_number(high, digits)}"
