"""Extracts the article from a web page. The trafilatura library finds it, and newspaper4k gives a second opinion."""

import re
from collections.abc import Sequence, Set
from copy import deepcopy
from dataclasses import replace

import newspaper
import trafilatura
from lxml.html import HtmlElement, tostring
from trafilatura.metadata import extract_metadata

from articles.ingest import drafts
from articles.ingest.boilerplate import Verdict
from articles.ingest.drafts import Draft
from articles.ingest.pages import paywalls
from articles.ingest.pages.hidden import drop, remove_hidden
from articles.ingest.pages.layout import Paragraph, is_block, size, split_paragraphs
from articles.ingest.pages.metadata import read_attribution
from articles.ingest.pages.story import Story, choose_story
from articles.ingest.pages.teasers import is_list_of_teasers
from articles.texts import MIN_SENTENCES, check_length, tidy
from hare_core.errors import InputError

AGREEMENT = 0.9  # a draft is flagged for review if the second extractor's text overlaps it less than this
MAX_ELEMENTS = 50_000
_INDEX = "a list of teasers for other stories"
_BY_HAND = "Paste its text into a .txt file and add that."

# Blogs set a caption as an italic paragraph under its image.
_CAPTIONS = (
    "//p[em | i][normalize-space() = normalize-space(em | i)]"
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
    metadata = extract_metadata(tree, extensive=False)
    attribution = read_attribution(tree, html, metadata)
    remove_hidden(tree)
    check_length(origin, tidy(tree.text_content()))
    _tag_captions(tree)
    paragraphs = split_paragraphs(tree)
    first, second = _ask_extractors(tree, paragraphs, language)
    story = choose_story(tree, paragraphs, first, second or first, (metadata.author or "").split("; "))
    draft = drafts.from_paragraphs(origin, story.title, [(p.text, v) for p, v in story.verdicts.items()], language)
    paywalls.refuse_if_blocked(origin, draft.sentences, page_text, html)
    if len(draft.sentences) < MIN_SENTENCES and is_list_of_teasers(paragraphs, first | second):
        raise InputError(f"{origin}: this is {_INDEX}, not an article. Give an article's own page.")
    drafts.check(draft)

    agreement = _agreement(story, second)
    declared = re.split("[-_]", tree.get("lang", ""))[0].lower()
    doubts = {
        f"looks like {_INDEX}": is_list_of_teasers(paragraphs, story.having(Verdict.STORY)),
        f"the two extractors agree on only {int(agreement * 100)}%": agreement < AGREEMENT,
        "may be cut off by a paywall": paywalls.may_be_cut_off([p.text for p in story.verdicts], html),
        f"the page gives its language as {declared[:8]}": declared not in ("", language),
    }
    return replace(draft, attribution=attribution, review=(*filter(doubts.get, doubts), *draft.review))


def _agreement(story: Story, second: Set[Paragraph]) -> float:
    """Returns the overlap (F1, in characters) of the story with the second extractor's text.

    It is 1 if that extractor found nothing, or only comments and the like, which says nothing about the story. Where
    it found a part of an <article>, it counts as confirming the rest.
    """
    kept = story.having(Verdict.STORY)
    articles = {p.article for p in second & kept} - {None}
    confirmed = {p for p in kept if p in second or p.article in articles}
    opinion = confirmed | (second & story.having(Verdict.DOUBTFUL))
    return 2 * size(confirmed) / (size(kept) + size(opinion)) if opinion else 1


def _tag_captions(tree: HtmlElement) -> None:
    """Sets each caption, byline and credit in a <figcaption>. One after which its line goes on is removed."""
    # A wrapper around the whole story may well have a class such as "has-captions".
    labelled = [
        e
        for e in tree.xpath("//body//*[@class]")
        if _CAPTION_CLASS.search(e.get("class")) and len(e.findall(".//p")) < 3
    ]
    for caption in (*tree.xpath(_CAPTIONS), *(e for e in labelled if len(e.text_content()) < 600)):
        if is_block(caption):
            caption.tag = "figcaption"
        elif (caption.tail or "").strip():
            drop([caption])
        else:
            wrapper = caption.makeelement("figcaption")
            caption.addprevious(wrapper)
            wrapper.append(caption)


def _ask_extractors(
    tree: HtmlElement, paragraphs: Sequence[Paragraph], language: str
) -> tuple[set[Paragraph], set[Paragraph]]:
    """Returns the paragraphs that trafilatura, and those that newspaper4k, take for the article.

    Both return bare text, so a numbered marker is written into each paragraph of the copy that they get.
    """
    longest = [max(paragraph.runs, key=lambda run: len(run.text.strip())) for paragraph in paragraphs]
    for number, run in enumerate(longest):
        setattr(run.element, run.slot, f" {tidy(run.text)}¦{number}¦ ")
    uncaptioned = deepcopy(tree)
    for run in longest:
        setattr(run.element, run.slot, run.text)
    drop(uncaptioned.xpath("//figcaption"))
    html = tostring(uncaptioned, encoding="unicode")
    first = trafilatura.extract(html, favor_precision=True, include_comments=False, include_tables=False)
    try:
        second = newspaper.fulltext(html, language)
    except (AttributeError, ImportError, LookupError, ValueError):  # it found nothing, or lacks the language
        second = ""

    def found_in(text: str) -> set[Paragraph]:
        numbers = set(re.findall(r"¦(\d+)(?=¦)", text))
        return {paragraph for number, paragraph in enumerate(paragraphs) if str(number) in numbers}

    return found_in(first or ""), found_in(second)
