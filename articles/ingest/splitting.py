"""Splits a paragraph into sentences. Volunteers answer one sentence at a time, so a bad split spoils a trial.

The sentencex library proposes the boundaries. `_candidate_ends` adds those that it is known to miss, and `_is_boundary`
rejects those that it is known to get wrong.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from sentencex import get_sentence_boundaries

from articles.features import DEFAULT_LANGUAGE

_CONTEXT = 60  # the characters on each side of a candidate that are looked at
_TITLE_LETTERS = 5  # the most in an abbreviated title that is recognised only by the lone name after it
_FIRST_NAMES = {"may", "will"}  # these are English stop words too
_QUOTES = "\"'“”„‘’‚«»‹›「」『』"
UNSPACED = re.compile("[\u3000-\u9fff\uff00-\uffef]")  # Chinese and Japanese
_EMOJI = "\u2600-\u27bf\u2b00-\u2bff\u200d\ufe0f\U0001f000-\U0001faff\U000e0020-\U000e007f"
_ENDED = re.compile(rf"[.!?…。！？।؟۔։።။][{_QUOTES}{_EMOJI})\]） ]*$")
# Chinese and Japanese have no spaces, so each character counts as a word. \w lacks the Indic vowel signs.
_LETTER = r"(?:[^\W\d_\u3040-\u9fff]|[\u0900-\u0963\u0970-\u0dff])"
_WORD = re.compile(rf"[\u3040-\u9fff]|{_LETTER}+(?:['-]{_LETTER}+)*")
# Apostrophes inside words are not quotation marks.
_QUOTATION_MARK = re.compile(rf"(?!(?<=\w)['’]\w)[{_QUOTES}{_EMOJI}()<>•]")
# The word before a full stop and a capital, as in "May. Tickets".
_BEFORE_A_CAPITAL = re.compile(r"(?<= )[^\W\d_]+(?=\. +[A-ZÀ-Þ])")
# Of the abbreviations that sentencex knows, only titles and the like lead on to a name. These lead on to a number, or
# to nothing, so before a capital they end the sentence.
_NEVER_BEFORE_A_NAME = re.compile(
    "jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec|mon|tues?|wed|thu(?:rs?)?|fri|sat|sun|no|art|fig|al|me"
    "|ala|ariz|ark|calif|colo|conn|fla|ga|ill|kan|ky|mass|mich|minn|miss|neb|nev|okla|ore|pa|tenn|va|vt|wash|wis|wyo",
    re.IGNORECASE,
)
# English writes its titles with a capital, so these are its only abbreviations in lower case that lead on to a name.
_ENGLISH_CONNECTIVES = ("v", "vs", "cf", "viz", "eg", "ie", "esp", "incl", "feat", "ft", "approx", "est", "c", "ca")
# Abbreviated titles that sentencex lacks: a few by name, and any word with no vowel that does not end a name itself.
_TITLE = re.compile(
    "MM?|Mme|Mlle|Ald|Amb|Assoc|Atty|Avv|Cdre|Comdr|Commr|Coun|Dep|Dir|Engr|Ing|Mag|Preb|Pres|Secy?|Treas|Ven"
    "|(?!(?:Ltd|Plc|Blvd|Rd|St|Jn?r|Sn?r)$)[B-DF-HJ-NP-TV-Z][b-df-hj-np-tv-xz]+"
)
# Languages that write an ordinal number with a full stop, and the words that show a number to be one.
_BEFORE_AN_ORDINAL = {
    "de": r"(?:d(?:e[mnrs]|ie|as)|[aiz]u?m|zur|vom|beim|[ai]ns|(?:[mdsk]?ein|ihr|unser|eur|jed|dies)(?:e[mnrs]?)?)"
    r"(?: (?-i:[a-zäöüß]+en?))?"  # an article or a possessive, and perhaps an adjective
    r"|\d+\.(?:,| und| bis| oder)"  # another ordinal
    r"|(?-i:[A-Z]\w+[^aius]s)"  # a name's possessive, as in "Beethovens 9. Sinfonie"
    r"|anfang|mitte|ende|seit|ab|als",
    "da": "de[nt]",
    "hu": "az?",
    "nb": "de[nt]",
    "no": "de[nt]",
    "tr": r"\S+",
}
_REPORTING_VERBS = (
    "asked|said|says|asks|shouted|cried|replied|wrote|added|told|exclaimed|yelled|screamed|whispered|wondered"
    "|demanded|answered|called|joked|tweeted|muttered|insisted"
)
# What follows a closed quotation to say who spoke, in Chinese, Japanese and Korean. A verb before a colon introduces
# the next quotation instead.
_SPEAKER_TAG = re.compile(
    r"""[^。！？：:“「"]{0,30}
      (?: [说說问問喊叫答称稱]道? | (?<![知街味轨軌通渠隧])道 | 告[诉訴]\w{1,4}
        | 表示 | 解[释釋] | [补補]充 | [强強][调調] | 指出 | 介[绍紹] ) [着著]? [。，,]
    | と(?!ころ|ても|にかく|もかく|きどき) | って
    | [^。！？「]{0,30}(?:言った|話した|語った|述べた|答えた|尋ねた|聞いた|叫んだ)。
    | \ ?(?:하고|하며|이?라고|이?라며)
    """,
    re.VERBOSE,
)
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
    rf"""^\W*(?:\w|\d\d)\.\|                                 # an initial or a list's number, alone
    | (?<!\w)(?:و?[\u05d0-\u05ea\u0621-\u064a]|डॉ|प्रो)\.\|     # a title or an initial, in scripts with no capitals
    | \b(?i:approx|est|ch|ca|pp?|vol|art|fig)\.\|\ [$£€]?\d
    | \b[ap]\.m\.\|\ (?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|[A-Z]{{1,3}}T|UTC|Eastern|Pacific)\b
    | [?!]["'”’]\|\ (?:[\w.]+\ ){{1,3}}(?:{_REPORTING_VERBS})\b
    | 》\|                                                   # the end of a Chinese book title
    """,
    re.VERBOSE,
)


def split_paragraph(paragraph: str, language: str = DEFAULT_LANGUAGE) -> Iterator[str]:
    start = 0
    for end, next_end in pairwise([*sorted(set(_candidate_ends(paragraph, language))), len(paragraph)]):
        sentence, following = paragraph[max(start, end - _CONTEXT) : end], paragraph[end : end + _CONTEXT]
        if _is_boundary(sentence, following, paragraph[end:next_end], language):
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
    masked = _BEFORE_A_CAPITAL.sub(lambda word: _hide_if_no_title(word[0], language), masked)
    found = get_sentence_boundaries(language, masked)[:-1]
    ends = [sentence["start_index"] + len(sentence["text"].rstrip()) for sentence in found]
    for end in (*ends, *_ends_at_a_letter(paragraph)):
        yield _after_closing_marks(paragraph, end)


def _hide_if_no_title(word: str, language: str) -> str:
    """Returns as many x's as the word has letters if it cannot lead on to a name, or else the word itself.

    sentencex ignores case and context, and would take "May.", "no." and "fig." for abbreviations wherever they stand.
    """
    is_english_word = language == "en" and word.islower() and word not in _ENGLISH_CONNECTIVES
    return "x" * len(word) if is_english_word or _NEVER_BEFORE_A_NAME.fullmatch(word) else word


def _after_closing_marks(paragraph: str, end: int) -> int:
    """Returns `end`, moved past any quotation marks and brackets that close there."""
    # Without spaces, only the count of the marks before it tells whether a straight quotation mark opens or closes.
    mark = paragraph[end : end + 1]
    if mark in ('"', "'", "＂") and UNSPACED.match(paragraph[end - 1]):
        return end + paragraph.count(mark, 0, end) % 2
    closing = _CLOSING.match(paragraph, end)
    return closing.end() if closing else end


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


def _is_boundary(sentence: str, following: str, up_to_next: str, language: str) -> bool:
    """Returns whether `sentence` really ends where `following` begins.

    Both are cut to a few words. `up_to_next` is the text from there to the next candidate.
    """
    if not (re.search(r"\w", sentence) and re.search(r"\w", following)):
        return False
    if _FALSE_END.search(f"{sentence}|{following}") or _awaits_its_speaker(sentence, following):
        return False
    if UNSPACED.search(sentence[-3:]):
        return True
    if not following.startswith(" ") or starts_lowercase(following):
        return False
    is_doubtful = _cuts_a_name(sentence, up_to_next, language) or _ends_in_an_ordinal(sentence, language)
    # A word such as "The" or "She" is neither a name nor a thing that is counted, so it starts a new sentence.
    return not is_doubtful or _starts_with_a_stop_word(following, language)


def _awaits_its_speaker(sentence: str, following: str) -> bool:
    """Returns whether the sentence is a quotation that no colon introduces, and `following` says who spoke."""
    is_introduced = re.search(f"[:：][{_QUOTES}]", sentence)
    return bool(sentence[-1] in _QUOTES and not is_introduced and _SPEAKER_TAG.match(following))


def _cuts_a_name(sentence: str, up_to_next: str, language: str) -> bool:
    """Returns whether the sentence's last word seems to be an abbreviated title, and the next word a name.

    It does if it is a known title or has no vowel, or if the boundary would leave a fragment on either side.
    """
    last = re.search(r"([^\W\d_]+)\.$", sentence)
    if not (last and last[1][0].isupper() and up_to_next.lstrip()[:1].isupper()):
        return False
    if _TITLE.fullmatch(last[1]) or _is_fragment(sentence, language):
        return True
    is_next_a_title = _TITLE.fullmatch(up_to_next.strip(" ."))
    return len(last[1]) <= _TITLE_LETTERS and _is_fragment(up_to_next, language) and not is_next_a_title


def _is_fragment(text: str, language: str) -> bool:
    """Returns whether the text is only single words with full stops. A stop word, such as "Yes.", is a sentence."""
    return all(word.endswith(".") for word in text.split()) and not _starts_with_a_stop_word(text, language)


def _ends_in_an_ordinal(sentence: str, language: str) -> bool:
    """Returns whether the sentence ends in an ordinal number, as does "aus dem 14." before "Jahrhundert"."""
    before = _BEFORE_AN_ORDINAL.get(language)
    return bool(before and re.search(rf"(?<!\w)(?:{before}) \d{{1,3}}\.$", sentence, re.IGNORECASE))


def _starts_with_a_stop_word(text: str, language: str) -> bool:
    first = "".join(words(text)[:1]).lower()
    return first in stop_words(language) and first not in _FIRST_NAMES


@cache
def stop_words(language: str) -> frozenset[str]:
    """Returns sumy's stop words for the language, which are none if sumy lacks it."""
    from sumy.utils import get_stop_words  # slow to import, and most texts never need it

    try:
        return frozenset(get_stop_words(language))
    except LookupError:
        return frozenset()


def starts_lowercase(text: str) -> bool:
    """Returns whether the first word is all in lower case, and so cannot start a sentence, as "iPhone" can."""
    word = text.split()[0]
    return word[0].isalpha() and word.islower() and not "\u10d0" <= word[0] <= "\u10ff"  # Georgian has no capitals
