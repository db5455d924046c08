"""Models that predict the reader's answers by logistic regression on the sentences' embeddings."""

from hare_core.document import Document
from hare_core.model import Model, Positive, Probability
from hare_core.models.regression import Regression


class _Logistic(Model):
    """Shows the sentences for which it predicts an accept, and some others at random.

    A regression needs both an accept and a reject. While all answers are the same, that answer is the prediction. The
    first sentence is always shown.
    """

    def __init__(self, document: Document, seed: int) -> None:
        super().__init__(document, seed)
        self.regression = Regression(document)

    def exploration(self, i: int) -> float:
        """Returns the probability of showing sentence `i` whatever the prediction."""
        raise NotImplementedError

    def show(self, i: int) -> bool:
        answers = self.regression.answers
        if all(answers) or self.chance(i) < self.exploration(i):
            return True
        return any(answers) and self.regression.predicts_accept(i)

    def observe(self, i: int, accepted: bool) -> None:
        self.regression.add(i, accepted)


class GreedyLogistic(_Logistic):
    """Shows the sentences that a logistic regression on the answers so far expects the reader to accept.

    - `epsilon`: the probability of showing a sentence whatever the prediction.

    Source: Bohn and Ling, "Hone as You Read", section 4.3.
    """

    def __init__(self, document: Document, seed: int = 0, epsilon: Probability = 0.4) -> None:
        super().__init__(document, seed)
        self.epsilon = epsilon

    def exploration(self, i: int) -> float:
        return self.epsilon


class DecreasingLogistic(_Logistic):
    """Like `GreedyLogistic`, but its `epsilon` falls from nearly 1 at the first sentence to 0 at the last.

    - `beta`: the larger it is, the sooner `epsilon` falls.

    Source: Bohn and Ling, "Hone as You Read", section 4.3.
    """

    def __init__(self, document: Document, seed: int = 0, beta: Positive = 1) -> None:
        super().__init__(document, seed)
        self.beta = beta

    def exploration(self, i: int) -> float:
        return float((1 - (i + 1) / len(self.document)) ** self.beta)
