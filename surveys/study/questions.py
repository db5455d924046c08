"""What a study asks besides the sentences. A question has a text, the answers that it takes, and a time."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from surveys.study.fields import Label, Name, Section, Words

When = Literal["start", "article", "end"]
SKIP = "skip"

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


def _distinct(options: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(options)) < len(options):
        raise ValueError("two options are the same")
    return options


class Question(Section):
    text: Words
    when: When

    @property
    def answers(self) -> tuple[str, ...]:
        """What its buttons stand for, as stored."""
        raise NotImplementedError

    def follows(self, article: str, n_read: int) -> bool:
        """Whether it is asked after this reading."""
        return self.when == "article"


class Rating(Question):
    """A Likert item. With `expect` it is an attention check."""

    name: Name
    when: When = "article"
    low: Words
    high: Words
    start: Literal[0, 1] = 1
    points: int = Field(default=5, ge=2, le=11)
    min_read: int = Field(default=1, ge=0)
    expect: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        # Stopping at once must not be a way round an attention check.
        check = {"min_read": 0} if "expect" in given else {}
        return PAPER_RATINGS.get(str(given.get("name")), {}) | check | given

    @model_validator(mode="after")
    def _expected_is_on_the_scale(self) -> Self:
        if self.expect is not None and not self.start <= self.expect <= self.top:
            raise ValueError(f"expect = {self.expect} is not on a scale of {self.start} to {self.top}")
        return self

    @property
    def top(self) -> int:
        return self.start + self.points - 1

    @property
    def is_check(self) -> bool:
        return self.expect is not None

    @property
    def answers(self) -> tuple[str, ...]:
        return tuple(map(str, range(self.start, self.top + 1)))

    def follows(self, article: str, n_read: int) -> bool:
        return self.when == "article" and n_read >= self.min_read


class MultipleChoice(Question):
    options: Annotated[tuple[Label, ...], Field(min_length=2, max_length=20), AfterValidator(_distinct)]

    @property
    def answers(self) -> tuple[str, ...]:
        return tuple(map(str, range(1, len(self.options) + 1)))

    def option(self, answer: str) -> str:
        return self.options[int(answer) - 1]


class Choice(MultipleChoice):
    name: Name
    when: When = "start"


class Marked(MultipleChoice):
    """A question with one right answer."""

    correct: Label

    @model_validator(mode="after")
    def _correct_is_an_option(self) -> Self:
        if self.correct not in self.options:
            raise ValueError(f"correct = {self.correct!r} must be one of the options, word for word")
        return self

    def is_right(self, answer: str) -> bool:
        return self.option(answer) == self.correct


class Comprehension(Marked):
    """On the instructions."""

    when: Literal["start"] = Field(default="start", exclude=True)


class Quiz(Marked):
    """On one article's content."""

    when: Literal["article"] = Field(default="article", exclude=True)
    article: Words

    def follows(self, article: str, n_read: int) -> bool:
        return article == self.article


class Comment(Question):
    """Answered by typing, so its only button skips it."""

    name: Name
    when: When = "end"

    @property
    def answers(self) -> tuple[str, ...]:
        return (SKIP,)
