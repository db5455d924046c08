"""The checks that every model must pass, whether it is built in or a plug-in.

A study stores each decision. After a restart, it builds the model again and repeats its calls. So it is a
*fault* if a model raises an exception, returns something other than a boolean, or lets one
reader's answers change what another reader sees. A model that is slow, or does not repeat its decisions, can still be
used in a study, and only gets a *note*.

The checks run the model through scripted readings (`_Case`). Each is run once, and then repeated in two ways that
should show the same sentences: alone, and interleaved with a second reader. There is a time limit, but it never cuts
the first cases short, so a slow model cannot pass unchecked.
"""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any, TypeVar

import numpy as np

from hare_core.building import builder
from hare_core.context import EarlierReading, opener_of
from hare_core.document import SUMMARIZERS, Document, Floats
from hare_core.errors import InputError
from hare_core.model import Build, Model
from hare_core.plugins import describe_failure
from hare_core.reading import Reading

T = TypeVar("T")
SLOW_SECONDS = 0.05  # readers notice a model that takes longer than this for each sentence
_SEEDS = (0, 1, 12345, 2**31)
_UNREPEATABLE_ADVICE = (
    "A study stores its decisions, so it can run, but `evaluate` and `replay` will not repeat it. To make them, keep "
    "all state on self, and take random numbers from self.chance(i)"
)


@dataclass(frozen=True)
class Finding:
    """A fault or a note about a model."""

    text: str  # a sentence that lacks its subject: the caller puts the model's name in front
    is_fault: bool  # otherwise a note


def check_model(
    model: str | type, parameters: Mapping[str, Any] | None = None, documents: Sequence[Document] = ()
) -> list[str]:
    """Returns a message for each of a model's faults, or an empty list if it can be used in a study.

    Without `documents`, the model is run on synthetic articles.

    >>> check_model("hide_next", {"n": 3})
    []
    """
    try:
        build = builder(model, parameters or {})
    except InputError as error:
        return list(error.problems)
    name = model if isinstance(model, str) else model.__name__
    findings = run_checks(build, documents or list(_synthetic_documents()), (None, 0.5), seconds=5, required_cases=4)
    return [f"{name} {finding.text}" for finding in findings if finding.is_fault]


def run_checks(
    build: Build,
    documents: Sequence[Document],
    budgets: Sequence[float | None],
    seconds: float,
    required_cases: int = 2,
    on_progress: Callable[[], None] = lambda: None,
) -> list[Finding]:
    """Returns the faults and notes that scripted readings of `documents` reveal, each kind once.

    After `seconds`, the checks end before the next call to the model. But until a fault is found, the first
    `required_cases` are read however long that takes: a short one with all its repeats, and then the first document
    with mixed answers, all accepts and all rejects. `on_progress` is called whenever the model begins a decision.
    """
    monitor = _Monitor(build, time.perf_counter() + seconds, on_progress)
    found: dict[str, Finding] = {}
    for number, case in enumerate(_cases(documents, budgets)):
        is_required = number < required_cases and not any(finding.is_fault for finding in found.values())
        try:
            monitor.ignores_deadline = is_required
            random_state = _global_random_state()
            shown = case.read(monitor)
            uses_global_random = random_state != _global_random_state()
            monitor.ignores_deadline = number == 0
            found = _check_repeatable(monitor, case, shown, uses_global_random) | found
        except _OutOfTime:
            if not is_required:
                break
        except _NotBoolean as error:
            found.setdefault("not boolean", Finding(str(error), is_fault=True))
        except (Exception, SystemExit) as error:
            cause = describe_failure(error)
            place = cause.partition(": ")[0]  # the plug-in's file and line, or else the exception's type
            found.setdefault(place, Finding(f"fails on {case.name}: {cause}.", is_fault=True))
    return [*found.values(), *monitor.notes()]


class _OutOfTime(BaseException):
    """The deadline has passed. This is not an Exception, so that it is never reported as the model's failure."""


class _NotBoolean(Exception):
    """A model's `show` returned something other than a boolean."""


class _Monitor:
    """A `Build` that wraps each model, to time its calls, enforce the deadline, and check and count its decisions."""

    def __init__(self, build: Build, deadline: float, on_progress: Callable[[], None]) -> None:
        self._build, self._deadline, self._on_progress = build, deadline, on_progress
        self._seconds, self._decisions = 0.0, Counter[bool]()
        self.ignores_deadline = False

    def __call__(self, document: Document, seed: int) -> Model:
        self._on_progress()
        monitor, model = self, self._timed(self._build, document, seed)

        class MonitoredModel(Model):
            def show(self, i: int) -> bool:
                decision: object = monitor._timed(model.show, i)
                if not isinstance(decision, bool | np.bool_):
                    raise _NotBoolean(f"returned {decision!r} from show({i}). Return True or False.")
                monitor._decisions[bool(decision)] += 1
                return bool(decision)

            def observe(self, i: int, accepted: bool) -> None:
                monitor._on_progress()
                monitor._timed(model.observe, i, accepted)

        return MonitoredModel(document, seed)

    def notes(self) -> Iterator[Finding]:
        """Yields a note if the model always decided the same way, and one if it was slow."""
        if len(self._decisions) == 1 and self._decisions.total() > 100:
            never = "hid" if self._decisions[True] else "showed"
            text = f"never {never} a sentence in a trial run. Are `show` and `observe` spelt right?"
            yield Finding(text, is_fault=False)
        seconds_each = self._seconds / max(1, self._decisions.total())
        if seconds_each > SLOW_SECONDS:
            yield Finding(
                f"is slow: about {seconds_each * 1000:,.0f} ms a sentence, so it was checked only in part. Its readers "
                "will wait, and may guess their arm from that. Do heavy work once an article, with document.shared.",
                is_fault=False,
            )

    def _timed(self, call: Callable[..., T], *arguments: object) -> T:
        if (started := time.perf_counter()) > self._deadline and not self.ignores_deadline:
            raise _OutOfTime
        result = call(*arguments)
        self._seconds += time.perf_counter() - started
        return result


@dataclass(frozen=True)
class _Case:
    """A scripted reading. Each `read` method runs it with a new model, and returns the sentences that were shown."""

    name: str
    document: Document
    seed: int
    accepts: Sequence[bool]
    seconds: Sequence[float | None]
    budget: float | None
    earlier: Sequence[EarlierReading]
    limit: int | None = None  # the reader stops after this many sentences

    def begin(self, build: Build) -> Reading:
        return Reading(build, self.document, self.seed, self.budget, self.earlier)

    def read(self, monitor: _Monitor) -> list[int]:
        return list(islice(self.begin(monitor).answered(self.accepts, self.seconds), self.limit))

    def read_interleaved(self, monitor: _Monitor) -> list[int]:
        """Reads while a second person reads the same article and gives the opposite answers."""
        own = self.begin(monitor)
        other = self.begin(monitor).answered([not accepted for accepted in self.accepts])
        while len(own.shown) != self.limit and (i := own.next()) is not None:
            own.record_answer(i, self.accepts[i], self.seconds[i])
            next(other, None)
        return own.shown


def _check_repeatable(monitor: _Monitor, case: _Case, shown: list[int], uses_global_random: bool) -> dict[str, Finding]:
    """Repeats a case that first showed `shown`, and returns a finding, keyed by its kind, if the model differs."""
    if uses_global_random:
        text = "uses Python's or numpy's global random numbers"
    elif case.read(monitor) != shown:
        text = "decides differently a second time: it is random, or its readings share something that they change"
    elif (interleaved := case.read_interleaved(monitor)) != shown:
        # A random model would not give the same two results eight more times, so the second reader is the cause.
        if all(case.read_interleaved(monitor) == interleaved and case.read(monitor) == shown for _ in range(8)):
            text = "decides for one reader by another's answers. Keep all state on self, and make it in __init__."
            return {"shared state": Finding(text, is_fault=True)}
        text = "decides at random"
    else:
        return {}
    return {"unrepeatable": Finding(f"{text}. {_UNREPEATABLE_ADVICE}.", is_fault=False)}


def _cases(documents: Sequence[Document], budgets: Sequence[float | None]) -> Iterator[_Case]:
    """Yields readings of each document with mixed answers, all accepts and all rejects, under the budgets in turn."""
    rng, seeds, budget_cycle = np.random.default_rng(0), cycle(_SEEDS), cycle(budgets)
    earlier: list[EarlierReading] = []
    for document in documents:
        n, name = len(document), document.id or f"an article of {len(document)} sentences"
        mixed = (rng.random(n) < 0.6).tolist()
        # Any answer may lack its time, as one given across a restart does.
        seconds = [None if i % 5 == 3 else 1 + length / 20 for i, length in enumerate(document.lengths)]
        if not earlier:  # the first case is short, so that even a slow model gets through every kind of check
            yield _Case(name, document, 0, [i % 2 == 1 for i in range(n)], seconds, budgets[0], (), limit=3)
        for answers, accepts in (
            ("with mixed answers", mixed),
            ("all accepted", [True] * n),
            ("all rejected", [False] * n),
        ):
            yield _Case(f"{name}, {answers}", document, next(seeds), accepts, seconds, next(budget_cycle), earlier[-3:])
        earlier.append(EarlierReading.of(opener_of(document), range(0, n, 2), mixed, seconds, "stop"))


def _global_random_state() -> object:
    """Returns a value that changes whenever Python's or numpy's global random generator is used."""
    numpy_state: Any = np.random.get_state()
    return random.getstate(), numpy_state[1].tobytes(), numpy_state[2:]


def _synthetic_documents() -> Iterator[Document]:
    """Yields articles with random embeddings, including the edge cases that tend to break a model."""
    rng = np.random.default_rng(0)
    topics = rng.normal(size=(4, 768)) * 0.35 + rng.normal(size=768) * 0.35

    def sentences(n: int) -> Floats:
        return topics[rng.integers(4, size=n)] + rng.normal(size=(n, 768)) * rng.uniform(0.1, 0.5, (n, 1))

    articles = {
        "an article of 24 sentences": sentences(24),
        "an article with repeated sentences": sentences(3)[rng.integers(3, size=12)],
        "an article that repeats one sentence": sentences(1).repeat(6, axis=0),
        "an article with an embedding of zeros": sentences(8) * (np.arange(8) % 4 != 1)[:, None],
        "an article of 1 sentence": sentences(1),
        "an article of 2 sentences": sentences(2),
        "an article of 3 sentences": sentences(3),
        "an article of 60 sentences": sentences(60),
    }
    for article, embeddings in articles.items():
        n = len(embeddings)
        rankings = {name: rng.random(n) for name in SUMMARIZERS}
        texts = [f"Sentence {i + 1} is about {' and '.join(['this'] * (1 + i % 7))}." for i in range(n)]
        concepts = topics[: len(np.unique(embeddings[:, 0]))]
        yield Document(embeddings, rankings, concepts, sentences=texts, title="A made-up article", id=article)
