"""What study.toml can say. docs/study-file.md describes each key."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, Field, JsonValue, ValidationInfo, field_validator, model_validator

from articles import DEFAULT_ENCODER, DEFAULT_LANGUAGE
from hare_core import ModelName
from surveys.study.fields import Count, Name, Section, Words
from surveys.study.measures import STANDARD
from surveys.study.questions import QuestionSections
from surveys.study.sources import Source
from surveys.study.wording import Wording

PLACEHOLDER_CONTACT = "your-name@example.org"
PRACTICE_ARM = "practice"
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

Feedback = Literal["answer", "reject_only", "dwell"]


def _language(code: str) -> str:
    if not re.fullmatch("[A-Za-z]{2,3}", code):
        raise ValueError(f"{code!r} is no ISO 639 code. Write it like en or de")
    return code.lower()


def _posix_path(path: str) -> str:
    """The path with forward slashes. It is part of the study's version, which must be the same on every system."""
    return str(PurePosixPath(path.replace("\\", "/")))


class Arm(Section):
    """One experimental condition: a model, its parameters, and how readers give it feedback."""

    name: Name
    model: Words
    # Once the study is loaded, these include the model's defaults.
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    feedback: Feedback = "answer"
    # Whether the model is told coin flips in place of the reader's answers, as a control for listening.
    sham: bool = False
    files: tuple[Annotated[Words, AfterValidator(_posix_path)], ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _name_defaults_to_model(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(model := given.get("model", given.get("name")), str):
            return {"name": ModelName.parse(model).name, "model": model, **given}
        return given


_PRACTICE_ARMS = {
    feedback: Arm(name=PRACTICE_ARM, model="control", feedback=feedback) for feedback in get_args(Feedback)
}


class Analysis(Section):
    """The analysis plan: the main comparison, and the rules that exclude trials."""

    primary_measure: str = "coverage"
    baseline: str | None = None
    level: float = Field(default=0.9, ge=0.5, lt=1)
    exclude_failed_attention: bool = False
    exclude_failed_comprehension: bool = False
    exclude_one_button: bool = False
    min_median_seconds: float | None = Field(default=None, gt=0)


class Design(QuestionSections):
    """The whole of study.toml."""

    title: Annotated[Words, Field(max_length=200)] = "Reading study"
    contact: Words = PLACEHOLDER_CONTACT
    retention: Words = "ten years"
    open: bool = True
    require_link: bool = False
    articles_per_person: Count | None = None
    practice_article: str | None = None
    # Unless study.toml says otherwise, file.py sets this to the arms' feedback if they all have the same.
    practice_feedback: Feedback = "answer"
    choose_from: int | None = Field(default=None, ge=2, le=20)
    budget: float | None = Field(default=None, gt=0, le=1)
    show_context: bool = False
    assignment: Literal["balanced", "simple", "between"] = "balanced"
    idle_minutes: float = Field(default=60, gt=0)
    decision_seconds: float = Field(default=10, gt=0, le=600)
    model_workers: int = Field(default=4, ge=1, le=64)
    language: Annotated[str, AfterValidator(_language)] = DEFAULT_LANGUAGE
    encoder: Words = DEFAULT_ENCODER
    arms: tuple[Arm, ...] = tuple(Arm(name=name, model=name) for name in PAPER_ARMS)
    labelling: Literal["unread", "all", "none"] = Field(default="unread", validate_default=True)
    sources: tuple[Source, ...] = ()
    analysis: Analysis = Analysis()
    wording: Wording = Wording()

    @field_validator("labelling")
    @classmethod
    def _label_all_if_feedback_is_implicit(cls, labelling: str, info: ValidationInfo) -> str:
        """Moving on or lingering is not a label, so under such feedback the sentences read must be labelled too."""
        is_implicit = any(arm.feedback != "answer" for arm in info.data.get("arms", ()))
        return "all" if is_implicit and labelling == "unread" else labelling

    def arm(self, name: str) -> Arm:
        if name == PRACTICE_ARM:
            return _PRACTICE_ARMS[self.practice_feedback]
        return next(arm for arm in self.arms if arm.name == name)

    def budget_of(self, arm: str) -> float | None:
        """The share of an article after which a reading in this arm ends. The practice article has no budget."""
        return None if arm == PRACTICE_ARM else self.budget

    def source(self, name: str) -> Source | None:
        return next((source for source in self.sources if source.name == name), None)

    @property
    def feedback_kinds(self) -> set[Feedback]:
        """The ways in which this study's readers answer sentences, in the practice article too."""
        return {arm.feedback for arm in self.arms} | ({self.practice_feedback} if self.practice_article else set())

    @property
    def primary_measure(self) -> str:
        """The measure that [analysis] declares, unless it needs labels and the study collects none.

        It is then the quiz, or else the first rating after an article, or else the reading time.
        """
        declared = STANDARD.get(self.analysis.primary_measure)
        if not (declared and declared.needs_labels and self.labelling == "none"):
            return self.analysis.primary_measure
        ratings = (rating.name for rating in self.ratings if rating.when == "article" and not rating.is_check)
        return "quiz" if self.quiz else next(ratings, "reading_seconds")

    @property
    def baseline(self) -> str:
        """The arm that the others are compared with: the one declared, or else the control, or else the first."""
        real = [arm for arm in self.arms if not arm.sham] or self.arms
        controls = [arm for arm in real if "control" in (arm.name, arm.model)]
        # Of several controls, prefer the one named "control", and then one with Accept and Reject buttons.
        usual = min(controls, key=lambda arm: (arm.name != "control", arm.feedback != "answer"), default=real[0])
        return self.analysis.baseline or usual.name

    @property
    def has_placeholder_contact(self) -> bool:
        return PLACEHOLDER_CONTACT in self.contact
