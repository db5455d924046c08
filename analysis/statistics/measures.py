"""What is measured in a trial, and on which scale."""

from dataclasses import dataclass
from math import inf

from surveys.study.questions import Rating

Scale = tuple[float, float]


def worded(name: str, wording: int | None) -> str:
    """A question's name, with the number of its wording where it had several."""
    return name if wording is None else f"{name} (wording {wording})"


@dataclass(frozen=True)
class Measure:
    """A column of the trials or, given `wording`, the part of it that was asked in one way.

    places: the decimals shown.
    zero_for_control: a model that hides nothing scores 0 by definition, so the others are tested against 0.
    """

    column: str
    scale: Scale
    places: int = 2
    less_is_better: bool = False
    zero_for_control: bool = False
    rating: Rating | None = None
    wording: int | None = None

    @property
    def name(self) -> str:
        return worded(self.column, self.wording)

    @property
    def words(self) -> str:
        return self.name.replace("_", " ")

    @property
    def label(self) -> str:
        return self.words[0].upper() + self.words[1:]

    @property
    def question(self) -> str:
        return as_asked(self.rating) if self.rating else ""


def as_asked(rating: Rating) -> str:
    """A rating as volunteers saw it."""
    return f"{rating.text} ({rating.start} = {rating.low}, {rating.top} = {rating.high})"


# In the order of Figure 4's panels.
PAPERS = (
    Measure("coverage", (0, 1), 3),
    Measure("coherence", (1, 5)),
    Measure("percent_read", (0, 100), 1),
    Measure("acceptance_rate", (0, 1), 3),
    Measure("ease", (1, 5)),
    Measure("coverage_gain", (-1, 1), 3),
)
# Whether a model helps: what it gained over reading from the top, at what cost in time and in understanding.
BENEFITS = (
    Measure("advantage", (-1, 1), 3, zero_for_control=True),
    Measure("percent_hidden", (0, 100), 1, zero_for_control=True),
    Measure("reading_seconds", (0, inf), 1, less_is_better=True),
    Measure("quiz", (0, 1), 3),
)
STANDARD = {measure.column: measure for measure in (*PAPERS, *BENEFITS)}
