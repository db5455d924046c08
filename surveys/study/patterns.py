"""Whether a source's `id_pattern` can match an id at all, and how short that id can be."""

import math
import re
import string
from re import _compiler, _parser  # type: ignore[attr-defined]  # `re` has no public way into a pattern
from typing import Any

ID_CHARACTERS = string.ascii_letters + string.digits + "_-"


def shortest_id(pattern: re.Pattern[str]) -> float:
    r"""A lower bound on the length of a match made of ID_CHARACTERS; infinite if there is none.

    >>> shortest_id(re.compile(r"[0-9a-f]{24}|s\d{7,}")), shortest_id(re.compile(r"\S+@\S+"))
    (8, inf)
    """
    return _shortest(_parser.parse(pattern.pattern))


def _shortest(parts: Any) -> float:
    total: float = 0
    for kind, value in parts:
        match kind.name:
            case "BRANCH":
                total += min(map(_shortest, value[1]))
            case "SUBPATTERN":
                total += _shortest(value[3])
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                total += value[0] and value[0] * _shortest(value[2])
            case "LITERAL" | "NOT_LITERAL" | "IN" | "ANY":
                one = _compiler.compile(_parser.SubPattern(parts.state, [(kind, value)]))
                total += 1 if one.search(ID_CHARACTERS) else math.inf
    return total
