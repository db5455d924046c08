"""A model that is not in the paper: it weighs each sentence against what the reader could get instead."""

import numpy as np

from hare_core.document import Document
from hare_core.model import Model
from hare_core.models.lookahead.belief import Belief, Prior
from hare_core.models.lookahead.outlook import outlook
from hare_core.models.lookahead.rule import fitted_rule


class Lookahead(Model):
    """Infers how much the reader will read, and spends that on the sentences that cover the most.

    docs/method.md says how it works, and docs/evaluation.md how it does.
    """

    def __init__(self, document: Document, seed: int = 0) -> None:
        super().__init__(document, seed)
        self.belief = Belief.at_start(document.shared(Prior.of))
        # The reader waits for every decision in a gap, and those take longer in a long article.
        self.longest_gap = max(2, 1000 // len(document))
        self.last_shown = -1

    def show(self, i: int) -> bool:
        if i == len(self.document) - 1:
            return True  # there is nothing to save the reader's patience for
        return i - self.last_shown > self.longest_gap or bool(fitted_rule()(outlook(self.belief, i))[0] > 0)

    def observe(self, i: int, accepted: bool) -> None:
        self.belief.hear(i, slice(None), np.array([accepted]))
        self.last_shown = i
