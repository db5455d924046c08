"""What `evaluate` and `replay` both say as they work."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from rich.progress import track

from analysis.evaluation.corpus import Corpus, Encoding, store_embeddings
from articles.prepare.encoder import locate
from bot.terminal import err, say

T = TypeVar("T")


def tracked(items: Iterable[T], total: int, description: str) -> Iterable[T]:
    return track(items, description, total, console=err)


def encode_the_rest(corpus: Corpus, encoding: Encoding, study: Path) -> None:
    if count := len(corpus.unencoded):
        say(f"Articles to encode: {count:,}. They are kept in {encoding.cache}, so a stopped run resumes.")
        store_embeddings(tracked(corpus.unencoded, count, "Encoding"), locate(study, encoding.encoder))


def number(value: float, digits: int) -> str:
    return "" if math.isnan(value) else f"{value:z.{digits}f}"


def interval(low: float, high: float, digits: int) -> str:
    return "" if math.isnan(low) else f"{number(low, digits)} to {number(high, digits)}"
