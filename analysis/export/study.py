"""To be deleted once analysis/statistics/breakdowns.py no longer imports it."""

from surveys.study.design import Design
from surveys.study.questions import Choice, Rating


def with_columns(design: Design) -> tuple[Rating | Choice, ...]:
    return (*design.ratings, *design.choices)
