"""The article in a web page. trafilatura finds it, and newspaper4k gives a second opinion."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import newspaper
import trafilatura
from lxml.html import HtmlElement, tostring  # type: ignore[import-untyped]
from trafilatura.metadata import extract_metadata

from articles.ingest import drafts, furniture
from articles.ingest.drafts import Draft
from articles.ingest.splitting import words
from articles.texts import check_length, tidy
from hare_core.errors import InputError

AGREEMENT = 0.9
MAX_ELEMENTS = 50_000
_BY_HAND = "Paste its text into a .txt file and add that."

_STUB_SENTENCES = 10
_UNSEEN = "//script | //style | //svg | //template | //comment()"
# Blogs set a sub-heading as a bold paragraph, and a caption as an italic one under its image.
_HEADINGS = (
    "//h1 | //h2 | //h3 | //h4 | //h5 | //h6"
    " | //p[normalize-space() = normalize-space(b | strong)][string-length() < 60][not(contains(., '.'))]"
)
_CAPTIONS = (
    "//figcaption | //p[em | i][normalize-space() = normalize-space(em | i)]"
    "[preceding-sibling::*[1][descendant-or-self::img][not(normalize-space())]]"
)
_CAPTION_CLASS = re.compile(r"caption|byline|(?:photo|image|media)[-_]*credit|read[-_]*more", re.IGNORECASE)
_PAYWALL = re.compile(
    r"(?:subscribe|register|(?:sign|log) (?:in|up)|account)\b[^.]{0,40}"
    r"\bto (?:continue|keep reading|read|unlock)"
    r"|to (?:continue|keep) reading\b[^.]{0,40}\b(?:subscri|register|(?:sign|log) (?:in|up))"
    r"|already (?:a subscriber|subscribed)|subscribers?[ -]only"
    r"|this (?:article|story|content|post) is[^.]{0,30} (?:subscribers|members)"
    r"|(?:reached|used)\b[^.]{0,40}\bfree (?:article|stor)|réservée? aux abonnés|nur für abonnenten"
    r"|(?:solo|exclusivo) para suscriptores",
    re.IGNORECASE,
)
_NOT_FREE = re.compile(r'"isAccessibleForFree"\s*:\s*"?false', re.IGNORECASE)
_CONSENT = re.compile(
    r"cookie|consent|privacy|our partners|personal data|personali[sz]ed|(?:accept|reject) all", re.IGNORECASE
)
_WE_USE_COOKIES = re.compile(
    r"\b(?:we|our|this (?:web)?site|accept|wir|nous|utilizamos)\b[^.]{0,60}\bcookies", re.IGNORECASE
)


def extract(html: str, origin: str, language: str) -> Draft:
    tree = trafilatura.load_html(html)
    if tree is None:
        raise InputError(f"{origin}: no article was found in this page. {_BY_HAND}")
    if sum(1 for _ in tree.iter()) > MAX_ELEMENTS:
        raise InputError(f"{origin}: too long, over the limit of {MAX_ELEMENTS:,} HTML elements. {_BY_HAND}")
    _drop(tree.xpath(_UNSEEN))
    visible = tidy(" ".join(tree.xpath("//text()[not(ancestor::nav or ancestor::footer)]")))
    check_length(origin, visible)
    title = extract_metadata(tree, extensive=False).title or ""
    headings = {tidy(heading.text_content()) for heading in tree.xpath(_HEADINGS)}
    _drop_captions(tree)
    _unwrap(tree)
    cleaned = tostring(tree, encoding="unicode")

    body = trafilatura.extract(tree, favor_precision=True, include_comments=False, include_tables=False)
    draft = drafts.from_paragraphs(origin, title, _paragraphs(body or "", headings), language)
    _refuse_walls(draft, visible, marked_unfree=bool(_NOT_FREE.search(html)))

    review = []
    if doubt := _second_opinion(draft, cleaned, headings, language):
        review.append(doubt)
    if any(map(_PAYWALL.search, draft.sentences)) or _NOT_FREE.search(html):
        review.append("may be cut off by a paywall")
    if (declared := re.split("[-_]", tree.get("lang", ""))[0].lower()) not in ("", language):
        review.append(f"the page gives its language as {declared[:8]}")
    # Every page has furniture, so what was left out is no news.
    return replace(draft, review=tuple(review), left_out=())


def _drop(elements: Sequence[HtmlElement]) -> None:
    for element in elements:
        if element.getparent() is not None:
            element.drop_tree()


def _drop_captions(tree: HtmlElement) -> None:
    # A wrapper around the whole story may well have a class such as "has-captions".
    labelled = [
        e for e in tree.xpath("//*[@class]") if _CAPTION_CLASS.search(e.get("class")) and len(e.findall(".//p")) < 3
    ]
    _drop([*tree.xpath(_CAPTIONS), *(e for e in labelled if len(e.text_content()) < 600)])


def _unwrap(tree: HtmlElement) -> None:
    """Line breaks in the source are no breaks on the page, and would pass for ends of paragraphs."""
    for element in tree.iter():
        element.text = element.text and re.sub(r"\s+", " ", element.text)
        element.tail = element.tail and re.sub(r"\s+", " ", element.tail)


def _paragraphs(body: str, headings: set[str]) -> list[str]:
    return [line for line in map(tidy, body.split("\n")) if line and line not in headings]


def _refuse_walls(draft: Draft, visible: str, marked_unfree: bool) -> None:
    count = len(draft.sentences)
    about_consent = sum(bool(_CONSENT.search(sentence)) for sentence in draft.sentences)
    remedy = "Open it in your browser, save the page and add the saved file."
    if about_consent >= count / 2 and _WE_USE_COOKIES.search(" ".join(draft.sentences) or visible):
        raise InputError(f"{draft.origin}: a cookie wall stands in place of the article. {remedy}")
    if count < _STUB_SENTENCES and (marked_unfree or _PAYWALL.search(visible)):
        raise InputError(f"{draft.origin}: a paywall shows only the start of the article. {remedy}")
    if not count:
        raise InputError(f"{draft.origin}: no article was found; the page may need JavaScript. {remedy}")
    drafts.check(draft)


def _second_opinion(draft: Draft, html: str, headings: set[str], language: str) -> str | None:
    try:
        body = newspaper.fulltext(html, language)
    except (AttributeError, ImportError, ValueError):  # it found nothing, or lacks the language
        return "no second extractor could confirm the text"
    story, _ = furniture.sift(_paragraphs(body, headings))
    ours, theirs = (Counter(words(" ".join(text))) for text in (draft.sentences, story))
    agreement = 2 * (ours & theirs).total() / max(ours.total() + theirs.total(), 1)
    return f"the two extractors agree on only {int(agreement * 100)}%" if agreement < AGREEMENT else None
