"""Running text becomes paragraphs, however it was wrapped."""

import re
from collections.abc import Sequence
from itertools import pairwise

from articles.features import DEFAULT_LANGUAGE
from articles.ingest.splitting import UNSPACED, ends_a_sentence, split_paragraph, starts_small
from articles.texts import tidy


def split(text: str, language: str = DEFAULT_LANGUAGE) -> list[str]:
    """All the text's sentences, in order. Only spacing changes."""
    return [sentence for paragraph in paragraphs(text) for sentence in split_paragraph(paragraph, language)]


def paragraphs(text: str) -> list[str]:
    """One string a paragraph, whether the text has one to a line or is hard-wrapped."""
    lines = [tidy(line) for line in text.splitlines()]
    width = _wrap_width(lines)
    found: list[list[str]] = []
    previous, gap = "", False
    for line in lines:
        if not line:
            gap = True
            continue
        unfinished = bool(previous) and not ends_a_sentence(previous)
        runs_on = unfinished and starts_small(line)
        if previous and not gap:
            runs_on |= unfinished and (len(found[-1]) > 1 or previous[-1] in ",;")
            runs_on |= bool(width) and _is_full(previous, line, width) and not line.startswith(("* ", "• "))
        if runs_on:
            tight = re.search(r"\w(-|--)$", previous[-3:]) or UNSPACED.match(previous[-1])
            found[-1].append(line if tight else f" {line}")
        else:
            found.append([line])
        previous, gap = line, False
    return ["".join(parts) for parts in found]


def _wrap_width(lines: Sequence[str]) -> int:
    """0 unless the text is hard-wrapped, which shows in its longest lines stopping in mid-sentence."""
    pairs = [(line, following) for line, following in pairwise(lines) if line and following]
    if not pairs:
        return 0
    width = sorted(len(line) for line, _ in pairs)[len(pairs) * 3 // 4]
    broken = [not ends_a_sentence(line) for line, following in pairs if _is_full(line, following, width)]
    # In a text with blank lines and no wrapping, the only pairs may be a headline and a byline.
    longest = sorted(map(len, filter(None, lines)))
    typical = longest[len(longest) * 3 // 4]
    return width if sum(broken) > len(broken) / 2 and typical < 1.5 * width else 0


def _is_full(line: str, following: str, width: int) -> bool:
    """Whether the next word would hardly have fitted. Proportional fonts make the edge ragged."""
    return len(line) + 1 + len(following.split()[0]) > 0.8 * width
