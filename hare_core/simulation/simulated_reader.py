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

SHARP, NOISY = 0.01, 0.1  # the paper's two levels of noise in a reader's answers


@dataclass(frozen=True)
class ReaderKind:
    """The settings from which simulated readers are drawn. The defaults give the paper's noisy reader."""

    concepts: int = 4  # how many topics of the article the reader's interests are spread over
    noise: float = NOISY
    least_read: float = 0.0  # the least share of the sentences that anyone reads
    tied: bool = True  # whether the threshold is tied to the length, so that those who read less accept less


READERS = {
    "paper": ReaderKind(),
    "scattered": ReaderKind(concepts=6, noise=0.2),
    "long": ReaderKind(least_read=0.4),
    "untied": ReaderKind(tied=False),
}


@dataclass(frozen=True, eq=False)
class SimulatedReader:
    """One simulated person reading one article. The letters in the comments are the paper's symbols."""

    importance: Floats  # r: how much each sentence matters to the reader
    length: int  # l: the reader stops once this many sentences were shown
    threshold: float  # alpha: the importance at which an accept is as likely as a reject
    noise: float  # m: the larger it is, the less the answers follow importance
    luck: Floats  # one uniform draw for each sentence, so that every model meets the same answers

    @cached_property
    def accepts(self) -> tuple[bool, ...]:
        """The answer to each sentence, were it shown."""
        return tuple((self.luck < sigmoid((self.importance - self.threshold) / self.noise)).tolist())

    def read(self, model: Model) -> list[int]:
        """Returns the sentences that the model shows before this reader stops."""
        return list(islice(reading(model, self.accepts), self.length))


def draw_reader(document: Document, rng: np.random.Generator, kind: ReaderKind = READERS["paper"]) -> SimulatedReader:
    """Returns a reader with random interests and a random reading length."""
    n = len(document)
    closeness = document.shared(concept_similarity, kind.concepts)
    weights = rng.uniform(size=closeness.shape[1:])
    importance = (closeness * (weights / weights.max())).max(axis=1)
    length = int(rng.integers(max(1, ceil(round(kind.least_read * n, 9))), n + 1))
    threshold = 1 - length / n if kind.tied else rng.random()
    return SimulatedReader(importance, length, threshold, kind.noise, rng.random(n))


def concept_similarity(document: Document, concepts: int) -> Floats:
    """Returns each sentence's (row) similarity to each of this many K-Means centres (column)."""
    if concepts == ReaderKind.concepts:  # the document already holds the paper's number of centres
        return document.concept_similarity
    return cosine(document.embeddings, find_concepts(document.embeddings, concepts))


def score(document: Document, importance: Floats, shown: Sequence[int]) -> float:
    """Returns the paper's score: how well the shown sentences cover what matters to the reader.

    It is 100 times the importance-weighted mean of each sentence's highest similarity to a shown one.

    >>> score(Document([[1, 0], [0, 1]]), np.array([0.75, 0.25]), [0])
    75.0
    """
    total = importance.sum()
    if not len(shown) or not total:
        return 0.0
    return float(100 * (document.similarity.take(shown, axis=0).max(axis=0) @ importance) / total)
