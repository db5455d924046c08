"""The passages of the instructions and the debrief that depend on the study's design.

Each is the value of a blank, such as {how_to_answer}, and is put together from keys of the wording. So the default
texts describe the study that is running, and an experimenter's own text can use the same blanks.
"""

from collections.abc import Callable

from surveys.study.design import Design
from surveys.study.wording import Wording


def _how_to_answer(design: Design, words: Wording) -> str:
    """The buttons under a sentence. With several kinds of feedback it explains the one with the most buttons."""
    texts = {
        "answer": words.instructions_answer,
        "reject_only": words.instructions_reject_only,
        "dwell": words.instructions_dwell,
    }
    return next(text for feedback, text in texts.items() if feedback in design.feedback_kinds)


def _afterwards(design: Design, words: Wording) -> str:
    """What follows each reading. It ends with a blank line, unless nothing does."""
    has_questions = any(question.when == "article" for question in design.questions)
    questions = words.instructions_questions if has_questions else ""
    labelling = words.instructions_labelling if design.labelling != "none" else ""
    text = " ".join(filter(None, (questions, labelling)))
    return text and f"{text}\n\n"


def _method(design: Design, words: Wording) -> str:
    """How it was decided which sentences a person saw."""
    if len(design.arms) == 1:
        text = words.debrief_one_method
    else:
        text = words.debrief_between if design.assignment == "between" else words.debrief_within
    return f"{text} {words.debrief_sham}" if any(arm.sham for arm in design.arms) else text


def _purpose(design: Design, words: Wording) -> str:
    """What the person's answers are used for."""
    return {"unread": words.debrief_unread, "all": words.debrief_all, "none": words.debrief_none}[design.labelling]


PASSAGES: dict[str, Callable[[Design, Wording], str]] = {
    "how_to_answer": _how_to_answer,
    "afterwards": _afterwards,
    "method": _method,
    "purpose": _purpose,
}
