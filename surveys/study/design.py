"""What study.toml can say. docs/study-file.md describes each key."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, model_validator

from articles import DEFAULT_ENCODER, DEFAULT_LANGUAGE
from surveys.study.wording import Label, Wording, Words

PLACEHOLDER_CONTACT = "your-name@example.org"
PRACTICE_ARM = "practice"
DIRECT = "direct"
PAPER_ARMS = (
    "control",
    "show_modulo",
    "hide_next",
    "hide_next_similar",
    "hide_all_similar",
    "gen_dynamic",
    "lr",
    "coverage_opt",
)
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
# Spreadsheets, R and pandas read these as a missing value or a truth value.
_NOT_TEXT = {"na", "nan", "null", "none", "true", "false"}


def _name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise ValueError(f"{name!r} must be a letter followed by up to 39 letters, digits or underscores")
    if name.lower() in _NOT_TEXT:
        raise ValueError(f"{name!r} would not be read back from a CSV file as a name. Choose another")
    return name


def _link(link: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,15}", link):
        raise ValueError(f"{link!r} must be 1 to 15 letters, digits, _ or -, to leave room for an id")
    return link


def _language(code: str) -> str:
    if not re.fullmatch("[A-Za-z]{2,3}", code):
        raise ValueError(f"{code!r} is no ISO 639 code. Write it like en or de")
    return code.lower()


def _distinct(options: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(options)) < len(options):
        raise ValueError("two options are the same")
    return options


Name = Annotated[str, AfterValidator(_name)]
Count = Annotated[int, Field(ge=1)]
Options = Annotated[tuple[Label, ...], Field(min_length=2, max_length=20), AfterValidator(_distinct)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class Arm(Section):
    name: Name
    model: Words
    parameters: dict[str, JsonValue] = {}

    @model_validator(mode="before")
    @classmethod
    def _named_after_its_model(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(model := given.get("model", given.get("name")), str):
            return {"name": model.rpartition(":")[2], "model": model, **given}
        return given


class Rating(Section):
    """A Likert item after each article. With `expect` it is an attention check."""

    name: Name
    text: Words
    low: Words
    high: Words
    points: int = Field(default=5, ge=2, le=11)
    min_read: int = Field(default=1, ge=0)
    expect: Count | None = None

    @model_validator(mode="before")
    @classmethod
    def _paper_wording(cls, given: Any) -> Any:
        return {**PAPER_RATINGS.get(str(given.get("name")), {}), **given} if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _expected_is_on_the_scale(self) -> Self:
        if self.expect and self.expect > self.points:
            raise ValueError(f"expect = {self.expect} is not on a scale of 1 to {self.points}")
        return self


class Choice(Section):
    """A question asked once, before the first article."""

    name: Name
    text: Words
    options: Options


class Comprehension(Section):
    text: Words
    options: Options
    correct: Label

    @model_validator(mode="after")
    def _correct_is_an_option(self) -> Self:
        if self.correct not in self.options:
            raise ValueError(f"correct = {self.correct!r} must be one of the options, word for word")
        return self


class Source(Section):
    """A way into the study, with its own link."""

    name: Name
    link: Annotated[str, AfterValidator(_link)]
    cap: int | None = Field(default=None, ge=0)
    articles_per_person: Count | None = None
    completion_code: Words | None = None
    needs_id: bool = False
    id_placeholder: Words = "{{%PROLIFIC_PID%}}"
    id_pattern: re.Pattern[str] = re.compile(".*")

    @model_validator(mode="before")
    @classmethod
    def _link_is_its_name(cls, given: Any) -> Any:
        return {"link": str(given.get("name"))[:15], **given} if isinstance(given, dict) else given

    def accepts_id(self, text: str) -> bool:
        return bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", text) and self.id_pattern.fullmatch(text))


class Analysis(Section):
    primary_measure: str = "coverage"
    baseline: str | None = None
    exclude_failed_attention: bool = False
    exclude_failed_comprehension: bool = False
    min_median_seconds: float | None = Field(default=None, gt=0)


class Design(Section):
    title: Annotated[Words, Field(max_length=200)] = "Reading study"
    contact: Words = PLACEHOLDER_CONTACT
    retention: Words = "ten years"
    open: bool = True
    require_link: bool = False
    articles_per_person: Count | None = None
    practice_article: str | None = None
    show_context: bool = False
    assignment: Literal["balanced", "simple"] = "balanced"
    idle_minutes: float = Field(default=60, gt=0)
    language: Annotated[str, AfterValidator(_language)] = DEFAULT_LANGUAGE
    encoder: Words = DEFAULT_ENCODER
    arms: tuple[Arm, ...] = tuple(Arm(name=name, model=name) for name in PAPER_ARMS)
    ratings: tuple[Rating, ...] = tuple(Rating(name=name, **rest) for name, rest in PAPER_RATINGS.items())
    choices: tuple[Choice, ...] = ()
    comprehension: Comprehension | None = None
    sources: tuple[Source, ...] = ()
    analysis: Analysis = Analysis()
    wording: Wording = Wording()

    def arm(self, name: str) -> Arm:
        if name == PRACTICE_ARM:
            return Arm(name=name, model="control")
        return next(arm for arm in self.arms if arm.name == name)

    def source(self, name: str) -> Source | None:
        return next((source for source in self.sources if source.name == name), None)

    @property
    def has_placeholder_contact(self) -> bool:
        return PLACEHOLDER_CONTACT in self.contact
