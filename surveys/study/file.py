"""Reading study.toml, with every problem reported at once and on its line."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from articles import read_text
from hare_core.errors import InputError, suggestion
from surveys.study.columns import MEASURES, RESERVED_COLUMNS
from surveys.study.design import PRACTICE_ARM, Analysis, Arm, Design
from surveys.study.questions import PAPER_RATINGS, Choice, Comment, Comprehension, Quiz, Rating
from surveys.study.sources import DIRECT, Source
from surveys.study.wording import Wording

Key = tuple[str | int, ...]

_LISTS: dict[str, type[BaseModel]] = {
    "arms": Arm,
    "ratings": Rating,
    "choices": Choice,
    "quiz": Quiz,
    "comments": Comment,
    "sources": Source,
}
_TABLES: dict[str, type[BaseModel]] = {"comprehension": Comprehension, "analysis": Analysis, "wording": Wording}
SECTIONS = {"": Design} | _LISTS | _TABLES
# What to do about a line that is not TOML: the first pattern found in the line, or in the parser's words after it.
_REMEDIES = {
    "=\\s*[“”‘’„]": 'Use straight quotation marks ("), not curly ones.',
    "\xa0": "This line holds a no-break space, as text from a web page can. Type its spaces again.",
    "^```": "Remove this line: the backticks came with text copied from a page.",
    r"\n.*(overwrite|twice)": "That key is already set above: keep one of the two.",
    r"\n(Unescaped|Invalid hex|Escaped char)": "Write each backslash twice, or put the text in 'single quotes'.",
    r"\n(Illegal character '.n'|Unterminated|Expected \"'|Found invalid character '.n')": (
        'Close the quotation marks on this line or, for text of several lines, write """ at each end.'
    ),
    "": 'Text goes in "quotation marks", and true and false in lower case.',
}


@dataclass(frozen=True)
class StudyFile:
    """What could be read: `design` leaves out the keys in `faults`."""

    path: Path
    text: str
    design: Design
    faults: dict[Key, str]

    @property
    def problems(self) -> list[str]:
        return [self.problem(*fault) for fault in chain(self.faults.items(), _contradictions(self))]

    def place(self, section: str, i: int) -> int:
        """Which [[section]] of the file is the design's i-th, given that faulty ones were left out."""
        faulty = {key[:2] for key in self.faults}
        return next(islice((n for n in count() if (section, n) not in faulty), i, None))

    def problem(self, key: Key, message: str) -> str:
        lines = _key_lines(self.text)
        line = next((lines[key[:n]] for n in range(len(key), 0, -1) if key[:n] in lines), None)
        name = ".".join(part for part in key if isinstance(part, str))
        return f"{self.path}{f':{line}' if line else ''}: {name}: {message}"


def read_design(folder: Path) -> Design:
    file = read_study_file(folder)
    if file.problems:
        raise InputError(*file.problems)
    return file.design


def read_study_file(folder: Path) -> StudyFile:
    path = folder / "study.toml"
    if not path.is_file():
        raise InputError(f"There is no study in {folder}. Make one with `hare init {folder}`, or set HARE_STUDY.")
    text = read_text(path)
    return StudyFile(path, text, *_salvage(_parse(path, text)))


def _parse(path: Path, text: str) -> dict[str, Any]:
    try:
        settings: dict[str, Any] = _lower_keys(tomllib.loads(text), path)
    except tomllib.TOMLDecodeError as error:
        lines, place = text.rstrip("\n").split("\n"), re.search(r"at line (\d+)", str(error))
        number = min(len(lines), int(place[1])) if place else len(lines)
        remedy = next(text for sign, text in _REMEDIES.items() if re.search(sign, f"{lines[number - 1]}\n{error}"))
        raise InputError(f"{path}:{number}: {error}. {remedy}") from None
    return settings


def _lower_keys(value: Any, path: Path) -> Any:
    if isinstance(value, list):
        return [_lower_keys(item, path) for item in value]
    if not isinstance(value, dict):
        return value
    table: dict[str, Any] = {}
    for key, item in value.items():
        if (lower := key.lower()) in table:
            raise InputError(f"{path}: {key!r} is set twice, in different letter case. Keep one.")
        # A model's parameters are Python names, where case counts.
        table[lower] = item if lower == "parameters" else _lower_keys(item, path)
    return table


def _salvage(settings: dict[str, Any]) -> tuple[Design, dict[Key, str]]:
    """Note each invalid key and go on without it, so that one mistake does not hide the others."""
    try:
        return Design.model_validate(settings), {}
    except ValidationError as error:
        faults = {detail["loc"]: _explain(detail) for detail in error.errors()}
    faulty = {key[:2] for key in faults}
    kept = {
        name: [item for i, item in enumerate(value) if (name, i) not in faulty] if isinstance(value, list) else value
        for name, value in settings.items()
        if not any(key[0] == name and (len(key) == 1 or isinstance(key[1], str)) for key in faulty)
    }
    return Design.model_validate(kept), faults


def _explain(detail: ErrorDetails) -> str:
    key = detail["loc"]
    match detail["type"]:
        case "extra_forbidden":
            return _unknown_key(str(key[-1]), str(key[0]) if len(key) > 1 else "")
        case "missing":
            return "is missing."
        case "tuple_type" if len(key) == 1:
            return f"write each one under its own [[{key[0]}]] line, with double brackets."
        case "model_type":
            return f"must be a table of keys, under a {_header(str(key[0]))} line."
        case "value_error":
            return detail["msg"].removeprefix("Value error, ").rstrip(".?") + ("?" if detail["msg"][-1] == "?" else ".")
    return f"{detail['msg'].replace('Tuple', 'List')}, but it is {str(detail['input'])[:40]!r}."


def _unknown_key(name: str, section: str) -> str:
    for home, model in SECTIONS.items():
        if name in model.model_fields:
            where = f"under {_header(home)}" if home else "at the top of the file, above the first [section]"
            return f"belongs {where}."
    if section == "arms" and not suggestion(name, Arm.model_fields).startswith("Did"):
        return f"unknown key. A model's parameters are written as parameters = {{ {name} = ... }}."
    return f"unknown key. {suggestion(name, SECTIONS[section].model_fields)}"


def _header(section: str) -> str:
    return f"[[{section}]]" if section in _LISTS else f"[{section}]"


def _contradictions(file: StudyFile) -> Iterator[tuple[Key, str]]:
    """Faults between keys. A reference is followed only into a section that was read whole."""
    design, faulty = file.design, {key[0] for key in file.faults}
    columns = set(RESERVED_COLUMNS)
    for section, field, taken in [
        ("arms", "name", {PRACTICE_ARM}),
        ("ratings", "name", columns),
        ("choices", "name", columns),
        ("comments", "name", columns),
        ("sources", "name", {DIRECT}),
        ("sources", "link", set()),
    ]:
        for i, item in enumerate(getattr(design, section)):
            name = getattr(item, field)
            if name.lower() in taken or (taken is columns and name.endswith("_variant")):
                yield (section, file.place(section, i), field), f"{name!r} is taken. Choose another {field}."
            taken.add(name.lower())
        columns.update(PAPER_RATINGS if section == "ratings" else ())
    if not design.arms and "arms" not in faulty:
        yield ("arms",), "a study needs at least one arm."
    analysis = design.analysis
    measures = [
        *MEASURES,
        *(rating.name for rating in design.ratings if not rating.is_check and rating.when == "article"),
    ]
    if analysis.primary_measure not in measures and "ratings" not in faulty:
        yield (
            ("analysis", "primary_measure"),
            f"no such measure. {suggestion(analysis.primary_measure, measures)}",
        )
    elif analysis.primary_measure == "quiz" and not design.quiz and "quiz" not in faulty:
        yield ("analysis", "primary_measure"), "there is no [[quiz]] to measure."
    arms = [arm.name for arm in design.arms]
    if analysis.baseline and analysis.baseline not in arms and "arms" not in faulty:
        yield ("analysis", "baseline"), f"no such arm. {suggestion(analysis.baseline, arms)}"
    if design.require_link and not design.sources and "sources" not in faulty:
        yield ("require_link",), "nobody could join, as there is no source. Add one under [[sources]]."
    if any(rating.start != 1 for rating in design.ratings) and "{start}" not in design.wording.scale:
        yield ("wording", "scale"), "a rating starts at 0, so write {start} for the number of its first point."
    for i, source in enumerate(design.sources):
        key, code, url = ("sources", file.place("sources", i)), source.completion_code, source.completion_url or ""
        # TOML has made a number of it, and 12E45 or 0xAB would come out as another.
        if code and re.fullmatch(r"[\d.e+-]+|inf", code) and not re.search(rf"{re.escape(code)}(?![\w.])", file.text):
            yield (*key, "completion_code"), f'would be shown as {code}. Put it in "quotation marks".'
        for blank, needed in (("{id}", "needs_id"), ("{code}", "completion_code")):
            if blank in url and not getattr(source, needed):
                yield (*key, "completion_url"), f"{blank} cannot be filled in, as this source has no {needed}."


def _key_lines(text: str) -> dict[Key, int]:
    """Where each table and key is written; tomllib keeps no positions."""
    lines: dict[Key, int] = {}
    table: Key = ()
    in_long_string = False
    for number, line in enumerate(text.lower().split("\n"), 1):
        if in_long_string:
            pass
        elif header := re.match(r"\s*(\[\[?)\s*(\w+)\s*]", line):
            lines.setdefault((header[2],), number)
            earlier = sum(len(key) == 2 and key[0] == header[2] for key in lines)
            table = (header[2], earlier) if header[1] == "[[" else (header[2],)
            lines[table] = number
        elif assignment := re.match(r'\s*"?([\w-]+)"?\s*=', line):
            lines[*table, assignment[1]] = number
        in_long_string ^= line.count('"""') % 2 == 1
    return lines
