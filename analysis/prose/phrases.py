"""Formats numbers and lists for sentences and tables."""

import math
from collections.abc import Iterable


def number(value: float, places: int, sign: str = "") -> str:
    """The value rounded, with a true minus sign; a dash if it is missing. `sign="+"` marks positive values."""
    return "–" if math.isnan(value) else f"{value:{sign}z.{places}f}".replace("-", "−")


def count(n: int, noun: str) -> str:
    """Such as "1 trial" or "1,200 trials"."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listed(items: Iterable[str], separator: str = ", ", last: str = "and") -> str:
    """Such as "a, b and c", or "a; b; and c". There must be at least one item."""
    *most, final = items
    if not most:
        return final
    before_last = "; " if separator == "; " else " "
    return f"{separator.join(most)}{before_last}{last} {final}"


def quoted(*names: str, last: str = "and") -> str:
    """The names as a list in quotation marks. In a sentence, an arm's bare name can pass for a word, as "mine" does."""
    return listed((f"“{name}”" for name in names), last=last)


def as_percent(value: float | None) -> str:
    """Such as "90%" for 0.9, or "none" for None."""
    return "none" if value is None else f"{100 * value:g}%"


def with_interval(value: float, low: float, high: float, places: int, level: float) -> str:
    """Such as "+0.011 (90% interval −0.004 to +0.025)"."""
    value_text, low_text, high_text = (number(each, places, "+") for each in (value, low, high))
    return f"{value_text} ({as_percent(level)} interval {low_text} to {high_text})"
