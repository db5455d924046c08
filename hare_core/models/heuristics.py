"""The control and the simple heuristics (Bohn and Ling, section 4.1)."""

import numpy as np

from hare_core.document import Document
from hare_core.model import Count, Model, Similarity


class Control(Model):
    """Shows every sentence."""

    def show(self, i: int) -> bool:
        return True


class ShowModulo(Model):
    """Shows every `k`th sentence, from the first."""

    def __init__(self, document: Document, seed: int = 0, k: Count = 2) -> None:
        super().__init__(document, seed)
        self.k = k

    def show(self, i: int) -> bool:
        return i % self.k == 0


class HideNext(Model):
    """A reject hides the next `n` sentences.

    >>> model = HideNext(Document(np.eye(4)), n=2)
    >>> model.observe(0, accepted=False)
    >>> [model.show(i) for i in (1, 2, 3)]
    [False, False, True]
    """

    def __init__(self, document: Document, seed: int = 0, n: Count = 2) -> None:
        super().__init__(document, seed)
        self.n = n
        self.resume = 0

    def show(self, i: int) -> bool:
        return i >= self.resume

    def observe(self, i: int, accepted: bool) -> None:
        if not accepted:
            self.resume = i + 1 + self.n


class HideNextSimilar(Model):
    """A reject hides the unbroken run of following sentences more similar to it than `threshold`."""

    def __init__(self, document: Document, seed: int = 0, threshold: Similarity = 0.5) -> None:
        super().__init__(document, seed)
        self.threshold = threshold
        self.resume = 0

    def show(self, i: int) -> bool:
        return i >= self.resume

    def observe(self, i: int, accepted: bool) -> None:
        if not accepted:
            similarity = self.document.similarity_to(i)
            self.resume = i + 1
            while self.resume < len(similarity) and similarity[self.resume] > self.threshold:
                self.resume += 1


class HideAllSimilar(Model):
    """A reject hides every later sentence more similar to it than `threshold`."""

    def __init__(self, document: Document, seed: int = 0, threshold: Similarity = 0.6) -> None:
        super().__init__(document, seed)
        self.threshold = threshold
        self.hidden = np.zeros(len(document), dtype=bool)

    def show(self, i: int) -> bool:
        return not self.hidden[i]

    def observe(self, i: int, accepted: bool) -> None:
        if not accepted:
            self.hidden |= self.document.similarity_to(i) > self.threshold
