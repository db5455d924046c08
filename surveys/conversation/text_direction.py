"""Which way a text runs. Its first letter does not tell: an Arabic sentence can open with "NASA"."""

import re
from collections import Counter
from unicodedata import bidirectional

# ISO 639 codes of languages that are usually written from right to left.
RIGHT_TO_LEFT = frozenset(
    {"ar", "ara", "ckb", "dv", "fa", "fas", "he", "heb", "ps", "sd", "syr", "ug", "ur", "urd", "yi"}
)
# The blocks of Unicode that hold right-to-left characters. Looking for one is much quicker than classifying a text.
_RIGHT_TO_LEFT_BLOCKS = re.compile(
    "[\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufeff\U00010800-\U00010fff\U0001e800-\U0001efff]"
)
LEFT_TO_RIGHT_MARK = "\u200e"
# Groups of digits with spaces, hyphens or brackets between them, as in a phone number.
_GROUPED_NUMBER = re.compile(r"(?<![\w+(\u200e])[+(]{0,2}\d+(?:[ \xa0()-]{1,2}\d+)+")


def runs_right_to_left(text: str, language: str) -> bool:
    """Whether to lay the text out from right to left, in a study whose language has this code.

    In a right-to-left study, one right-to-left letter is enough. In any other, most of the letters must be.

    >>> runs_right_to_left("NASA في", "ar"), runs_right_to_left("Say שלום now", "en")
    (True, False)
    """
    if not _RIGHT_TO_LEFT_BLOCKS.search(text):
        return False
    letters = Counter(map(bidirectional, text))
    return letters["R"] + letters["AL"] > (0 if language in RIGHT_TO_LEFT else letters["L"])


def with_numbers_left_to_right(text: str, language: str) -> str:
    """The text with an invisible mark before each phone number, whose groups right-to-left text would reverse."""
    if not _RIGHT_TO_LEFT_BLOCKS.search(text):
        return text
    return "\n".join(
        _GROUPED_NUMBER.sub(rf"{LEFT_TO_RIGHT_MARK}\g<0>", line) if runs_right_to_left(line, language) else line
        for line in text.split("\n")
    )
