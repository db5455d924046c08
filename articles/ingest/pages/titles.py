"""Finds a page's title: the heading above the story that agrees with the page's <title>, and is not the site's name."""

import math
import re
from collections.abc import Sequence

from lxml.html import HtmlElement

from articles.ingest.pages.layout import HEADINGS, Paragraph
from articles.ingest.splitting import letters, words
from articles.texts import tidy

_DECLARED_TITLES = ("//meta[@property = 'og:title']/@content", "(//title)[1]/text()")
_DECLARED_SITE = "//meta[@property = 'og:site_name' or @name = 'application-name']/@content"
_HOME_PAGE = re.compile(r"(?:(?:https?:)?//[^/]+|\.*)/?(?:index\.\w+)?")
# What a <title> puts between the headline and the site's name. A headline may hold a dash itself, so bars come first.
_BARS = re.compile(r" ?[|｜] ?| (?:[»«·•]|::|--) ")
_DASHES = re.compile(r" [-–—/] ")
_LEAST_SHARE = 1 / 3  # a heading that is a smaller part of the <title> is a section's name, such as "News"


def find_title(tree: HtmlElement, above: Sequence[Paragraph]) -> str:
    """Returns the title, or "" if the page has none. `above` holds the paragraphs that come before the story's body."""
    declared = [tidy(title) for query in _DECLARED_TITLES for title in tree.xpath(query)]
    shown = [p for p in above if p.block.tag != "title"]
    site_names = _site_names(tree, declared, shown)
    parts = [part for title in declared for part in _parts(title) if letters(part) not in site_names]
    longest = max(parts, key=len, default="")
    nearest_first = [p for p in reversed(shown) if letters(p.text) not in site_names]
    headings = [p for p in nearest_first if p.block.tag in HEADINGS]

    def agrees(heading: str) -> bool:
        """Returns whether a declared title holds the heading, or is the heading in other words."""
        is_long = len(heading) > _LEAST_SHARE * len(longest) or heading in parts[:1]
        is_quoted = is_long and any(letters(heading) in letters(title) for title in declared)
        return is_quoted or any(_share_half_their_words(heading, part) for part in parts)

    plain_headlines = {longest, *parts[:1]}  # some pages set the headline in a <div>
    candidates = [p for p in nearest_first if p.block.tag in HEADINGS or p.text in plain_headlines]
    agreeing = [p for p in candidates if agrees(p.text)]
    top_level = [p for p in headings if p.block.tag == "h1"]
    # Sites write another <title> for search engines, so an <h1> that is surely not the site's name need not agree.
    surely_headlines = [p for p in top_level if p.article is not None or (site_names and p is headings[0])]
    best_first = [
        *(p.text for p in agreeing if p in surely_headlines),
        *(p.text for p in (*agreeing, *surely_headlines)),
        longest,
        *(p.text for p in sorted(headings, key=lambda p: (p.article is None, p.block.tag))),
    ]
    return next(filter(None, best_first), "")


def _site_names(tree: HtmlElement, declared: Sequence[str], shown: Sequence[Paragraph]) -> set[str]:
    """Returns the `letters` of each text that names the site.

    The page may declare the name, or link it to the home page. Failing that, it is the last part of a declared title,
    if that part is shorter than the first and is not shown below it or in an <article>.
    """
    names = {*map(letters, tree.xpath(_DECLARED_SITE)), *(letters(p.text) for p in shown if _links_home(p))}
    places = {p.text: p.number for p in shown}
    in_article = {p.text for p in shown if p.article is not None}
    for parts in map(_parts, declared):
        first, last = parts[0], parts[-1]
        is_headline = last in in_article or places.get(last, -1) > places.get(first, math.inf)
        if len(last) < len(first) and letters(first) not in names and not is_headline:
            names.add(letters(last))
    return names


def _parts(title: str) -> list[str]:
    return (_BARS if _BARS.search(title) else _DASHES).split(title)


def _share_half_their_words(one: str, other: str) -> bool:
    ours, theirs = (set(words(text.casefold())) for text in (one, other))
    return 2 * len(ours & theirs) >= max(len(ours), len(theirs), 1)


def _links_home(paragraph: Paragraph) -> bool:
    """Returns whether the paragraph is a link to the site's home page, as its name or logo is."""
    return paragraph.share("a") == 1 and any(_HOME_PAGE.fullmatch(link.get("href")) for link in paragraph.links)
