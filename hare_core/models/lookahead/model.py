"""The `lookahead` model, which weighs each sentence against what the reader could be shown instead."""

import numpy as np

from hare_core.document import Document
from hare_core.model import Model
from hare_core.models.lookahead.belief import Belief, Prior
from hare_core.models.lookahead.features import features_of_showing
from hare_core.models.lookahead.rule import fitted_rule

# Readers of an article often begin with the same answers, so decisions are shared up to this many answers.
_SHARED_ANSWERS = 8

_Answers = tuple[tuple[int, bool], ...]  # each sentence that was shown, and whether it was accepted


class _Decisions:
    """The decisions that an article's readers have had, by sentence and earlier answers. Nothing else affects one."""

    def __init__(self, document: Document) -> None:
        self.made: dict[tuple[int, _Answers], bool] = {}


class Lookahead(Model):
    """Infers how much the reader will read, and spends that on the sentences that best cover the article.

    It aims at the paper's score. belief.py keeps a posterior over the reader's interests and reading length.
    features.py plans the rest of the article with and without the sentence in question, and the small neural network in
    rule.py decides from those plans. It has no parameters.

    Source: this project, not the paper. docs/method.md describes it, and docs/evaluation.md says how well it does.
    """

    def __init__(self, document: Document, seed: int = 0) -> None:
        super().__init__(document, seed)
        self.belief = Belief.at_start(document.shared(Prior.of))
        # The reader waits while each hidden sentence is decided, and decisions take longer in a long article.
        self.max_hidden_in_a_row = max(2, 1000 // len(document))
        self.last_shown = -1
        self.answers: _Answers = ()

    def show(self, i: int) -> bool:
        if i == len(self.document) - 1:
            return True  # hiding the last sentence cannot make room for a better one
        if i - self.last_shown > self.max_hidden_in_a_row:
            return True
        made = self.document.shared(_Decisions).made if len(self.answers) <= _SHARED_ANSWERS else {}
        if (i, self.answers) not in made:
            made[i, self.answers] = bool(fitted_rule()(features_of_showing(self.belief, i))[0] > 0)
        return made[i, self.answers]

    def observe(self, i: int, accepted: bool) -> None:
        self.belief.observe(i, slice(None), np.array([accepted]))
        self.last_shown = i
        self.answers += ((i, accepted),)
