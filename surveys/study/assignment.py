"""Which article and arm a person gets next.

`counts` is everyone's trials by (article, arm), from store/assignment_counts.py. `own_arms` is the arm of each of this
person's earlier scored trials. Every rule draws at random among the candidates that are tied for the fewest trials.
"""

import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

# Under this article, which does not exist, `counts` holds each arm's first trials. Where everyone keeps one arm, that
# is the number of people in the arm.
FIRST_TRIALS = ""

Counts = Mapping[tuple[str, str], int]
T = TypeVar("T")


def keys_of_trial(article: str, number: int) -> tuple[str, ...]:
    """The articles under which a person's trial with this number is counted."""
    return (article, FIRST_TRIALS) if number == 1 else (article,)


def choose(
    kind: str,
    unseen: Sequence[str],
    arms: Sequence[str],
    own_arms: Sequence[str],
    counts: Counts,
    rng: random.Random,
    picked: str | None = None,
) -> tuple[str, str]:
    """The next (article, arm). `kind` is study.toml's `assignment`, and `picked` the article that the reader chose."""
    articles = [picked] if picked else unseen
    if kind == "simple":
        return rng.choice(articles), rng.choice(arms)
    if kind == "between":
        return _choose_between(articles, arms, own_arms, counts, rng)
    if picked:
        return picked, _choose_arm(picked, arms, own_arms, counts, rng)
    return _choose_within(articles, arms, own_arms, counts, rng)


def _choose_within(
    unseen: Sequence[str], arms: Sequence[str], own_arms: Sequence[str], counts: Counts, rng: random.Random
) -> tuple[str, str]:
    """An (article, arm) for a study in which each person meets several arms.

    It takes one of the least used articles, and there the arm with the least sum of this person's, this article's and
    everyone's trials.
    """
    by_article, by_arm = _totals(counts)
    by_arm.update(own_arms)
    fewest = min(by_article[article] for article in unseen)
    pairs = [(article, arm) for article in unseen if by_article[article] == fewest for arm in arms]
    return _draw_least(pairs, lambda pair: (by_arm[pair[1]] + counts.get(pair, 0),), rng)


def _choose_between(
    unseen: Sequence[str], arms: Sequence[str], own_arms: Sequence[str], counts: Counts, rng: random.Random
) -> tuple[str, str]:
    """An (article, arm) for a study in which each person keeps one arm.

    A newcomer gets the arm with the fewest people. Someone whose arm has been removed from the study gets the one with
    the fewest trials, since only first trials add to the count of people. The article is the one that has been read
    least in that arm and, after that, overall.
    """
    kept = [arm for arm in own_arms if arm in arms][-1:]
    by_article, by_arm = _totals(counts)
    size = {arm: by_arm[arm] if own_arms else counts.get((FIRST_TRIALS, arm), 0) for arm in arms}
    pairs = [(article, arm) for article in unseen for arm in kept or arms]
    return _draw_least(pairs, lambda pair: (size[pair[1]], counts.get(pair, 0), by_article[pair[0]]), rng)


def _choose_arm(article: str, arms: Sequence[str], own_arms: Sequence[str], counts: Counts, rng: random.Random) -> str:
    """The arm for an article that the reader picked: the one with the fewest trials of that article.

    Readers favour some articles, so the balance within each article comes before that within the person.
    """
    _, by_arm = _totals(counts)
    return _draw_least(arms, lambda arm: (counts.get((article, arm), 0), own_arms.count(arm), by_arm[arm]), rng)


def offer(unseen: Sequence[str], how_many: int, rng: random.Random) -> tuple[str, ...]:
    """The articles for a reader to pick from, in random order.

    They are a plain random draw. Offering the least read ones would soon offer only those that nobody wants.
    """
    return tuple(rng.sample(unseen, min(how_many, len(unseen))))


def _totals(counts: Counts) -> tuple[Counter[str], Counter[str]]:
    """The trials by article, and by arm."""
    by_article, by_arm = Counter[str](), Counter[str]()
    for (article, arm), n in counts.items():
        if article != FIRST_TRIALS:
            by_article[article] += n
            by_arm[arm] += n
    return by_article, by_arm


def _draw_least(candidates: Sequence[T], load: Callable[[T], tuple[int, ...]], rng: random.Random) -> T:
    loads = [load(candidate) for candidate in candidates]
    least = min(loads)
    return rng.choice([candidate for candidate, each in zip(candidates, loads, strict=True) if each == least])
