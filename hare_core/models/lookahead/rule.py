"""From an outlook to a decision: a network of one hidden layer, fitted on simulated readers."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import numpy as np

from hare_core.models.lookahead.belief import Singles
from hare_core.models.lookahead.outlook import Outlook


def side_by_side(outlook: Outlook, names: Iterable[str]) -> Singles:
    """Reading x column."""
    return np.column_stack([outlook[name] for name in names]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Rule:
    hidden: dict[str, Singles]  # by the outlook's names: column x unit
    hidden_bias: Singles
    output: Singles
    output_bias: Singles

    def __call__(self, outlook: Outlook) -> Singles:
        """For each reading, a number that is positive where showing is the better choice."""
        units = np.tanh(side_by_side(outlook, self.hidden) @ self._weights + self.hidden_bias)
        return units @ self.output + self.output_bias

    @cached_property
    def _weights(self) -> Singles:
        return np.concatenate(list(self.hidden.values()))


@cache
def fitted_rule() -> Rule:
    """The weights that benchmarks/fit_lookahead.py wrote. Fit again after any change to belief or outlook."""
    weights = json.loads(files("hare_core.models.lookahead").joinpath("rule.json").read_bytes())
    hidden = {name: np.array(rows, np.float32) for name, rows in weights.pop("hidden").items()}
    return Rule(hidden, **{name: np.array(values, np.float32) for name, values in weights.items()})
