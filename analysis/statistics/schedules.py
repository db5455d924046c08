"""Who would read what in which arm, if the bot assigned the trials of a study that has not been run.

power.py needs such a schedule to work out a standard error. The draws are made by the bot's own functions, in
surveys/study/assignment.py.
"""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from analysis.statistics.mixed import Codes
from surveys.study.assignment import choose, keys_of_trial, offer


@dataclass(frozen=True)
class Assignment:
    """How trials are assigned. `kind` and `choose_from` are study.toml's `assignment` and `choose_from`.

    pick: the article that a reader takes from those offered. They come in random order, so the default, the first,
        stands for readers who have no favourites.
    """

    kind: str = "balanced"
    choose_from: int | None = None
    pick: Callable[[Sequence[str]], str] = itemgetter(0)

    @property
    def is_between(self) -> bool:
        """Whether each person keeps one arm."""
        return self.kind == "between"

    def articles_met(self, articles: int, trials: float) -> float:
        """How many different articles are expected among one arm's trials."""
        # Independent draws can repeat an article. Balanced assignment repeats none until all have been used.
        if self.kind == "simple" or self.choose_from:
            return float(articles * (1 - (1 - 1 / articles) ** trials))
        return min(articles, trials)


BALANCED = Assignment()


def schedule(counts: Sequence[int], articles: int, arms: int, seed: int, assignment: Assignment = BALANCED) -> Codes:
    """Three rows (person, article, arm) and a column per trial, as the bot assigns `counts[i]` trials to person i."""
    rng, names = random.Random(seed), [str(arm) for arm in range(arms)]
    # `cells` counts the trials by (article, arm). Under (FIRST_TRIALS, arm) it counts the people who began in that arm.
    cells, rows = Counter[tuple[str, str]](), []
    for person, count in enumerate(counts):
        unseen, arms_had = [str(article) for article in range(articles)], list[str]()
        for _ in range(count):
            offered = offer(unseen, assignment.choose_from, rng) if assignment.choose_from else ()
            picked = assignment.pick(offered) if offered else None
            article, arm = choose(assignment.kind, unseen, names, arms_had, cells, rng, picked)
            cells.update((key, arm) for key in keys_of_trial(article, len(arms_had) + 1))
            unseen.remove(article)
            arms_had.append(arm)
            rows.append((person, int(article), int(arm)))
    return np.array(rows, dtype=np.intp).T
