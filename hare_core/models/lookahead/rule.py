"""The decision rule of `lookahead`: a neural network with one hidden layer, fitted on simulated readers."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import numpy as np

from hare_core.models.lookahead.belief import Singles
from hare_core.models.lookahead.features import Features


def feature_matrix(features: Features, names: Iterable[str]) -> Singles:
    """Returns the named features side by side, with one row for each reading."""
    return np.column_stack([features[name] for name in names]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Rule:
    """The network's weights. The fields have the names of the keys in rule.json."""

    hidden: dict[str, Singles]  # for each feature, the weights from its columns (rows) to the hidden units
    hidden_bias: Singles
    output: Singles
    output_bias: Singles

    def __call__(self, features: Features) -> Singles:
        """Returns, for each reading, a number that is positive if showing the sentence is the better choice."""
        units = np.tanh(feature_matrix(features, self.hidden) @ self._weights + self.hidden_bias)
        return units @ self.output + self.output_bias

    @cached_property
    def _weights(self) -> Singles:
        return np.concatenate(list(self.hidden.values()))


@cache
def fitted_rule() -> Rule:
    """Returns the rule that benchmarks/fit_lookahead.py wrote. Refit after changing belief.py or features.py."""
    weights = json.loads(files("hare_core.models.lookahead").joinpath("rule.json").read_bytes())
    hidden = {name: np.array(rows, np.float32) for name, rows in weights.pop("hidden").items()}
    return Rule(hidden, **{name: np.array(values, np.float32) for name, values in weights.items()})
