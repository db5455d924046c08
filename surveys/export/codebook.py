"""The files of one study's export, with their columns in order; and codebook.md, which explains them."""

import html
from collections import defaultdict

from surveys.export.variants import Variants
from surveys.study import columns
from surveys.study.measures import MEASURES
from surveys.study.questions import PAPER_RATINGS, Choice, Rating
from surveys.study.version import Study

Columns = dict[str, str]

_PREAMBLE = """\
# Codebook

The files are UTF-8. An empty cell is missing, never zero. Times are UTC. Text that begins with `=`, `+`, `-` or `@`
has an apostrophe put before it, so that a spreadsheet does not run it as a formula.

study.json holds every version of the study's design, its articles and the consent texts. features/ holds each
article's embeddings, concepts and rankings.

With `labelling = "unread"`, coverage and advantage set answers given while reading beside labels given after it, and
so assume that people accept as readily in both. With `"all"`, every measure uses the later labels alone.
"""
_TIMES = {
    "start": "Asked once, at the start.",
    "article": "Asked after each article.",
    "end": "Asked once, at the end.",
}


def files(studies: list[Study], variants: Variants, private: bool) -> dict[str, Columns]:
    asked: list[tuple[str, Rating | Choice]] = [(s.version, rating) for s in studies for rating in s.design.ratings]
    asked += [(study.version, choice) for study in studies for choice in study.design.choices]

    def described(questions: list[tuple[str, Rating | Choice]]) -> Columns:
        wordings: dict[str, dict[int, str]] = defaultdict(dict)
        for version, question in questions:
            wordings[question.name][variants[version, "question", question.name]] = _describe(question)
        return {
            name: " ".join(f"Variant {n}: {text}" if len(texts) > 1 else text for n, text in texts.items())
            + " Missing if not asked or not answered."
            for name, texts in wordings.items()
        }

    ratings = dict.fromkeys(PAPER_RATINGS, "Not asked in this study.")
    ratings |= described([(version, q) for version, q in asked if isinstance(q, Rating)])
    choices = described([(version, q) for version, q in asked if isinstance(q, Choice)])
    once = described([(version, q) for version, q in asked if q.when != "article"])
    trials = (
        columns.TRIAL_DESIGN
        | {name: measure.meaning for name, measure in MEASURES.items()}
        | ratings
        | columns.TRIAL_DETAIL
        | choices
    )
    return {
        "trials.csv": trials | _variant_columns(ratings | choices),
        "sentences.csv": columns.SENTENCES,
        "participants.csv": columns.PARTICIPANTS | once | _variant_columns(once),
        "withdrawals.csv": columns.WITHDRAWALS,
        **({"quiz.csv": columns.QUIZ} if any(study.design.quiz for study in studies) else {}),
        **({"recruitment.csv": columns.RECRUITMENT, "comments.csv": columns.COMMENTS} if private else {}),
    }


def codebook(contents: str, files: dict[str, Columns]) -> str:
    parts = [_PREAMBLE, f"**{contents}**\n"]
    for file, described in files.items():
        rows = (f"| `{name}` | {' '.join(text.split()).replace('|', '&#124;')} |\n" for name, text in described.items())
        parts.append(f"## {file}\n\n| Column | Meaning |\n|---|---|\n{''.join(rows)}")
    return "\n".join(parts)


def _describe(question: Rating | Choice) -> str:
    if isinstance(question, Choice):
        answers = f"One of: {', '.join(question.options)}."
    else:
        check = f" An attention check: {question.expect} is right." if question.is_check else ""
        answers = f"{question.start} = {question.low}, {question.top} = {question.high}.{check}"
    return html.escape(f"{question.text} {answers} {_TIMES[question.when]}", quote=False)


def _variant_columns(questions: Columns) -> Columns:
    return {f"{name}_variant": f"1, 2, ...: rises when `{name}` was changed." for name in questions}
