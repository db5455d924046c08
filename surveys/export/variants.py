"""Telling apart the arms and questions that were edited in mid-study but kept their names."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from surveys.study.version import Study
from surveys.study.wording import fill

Part = Literal["arm", "question", "quiz"]
Variants = dict[tuple[str, Part, str], int]


def number_variants(studies: Iterable[Study]) -> Variants:
    """(version, part, name) -> 1 for the first definition, 2 for the next... A quiz goes by its article."""
    seen: dict[tuple[Part, str], list[object]] = defaultdict(list)
    numbers: Variants = {}
    for study in studies:
        for part, name, definition in _definitions(study):
            if definition not in (known := seen[part, name]):
                known.append(definition)
            numbers[study.version, part, name] = known.index(definition) + 1
    return numbers


def _definitions(study: Study) -> Iterator[tuple[Part, str, object]]:
    design = study.design
    for arm in design.arms:
        digests = [study.plugins.get(name) for name in (arm.model, *arm.files)]
        yield "arm", arm.name, (arm, digests, design.encoder, design.budget, design.labelling)
    for rating in design.ratings:
        # How little may be read before an attention check does not change what its answer means.
        asked = rating.model_dump(exclude={"min_read"} if rating.is_check else None)
        yield "question", rating.name, (asked, fill(design.wording.scale, {"start": rating.start}))
    yield from (("question", choice.name, choice) for choice in design.choices)
    for article in {quiz.article for quiz in design.quiz}:
        yield "quiz", article, [quiz for quiz in design.quiz if quiz.article == article]
