"""`lookahead` on the articles that its rule was not fitted on, and every model's time for a tap.

python benchmarks/lookahead.py CORPUS.jsonl --skip 300 --readers 100
"""

import argparse
import time
import tracemalloc
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from analysis.evaluation.candidates import Candidate, candidate
from analysis.evaluation.corpus import Encoding, Entry, read_corpus
from analysis.evaluation.simulation import Audience, simulate, summarize
from hare_core import MODELS, READERS, SUMMARIZERS, Document, create, draw_reader


def advantages(entries: Sequence[Entry], readers: int) -> pd.DataFrame:
    rivals = [candidate(name, {}) for name in ("lookahead", "hide_all_similar", "coverage_opt")]
    rivals.append(Candidate("oracle_greedy"))
    columns = {}
    for name, kind in READERS.items():
        results = summarize(rivals, list(simulate(entries, rivals, Audience(readers, kind=kind)))).set_index("model")
        columns[name] = results.apply(lambda row: f"{row.score_adv:.2f} ({row.se:.2f})", axis=1)
    return pd.DataFrame(columns)


def costs(name: str, document: Document, rng: np.random.Generator) -> tuple[float, ...]:
    """Returns the mean and slowest decision and the slowest tap, in CPU milliseconds, and the KiB that a reading holds.

    A tap is an answer and the decisions up to the next sentence that is shown.
    """
    create(name, document)  # what readers share is worked out once
    decisions, taps = [], []
    for seed in range(10):
        accepts = draw_reader(document, rng).accepts
        model, tapped = create(name, document, seed), time.process_time()
        for i in range(len(document)):
            started = time.process_time()
            shown = model.show(i)
            decisions.append(time.process_time() - started)
            if shown:
                taps.append(time.process_time() - tapped)
                tapped = time.process_time()
                model.observe(i, accepts[i])
    tracemalloc.start()
    live = [create(name, document, seed) for seed in range(100)]
    for model in live:
        for i in range(10):
            model.observe(i, i % 2 == 0)
    size = tracemalloc.get_traced_memory()[0] / len(live)
    tracemalloc.stop()
    return 1000 * fmean(decisions), 1000 * max(decisions), 1000 * max(taps), size / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="JSON Lines, with the embeddings in a .npy beside it")
    parser.add_argument("--skip", type=int, default=300, help="the articles that the rule was fitted on")
    parser.add_argument("--readers", type=int, default=100, help="for each article; 0 for the timings alone")
    options = parser.parse_args()
    entries = read_corpus(options.corpus, Encoding()).entries[options.skip :]

    # Long articles are made by joining short ones.
    embeddings = np.concatenate([entry.document().embeddings for entry in entries])
    sentences = [sentence for entry in entries for sentence in entry.sentences]
    rng, rows = np.random.default_rng(0), dict[tuple[int, str], tuple[float, ...]]()
    with threadpool_limits(1):
        for n in (30, 300, 500):
            document = Document(embeddings[:n], dict.fromkeys(SUMMARIZERS, rng.random(n)), sentences=sentences[:n])
            rows |= {(n, name): costs(name, document, rng) for name in MODELS}
    columns = ["mean decision, ms", "slowest decision", "slowest tap", "KiB a reading"]
    print(pd.DataFrame(rows, index=columns).T.round(2).to_string(), flush=True)
    if options.readers:
        print(f"\nscore_adv (standard error) on {len(entries)} articles, {options.readers} readers each")
        print(advantages(entries, options.readers).to_string())


if __name__ == "__main__":
    main()
