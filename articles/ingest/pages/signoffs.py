"""The credits, notes and invitations to follow with which a story closes, told by how the page sets them."""

import re
from collections.abc import Sequence

from lxml.html import HtmlElement

from articles.ingest.pages.layout import Paragraph, look_of
from articles.ingest.splitting import letters

_MOST = 6  # paragraphs
_MOST_UNDER_A_RULE = 3
_SHORT = 250  # characters
_SPEAKS_TO_READER = re.compile(r"\b(?:[Ww]e|us|[Oo]ur|[Yy]our?|here)\b")
_ACCOUNT = re.compile(r"(?:https?:)?//([^/]+)(?:/[@A-Za-z][\w.]*){1,2}/?(?:\?.*)?")
_QUOTATION = re.compile("[\"“”„«»「]|(?:^| )[‘']")


def without_sign_off(story: Sequence[Paragraph], usual: Paragraph, authors: Sequence[str]) -> Sequence[Paragraph]:
    """`usual` is a paragraph of the body."""
    end = len(story)
    rules = [number for number in range(1, end) if story[number].after_rule]
    if len(rules) == 1 and rules[0] >= max(end - _MOST_UNDER_A_RULE, end * 2 / 3):  # several divide chapters
        end = rules[0]
    while end > max(len(story) - _MOST, len(story) / 2, 1) and _signs_off(story[:end], usual, authors):
        end -= 1
    return story[:end]


def invites(paragraph: Paragraph) -> bool:
    """Whether it gives the reader somewhere to write to, or to follow."""
    if len(paragraph.text) > _SHORT or _QUOTATION.search(paragraph.text):
        return False
    asks = paragraph.links and _SPEAKS_TO_READER.search(paragraph.text)
    return bool(asks or re.search(r"@\w", paragraph.text) or _leads_to_accounts(paragraph.links))


def _signs_off(story: Sequence[Paragraph], usual: Paragraph, authors: Sequence[str]) -> bool:
    *_, previous, paragraph = story
    text = paragraph.text
    if _QUOTATION.match(text) or paragraph.is_quoted or paragraph.block.tag == "li":
        return False
    looks = {paragraph.look, look_of(paragraph.container)} - {"", usual.look, look_of(usual.container)}
    is_set_apart = looks and (paragraph.look, paragraph.container) != (previous.look, previous.container)
    is_brief = len(text) < _SHORT / 2 and not _QUOTATION.search(text)
    return (
        (paragraph.is_italic and not usual.is_italic)
        or (is_brief and (bool(is_set_apart) or (paragraph.is_bold and not usual.is_bold)))
        or bool(re.fullmatch(r"[(\[][^()]*[)\]]\.?", text))
        or any(" " in name and name in text[:60] for name in authors)
        or invites(paragraph)
    )


def _leads_to_accounts(links: Sequence[HtmlElement]) -> bool:
    """An address to write to; or a name's page on a service that the link names, or on several."""
    hosts = {
        account[1].lower(): letters(link.text_content())
        for link in links
        if (account := _ACCOUNT.fullmatch(link.get("href"))) and len(link.text_content().split()) == 1
    }
    is_named = any(name in host.split(".") for host, name in hosts.items())
    return is_named or len(hosts) > 1 or any(link.get("href").startswith("mailto:") for link in links)
