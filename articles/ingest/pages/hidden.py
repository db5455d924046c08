"""Removes from a page what is not in its visible running text: scripts, hidden elements, hover cards, footnotes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from lxml.html import HtmlElement

_STUB_CHARACTERS = 600  # less text than this is not a whole story
_SELECTORS_TRIED = 30  # for each class, or a huge style sheet would take minutes
_NOT_TEXT = (
    "//script | //style | //svg | //template | //noscript | //iframe | //object | //video | //audio | //select"
    " | //textarea | //rt | //rp | //annotation | //comment()"
)
_HIDDEN = (
    "//*[@hidden != 'until-found' or @popover or @role = 'tooltip' or @role = 'dialog']"
    " | //dialog[not(@open)] | //details[not(@open)]"
)
_HIDING_STYLE = re.compile(
    r"(?<![\w-])(?:display *: *none|visibility *: *hidden|clip: *rect\( *[01]\D"
    r"|clip-path: *inset\( *(?:50|100)%|(?:left|top|text-indent): *-\d{4})",
    re.IGNORECASE,
)
_SHOWING_STYLE = re.compile(r"display: *(?!none)[a-z]|visibility: *visible", re.IGNORECASE)
# Most style sheets are separate files, which are not fetched. So these conventional class names are taken to hide.
_HIDING_CLASS = re.compile(
    r"(?:^| )(?:(?:is-|u-|d-)?(?:hidden|hide)|d-none|invisible)(?: |$)"
    r"|visually[-_]?hidden|(?:sr|reader)[-_]?only|screen[-_]?reader|show-for-sr|off-?screen|assistive"
    r"|a11y[-_]?(?:hidden|text)|element-invisible"
    r"|(?:tooltip|pop(?:over|up)|hover|rollover)[-_]*(?:content|text|body|card|box|panel|inner)",
    re.IGNORECASE,
)
_CARD_CLASS = re.compile("tooltip|pop(?:over|up)|(?:side|foot|margin)-?note", re.IGNORECASE)
_SHOWN_WHEN_WIDE = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|inline|flex|grid)")
_NOTE_MARK = re.compile(r"[\[(]?(?:\d{1,3}(?:[,–-] ?\d{1,3})*|[a-z]|[*†‡§]+)[\])]?")
_RAISED = str.maketrans("0123456789-−+", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻⁺")


def remove_hidden(tree: HtmlElement) -> None:
    """Removes what is hidden from `tree`, in place, and turns superscript digits into their Unicode forms."""
    styles = " ".join(tree.xpath("//style[not(contains(@media, 'print') or ancestor::noscript)]/text()"))
    drop(tree.xpath(_NOT_TEXT))
    total = _paragraph_characters(tree)
    drop([element for element in _hidden(tree, styles) if not _holds_the_story(element, total)])
    drop(list(filter(_is_hover_card, tree.xpath("//p//span | //li//span"))))
    drop(list(_footnotes(tree)))
    for raised in tree.xpath("//sup[not(*)]"):  # or 10<sup>6</sup> would read 106
        raised.text = raised.text and raised.text.translate(_RAISED)


def drop(elements: Iterable[HtmlElement]) -> None:
    for element in elements:
        if element.getparent() is not None:
            element.drop_tree()


def _holds_the_story(hidden: HtmlElement, total: int) -> bool:
    """Returns whether a hidden element holds the story itself, which a script would reveal.

    It does if it has a headline and a story's worth of text, or nearly all of the page's `total` paragraph text.
    """
    size = _paragraph_characters(hidden)
    has_headline = size > _STUB_CHARACTERS and hidden.find(".//h1") is not None
    return has_headline or total - size < min(size, _STUB_CHARACTERS)


def _paragraph_characters(element: HtmlElement) -> int:
    return sum(len(paragraph.text_content()) for paragraph in element.iterdescendants("p"))


def _hidden(tree: HtmlElement, styles: str) -> Iterator[HtmlElement]:
    """Yields the elements that an attribute, an inline style, a class name or the page's style sheets hide."""
    yield from tree.xpath(_HIDDEN)
    for decoration in tree.xpath("//body//*[@aria-hidden = 'true']"):
        # A drop capital is set twice: once to be seen, and once within its word for screen readers.
        if decoration.tag != "span" or decoration.getparent().text_content().count(decoration.text_content()) < 2:
            yield decoration
    hiding, shown = _read_styles(styles)
    for element in tree.xpath("//body//*[@class or @id or @style]"):
        classes, style, names = element.get("class", ""), element.get("style", ""), _names(element)
        by_convention = element.tag not in ("a", "abbr", "button") and _HIDING_CLASS.search(classes)
        selectors = (selector for name in names for selector in hiding.get(name, [])[:_SELECTORS_TRIED])
        by_rule = names.isdisjoint(shown) and any(_matches(element, selector) for selector in selectors)
        overruled = _SHOWN_WHEN_WIDE.search(classes) or _SHOWING_STYLE.search(style)
        # A size of 0 hides only an element with no children, because children may set sizes of their own.
        is_sizeless = not len(element) and re.search(r"(?<![\w-])(?:font-size|height): *0[a-z]* *(?:[;!]|$)", style)
        if is_sizeless or _HIDING_STYLE.search(style) or ((by_convention or by_rule) and not overruled):
            yield element


Selector = list[set[str]]  # the tag, classes and id of an element's ancestors and, last, its own


def _read_styles(styles: str) -> tuple[dict[str, list[Selector]], set[str]]:
    """Returns the simple selectors that hide an element, and the classes and ids that some rule shows.

    The selectors are keyed by their last class or id. A hiding rule inside @media is ignored, as it may not apply.
    """
    hiding, shown = defaultdict(list), set()
    opened: list[str] = []
    for text, brace in re.findall(r"([^{}]*)([{}]|$)", re.sub(r"(?s)/\*.*?(?:\*/|$)", "", styles)):
        if brace == "{":
            opened.append(text.rpartition(";")[2])
        elif opened:
            selectors, hides = opened.pop(), _HIDING_STYLE.search(text)
            for selector in selectors.split(",") if hides or _SHOWING_STYLE.search(text) else ():
                if re.fullmatch(r"[\w\s.#>-]+", selector) and (last := re.findall(r"[.#][\w-]+$", selector.strip())):
                    if not hides:
                        shown.add(last[0])
                    elif not opened:
                        parts = selector.replace(">", " ").split()
                        hiding[last[0]].append([set(re.findall(r"[.#]?[\w-]+", part)) for part in parts])
    return hiding, shown


def _names(element: HtmlElement) -> set[str]:
    return {element.tag, f"#{element.get('id')}", *(f".{name}" for name in element.get("class", "").split())}


def _matches(element: HtmlElement, selector: Selector) -> bool:
    *outer, own = selector
    around = map(_names, element.iterancestors())
    return own <= _names(element) and all(any(part <= names for names in around) for part in reversed(outer))


def _is_hover_card(span: HtmlElement) -> bool:
    """Returns whether the span is a hover card, such as a tooltip.

    A hover card follows the word that opens it with no space, so their words would run together if it were visible.
    """
    text, before = span.text_content(), _text_before(span)[-1:]
    if len(" ".join(span.itertext()).split()) < 3 or not before.strip() or before in "(“‘\"'—–-":
        return False
    is_all_links = len(span.findall(".//a")) > 1 and not "".join(span.xpath(".//text()[not(ancestor::a)]")).strip()
    goes_on = (span.tail or span.getparent().tail or "").strip()
    return bool(
        _CARD_CLASS.search(span.get("class", ""))
        or (before.islower() and goes_on and (text[0].isupper() or is_all_links))
    )


def _text_before(element: HtmlElement) -> str:
    """Returns the text that comes just before the element on its line."""
    for previous in element.itersiblings(preceding=True):
        if text := previous.tail or previous.text_content():
            return str(text)
    parent = element.getparent()
    return parent.text or (_text_before(parent) if parent.tag in ("a", "span") else "")


def _footnotes(tree: HtmlElement) -> Iterator[HtmlElement]:
    """Yields the footnote marks in the text, and the notes at which they point."""
    by_id = {element.get("id"): element for element in tree.xpath("//*[@id]")}
    for mark in tree.xpath("//sup | //a[contains(@href, '#')] | //p//span | //p//button"):
        text = mark.text_content().strip()
        targets = [link.get("href").partition("#")[2] for link in mark.iter("a") if "#" in link.get("href", "")]
        raised = mark.tag == "sup" or mark.find(".//sup") is not None
        in_brackets = text.startswith("[") and text.endswith("]")
        # A mark that is neither raised nor a link must not follow "4.", or it could be the decimals of a price.
        is_raised_or_link = raised or targets
        after_stop = re.search(
            r"[.,;:!?][”’\"]?$" if is_raised_or_link else r"\D[.!?][”’\"]?$", _text_before(mark)[-3:]
        )
        if (
            (in_brackets and (raised or (targets and len(text) < 12) or text[1:-1].isdigit()))
            or (_NOTE_MARK.fullmatch(text) and (after_stop or (raised and mark.xpath("self::a | .//a"))))
            or (mark.tag == "sup" and re.search("ref|note|cit", mark.get("class", "")))
            or mark.get("role") == "doc-noteref"
        ):
            yield mark
            yield from (note for note in map(by_id.get, targets) if note is not None and note.tag in ("li", "p"))
