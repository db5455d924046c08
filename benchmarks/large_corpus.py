"""Peak memory of `hare evaluate`, all its processes together, on a corpus repeated to the paper's size.

    python benchmarks/large_corpus.py CORPUS.jsonl --articles 11222

It runs twice: with the embeddings in a .npy, and with them in the cache, all but ten articles' worth,
so that the encoder is loaded too.
"""

import argparse
import json
import subprocess
import sys
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from analysis.evaluation.corpus import Encoding, FileArticle, read_corpus


def measure(label: str, corpus: Path) -> None:
    command = [sys.executable, "-m", "bot", "evaluate", corpus.name, "--cache", "cache"]
    process, peak, started = psutil.Popen(command, cwd=corpus.parent, stdout=subprocess.DEVNULL), 0, time.time()
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(True)]))
        time.sleep(0.2)
    print(f"{label}: exit {process.returncode}, {peak / 2**20:,.0f} MiB, {time.time() - started:.0f} s", flush=True)


def listed(corpus: Path, cache: Path = Encoding.cache) -> list[FileArticle]:
    return [entry for entry in read_corpus(corpus, Encoding(cache)).entries if isinstance(entry, FileArticle)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="JSON Lines, with the embeddings in a .npy beside it")
    parser.add_argument("--articles", type=int, default=11_222)
    options = parser.parse_args()
    originals = listed(options.corpus)
    entries = list(islice(cycle(originals), options.articles))
    with TemporaryDirectory() as folder:
        corpus, cache = Path(folder, "large.jsonl"), Path(folder, "cache")
        corpus.write_text("".join(json.dumps({"sentences": e.sentences}) + "\n" for e in entries), "utf-8")
        np.save(corpus.with_suffix(".npy"), np.concatenate([e.embeddings().astype(np.float16) for e in entries]))
        measure("Embeddings supplied", corpus)

        corpus.with_suffix(".npy").unlink()
        cache.mkdir()
        for original, copy in zip(originals[:-10], listed(corpus, cache), strict=False):
            np.save(copy.file, original.embeddings().astype(np.float32))
        measure("Encoder loaded", corpus)


if __name__ == "__main__":
    main()
