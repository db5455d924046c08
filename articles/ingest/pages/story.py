"""Chooses which of a page's paragraphs are its story.

The two extractors find most of the story, but each misses some paragraphs and takes some that do not belong. So one
*typical* paragraph of the body is picked from what they found. The body is then the paragraphs with the same markup,
those on which the extractors agree and the running text among them, leaving out side bars and the like. Its lists and
its lead, between the headline and the body, are added. Repeats and the sign-off are removed.

Nothing that is visible in the story's container vanishes: what is not chosen is written to the file as a comment.

Throughout, `first` and `second` are the paragraphs that each extractor found.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from lxml.html import HtmlElement

from articles.ingest import boilerplate
from articles.ingest.boilerplate import Verdict
from articles.ingest.pages.layout import HEADINGS, Paragraph, first_class, size
from articles.ingest.pages.signoffs import is_invitation, without_sign_off
from articles.ingest.pages.titles import find_title
from articles.ingest.splitting import ends_a_sentence, letters, words

_LEAD_PARAGRAPHS = 3  # the most paragraphs that neither extractor found and that are still taken for the lead
_CLAUSE_WORDS = 6  # a shorter line that is left out is taken for a label, and raises no flag
_RECURRING = 3  # so many paragraphs with one markup are running text
_STORY_CHARACTERS = 600  # less text than this is not a whole story
_PERIPHERAL_TAGS = ("aside", "nav", "footer", "figure", "form", "address", "table", "head")
_PERIPHERAL_ROLES = ("complementary", "navigation", "contentinfo", "note", "alert", "doc-endnotes")
_PERIPHERAL_NAMES = re.compile(
    r"(?<![a-z])(?:about|ads?|advert\w*|aside|author|bio|(?:fact|info)-?box|comments?|cookies?|consent|disclaimer|disclosure"
    r"|donat\w+|follow|footer|gallery|modal|nav|newsletter|notice|promo\w*|pull-?quote|recommended|references"
    r"|related|share|side-?bar|sign-?up|slideshow|social|sponsor\w*|subscri(?:be|ption)|tags|video|widget)"
    r"(?![a-z])"
)


@dataclass(frozen=True)
class Outline:
    """Where on the page the story is."""

    typical: Paragraph  # a paragraph that is surely part of the body
    headline: Paragraph | None
    below: Sequence[Paragraph]  # the paragraphs from the headline to the next story's headline
    near: set[Paragraph]  # those of `below` in the smallest element that holds both the headline and the body
    peripheral: set[Paragraph]  # the paragraphs in side bars, comments, adverts and the like


@dataclass(frozen=True)
class Story:
    title: str
    verdicts: dict[Paragraph, Verdict]  # the paragraphs that go into the article's file, in the page's order

    def having(self, verdict: Verdict) -> set[Paragraph]:
        return {paragraph for paragraph, given in self.verdicts.items() if given is verdict}


def choose_story(
    tree: HtmlElement,
    paragraphs: Sequence[Paragraph],
    first: Set[Paragraph],
    second: Set[Paragraph],
    authors: Sequence[str],
) -> Story:
    """Returns the page's story, which has no paragraphs if none was found."""
    lines = {p for p in paragraphs if not (_is_heading(p) or p.is_caption or boilerplate.is_boilerplate(p.text))}
    # A missing full stop suggests a heading only in a text that uses full stops. Thai, for example, does not.
    punctuated = any(ends_a_sentence(p.text) for p in lines & first)
    unlinked = {p for p in lines if not _is_link_elsewhere(p)}
    prose = {p for p in unlinked if not (punctuated and boilerplate.is_heading(p.text))}
    if not (found := [p for p in paragraphs if p in prose and p in first]):
        return Story("", {})
    typical = _typical_paragraph(found, [p for p in paragraphs if p in prose and p in second])
    title = find_title(tree, paragraphs[: typical.number])
    outline = _outline(paragraphs, typical, max(typical.number, found[-1].number), title)
    prose -= {p for p in paragraphs if p.text == title}
    found = [p for p in found if p in prose]

    body = _body(outline, prose, first, second) | {p for p in found if p.container is typical.container}
    start, end = min(p.number for p in body), max(p.number for p in body)
    between = {
        p for p in found if start < p.number < end and (p in second or p not in outline.peripheral or p.is_quoted)
    }
    above = {p for p in (outline.near & prose) - outline.peripheral if p.number < start and _may_lead(p, outline)}
    lead = above if outline.headline and len(above - first - second) <= _LEAD_PARAGRAPHS else above & first
    chosen = body | between | lead
    chosen |= _list_items(outline, chosen, unlinked - outline.peripheral)
    running = {p for p in body if p.css_class == typical.css_class and not p.is_quoted}
    story = set(without_sign_off(_without_repeats(_in_order(chosen), running), typical, authors))

    story_letters = " ".join(letters(p.text) for p in _in_order(story))
    around = _within_story(outline, story) | above | ((first | second) & prose)
    left_out = {p for p in around | chosen if p not in story and p.text != title}
    unexplained = (left_out & unlinked) - outline.peripheral
    doubtful = {p for p in unexplained if _may_be_story(p) and letters(p.text) not in story_letters}
    verdicts = dict.fromkeys(_in_order(story | left_out), Verdict.NOT_STORY)
    return Story(title, verdicts | dict.fromkeys(story, Verdict.STORY) | dict.fromkeys(doubtful, Verdict.DOUBTFUL))


def _in_order(paragraphs: Iterable[Paragraph]) -> list[Paragraph]:
    return sorted(paragraphs, key=lambda paragraph: paragraph.number)


def _within_story(outline: Outline, story: Set[Paragraph]) -> set[Paragraph]:
    """Returns the paragraphs below the headline in the story's container.

    That is the smallest element that holds all of the story, or the <article> around that element.
    """
    shared = set.intersection(*({p.container, *p.container.iterancestors()} for p in story))
    body_container = outline.typical.container
    outwards = [e for e in (body_container, *body_container.iterancestors()) if e in shared]
    inside = set(next((e for e in outwards if e.tag == "article"), outwards[0]).iter())
    return {p for p in outline.below if p.block in inside}


def _list_items(outline: Outline, chosen: Set[Paragraph], eligible: Set[Paragraph]) -> set[Paragraph]:
    """Returns the `eligible` items of each list that belongs to the story, however short they are.

    A list belongs to it if a chosen paragraph introduces it with a colon, or if some of its items were chosen.
    """
    lead_ins = {p for p in chosen if p.text.endswith((":", "：")) and p.list_element is None}
    introduced = {p.list_element for above, p in pairwise(outline.below) if above in lead_ins}
    # Some sites lay out the whole page as a list, of which the story's body is one item.
    begun = {p.list_element for p in chosen} - {outline.typical.list_element}
    lists = (introduced | begun) - {None}
    return {p for p in eligible if p.list_element in lists}


def _may_be_story(paragraph: Paragraph) -> bool:
    """Returns whether the paragraph reads like a part of a story, and not like a label, a note or an invitation."""
    is_running_text = len(words(paragraph.text)) >= _CLAUSE_WORDS and not boilerplate.is_heading(paragraph.text)
    is_plain_item = paragraph.list_element is not None and not paragraph.links
    return (is_running_text or is_plain_item) and not (paragraph.is_italic or is_invitation(paragraph))


def _outline(paragraphs: Sequence[Paragraph], typical: Paragraph, last_found: int, title: str) -> Outline:
    """Locates the story around its typical paragraph. `last_found` numbers the last one known to belong to it."""
    body_ancestors = [typical.container, *typical.container.iterancestors()]

    headline = _headline(paragraphs[: typical.number], title)
    headline_ancestors = list(headline.block.iterancestors()) if headline else []
    frame = next((e for e in headline_ancestors if e in body_ancestors), body_ancestors[:2][-1])
    next_story = (p.number for p in paragraphs[last_found:] if p.block.tag == "h1")
    below = paragraphs[headline.number + 1 if headline else 0 : next(next_story, None)]
    inside, story_classes = set(frame.iter()), set(map(first_class, body_ancestors)) - {""}

    @cache
    def is_peripheral(element: HtmlElement) -> bool:
        if element in body_ancestors or element in headline_ancestors:
            return False
        # A class that the story's own ancestors have says nothing: a site may call every box a "widget".
        names = "" if first_class(element) in story_classes else f"{element.get('class', '')} {element.get('id', '')}"
        named = _PERIPHERAL_NAMES.search(re.sub("(?<=[a-z])(?=[A-Z])", "-", names).lower())
        marked = element.tag in _PERIPHERAL_TAGS or element.get("role") in _PERIPHERAL_ROLES
        is_another = element.tag == "article" and next(element.iter(*HEADINGS), None) is not None
        return bool(named or marked or is_another or is_peripheral(element.getparent()))

    near, peripheral = {p for p in below if p.block in inside}, {p for p in paragraphs if is_peripheral(p.block)}
    return Outline(typical, headline, below, near, peripheral)


def _typical_paragraph(found: Sequence[Paragraph], found_by_second: Sequence[Paragraph]) -> Paragraph:
    """Returns the longest paragraph of the markup that holds the most text.

    If an <article> with an <h1> holds enough text for a story, only its paragraphs are considered.
    """
    declared = ([p for p in either if p.block.xpath("ancestor::article[.//h1]")] for either in (found, found_by_second))
    kinds = defaultdict(list)
    for paragraph in next((story for story in declared if size(story) > _STORY_CHARACTERS), found):
        kinds[paragraph.container, paragraph.block.tag, paragraph.css_class].append(paragraph)
    return max(max(kinds.values(), key=size), key=lambda p: len(p.text))


def _headline(above: Sequence[Paragraph], title: str) -> Paragraph | None:
    """Returns the last paragraph above the body that matches the page's title, or else the last <h1>."""
    headings = [p for p in above if p.block.tag in HEADINGS]
    titles = [p for p in headings if letters(p.text) in letters(title) and len(p.text) > len(title) / 3]
    plain = [p for p in above if p.text == title and p.block.tag != "title"]
    return next(reversed(titles or plain or [p for p in headings if p.block.tag == "h1"]), None)


def _body(outline: Outline, prose: Set[Paragraph], first: Set[Paragraph], second: Set[Paragraph]) -> set[Paragraph]:
    """Returns the paragraphs that both extractors found, and those with the same markup as the typical one."""
    typical, body_container = outline.typical, outline.typical.container
    alike = [
        p
        for p in outline.below
        if p in prose
        and p.is_set_like(typical)
        and (p in first or (p not in outline.peripheral and (p in second or ends_a_sentence(p.text))))
    ]
    counts = Counter(p.container for p in alike if p not in outline.peripheral)
    # A box that opens with a heading of its own is, as a rule, about something else.
    titled_boxes = {heading.block.getparent() for heading in outline.below if heading.block.tag in HEADINGS}
    titled_boxes -= {body_container, *body_container.iterancestors()}
    titled = {p.container for p in outline.below if not titled_boxes.isdisjoint(p.block.iterancestors())}

    def continues(paragraph: Paragraph) -> bool:
        """Returns whether a paragraph with the typical markup is in a container that continues the story."""
        box = paragraph.container
        is_like_body_container = first_class(box) == first_class(body_container) and (
            first_class(body_container) or box.getparent() is body_container.getparent()
        )
        runs_on = counts[box] > 1 and box not in titled
        if paragraph not in outline.near:
            return bool(is_like_body_container and runs_on and first_class(body_container))
        is_neighbour = body_container.getparent() in (box, box.getparent())
        return bool(
            typical.css_class
            or is_like_body_container
            or (runs_on and (is_neighbour or paragraph in first or paragraph in second))
        )

    agreed = {
        p
        for p in prose & first & second
        if p in outline.near or not (p.container in titled or typical.article is not None)
    }
    body = {typical, *filter(continues, alike), *(agreed - outline.peripheral)}
    return body | _wrapped_otherwise(outline, body, {p for p in prose if p.container not in titled})


def _wrapped_otherwise(outline: Outline, body: Set[Paragraph], eligible: Set[Paragraph]) -> set[Paragraph]:
    """Returns the sentences in the story's container that belong to the `body`, though their markup differs.

    Such a paragraph stands between those of the body, or has the body's tag and class, or has a markup that recurs.
    """
    typical = outline.typical
    sentences = {
        p
        for p in (_within_story(outline, body) & eligible) - outline.peripheral
        if ends_a_sentence(p.text) and not (is_invitation(p) or _is_beside_an_image(p, outline))
    }
    span = range(min(p.number for p in body), max(p.number for p in body))
    counts = Counter(p.markup for p in sentences)
    return {p for p in sentences if p.number in span or p.is_set_like(typical) or counts[p.markup] >= _RECURRING}


def _may_lead(paragraph: Paragraph, outline: Outline) -> bool:
    """Returns whether a paragraph above the body could be its lead, rather than a caption or an invitation."""
    if not ends_a_sentence(paragraph.text) or len(paragraph.text) < 30 or paragraph.block.tag == "li":
        return False
    return not (_is_beside_an_image(paragraph, outline) or is_invitation(paragraph))


def _is_beside_an_image(paragraph: Paragraph, outline: Outline) -> bool:
    """Returns whether the text is no <p> and shares a box of its own with an image, as a caption does."""
    shared = {*outline.typical.block.iterancestors(), *(outline.headline or outline.typical).block.iterancestors()}
    wrapper = [e for e in (paragraph.block, *paragraph.block.iterancestors()) if e not in shared][-1:]
    return paragraph.block.tag != "p" and any(e.find(".//img") is not None for e in wrapper)


def _is_heading(paragraph: Paragraph) -> bool:
    """Returns whether this is a heading. A short bold paragraph is one, and a long sentence in an <h2> is not."""
    text = paragraph.text
    if paragraph.block.tag in HEADINGS:
        return paragraph.block.tag == "h1" or len(text) < 75 or not text.endswith(".")
    return len(text) < 60 and "." not in text and paragraph.is_bold and paragraph.list_element is None


def _is_link_elsewhere(paragraph: Paragraph) -> bool:
    """Returns whether the paragraph only points elsewhere, as a link to another story does.

    A sentence of this story may be all link too, but it ends in a full stop and is neither bold nor italic.
    """
    if not paragraph.links or paragraph.share("a") < 0.8:
        return paragraph.is_italic and is_invitation(paragraph)
    is_quoted_or_stated = paragraph.text.endswith((".", "。", '"', "”", ".’", ".)")) and paragraph.block.tag != "li"
    return paragraph.is_bold or paragraph.is_italic or not (is_quoted_or_stated and ends_a_sentence(paragraph.text))


def _without_repeats(story: Sequence[Paragraph], body: Set[Paragraph]) -> list[Paragraph]:
    """Returns the story without summaries, pull quotes and copies for small screens, which all repeat the body."""
    story_letters = " ".join(letters(p.text) for p in story if p in body)
    first_in: dict[str, HtmlElement] = {}
    kept = []
    for paragraph in story:
        text = letters(paragraph.text)
        if paragraph in body:
            is_repeat = first_in.setdefault(text, paragraph.container) is not paragraph.container
        else:
            is_repeat = text in story_letters
        if len(text) < 30 or not is_repeat:
            kept.append(paragraph)
    return kept
