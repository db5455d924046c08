"""scikit-learn's default logistic regression (C = 1, free intercept), refitted as answers arrive.

The bot cannot afford to import scikit-learn. There are far fewer answers than dimensions, so this
works on dot products: the weights are a sum of the answered embeddings, times `coefficients`.
"""

from math import log1p

import numpy as np

from hare_core.document import Document, Floats, read_only, sigmoid

# A margin this small is a tie, as between two opposite answers to one repeated sentence.
TIE = 1e-7


class Regression:
    def __init__(self, document: Document) -> None:
        self.products = document.shared(_products)
        self.answered: list[int] = []
        self.answers: list[bool] = []
        self.coefficients = np.zeros(0)
        self.intercept = 0.0
        self.uncertainty = np.inf  # how far the last Newton step moved any margin

    def add(self, i: int, accepted: bool) -> None:
        self.answered.append(i)
        self.answers.append(accepted)
        self.uncertainty = np.inf

    def predicts_accept(self, i: int) -> bool:
        """Needs answers of both kinds. The fit goes on only until the sign of this margin is settled."""
        if self.uncertainty == np.inf or not self._settled(margin := self._margin(i)):
            margin = self._refit(i)
        return margin > TIE

    def _margin(self, i: int) -> float:
        return float(self.products[i, self.answered] @ self.coefficients + self.intercept)

    def _settled(self, margin: float) -> bool:
        # A Newton step of size s < 1 leaves an error of about s * s / 2.
        return self.uncertainty < max(min(abs(margin) / 2, 0.5), TIE / 10)

    def _refit(self, i: int) -> float:
        """Newton's method, from the last fit, on: coefficients = answers - probabilities, summing to 0."""
        m = len(self.answered)
        # Rows: the answered sentences, then sentence i. Columns: their coefficients, then the intercept.
        rows = np.array([*self.answered, i])
        design = self.products.take(rows, axis=0).take(rows, axis=1)
        design[:, m] = 1
        answers = np.array([*self.answers, False], dtype=np.float64)
        solution = np.zeros(m + 1)
        solution[: len(self.coefficients)] = self.coefficients
        solution[m] = self.intercept
        margins = design @ solution
        for _ in range(200):
            probabilities = sigmoid(margins)
            jacobian = design * (probabilities * (1 - probabilities) + 1e-12)[:, None]
            jacobian[m] = 1
            jacobian.reshape(-1)[:: m + 2] += 1
            jacobian[m, m] = 0
            residual = answers - probabilities - solution
            residual[m] = 0
            step = np.linalg.solve(jacobian, residual)
            change = design @ step
            self.uncertainty = size = float(np.abs(change).max())
            # On the logistic loss a step so shortened always descends, so no line search is needed.
            length = log1p(size) / size if size > 1.5 else 1.0
            solution += length * step
            margins += length * change
            if self._settled(margins[m]):
                break
        self.coefficients, self.intercept = solution[:m], solution[m]
        return float(margins[m])


def _products(document: Document) -> Floats:
    # The intercept absorbs the mean, and without it the equations are better conditioned.
    centred = document.embeddings - document.embeddings.mean(axis=0)
    return read_only(centred @ centred.T)
