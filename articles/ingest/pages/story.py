"""Which of a page's paragraphs are its story.

The extractors find most of it. The page's structure says what belongs with that, and what only stands beside it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from lxml.html import HtmlElement

from articles.ingest import boilerplate
from articles.ingest.pages.layout import HEADINGS, Paragraph, look_of, size
from articles.ingest.pages.signoffs import invites, without_sign_off
from articles.ingest.splitting import ends_a_sentence, letters

_LEAD_PARAGRAPHS = 3
_CLAUSE_WORDS = 6
_STORY_CHARACTERS = 600
_BESIDE_TAGS = ("aside", "nav", "footer", "figure", "form", "address", "table", "head")
_BESIDE_ROLES = ("complementary", "navigation", "contentinfo", "note", "alert", "doc-endnotes")
_BESIDE_NAMES = re.compile(
    r"(?<![a-z])(?:about|ads?|advert\w*|aside|author|bio|(?:fact|info)-?box|comments?|cookies?|consent|disclaimer|disclosure"
    r"|donat\w+|follow|footer|gallery|modal|nav|newsletter|notice|promo\w*|pull-?quote|recommended|references"
    r"|related|share|side-?bar|sign-?up|slideshow|social|sponsor\w*|subscri(?:be|ption)|tags|video|widget)"
    r"(?![a-z])"
)


@dataclass(frozen=True)
class Outline:
    """Where on the page the story is."""

    usual: Paragraph  # one that is surely of its body
    headline: Paragraph | None
    below: Sequence[Paragraph]  # from there to the next story's headline
    near: set[Paragraph]  # those of them in the smallest element that holds both the headline and the body
    beside: set[Paragraph]  # in side bars, comments, adverts and the like


def choose(
    paragraphs: Sequence[Paragraph], first: Set[Paragraph], second: Set[Paragraph], title: str, authors: Sequence[str]
) -> tuple[set[Paragraph], set[Paragraph]]:
    """The story, and the paragraphs that might belong to it, given what each of the two extractors found."""
    lines = {p for p in paragraphs if not (_is_heading(p) or p.text == title or boilerplate.is_boilerplate(p.text))}
    # Where a text goes without full stops, as Thai does, their absence marks no heading.
    punctuated = any(ends_a_sentence(p.text) for p in lines & first)
    prose = {p for p in lines if not (_is_signpost(p) or (punctuated and boilerplate.is_heading(p.text)))}
    if not (found := [p for p in paragraphs if p in prose and p in first]):
        return set(), set()
    usual = _usual(found, [p for p in paragraphs if p in prose and p in second])
    outline = _outline(paragraphs, usual, max(usual.number, found[-1].number), title)
    near = (outline.near & prose) - outline.beside

    body = _body(outline, prose, first, second) | {usual, *(p for p in found if p.container is usual.container)}
    start, end = min(p.number for p in body), max(p.number for p in body)
    between = {p for p in found if start < p.number < end and (p in second or p not in outline.beside or p.is_quoted)}
    above = {p for p in near if p.number < start and _may_lead(p, outline)}
    lead = above if outline.headline and len(above - first - second) <= _LEAD_PARAGRAPHS else above & first
    chosen = sorted(body | between | lead, key=lambda p: p.number)
    running = {p for p in body if p.look == usual.look and not p.is_quoted}
    story = without_sign_off(_without_repeats(chosen, running), usual, authors)

    told = " ".join(letters(p.text) for p in story)
    candidates = {*chosen, *first, *second, *above, *(p for p in near if p.block.tag == "p")} & lines
    unfinished = {p for p in (lines & first & second) - outline.beside if len(p.text.split()) >= _CLAUSE_WORDS}
    doubtful = {p for p in candidates if ends_a_sentence(p.text)} | unfinished
    return set(story), {p for p in doubtful if letters(p.text) not in told}


def _outline(paragraphs: Sequence[Paragraph], usual: Paragraph, last_found: int, title: str) -> Outline:
    around = [usual.container, *usual.container.iterancestors()]

    headline = _headline(paragraphs[: usual.number], title)
    over_headline = list(headline.block.iterancestors()) if headline else []
    frame = next((e for e in over_headline if e in around), around[:2][-1])
    next_story = (p.number for p in paragraphs[last_found:] if p.block.tag == "h1")
    below = paragraphs[headline.number + 1 if headline else 0 : next(next_story, None)]
    inside, looks = set(frame.iter()), set(map(look_of, around)) - {""}

    @cache
    def is_beside(element: HtmlElement) -> bool:
        if element in around or element in over_headline:
            return False
        # A site may call every box a widget, those around the story too.
        names = "" if look_of(element) in looks else f"{element.get('class', '')} {element.get('id', '')}"
        named = _BESIDE_NAMES.search(re.sub("(?<=[a-z])(?=[A-Z])", "-", names).lower())
        marked = element.tag in _BESIDE_TAGS or element.get("role") in _BESIDE_ROLES
        is_another = element.tag == "article" and next(element.iter(*HEADINGS), None) is not None
        return bool(named or marked or is_another or is_beside(element.getparent()))

    near, beside = {p for p in below if p.block in inside}, {p for p in paragraphs if is_beside(p.block)}
    return Outline(usual, headline, below, near, beside)


def _usual(found: Sequence[Paragraph], seconded: Sequence[Paragraph]) -> Paragraph:
    """The longest of the commonest kind. An <article> with the headline comes first, if it has a story's worth."""
    declared = ([p for p in either if p.block.xpath("ancestor::article[.//h1]")] for either in (found, seconded))
    kinds = defaultdict(list)
    for paragraph in next((story for story in declared if size(story) > _STORY_CHARACTERS), found):
        kinds[paragraph.container, paragraph.block.tag, paragraph.look].append(paragraph)
    return max(max(kinds.values(), key=size), key=lambda p: len(p.text))


def _headline(above: Sequence[Paragraph], title: str) -> Paragraph | None:
    headings = [p for p in above if p.block.tag in HEADINGS]
    titles = [p for p in headings if letters(p.text) in letters(title) and len(p.text) > len(title) / 3]
    plain = [p for p in above if p.text == title and p.block.tag != "title"]
    return next(reversed(titles or plain or [p for p in headings if p.block.tag == "h1"]), None)


def _body(outline: Outline, prose: Set[Paragraph], first: Set[Paragraph], second: Set[Paragraph]) -> set[Paragraph]:
    """The paragraphs that both extractors found, and those that the page's template made like the usual one."""
    usual, home = outline.usual, outline.usual.container
    alike = [
        p
        for p in outline.below
        if p in prose
        and (p.block.tag, p.look) == (usual.block.tag, usual.look)
        and (p in first or (p not in outline.beside and (p in second or ends_a_sentence(p.text))))
    ]
    counts = Counter(p.container for p in alike if p not in outline.beside)
    # A box that opens with a heading of its own is, as a rule, about something else.
    titled = {
        p.container
        for above, p in pairwise(outline.below)
        if above.block.tag in HEADINGS and p.container in above.block.iterancestors()
    }

    def continues(paragraph: Paragraph) -> bool:
        box, is_near = paragraph.container, paragraph in outline.near
        is_neighbour = box.getparent() in (home, home.getparent()) or box is home.getparent()
        is_twin = look_of(box) == look_of(home) and (look_of(home) or box.getparent() is home.getparent())
        runs_on = counts[box] > 1 and box not in titled
        if not is_near:
            return bool(is_twin and runs_on and look_of(home))
        return bool(usual.look or is_twin or (runs_on and (is_neighbour or paragraph in first or paragraph in second)))

    agreed = {
        p
        for p in prose & first & second
        if p in outline.near or not (p.container in titled or home.xpath("ancestor-or-self::article"))
    }
    return set(filter(continues, alike)) | (agreed - outline.beside)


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
