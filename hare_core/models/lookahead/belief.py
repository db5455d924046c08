"""A Bayesian estimate of a reader's interests and reading length, from their answers so far.

The reader is assumed to be like the paper's simulated reader: they have an importance for each sentence (their
*interests*), a *threshold* of importance above which they tend to accept, and a *length*, the number of sentences that
they will read. `Prior` lists a grid of possible interests and thresholds. `Belief` holds the probability of each pair,
and updates it by Bayes' rule after each answer.

A `Belief` has one row for each of several readings of the same document. The model uses one row, and
benchmarks/fit_lookahead.py uses hundreds. A comment such as "reading x sentence" gives an array's axes.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hare_core.document import Document, Floats, Indices, sigmoid
from hare_core.simulation.simulated_reader import NOISY, ReaderKind

Singles = NDArray[np.float32]  # single precision, for speed
Flags = NDArray[np.bool_]

TIED = 0.7  # the prior probability that a reader's threshold tells how much they will read
LAPSE = 0.002  # the probability of an answer given by mistake, so that no answer rules a reader out
# The size of the grid. The interests are random weightings of the clusters, for each of several clusterings.
CLUSTERINGS, WEIGHTINGS, THRESHOLDS = 8, 16, 20


@dataclass(frozen=True, eq=False)
class Prior:
    """The possible readers of one document: every combination of some interests with some thresholds."""

    similarity: Singles  # sentence x sentence, never below 0
    importance: Floats  # sentence x interests
    shares: Singles  # interests x sentence: importance, summing to 1
    thresholds: Floats
    threshold_prior: Singles  # the prior probability of each threshold
    lengths: Singles  # threshold x (length - 1): the probability of each length, given the threshold

    @classmethod
    def of(cls, document: Document) -> Self:
        # The model clusters the sentences itself. Simulated readers' interests are made of `document.concepts`, so
        # using those would give it knowledge that it cannot have about a person.
        rng = np.random.default_rng(1)
        n = len(document)
        products = document.embeddings @ document.embeddings.T
        interests = []
        for _ in range(CLUSTERINGS):
            closeness = _similarity_to_clusters(products, rng)
            weights = rng.uniform(size=(WEIGHTINGS, 1, closeness.shape[1]))
            interests.append((closeness * weights / weights.max(axis=2, keepdims=True)).max(axis=2))
        importance = np.concatenate(interests).clip(1e-3)

        # The lengths 1..n are divided into bands. Each band has the threshold that the paper ties to its mean length.
        levels = min(n, THRESHOLDS)
        members = np.arange(n) * levels // n == np.arange(levels)[:, None]
        tied_lengths = members / members.sum(axis=1, keepdims=True)
        return cls(
            similarity=document.similarity.clip(0).astype(np.float32),
            importance=importance.T.copy(),
            shares=(importance / importance.sum(axis=1, keepdims=True)).astype(np.float32),
            thresholds=1 - tied_lengths @ np.arange(1, n + 1) / n,
            threshold_prior=members.mean(axis=1, dtype=np.float32),
            lengths=(TIED * tied_lengths + (1 - TIED) / n).astype(np.float32),
        )

    def __deepcopy__(self, memo: object) -> Self:
        """Nothing changes a prior, so `Document.shared` need not copy its large arrays for each reading."""
        return self

    def acceptance(self, i: int) -> Singles:
        """Returns the probability that each possible reader accepts sentence `i`, as interests x threshold."""
        without_lapses = sigmoid((self.importance[i][:, None] - self.thresholds) / NOISY)
        return (LAPSE + (1 - 2 * LAPSE) * without_lapses).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Belief:
    """The state of one or more readings of a document: what was shown, and what the answers say about the reader."""

    prior: Prior
    posterior: Singles  # reading x interests x threshold, given the answers
    covered: Singles  # reading x sentence: the highest similarity to a sentence shown
    shown: Indices  # for each reading, the number of sentences shown

    @classmethod
    def at_start(cls, prior: Prior, readings: int = 1) -> Self:
        interests, n = prior.shares.shape
        posterior = np.tile(prior.threshold_prior / interests, (readings, interests, 1))
        return cls(prior, posterior, np.zeros((readings, n), np.float32), np.zeros(readings, np.intp))

    def observe(self, i: int, rows: Flags | slice, accepted: Flags) -> None:
        """Updates, in place, the readings `rows`, in which sentence `i` was shown and got the answers `accepted`."""
        acceptance = self.prior.acceptance(i)
        likelihood = np.where(accepted[:, None, None], acceptance, 1 - acceptance)
        posterior = self.posterior[rows] * likelihood
        # The floor keeps out subnormal numbers, which are slow, and lets a reader change their mind.
        self.posterior[rows] = np.maximum(posterior / posterior.sum(axis=(1, 2), keepdims=True), 1e-20)
        self.covered[rows] = np.maximum(self.covered[rows], self.prior.similarity[i])
        self.shown[rows] += 1

    def lengths_and_importance(self) -> tuple[Singles, Singles]:
        """Returns, for each reading, the probability of each length and each sentence's expected share of importance.

        Both leave out the readers who would have stopped by now, so both sum to the probability that the reader is
        still reading.
        """
        lengths = self.prior.lengths
        reached = (np.arange(lengths.shape[1]) >= self.shown[:, None]).astype(np.float32)
        interests = (self.posterior @ (reached @ lengths.T)[:, :, None])[:, :, 0]
        thresholds = np.ones(self.posterior.shape[1], np.float32) @ self.posterior
        return thresholds @ lengths * reached, interests @ self.prior.shares


def _similarity_to_clusters(products: Floats, rng: np.random.Generator) -> Floats:
    """Returns each sentence's (row) cosine similarity to each K-Means centre (column), from a k-means++ start.

    It is written in numpy because scikit-learn is too heavy for the serving process to import. It needs only
    `products`, the dot products of the embeddings, and never forms the centres themselves.
    """
    squares = products.diagonal()

    def distances(sentences: Indices) -> Floats:
        return np.asarray(squares[sentences, None] - 2 * products[sentences] + squares).clip(0)

    to_centres = distances(rng.integers(len(products), size=1))
    while len(to_centres) < ReaderKind.concepts and (nearest := to_centres.min(axis=0)).sum() > 1e-9:
        candidates = distances(rng.choice(len(products), size=3, p=nearest / nearest.sum()))
        to_centres = np.vstack([to_centres, candidates[np.minimum(candidates, nearest).sum(axis=1).argmin()]])
    labels = to_centres.argmin(axis=0)
    for _ in range(5):
        members = labels == np.unique(labels)[:, None]
        mixtures = members / members.sum(axis=1, keepdims=True)
        dots = mixtures @ products
        centre_squares = (dots * mixtures).sum(axis=1, keepdims=True)
        previous, labels = labels, (centre_squares - 2 * dots).argmin(axis=0)
        if np.array_equal(labels, previous):
            break
    return np.asarray(dots / np.sqrt((centre_squares * squares).clip(1e-30))).T
