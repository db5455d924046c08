"""Reads what a page says about itself: its address, licence and credit."""

import re
from collections.abc import Iterable

from lxml.html import HtmlElement
from trafilatura.settings import Document

from articles.attribution import Attribution, public_address
from articles.texts import tidy

_ADDRESSES = "//link[@rel = 'canonical']/@href | //meta[@property = 'og:url']/@content"
_SAVED_FROM = re.compile(r"<!-- saved from url=\(\d+\)(\S+) -->")  # Chrome and Edge write this in a saved page
_LICENSE_LINKS = "//link[@rel = 'license' or @itemprop = 'license']/@href"
_LICENSE_TAG = re.compile(r"(?:dc(?:terms)?\.)?(?:rights\.)?licen[sc]e", re.IGNORECASE)
_RIGHTS_TAG = re.compile(r"dc(?:terms)?\.rights", re.IGNORECASE)
_LICENSE_IN_JSON = re.compile(r'"license"\s*:\s*"([^"]+)"')


def read_attribution(tree: HtmlElement, html: str, metadata: Document) -> Attribution:
    """Returns the attribution that the page declares. `metadata` is what trafilatura read from it."""
    addresses = [*tree.xpath(_ADDRESSES), *_SAVED_FROM.findall(html)]
    linked_data = " ".join(tree.xpath("//script[@type = 'application/ld+json']/text()")).replace("\\/", "/")
    licenses = [
        *tree.xpath(_LICENSE_LINKS),
        *_meta_values(tree, _LICENSE_TAG),
        metadata.license or "",  # from a link in the page's body
        *_LICENSE_IN_JSON.findall(linked_data),
        *_meta_values(tree, _RIGHTS_TAG),
    ]
    author, site = metadata.author or "", metadata.sitename or ""
    credit = ", ".join(filter(None, (author, "" if site in author else site)))
    return Attribution(_first(public_address(tidy(address)) for address in addresses), _first(licenses), credit)


def _meta_values(tree: HtmlElement, name: re.Pattern[str]) -> list[str]:
    """Returns the content of each <meta> tag with this name."""
    tags = tree.xpath("//meta[@content]")
    return [tag.get("content") for tag in tags if name.fullmatch(tag.get("name") or tag.get("property") or "")]


def _first(values: Iterable[str]) -> str:
    return next(filter(None, map(tidy, values)), "")
