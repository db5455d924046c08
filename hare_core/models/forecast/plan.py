"""Chooses the sentences that give the most accepted characters in the time that the reader has left."""

from collections.abc import Sequence

import numpy as np

from hare_core.context import EarlierReading
from hare_core.document import Floats, sigmoid

STEPS = 48  # the characters left to read are divided into this many steps, between which the plan interpolates
_READ_TO_END = 0.2  # the share of unknown readers assumed to finish; the rest are equally likely to stop anywhere


def probability_still_reading(shares: Floats, earlier: Sequence[EarlierReading]) -> Floats:
    """Returns the probability that this person is still reading after each of these shares of an article.

    It is the mean of a curve for an unknown reader and a curve for each of the person's earlier readings.
    """

    def unknown_reader(share: Floats | float) -> Floats:
        return np.asarray(1 - (1 - _READ_TO_END) * share)

    curves = [unknown_reader(shares)]
    for reading in earlier:
        read = reading.share_read
        # Someone who did not press Stop would have read at least that much.
        at_least = np.minimum(1, unknown_reader(shares) / unknown_reader(read))
        curves.append(sigmoid((read - shares) / 0.08) if reading.ended_by == "stop" else at_least)
    return np.asarray(np.mean(curves, axis=0))


def overrun_cost(lengths: Floats, probabilities: Floats, allowed: float) -> float:
    """Returns what reading from the top would earn for each character just beyond the `allowed` number.

    The last sentence shown usually runs past the budget. `advantage` then lets reading from the top run as far, so
    ending on a long sentence gains only if that sentence is better than this.
    """
    ends, one_sentence = lengths.cumsum(), lengths.sum() / len(lengths)
    just_beyond = np.minimum(ends, allowed + one_sentence) - np.maximum(ends - lengths, allowed)
    return float(probabilities @ np.maximum(just_beyond, 0) / one_sentence)


def worth_showing(
    lengths: Floats, probabilities: Floats, characters_left: float, still_reading: Floats, overrun_cost: float
) -> list[bool]:
    """Returns, for each remaining sentence, whether the best plan shows it if all those before it are hidden.

    The best plan has the most accepted characters in expectation. It is found by dynamic programming, backwards from
    the last sentence, for each of STEPS numbers of characters already spent.

    - `lengths`, `probabilities`: each sentence's characters, and its probability of being accepted.
    - `characters_left`: how many more characters may be shown.
    - `still_reading`: the probability that the reader gets as far as each step.
    - `overrun_cost`: what the last sentence is charged for each character beyond `characters_left`.

    >>> worth_showing(np.array([10.0, 10, 10]), np.array([0.2, 0.1, 0.9]), 20, np.ones(STEPS), 0.4)
    [True, True, True]
    >>> worth_showing(np.array([10.0, 10, 10]), np.array([0.2, 0.1, 0.9]), 10, np.ones(STEPS), 0.4)
    [False, False, True]
    """
    spent = np.arange(STEPS) * (characters_left / STEPS)
    spent_after = spent + lengths[:, None]
    overrun = np.maximum(spent_after - characters_left, 0)
    gains = still_reading * (lengths * probabilities)[:, None] - overrun_cost * overrun
    has_room = spent_after < characters_left
    best_value, shows = np.zeros(STEPS), [False] * len(lengths)
    for i in reversed(range(len(lengths))):
        value_if_shown = gains[i] + has_room[i] * np.interp(spent_after[i], spent, best_value)
        shows[i] = bool(value_if_shown[0] >= best_value[0] - 1e-9)
        best_value = np.maximum(best_value, value_if_shown)
    return shows
