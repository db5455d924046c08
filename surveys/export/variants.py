"""Telling apart the arms and questions that were edited in mid-study but kept their names."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from surveys.study.questions import ScaleQuestion
from surveys.study.version import Study
from surveys.study.wording import fill

Part = Literal["arm", "question", "quiz"]
# By study version, kind of part, and the part's name. A quiz's name is its article's id.
Variants = dict[tuple[str, Part, str], int]


def number_variants(studies: Iterable[Study]) -> Variants:
    """Number each part's distinct definitions from 1, in the order in which these versions brought them in."""
    seen: dict[tuple[Part, str], list[object]] = defaultdict(list)
    numbers: Variants = {}
    for study in studies:
        for part, name, definition in _definitions(study):
            if definition not in (known := seen[part, name]):
                known.append(definition)
            numbers[study.version, part, name] = known.index(definition) + 1
    return numbers


def _definitions(study: Study) -> Iterator[tuple[Part, str, object]]:
    """Each part of the study, with everything whose change would alter what its data mean."""
    design = study.design
    for arm in design.arms:
        model = study.digests_of(arm), study.redacted_settings.get(arm.name)
        yield "arm", arm.name, (arm, model, design.encoder, design.budget, design.labelling)
    for question in design.questions:
        if question.column:
            # How little may be read before an attention check does not change what its answer means.
            keys = question.model_dump(exclude={"min_read"} if question.right_answer else None)
            hint = fill(design.wording.scale, {"start": question.start}) if isinstance(question, ScaleQuestion) else ""
            yield "question", question.column, (keys, hint)
    for article in {quiz.article for quiz in design.quiz}:
        yield "quiz", article, [quiz for quiz in design.quiz if quiz.article == article]
