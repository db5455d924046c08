"""An article as models see it: its text and numbers, read-only and shared by everyone who reads it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hare_core.context import ReadingContext
from hare_core.errors import InputError

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
T = TypeVar("T")

SUMMARIZERS = ("lex_rank", "sum_basic", "text_rank")
_LONG = 500  # sentences


class Document:
    """The sentences' embeddings (one row each, unnormalised), and what follows from them.

    `rankings` maps a summarizer's name to its score for each sentence; the scores are rescaled to
    [0, 1]. Without `concepts`, they are found on first use, which needs scikit-learn.

    >>> document = Document([[1, 0], [3, 4]], rankings={"sum_basic": [7, 2]})
    >>> len(document), float(document.similarity[0, 1]), document.ranking("sum_basic").tolist()
    (2, 0.6, [1.0, 0.0])
    """

    # All else is in __dict__, which the readings of an article have in common.
    __slots__ = ("__dict__", "__weakref__", "reading")

    def __init__(
        self,
        embeddings: ArrayLike,
        rankings: Mapping[str, ArrayLike] | None = None,
        concepts: ArrayLike | None = None,
        *,
        sentences: Sequence[str] | None = None,
        title: str = "",
        id: str = "",
    ) -> None:
        self.embeddings = _numbers("embeddings", embeddings, (None, None), "one row for each sentence")
        n, width = self.embeddings.shape
        self.rankings: Mapping[str, Floats] = MappingProxyType(
            {
                name: _rescaled(_numbers(f"scores of {name}", scores, (n,), f"one for each of {n} sentences"))
                for name, scores in (rankings or {}).items()
            }
        )
        if concepts is not None:
            self.concepts = _numbers("concepts", concepts, (None, width), f"rows of {width}, as embeddings")
        self.sentences, self.title, self.id = ("",) * n if sentences is None else tuple(sentences), title, id
        if len(self.sentences) != n:
            raise InputError(f"There are {len(self.sentences)} sentences and {n} embeddings. Give one for each.")
        # In characters. Without the text, every sentence counts the same.
        self.lengths = (1,) * n if sentences is None else tuple(map(len, self.sentences))
        self.reading = ReadingContext(seconds=(None,) * n)
        self._shared: dict[Hashable, Any] = {}

    def within(self, reading: ReadingContext) -> Self:
        """The same document, with all that has been or will be worked out from it, as one reading's model sees it."""
        view = object.__new__(type(self))
        view.__dict__, view.reading = self.__dict__, reading
        return view

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Document) and self._shared is other._shared

    def __hash__(self) -> int:
        return id(self._shared)

    @property
    def nbytes(self) -> int:
        """About the most that it holds, with the similarities and what the built-in models share."""
        n = len(self)
        return self.embeddings.nbytes + 20 * n * n + 2000 * n + 4 * sum(self.lengths)

    def __len__(self) -> int:
        return len(self.embeddings)

    @cached_property
    def concepts(self) -> Floats:
        """The paper's four K-Means centres."""
        return read_only(find_concepts(self.embeddings))

    @cached_property
    def similarity(self) -> Floats:
        """The cosine similarity of every pair of sentences."""
        return cosine(self.embeddings, self.embeddings)

    def similarity_to(self, i: int) -> Floats:
        """A row of `similarity`. In a long article, the whole costs far more than the few rows that are needed."""
        if len(self) <= _LONG or "similarity" in vars(self):
            return np.asarray(self.similarity[i])
        return np.asarray(np.round(self._units @ self._units[i], 12))

    @cached_property
    def _units(self) -> Floats:
        return unit(self.embeddings)

    @cached_property
    def concept_similarity(self) -> Floats:
        """The cosine similarity of each sentence (row) to each concept (column)."""
        return cosine(self.embeddings, self.concepts)

    def ranking(self, summarizer: str) -> Floats:
        if summarizer not in self.rankings:
            raise InputError(f"This document has no {summarizer} scores. Pass them to Document in rankings.")
        return self.rankings[summarizer]

    def shared(self, compute: Callable[..., T], *arguments: Hashable) -> T:
        """`compute(document, *arguments)`, worked out once for all the models on this document."""
        key = (compute, arguments)
        if key not in self._shared:
            # What every reader gets must not depend on the first.
            self._shared[key] = compute(self.within(ReadingContext((None,) * len(self))), *arguments)
        return cast(T, self._shared[key])


def find_concepts(embeddings: ArrayLike, k: int = 4, seed: int = 0) -> Floats:
    """K-Means centres; fewer than `k` when there are fewer distinct sentences."""
    from sklearn.cluster import KMeans

    points = np.asarray(embeddings, dtype=np.float64)
    distinct = len({point.tobytes() for point in points + 0.0})  # adding 0 turns -0 into 0
    means = KMeans(min(k, distinct), random_state=seed, n_init=1).fit(points)
    return np.asarray(means.cluster_centers_, dtype=np.float64)


def cosine(rows: Floats, columns: Floats) -> Floats:
    """A zero vector is similar to nothing."""
    # Rounding lets repeated sentences tie, which the last bits of a matrix product would prevent.
    return read_only(np.round(unit(rows) @ unit(columns).T, 12))


def places(scores: Floats) -> Indices:
    """Each sentence's place by score, 0 for the best, ties to the earlier: the top m have place < m."""
    return (-scores).argsort(kind="stable").argsort()


def sigmoid(x: Floats) -> Floats:
    """In a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def read_only(array: Floats) -> Floats:
    array.flags.writeable = False
    return array


def unit(vectors: Floats) -> Floats:
    norms: Floats = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(norms > 0, norms, 1)


def _rescaled(scores: Floats) -> Floats:
    spread = np.ptp(scores)
    return read_only((scores - scores.min()) / spread if spread else np.ones_like(scores))


def _numbers(name: str, values: ArrayLike, shape: tuple[int | None, ...], expected: str) -> Floats:
    array = np.array(values, dtype=np.float64)
    fits = array.ndim == len(shape) and all(a in (None, b) for a, b in zip(shape, array.shape, strict=True))
    if not fits or not array.size:
        raise InputError(f"The {name} have the shape {array.shape}. Give {expected}.")
    if not np.isfinite(array).all():
        raise InputError(f"The {name} hold NaN or infinity. Give finite numbers.")
    return read_only(array)
