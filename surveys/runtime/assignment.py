"""Which article and arm a person gets next."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence


def choose(
    unseen: Sequence[str],
    arms: Sequence[str],
    own_arms: Sequence[str],
    counts: Mapping[tuple[str, str], int],
    rng: random.Random,
    balanced: bool = True,
) -> tuple[str, str]:
    """An (article, arm), given the arms of this person's earlier trials and everyone's trials by (article, arm).

    Balanced, it draws among the least used articles, and there among the pairs with the least sum of
    this person's, this article's and everyone's trials in the arm.
    """
    if not balanced:
        return rng.choice(unseen), rng.choice(arms)
    by_article, by_arm = Counter[str](), Counter(own_arms)
    for (article, arm), n in counts.items():
        if article:
            by_article[article] += n
            by_arm[arm] += n
    fewest = min(by_article[article] for article in unseen)
    load = {
        (article, arm): by_arm[arm] + counts.get((article, arm), 0)
        for article in unseen
        if by_article[article] == fewest
        for arm in arms
    }
    least = min(load.values())
    return rng.choice([pair for pair, n in load.items() if n == least])
