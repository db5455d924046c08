"""The paper's model of the reader's interests and length (Bohn and Ling, section 4.3)."""

import numpy as np

from hare_core.document import Document, places, sigmoid
from hare_core.model import Model, Positive


class CoverageOpt(Model):
    """Shows the sentences closest to concepts that the reader likes and has seen little of.

    Each concept's evidence starts at `c`; a larger `beta` makes each answer count for less.
    """

    def __init__(self, document: Document, seed: int = 0, beta: Positive = 4, c: float = 5) -> None:
        super().__init__(document, seed)
        self.beta = beta
        self.closeness = document.concept_similarity
        self.evidence = np.full(len(document.concepts), float(c))
        self.covered = np.full(len(document.concepts), -1.0)
        self.rejected: list[int] = []
        self.chosen = np.ones(len(document), dtype=bool)

    def show(self, i: int) -> bool:
        return bool(self.chosen[i])

    def observe(self, i: int, accepted: bool) -> None:
        self.evidence += self.closeness[i] if accepted else -self.closeness[i]
        self.covered = np.maximum(self.covered, self.closeness[i])
        if not accepted:
            self.rejected.append(i)
        if self.rejected:
            need = sigmoid(self.evidence / self.beta) * (1 - self.covered)
            importance = (self.closeness * need).sum(axis=1)
            fraction = 1 - importance[self.rejected].sum() / len(self.rejected)
            self.chosen = places(importance) < int(fraction * len(importance))
