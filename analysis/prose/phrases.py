"""Numbers and lists as they are written."""

import math
from collections.abc import Iterable


def number(value: float, places: int, sign: str = "") -> str:
    return "–" if math.isnan(value) else f"{value:{sign}z.{places}f}".replace("-", "−")


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listed(items: Iterable[str], separator: str = ", ", last: str = "and") -> str:
    *most, final = items
    return f"{separator.join(most)}{';' if separator == '; ' else ''} {last} {final}" if most else final


def as_percent(value: float | None) -> str:
    return "none" if value is None else f"{100 * value:g}%"
