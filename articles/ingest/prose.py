"""Splits plain text into paragraphs, whether it has one paragraph on each line or is hard-wrapped."""

import re
from collections.abc import Sequence
from itertools import pairwise

from articles.features import DEFAULT_LANGUAGE
from articles.ingest.splitting import UNSPACED, ends_a_sentence, split_paragraph, starts_lowercase
from articles.texts import tidy


def split(text: str, language: str = DEFAULT_LANGUAGE) -> list[str]:
    """Returns all the text's sentences, in order. Only their spacing is changed."""
    return [sentence for paragraph in paragraphs(text) for sentence in split_paragraph(paragraph, language)]


def paragraphs(text: str) -> list[str]:
    """Returns one string for each paragraph, with hard-wrapped lines joined."""
    lines = [tidy(line) for line in text.splitlines()]
    width = _wrap_width(lines)
    found: list[list[str]] = []
    previous, after_blank_line = "", False
    for line in lines:
        if not line:
            after_blank_line = True
            continue
        unfinished = bool(previous) and not ends_a_sentence(previous)
        continues_paragraph = unfinished and starts_lowercase(line)
        if previous and not after_blank_line:
            continues_paragraph |= unfinished and (len(found[-1]) > 1 or previous[-1] in ",;")
            continues_paragraph |= bool(width) and _is_full(previous, line, width) and not line.startswith(("* ", "• "))
        if continues_paragraph:
            # No space is added after a hyphen, or in a script that has no spaces.
            tight = re.search(r"\w(-|--)$", previous[-3:]) or UNSPACED.match(previous[-1])
            found[-1].append(line if tight else f" {line}")
        else:
            found.append([line])
        previous, after_blank_line = line, False
    return ["".join(parts) for parts in found]


def _wrap_width(lines: Sequence[str]) -> int:
    """Returns the width at which the text is hard-wrapped, or 0 if it is not.

    A text is taken to be wrapped if most of its full lines stop in the middle of a sentence.
    """
    pairs = [(line, following) for line, following in pairwise(lines) if line and following]
    if not pairs:
        return 0
    width = sorted(len(line) for line, _ in pairs)[len(pairs) * 3 // 4]
    broken = [not ends_a_sentence(line) for line, following in pairs if _is_full(line, following, width)]
    # In a text with blank lines and no wrapping, the only pairs may be a headline and a byline. So the width
    # must also be near that of the text's typical line.
    line_lengths = sorted(map(len, filter(None, lines)))
    typical = line_lengths[len(line_lengths) * 3 // 4]
    return width if sum(broken) > len(broken) / 2 and typical < 1.5 * width else 0


def _is_full(line: str, following: str, width: int) -> bool:
    """Returns whether the next line's first word would hardly have fitted on `line`.

    The margin is generous, because text that was wrapped in a proportional font has lines of uneven length.
    """
    return len(line) + 1 + len(following.split()[0]) > 0.8 * width
