"""Whether a source's `id_pattern` can match an id at all, and how short that id can be.

`hare check` uses this to catch a pattern that would refuse every volunteer, such as one for an email address. `re` has
no public way to ask, so the pattern is split into tokens here and their lengths are added up.
"""

import math
import re
import string
from collections.abc import Iterator

ID_CHARACTERS = string.ascii_letters + string.digits + "_-"

_TOKEN = re.compile(
    r"""
      (?P<character>  \[\^?\]?(?:\\.|[^]\\])*\] | \\[dDsSwWafnrtv\W_] | \\x\w\w | [^\\()|*+?{^$] )
    | (?P<no_length>  [$^] | \\[AZbB] | \(\?[aimsu]+\) )
    | (?P<repeat>     (?: [*+?] | \{(?=[\d,])(?P<at_least>\d*),?\d*\} ) [?+]? )
    | (?P<lookaround> \(\?<?[=!] )
    | (?P<group>      \( (?: \?[aimsu-]*: | \?P<\w+> | \?> | (?!\?) ) )
    | (?P<group_end>  \) )
    | (?P<or>         \| )
    | (?P<unknown>    . )
    """,
    re.VERBOSE | re.DOTALL,
)


def shortest_id(pattern: re.Pattern[str]) -> float:
    r"""A lower bound on the length of a match made of ID_CHARACTERS; infinite if there is none.

    It is 0 for a pattern with rare syntax, such as a backreference, so a pattern that works is never refused.

    >>> shortest_id(re.compile(r"[0-9a-f]{24}|s\d{7,}")), shortest_id(re.compile(r"\S+@\S+"))
    (8, inf)
    """
    tokens = list(_TOKEN.finditer(pattern.pattern))
    return 0 if any(token["unknown"] for token in tokens) else _shortest_in_group(iter(tokens))


def _shortest_in_group(tokens: Iterator[re.Match[str]]) -> float:
    """Consume the tokens up to the end of the current group, and return the length of its shortest alternative."""
    alternatives: list[list[float]] = [[]]  # for each, the shortest length of each of its parts
    for token in tokens:
        parts = alternatives[-1]
        match token.lastgroup:
            case "character":
                parts.append(1 if re.search(token[0], ID_CHARACTERS) else math.inf)
            case "repeat":
                times = 1 if token[0].startswith("+") else int(token["at_least"] or 0)
                parts[-1] = times * parts[-1] if times else 0
            case "lookaround":
                _shortest_in_group(tokens)  # skips its contents, which add no length
                parts.append(0)
            case "group":
                parts.append(_shortest_in_group(tokens))
            case "group_end":
                break
            case "or":
                alternatives.append([])
    return min(sum(parts) for parts in alternatives)
