"""The measures: the numbers that are worked out for each trial, each defined once.

A measure is a function of one trial, under the `@_measure` decorator. The function's name is its column in
trials.csv. The export, the codebook, the report, `hare plan` and `hare replay` all read `MEASURES`, so adding a
function here is all that a new measure needs. An export that was written without it gets it when it is opened.
The exception is `PERSONAL_GAIN`, which compares several trials: personal_gain.py works it out.

A formula returns None for a missing value, which is never the same as zero.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from math import inf

from surveys.study.questions import Rating

Scale = tuple[float, float]  # the lowest and the highest possible value


@dataclass(frozen=True)
class TrialData:
    """What the formulas know about one trial whose reading has ended."""

    lengths: Sequence[int]  # of every sentence of the article, in characters
    read: Collection[int]  # the positions of the sentences read
    labels: Sequence[bool | None]  # whether the person wanted each sentence; None until they have said
    ended_by: str  # "stop", "end" or "budget"
    budget: float | None = None  # the share of the article's length at which the reading is ended
    complete: bool = True
    # A replay does not know the following, so a measure that uses them sets `in_replay=False`.
    n_hidden: int | None = None
    seconds: Sequence[float | None] | None = None  # the time taken over each sentence, in the order of `read`
    quiz_marks: Sequence[bool | None] = ()  # whether each quiz answer was right; None until it is given

    @property
    def has_final_labels(self) -> bool:
        """Whether the trial is complete, with a label for every sentence and at least one of them wanted."""
        return self.complete and any(self.labels) and None not in self.labels

    @property
    def length_from_the_top(self) -> float:
        """How many of the article's first characters the reading is compared with. See `advantage`."""
        length_read = sum(self.lengths[i] for i in self.read)
        if self.budget and self.ended_by == "end":
            return max(length_read, self.budget * sum(self.lengths))
        return length_read


Formula = Callable[[TrialData], float | None]


def _no_formula(trial: TrialData) -> None:
    """The formula of a rating. It is not a lambda, because a Measure is pickled for the processes that draw figures."""


@dataclass(frozen=True)
class Measure:
    """A number for each trial that is analysed: one of `MEASURES`, `PERSONAL_GAIN` or a rating.

    places: the decimals shown in tables.
    zero_for_control: a model that hides nothing scores 0 by definition, so the other models are tested against 0.
    needs_labels: whether it needs the unread sentences' labels, which a study with `labelling = "none"` lacks.
    in_replay: whether `hare replay` reports it.
    meaning: its entry in the codebook.
    why_missing: why a complete trial may have no value, as the report words it.
    rating: the question, if the measure is a rating.
    wording: for a rating that was reworded in mid-study, the number of the wording whose answers are meant.
    """

    column: str
    scale: Scale
    places: int = 2
    less_is_better: bool = False
    zero_for_control: bool = False
    needs_labels: bool = False
    in_replay: bool = False
    meaning: str = field(default="", repr=False)
    why_missing: str = field(default="", repr=False)
    formula: Formula = field(default=_no_formula, repr=False, compare=False)
    rating: Rating | None = None
    wording: int | None = None

    @property
    def name(self) -> str:
        return name_with_wording(self.column, self.wording)

    @property
    def words(self) -> str:
        """The name as it is written inside a sentence."""
        return self.name.replace("_", " ")

    @property
    def label(self) -> str:
        """The name as a heading."""
        return self.words[0].upper() + self.words[1:]

    @property
    def question(self) -> str:
        return as_asked(self.rating) if self.rating else ""


def name_with_wording(name: str, wording: int | None) -> str:
    """A question's name, with the number of its wording where it had several."""
    return name if wording is None else f"{name} (wording {wording})"


def as_asked(rating: Rating) -> str:
    """A rating's question and the ends of its scale, as volunteers saw them."""
    return f"{rating.text} ({rating.start} = {rating.low}, {rating.top} = {rating.high})"


# By name, in the order of their columns in trials.csv.
MEASURES: dict[str, Measure] = {}
_NOTHING_WANTED = "no sentence was accepted"
_NOTHING_READ = "no sentence was read"


def _measure(
    meaning: str,
    *,
    scale: Scale,
    places: int,
    less_is_better: bool = False,
    zero_for_control: bool = False,
    needs_labels: bool = False,
    in_replay: bool = True,
    why_missing: str = "",
) -> Callable[[Formula], Formula]:
    """A decorator that adds a formula to `MEASURES`. `Measure` explains the arguments."""

    def register(formula: Formula) -> Formula:
        name = formula.__name__
        MEASURES[name] = Measure(
            name,
            scale,
            places,
            less_is_better,
            zero_for_control,
            needs_labels,
            in_replay,
            meaning,
            why_missing,
            formula,
        )
        return formula

    return register


@_measure(
    "Accepted among the sentences read / accepted in the whole article. "
    "Missing unless the trial is complete and something was accepted.",
    scale=(0, 1),
    places=3,
    needs_labels=True,
    why_missing=_NOTHING_WANTED,
)
def coverage(trial: TrialData) -> float | None:
    if not trial.has_final_labels:
        return None
    return sum(bool(trial.labels[i]) for i in trial.read) / sum(map(bool, trial.labels))


@_measure(
    "coverage - percent_read / 100. Showing sentences blindly gives 0 only if people accept as "
    "readily while labelling as while reading. Missing when coverage is.",
    scale=(-1, 1),
    places=3,
    needs_labels=True,
    why_missing=_NOTHING_WANTED,
)
def coverage_gain(trial: TrialData) -> float | None:
    covered = coverage(trial)
    return None if covered is None else covered - len(trial.read) / len(trial.lengths)


@_measure(
    "(Accepted length read - accepted length within the article's first L characters) / all accepted "
    "length. L is the length read or, if the model ran out of sentences short of a budget, the budget. It is the gain "
    "over reading as much from the top, so the control's is 0. Missing when coverage is.",
    scale=(-1, 1),
    places=3,
    zero_for_control=True,
    needs_labels=True,
    why_missing=_NOTHING_WANTED,
)
def advantage(trial: TrialData) -> float | None:
    """The share of the wanted text that was read, less the share that reading as much from the top would give.

    >>> advantage(TrialData([10, 10, 10, 10], [0, 2], [True, False, True, True], "stop"))
    0.3333333333333333

    A model that runs out of sentences short of the budget is compared with reading the whole budget from the top,
    so that hiding too much cannot pass for a gain.

    >>> advantage(TrialData([10, 20, 10], [2], [False, True, True], "end", budget=0.5))
    0.0
    """
    if not trial.has_final_labels:
        return None
    lengths, characters_left = trial.lengths, trial.length_from_the_top
    wanted = wanted_from_the_top = 0.0
    for length, is_wanted in zip(lengths, trial.labels, strict=True):
        if is_wanted:
            wanted += length
            wanted_from_the_top += max(0, min(length, characters_left))
        characters_left -= length
    wanted_and_read = sum(lengths[i] for i in trial.read if trial.labels[i])
    return (wanted_and_read - wanted_from_the_top) / wanted if wanted else None


@_measure("100 x n_read / n_sentences. Missing while reading is unfinished.", scale=(0, 100), places=1)
def percent_read(trial: TrialData) -> float | None:
    return 100 * len(trial.read) / len(trial.lengths)


@_measure(
    "The share accepted of the sentences read. Missing until their labels are in, or if none was.",
    scale=(0, 1),
    places=3,
    why_missing=_NOTHING_READ,
)
def acceptance_rate(trial: TrialData) -> float | None:
    return _share_true([trial.labels[i] for i in trial.read])


@_measure(
    "Of the sentences that the reader passed, those hidden. Missing while reading is unfinished.",
    scale=(0, 100),
    places=1,
    zero_for_control=True,
    in_replay=False,
    why_missing=_NOTHING_READ,
)
def percent_hidden(trial: TrialData) -> float | None:
    if trial.n_hidden is None:
        return None
    passed = trial.n_hidden + len(trial.read)
    return 100 * trial.n_hidden / passed if passed else None


@_measure(
    "The sum of `seconds` over the sentences read. A sentence whose time was lost is given this trial's mean time "
    "per character, so that long readings are not missing more often than short ones. Missing if no sentence read "
    "was timed, or while reading is unfinished.",
    scale=(0, inf),
    places=1,
    less_is_better=True,
    in_replay=False,
    why_missing="no sentence was timed",
)
def reading_seconds(trial: TrialData) -> float | None:
    """The time spent reading, with the untimed sentences taken at the pace of the timed ones.

    >>> reading_seconds(TrialData([10, 50, 30, 20], [0, 2, 3], [None] * 4, "end", seconds=[1.0, None, 2.0]))
    6.0
    """
    if trial.seconds is None:
        return None
    lengths = [trial.lengths[i] for i in trial.read]
    if not lengths:
        return 0
    timed_length = sum(length for length, time in zip(lengths, trial.seconds, strict=True) if time is not None)
    return sum(filter(None, trial.seconds)) * (sum(lengths) / timed_length) if timed_length else None


@_measure(
    "The share of the article's quiz questions answered rightly. Missing until all are answered.",
    scale=(0, 1),
    places=3,
    in_replay=False,
)
def quiz(trial: TrialData) -> float | None:
    return _share_true(trial.quiz_marks)


def _share_true(values: Sequence[bool | None]) -> float | None:
    """The share of the values that are true, or None if there are none or one is missing."""
    return sum(map(bool, values)) / len(values) if values and None not in values else None


PERSONAL_GAIN = Measure(
    "personal_gain",
    scale=(-2, 2),
    places=3,
    zero_for_control=True,
    needs_labels=True,
    in_replay=True,
    meaning="The trial's advantage, less the mean advantage that the sentences shown to other readers would have had "
    "by this person's labels. The others are the counted, complete trials of the same article in the same arm. Where "
    "either of two readers pressed Stop, both readings are first cut to the shorter one's number of sentences. A "
    "deterministic model that ignores its reader scores exactly 0. Missing with no such other trial, or when "
    "advantage is.",
    why_missing=f"nobody else completed that article in that arm, or {_NOTHING_WANTED}",
)
# The panels of the paper's Figure 4, in order. Coherence and ease are ratings, and so have no formula.
PAPER_MEASURES = (
    MEASURES["coverage"],
    Measure("coherence", (1, 5)),
    MEASURES["percent_read"],
    MEASURES["acceptance_rate"],
    Measure("ease", (1, 5)),
    MEASURES["coverage_gain"],
)
# The measures that the paper lacks, such as the gain over reading from the top, and its cost in time and understanding.
ADDED_MEASURES = (
    MEASURES["advantage"],
    PERSONAL_GAIN,
    *(measure for measure in MEASURES.values() if measure not in (*PAPER_MEASURES, MEASURES["advantage"])),
)
# By name, in the order of the report.
STANDARD = {measure.column: measure for measure in (*PAPER_MEASURES, *ADDED_MEASURES)}
# In the order of a replay's tables: the paper's measures, then the others.
REPLAYED = sorted((each for each in MEASURES.values() if each.in_replay), key=lambda each: each in ADDED_MEASURES)
