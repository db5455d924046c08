"""Breaks a page's text into paragraphs, as a browser does."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from lxml.etree import iterwalk
from lxml.html import HtmlElement

from articles.ingest.boilerplate import without_bullet
from articles.texts import tidy

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NOT_CONTAINERS = ("p", "li", "ul", "ol", "blockquote", "dl", "dd", "dt", "pre")
_BLOCKS = re.compile(
    "h[1-6r]|address|article|aside|blockquote|body|caption|center|d[dlt]|details|dialog|div|fieldset|figcaption|figure"
    "|footer|form|head|header|hgroup|html|legend|li|main|nav|[ou]l|p|pre|section|summary|table|t[dhr]|title"
)


@dataclass(frozen=True)
class Run:
    """A stretch of text between two tags: an element's `text` or its `tail`."""

    element: HtmlElement
    slot: str  # "text" or "tail"
    text: str
    within: tuple[HtmlElement, ...]  # the inline elements around it


@dataclass(frozen=True, eq=False)
class Paragraph:
    """Text that a browser shows as one paragraph. `block` is the nearest block-level element around it."""

    number: int  # its place on the page
    block: HtmlElement
    runs: tuple[Run, ...]
    after_rule: bool  # whether a horizontal rule comes before it

    @cached_property
    def text(self) -> str:
        return without_bullet(tidy("".join(run.text for run in self.runs)))

    @property
    def links(self) -> list[HtmlElement]:
        return [element for run in self.runs for element in run.within if element.tag == "a" and element.get("href")]

    @cached_property
    def container(self) -> HtmlElement:
        """The element that holds this paragraph and its neighbours. Lists and block quotes do not count as one."""
        return next(
            e
            for e in (self.block, *self.block.iterancestors())
            if e.tag not in _NOT_CONTAINERS or e.getparent() is None
        )

    @property
    def css_class(self) -> str:
        return first_class(self.block)

    @property
    def is_quoted(self) -> bool:
        return bool(self.block.xpath("ancestor-or-self::blockquote"))

    @cached_property
    def article(self) -> HtmlElement | None:
        """The nearest <article> around the paragraph, if any."""
        return next(iter(self.block.xpath("ancestor-or-self::article[1]")), None)

    @property
    def markup(self) -> tuple[str, str, str]:
        """The paragraph's tag and class, and its container's class."""
        return self.block.tag, self.css_class, first_class(self.container)

    @property
    def is_caption(self) -> bool:
        return bool(self.block.xpath("ancestor-or-self::figcaption"))

    @property
    def list_element(self) -> HtmlElement | None:
        """The outermost list of which the paragraph is an item, if any."""
        return next(iter(self.block.xpath("ancestor::ul | ancestor::ol | ancestor::dl")), None)

    @property
    def is_bold(self) -> bool:
        return self.share("b", "strong") == 1

    @property
    def is_italic(self) -> bool:
        return self.share("i", "em", "small") > 0.8 or "italic" in self.block.get("style", "")

    def is_set_like(self, other: "Paragraph") -> bool:
        """Returns whether the two have the same tag and class."""
        return (self.block.tag, self.css_class) == (other.block.tag, other.css_class)

    def share(self, *tags: str) -> float:
        """Returns the share of the paragraph's letters that are inside any of these tags."""
        sizes = [(len(re.sub(r"\W", "", run.text)), any(e.tag in tags for e in run.within)) for run in self.runs]
        return sum(count for count, tagged in sizes if tagged) / max(1, sum(count for count, _ in sizes))


def is_block(element: HtmlElement) -> bool:
    return bool(_BLOCKS.fullmatch(element.tag))


def first_class(element: HtmlElement) -> str:
    """Returns the element's first CSS class, which usually says what it is. Later classes tend to be variations."""
    return "".join(element.get("class", "").split()[:1])


def size(paragraphs: Iterable[Paragraph]) -> int:
    return sum(len(paragraph.text) for paragraph in paragraphs)


def split_paragraphs(tree: HtmlElement) -> list[Paragraph]:
    """Returns the paragraphs that have a letter or a digit, in the page's order."""
    paragraphs: list[Paragraph] = []
    blocks, runs, after_rule = [tree], list[Run](), False
    inline: list[tuple[HtmlElement, ...]] = [()]
    for event, element in iterwalk(tree, events=("start", "end")):
        starts, breaks = event == "start", is_block(element)
        # A <br> ends a paragraph too, unless the text goes on in lower case, which means that it was only wrapped.
        if breaks or (starts and element.tag == "br" and not (element.tail or "").lstrip()[:1].islower()):
            text = tidy("".join(run.text for run in runs))
            if re.search(r"[^\W_]", text):
                paragraphs.append(Paragraph(len(paragraphs), blocks[-1], tuple(runs), after_rule))
                after_rule = False
            after_rule |= element.tag == "hr" or bool(re.fullmatch(r"[-–—_*• ]+", text))
            runs = []
        if starts:
            blocks.append(element if breaks else blocks[-1])
            inline.append(inline[-1] if breaks else (*inline[-1], element))
        else:
            blocks.pop()
            inline.pop()
        slot = "text" if starts else "tail"
        if text := " " if starts and element.tag == "br" else getattr(element, slot):
            runs.append(Run(element, slot, text, inline[-1]))
    return paragraphs
