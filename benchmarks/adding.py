"""`hare add` beside a script that loads the encoder and makes one plain `encode` call on all the sentences.

    python benchmarks/adding.py CORPUS.jsonl --articles 20 200

Each line of CORPUS has `sentences`. Both sides are whole processes, and the encoder must be downloaded already.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np

import articles
from articles.ingest.tables import read_records
from surveys.study.folder import create_study

SENTENCES = 21  # the paper's mean
PLAIN = """
import json, sys, numpy
from sentence_transformers import SentenceTransformer
model = SentenceTransformer(sys.argv[1], local_files_only=True)
numpy.save("plain.npy", model.encode(json.load(open("sentences.json"))))
"""


def measure(name: str, folder: Path, *arguments: str) -> None:
    start = time.perf_counter()
    environment = os.environ | {"HARE_STUDY": str(folder / "study")}
    process = subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{name} failed. Run it by hand to see why.")
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{name:<22}{wall:>8.1f}{cpu:>8.1f}{usage.ru_maxrss / 1024:>8.0f}", flush=True)


def compare(corpus: Path, count: int, folder: Path) -> None:
    create_study(folder / "study", sample=False)
    rows = [json.dumps({"sentences": row.sentences[:SENTENCES]}) for row in islice(read_records(corpus), count)]
    (folder / "corpus.jsonl").write_text("\n".join(rows))
    print(f"\n{f'{len(rows)} articles':<22}{'wall s':>8}{'CPU s':>8}{'MiB':>8}")
    measure("hare add", folder, "-m", "bot", "add", "corpus.jsonl")
    added = articles.load(folder / "study")
    (folder / "sentences.json").write_text(json.dumps([s for article in added for s in article.sentences]))
    measure("one encode call", folder, "-c", PLAIN, articles.DEFAULT_ENCODER)
    measure("nothing to prepare", folder, "-m", "bot", "add")
    ours = np.concatenate([article.document().embeddings for article in added])
    print(f"{len(ours)} sentences; the embeddings differ by {np.abs(ours - np.load(folder / 'plain.npy')).max():.0e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--articles", type=int, nargs="+", default=[20, 200])
    arguments = parser.parse_args()
    for count in arguments.articles:
        with tempfile.TemporaryDirectory() as folder:
            compare(arguments.corpus, count, Path(folder))


if __name__ == "__main__":
    main()
