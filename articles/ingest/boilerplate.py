"""Recognises lines that are not part of an article's story: captions, bylines, links, notices and sub-headings."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from articles.ingest.splitting import ends_a_sentence

_HEADING_WORDS = 14
_HEADING_CHARACTERS = 120
_BOILERPLATE_CHARACTERS = 400

_CREDIT = (
    r"(?:photo(?:graph)?|image|picture|illustration|foto|video|caption|credit)s?"
    r"(?: credits?| sources?| captions?)?"
)
_AGENCY = r"(?:Getty Images|Reuters|REUTERS|AFP|AP Photo|EPA|Shutterstock|Alamy)"
_NAME = r"(?:[A-ZÀ-Þ][\w'’.-]* ){1,3}[A-ZÀ-Þ][\w'’-]+"
_ROLE = r"(?i:correspondent|reporter|editor|writer|staff|contributor)"
_BOILERPLATE = re.compile(
    "|".join(
        [
            # Captions
            rf"^\W*(?i:{_CREDIT}|pictured|source|figure \d+)(?: ?[:|]| by [A-Z]| courtesy )",
            rf"[(\[](?i:{_CREDIT})(?: ?:| by )[^()]*[)\]]\.?$",
            rf"[.!?|] (?i:{_CREDIT}) ?: [^.]{{2,60}}\.?$",
            rf"(?:\. |/){_AGENCY}(?:/[\w ]+)*\)?$|\(AP Photo/",
            # Bylines and dates
            rf"^(?:By|BY|(?:Written|Words|Story) by):? {_NAME}(?:(?:,| and| &) {_NAME})*"
            rf"(?:,? [\w ]{{0,30}}{_ROLE})?(?:\.?$| [|•·–-] )",
            r"^\W*(?:(?:Additional r|R)eporting|Writing|Editing|Edited) by [A-Z]",
            r"\bcontributed (?:reporting\b|to this (?:report|story|article)\W*$)",
            r"^(?:First published|Published|Last updated|Updated|Posted)(?::| on| at)? (?=.*\d)"
            r"(?:[^a-z]|(?<=[A-Z])[a-z]++|\b(?:at|on|[ap]\.?m)\b)+$",
            # Links to elsewhere
            r"^\W*(?i:read (?:more|also|next)|also read|see also|related(?: \w+)?|more(?: on this \w+)?"
            r"|watch|listen|recommended|don['’]t miss|lire aussi|à lire aussi|lesen sie auch|mehr zum thema"
            r"|lee también|leia também|leggi anche) ?(?:[:|»>→…]|[–—-] |\.*$)",
            r"^\W*(?i:read more (?:about|on|at|from|here)|continue reading|click here|follow us on"
            r"|share this (?:article|story)"
            r"|(?:sign up|subscribe) (?:now |here )?(?:to|for) (?:our|the) .*newsletter)\b",
            r"^(?i:advertisement\W*$|©|copyright (?:©|\d{4}))|All rights reserved\.?$",
        ]
    )
)


class Verdict(Enum):
    """Whether a paragraph is part of the story. One that is not still goes into the article's file, as a comment."""

    STORY = auto()
    DOUBTFUL = auto()  # it may be part of the story, so the experimenter is asked to look at it
    NOT_STORY = auto()


def mark_story(paragraphs: Sequence[str]) -> list[tuple[str, Verdict]]:
    """Returns each paragraph of a plain text that has words, with the verdict on it."""
    # A missing full stop suggests a heading only in a text that uses full stops. Thai, for example, does not.
    punctuated = any(map(ends_a_sentence, paragraphs))

    def verdict(paragraph: str) -> Verdict:
        line = without_bullet(paragraph)
        if is_boilerplate(line):
            return Verdict.NOT_STORY
        is_list_item = line != paragraph
        return Verdict.DOUBTFUL if punctuated and is_heading(line) and not is_list_item else Verdict.STORY

    return [(without_bullet(paragraph), verdict(paragraph)) for paragraph in paragraphs if re.search(r"\w", paragraph)]


def without_bullet(line: str) -> str:
    return re.sub("^[-*•] ", "", line)


def is_boilerplate(line: str) -> bool:
    return len(line) <= _BOILERPLATE_CHARACTERS and bool(_BOILERPLATE.search(line))


def is_heading(line: str) -> bool:
    """Returns whether the line is short, and neither a finished sentence nor the lead-in to a quotation."""
    short = len(line) <= _HEADING_CHARACTERS and len(line.split()) <= _HEADING_WORDS
    return short and not ends_a_sentence(line) and not line.endswith((":", ",", ";", "："))
