"""The editable form of an article, texts/NAME.txt: a header, then one sentence a line."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from articles.attribution import Attribution
from articles.files import read_text
from hare_core.errors import InputError, suggestion

MIN_SENTENCES = 4  # The paper's models cluster an article's sentences into four concepts.
MAX_SENTENCES = 2_000
MAX_SENTENCE = 3_000  # characters
MAX_CHARACTERS = 1_000_000
MAX_TITLE = 300

_FIELDS = ("id", "title", "source", "url", "license", "licence", "credit", "fingerprint", "review")
# A header line is "# name: value". The space after # may be missing if the name is a known one.
_FIELD = re.compile(rf"#(?: |(?=(?:{'|'.join(_FIELDS)}) ?:))(\w+) ?: ?(.*)", re.IGNORECASE)
_ID = re.compile(r"[a-z0-9][a-z0-9-]{0,63}")
# Terminal escapes and control characters. Joiners and direction marks stay: Persian, Hebrew and emoji need them.
_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff\ud800-\udfff]"
)


@dataclass(frozen=True)
class Text:
    """A parsed file from texts/. `header` holds the `# name: value` fields at its top."""

    path: Path
    header: Mapping[str, str]
    sentences: tuple[str, ...]

    @property
    def id(self) -> str:
        return self.header["id"]

    @property
    def title(self) -> str:
        return self.header["title"]

    @property
    def attribution(self) -> Attribution:
        return Attribution.from_fields(self.header)


def tidy(line: str) -> str:
    """Returns the line in Unicode NFC, with single spaces and no invisible characters.

    Lines that look the same then compare as equal.
    """
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", line)).split())


def check_length(origin: str, text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{origin}: too long, over the limit of {MAX_CHARACTERS:,} characters. Shorten it.")


def render(header: Mapping[str, str], sentences: Sequence[str], left_out: Sequence[tuple[int, str]] = ()) -> str:
    """Returns the content of a file in texts/.

    `left_out` holds (position, line) pairs. Each line is written at its position as a comment, so that the experimenter
    can restore it by deleting the #.
    """
    fields = [f"# {name}: {tidy(value)}" for name, value in header.items()]
    lines = list(sentences)
    for place, line in reversed(left_out):
        lines.insert(place, f"# {line}")
    return "\n".join([*fields, "", *lines, ""])


def has_header(content: str) -> bool:
    """Returns whether the content starts as a file in texts/ does."""
    return "id" in split_header(content)[0]


def split_header(content: str) -> tuple[dict[str, str], str]:
    """Returns the known `# name: value` fields at the top of any text, and the rest of the text."""
    header: dict[str, str] = {}
    lines = content.lstrip().split("\n")
    for line in lines:
        field = _FIELD.fullmatch(tidy(line))
        if not field or field[1].lower() not in _FIELDS - header.keys():
            break
        header[field[1].lower()] = field[2]
    return header, "\n".join(lines[len(header) :])


def read(path: Path, language: str | None = None) -> Text:
    return parse(read_text(path, language=language), path)


def parse(content: str, path: Path) -> Text:
    """Returns the header and sentences. Raises InputError with every problem found, each with its line number."""
    header: dict[str, str] = {}
    sentences: list[str] = []
    problems: list[str] = []
    below_header = False
    for number, line in enumerate(map(tidy, content.split("\n")), start=1):
        field = _FIELD.fullmatch(line)
        below_header |= not line and {"id", "title"} <= header.keys()
        if field and not sentences:
            # After the blank line that ends the header, "# Update: it sailed." is a comment, not an unknown field.
            # A known field that is still missing does count there, because an editor may have double-spaced the file.
            if below_header and field[1] not in _FIELDS - header.keys():
                continue
            name, value = field[1].lower(), field[2]
            if problem := _field_problem(name, value, header):
                problems.append(f"{path}:{number}: {problem}")
            header[name] = value
        elif line and line.split()[0] != "#":
            sentences.append(line)
            if len(line) > MAX_SENTENCE:
                problems.append(f"{path}:{number}: a sentence may have {MAX_SENTENCE:,} characters. Break the line.")
            if len(sentences) > MAX_SENTENCES:
                problems.append(f"{path}:{number}: over the limit of {MAX_SENTENCES:,} sentences. Shorten it.")
                break
    if missing := [f"`# {name}: ...`" for name in ("id", "title") if name not in header]:
        problems.append(
            f"{path}:1: the header lacks {' and '.join(missing)}. Write that above the first sentence or, "
            "if this is a new article, move it out of texts/ and give it to `hare add`."
        )
    elif len(sentences) < MIN_SENTENCES:
        problems.append(
            f"{path}: an article needs {MIN_SENTENCES} sentences, one a line, and this has {len(sentences)}. "
            "Add some or delete the file."
        )
    if problems:
        raise InputError(*problems)
    return Text(path, header, tuple(sentences))


def _field_problem(name: str, value: str, earlier: Mapping[str, str]) -> str | None:
    if name not in _FIELDS:
        return f"unknown header field {name!r}. {suggestion(name, _FIELDS)}"
    if name in earlier:
        return f"a second {name!r} in the header. Keep one."
    if name == "id" and not _ID.fullmatch(value):
        return "an id is 1 to 64 small letters, digits and hyphens, like `river-treaty`. Restore or mend it."
    if name == "title" and not 0 < len(value) <= MAX_TITLE:
        return f"a title has 1 to {MAX_TITLE} characters. Mend it."
    return None
