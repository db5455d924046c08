"""The simulated reader, and the score of what they were shown (Bohn and Ling, sections 3.2 and 3.3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from math import ceil

import numpy as np

from hare_core.document import Document, Floats, cosine, find_concepts, sigmoid
from hare_core.model import Model
from hare_core.reading import reading

SHARP, NOISY = 0.01, 0.1


@dataclass(frozen=True)
class ReaderKind:
    """The defaults are the paper's noisy reader."""

    concepts: int = 4
    noise: float = NOISY
    least_read: float = 0.0  # as a share of the article
    tied: bool = True  # those who read less are choosier


READERS = {
    "paper": ReaderKind(),
    "scattered": ReaderKind(concepts=6, noise=0.2),
    "long": ReaderKind(least_read=0.4),
    "untied": ReaderKind(tied=False),
}


@dataclass(frozen=True, eq=False)
class SimulatedReader:
    importance: Floats  # r, for each sentence
    length: int  # l: they stop once this many sentences were shown
    threshold: float  # alpha
    noise: float  # m
    luck: Floats  # one uniform draw for each sentence, so that every model meets the same answers

    @cached_property
    def accepts(self) -> tuple[bool, ...]:
        """The answer to each sentence, were it shown."""
        return tuple((self.luck < sigmoid((self.importance - self.threshold) / self.noise)).tolist())

    def read(self, model: Model) -> list[int]:
        """The sentences that the model gets to show them."""
        return list(islice(reading(model, self.accepts), self.length))


def draw_reader(document: Document, rng: np.random.Generator, kind: ReaderKind = READERS["paper"]) -> SimulatedReader:
    n = len(document)
    closeness = document.shared(concept_similarity, kind.concepts)
    weights = rng.uniform(size=closeness.shape[1:])
    importance = (closeness * (weights / weights.max())).max(axis=1)
    length = int(rng.integers(max(1, ceil(round(kind.least_read * n, 9))), n + 1))
    threshold = 1 - length / n if kind.tied else rng.random()
    return SimulatedReader(importance, length, threshold, kind.noise, rng.random(n))


def concept_similarity(document: Document, concepts: int) -> Floats:
    """Readers with the paper's number of concepts have the document's own."""
    if concepts == ReaderKind.concepts:
        return document.concept_similarity
    return cosine(document.embeddings, find_concepts(document.embeddings, concepts))


def score(document: Document, importance: Floats, shown: Sequence[int]) -> float:
    """100 times the importance-weighted mean of each sentence's highest similarity to a shown one.

    >>> score(Document([[1, 0], [0, 1]]), np.array([0.75, 0.25]), [0])
    75.0
    """
    total = importance.sum()
    if not len(shown) or not total:
        return 0.0
    return float(100 * (document.similarity.take(shown, axis=0).max(axis=0) @ importance) / total)
