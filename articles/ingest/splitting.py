"""Splits a paragraph into sentences. Volunteers answer one sentence at a time, so a bad split spoils a trial.

The sentencex library proposes the boundaries. `_candidate_ends` adds those that it is known to miss, and `_is_boundary`
rejects those that it is known to get wrong.
"""

import re
from collections.abc import Iterator

from sentencex import get_sentence_boundaries

from articles.features import DEFAULT_LANGUAGE

_QUOTES = "\"'“”„‘’‚«»‹›「」『』"
UNSPACED = re.compile("[\u3000-\u9fff\uff00-\uffef]")  # Chinese and Japanese
_EMOJI = "\u2600-\u27bf\u2b00-\u2bff\u200d\ufe0f\U0001f000-\U0001faff\U000e0020-\U000e007f"
_ENDED = re.compile(rf"[.!?…。！？।؟۔։።][{_QUOTES}{_EMOJI})\]） ]*$")
# Chinese and Japanese have no spaces, so each character counts as a word. \w lacks the Indic vowel signs.
_LETTER = r"(?:[^\W\d_\u3040-\u9fff]|[\u0900-\u0963\u0970-\u0dff])"
_WORD = re.compile(rf"[\u3040-\u9fff]|{_LETTER}+(?:['-]{_LETTER}+)*")
# Apostrophes inside words are not quotation marks.
_QUOTATION_MARK = re.compile(rf"(?!(?<=\w)['’]\w)[{_QUOTES}{_EMOJI}()<>•]")
# sentencex ignores case, and would take these for Me. (Maine), No., Sat. and so on.
_NO_ABBREVIATION = re.compile(r"(?<= )(?:me|no|ill|sat|sun|wed|miss|mass|wash|ore|art|may)(?=\. +[A-Z])")
_CLOSING = re.compile(rf"(?:[.!?…)\]）”’」』]|[{_QUOTES}](?!\w)| [»”](?!\w)| ?[{_EMOJI}])*")
# sentencex takes every lone capital for an initial. After these words, the letter is a label, as in "plan B."
_LABELLED = (
    "annex|appendix|block|building|category|class|clause|concourse|deck|division|exhibit|factor|figure"
    "|form|gate|gen|generation|grade|group[eo]?|grupp[eo]|hall|hepatitis|influenza|item|league|letter|level|line|list"
    "|lot|model|option|part|phase|pier|plan|platform|point|pool|room|route|row|schedule|section|sector|series?|side"
    "|site|size|stage|strep|table|team|terminal|tier|tower|type|unit|variant|version|vitamin[ae]?s?|ward|wing|zone"
)
_LONE_CAPITAL = re.compile(
    rf"\b(?P<before>\w++) (?P<letter>[A-Z])\.(?=[{_QUOTES})]* [{_QUOTES}(]*(?![A-Z]\.)(?P<after>[A-Z]\w*))"
)
# Places where sentencex splits and should not. The text is matched with a | inserted at the proposed boundary.
_FALSE_END = re.compile(
    r"""^\W*(?:\w|\d\d)\.\|                                  # an initial or a list's number, alone
    | \b(?:M[sxM]?|Mme|Mgr|Cdr|Spc|Atty|Amb|Assoc|Cllr|Ft)\.\|
    | (?<!\w)(?:و?[\u05d0-\u05ea\u0621-\u064a]|डॉ|प्रो)\.\|     # a title or an initial, in scripts with no capitals
    | \b(?i:approx|est|ch|ca|pp?|vol|art|fig)\.\|\ [$£€]?\d
    | \b[ap]\.m\.\|\ (?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|[A-Z]{1,3}T|UTC|Eastern|Pacific)\b
    | [?!]["'”’]\|\ (?:[\w.]+\ ){1,3}(?:asked|said|shouted|cried|replied|wrote|added|told)\b
    """,
    re.VERBOSE,
)


def split_paragraph(paragraph: str, language: str = DEFAULT_LANGUAGE) -> Iterator[str]:
    start = 0
    for end in sorted(_candidate_ends(paragraph, language)):
        if end > start and _is_boundary(paragraph, start, end):
            yield paragraph[start:end].strip()
            start = end
    yield paragraph[start:].strip()


def words(sentence: str) -> list[str]:
    return _WORD.findall(sentence.replace("’", "'"))


def letters(text: str) -> str:
    """Returns only the letters and digits, in lower case, to compare texts whose punctuation and spacing differ."""
    return re.sub(r"\W", "", text).casefold()


def ends_a_sentence(line: str) -> bool:
    return bool(_ENDED.search(line[-40:]))


def _candidate_ends(paragraph: str, language: str) -> Iterator[int]:
    """Yields the offsets at which a sentence may end, after any closing quotation marks and brackets."""
    # sentencex keeps a quotation whole, however many sentences it has, so it must not see the marks.
    # The same goes for brackets and bullet points.
    masked = _QUOTATION_MARK.sub(" ", paragraph)
    masked = _NO_ABBREVIATION.sub(lambda word: "x" * len(word[0]), masked)
    found = get_sentence_boundaries(language, masked)[:-1]
    ends = [sentence["start_index"] + len(sentence["text"].rstrip()) for sentence in found]
    for end in (*ends, *_ends_at_a_letter(paragraph)):
        closing = _CLOSING.match(paragraph, end)
        yield closing.end() if closing else end


def _ends_at_a_letter(paragraph: str) -> Iterator[int]:
    """Yields the ends of sentences whose last word is one capital letter, which sentencex takes for an initial.

    Examples are "plan B.", "from A to B." and "so did I.". The letter is also not an initial if the next word occurs in
    lower case elsewhere in the paragraph, because that word is then no surname.
    """
    vocabulary = set(words(paragraph))
    for lone in _LONE_CAPITAL.finditer(paragraph):
        before = lone["before"]
        in_series = re.search(r" [A-Z],? $", paragraph[max(0, lone.start() - 4) : lone.start()])
        is_no_initial = in_series or lone["letter"] == "I" or lone["after"].lower() in vocabulary
        if re.fullmatch(_LABELLED, before.lower()) or (before.islower() and is_no_initial):
            yield lone.end()


def _is_boundary(paragraph: str, start: int, end: int) -> bool:
    """Returns whether the sentence that begins at `start` really ends at the candidate `end`."""
    sentence, following = paragraph[max(start, end - 60) : end], paragraph[end : end + 60]
    if not (re.search(r"\w", sentence) and re.search(r"\w", following)):
        return False
    if UNSPACED.search(sentence[-3:]):
        return True
    if not following.startswith(" ") or starts_lowercase(following):
        return False
    return not _FALSE_END.search(f"{sentence}|{following}")


def starts_lowercase(text: str) -> bool:
    """Returns whether the first word is all in lower case, and so cannot start a sentence, as "iPhone" can."""
    word = text.split()[0]
    return word[0].isalpha() and word.islower() and not "\u10d0" <= word[0] <= "\u10ff"  # Georgian has no capitals
