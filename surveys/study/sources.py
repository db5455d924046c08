"""The ways into a study, and what their links carry."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from surveys.study.fields import Count, Name, Section, Words

DIRECT = "direct"
ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
# One link works in every channel, and has to ride in the consent screen's buttons.
PAYLOAD_LIMIT = 40


def _link(link: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,15}", link):
        raise ValueError(f"{link!r} must be 1 to 15 letters, digits, _ or -, to leave room for an id")
    return link


def _url(url: str) -> str:
    address = urlsplit(url)
    if address.scheme not in ("http", "https") or not address.hostname or re.search(r"\s", url):
        raise ValueError("must be a web address that starts with https://, with no spaces")
    if re.search(r"[{}]", re.sub(r"\{(id|code)\}", "", url) + address.netloc):
        raise ValueError("only {id} and {code} can be filled in, and only after the host's name")
    return url


class Source(Section):
    name: Name
    link: Annotated[str, AfterValidator(_link)]
    cap: int | None = Field(default=None, ge=0)
    articles_per_person: Count | None = None
    completion_code: Words | None = None
    completion_url: Annotated[Words, AfterValidator(_url)] | None = None
    needs_id: bool = False
    id_placeholder: Words = "{{%PROLIFIC_PID%}}"
    id_pattern: re.Pattern[str] = re.compile(".*")

    @model_validator(mode="before")
    @classmethod
    def _link_is_its_name(cls, given: Any) -> Any:
        return {"link": str(given.get("name"))[:15], **given} if isinstance(given, dict) else given

    @property
    def pays(self) -> bool:
        return bool(self.completion_code or self.completion_url)

    @property
    def payload(self) -> str:
        """What follows ?start= in the link that is posted."""
        return f"{self.link}_{self.id_placeholder}" if self.needs_id else self.link

    def accepts_id(self, text: str) -> bool:
        return bool(ID.fullmatch(text) and self.id_pattern.fullmatch(text))


class Link(NamedTuple):
    """What a link says of the person who opened it."""

    source: Source
    recruit_id: str | None

    @property
    def payload(self) -> str:
        return "_".join(filter(None, [self.source.link, self.recruit_id]))


def read_link(sources: Iterable[Source], payload: str) -> Link | None:
    """From a payload such as `p_5f3c...`. Anything in it but a source's link and a usable id is dropped."""
    for source in sorted(sources, key=lambda source: -len(source.link)):
        if found := re.fullmatch(f"{source.link}(?:_(.*))?", payload):
            usable = source.needs_id and len(payload) <= PAYLOAD_LIMIT and source.accepts_id(found[1] or "")
            return Link(source, found[1] if usable else None)
    return None


def names_of(source: Source, earlier: Iterable[Source]) -> frozenset[str]:
    """Every name that it has gone by. A source is the same one for as long as it keeps its name or its link."""
    names, links = {source.name}, {source.link}
    others = list(earlier)
    while kin := [other for other in others if other.name in names or other.link in links]:
        names |= {other.name for other in kin}
        links |= {other.link for other in kin}
        others = [other for other in others if other not in kin]
    return frozenset(names)
