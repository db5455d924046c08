"""Recognises lines that are not part of an article's story: captions, bylines, links, notices and sub-headings."""

import re
from collections.abc import Sequence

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


def mark_story(paragraphs: Sequence[str]) -> list[tuple[str, bool]]:
    """Returns each paragraph that has words, with True if it is part of the story and False if it is not."""
    # A missing full stop suggests a heading only in a text that uses full stops. Thai, for example, does not.
    punctuated = any(map(ends_a_sentence, paragraphs))
    lines = [without_bullet(paragraph) for paragraph in paragraphs if re.search(r"\w", paragraph)]
    return [(line, not (is_boilerplate(line) or (punctuated and is_heading(line)))) for line in lines]


def without_bullet(line: str) -> str:
    return re.sub("^[-*•] ", "", line)


def is_boilerplate(line: str) -> bool:
    return len(line) <= _BOILERPLATE_CHARACTERS and bool(_BOILERPLATE.search(line))


def is_heading(line: str) -> bool:
    """Returns whether the line is short, and neither a finished sentence nor the lead-in to a quotation."""
    short = len(line) <= _HEADING_CHARACTERS and len(line.split()) <= _HEADING_WORDS
    return short and not ends_a_sentence(line) and not line.endswith((":", ",", ";", "："))
