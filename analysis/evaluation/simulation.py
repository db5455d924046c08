"""`hare evaluate`: simulated readers read every article with every candidate model.

All candidates meet the same readers, so their scores can be compared in pairs. The articles are taken in batches of
`ARTICLES_PER_PERSON`, which are spread over processes.
"""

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

SCORES = ("score_sharp", "score_noisy", "score_adv", "acceptance_rate")
# For models that remember a person's earlier readings, the nth readers of this many consecutive articles count as one
# person. The paper's volunteers read 5.4 articles each.
ARTICLES_PER_PERSON = 5
_CHARACTERS_A_SECOND = 20
# Starting a process, and preparing an article, each take about as long as this many readings.
_READINGS_PER_PROCESS = 10_000
_READINGS_PER_PREPARATION = 100
_ADVANTAGE = SCORES.index("score_adv")


@dataclass(frozen=True)
class Audience:
    """The simulated readers of each article: how many, of which kind, and under which budget and labelling."""

    readers: int = 5
    seed: int = 0
    kind: ReaderKind = READERS["paper"]
    budget: float | None = None
    relabels: bool = False


@dataclass(frozen=True)
class Outcome:
    """The scores of every candidate on one article."""

    article: str
    means: Floats  # candidate x measure, over the readers
    # The independent observations of `score_adv`, with a column for each candidate. There is one row, the article's
    # mean, unless this is the only article: then there is a row for each reader.
    advantages: Floats
    preparing: float  # CPU seconds spent on the article's features and readers
    simulating: float  # CPU seconds spent on the readings


def simulate(
    entries: Sequence[Entry], candidates: Sequence[Candidate], audience: Audience, jobs: int | None = None
) -> Iterator[Outcome]:
    """Each article's outcome, in order. Its readers depend only on the seed and its index, not on `jobs`."""
    work = len(entries) * (audience.readers * len(candidates) + _READINGS_PER_PREPARATION)
    starts = range(0, len(entries), ARTICLES_PER_PERSON)
    jobs = min(jobs or min(cpu_count(), 1 + work // _READINGS_PER_PROCESS), len(starts))
    # One thread a process is the fastest for matrices this small, and gives the same rounding on every machine.
    with threadpool_limits(1), parallel_config("loky", inner_max_num_threads=1):
        batches = Parallel(jobs, return_as="generator")(
            delayed(_simulate_batch)(
                entries[start : start + ARTICLES_PER_PERSON], start, candidates, audience, len(entries) == 1
            )
            for start in starts
        )
        yield from chain.from_iterable(batches)


def summarize(candidates: Sequence[Candidate], outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """The table of results.csv. Readers of one article are alike, so `se` counts articles, not readers."""
    means = np.array([outcome.means for outcome in outcomes])
    table = pd.DataFrame({name: pd.DataFrame(means[:, :, m]).mean() for m, name in enumerate(SCORES)})
    table.insert(0, "model", [candidate.name for candidate in candidates])
    table.insert(1, "parameters", [candidate.parameters_json for candidate in candidates])
    table.insert(5, "se", _advantages(outcomes).sem())
    return table


def per_article(candidates: Sequence[Candidate], outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """Each candidate's mean scores on each article."""
    keys = [(each.name, each.parameters_json) for each in candidates]
    rows = [(outcome.article, *key) for outcome in outcomes for key in keys]
    scores = pd.DataFrame(np.concatenate([outcome.means for outcome in outcomes]), columns=list(SCORES))
    return pd.DataFrame(rows, columns=["article", "model", "parameters"]).join(scores)


def differences(candidates: Sequence[Candidate], outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """Each model's `score_adv` less that of each `baseline` listed before it, with a paired t interval."""
    values, rows = _advantages(outcomes), []
    t_quantile = stdtrit(len(values) - 1, (1 + LEVEL) / 2)
    for (one, baseline), (other, model) in combinations(enumerate(candidates), 2):
        gaps = values[other] - values[one]
        mean, se = gaps.mean(), gaps.agg("sem")
        rows.append((model.name, baseline.name, len(gaps), mean, mean - t_quantile * se, mean + t_quantile * se, se))
    return pd.DataFrame(rows, columns=["model", "baseline", "n", "difference", "low", "high", "se"])


@dataclass(frozen=True)
class ArticleSimulation:
    """An article, read by models and oracles under the audience's budget."""

    document: Document
    audience: Audience = Audience()

    @cached_property
    def seconds(self) -> list[float]:
        """Each sentence's reading time. It depends on length alone, as no link with a reader's interest is known."""
        return [1 + length / _CHARACTERS_A_SECOND for length in self.document.lengths]

    def read(
        self, build: Build, reader: SimulatedReader, seed: int, earlier: list[EarlierReading], sham: bool = False
    ) -> list[int]:
        """The sentences that the model shows the reader. The reading is added to their `earlier` ones."""
        document, budget = self.document, self.audience.budget
        reading = Reading(build, document, seed, budget, earlier, sham=sham)
        shown = list(islice(reading.answered(reader.accepts, self.seconds), reader.length))
        spent = budget_spent(document.lengths, shown, budget)
        ended_by = "budget" if spent else "stop" if len(shown) == reader.length < len(document) else "end"
        earlier.append(
            EarlierReading.of(lambda: document, shown, reader.accepts, self.seconds, ended_by, self.audience.relabels)
        )
        return shown

    def within_budget(self, chosen: Sequence[int]) -> list[int]:
        """The first of the chosen sentences, up to the one that spends the budget."""
        lengths, budget = self.document.lengths, self.audience.budget
        kept = takewhile(lambda count: not budget_spent(lengths, chosen[:count], budget), range(len(chosen)))
        return list(chosen) if budget is None else [chosen[count] for count in kept]

    def oracle_choice(self, oracle: str, reader: SimulatedReader, seed: int) -> list[int]:
        """The sentences that an oracle shows: as many as the reader would have read from the top."""
        if self.audience.budget:
            reader = replace(reader, length=len(self.within_budget(range(reader.length))))
        return self.within_budget(ORACLES[oracle](self.document, reader, seed))


def _simulate_batch(
    entries: Sequence[Entry], start: int, candidates: Sequence[Candidate], audience: Audience, only_article: bool
) -> list[Outcome]:
    """The outcomes of the articles that one person reads. `start` is the first one's index in the corpus."""
    started = time.process_time()
    simulations, readers = [ArticleSimulation(entry.document(), audience) for entry in entries], []
    for place, simulation in enumerate(simulations, start):
        rng = np.random.default_rng((audience.seed, place))
        readers.append([_ReaderPair.drawn(simulation, rng) for _ in range(audience.readers)])
    prepared = time.process_time()

    values = np.empty((len(entries), len(candidates), audience.readers, len(SCORES)))
    for c, candidate in enumerate(candidates):
        build = candidate.builder()
        for r, person in enumerate(zip(*readers, strict=True)):
            earlier, earlier_sharp = list[EarlierReading](), list[EarlierReading]()
            for a, (entry, simulation, reader) in enumerate(zip(entries, simulations, person, strict=True)):
                if build:
                    with candidate.reporting_failures(entry.name):
                        shown = simulation.read(build, reader.noisy, reader.seed, earlier, candidate.sham)
                        shown_sharp = simulation.read(build, reader.sharp, reader.seed, earlier_sharp, candidate.sham)
                else:  # an oracle hears no answers
                    shown = shown_sharp = simulation.oracle_choice(candidate.name, reader.noisy, reader.seed)
                values[a, c, r] = reader.measures(simulation.document, shown, shown_sharp)
    with np.errstate(invalid="ignore"):  # a model may show nothing
        means = np.nansum(values, axis=2) / np.isfinite(values).sum(axis=2)
    advantages = values[..., _ADVANTAGE].transpose(0, 2, 1) if only_article else means[:, None, :, _ADVANTAGE]
    times = (prepared - started) / len(entries), (time.process_time() - prepared) / len(entries)
    return [Outcome(entry.id, means[a], advantages[a], *times) for a, entry in enumerate(entries)]


@dataclass(frozen=True)
class _ReaderPair:
    """One simulated reader of one article, in two forms: with noisy answers, and with sharp ones."""

    noisy: SimulatedReader
    sharp: SimulatedReader
    seed: int  # for the models' random choices
    control: float  # the score of reading from the top

    @classmethod
    def drawn(cls, simulation: ArticleSimulation, rng: np.random.Generator) -> Self:
        reader = draw_reader(simulation.document, rng, simulation.audience.kind)
        control = score(simulation.document, reader.importance, simulation.within_budget(range(reader.length)))
        return cls(reader, replace(reader, noise=SHARP), int(rng.integers(2**31)), control)

    def measures(self, document: Document, shown: list[int], shown_sharp: list[int]) -> tuple[float, ...]:
        """The value of each of `SCORES`."""
        noisy = score(document, self.noisy.importance, shown)
        sharp = noisy if shown_sharp == shown else score(document, self.noisy.importance, shown_sharp)
        accepted = sum(self.noisy.accepts[i] for i in shown) / len(shown) if shown else np.nan
        return sharp, noisy, noisy - self.control, accepted


def _advantages(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """All the independent observations of `score_adv`, with a column for each candidate."""
    return pd.DataFrame(np.concatenate([outcome.advantages for outcome in outcomes]))
