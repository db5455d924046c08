"""What the answers so far say about a reader's interests and length.

Everything has one row for each of several readings of a document. The model has one row, and the
script that fits its rule has hundreds.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hare_core.document import Document, Floats, Indices, sigmoid
from hare_core.simulation.simulated_reader import NOISY, ReaderKind

Singles = NDArray[np.float32]
Flags = NDArray[np.bool_]

TIED = 0.7  # the prior probability that a reader's threshold tells how much they will read
LAPSE = 0.002  # no answer is ever impossible
CLUSTERINGS, WEIGHTINGS, THRESHOLDS = 8, 16, 20


@dataclass(frozen=True, eq=False)
class Prior:
    """The readers thought possible: each of some interests with each of some thresholds."""

    similarity: Singles  # sentence x sentence, never below 0
    importance: Floats  # sentence x interests
    shares: Singles  # interests x sentence: importance, summing to 1
    thresholds: Floats
    odds: Singles  # the prior of each threshold
    lengths: Singles  # threshold x (length - 1): the probability of each length, given the threshold

    @classmethod
    def of(cls, document: Document) -> Self:
        # Never document.concepts: the simulated readers' interests are made of those.
        rng = np.random.default_rng(1)
        n = len(document)
        products = document.embeddings @ document.embeddings.T
        interests = []
        for _ in range(CLUSTERINGS):
            closeness = _closeness_to_clusters(products, rng)
            weights = rng.uniform(size=(WEIGHTINGS, 1, closeness.shape[1]))
            interests.append((closeness * weights / weights.max(axis=2, keepdims=True)).max(axis=2))
        importance = np.concatenate(interests).clip(1e-3)

        levels = min(n, THRESHOLDS)
        members = np.arange(n) * levels // n == np.arange(levels)[:, None]
        tied = members / members.sum(axis=1, keepdims=True)
        return cls(
            similarity=document.similarity.clip(0).astype(np.float32),
            importance=importance.T.copy(),
            shares=(importance / importance.sum(axis=1, keepdims=True)).astype(np.float32),
            thresholds=1 - tied @ np.arange(1, n + 1) / n,
            odds=members.mean(axis=1, dtype=np.float32),
            lengths=(TIED * tied + (1 - TIED) / n).astype(np.float32),
        )

    def acceptance(self, i: int) -> Singles:
        """Interests x threshold: the probability of accepting sentence `i`."""
        sure = sigmoid((self.importance[i][:, None] - self.thresholds) / NOISY)
        return (LAPSE + (1 - 2 * LAPSE) * sure).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Belief:
    prior: Prior
    posterior: Singles  # reading x interests x threshold, given the answers
    covered: Singles  # reading x sentence: the highest similarity to a sentence shown
    shown: Indices  # how many

    @classmethod
    def at_start(cls, prior: Prior, readings: int = 1) -> Self:
        interests, n = prior.shares.shape
        posterior = np.tile(prior.odds / interests, (readings, interests, 1))
        return cls(prior, posterior, np.zeros((readings, n), np.float32), np.zeros(readings, np.intp))

    def hear(self, i: int, rows: Flags | slice, accepted: Flags) -> None:
        """Sentence `i` was shown in the readings `rows`, and got these answers."""
        acceptance = self.prior.acceptance(i)
        posterior = self.posterior[rows] * np.stack([1 - acceptance, acceptance])[accepted.astype(np.intp)]
        # The floor keeps out subnormal numbers, which are slow, and lets a reader change their mind.
        self.posterior[rows] = np.maximum(posterior / posterior.sum(axis=(1, 2), keepdims=True), 1e-20)
        self.covered[rows] = np.maximum(self.covered[rows], self.prior.similarity[i])
        self.shown[rows] += 1

    def ahead(self) -> tuple[Singles, Singles]:
        """The probability of each length, and each sentence's expected share of the importance.

        Both leave out the readers who would have stopped by now, so both sum to the probability of
        reading on.
        """
        lengths = self.prior.lengths
        reached = (np.arange(lengths.shape[1]) >= self.shown[:, None]).astype(np.float32)
        interests = (self.posterior @ (reached @ lengths.T)[:, :, None])[:, :, 0]
        thresholds = np.ones(self.posterior.shape[1], np.float32) @ self.posterior
        return thresholds @ lengths * reached, interests @ self.prior.shares


def _closeness_to_clusters(products: Floats, rng: np.random.Generator) -> Floats:
    """Sentence x cluster: the cosine similarity to K-Means centres, from a k-means++ start.

    The bot cannot afford to import scikit-learn. It takes the embeddings' dot products, and never forms a centre.
    """
    squares = products.diagonal()

    def distances(sentences: Indices) -> Floats:
        return np.asarray(squares[sentences, None] - 2 * products[sentences] + squares).clip(0)

    to_centres = distances(rng.integers(len(products), size=1))
    while len(to_centres) < ReaderKind.concepts and (nearest := to_centres.min(axis=0)).sum() > 1e-9:
        tries = distances(rng.choice(len(products), size=3, p=nearest / nearest.sum()))
        to_centres = np.vstack([to_centres, tries[np.minimum(tries, nearest).sum(axis=1).argmin()]])
    for _ in range(5):
        labels = to_centres.argmin(axis=0)
        members = labels == np.unique(labels)[:, None]
        mixtures = members / members.sum(axis=1, keepdims=True)
        dots = mixtures @ products
        centre_squares = (dots * mixtures).sum(axis=1, keepdims=True)
        to_centres = centre_squares - 2 * dots
    return np.asarray(dots / np.sqrt((centre_squares * squares).clip(1e-30))).T
