"""The features from which `lookahead` decides whether to show a sentence.

A sentence's *coverage* is its highest similarity to a shown sentence. The paper's score is the mean coverage, weighted
by importance. Showing a sentence raises the coverage, which is its *own gain*. But it also uses up one of the sentences
that the reader will read, and so *displaces* the gain of a later one. Its *advantage* is the difference.

All three depend on how many more sentences the reader will read, which is unknown. So the rest of the article is
planned greedily, once with the sentence and once without, and the two plans are compared at every length. The features
are those comparisons at a sample of lengths, their expected values, and a few measures of progress.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hare_core.models.lookahead.belief import Belief, Singles

# The lengths at which the plans are sampled, as shares of the sentences that are left.
SAMPLED_SHARES = np.array([0.05, 0.1, 0.17, 0.25, 0.35, 0.47, 0.6, 0.75, 0.9, 1])


Features = dict[str, NDArray[Any]]  # each has a row for each reading, holding one number or several


def features_of_showing(belief: Belief, i: int) -> Features:
    """Returns the features of showing sentence `i`, which must not be the last. rule.json refers to them by name."""
    similarity, covered, shown = belief.prior.similarity, belief.covered, belief.shown
    readings, n = covered.shape
    left = n - i
    lengths, weights = belief.lengths_and_importance()
    still_reading = lengths.sum(axis=1, keepdims=True)
    weights /= still_reading
    # The probabilities of reading at least, and exactly, 1, 2, ... more sentences. The last includes all longer ones.
    at_least = lengths[:, ::-1].cumsum(axis=1)[:, ::-1] / still_reading
    at_least = at_least[np.arange(readings)[:, None], shown[:, None] + np.arange(left)]
    exactly = at_least.copy()
    exactly[:, :-1] -= at_least[:, 1:]

    # Coverage after 0, 1, ... later sentences, chosen greedily with and without sentence i.
    starts = np.concatenate([np.maximum(covered, similarity[i]), covered])
    plans = _greedy_plans(similarity[i + 1 :], starts, np.concatenate([weights, weights]))
    # The score at each step of a plan: `showing` starts with sentence i, and `hiding` does not. `added` is `hiding`
    # plus sentence i, and `one_more` is `hiding` plus its own next sentence.
    showing, hiding = _scores(plans[:readings], weights), _scores(plans[readings:], weights)
    added = _scores(np.maximum(plans[readings:], similarity[i]), weights)
    one_more = np.concatenate([hiding[:, 1:], hiding[:, -1:]], axis=1)
    now = hiding[:, :1]

    # Gains are in units of the mean gain that is left, so that they mean the same in any article.
    after_average_sentence = _scores(similarity.mean(axis=0)[None, None], weights)
    unit = (showing[:, -1:] - np.maximum(now, after_average_sentence)) / left
    unit = np.maximum(unit, 0) + np.float32(1e-3 / n)
    advantage = (showing - one_more) / unit
    own = (added - hiding) / unit
    displaced = (one_more - hiding) / unit
    # What each of the next four sentences would gain if shown instead of sentence i, and if shown as well.
    next_four = np.minimum(i + np.arange(1, 5), n - 1)
    instead = (_scores(np.maximum(covered[:, None], similarity[next_four]), weights) - showing[:, :1]) / unit
    as_well = (_scores(np.maximum(starts[:readings, None], similarity[next_four]), weights) - showing[:, :1]) / unit

    samples = np.concatenate([np.minimum([0, 1, 2], left - 1), np.ceil(SAMPLED_SHARES * left).astype(np.intp) - 1])
    gains = {
        "expected_advantage": (exactly * advantage).sum(axis=1),
        "expected_own_gain": (exactly * own).sum(axis=1),
        "expected_displaced": (exactly * displaced).sum(axis=1),
        "advantage_by_length": advantage[:, samples],
        "own_gain_by_length": own[:, samples[::2]],
        "displaced_by_length": displaced[:, samples[1::2]],
        "next_four_instead": instead,
        "next_four_as_well": as_well,
    }
    # arcsinh keeps a gain's sign and compresses large values, which would otherwise saturate the network.
    return {name: np.arcsinh(gain) for name, gain in gains.items()} | {
        "reaches_length": at_least[:, samples[1:]],
        "accepts": belief.posterior.reshape(readings, -1) @ belief.prior.acceptance(i).ravel(),
        "share_shown": shown / n,
        "little_shown": 1 / (1 + shown),
        "share_hidden": (i - shown) / n,
        "reads_on": still_reading,
        "share_passed": np.full(readings, i / n),
        "near_end": np.full(readings, 1 / left),
        "short_article": np.full(readings, 10 / max(n, 10)),
    }


def _scores(coverage: Singles, weights: Singles) -> Singles:
    """Returns the importance-weighted sum of each coverage: reading x option x sentence becomes reading x option."""
    return (coverage @ weights[:, :, None])[:, :, 0]


def _greedy_plans(later: Singles, starts: Singles, weights: Singles) -> Singles:
    """Returns the coverage (reading x step x sentence) as the `later` sentences are added, the most useful first.

    `later` holds their rows of the similarity matrix, and `starts` each reading's coverage before the first step.
    """
    rows = np.arange(len(starts))[:, None]
    plans = np.empty((len(starts), len(later) + 1, starts.shape[1]), np.float32)
    plans[:, 0] = starts
    taken = np.zeros((len(starts), len(later)), np.float32)
    step = 0
    while step < len(later):
        # Far into a long plan, several sentences are taken at once, which keeps the time about quadratic.
        size = min(1 + step * min(len(later), 500) // 250, len(later) - step)
        scores = _scores(np.maximum(later, plans[:, step, None]), weights) - taken
        best = (-scores).argsort(axis=1, kind="stable")[:, :size]
        taken[rows, best] = np.inf
        for rank in range(size):
            np.maximum(plans[:, step], later[best[:, rank]], out=plans[:, step + 1])
            step += 1
    return plans
