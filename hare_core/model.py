"""The base class of all models, and the types with which they annotate their parameters."""

from collections.abc import Callable
from hashlib import blake2b
from typing import Annotated, ClassVar

from pydantic import Field

from hare_core.document import Document


class Model:
    """Decides, for each sentence of a document in order, whether to show it, and is told the reader's answers.

    A subclass's parameters are the keyword arguments of its constructor after `document` and `seed`. reading.py says
    which calls a model gets.
    """

    # Raise this when a release changes a built-in model's decisions, so that a study keeps its old and new data apart.
    revision: ClassVar[int] = 1

    def __init__(self, document: Document, seed: int = 0) -> None:
        self.document = document
        self.seed = seed

    def show(self, i: int) -> bool:
        """Whether the reader should see sentence `i`."""
        raise NotImplementedError("a model needs a method show(self, i)")

    def observe(self, i: int, accepted: bool) -> None:
        """Receives the reader's answer to sentence `i`."""

    def chance(self, i: int) -> float:
        """Returns a uniform random number in [0, 1). It depends only on the seed and `i`, so it survives a restart."""
        return uniform_draw(b"%d %d" % (self.seed, i))


def uniform_draw(key: bytes) -> float:
    """Returns a uniform random number in [0, 1) that depends only on `key`."""
    return int.from_bytes(blake2b(key, digest_size=6).digest()) / 2**48


Build = Callable[[Document, int], Model]  # makes a model from a document and a seed

# Annotations that limit a parameter's values. In an error message, the description completes "must be ...".
Probability = Annotated[float, Field(ge=0, le=1, description="a number from 0 to 1")]
Similarity = Annotated[float, Field(ge=-1, le=1, description="a number from -1 to 1")]
Positive = Annotated[float, Field(gt=0, description="a number above 0")]
Count = Annotated[int, Field(ge=1, description="a whole number from 1 up")]
