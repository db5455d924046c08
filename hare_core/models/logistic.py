"""Models that predict the reader's answers by logistic regression (Bohn and Ling, section 4.3)."""

from hare_core.document import Document
from hare_core.model import Model, Positive, Probability
from hare_core.models.regression import Regression


class _Logistic(Model):
    def __init__(self, document: Document, seed: int) -> None:
        super().__init__(document, seed)
        self.regression = Regression(document)

    def exploration(self, i: int) -> float:
        raise NotImplementedError

    def show(self, i: int) -> bool:
        answers = self.regression.answers
        if all(answers) or self.chance(i) < self.exploration(i):
            return True
        return any(answers) and self.regression.predicts_accept(i)

    def observe(self, i: int, accepted: bool) -> None:
        self.regression.add(i, accepted)


class GreedyLogistic(_Logistic):
    """Shows what it expects to be accepted, and any sentence with probability `epsilon`."""

    def __init__(self, document: Document, seed: int = 0, epsilon: Probability = 0.4) -> None:
        super().__init__(document, seed)
        self.epsilon = epsilon

    def exploration(self, i: int) -> float:
        return self.epsilon


class DecreasingLogistic(_Logistic):
    """Explores less and less on the way through the article; the faster, the larger `beta`."""

    def __init__(self, document: Document, seed: int = 0, beta: Positive = 1) -> None:
        super().__init__(document, seed)
        self.beta = beta

    def exploration(self, i: int) -> float:
        return float((1 - (i + 1) / len(self.document)) ** self.beta)
