"""How well sentences are split, beside sentencex on its own and any other splitter that is installed.

    python benchmarks/splitting.py GOLD.jsonl

Each line of GOLD has `text`, with blank lines between paragraphs, and its true `sentences`.
"""

import argparse
import textwrap
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import sentencex

from articles.ingest.prose import split
from articles.ingest.tables import Record, read_records

Splitter = Callable[[str], list[str]]


def splitters() -> dict[str, Splitter]:
    def by_paragraph(peer: Splitter) -> Splitter:
        return lambda text: [sentence for paragraph in text.split("\n\n") for sentence in peer(paragraph)]

    found = {"hare": split, "sentencex": by_paragraph(lambda text: list(sentencex.segment("en", text)))}
    with suppress(ImportError):
        from syntok.segmenter import analyze

        found["syntok"] = lambda text: ["".join(map(str, s)) for block in analyze(text) for s in block]
    return found


def ends(sentences: Iterable[str]) -> set[int]:
    """Returns where each sentence ends, counted without spaces. The trivial end of the text is left out."""
    offsets = set(accumulate(len("".join(sentence.split())) for sentence in sentences))
    return offsets - {0, max(offsets)}


def f1(gold: list[Record], predicted: list[list[str]]) -> float:
    pairs = [(ends(record.sentences), ends(found)) for record, found in zip(gold, predicted, strict=True)]
    return 2 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)


def wrapped(text: str) -> str:
    return "\n\n".join(textwrap.fill(block, 72, break_long_words=False) for block in text.split("\n\n"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gold", type=Path)
    gold = read_records(parser.parse_args().gold)
    print(f"{len(gold)} texts, {sum(len(record.sentences) for record in gold)} sentences")
    print(f"{'splitter':<12}{'F1':>7}{'wrapped':>9}{'CPU ms':>8}")
    for name, splitter in splitters().items():
        hard_wrapped = f1(gold, [splitter(wrapped(record.text)) for record in gold])
        start = time.process_time()
        predicted = [splitter(record.text) for record in gold]
        milliseconds = 1000 * (time.process_time() - start)
        print(f"{name:<12}{f1(gold, predicted):>7.3f}{hard_wrapped:>9.3f}{milliseconds:>8.0f}")


if __name__ == "__main__":
    main()
