"""A trial's measures. None is a missing value, which is never the same as zero."""


def reading_measures(n_sentences: int, n_read: int, n_accepted: int, n_missed: int | None) -> dict[str, float | None]:
    """For a finished reading. `n_missed` counts the unread sentences accepted; None until all are labelled.

    >>> reading_measures(n_sentences=20, n_read=10, n_accepted=6, n_missed=2)
    {'coverage': 0.75, 'coverage_gain': 0.25, 'percent_read': 50.0, 'acceptance_rate': 0.6}
    """
    coverage = None if n_missed is None or n_accepted + n_missed == 0 else n_accepted / (n_accepted + n_missed)
    return {
        "coverage": coverage,
        "coverage_gain": None if coverage is None else coverage - n_read / n_sentences,
        "percent_read": 100 * n_read / n_sentences,
        "acceptance_rate": n_accepted / n_read if n_read else None,
    }
