"""The credits, notes and invitations to follow with which a story closes, told by how the page sets them."""

import re
from collections.abc import Sequence

from lxml.html import HtmlElement

from articles.ingest.pages.layout import Paragraph
from articles.ingest.splitting import letters

_MOST = 6  # paragraphs
_MOST_UNDER_A_RULE = 3
_SHORT = 250  # characters
_SPEAKS_TO_READER = re.compile(r"\b(?:[Ww]e|us|[Oo]ur|[Yy]our?|here)\b")
_QUOTATION = re.compile("[\"“”„«»「]|(?:^| )[‘']")


def without_sign_off(story: Sequence[Paragraph], usual: Paragraph, authors: Sequence[str]) -> Sequence[Paragraph]:
    """`usual` is a paragraph of the body."""
    end = len(story)
    rules = [number for number in range(1, end) if story[number].after_rule]
    if len(rules) == 1 and rules[0] >= max(end - _MOST_UNDER_A_RULE, end * 2 / 3):  # several divide chapters
        end = rules[0]
    while end > max(len(story) - _MOST, len(story) / 2) and _signs_off(story[end - 1], usual, authors):
        end -= 1
    return story[:end]


def invites(paragraph: Paragraph) -> bool:
    """Whether it gives the reader somewhere to write to, or to follow."""
    if len(paragraph.text) > _SHORT or _QUOTATION.search(paragraph.text):
        return False
    asks = paragraph.links and _SPEAKS_TO_READER.search(paragraph.text)
    return bool(asks or re.search(r"@\w", paragraph.text) or any(map(_leads_to_an_account, paragraph.links)))


def _signs_off(paragraph: Paragraph, usual: Paragraph, authors: Sequence[str]) -> bool:
    text = paragraph.text
    if _QUOTATION.match(text) or paragraph.is_quoted or paragraph.block.tag == "li":
        return False
    has_own_style = paragraph.look not in ("", usual.look) and len(text) < _SHORT / 2 and not _QUOTATION.search(text)
    return (
        (paragraph.is_italic and not usual.is_italic)
        or has_own_style
        or bool(re.fullmatch(r"[(\[][^()]*[)\]]\.?", text))
        or any(" " in name and name in text[:60] for name in authors)
        or invites(paragraph)
    )


def _leads_to_an_account(link: HtmlElement) -> bool:
    """An address to write to, or a link that has a service's name and leads to a page at its top level."""
    address = re.fullmatch(r"(?:https?:)?//([^/]+)/[^/]+/?", link.get("href"))
    named = address and letters(link.text_content()) in address[1].lower().split(".")
    return bool(named or link.get("href").startswith("mailto:"))
