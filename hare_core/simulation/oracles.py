"""Yardsticks that know the reader, and choose just as many sentences as they will read."""

from collections.abc import Callable

import numpy as np

from hare_core.document import Document, places
from hare_core.simulation.simulated_reader import SimulatedReader


def oracle_greedy(document: Document, reader: SimulatedReader, seed: int) -> list[int]:
    """Adds the sentence that raises the score most, again and again."""
    similarity, importance = document.similarity, reader.importance
    covered = np.full(len(document), -1.0)
    totals = importance @ similarity  # the score, up to a factor, with each sentence added
    chosen = []
    for _ in range(reader.length):
        best = int(totals.argmax())
        chosen.append(best)
        totals[best] = -np.inf
        # Only the sentences that the new one covers better change anything, and soon they are few.
        (better,) = (similarity[best] > covered).nonzero()
        rows, after = similarity[better], similarity[best, better]
        totals += importance[better] @ (np.maximum(rows.T, after) - np.maximum(rows.T, covered[better])).T
        covered[better] = after
    return sorted(chosen)


def oracle_sorted(document: Document, reader: SimulatedReader, seed: int) -> list[int]:
    """The most important sentences."""
    return [int(i) for i in np.flatnonzero(places(reader.importance) < reader.length)]


def oracle_uniform(document: Document, reader: SimulatedReader, seed: int) -> list[int]:
    """Sentences at random."""
    return sorted(np.random.default_rng(seed).permutation(len(document))[: reader.length].tolist())


ORACLES: dict[str, Callable[[Document, SimulatedReader, int], list[int]]] = {
    "oracle_greedy": oracle_greedy,
    "oracle_sorted": oracle_sorted,
    "oracle_uniform": oracle_uniform,
}
