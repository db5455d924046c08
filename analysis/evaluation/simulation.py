"""Simulated readers meet every candidate, article by article."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed, parallel_config
from threadpoolctl import threadpool_limits

from analysis.evaluation.candidates import Candidate
from analysis.evaluation.corpus import Entry
from hare_core import ORACLES, READERS, Document, ReaderKind, SimulatedReader, draw_reader, score
from hare_core.document import Floats
from hare_core.simulation.simulated_reader import SHARP

Chooser = Callable[[Document, SimulatedReader, int], list[int]]
MEASURES = ("score_sharp", "score_noisy", "score_adv", "acceptance_rate")
# Starting a process takes about as long as this many readings.
_READINGS_PER_PROCESS = 10_000


@dataclass(frozen=True)
class Outcome:
    """Of one article."""

    means: Floats  # candidate x measure, over the readers
    se: Floats  # of each candidate's mean advantage
    preparing: float  # CPU seconds
    simulating: float


def simulate(
    entries: Sequence[Entry],
    candidates: Sequence[Candidate],
    readers: int,
    seed: int = 0,
    kind: ReaderKind = READERS["paper"],
    jobs: int | None = None,
) -> Iterator[Outcome]:
    """Each article's outcome, in order. Its readers follow from the seed and its place alone."""
    work = len(entries) * (readers * len(candidates) + 100)
    jobs = min(jobs or min(cpu_count(), 1 + work // _READINGS_PER_PROCESS), len(entries))
    # One thread each is the fastest for matrices this small, and adds up in the same order everywhere.
    with threadpool_limits(1), parallel_config("loky", inner_max_num_threads=1):
        yield from Parallel(jobs, return_as="generator")(
            delayed(_simulate_article)(entry, candidates, readers, (seed, place), kind)
            for place, entry in enumerate(entries)
        )


def summarize(candidates: Sequence[Candidate], outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """The table of results.csv. Readers of one article are alike, so `se` counts articles, not readers."""
    means = np.array([outcome.means for outcome in outcomes])
    by_measure = {name: pd.DataFrame(means[:, :, column]) for column, name in enumerate(MEASURES)}
    table = pd.DataFrame({name: values.mean() for name, values in by_measure.items()})
    table.insert(0, "model", [candidate.name for candidate in candidates])
    table.insert(1, "parameters", [candidate.parameters_json for candidate in candidates])
    table.insert(5, "se", by_measure["score_adv"].sem() if len(outcomes) > 1 else outcomes[0].se)
    return table


def chooser(candidate: Candidate) -> Chooser:
    """What the candidate shows a reader, through the very classes that the bot runs."""
    if candidate.model in ORACLES:
        return ORACLES[candidate.model]
    build = candidate.builder()
    return lambda document, reader, seed: reader.read(build(document, seed))


def _simulate_article(
    entry: Entry, candidates: Sequence[Candidate], count: int, key: tuple[int, int], kind: ReaderKind
) -> Outcome:
    started = time.process_time()
    document = entry.document()
    rng = np.random.default_rng(key)
    readers = [(draw_reader(document, rng, kind), int(rng.integers(2**31))) for _ in range(count)]
    prepared = time.process_time()

    sharp = [replace(reader, noise=SHARP) for reader, _ in readers]
    control = [score(document, reader.importance, range(reader.length)) for reader, _ in readers]
    values = np.empty((len(candidates), count, len(MEASURES)))
    for row, candidate in zip(values, candidates, strict=True):
        choose = chooser(candidate)
        for j, (reader, seed) in enumerate(readers):
            with candidate.blamed(entry.origin):
                shown = choose(document, reader, seed)
                # An oracle hears no answers.
                shown_sharp = shown if candidate.model in ORACLES else choose(document, sharp[j], seed)
            noisy = score(document, reader.importance, shown)
            row[j] = (
                noisy if shown_sharp == shown else score(document, reader.importance, shown_sharp),
                noisy,
                noisy - control[j],
                sum(reader.accepts[i] for i in shown) / len(shown) if shown else np.nan,
            )
    with np.errstate(invalid="ignore"):  # a model may show nothing, and one reader has no spread
        means = np.nansum(values, axis=1) / np.isfinite(values).sum(axis=1)
        se = np.sqrt(values[:, :, MEASURES.index("score_adv")].var(axis=1) / (count - 1))
    return Outcome(means, se, prepared - started, time.process_time() - prepared)
