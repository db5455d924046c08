"""CPU time to run one reader through the paper's models and oracles, beside a plain implementation.

    python benchmarks/simulation.py CORPUS.jsonl

The plain one refits scikit-learn after each answer and takes similarities from its pairwise functions.
Both meet the same readers and random draws, so the script also counts the readings in which they agree.
"""

import argparse
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import cosine_similarity
from threadpoolctl import threadpool_limits

from analysis.evaluation.candidates import table_1
from analysis.evaluation.corpus import Encoding, read_corpus
from analysis.evaluation.simulation import ArticleSimulation
from hare_core import Document, Model, SimulatedReader, draw_reader, score
from hare_core.document import Floats


def top(scores: Floats, count: int) -> set[int]:
    return set(sorted(range(len(scores)), key=lambda i: -scores[i])[: max(0, count)])


def plain_score(document: Document, reader: SimulatedReader, shown: list[int]) -> float:
    if not shown:
        return 0.0
    nearest = cosine_similarity(document.embeddings, document.embeddings[shown]).max(axis=1)
    return 100 * float(np.average(nearest, weights=reader.importance))


def plain_oracle(name: str, document: Document, reader: SimulatedReader, seed: int) -> list[int]:
    n = len(document)
    if name == "oracle_sorted":
        return sorted(top(reader.importance, reader.length))
    if name == "oracle_uniform":
        return sorted(np.random.default_rng(seed).permutation(n)[: reader.length])
    similarity, chosen = cosine_similarity(document.embeddings), list[int]()
    for _ in range(reader.length):
        rest = [i for i in range(n) if i not in chosen]
        chosen.append(max(rest, key=lambda i: similarity[[*chosen, i]].max(axis=0) @ reader.importance))
    return sorted(chosen)


def plain_model(name: str, document: Document, reader: SimulatedReader, seed: int) -> list[int]:
    x, n, ranking = document.embeddings, len(document), document.ranking("sum_basic")
    chance = Model(document, seed).chance
    allowed, shown = set(range(n)), list[int]()
    if name == "show_modulo":
        allowed = set(range(0, n, 2))
    elif name == "gen_fixed":
        allowed = top(ranking, int(0.75 * n))
    for i in range(n):
        epsilon = {"gen_dynamic": 0.5, "lr": 0.4, "lr_decreasing": 1 - (i + 1) / n}.get(name, 0)
        if len(shown) == reader.length or (i not in allowed and chance(i) >= epsilon):
            continue
        shown.append(i)
        answers = [reader.accepts[j] for j in shown]
        rejected = [j for j in shown if not reader.accepts[j]]
        if not rejected:
            continue
        if name == "hide_next" and not answers[-1]:
            allowed -= {i + 1, i + 2}
        elif name == "hide_next_similar" and not answers[-1]:
            run = np.cumprod(cosine_similarity(x[[i]], x[i:])[0] > 0.5).sum()
            allowed -= set(range(i, i + run))
        elif name == "hide_all_similar" and not answers[-1]:
            allowed -= set(np.flatnonzero(cosine_similarity(x[[i]], x)[0] > 0.6))
        elif name == "gen_dynamic":
            allowed = top(ranking, int((1 - ranking[rejected].mean()) * n))
        elif name.startswith("lr"):
            predicted = LogisticRegression().fit(x[shown], answers).predict(x) if any(answers) else []
            allowed = set(np.flatnonzero(predicted))
        elif name == "coverage_opt":
            closeness = cosine_similarity(x, document.concepts)
            weights = expit((5 + np.where(answers, 1, -1) @ closeness[shown]) / 4)
            importance = closeness @ (weights * (1 - closeness[shown].max(axis=0)))
            allowed = top(importance, int((1 - importance[rejected].mean()) * n))
    return shown


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="JSON Lines, with the embeddings in a .npy beside it")
    parser.add_argument("--readers", type=int, default=1, help="for each article")
    options = parser.parse_args()
    entries = read_corpus(options.corpus, Encoding()).entries
    builders = {candidate.name: candidate.builder() for candidate in table_1()}
    rng = np.random.default_rng(0)
    ours, plain, agreed, preparing = defaultdict[str, float](float), defaultdict[str, float](float), Counter[str](), 0.0
    entries[0].document()  # imports are not preparation
    with threadpool_limits(1):
        for entry in entries:
            started = time.process_time()
            prepared = entry.document()
            preparing += time.process_time() - started
            # Similarities are not yet worked out on a new document, so they count against our time.
            document = Document(prepared.embeddings, prepared.rankings, prepared.concepts)
            simulation = ArticleSimulation(document)
            for _ in range(options.readers):
                reader, seed = draw_reader(prepared, rng), int(rng.integers(2**31))
                for name, build in builders.items():
                    started = time.process_time()
                    shown = (
                        simulation.read(build, reader, seed, [])
                        if build
                        else simulation.oracle_choice(name, reader, seed)
                    )
                    our_score = score(document, reader.importance, shown)
                    between = time.process_time()
                    run = plain_oracle if name.startswith("oracle") else plain_model
                    their_score = plain_score(document, reader, run(name, document, reader, seed))
                    ours[name] += between - started
                    plain[name] += time.process_time() - between
                    agreed[name] += abs(our_score - their_score) < 1e-6

    readings = len(entries) * options.readers
    table = pd.DataFrame({"ours, ms": ours, "plain, ms": plain}) * 1000 / readings
    table.loc["all"] = table.sum()
    table["same score, %"] = pd.Series(agreed) * 100 / readings
    print(table.round(2).to_string(na_rep=""))
    print(f"{readings} readings. Clustering and ranking: {1000 * preparing / len(entries):.1f} ms an article.")


if __name__ == "__main__":
    main()
