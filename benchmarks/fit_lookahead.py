"""Fit the rule of `lookahead` by policy iteration on simulated readers.

    python benchmarks/fit_lookahead.py CORPUS.jsonl --articles 300

Readings are forked at random sentences. One branch shows the sentence and the other hides it, and both
go on under the current rule with the same reader. The next rule is fitted to take the better branch,
each example weighted by the difference. Only the first `--articles` articles are ever read.
"""

import argparse
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from analysis.evaluation.corpus import Encoding, read_corpus
from hare_core import Document, draw_reader
from hare_core.models.lookahead.belief import Belief, Prior, Singles
from hare_core.models.lookahead.features import Features, features_of_showing
from hare_core.models.lookahead.rule import Rule, feature_matrix

ROUNDS, PASSES, READERS, FORKS, UNITS = 8, 4, 8, 16, 32
RULE = Path(__file__).parents[1] / "hare_core" / "models" / "lookahead" / "rule.json"


def first_rule(features: Features) -> Singles:
    """The rule for the first round: the expected advantage, plus a bonus for showing.

    The bonus is needed because the plans assume that the reader's length is known, which it is not.
    """
    return (10 * (features["expected_advantage"] + 0.15)).astype(np.float32)


def excerpt(document: Document, rng: np.random.Generator) -> Document:
    """Returns a random run of the document's sentences, so that few articles give many training examples."""
    length = min(len(document), int(rng.integers(8, 80)))
    start = rng.integers(len(document) - length + 1) * rng.integers(2)
    return Document(document.embeddings[start : start + length])


def forked_readings(
    document: Document, rule: Callable[[Features], Singles], rng: np.random.Generator
) -> tuple[Features, Singles]:
    """Returns the features at each fork, and the score that showing gained over hiding.

    The first READERS rows of the belief are the original readings. Each fork adds a row that takes the other choice.
    """
    n = len(document)
    accepts = np.array([draw_reader(document, rng).accepts for _ in range(READERS)])
    exploration_noise = rng.logistic(scale=0.15, size=accepts.shape)
    belief = Belief.at_start(Prior.of(document), READERS)
    reader, scores = np.arange(READERS), np.zeros(READERS)
    fork_features, original_showed = [], []
    for i in range(n):
        show = np.ones(len(reader), dtype=bool)
        if i < n - 1:
            features = features_of_showing(belief, i)
            show = rule(features) + exploration_noise[reader, i] > 0
            forks = np.flatnonzero(rng.random(READERS) < FORKS / n)
            fork_features.append({name: values[forks] for name, values in features.items()})
            original_showed.append(show[forks])
            rows = np.concatenate([np.arange(len(reader)), forks])
            belief = Belief(belief.prior, belief.posterior[rows], belief.covered[rows], belief.shown[rows])
            reader, scores, show = reader[rows], scores[rows], np.concatenate([show, ~show[forks]])
        # Nobody stops. A sentence earns its expected gain among those who would still be reading,
        # which has the same mean as the score and far less noise.
        _, weights = belief.lengths_and_importance()
        scores += 100 * show * (weights * np.maximum(belief.prior.similarity[i] - belief.covered, 0)).sum(axis=1)
        belief.observe(i, show, accepts[reader[show], i])
    original_gained = scores[reader[READERS:]] - scores[READERS:]
    gains = np.where(np.concatenate(original_showed), original_gained, -original_gained)
    return concatenated(fork_features), gains.astype(np.float32)


def concatenated(fork_features: Sequence[Features]) -> Features:
    return {name: np.concatenate([each[name] for each in fork_features]) for name in fork_features[0]}


def fit(features: Features, gains: Singles, steps: int = 10_000) -> Rule:
    """Returns a rule trained to be positive where `gains` is. The inputs' scaling is folded into its weights."""
    inputs = feature_matrix(features, features)
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-3
    x, y = torch.tensor((inputs - mean) / spread), torch.tensor(gains)
    network = torch.nn.Sequential(torch.nn.Linear(x.shape[1], UNITS), torch.nn.Tanh(), torch.nn.Linear(UNITS, 1))
    optimizer = torch.optim.AdamW(network.parameters(), lr=5e-3, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for batch in torch.randint(len(y), (steps, 1024)):
        # The minimum of this loss is positive just where the expected gain is.
        mistakes = torch.nn.functional.softplus(-y[batch].sign() * network(x[batch])[:, 0])
        optimizer.zero_grad()
        torch.autograd.backward((y[batch].abs() * mistakes).mean())
        optimizer.step()
        schedule.step()
    hidden, hidden_bias, output, output_bias = (values.detach().numpy() for values in network.parameters())
    ends = np.cumsum([feature_matrix(features, [name]).shape[1] for name in features])
    by_name = dict(zip(features, np.split((hidden / spread).T, ends[:-1]), strict=True))
    return Rule(by_name, hidden_bias - hidden @ (mean / spread), output[0], output_bias)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="JSON Lines, with the embeddings in a .npy beside it")
    parser.add_argument("--articles", type=int, default=300)
    parser.add_argument("--out", type=Path, default=RULE)
    options = parser.parse_args()
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    entries = read_corpus(options.corpus, Encoding()).entries[: options.articles]
    documents = [entry.document() for entry in entries]

    rules: list[Rule] = []
    forks: list[tuple[Features, Singles]] = []
    for number in range(1, ROUNDS + 1):
        rule = rules[-1] if rules else first_rule
        forks += [forked_readings(excerpt(each, rng), rule, rng) for each in documents * PASSES]
        fork_features, gains = zip(*forks[-4 * PASSES * len(documents) :], strict=True)  # of the last four rounds
        rules.append(fit(concatenated(fork_features), np.concatenate(gains)))
        print(f"Round {number} of {ROUNDS}: fitted to {sum(map(len, gains)):,} forks", flush=True)
    text = json.dumps(
        asdict(rules[-1]), separators=(",", ":"), default=lambda each: each.astype(float).round(4).tolist()
    )
    options.out.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
