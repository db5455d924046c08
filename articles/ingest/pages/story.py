"""Which of a page's paragraphs are its story.

The extractors find most of it. The page's structure says what belongs with that, and what only stands beside it.
"""

import re
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cache

from lxml.html import HtmlElement

from articles.ingest import furniture
from articles.ingest.pages.layout import HEADINGS, Paragraph, look_of
from articles.ingest.pages.signoffs import invites, without_sign_off
from articles.ingest.splitting import ends_a_sentence, letters

_LEAD_PARAGRAPHS = 3
_BESIDE_TAGS = ("aside", "nav", "footer", "figure", "form", "address", "article", "table", "head")
_BESIDE_ROLES = ("complementary", "navigation", "contentinfo", "note", "alert", "doc-endnotes")
_BESIDE_NAMES = re.compile(
    r"(?<![a-z])(?:about|ads?|advert\w*|aside|author|bio|(?:fact|info)-?box|comments?|cookies?|consent|disclaimer|disclosure"
    r"|donat\w+|follow|footer|gallery|meta|modal|nav|newsletter|notice|promo\w*|pull-?quote|recommended|references"
    r"|related|share|side-?bar|sign-?up|slideshow|social|sponsor\w*|subscri(?:be|ption)|tags|video|widget)"
    r"(?![a-z])"
)


@dataclass(frozen=True)
class Outline:
    """Where on the page the story is."""

    usual: Paragraph  # one that is surely of its body
    near: list[Paragraph]  # below the headline, in the smallest element that holds both that and the body
    beside: set[Paragraph]  # in side bars, comments, adverts and the like
    headline: Paragraph | None


def choose(
    paragraphs: Sequence[Paragraph], first: Set[Paragraph], second: Set[Paragraph], title: str, authors: Sequence[str]
) -> tuple[set[Paragraph], set[Paragraph]]:
    """The story, and the paragraphs that might belong to it, given what each of the two extractors found."""
    lines = [p for p in paragraphs if not (_is_heading(p) or p.text == title or furniture.is_furniture(p.text))]
    if any(ends_a_sentence(p.text) for p in lines if p in first):  # Thai, for one, has no full stops
        lines = [p for p in lines if not furniture.is_heading(p.text)]
    prose = [p for p in lines if not _is_signpost(p)]
    if not (found := [p for p in prose if p in first]):
        return set(), set()
    outline = _outline(paragraphs, found, title)
    near = set(outline.near).intersection(prose)

    body = _body(outline, [p for p in outline.near if p in near], first, second)
    body |= {p for p in found if p.container is outline.usual.container or (p in second and p not in outline.beside)}
    start, end = min(p.number for p in body), max(p.number for p in body)
    between = {p for p in found if start < p.number < end and (p in second or p not in outline.beside or p.is_quoted)}
    above = {p for p in near - outline.beside if p.number < start and _may_lead(p, outline)}
    lead = above if outline.headline and len(above - first) <= _LEAD_PARAGRAPHS else above & first
    chosen = sorted(body | between | lead, key=lambda p: p.number)
    story = without_sign_off(
        _without_repeats(chosen, {p for p in body if p.look == outline.usual.look and not p.is_quoted}),
        outline.usual,
        authors,
    )

    told = " ".join(letters(p.text) for p in story)
    candidates = {*chosen, *first, *second, *above, *(p for p in near - outline.beside if p.block.tag == "p")}
    return set(story), {p for p in lines if p in candidates and ends_a_sentence(p.text) and letters(p.text) not in told}


def _outline(paragraphs: Sequence[Paragraph], found: Sequence[Paragraph], title: str) -> Outline:
    sizes = Counter[tuple[HtmlElement, str, str]]()
    for paragraph in found:
        sizes[paragraph.container, paragraph.block.tag, paragraph.look] += len(paragraph.text)
    kind = sizes.most_common(1)[0][0]
    usual = max((p for p in found if (p.container, p.block.tag, p.look) == kind), key=lambda p: len(p.text))
    around = [usual.container, *usual.container.iterancestors()]

    headings = [p for p in paragraphs[: usual.number] if p.block.tag in HEADINGS]
    titles = [p for p in headings if letters(p.text) in letters(title) and len(p.text) > len(title) / 3]
    if headline := next(reversed(titles or [p for p in headings if p.block.tag == "h1"]), None):
        frame = next(element for element in headline.block.iterancestors() if element in around)
    else:
        frame = next((element for element in around if element.tag in ("article", "main")), around[:2][-1])
    next_story = (p.number for p in paragraphs[found[-1].number :] if p.block.tag == "h1")
    below = paragraphs[headline.number + 1 if headline else 0 : next(next_story, None)]
    inside, looks = set(frame.iter()), set(map(look_of, around)) - {""}

    @cache
    def is_beside(element: HtmlElement) -> bool:
        if element in around:
            return False
        # A site may call every box a widget, those around the story too.
        names = "" if look_of(element) in looks else f"{element.get('class', '')} {element.get('id', '')}"
        named = _BESIDE_NAMES.search(re.sub("(?<=[a-z])(?=[A-Z])", "-", names).lower())
        marked = element.tag in _BESIDE_TAGS or element.get("role") in _BESIDE_ROLES
        return bool(named or marked or is_beside(element.getparent()))

    return Outline(
        usual, [p for p in below if p.block in inside], {p for p in paragraphs if is_beside(p.block)}, headline
    )


def _body(outline: Outline, near: Sequence[Paragraph], first: Set[Paragraph], second: Set[Paragraph]) -> set[Paragraph]:
    """The paragraphs that the page's template made as it made the usual one, in whatever container."""
    usual, home = outline.usual, outline.usual.container
    alike = [
        p
        for p in near
        if (p.block.tag, p.look) == (usual.block.tag, usual.look)
        and (p in first or (p not in outline.beside and (p in second or ends_a_sentence(p.text))))
    ]
    counts = Counter(p.container for p in alike if p not in outline.beside)

    def continues(container: HtmlElement) -> bool:
        is_neighbour = container.getparent() in (home, home.getparent()) or container is home.getparent()
        is_twin = look_of(container) == look_of(home) and (look_of(home) or container.getparent() is home.getparent())
        return bool(usual.look or is_twin or (is_neighbour and counts[container] > 1))

    return {p for p in alike if continues(p.container)}


def _may_lead(paragraph: Paragraph, outline: Outline) -> bool:
    if not ends_a_sentence(paragraph.text) or len(paragraph.text) < 30 or paragraph.block.tag == "li":
        return False
    shared = {*outline.usual.block.iterancestors(), *(outline.headline or outline.usual).block.iterancestors()}
    wrapper = [e for e in (paragraph.block, *paragraph.block.iterancestors()) if e not in shared][-1:]
    is_caption = paragraph.block.tag != "p" and any(e.find(".//img") is not None for e in wrapper)
    return not (is_caption or invites(paragraph))


def _is_heading(paragraph: Paragraph) -> bool:
    """Blogs set a sub-heading as a bold paragraph, and some papers their lead as a heading."""
    text = paragraph.text
    if paragraph.block.tag in HEADINGS:
        return paragraph.block.tag == "h1" or len(text) < 75 or not text.endswith(".")
    return len(text) < 60 and "." not in text and paragraph.is_bold


def _is_signpost(paragraph: Paragraph) -> bool:
    """A link to another story. A sentence of this one may be all link too, but has a full stop and the usual type."""
    if not paragraph.links or paragraph.share("a") < 0.8:
        return paragraph.is_italic and invites(paragraph)
    is_quoted_or_stated = paragraph.text.endswith((".", "。", '"', "”", ".’", ".)")) and paragraph.block.tag != "li"
    return paragraph.is_bold or paragraph.is_italic or not (is_quoted_or_stated and ends_a_sentence(paragraph.text))


def _without_repeats(story: Sequence[Paragraph], body: Set[Paragraph]) -> list[Paragraph]:
    """Summaries and pull quotes repeat the body, and a page may hold a copy of it for small screens."""
    told = " ".join(letters(p.text) for p in story if p in body)
    first_in: dict[str, HtmlElement] = {}
    kept = []
    for paragraph in story:
        text = letters(paragraph.text)
        if paragraph in body:
            is_repeat = first_in.setdefault(text, paragraph.container) is not paragraph.container
        else:
            is_repeat = text in told
        if len(text) < 30 or not is_repeat:
            kept.append(paragraph)
    return kept
