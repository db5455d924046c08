"""The types of question that a study can ask besides its sentences.

A question type is one class. It holds its keys in study.toml, when it is asked, its valid answers and its cell in the
export. Its base class is its kind of screen: `ScaleQuestion`, `MultipleChoice` or `TextQuestion`. The flow,
`check --script`, rehearsal and the export all work from these classes, and know no list of types.

To add a type, write its class, give it a field in `QuestionSections`, and add its `stage` to `Stage` in
conversation/states.py.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from surveys.study.fields import Label, Name, Section, Words

# Once at the start, after each article's title, after each reading, or once at the end.
When = Literal["start", "before", "article", "end"]
# The stored answer of someone who passes over a text question.
SKIP = "skip"

# The paper's two ratings. A rating with one of these names needs no other key in study.toml.
PAPER_RATINGS: dict[str, dict[str, Any]] = {
    "coherence": {
        "text": "How well connected were the sentences that you read?",
        "low": "not at all connected",
        "high": "very well connected",
        "min_read": 2,
    },
    "ease": {
        "text": "How easy was it to decide whether to accept or reject a sentence?",
        "low": "very hard",
        "high": "very easy",
    },
}


class Question(Section):
    # The value of the `Stage` at which this type is asked. It is stored with each answer, so it can never change.
    stage: ClassVar[str]
    # For the time that the consent text quotes to volunteers.
    seconds_to_answer: ClassVar[int] = 6

    text: Words
    when: When

    @property
    def title(self) -> str:
        """What `hare check` calls the question."""
        raise NotImplementedError

    @property
    def is_per_trial(self) -> bool:
        """Whether the question is asked with each article, before or after the reading, rather than once."""
        return self.when in ("before", "article")

    @property
    def answers(self) -> tuple[str, ...]:
        """The valid answers as they are stored, one for each button."""
        raise NotImplementedError

    @property
    def right_answer(self) -> str | None:
        """The answer that counts as correct, if there is one."""
        return None

    @property
    def column(self) -> str | None:
        """The question's column in trials.csv and participants.csv; None if it has none there."""
        return None

    def cell(self, answer: str) -> int | str:
        """The value that the export gives for a stored answer."""
        return answer

    def describe_answers(self) -> str:
        """What the codebook says of the values in the question's column."""
        return ""

    def is_right(self, answer: str) -> bool:
        return answer == self.right_answer

    def is_asked_after(self, article: str, n_read: int) -> bool:
        """Whether the question is asked after `n_read` sentences of this article were read."""
        return self.when == "article"


class NamedQuestion(Question):
    """A question whose answers are exported under a name that the experimenter chooses."""

    name: Name

    @property
    def title(self) -> str:
        return self.name

    @property
    def column(self) -> str | None:
        return self.name


# ── The kinds of screen ──


class ScaleQuestion(Question):
    """A row of numbered buttons, with a label at each end."""

    low: Words
    high: Words
    start: Literal[0, 1] = 1
    points: int = Field(default=5, ge=2, le=11)

    @property
    def top(self) -> int:
        return self.start + self.points - 1

    @property
    def answers(self) -> tuple[str, ...]:
        return tuple(map(str, range(self.start, self.top + 1)))

    def cell(self, answer: str) -> int:
        return int(answer)

    def describe_answers(self) -> str:
        return f"{self.start} = {self.low}, {self.top} = {self.high}."


def _distinct(options: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(options)) < len(options):
        raise ValueError("two options are the same")
    return options


class MultipleChoice(Question):
    """A button for each option. The stored answer is the option's number, from 1."""

    options: Annotated[tuple[Label, ...], Field(min_length=2, max_length=20), AfterValidator(_distinct)]

    @property
    def answers(self) -> tuple[str, ...]:
        return tuple(map(str, range(1, len(self.options) + 1)))

    def option(self, answer: str) -> str:
        return self.options[int(answer) - 1]

    def cell(self, answer: str) -> str:
        return self.option(answer)

    def describe_answers(self) -> str:
        return f"One of: {', '.join(self.options)}."


class TextQuestion(NamedQuestion):
    """A text box, whose only button skips it. Typed text may identify a person, so only comments.csv holds it."""

    seconds_to_answer = 30

    @property
    def answers(self) -> tuple[str, ...]:
        return (SKIP,)

    @property
    def column(self) -> None:
        return None


# ── The types ──


class Rating(ScaleQuestion, NamedQuestion):
    """A Likert item. With `expect` it is an attention check."""

    stage = "rating"

    when: When = "article"
    min_read: int = Field(default=1, ge=0)
    expect: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _fill_in_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        # An attention check is asked even if nothing was read, so that pressing Stop at once does not avoid it.
        check = {"min_read": 0} if "expect" in given else {}
        return PAPER_RATINGS.get(str(given.get("name")), {}) | check | given

    @model_validator(mode="after")
    def _expected_is_on_the_scale(self) -> Self:
        if self.expect is not None and not self.start <= self.expect <= self.top:
            raise ValueError(f"expect = {self.expect} is not on a scale of {self.start} to {self.top}")
        return self

    @property
    def is_check(self) -> bool:
        return self.expect is not None

    @property
    def right_answer(self) -> str | None:
        return str(self.expect) if self.is_check else None

    def describe_answers(self) -> str:
        return super().describe_answers() + (f" An attention check: {self.expect} is right." if self.is_check else "")

    def is_asked_after(self, article: str, n_read: int) -> bool:
        return self.when == "article" and n_read >= self.min_read


class Choice(MultipleChoice, NamedQuestion):
    """A question with no right answer, such as how well the person reads English."""

    stage = "choices"

    when: When = "start"


class GradedChoice(MultipleChoice):
    """The base of the multiple-choice types that have one right answer."""

    correct: Label

    @model_validator(mode="after")
    def _correct_is_an_option(self) -> Self:
        if self.correct not in self.options:
            raise ValueError(f"correct = {self.correct!r} must be one of the options, word for word")
        return self

    @property
    def right_answer(self) -> str:
        return self.answers[self.options.index(self.correct)]


class Comprehension(GradedChoice):
    """A question on the instructions. It follows them directly, and is asked again after one wrong answer."""

    stage = "comprehension"

    when: Literal["start"] = Field(default="start", exclude=True)

    @property
    def title(self) -> str:
        return "the comprehension check"


class Quiz(GradedChoice):
    """A question on one article's content."""

    stage = "quiz"

    when: Literal["article"] = Field(default="article", exclude=True)
    article: Words

    @property
    def title(self) -> str:
        return f"the quiz on {self.article}"

    def is_asked_after(self, article: str, n_read: int) -> bool:
        return article == self.article


class Comment(TextQuestion):
    """A free-text answer, which can be skipped."""

    stage = "comment"

    when: When = "end"


class QuestionSections(Section):
    """The sections of study.toml that hold questions. Their lists are asked in the order of these fields."""

    ratings: tuple[Rating, ...] = tuple(Rating(name=name, **rest) for name, rest in PAPER_RATINGS.items())
    choices: tuple[Choice, ...] = ()
    quiz: tuple[Quiz, ...] = ()
    comments: tuple[Comment, ...] = ()
    comprehension: Comprehension | None = None

    def question_lists(self) -> Iterator[tuple[str, tuple[Question, ...]]]:
        """Each [[section]] of questions: its name, and its questions."""
        for section in QuestionSections.model_fields:
            if isinstance(questions := getattr(self, section), tuple):
                yield section, questions

    @cached_property
    def numbered_questions(self) -> dict[tuple[str, int], Question]:
        """All questions but the comprehension check, in the order asked, by their stage and index in their section."""
        lists = (questions for _, questions in self.question_lists())
        return {(question.stage, i): question for questions in lists for i, question in enumerate(questions)}

    @property
    def questions(self) -> tuple[Question, ...]:
        """All questions but the comprehension check, in the order asked."""
        return tuple(self.numbered_questions.values())

    @property
    def named_questions(self) -> tuple[NamedQuestion, ...]:
        return tuple(question for question in self.questions if isinstance(question, NamedQuestion))

    def question(self, stage: str, item: int) -> Question | None:
        """The question that a state or a stored answer with this stage and item is about; None if it is about none."""
        return self.comprehension if stage == Comprehension.stage else self.numbered_questions.get((stage, item))
