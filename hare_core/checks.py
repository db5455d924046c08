"""The battery that every model must pass, built in or not."""

import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle, product
from typing import Any

import numpy as np

from hare_core.building import builder
from hare_core.document import SUMMARIZERS, Document, Floats
from hare_core.errors import InputError
from hare_core.model import Model
from hare_core.plugins import describe_failure
from hare_core.reading import reading

# One process serves everyone, so a slow model keeps all the volunteers waiting.
SECONDS_PER_SENTENCE = 0.05
SEEDS = (0, 1, 12345, 2**31)

_PURE = (
    "show(i) must follow from the document, parameters, seed, i and the answers so far, or a reading "
    "cannot resume after a restart. Keep state on self, change it only in observe, and take random "
    "numbers from self.chance(i)"
)


class _Failure(Exception):
    """A rule that the model broke, with the remedy."""


def check_model(model: str | type, parameters: Mapping[str, Any] | None = None) -> list[str]:
    """What is wrong with a model, each fault once; empty if it is fit for a study.

    >>> check_model("hide_next", {"n": 3})
    []
    """
    try:
        build = builder(model, parameters or {})
    except InputError as error:
        return list(error.problems)
    name = model if isinstance(model, str) else model.__name__
    failures: dict[str, str] = {}
    cases = list(zip(cycle(SEEDS), _cases()))
    for check, (seed, (case, document, accepts)) in product((_decisions, _check_purity), cases):
        try:
            check(partial(build, document, seed), accepts)
        except TimeoutError:
            slow = f"{name} is too slow: over {SECONDS_PER_SENTENCE * 1000:.0f} ms a sentence on {case}. "
            return [*failures.values(), slow + "Do heavy work once an article, with document.shared."]
        except _Failure as failure:
            failures.setdefault("rule", f"{name} {failure}.")
        except (Exception, SystemExit) as error:
            cause = describe_failure(error)
            failures.setdefault(cause.partition(": ")[0], f"{name} fails on {case}: {cause}.")
    return list(failures.values())


def _check_purity(fresh: Callable[[], Model], accepts: Sequence[bool]) -> None:
    before = _global_randomness()
    decisions = _decisions(fresh, accepts)
    if _global_randomness() != before:
        raise _Failure(f"uses Python's or numpy's global random numbers. {_PURE}")
    if _decisions(fresh, accepts) != decisions:
        raise _Failure(f"decides differently a second time, with the same seed and answers. {_PURE}")

    # One twin is asked twice, and the other only now and then, while someone else reads the same article.
    asked_twice, seldom_asked = fresh(), fresh()
    other = reading(fresh(), [not accepted for accepted in accepts])
    for i, shown in enumerate(decisions):
        next(other, None)
        again = [asked_twice.show(i), asked_twice.show(i), seldom_asked.show(i) if i % 3 == 2 else shown]
        if any(decision != shown for decision in again):
            raise _Failure(f"changes its decisions with how often it is asked, or who else reads. {_PURE}")
        if shown:
            asked_twice.observe(i, accepts[i])
            seldom_asked.observe(i, accepts[i])


def _decisions(fresh: Callable[[], Model], accepts: Sequence[bool]) -> list[bool]:
    model = fresh()
    # The allowance for ten more sentences lets a busy machine pause, and a model warm up.
    deadline = time.perf_counter() + SECONDS_PER_SENTENCE * (len(accepts) + 10)
    decisions = []
    for i, accepted in enumerate(accepts):
        shown: object = model.show(i)
        if not isinstance(shown, bool | np.bool_):
            raise _Failure(f"returned {shown!r} from show({i}). Return True or False")
        decisions.append(bool(shown))
        if shown:
            model.observe(i, accepted)
        if time.perf_counter() > deadline:
            raise TimeoutError
    return decisions


def _global_randomness() -> object:
    legacy: Any = np.random.get_state()
    return random.getstate(), legacy[1].tobytes(), legacy[2:]


def _cases() -> Iterator[tuple[str, Document, list[bool]]]:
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
        document = Document(embeddings, rankings, topics[: len(np.unique(embeddings[:, 0]))])
        yield f"{article} with mixed answers", document, (rng.random(n) < 0.6).tolist()
        yield f"{article}, all accepted", document, [True] * n
        yield f"{article}, all rejected", document, [False] * n
