"""How far the readers of the same text agree on which sentences they want."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class AcceptCounts(NamedTuple):
    """How many people labelled the whole of one text, and how many of them accepted each sentence."""

    readers: int
    accepts: Sequence[int]


class Agreement(NamedTuple):
    observed: float  # the share of pairs of readers who gave a sentence the same label
    alpha: float | None  # Krippendorff's alpha; None if all the labels are the same


def agreement(texts: Iterable[AcceptCounts]) -> Agreement | None:
    """The agreement on the texts that have two readers or more, or None if none has.

    Alpha is 1 - observed disagreement / the disagreement expected by chance. Each label has the same weight, as in
    Krippendorff (2011), "Computing Krippendorff's Alpha-Reliability", whose example A this is:

    >>> round(agreement([AcceptCounts(2, [1, 2, 1, 0, 0, 1, 0, 0, 1, 0])]).alpha, 3)
    0.095
    """
    shared = [text for text in texts if text.readers > 1]
    if not shared:
        return None
    labels = sum(readers * len(accepts) for readers, accepts in shared)
    accepted = sum(sum(accepts) for _, accepts in shared)
    unlike_pairs = sum(2 * n * (readers - n) / (readers - 1) for readers, accepts in shared for n in accepts)
    by_chance = 2 * accepted * (labels - accepted) / (labels - 1)
    return Agreement(1 - unlike_pairs / labels, 1 - unlike_pairs / by_chance if by_chance else None)
