"""Baselines that know the simulated reader (Bohn and Ling).

Each returns the positions of exactly as many sentences as the reader will read. They cannot be arms of a study.
"""

from collections.abc import Callable

import numpy as np

from hare_core.document import Document, ranks
from hare_core.simulation.simulated_reader import SimulatedReader


def oracle_greedy(document: Document, reader: SimulatedReader, seed: int) -> list[int]:
    """Picks sentences one at a time, always the one that raises the score most."""
    similarity, importance = document.similarity, reader.importance
    covered = np.full(len(document), -1.0)  # each sentence's highest similarity to a chosen one
    totals = importance @ similarity  # proportional to the score that adding each sentence would give
    chosen = []
    for _ in range(reader.length):
        best = int(totals.argmax())
        chosen.append(best)
        totals[best] = -np.inf
        # For speed, update the totals only by the sentences whose coverage the new one improves, which are soon few.
        (improved,) = (similarity[best] > covered).nonzero()
        rows, after = similarity[improved], similarity[best, improved]
        totals += importance[improved] @ (np.maximum(rows.T, after) - np.maximum(rows.T, covered[improved])).T
        covered[improved] = after
    return sorted(chosen)


def oracle_sorted(document: Document, reader: SimulatedReader, seed: int) -> list[int]:
    """Picks the sentences that are most important to the reader."""
    return [int(i) for i in np.flatnonzero(ranks(reader.importance) < reader.length)]


def oracle_uniform(document: Document, reader: SimulatedReader, seed: int) -> list[int]:
    """Picks sentences at random."""
    return sorted(np.random.default_rng(seed).permutation(len(document))[: reader.length].tolist())


ORACLES: dict[str, Callable[[Document, SimulatedReader, int], list[int]]] = {
    "oracle_greedy": oracle_greedy,
    "oracle_sorted": oracle_sorted,
    "oracle_uniform": oracle_uniform,
}
