"""Reading study.toml, with every problem reported at once and on its line."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from articles import read_text
from hare_core.errors import InputError, suggestion
from surveys.study.columns import RESERVED_COLUMNS
from surveys.study.design import PRACTICE_ARM, Analysis, Arm, Design
from surveys.study.measures import MEASURES, PERSONAL_GAIN
from surveys.study.questions import PAPER_RATINGS, NamedQuestion
from surveys.study.sources import DIRECT

# The path to a value in the file, such as ("arms", 2, "model").
Key = tuple[str | int, ...]

# The class of each section of the file, by its name. The keys at the top of the file are under "".
SECTIONS: dict[str, type[BaseModel]] = {"": Design} | {
    name: model
    for name, field in Design.model_fields.items()
    for model in (field.annotation, *get_args(field.annotation))
    if isinstance(model, type) and issubclass(model, BaseModel)
}
# Advice for a line that is not valid TOML. Each pattern is searched for in that line, followed by a newline and the
# parser's message. The first that matches gives the advice.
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
    """A study.toml that may have mistakes. `faults` explains each invalid key, and `design` is read without those."""

    path: Path
    text: str
    design: Design
    faults: dict[Key, str]

    @property
    def problems(self) -> list[str]:
        return [self.problem(*fault) for fault in chain(self.faults.items(), _contradictions(self))]

    def place(self, section: str, i: int) -> int:
        """The index in the file of the design's i-th [[section]]. They differ when invalid ones were left out."""
        faulty = {key[:2] for key in self.faults}
        return next(islice((n for n in count() if (section, n) not in faulty), i, None))

    def problem(self, key: Key, message: str) -> str:
        """The message, after the file's name and the line of the key or of the nearest table around it."""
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
    design, faults = _validate(_parse(path, text))
    # Now that the language is known, this refuses wording that was saved in that language's own code page.
    read_text(path, language=design.language)
    feedback = {arm.feedback for arm in design.arms}
    if "practice_feedback" not in design.model_fields_set and len(feedback) == 1:
        design = design.model_copy(update={"practice_feedback": feedback.pop()})
    return StudyFile(path, text, design, faults)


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


def _validate(settings: dict[str, Any]) -> tuple[Design, dict[Key, str]]:
    """The design without its invalid parts, and a message for each of those, so that one mistake hides no other."""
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
    is_list = get_origin(Design.model_fields[section].annotation) is tuple
    return f"[[{section}]]" if is_list else f"[{section}]"


def _contradictions(file: StudyFile) -> Iterator[tuple[Key, str]]:
    """Problems that no single key has. A name is looked up only in a section that has no invalid key."""
    yield from _repeated_names(file)
    yield from _missing_references(file)
    yield from _unusable_completion_settings(file)


def _repeated_names(file: StudyFile) -> Iterator[tuple[Key, str]]:
    design = file.design
    # A question's name becomes a column of the export, so all questions share one set of names with those columns.
    columns = set(RESERVED_COLUMNS)
    named = [name for name, _ in design.question_lists() if issubclass(SECTIONS[name], NamedQuestion)]
    for section, field, taken in [
        ("arms", "name", {PRACTICE_ARM}),
        *((section, "name", columns) for section in named),
        ("sources", "name", {DIRECT}),
        ("sources", "link", set()),
    ]:
        for i, item in enumerate(getattr(design, section)):
            name = getattr(item, field)
            if name.lower() in taken or (taken is columns and name.endswith("_variant")):
                yield (section, file.place(section, i), field), f"{name!r} is taken. Choose another {field}."
            taken.add(name.lower())
        if section == "ratings":
            # The export always has a column for the paper's ratings, so only a rating can take one of their names.
            columns.update(PAPER_RATINGS)


def _missing_references(file: StudyFile) -> Iterator[tuple[Key, str]]:
    design, faulty = file.design, {key[0] for key in file.faults}
    if not design.arms and "arms" not in faulty:
        yield ("arms",), "a study needs at least one arm."
    analysis = design.analysis
    measures = [
        *MEASURES,
        PERSONAL_GAIN.column,
        *(rating.name for rating in design.ratings if not rating.is_check and rating.when == "article"),
    ]
    if analysis.primary_measure not in measures and "ratings" not in faulty:
        yield (
            ("analysis", "primary_measure"),
            f"no such measure. {suggestion(analysis.primary_measure, measures)}",
        )
    elif design.primary_measure != analysis.primary_measure != Analysis().primary_measure:
        # The default is let through, since `hare init` writes it into every study.toml.
        yield ("analysis", "primary_measure"), 'it needs labels, and with labelling = "none" there are none.'
    elif analysis.primary_measure == "quiz" and not design.quiz and "quiz" not in faulty:
        yield ("analysis", "primary_measure"), "there is no [[quiz]] to measure."
    arms = [arm.name for arm in design.arms]
    if analysis.baseline and analysis.baseline not in arms and "arms" not in faulty:
        yield ("analysis", "baseline"), f"no such arm. {suggestion(analysis.baseline, arms)}"
    if design.require_link and not design.sources and "sources" not in faulty:
        yield ("require_link",), "nobody could join, as there is no source. Add one under [[sources]]."
    if any(rating.start != 1 for rating in design.ratings) and "{start}" not in design.wording.scale:
        yield ("wording", "scale"), "a rating starts at 0, so write {start} for the number of its first point."


def _unusable_completion_settings(file: StudyFile) -> Iterator[tuple[Key, str]]:
    for i, source in enumerate(file.design.sources):
        key, code, url = ("sources", file.place("sources", i)), source.completion_code, source.completion_url or ""
        # Without quotation marks, TOML reads a code such as 12E45 or 0xAB as a number, which is printed differently.
        if code and re.fullmatch(r"[\d.e+-]+|inf", code) and not re.search(rf"{re.escape(code)}(?![\w.])", file.text):
            yield (*key, "completion_code"), f'would be shown as {code}. Put it in "quotation marks".'
        for blank, needed in (("{id}", "needs_id"), ("{code}", "completion_code")):
            if blank in url and not getattr(source, needed):
                yield (*key, "completion_url"), f"{blank} cannot be filled in, as this source has no {needed}."


def _key_lines(text: str) -> dict[Key, int]:
    """The line number of each table and key. tomllib does not keep them, so the text is scanned again."""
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
