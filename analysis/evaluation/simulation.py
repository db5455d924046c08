"""Simulated readers meet every candidate, article by article."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, combinations, islice, takewhile
from typing import Self

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed, parallel_config
from scipy.special import stdtrit
from threadpoolctl import threadpool_limits

from analysis.evaluation.candidates import Candidate
from analysis.evaluation.corpus import Entry
from analysis.statistics.estimates import LEVEL
from hare_core import (
    ORACLES,
    READERS,
    Build,
    Document,
    EarlierReading,
    ReaderKind,
    Reading,
    SimulatedReader,
    budget_spent,
    draw_reader,
    score,
)
from hare_core.document import Floats
from hare_core.simulation.simulated_reader import SHARP

MEASURES = ("score_sharp", "score_noisy", "score_adv", "acceptance_rate")
# To a model, the nth readers of this many articles in a row are one person. The paper's volunteers read 5.4 each.
SITTING = 5
_CHARACTERS_A_SECOND = 20
# Starting a process takes about as long as this many readings.
_READINGS_PER_PROCESS = 10_000
_ADVANTAGE = MEASURES.index("score_adv")


@dataclass(frozen=True)
class Audience:
    """Who reads each article, and on what terms."""

    readers: int = 5
    seed: int = 0
    kind: ReaderKind = READERS["paper"]
    budget: float | None = None
    relabels: bool = False


@dataclass(frozen=True)
class Outcome:
    """Of one article."""

    article: str
    means: Floats  # candidate x measure, over the readers
    # Independent advantages x candidate: the article's mean or, if it is the only article, each reader's.
    advantages: Floats
    preparing: float  # CPU seconds
    simulating: float


def simulate(
    entries: Sequence[Entry], candidates: Sequence[Candidate], audience: Audience, jobs: int | None = None
) -> Iterator[Outcome]:
    """Each article's outcome, in order. Its readers follow from the seed and its place alone."""
    work, starts = len(entries) * (audience.readers * len(candidates) + 100), range(0, len(entries), SITTING)
    jobs = min(jobs or min(cpu_count(), 1 + work // _READINGS_PER_PROCESS), len(starts))
    # One thread each is the fastest for matrices this small, and adds up in the same order everywhere.
    with threadpool_limits(1), parallel_config("loky", inner_max_num_threads=1):
        sittings = Parallel(jobs, return_as="generator")(
            delayed(_sitting)(entries[start : start + SITTING], start, candidates, audience, len(entries) == 1)
            for start in starts
        )
        yield from chain.from_iterable(sittings)


def summarize(candidates: Sequence[Candidate], outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """The table of results.csv. Readers of one article are alike, so `se` counts articles, not readers."""
    means = np.array([outcome.means for outcome in outcomes])
    table = pd.DataFrame({name: pd.DataFrame(means[:, :, m]).mean() for m, name in enumerate(MEASURES)})
    table.insert(0, "model", [candidate.name for candidate in candidates])
    table.insert(1, "parameters", [candidate.parameters_json for candidate in candidates])
    table.insert(5, "se", _advantages(outcomes).sem())
    return table


def per_article(candidates: Sequence[Candidate], outcomes: Sequence[Outcome]) -> pd.DataFrame:
    keys = [(each.name, each.parameters_json) for each in candidates]
    rows = [(outcome.article, *key) for outcome in outcomes for key in keys]
    scores = pd.DataFrame(np.concatenate([outcome.means for outcome in outcomes]), columns=list(MEASURES))
    return pd.DataFrame(rows, columns=["article", "model", "parameters"]).join(scores)


def differences(candidates: Sequence[Candidate], outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """Each model's `score_adv` less that of each `baseline` listed before it, with a paired t interval."""
    values, rows = _advantages(outcomes), []
    reach = stdtrit(len(values) - 1, (1 + LEVEL) / 2)
    for (one, baseline), (other, model) in combinations(enumerate(candidates), 2):
        gaps = values[other] - values[one]
        mean, se = gaps.mean(), gaps.agg("sem")
        rows.append((model.name, baseline.name, len(gaps), mean, mean - reach * se, mean + reach * se, se))
    return pd.DataFrame(rows, columns=["model", "baseline", "n", "difference", "low", "high", "se"])


@dataclass(frozen=True)
class Stage:
    """An article, and the terms on which it is read."""

    document: Document
    audience: Audience = Audience()

    @cached_property
    def seconds(self) -> list[float]:
        """They say nothing of a reader's interest: nobody has shown how it would."""
        return [1 + length / _CHARACTERS_A_SECOND for length in self.document.lengths]

    def read(self, build: Build, reader: SimulatedReader, seed: int, earlier: list[EarlierReading]) -> list[int]:
        """What the model shows the reader. The reading is added to their `earlier` ones."""
        document, budget = self.document, self.audience.budget
        reading = Reading(build, document, seed, budget, earlier)
        shown = list(islice(reading.answered(reader.accepts, self.seconds), reader.length))
        spent = budget_spent(document.lengths, shown, budget)
        ended_by = "budget" if spent else "stop" if len(shown) == reader.length < len(document) else "end"
        earlier.append(
            EarlierReading.of(lambda: document, shown, reader.accepts, self.seconds, ended_by, self.audience.relabels)
        )
        return shown

    def within_budget(self, chosen: Sequence[int]) -> list[int]:
        lengths, budget = self.document.lengths, self.audience.budget
        kept = takewhile(lambda count: not budget_spent(lengths, chosen[:count], budget), range(len(chosen)))
        return list(chosen) if budget is None else [chosen[count] for count in kept]

    def foresee(self, oracle: str, reader: SimulatedReader, seed: int) -> list[int]:
        """An oracle chooses as many sentences as the reader would get from the top."""
        if self.audience.budget:
            reader = replace(reader, length=len(self.within_budget(range(reader.length))))
        return self.within_budget(ORACLES[oracle](self.document, reader, seed))


def _sitting(
    entries: Sequence[Entry], start: int, candidates: Sequence[Candidate], audience: Audience, alone: bool
) -> list[Outcome]:
    started = time.process_time()
    stages, readers = [Stage(entry.document(), audience) for entry in entries], []
    for place, stage in enumerate(stages, start):
        rng = np.random.default_rng((audience.seed, place))
        readers.append([_Visitor.drawn(stage, rng) for _ in range(audience.readers)])
    prepared = time.process_time()

    values = np.empty((len(entries), len(candidates), audience.readers, len(MEASURES)))
    for c, candidate in enumerate(candidates):
        build = candidate.builder()
        for r, person in enumerate(zip(*readers, strict=True)):
            earlier, earlier_sharp = list[EarlierReading](), list[EarlierReading]()
            for a, (entry, stage, visitor) in enumerate(zip(entries, stages, person, strict=True)):
                if build:
                    with candidate.blamed(entry.name):
                        shown = stage.read(build, visitor.noisy, visitor.seed, earlier)
                        shown_sharp = stage.read(build, visitor.sharp, visitor.seed, earlier_sharp)
                else:  # an oracle hears no answers
                    shown = shown_sharp = stage.foresee(candidate.name, visitor.noisy, visitor.seed)
                values[a, c, r] = visitor.measures(stage.document, shown, shown_sharp)
    with np.errstate(invalid="ignore"):  # a model may show nothing
        means = np.nansum(values, axis=2) / np.isfinite(values).sum(axis=2)
    advantages = values[..., _ADVANTAGE].transpose(0, 2, 1) if alone else means[:, None, :, _ADVANTAGE]
    times = (prepared - started) / len(entries), (time.process_time() - prepared) / len(entries)
    return [Outcome(entry.id, means[a], advantages[a], *times) for a, entry in enumerate(entries)]


@dataclass(frozen=True)
class _Visitor:
    """One reader of one article, at both levels of noise."""

    noisy: SimulatedReader
    sharp: SimulatedReader
    seed: int  # of the models
    control: float

    @classmethod
    def drawn(cls, stage: Stage, rng: np.random.Generator) -> Self:
        reader = draw_reader(stage.document, rng, stage.audience.kind)
        control = score(stage.document, reader.importance, stage.within_budget(range(reader.length)))
        return cls(reader, replace(reader, noise=SHARP), int(rng.integers(2**31)), control)

    def measures(self, document: Document, shown: list[int], shown_sharp: list[int]) -> tuple[float, ...]:
        noisy = score(document, self.noisy.importance, shown)
        sharp = noisy if shown_sharp == shown else score(document, self.noisy.importance, shown_sharp)
        accepted = sum(self.noisy.accepts[i] for i in shown) / len(shown) if shown else np.nan
        return sharp, noisy, noisy - self.control, accepted


def _advantages(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    return pd.DataFrame(np.concatenate([outcome.advantages for outcome in outcomes]))
