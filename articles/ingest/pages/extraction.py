"""Extracts the article from a web page. The trafilatura library finds it, and newspaper4k gives a second opinion."""

import re
from collections.abc import Sequence
from dataclasses import replace

import newspaper
import trafilatura
from lxml.html import HtmlElement, tostring
from trafilatura.metadata import extract_metadata

from articles.ingest import drafts
from articles.ingest.drafts import Draft
from articles.ingest.pages import paywalls
from articles.ingest.pages.hidden import drop, remove_hidden
from articles.ingest.pages.layout import Paragraph, size, split_paragraphs
from articles.ingest.pages.metadata import read_attribution
from articles.ingest.pages.story import choose_story
from articles.texts import check_length, tidy
from hare_core.errors import InputError

AGREEMENT = 0.9  # a draft is flagged for review if the second extractor's text overlaps it less than this
MAX_ELEMENTS = 50_000
_BY_HAND = "Paste its text into a .txt file and add that."

# Blogs set a caption as an italic paragraph under its image.
_CAPTIONS = (
    "//figcaption | //p[em | i][normalize-space() = normalize-space(em | i)]"
    "[preceding-sibling::*[1][descendant-or-self::img][not(normalize-space())]]"
)
_CAPTION_CLASS = re.compile(r"caption|byline|(?:photo|image|media)[-_]*credit|read[-_]*more", re.IGNORECASE)


def extract(html: str, origin: str, language: str) -> Draft:
    """Returns the draft of the page's article, with any doubts in its `review`. Raises InputError if none is found."""
    tree = trafilatura.load_html(html)
    if tree is None:
        raise InputError(f"{origin}: no article was found in this page. {_BY_HAND}")
    if sum(1 for _ in tree.iter()) > MAX_ELEMENTS:
        raise InputError(f"{origin}: too long, over the limit of {MAX_ELEMENTS:,} HTML elements. {_BY_HAND}")
    page_text = tidy(
        " ".join(tree.xpath("//text()[not(ancestor::nav | ancestor::footer | ../self::script | ../self::style)]"))
    )
    attribution = read_attribution(tree, html, extract_metadata(tree, extensive=False))
    remove_hidden(tree)
    check_length(origin, tidy(tree.text_content()))
    metadata = extract_metadata(tree, extensive=False)
    title = tidy(metadata.title or "")
    _drop_captions(tree)
    paragraphs = split_paragraphs(tree)
    first, second = _ask_extractors(tree, paragraphs, language)
    story, doubtful = choose_story(paragraphs, first, second or first, title, (metadata.author or "").split("; "))
    kept = story | doubtful
    draft = drafts.from_paragraphs(origin, title, [(p.text, p in story) for p in paragraphs if p in kept], language)
    paywalls.refuse_if_blocked(origin, draft.sentences, page_text, html)
    drafts.check(draft)

    declared = re.split("[-_]", tree.get("lang", ""))[0].lower()
    agreement = 2 * size(story & second) / (size(story) + size(second & kept))
    doubts = {
        "no second extractor could confirm the text": not second,
        f"the two extractors agree on only {int(agreement * 100)}%": second and agreement < AGREEMENT,
        "holds text that neither extractor found": not story <= first | second,
        "may be cut off by a paywall": paywalls.may_be_cut_off([p.text for p in kept], html),
        f"the page gives its language as {declared[:8]}": declared not in ("", language),
    }
    return replace(draft, attribution=attribution, review=tuple(filter(doubts.get, doubts)))


def _drop_captions(tree: HtmlElement) -> None:
    # A wrapper around the whole story may well have a class such as "has-captions".
    labelled = [
        e for e in tree.xpath("//*[@class]") if _CAPTION_CLASS.search(e.get("class")) and len(e.findall(".//p")) < 3
    ]
    drop([*tree.xpath(_CAPTIONS), *(e for e in labelled if len(e.text_content()) < 600)])


def _ask_extractors(
    tree: HtmlElement, paragraphs: Sequence[Paragraph], language: str
) -> tuple[set[Paragraph], set[Paragraph]]:
    """Returns the paragraphs that trafilatura, and those that newspaper4k, take for the article.

    Both return bare text, so a numbered marker is first written into each paragraph. This changes `tree`.
    """
    longest = [max(paragraph.runs, key=lambda run: len(run.text.strip())) for paragraph in paragraphs]
    for number, run in enumerate(longest):
        setattr(run.element, run.slot, f" {tidy(run.text)}¦{number}¦ ")
    html = tostring(tree, encoding="unicode")
    first = trafilatura.extract(html, favor_precision=True, include_comments=False, include_tables=False)
    try:
        second = newspaper.fulltext(html, language)
    except (AttributeError, ImportError, LookupError, ValueError):  # it found nothing, or lacks the language
        second = ""

    def found_in(text: str) -> set[Paragraph]:
        numbers = set(re.findall(r"¦(\d+)(?=¦)", text))
        return {paragraph for number, paragraph in enumerate(paragraphs) if str(number) in numbers}

    return found_in(first or ""), found_in(second)
