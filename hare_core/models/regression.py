"""scikit-learn's default logistic regression (C = 1, unpenalised intercept), refitted as answers arrive.

It is written in numpy because scikit-learn is too heavy for the serving process to import.

There are far fewer answers than embedding dimensions, so it solves the dual problem. The weight vector is never formed:
it is the sum of the answered sentences' embeddings, each times one of `coefficients`. A sentence's *margin*, the
log-odds of an accept, then needs only dot products between embeddings. Only the margin's sign is used, so the fit stops
as soon as that sign is certain.
"""

from math import log1p

import numpy as np

from hare_core.document import Document, Floats, read_only, sigmoid

# A margin this small is a tie, as between two opposite answers to one repeated sentence.
TIE = 1e-7


class Regression:
    """Predicts one reader's answers to a document's sentences from their answers so far."""

    def __init__(self, document: Document) -> None:
        self.dot_products = document.shared(_dot_products)
        self.answered: list[int] = []
        self.answers: list[bool] = []
        self.coefficients = np.zeros(0)
        self.intercept = 0.0
        self.uncertainty = np.inf  # the most that the last Newton step moved a margin; infinite after a new answer

    def add(self, i: int, accepted: bool) -> None:
        self.answered.append(i)
        self.answers.append(accepted)
        self.uncertainty = np.inf

    def predicts_accept(self, i: int) -> bool:
        """Returns whether an accept of sentence `i` is likelier than a reject. It needs an answer of each kind."""
        if self.uncertainty == np.inf or not self._sign_is_certain(margin := self._margin(i)):
            margin = self._refit(i)
        return margin > TIE

    def _margin(self, i: int) -> float:
        return float(self.dot_products[i, self.answered] @ self.coefficients + self.intercept)

    def _sign_is_certain(self, margin: float) -> bool:
        """Returns whether further Newton steps could no longer change the sign of `margin`."""
        # A Newton step of size s < 1 leaves an error of about s * s / 2.
        return self.uncertainty < max(min(abs(margin) / 2, 0.5), TIE / 10)

    def _refit(self, i: int) -> float:
        """Returns the margin of sentence `i`, after improving the last fit by Newton's method.

        At the optimum, each coefficient equals its answer minus its predicted probability, and they sum to 0.
        """
        m = len(self.answered)
        # Rows: the answered sentences, then sentence i. Columns: their coefficients, then the intercept.
        rows = np.array([*self.answered, i])
        design = self.dot_products.take(rows, axis=0).take(rows, axis=1)
        design[:, m] = 1
        answers = np.array([*self.answers, False], dtype=np.float64)
        solution = np.zeros(m + 1)
        solution[: len(self.coefficients)] = self.coefficients
        solution[m] = self.intercept
        margins = design @ solution
        for _ in range(200):
            probabilities = sigmoid(margins)
            jacobian = design * (probabilities * (1 - probabilities) + 1e-12)[:, None]
            # The last equation is not about sentence i: it keeps the sum of the coefficients at 0.
            jacobian[m] = 1
            jacobian.reshape(-1)[:: m + 2] += 1  # adds 1 to the diagonal
            jacobian[m, m] = 0
            residual = answers - probabilities - solution
            residual[m] = 0
            step = np.linalg.solve(jacobian, residual)
            change = design @ step
            self.uncertainty = size = float(np.abs(change).max())
            # A large step that is shortened like this always lowers the logistic loss, so no line search is needed.
            length = log1p(size) / size if size > 1.5 else 1.0
            solution += length * step
            margins += length * change
            if self._sign_is_certain(margins[m]):
                break
        self.coefficients, self.intercept = solution[:m], solution[m]
        return float(margins[m])


def _dot_products(document: Document) -> Floats:
    """Returns the dot product of every pair of embeddings, after subtracting their mean."""
    # The intercept absorbs the mean, and without it the equations are better conditioned.
    centred = document.embeddings - document.embeddings.mean(axis=0)
    return read_only(centred @ centred.T)
