"""`personal_gain`: would another reader's summary have served this person as well?

A model can beat reading from the top without listening to anyone, for instance by showing the longest sentences. So
each person's summary is compared with those that the same arm gave other readers of the same article. All are scored
by this person's labels, with `advantage`'s formula, and the gain is their own score less the mean of the others.

Someone who presses Stop has a shorter summary for a reason that is not the model's. So where either of two readers
pressed Stop, both readings are cut to the shorter one's number of sentences, and the budget plays no part. A
deterministic model that ignores its reader then scores exactly 0.

The value depends on which other trials count, so it is no column of trials.csv and has no formula in measures.py.

Speed. No pair of readers is visited. An advantage is a sum over the wanted sentences of a `credit` that depends only
on the reading, so the other readers' credits are added up once. The cost is linear in the number of readers.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hare_core.document import Floats, Indices
from surveys.study.measures import TrialData

Flags = NDArray[np.bool_]


class Gains(NamedTuple):
    """Two values for each trial, NaN where its personal gain is missing. The names are those of their columns.

    others_gain: the same comparisons from the other side: how much better the other readers' own summaries served
        them, on average, than this trial's would have. It is no measure, but the intervals need it.
    """

    personal_gain: Floats
    others_gain: Floats


class _Comparison(NamedTuple):
    """Each of `readers` is compared with each of `others`. Both are indices, and their credits have a row for each."""

    readers: Indices
    others: Indices
    reader_credits: Floats
    other_credits: Floats


def personal_gains(trials: Sequence[TrialData], groups: Sequence[Hashable]) -> Gains:
    """Each trial's personal gain. Pass only the trials that count.

    groups: for each trial, a key that it shares with the trials of the same text in the same arm.

    Here the first person wants only their own sentence, and the second would have been as happy with either. The
    third has nobody to be compared with.

    >>> first = TrialData([10, 10, 10], [1], [False, True, False], "budget")
    >>> second = TrialData([10, 10, 10], [2], [False, True, True], "budget")
    >>> personal_gains([first, second, second], ["moss", "moss", "comet"]).personal_gain.tolist()
    [1.0, 0.0, nan]
    """
    members = defaultdict[Hashable, list[int]](list)
    for index, (trial, group) in enumerate(zip(trials, groups, strict=True)):
        if trial.complete:
            members[group].append(index)
    gains = np.full((len(Gains._fields), len(trials)), np.nan)
    for indices in members.values():
        if len(indices) > 1:
            gains[:, indices] = _gains_in_group([trials[index] for index in indices])
    return Gains(*gains)


def _gains_in_group(trials: Sequence[TrialData]) -> Gains:
    """The gains of two or more complete trials of one text in one arm."""
    is_scored = np.array([trial.has_final_labels for trial in trials])
    wanted = np.array([trial.labels for trial in trials], dtype=bool) & is_scored[:, None]
    # An advantage is the sum of a reading's credits times a person's weights.
    weights = wanted / np.maximum(1, wanted @ trials[0].lengths)[:, None]
    own_total, others_total = np.zeros((2, len(trials)))
    for readers, others, reader_credits, other_credits in _comparisons(trials):
        # A trial may be among its own `others`, where it adds nothing.
        reader_weights = weights[readers]
        own_total[readers] += (reader_weights * (len(others) * reader_credits - other_credits.sum(0))).sum(1)
        others_total[others] += (reader_weights * reader_credits).sum() - other_credits @ reader_weights.sum(0)
    return Gains(*np.where(is_scored, [own_total, others_total], np.nan) / (len(trials) - 1))


def _comparisons(trials: Sequence[TrialData]) -> Iterator[_Comparison]:
    """Every ordered pair of trials once, in blocks whose readings are all cut at the same place."""
    lengths = np.array(trials[0].lengths, dtype=float)
    read = np.zeros((len(trials), len(lengths)), dtype=bool)
    for row, trial in zip(read, trials, strict=True):
        row[list(trial.read)] = True
    stopped = np.array([trial.ended_by == "stop" for trial in trials])

    if len(whole := np.flatnonzero(~stopped)):
        credit = _credit(
            lengths, read[whole], np.array([trials[index].length_from_the_top for index in whole.tolist()])
        )
        # A budget can end in mid-character. Measured from one reading, equal readings leave no rounding error.
        credit -= credit[0]
        yield _Comparison(whole, whole, credit, credit)
    if not stopped.any():
        return

    n_read, read_so_far = read.sum(1), read.cumsum(1)
    for cut in np.unique(n_read):
        rows = np.flatnonzero(n_read >= cut)
        kept = read[rows] & (read_so_far[rows] <= cut)
        credit = _credit(lengths, kept, kept @ lengths)
        ends_here, has_stopped = n_read[rows] == cut, stopped[rows]
        # A pair is cut here if at least one of the two ends here, and at least one pressed Stop.
        for reader_ends_here, reader_stopped in product((True, False), repeat=2):
            readers = (ends_here == reader_ends_here) & (has_stopped == reader_stopped)
            others = (ends_here | reader_ends_here) & (has_stopped | reader_stopped)
            if readers.any() and others.any():
                yield _Comparison(rows[readers], rows[others], credit[readers], credit[others])


def _credit(lengths: Floats, read: Flags, length_from_the_top: Floats) -> Floats:
    """For each reading and sentence: the characters read, less those that reading from the top would have covered."""
    starts = lengths.cumsum() - lengths
    return np.asarray(read * lengths - np.clip(length_from_the_top[:, None] - starts, 0, lengths))
