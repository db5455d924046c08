"""Where an article came from, and on what terms it may be published again."""

import re
from collections.abc import Mapping
from typing import NamedTuple

# The names that tables, Markdown front matter and a text's header give each field, in order of preference.
FIELD_NAMES = {
    "url": ("url", "link", "source"),
    "license": ("license", "licence"),
    "credit": ("credit", "attribution", "author"),
}
_WEB_ADDRESS = re.compile(r"(?:(?P<scheme>https?://)(?:[^/\s]*@)?|(?=www\.))(?P<rest>\S+)", re.IGNORECASE)


class Attribution(NamedTuple):
    """An article's web address, licence and credit. Each is "" if it is unknown. All three go into the export."""

    url: str = ""
    license: str = ""
    credit: str = ""

    @classmethod
    def from_fields(cls, fields: Mapping[str, str]) -> "Attribution":
        """Returns the attribution in a row or a header, whose keys are in lower case."""
        values = {field: [fields.get(name, "") for name in names] for field, names in FIELD_NAMES.items()}
        values["url"] = list(map(public_address, values["url"]))
        return cls(**{field: next(filter(None, found), "") for field, found in values.items()})

    def completed_by(self, other: "Attribution") -> "Attribution":
        """Returns this attribution, with its unknown fields taken from `other`."""
        return Attribution(*(ours or theirs for ours, theirs in zip(self, other, strict=True)))


def public_address(text: str) -> str:
    """Returns a web address without any user name and password, or "" for anything else, such as a local path.

    >>> public_address("https://ann:secret@example.org/ferry"), public_address("/home/ann/ferry.txt")
    ('https://example.org/ferry', '')
    """
    address = _WEB_ADDRESS.fullmatch(text)
    return (address["scheme"] or "https://") + address["rest"] if address else ""
