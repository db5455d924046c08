"""The control, and the models that follow one simple rule."""

import numpy as np

from hare_core.document import Document
from hare_core.model import Count, Model, Similarity


class Control(Model):
    """Shows every sentence. It is the baseline with which Bohn and Ling, "Hone as You Read", compare the others."""

    def show(self, i: int) -> bool:
        return True


class ShowModulo(Model):
    """Shows every `k`th sentence, starting with the first, whatever the reader answers.

    Source: Bohn and Ling, "Hone as You Read", section 4.1.
    """

    def __init__(self, document: Document, seed: int = 0, k: Count = 2) -> None:
        super().__init__(document, seed)
        self.k = k

    def show(self, i: int) -> bool:
        return i % self.k == 0


class HideNext(Model):
    """After a reject, hides the next `n` sentences.

    Source: Bohn and Ling, "Hone as You Read", section 4.1.

    >>> model = HideNext(Document(np.eye(4)), n=2)
    >>> model.observe(0, accepted=False)
    >>> [model.show(i) for i in (1, 2, 3)]
    [False, False, True]
    """

    def __init__(self, document: Document, seed: int = 0, n: Count = 2) -> None:
        super().__init__(document, seed)
        self.n = n
        self.resume_at = 0

    def show(self, i: int) -> bool:
        return i >= self.resume_at

    def observe(self, i: int, accepted: bool) -> None:
        if not accepted:
            self.resume_at = i + 1 + self.n


class HideNextSimilar(Model):
    """After a reject, hides the following sentences until it reaches one that is not similar to the rejected one.

    - `threshold`: two sentences are similar if the cosine similarity of their embeddings is above this.

    Source: Bohn and Ling, "Hone as You Read", section 4.1.
    """

    def __init__(self, document: Document, seed: int = 0, threshold: Similarity = 0.5) -> None:
        super().__init__(document, seed)
        self.threshold = threshold
        self.resume_at = 0

    def show(self, i: int) -> bool:
        return i >= self.resume_at

    def observe(self, i: int, accepted: bool) -> None:
        if not accepted:
            similarity = self.document.similarity_to(i)
            self.resume_at = i + 1
            while self.resume_at < len(similarity) and similarity[self.resume_at] > self.threshold:
                self.resume_at += 1


class HideAllSimilar(Model):
    """After a reject, hides every later sentence that is similar to the rejected one.

    - `threshold`: two sentences are similar if the cosine similarity of their embeddings is above this.

    Source: Bohn and Ling, "Hone as You Read", section 4.1.
    """

    def __init__(self, document: Document, seed: int = 0, threshold: Similarity = 0.6) -> None:
        super().__init__(document, seed)
        self.threshold = threshold
        self.hidden = np.zeros(len(document), dtype=bool)

    def show(self, i: int) -> bool:
        return not self.hidden[i]

    def observe(self, i: int, accepted: bool) -> None:
        if not accepted:
            self.hidden |= self.document.similarity_to(i) > self.threshold
