"""The model that estimates the reader's interests and how much they will read."""

import numpy as np

from hare_core.document import Document, ranks, sigmoid
from hare_core.model import Model, Positive


class CoverageOpt(Model):
    """Shows the sentences closest to the concepts that the reader likes and has seen little of.

    It shows everything until the first reject. From then on, each answer gives every sentence a new importance, and
    only the most important are shown. The more important the rejected sentences were, the fewer are shown.
    docs/method.md has the formulas.

    - `beta`: the larger it is, the less each answer changes the estimate of the reader's interests.
    - `c`: the evidence for each concept at the start. The larger it is, the more rejects it takes to give a concept up.

    Source: Bohn and Ling, "Hone as You Read", section 4.3.
    """

    def __init__(self, document: Document, seed: int = 0, beta: Positive = 4, c: float = 5) -> None:
        super().__init__(document, seed)
        self.beta = beta
        self.concept_similarity = document.concept_similarity
        self.evidence = np.full(len(document.concepts), float(c))  # that the reader likes each concept
        self.covered = np.full(len(document.concepts), -1.0)  # each concept's highest similarity to a shown sentence
        self.rejected: list[int] = []
        self.chosen = np.ones(len(document), dtype=bool)

    def show(self, i: int) -> bool:
        return bool(self.chosen[i])

    def observe(self, i: int, accepted: bool) -> None:
        self.evidence += self.concept_similarity[i] if accepted else -self.concept_similarity[i]
        self.covered = np.maximum(self.covered, self.concept_similarity[i])
        if not accepted:
            self.rejected.append(i)
        if self.rejected:
            need = sigmoid(self.evidence / self.beta) * (1 - self.covered)
            importance = (self.concept_similarity * need).sum(axis=1)
            fraction_shown = 1 - importance[self.rejected].sum() / len(self.rejected)
            self.chosen = ranks(importance) < int(fraction_shown * len(importance))
