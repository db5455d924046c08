"""Models that follow the ranking of a generic summarizer, which is the same for every reader."""

from typing import Literal

from hare_core.document import Document, Indices, ranks
from hare_core.model import Model, Probability

Summarizer = Literal["lex_rank", "sum_basic", "text_rank"]


class GenFixed(Model):
    """Shows the sentences that a summarizer ranks highest, whatever the reader answers.

    - `summarizer`: whose ranking to follow.
    - `fraction`: the share of the sentences to show. The number of sentences is rounded down.

    Source: Bohn and Ling, "Hone as You Read", section 4.2.
    """

    def __init__(
        self,
        document: Document,
        seed: int = 0,
        summarizer: Summarizer = "sum_basic",
        fraction: Probability = 0.75,
    ) -> None:
        super().__init__(document, seed)
        self.ranks: list[int] = document.shared(_summarizer_ranks, summarizer).tolist()
        self.top_count = int(fraction * len(document))

    def show(self, i: int) -> bool:
        return self.ranks[i] < self.top_count


class GenDynamic(Model):
    """Shows the sentences that a summarizer ranks highest, and fewer of them if high-scoring ones are rejected.

    It shows everything until the first reject. From then on, the share that it hides is the mean score of the rejected
    sentences.

    - `summarizer`: whose ranking to follow.
    - `epsilon`: the probability of showing a sentence that would otherwise be hidden.

    Source: Bohn and Ling, "Hone as You Read", section 4.2.
    """

    def __init__(
        self,
        document: Document,
        seed: int = 0,
        summarizer: Summarizer = "sum_basic",
        epsilon: Probability = 0.5,
    ) -> None:
        super().__init__(document, seed)
        self.scores = document.ranking(summarizer)
        self.ranks: list[int] = document.shared(_summarizer_ranks, summarizer).tolist()
        self.epsilon = epsilon
        self.top_count = len(document)
        self.reject_count = 0
        self.rejected_score_sum = 0.0

    def show(self, i: int) -> bool:
        return self.ranks[i] < self.top_count or self.chance(i) < self.epsilon

    def observe(self, i: int, accepted: bool) -> None:
        if not accepted:
            self.reject_count += 1
            self.rejected_score_sum += self.scores[i]
            self.top_count = int((1 - self.rejected_score_sum / self.reject_count) * len(self.document))


def _summarizer_ranks(document: Document, summarizer: str) -> Indices:
    return ranks(document.ranking(summarizer))
