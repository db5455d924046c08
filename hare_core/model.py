"""What every model is."""

from collections.abc import Callable
from hashlib import blake2b
from typing import Annotated

from pydantic import Field

from hare_core.document import Document


class Model:
    """Goes through a document in order, shows or hides each sentence, and hears about those shown.

    After a restart a model is built anew and told the stored answers, so `observe` must not count on a `show`
    before it. A subclass's parameters are the keyword arguments of its constructor after `document` and `seed`.
    """

    def __init__(self, document: Document, seed: int = 0) -> None:
        self.document = document
        self.seed = seed

    def show(self, i: int) -> bool:
        """Whether the reader should see sentence `i`."""
        raise NotImplementedError("a model needs a method show(self, i)")

    def observe(self, i: int, accepted: bool) -> None:
        """Hear the reader's answer to sentence `i`."""

    def chance(self, i: int) -> float:
        """A uniform draw from [0, 1) that depends on the seed and `i` alone."""
        digest = blake2b(b"%d %d" % (self.seed, i), digest_size=6).digest()
        return int.from_bytes(digest) / 2**48


Build = Callable[[Document, int], Model]  # from a document and a seed

# Kinds of parameter. The description completes "must be ...".
Probability = Annotated[float, Field(ge=0, le=1, description="a number from 0 to 1")]
Similarity = Annotated[float, Field(ge=-1, le=1, description="a number from -1 to 1")]
Positive = Annotated[float, Field(gt=0, description="a number above 0")]
Count = Annotated[int, Field(ge=1, description="a whole number from 1 up")]
