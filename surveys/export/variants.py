"""Telling apart the arms and questions that were edited in mid-study but kept their names."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from surveys.study.version import Study


def number_variants(studies: Iterable[Study]) -> dict[tuple[str, str, str], int]:
    """(version, "arm" or "question", name) -> 1 for the first definition under that name, 2 for the next..."""
    seen: dict[tuple[str, str], list[object]] = defaultdict(list)
    numbers = {}
    for study in studies:
        for kind, name, definition in _definitions(study):
            if definition not in (known := seen[kind, name]):
                known.append(definition)
            numbers[study.version, kind, name] = known.index(definition) + 1
    return numbers


def _definitions(study: Study) -> Iterator[tuple[str, str, object]]:
    design = study.design
    for arm in design.arms:
        yield "arm", arm.name, (arm.model, arm.parameters, study.plugins.get(arm.model), design.encoder)
    yield from (("question", rating.name, (rating, design.wording.scale)) for rating in design.ratings)
    yield from (("question", choice.name, choice) for choice in design.choices)
