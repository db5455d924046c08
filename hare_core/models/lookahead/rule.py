"""From an outlook to a decision: a network of one hidden layer, fitted on simulated readers."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from hare_core.models.lookahead.belief import Singles


@dataclass(frozen=True, eq=False)
class Rule:
    hidden: Singles  # feature x unit
    hidden_bias: Singles
    output: Singles
    output_bias: Singles

    def __call__(self, outlooks: Singles) -> Singles:
        """For each outlook, a number that is positive where showing is the better choice."""
        return np.tanh(outlooks @ self.hidden + self.hidden_bias) @ self.output + self.output_bias


@cache
def fitted_rule() -> Rule:
    """The weights that benchmarks/fit_lookahead.py wrote. Fit again after any change to belief or outlook."""
    weights = json.loads(files("hare_core.models.lookahead").joinpath("rule.json").read_bytes())
    return Rule(**{name: np.array(values, np.float32) for name, values in weights.items()})
