"""What every model is."""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import blake2b
from typing import Annotated

from hare_core.document import Document


class Model:
    """Goes through a document in order, shows or hides each sentence, and hears about those shown.

    `show(i)` must follow from the document, the parameters, the seed, `i` and the answers so far, and
    from nothing else: that is how a reading survives a restart. A subclass's parameters are the
    keyword arguments of its constructor after `document` and `seed`.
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


@dataclass(frozen=True)
class Allowed:
    """Annotates a parameter with the values that it takes."""

    wording: str
    holds: Callable[[float], bool]


Probability = Annotated[float, Allowed("from 0 to 1", lambda value: 0 <= value <= 1)]
Similarity = Annotated[float, Allowed("from -1 to 1", lambda value: -1 <= value <= 1)]
Positive = Annotated[float, Allowed("above 0", lambda value: value > 0)]
Count = Annotated[int, Allowed("from 1 up", lambda value: value >= 1)]
