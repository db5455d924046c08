"""Spending a reader's time on the sentences that they are likeliest to accept."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hare_core.context import EarlierReading
from hare_core.document import Floats, sigmoid

STEPS = 48  # amounts of further reading at which a plan is worked out
_READ_TO_END = 0.2  # of strangers; the others stop anywhere


def still_reading(shares: Floats, earlier: Sequence[EarlierReading]) -> Floats:
    """The chance that this person reads on after each share of an article, going by where they stopped before."""

    def stranger(share: Floats | float) -> Floats:
        return np.asarray(1 - (1 - _READ_TO_END) * share)

    curves = [stranger(shares)]
    for each in earlier:
        read = each.share_read
        # Someone who did not press Stop would have read at least that much.
        at_least = np.minimum(1, stranger(shares) / stranger(read))
        curves.append(sigmoid((read - shares) / 0.08) if each.ended_by == "stop" else at_least)
    return np.asarray(np.mean(curves, axis=0))


def worth_showing(
    lengths: Floats, chances: Floats, allowance: float, reading_on: Floats, rate: float
) -> NDArray[np.bool_]:
    """For each sentence to come, if none before it is shown: does the best plan show it?

    The best plan has the most accepted characters, in expectation. It is found backwards from the last sentence,
    for each of STEPS amounts of the `allowance` already spent; `reading_on` is the chance of getting that far.
    The sentence that overruns the allowance pays `rate` for each character over, which any other text would earn.

    >>> worth_showing(np.array([10.0, 10, 10]), np.array([0.2, 0.1, 0.9]), 20, np.ones(STEPS), 0.4).tolist()
    [True, True, True]
    >>> worth_showing(np.array([10.0, 10, 10]), np.array([0.2, 0.1, 0.9]), 10, np.ones(STEPS), 0.4).tolist()
    [False, False, True]
    """
    spent = np.linspace(0, allowance, STEPS, endpoint=False)
    after = spent + lengths[:, None]
    gains = reading_on * (lengths * chances)[:, None] - rate * (after - allowance).clip(0)
    goes_on = after < allowance
    best, shows = np.zeros(STEPS), np.empty(len(lengths), dtype=bool)
    for i in reversed(range(len(lengths))):
        showing = gains[i] + goes_on[i] * np.interp(after[i], spent, best)
        shows[i] = showing[0] >= best[0] - 1e-9
        best = np.maximum(best, showing)
    return shows
