"""An article as models see it: its text and numbers, read-only and shared by everyone who reads it."""

import gc
from collections import deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import deepcopy
from dataclasses import is_dataclass
from functools import cached_property
from types import MappingProxyType, SimpleNamespace
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hare_core.context import ReadingContext
from hare_core.errors import InputError

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
T = TypeVar("T")

SUMMARIZERS = ("lex_rank", "sum_basic", "text_rank")
_LONG_ARTICLE = 500  # sentences
_CONTAINERS = (list, tuple, dict, set, deque, bytearray, SimpleNamespace)


class Document:
    """An article's sentences, their embeddings (one row each, unnormalised), and values computed from them.

    `rankings` maps a summarizer's name to its score for each sentence. The scores are rescaled to [0, 1]. If `concepts`
    is not given, it is computed on first use, which needs scikit-learn.

    >>> document = Document([[1, 0], [3, 4]], rankings={"sum_basic": [7, 2]})
    >>> len(document), float(document.similarity[0, 1]), document.ranking("sum_basic").tolist()
    (2, 0.6, [1.0, 0.0])
    """

    # Each reading gets its own view of the document (see `within`). The views share one __dict__, and so share
    # every cached value. What differs between views is kept in slots.
    __slots__ = ("__dict__", "__weakref__", "_copies", "reading")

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
        self.embeddings = _checked_array("embeddings", embeddings, (None, None), "one row for each sentence")
        n, width = self.embeddings.shape
        self.rankings: Mapping[str, Floats] = MappingProxyType(
            {
                name: _rescaled(_checked_array(f"scores of {name}", scores, (n,), f"one for each of {n} sentences"))
                for name, scores in (rankings or {}).items()
            }
        )
        if concepts is not None:
            self.concepts = _checked_array("concepts", concepts, (None, width), f"rows of {width}, as embeddings")
        self.sentences, self.title, self.id = ("",) * n if sentences is None else tuple(sentences), title, id
        if len(self.sentences) != n:
            raise InputError(f"There are {len(self.sentences)} sentences and {n} embeddings. Give one for each.")
        # Lengths are in characters. Without the text, every sentence counts the same.
        self.lengths = (1,) * n if sentences is None else tuple(map(len, self.sentences))
        self.reading = ReadingContext(seconds=(None,) * n)
        self._shared: dict[Hashable, Any] = {}
        # A view's own copies of the values in `_shared`. The document itself belongs to no reading, and keeps none.
        self._copies: dict[Hashable, Any] | None = None

    def within(self, reading: ReadingContext) -> Self:
        """Returns a view of this document with its own `reading`. All views share their arrays and cached values."""
        view = object.__new__(type(self))
        view.__dict__, view.reading, view._copies = self.__dict__, reading, {}
        return view

    def __deepcopy__(self, memo: object) -> Self:
        """A document is read-only, so a copy of an object that holds one can hold the same one."""
        return self

    def __eq__(self, other: object) -> bool:
        """Two views of one document are equal."""
        return isinstance(other, Document) and self._shared is other._shared

    def __hash__(self) -> int:
        return id(self._shared)

    @property
    def nbytes(self) -> int:
        """An upper estimate of the document's memory, once its cached values are computed."""
        n = len(self)
        return self.embeddings.nbytes + 20 * n * n + 2000 * n + 4 * sum(self.lengths)

    @property
    def is_long(self) -> bool:
        """Whether a table of every pair of sentences takes more memory than the rest of the document."""
        return len(self) > _LONG_ARTICLE

    def __len__(self) -> int:
        return len(self.embeddings)

    @cached_property
    def concepts(self) -> Floats:
        """The article's topics, which the paper defines as four K-Means centres of the embeddings."""
        return read_only(find_concepts(self.embeddings))

    @cached_property
    def similarity(self) -> Floats:
        """The cosine similarity of every pair of sentences."""
        return cosine(self.embeddings, self.embeddings)

    def similarity_to(self, i: int) -> Floats:
        """Returns row `i` of `similarity`. For a long article, it avoids computing the whole matrix."""
        if not self.is_long or "similarity" in vars(self):
            return np.asarray(self.similarity[i])
        return np.asarray(np.round(self._unit_embeddings @ self._unit_embeddings[i], 12))

    @cached_property
    def _unit_embeddings(self) -> Floats:
        return unit_rows(self.embeddings)

    @cached_property
    def concept_similarity(self) -> Floats:
        """The cosine similarity of each sentence (row) to each concept (column)."""
        return cosine(self.embeddings, self.concepts)

    def ranking(self, summarizer: str) -> Floats:
        """Returns a summarizer's score for each sentence, from 0 to 1."""
        if summarizer not in self.rankings:
            raise InputError(f"This document has no {summarizer} scores. Pass them to Document in rankings.")
        return self.rankings[summarizer]

    def shared(self, compute: Callable[..., T], *arguments: Hashable) -> T:
        """Returns `compute(document, *arguments)`, computed once for all readers of the article.

        Each reading gets its own copy of the plain data in the result, which it may change without affecting anyone
        else: collections, dataclasses and writable arrays. Any other object, such as a fitted estimator, may be large
        or impossible to copy. All readers get that same object, and must not change it.
        """
        key, copies = (compute, arguments), {} if self._copies is None else self._copies
        if key not in copies:
            if key not in self._shared:
                # The reading context is empty, so that the result cannot depend on who asked first.
                value = compute(self.within(ReadingContext((None,) * len(self))), *arguments)
                self._shared[key] = value, _parts_not_to_copy(value)
            value, uncopied = self._shared[key]
            copies[key] = deepcopy(value, dict(uncopied))  # deepcopy takes whatever is in its memo as already copied
        return cast(T, copies[key])


def _parts_not_to_copy(value: object) -> dict[int, object]:
    """Returns, by id, the objects in `value` that are not plain data. It may be such an object itself."""
    found, seen, unvisited = {}, set(), [value]
    while unvisited:
        if id(part := unvisited.pop()) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, _CONTAINERS) or (is_dataclass(part) and not isinstance(part, type)):
            unvisited += gc.get_referents(part)  # its items, keys and attributes
        elif not (isinstance(part, np.ndarray) and part.flags.writeable):
            found[id(part)] = part
    return found


def find_concepts(embeddings: ArrayLike, k: int = 4, seed: int = 0) -> Floats:
    """Returns `k` K-Means centres of the embeddings, or fewer if there are fewer distinct sentences."""
    from sklearn.cluster import KMeans

    points = np.asarray(embeddings, dtype=np.float64)
    distinct = len({point.tobytes() for point in points + 0.0})  # adding 0 turns -0 into 0
    means = KMeans(min(k, distinct), random_state=seed, n_init=1).fit(points)
    return np.asarray(means.cluster_centers_, dtype=np.float64)


def cosine(rows: Floats, columns: Floats) -> Floats:
    """Returns the cosine similarity of each vector in `rows` to each in `columns`. It is 0 for a vector of zeros."""
    # Rounding lets repeated sentences tie, which the last bits of a matrix product would prevent.
    return read_only(np.round(unit_rows(rows) @ unit_rows(columns).T, 12))


def ranks(scores: Floats) -> Indices:
    """Returns each sentence's rank: 0 for the highest score, with ties going to the earlier sentence."""
    return (-scores).argsort(kind="stable").argsort()


def sigmoid(x: Floats) -> Floats:
    """Returns 1 / (1 + exp(-x)), computed in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def read_only(array: Floats) -> Floats:
    array.flags.writeable = False
    return array


def unit_rows(vectors: Floats) -> Floats:
    """Returns the vectors scaled to length 1. A vector of zeros stays as it is."""
    norms: Floats = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(norms > 0, norms, 1)


def _rescaled(scores: Floats) -> Floats:
    """Returns the scores rescaled to [0, 1], or all 1 if they are equal."""
    spread = np.ptp(scores)
    return read_only((scores - scores.min()) / spread if spread else np.ones_like(scores))


def _checked_array(name: str, values: ArrayLike, shape: tuple[int | None, ...], expected: str) -> Floats:
    """Returns `values` as a read-only array of finite numbers. In `shape`, None stands for any size."""
    array = np.array(values, dtype=np.float64)
    fits = array.ndim == len(shape) and all(a in (None, b) for a, b in zip(shape, array.shape, strict=True))
    if not fits or not array.size:
        raise InputError(f"The {name} have the shape {array.shape}. Give {expected}.")
    if not np.isfinite(array).all():
        raise InputError(f"The {name} hold NaN or infinity. Give finite numbers.")
    return read_only(array)
