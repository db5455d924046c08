"""Detects an index page, such as a front page, whose text is teasers for other stories."""

from collections.abc import Sequence, Set
from itertools import pairwise

from articles.ingest.pages.layout import Paragraph, size

_TEASER_PARAGRAPHS = 2  # the most in one teaser
_LEAST_TEASERS = 4
_LEAST_SHARE = 2 / 3  # of the text


def is_list_of_teasers(paragraphs: Sequence[Paragraph], text: Set[Paragraph]) -> bool:
    """Returns whether most of `text` comes a paragraph or two at a time, as teasers do.

    Links to other pages, or the ends of <article> elements, separate them. `paragraphs` is the whole page.
    """
    stretches: list[list[Paragraph]] = [[]]
    for previous, paragraph in pairwise(paragraphs):
        if _leads_to_another_page(paragraph) or paragraph.article is not previous.article:
            stretches.append([])
        if paragraph in text:
            stretches[-1].append(paragraph)
    teasers = [stretch for stretch in stretches if 0 < len(stretch) <= _TEASER_PARAGRAPHS]
    return len(teasers) >= _LEAST_TEASERS and sum(map(size, teasers)) >= _LEAST_SHARE * size(text)


def _leads_to_another_page(paragraph: Paragraph) -> bool:
    """Returns whether the paragraph is mostly a link to another page, or opens or closes with one as teasers do."""
    runs = [run for run in paragraph.runs if run.text.strip()]
    if all(link.get("href").startswith("#") for link in paragraph.links):
        return False
    is_linked = [any(element.tag == "a" for element in run.within) for run in runs]
    return paragraph.share("a") > 0.5 or is_linked[-1] or (is_linked[0] and paragraph.block.tag == "li")
