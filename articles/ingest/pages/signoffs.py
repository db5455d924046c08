"""Removes a story's sign-off: the closing credits, notes and invitations to follow, recognised by their markup."""

import re
from collections.abc import Sequence

from lxml.html import HtmlElement

from articles.ingest.pages.layout import Paragraph, first_class
from articles.ingest.splitting import letters

_MAX_PARAGRAPHS = 6  # the longest sign-off, in paragraphs
_MAX_UNDER_A_RULE = 3
_SHORT = 250  # characters
_SPEAKS_TO_READER = re.compile(r"\b(?:[Ww]e|us|[Oo]ur|[Yy]our?|here)\b")
_ACCOUNT = re.compile(r"(?:https?:)?//([^/]+)(?:/[@A-Za-z][\w.]*){1,2}/?(?:\?.*)?")
_QUOTATION = re.compile("[\"“”„«»「]|(?:^| )[‘']")


def without_sign_off(story: Sequence[Paragraph], typical: Paragraph, authors: Sequence[str]) -> Sequence[Paragraph]:
    """Returns the story without its sign-off. `typical` is a typical paragraph of the body, to compare styles with."""
    end = len(story)
    rules = [number for number in range(1, end) if story[number].after_rule]
    # A single horizontal rule near the end starts the sign-off. Several rules divide chapters.
    if len(rules) == 1 and rules[0] >= max(end - _MAX_UNDER_A_RULE, end * 2 / 3):
        end = rules[0]
    while end > max(len(story) - _MAX_PARAGRAPHS, len(story) / 2, 1) and _ends_in_sign_off(
        story[:end], typical, authors
    ):
        end -= 1
    return story[:end]


def is_invitation(paragraph: Paragraph) -> bool:
    """Returns whether the paragraph invites the reader to write to someone, or to follow an account."""
    if len(paragraph.text) > _SHORT or _QUOTATION.search(paragraph.text):
        return False
    asks = paragraph.links and _SPEAKS_TO_READER.search(paragraph.text)
    return bool(asks or re.search(r"@\w", paragraph.text) or _leads_to_accounts(paragraph.links))


def _ends_in_sign_off(story: Sequence[Paragraph], typical: Paragraph, authors: Sequence[str]) -> bool:
    """Returns whether the last of these paragraphs is part of a sign-off."""
    *earlier, paragraph = story
    text = paragraph.text
    if _QUOTATION.match(text) or paragraph.is_quoted or paragraph.block.tag == "li":
        return False
    other_classes = {paragraph.css_class, first_class(paragraph.container)} - {
        "",
        typical.css_class,
        first_class(typical.container),
    }
    has_own_style = other_classes and all(paragraph.markup != other.markup for other in earlier)
    is_brief = len(text) < _SHORT / 2 and not _QUOTATION.search(text)
    return (
        (paragraph.is_italic and not typical.is_italic)
        or (is_brief and (bool(has_own_style) or (paragraph.is_bold and not typical.is_bold)))
        or bool(re.fullmatch(r"[(\[][^()]*[)\]]\.?", text))
        or any(" " in name and name in text[:60] for name in authors)
        or is_invitation(paragraph)
    )


def _leads_to_accounts(links: Sequence[HtmlElement]) -> bool:
    """Returns whether the links lead to an email address or to social media accounts.

    A one-word link to a profile counts if the word names the service ("Twitter"), or if there are several services.
    """
    hosts = {
        account[1].lower(): letters(link.text_content())
        for link in links
        if (account := _ACCOUNT.fullmatch(link.get("href"))) and len(link.text_content().split()) == 1
    }
    is_named = any(name in host.split(".") for host, name in hosts.items())
    return is_named or len(hosts) > 1 or any(link.get("href").startswith("mailto:") for link in links)
