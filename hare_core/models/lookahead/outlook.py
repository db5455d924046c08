"""What showing a sentence would be worth, for each number of sentences that the reader may yet read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hare_core.models.lookahead.belief import Belief, Singles

# The numbers of further sentences at which the outlook is sampled, as shares of those that are left.
SHARES = np.array([0.05, 0.1, 0.17, 0.25, 0.35, 0.47, 0.6, 0.75, 0.9, 1])


Outlook = dict[str, NDArray[Any]]  # by name: a row for each reading, of one number or one for each sample


def outlook(belief: Belief, i: int) -> Outlook:
    """The features of showing sentence `i`, which must not be the last.

    Its `advantage` over hiding, if the length were known from then on, is its own gain less that which it displaces.
    """
    similarity, covered, shown = belief.prior.similarity, belief.covered, belief.shown
    readings, n = covered.shape
    left = n - i
    lengths, weights = belief.ahead()
    reading_on = lengths.sum(axis=1, keepdims=True)
    weights /= reading_on
    # The probability of reading at least, and just, 1, 2, ... more; the last takes in all beyond.
    at_least = lengths[:, ::-1].cumsum(axis=1)[:, ::-1] / reading_on
    at_least = np.take_along_axis(at_least, shown[:, None] + np.arange(left), axis=1)
    budgets = at_least.copy()
    budgets[:, :-1] -= at_least[:, 1:]

    # Coverage after 0, 1, ... later sentences, chosen greedily with and without sentence i.
    starts = np.concatenate([np.maximum(covered, similarity[i]), covered])
    plans = _plans(similarity[i + 1 :], starts, np.concatenate([weights, weights]))
    showing, hiding = _worth(plans[:readings], weights), _worth(plans[readings:], weights)
    added = _worth(np.maximum(plans[readings:], similarity[i]), weights)
    spent = np.concatenate([hiding[:, 1:], hiding[:, -1:]], axis=1)
    now = hiding[:, :1]

    # Gains are in units of the mean gain that is left, so that they mean the same in any article.
    unit = (showing[:, -1:] - np.maximum(now, _worth(similarity.mean(axis=0)[None, None], weights))) / left
    unit = np.maximum(unit, 0) + np.float32(1e-3 / n)
    advantage, own, displaced = (showing - spent) / unit, (added - hiding) / unit, (spent - hiding) / unit
    soon = np.minimum(i + np.arange(1, 5), n - 1)
    waiting = (_worth(np.maximum(covered[:, None], similarity[soon]), weights) - showing[:, :1]) / unit
    after = (_worth(np.maximum(starts[:readings, None], similarity[soon]), weights) - showing[:, :1]) / unit

    samples = np.concatenate([np.minimum([0, 1, 2], left - 1), np.ceil(SHARES * left).astype(np.intp) - 1])
    gains = {
        "expected_advantage": (budgets * advantage).sum(axis=1),
        "expected_own_gain": (budgets * own).sum(axis=1),
        "expected_displaced": (budgets * displaced).sum(axis=1),
        "advantage_by_length": advantage[:, samples],
        "own_gain_by_length": own[:, samples[::2]],
        "displaced_by_length": displaced[:, samples[1::2]],
        "next_four_instead": waiting,
        "next_four_as_well": after,
    }
    return {name: np.arcsinh(gain) for name, gain in gains.items()} | {
        "reaches_length": at_least[:, samples[1:]],
        "accepts": belief.posterior.reshape(readings, -1) @ belief.prior.acceptance(i).ravel(),
        "share_shown": shown / n,
        "little_shown": 1 / (1 + shown),
        "share_hidden": (i - shown) / n,
        "reads_on": reading_on,
        "share_passed": np.full(readings, i / n),
        "near_end": np.full(readings, 1 / left),
        "short_article": np.full(readings, 10 / max(n, 10)),
    }


def _worth(coverage: Singles, weights: Singles) -> Singles:
    return (coverage @ weights[:, :, None])[:, :, 0]


def _plans(later: Singles, starts: Singles, weights: Singles) -> Singles:
    """Reading x step x sentence: the coverage as the `later` sentences are added, the most useful first."""
    rows = np.arange(len(starts))[:, None]
    plans = np.empty((len(starts), len(later) + 1, starts.shape[1]), np.float32)
    plans[:, 0] = starts
    taken = np.zeros((len(starts), len(later)), np.float32)
    step = 0
    while step < len(later):
        # Far into a long plan, several sentences are taken at once: the time stays near quadratic.
        size = min(1 + step * min(len(later), 500) // 250, len(later) - step)
        worth = _worth(np.maximum(later, plans[:, step, None]), weights) - taken
        best = (-worth).argsort(axis=1, kind="stable")[:, :size]
        taken[rows, best] = np.inf
        for rank in range(size):
            np.maximum(plans[:, step], later[best[:, rank]], out=plans[:, step + 1])
            step += 1
    return plans
