"""Recruiting sources, such as Prolific or a mailing list, and the links through which their volunteers arrive.

A link ends in `?start=PAYLOAD`. The payload is the source's `link`, which may be followed by `_` and the volunteer's
id on the recruiting platform, as in `p_5f3c...`.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from surveys.study.fields import Count, Name, Section, Words

# The source name recorded for a person who came through no source's link.
DIRECT = "direct"
ID_FORMAT = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
# The longest payload. Until consent it is kept in the consent buttons' data, which Telegram limits to 64 bytes.
PAYLOAD_LIMIT = 40
PROLIFIC_PLACEHOLDER = "{{%PROLIFIC_PID%}}"


def _check_link(link: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,15}", link):
        raise ValueError(f"{link!r} must be 1 to 15 letters, digits, _ or -, to leave room for an id")
    return link


def _check_completion_url(url: str) -> str:
    address = urlsplit(url)
    if address.scheme not in ("http", "https") or not address.hostname or re.search(r"\s", url):
        raise ValueError("must be a web address that starts with https://, with no spaces")
    if re.search(r"[{}]", re.sub(r"\{(id|code)\}", "", url) + address.netloc):
        raise ValueError("only {id} and {code} can be filled in, and only after the host's name")
    return url


class Source(Section):
    """One [[sources]] section of study.toml. docs/study-file.md explains its keys."""

    name: Name
    link: Annotated[str, AfterValidator(_check_link)]
    cap: int | None = Field(default=None, ge=0)
    articles_per_person: Count | None = None
    completion_code: Words | None = None
    completion_url: Annotated[Words, AfterValidator(_check_completion_url)] | None = None
    needs_id: bool = False
    id_placeholder: Words = PROLIFIC_PLACEHOLDER
    id_pattern: re.Pattern[str] = re.compile(".*")

    @model_validator(mode="before")
    @classmethod
    def _default_link_to_name(cls, given: Any) -> Any:
        return {"link": str(given.get("name"))[:15], **given} if isinstance(given, dict) else given

    @property
    def pays(self) -> bool:
        """Whether its volunteers get a completion code or address, with which to claim pay or credit."""
        return bool(self.completion_code or self.completion_url)

    @property
    def payload(self) -> str:
        """The payload of the link that the experimenter posts, with a placeholder where the platform puts the id."""
        return f"{self.link}_{self.id_placeholder}" if self.needs_id else self.link

    def accepts_id(self, text: str) -> bool:
        return bool(ID_FORMAT.fullmatch(text) and self.id_pattern.fullmatch(text))


class Link(NamedTuple):
    """A parsed payload: the source that a person came through, and their id there if the link held a valid one."""

    source: Source
    recruit_id: str | None

    @property
    def payload(self) -> str:
        return "_".join(filter(None, [self.source.link, self.recruit_id]))


def read_link(sources: Iterable[Source], payload: str) -> Link | None:
    """The source and id that a payload names, or None if it names no source. An invalid or unwanted id is dropped."""
    # The longest link is tried first, so that `p_uk` is not read as the link `p` with the id `uk`.
    for source in sorted(sources, key=lambda source: -len(source.link)):
        if found := re.fullmatch(f"{source.link}(?:_(.*))?", payload):
            recruit_id = found[1] or ""
            keeps_id = source.needs_id and len(payload) <= PAYLOAD_LIMIT and source.accepts_id(recruit_id)
            return Link(source, recruit_id if keeps_id else None)
    return None


def as_typed_id(text: str) -> str:
    """An id as a keyboard in any language may type it, in ASCII.

    >>> as_typed_id(" １２３ａ "), as_typed_id("٤٥")
    ('123a', '45')
    """
    return "".join(str(unicodedata.decimal(each, each)) for each in unicodedata.normalize("NFKC", text).strip())


def with_prolific_id(sources: Sequence[Source], payload: str, prolific_id: str) -> str:
    """The payload with the id that Prolific adds to an address as PROLIFIC_PID, unless it has an id of its own.

    Without a payload, the id goes to the source that has Prolific's placeholder, if exactly one has.
    """
    prolific = [source for source in sources if source.needs_id and source.id_placeholder == PROLIFIC_PLACEHOLDER]
    link = read_link(sources, payload) if payload else Link(prolific[0], None) if len(prolific) == 1 else None
    if link and link.source in prolific and not link.recruit_id:
        return f"{link.source.link}_{prolific_id}"
    return payload


def names_of(source: Source, earlier: Iterable[Source]) -> frozenset[str]:
    """Every name that `source` has had, given the sources of the study's `earlier` versions.

    A source stays the same one through any edit that keeps either its name or its link.
    """
    names, links = {source.name}, {source.link}
    others = list(earlier)
    while matches := [other for other in others if other.name in names or other.link in links]:
        names |= {other.name for other in matches}
        links |= {other.link for other in matches}
        others = [other for other in others if other not in matches]
    return frozenset(names)
