"""The base class of all models, and the types with which they annotate their parameters."""

from collections.abc import Callable
from hashlib import blake2b
from typing import Annotated

from pydantic import Field

from hare_core.document import Document


class Model:
    """Decides, for each sentence of a document in order, whether to show it, and is told the reader's answers.

    After a restart, a model is built again and told the stored answers, so `observe` must not rely on `show` having
    been called before it. A subclass's parameters are the keyword arguments of its constructor after `document` and
    `seed`.
    """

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
        digest = blake2b(b"%d %d" % (self.seed, i), digest_size=6).digest()
        return int.from_bytes(digest) / 2**48


Build = Callable[[Document, int], Model]  # makes a model from a document and a seed

# Annotations that limit a parameter's values. In an error message, the description completes "must be ...".
Probability = Annotated[float, Field(ge=0, le=1, description="a number from 0 to 1")]
Similarity = Annotated[float, Field(ge=-1, le=1, description="a number from -1 to 1")]
Positive = Annotated[float, Field(gt=0, description="a number above 0")]
Count = Annotated[int, Field(ge=1, description="a whole number from 1 up")]
