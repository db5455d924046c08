"""Models that follow a generic summarizer's ranking (Bohn and Ling, section 4.2)."""

from typing import Literal

from hare_core.document import Document, places
from hare_core.model import Model, Probability

Summarizer = Literal["lex_rank", "sum_basic", "text_rank"]


class GenFixed(Model):
    """Shows the top `fraction` of the sentences, rounded down."""

    def __init__(
        self,
        document: Document,
        seed: int = 0,
        summarizer: Summarizer = "sum_basic",
        fraction: Probability = 0.75,
    ) -> None:
        super().__init__(document, seed)
        self.places = document.shared(_places, summarizer)
        self.top = int(fraction * len(document))

    def show(self, i: int) -> bool:
        return self.places[i] < self.top


class GenDynamic(Model):
    """Shows fewer of the top sentences the better the rejected ones ranked; explores with `epsilon`."""

    def __init__(
        self,
        document: Document,
        seed: int = 0,
        summarizer: Summarizer = "sum_basic",
        epsilon: Probability = 0.5,
    ) -> None:
        super().__init__(document, seed)
        self.scores = document.ranking(summarizer)
        self.places = document.shared(_places, summarizer)
        self.epsilon = epsilon
        self.top = len(document)
        self.rejects = 0
        self.rejected_score = 0.0

    def show(self, i: int) -> bool:
        return self.places[i] < self.top or self.chance(i) < self.epsilon

    def observe(self, i: int, accepted: bool) -> None:
        if not accepted:
            self.rejects += 1
            self.rejected_score += self.scores[i]
            self.top = int((1 - self.rejected_score / self.rejects) * len(self.document))


def _places(document: Document, summarizer: str) -> tuple[int, ...]:
    return tuple(places(document.ranking(summarizer)).tolist())
