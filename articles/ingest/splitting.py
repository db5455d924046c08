"""Running text becomes sentences. The sentence is the stimulus, so a bad split is a bad trial."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from sentencex import get_sentence_boundaries  # type: ignore[import-untyped]

from articles.features import DEFAULT_LANGUAGE
from articles.texts import tidy

_QUOTES = "\"'“”„‘’‚«»‹›「」『』"
_UNSPACED = re.compile("[\u3000-\u9fff\uff00-\uffef]")  # Chinese and Japanese
_ENDED = re.compile(rf"[.!?…。！？।؟۔։።][{_QUOTES})\]） ]*$")
# Chinese and Japanese have no spaces, so each character counts as a word. \w lacks the Indic vowel signs.
_LETTER = r"(?:[^\W\d_\u3040-\u9fff]|[\u0900-\u0963\u0970-\u0dff])"
_WORD = re.compile(rf"[\u3040-\u9fff]|{_LETTER}+(?:['-]{_LETTER}+)*")
# Apostrophes inside words are not quotation marks.
_QUOTATION_MARK = re.compile(rf"(?!(?<=\w)['’]\w)[{_QUOTES}()<>•]")
# sentencex ignores case, and would take these for Me. (Maine), No., Sat. and so on.
_NO_ABBREVIATION = re.compile(r"(?<= )(?:me|no|ill|sat|sun|wed|miss|mass|wash|ore|art|may)(?=\. +[A-Z])")
_CLOSING = re.compile(rf"(?:[.!?…)\]）”’」』]|[{_QUOTES}](?!\w)| [»”](?!\w))*")
# Where sentencex cuts and should not, with | for the cut.
_FALSE_END = re.compile(
    r"""^\W*(?:\w|\d\d)\.\|                                  # an initial or a list's number, alone
    | \b(?:M[sxM]?|Mme|Mgr|Cdr|Spc|Atty|Amb|Assoc|Cllr|Ft)\.\|
    | \b(?i:approx|est|ch|ca|pp?|vol|art|fig)\.\|\ [$£€]?\d
    | \b[ap]\.m\.\|\ (?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|[A-Z]{1,3}T|UTC|Eastern|Pacific)\b
    | [?!]["'”’]\|\ (?:[\w.]+\ ){1,3}(?:asked|said|shouted|cried|replied|wrote|added|told)\b
    """,
    re.VERBOSE,
)


def split(text: str, language: str = DEFAULT_LANGUAGE) -> list[str]:
    """All the text's sentences, in order. Only spacing changes."""
    return [sentence for paragraph in paragraphs(text) for sentence in split_paragraph(paragraph, language)]


def split_paragraph(paragraph: str, language: str = DEFAULT_LANGUAGE) -> list[str]:
    cuts = [0]
    for end in _candidate_ends(paragraph, language):
        if end > cuts[-1] and _is_boundary(paragraph, cuts[-1], end):
            cuts.append(end)
    pieces = (paragraph[start:end].strip() for start, end in pairwise([*cuts, len(paragraph)]))
    return [piece for piece in pieces if piece]


def words(sentence: str) -> list[str]:
    return _WORD.findall(sentence.replace("’", "'"))


def ends_a_sentence(line: str) -> bool:
    return bool(_ENDED.search(line[-12:]))


def _candidate_ends(paragraph: str, language: str) -> Iterator[int]:
    # sentencex keeps a quotation whole, however many sentences it has, so it must not see the marks.
    # The same goes for brackets and bullet points.
    masked = _QUOTATION_MARK.sub(" ", paragraph)
    masked = _NO_ABBREVIATION.sub(lambda word: "x" * len(word[0]), masked)
    for sentence in get_sentence_boundaries(language, masked)[:-1]:
        end = sentence["start_index"] + len(sentence["text"].rstrip())
        closing = _CLOSING.match(paragraph, end)
        yield closing.end() if closing else end


def _is_boundary(paragraph: str, start: int, end: int) -> bool:
    sentence, following = paragraph[max(start, end - 60) : end], paragraph[end : end + 60]
    if not (re.search(r"\w", sentence) and re.search(r"\w", following)):
        return False
    if _UNSPACED.search(sentence[-3:]):
        return True
    if not following.startswith(" ") or _starts_small(following):
        return False
    return not _FALSE_END.search(f"{sentence}|{following}")


def _starts_small(text: str) -> bool:
    """Names such as iPhone may open a sentence; other words in small letters may not."""
    word = text.split()[0]
    return word[0].isalpha() and word.islower() and not "\u10d0" <= word[0] <= "\u10ff"  # Georgian has no capitals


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
        runs_on = unfinished and _starts_small(line)
        if previous and not gap:
            runs_on |= unfinished and (len(found[-1]) > 1 or previous[-1] in ",;")
            runs_on |= bool(width) and _is_full(previous, line, width) and not line.startswith(("* ", "• "))
        if runs_on:
            tight = re.search(r"\w(-|--)$", previous[-3:]) or _UNSPACED.match(previous[-1])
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
