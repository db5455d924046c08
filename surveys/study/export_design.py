"""What the export's writer and its reader must both do with a study's design."""

import json
from typing import Any

from hare_core import ModelName
from surveys.study.columns import STANDARD_NAMES
from surveys.study.design import Arm, Design
from surveys.study.secrets import without_credentials


def reading_gives_labels(design: Design, arm: str) -> bool:
    """Whether the answers given while reading in this arm are the labels that the measures use."""
    if design.labelling == "none":
        return design.arm(arm).feedback == "answer"  # moving on or lingering is not a label
    return design.labelling == "unread"


def has_final_labels(design: Design, status: str) -> bool:
    """Whether a trial with this status has the labels that the measures need.

    Without labelling, only those who read everything would have them, and they are no fair sample of an arm.
    """
    return status == "complete" and design.labelling != "none"


def new_question_names(design: Design) -> dict[str, str]:
    """The name in an export of each question whose own name is that of a standard column or measure.

    This happens when the column was added after the study was written. The question becomes NAME_question.
    """
    in_use = {question.name.lower() for question in design.named_questions}
    new_names = {}
    for question in design.named_questions:
        if question.column and question.name.lower() in STANDARD_NAMES:
            name = f"{question.name}_question"
            while name.lower() in in_use:
                name += "_"
            new_names[question.name] = name
    return new_names


def with_questions_renamed(design: Design) -> Design:
    """The design with its `new_question_names`, also where one of those questions is the primary measure."""
    if not (new_names := new_question_names(design)):
        return design
    keys: dict[str, Any] = design.model_dump()
    for section, _ in design.question_lists():
        for question in keys[section]:
            if question.get("name") in new_names:
                question["name"] = new_names[question["name"]]
    primary = design.analysis.primary_measure
    keys["analysis"]["primary_measure"] = new_names.get(primary, primary)
    return Design.model_validate(keys)


def with_credentials_removed(design: Design) -> Design:
    """The design, less the parameters of its plug-ins that look like credentials."""

    def cleaned(arm: Arm) -> Arm:
        if not ModelName.parse(arm.model).is_plugin:
            return arm
        return arm.model_copy(update={"parameters": without_credentials(arm.parameters)})

    return design.model_copy(update={"arms": tuple(map(cleaned, design.arms))})


def parameters_cell(arm: Arm) -> str:
    return json.dumps(arm.parameters, sort_keys=True)
