"""A trial's measures. None is a missing value, which is never the same as zero."""

from collections.abc import Collection, Sequence


def trial_measures(
    lengths: Sequence[int],
    read: Collection[int],
    labels: Sequence[bool | None],
    ended_by: str,
    budget: float | None = None,
) -> dict[str, float | None]:
    """For a finished reading of sentences with these lengths. A label is None until it has been given.

    >>> trial_measures([10, 10, 10, 10], [0, 2], [True, False, True, True], "stop")["advantage"]
    0.3333333333333333
    """
    share_read, known = len(read) / len(lengths), [labels[i] for i in read]
    accepted = [bool(label) for label in labels]
    coverage = sum(accepted[i] for i in read) / sum(accepted) if any(accepted) and None not in labels else None
    allowed = budget * sum(lengths) if budget and ended_by == "end" else 0
    return {
        "coverage": coverage,
        "coverage_gain": None if coverage is None else coverage - share_read,
        "advantage": None if coverage is None else advantage(lengths, read, accepted, allowed),
        "percent_read": 100 * len(read) / len(lengths),
        "acceptance_rate": sum(map(bool, known)) / len(read) if read and None not in known else None,
    }


def advantage(
    lengths: Sequence[int], read: Collection[int], accepted: Sequence[bool], allowed: float = 0
) -> float | None:
    """The share of the wanted text that was read, less the share that reading as much from the top would give.

    `allowed` is the budget in characters, for a model that ran out of sentences short of it: hiding too much
    must not pass for a gain.

    >>> advantage([10, 20, 10], read=[2], accepted=[False, True, True], allowed=20)
    0.0
    """
    left = max(allowed, sum(lengths[i] for i in read))
    from_the_top = wanted = 0.0
    for length, is_wanted in zip(lengths, accepted, strict=True):
        wanted += length * is_wanted
        from_the_top += max(0, min(length, left)) * is_wanted
        left -= length
    return (sum(lengths[i] for i in read if accepted[i]) - from_the_top) / wanted if wanted else None
