"""The title and running text of a Markdown file."""

import re
from collections.abc import Sequence
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(\w+:.*?)\n---[ \t]*\n", re.DOTALL)
_FIELD = re.compile(r"^(\w+): *([\"']?)(.*?)\2 *$", re.MULTILINE)


def split_front_matter(source: str) -> tuple[dict[str, str], str]:
    """Returns the `name: value` fields between the two `---` lines at the top, if any, and the rest of the file."""
    source = source.replace("\xa0", " ")
    if not (front := _FRONT_MATTER.match(source)):
        return {}, source
    return {name.lower(): value for name, _, value in _FIELD.findall(front[1])}, source[front.end() :]


def title_and_text(source: str, title: str) -> tuple[str, str]:
    """Returns `title` or else the opening heading, if any, and the paragraphs with blank lines between them.

    Headings, images, captions, tables and code blocks are left out. Links and emphasis are reduced to their words.
    """
    paragraphs: list[str] = []
    after_image = False
    for opener, token in pairwise(MarkdownIt().enable(["table", "strikethrough"]).parse(source)):
        parts = [part for part in token.children or () if part.type != "text" or part.content.strip()]
        if opener.type == "heading_open" and not (title or paragraphs):
            title = _plain_text(token)
        elif opener.type == "paragraph_open" and parts:
            image = parts[0].type == "image"
            prose = [part for part in parts if part.type not in ("image", "softbreak")]
            caption = (image or after_image) and _is_wholly_emphasised(prose, "em")
            subheading = (
                _is_wholly_emphasised(prose, "strong")
                and len(_plain_text(token).split()) < 8
                and "." not in token.content
            )
            if not (caption or subheading):
                paragraphs.append(_plain_text(token))
            after_image = image and not caption
    return title, "\n\n".join(paragraphs)


def _plain_text(inline: Token) -> str:
    kept = {"softbreak": "\n", "hardbreak": "\n"}
    parts = inline.children or ()
    return "".join(p.content if p.type in ("text", "code_inline") else kept.get(p.type, "") for p in parts)


def _is_wholly_emphasised(parts: Sequence[Token], emphasis: str) -> bool:
    """Returns whether the parts are a single span of `emphasis`, which is "em" or "strong"."""
    return [part.type for part in parts] == [f"{emphasis}_open", "text", f"{emphasis}_close"]
