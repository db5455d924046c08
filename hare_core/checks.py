"""The battery that every model must pass, built in or not.

A study stores each decision, and after a restart tells a new model the answers without asking it again. So a model
must not fail, must decide, must bear being rebuilt, and must keep its readers apart. It need not be quick, nor repeat
itself: those get a note.
"""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, cycle, islice
from typing import Any, TypeVar

import numpy as np

from hare_core.building import builder
from hare_core.context import EarlierReading
from hare_core.document import SUMMARIZERS, Document, Floats
from hare_core.errors import InputError
from hare_core.model import Build, Model
from hare_core.plugins import describe_failure
from hare_core.reading import Reading

T = TypeVar("T")
NOTICED_SECONDS = 0.05  # a sentence
_SEEDS = (0, 1, 12345, 2**31)
_UNREPEATABLE = (
    "A study stores its decisions, so it can run, but `evaluate` and `replay` will not repeat it. To make them, keep "
    "all state on self, change it only in observe, and take random numbers from self.chance(i)"
)


@dataclass(frozen=True)
class Finding:
    text: str  # a sentence without its subject, the model
    is_fault: bool  # otherwise a note


def check_model(
    model: str | type, parameters: Mapping[str, Any] | None = None, documents: Sequence[Document] = ()
) -> list[str]:
    """What is wrong with a model, each fault once; empty if it is fit for a study. By default on made-up articles.

    >>> check_model("hide_next", {"n": 3})
    []
    """
    try:
        build = builder(model, parameters or {})
    except InputError as error:
        return list(error.problems)
    name = model if isinstance(model, str) else model.__name__
    findings = run_checks(build, documents or list(_made_up()), (None, 0.5), seconds=5)
    return [f"{name} {finding.text}" for finding in findings if finding.is_fault]


def run_checks(
    build: Build, documents: Sequence[Document], budgets: Sequence[float | None], seconds: float
) -> list[Finding]:
    """Faults and notes. After `seconds`, it stops as soon as the model lets it."""
    watch = _Watch(build, time.perf_counter() + seconds)
    found: dict[str, Finding] = {}
    for case in _cases(documents, budgets):
        try:
            before = _global_randomness()
            shown = case.read(watch)
            found = _compare(watch, case, shown, before != _global_randomness()) | found
        except _OutOfTime:
            break
        except _Undecided as error:
            found.setdefault("undecided", Finding(str(error), True))
        except (Exception, SystemExit) as error:
            cause = describe_failure(error)
            how = ", when built anew and told the answers so far, as after a restart" if watch.rebuilding else ""
            found.setdefault(cause.partition(": ")[0], Finding(f"fails on {case.name}{how}: {cause}.", True))
    return [*found.values(), *watch.notes()]


class _OutOfTime(BaseException):
    pass


class _Undecided(Exception):
    pass


class _Watch:
    """Builds the model inside a wrapper, which keeps the time and looks at each decision."""

    def __init__(self, build: Build, deadline: float) -> None:
        self._build, self._deadline = build, deadline
        self._seconds, self._decisions = 0.0, Counter[bool]()
        self.rebuilding = False

    def __call__(self, document: Document, seed: int) -> Model:
        watch, model = self, self._timed(self._build, document, seed)

        class Watched(Model):
            def show(self, i: int) -> bool:
                decision: object = watch._timed(model.show, i)
                if not isinstance(decision, bool | np.bool_):
                    raise _Undecided(f"returned {decision!r} from show({i}). Return True or False.")
                watch._decisions[bool(decision)] += 1
                return bool(decision)

            def observe(self, i: int, accepted: bool) -> None:
                watch._timed(model.observe, i, accepted)

        return Watched(document, seed)

    def notes(self) -> Iterator[Finding]:
        if len(self._decisions) == 1 and self._decisions.total() > 100:
            never = "hid" if self._decisions[True] else "showed"
            yield Finding(f"never {never} a sentence in a trial run. Are `show` and `observe` spelt right?", False)
        if (each := self._seconds / max(1, self._decisions.total())) > NOTICED_SECONDS:
            yield Finding(
                f"is slow: about {each * 1000:,.0f} ms a sentence, so it was checked only in part. Its readers will "
                "wait, and may guess their arm from that. Do heavy work once an article, with document.shared.",
                False,
            )

    def _timed(self, call: Callable[..., T], *arguments: object) -> T:
        if (started := time.perf_counter()) > self._deadline:
            raise _OutOfTime
        result = call(*arguments)
        self._seconds += time.perf_counter() - started
        return result


@dataclass(frozen=True)
class _Case:
    name: str
    document: Document
    seed: int
    accepts: Sequence[bool]
    seconds: Sequence[float | None]
    budget: float | None
    earlier: Sequence[EarlierReading]
    limit: int | None = None  # where the reader stops

    def begin(self, build: Build) -> Reading:
        return Reading(build, self.document, self.seed, self.budget, self.earlier)

    def read(self, watch: _Watch) -> list[int]:
        watch.rebuilding = False
        return list(islice(self.begin(watch).answered(self.accepts, self.seconds), self.limit))

    def read_rebuilt(self, watch: _Watch, heard: list[int]) -> list[int]:
        watch.rebuilding = True
        rebuilt = self.begin(watch)
        for i in heard:
            rebuilt.hear(i, self.accepts[i], self.seconds[i])
        return list(islice(chain(heard, rebuilt.answered(self.accepts, self.seconds)), self.limit))

    def read_in_company(self, watch: _Watch) -> list[int]:
        """While someone else reads the same article, and gives the opposite answers."""
        watch.rebuilding = False
        own, other = self.begin(watch), self.begin(watch).answered([not accepted for accepted in self.accepts])
        while len(own.shown) != self.limit and (i := own.next()) is not None:
            own.hear(i, self.accepts[i], self.seconds[i])
            next(other, None)
        return own.shown


def _compare(watch: _Watch, case: _Case, shown: list[int], is_random: bool) -> dict[str, Finding]:
    """The same reading again: rebuilt halfway, alone, and in company."""
    rebuilt = case.read_rebuilt(watch, shown[: (len(shown) + 1) // 2])
    if is_random:
        text = "uses Python's or numpy's global random numbers"
    elif case.read(watch) != shown:
        text = "decides differently a second time: it is random, or its readings share something that they change"
    elif (in_company := case.read_in_company(watch)) != shown:
        # Chance does not go the same way again and again.
        if all(case.read_in_company(watch) == in_company and case.read(watch) == shown for _ in range(8)):
            text = "decides for one reader by another's answers. Keep all state on self, and make it in __init__."
            return {"company": Finding(text, True)}
        text = "decides at random"
    elif rebuilt != shown:
        text = "decides differently when built anew and told the answers so far, as after a restart"
    else:
        return {}
    return {"unrepeatable": Finding(f"{text}. {_UNREPEATABLE}.", False)}


def _cases(documents: Sequence[Document], budgets: Sequence[float | None]) -> Iterator[_Case]:
    rng, seeds, turns = np.random.default_rng(0), cycle(_SEEDS), cycle(budgets)
    earlier: list[EarlierReading] = []
    for document in documents:
        n, name = len(document), document.id or f"an article of {len(document)} sentences"
        mixed = (rng.random(n) < 0.6).tolist()
        # Any answer may lack its time, as one given across a restart does.
        seconds = [None if i % 5 == 3 else 1 + length / 20 for i, length in enumerate(document.lengths)]
        if not earlier:  # short, so that a slow model too meets every check
            yield _Case(name, document, 0, [i % 2 == 1 for i in range(n)], seconds, budgets[0], (), limit=2)
        for answers, accepts in (
            ("with mixed answers", mixed),
            ("all accepted", [True] * n),
            ("all rejected", [False] * n),
        ):
            yield _Case(f"{name}, {answers}", document, next(seeds), accepts, seconds, next(turns), earlier[-3:])
        earlier.append(EarlierReading.of(partial(_itself, document), range(0, n, 2), mixed, seconds, "stop"))


def _itself(document: Document) -> Document:
    return document


def _global_randomness() -> object:
    legacy: Any = np.random.get_state()
    return random.getstate(), legacy[1].tobytes(), legacy[2:]


def _made_up() -> Iterator[Document]:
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
