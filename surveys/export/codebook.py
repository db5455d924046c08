"""Which CSV files one study's export has, with their columns; and codebook.md, which explains them."""

from collections.abc import Iterable, Sequence

from surveys.export.variants import Variants
from surveys.study import columns
from surveys.study.columns import Columns
from surveys.study.questions import TextQuestion
from surveys.study.version import Study

_FORMATS = """\
## The files

The files are UTF-8. An empty cell is missing, never zero. Times are UTC. Text that begins with `=`, `+`, `-` or `@`
has an apostrophe put before it, so that a spreadsheet does not run it as a formula.

study.json holds every version of the study's design, its articles and the consent texts. Unless the texts are left
out, features/ holds each article's embeddings, concepts and rankings.

With `labelling = "unread"`, coverage and advantage set answers given while reading beside labels given after it, and
so assume that people accept as readily in both. With `"all"`, every measure uses the later labels alone. With `"none"`,
the measures that need labels are missing, even for someone who read every sentence.
"""
_LABELS_FILE = """\
## labels.jsonl

There is a line of JSON for each article: its `id`, `title`, `url`, `license`, `credit`, `sentences` and
`readers`. A reader is a trial that counts and has a label for every sentence: `person` is the participant's code,
`labels` are 1 for accepted, and `seconds` is the time taken over each label. Simulated readers are marked `simulated`,
and are there only if no people are. If an article was edited, the ids of its earlier texts end in their
`article_version`. `hare replay --from` reads this file. Edits to trials.csv do not change it.
"""


def csv_files(studies: list[Study], variants: Variants, private: bool) -> dict[str, Columns]:
    """The columns of each file, by its name. `private` adds the files that may identify a person."""
    # Each question that has a column, with the number of its wording, in every version of the study.
    wordings = [
        (variants[study.version, "question", question.column], question)
        for study in studies
        for question in study.design.questions
        if question.column
    ]
    trials, people = dict(columns.trial_columns(wordings)), dict(columns.participant_columns(wordings))
    typed = [question for study in studies for question in study.design.questions if isinstance(question, TextQuestion)]
    trials["trial"] = columns.with_comments(trials["trial"], (q for q in typed if q.is_per_trial))
    people["participant"] = columns.with_comments(people["participant"], (q for q in typed if not q.is_per_trial))
    files: dict[str, Columns] = {
        "trials.csv": trials,
        "sentences.csv": columns.SENTENCES,
        "participants.csv": people,
        "withdrawals.csv": columns.WITHDRAWALS,
    }
    if any(study.design.quiz for study in studies):
        files["quiz.csv"] = columns.QUIZ
    if private:
        files |= {"recruitment.csv": columns.RECRUITMENT, "comments.csv": columns.COMMENTS}
    return files


def codebook(data_card: str, files: dict[str, Columns]) -> str:
    """The text of codebook.md."""
    parts = ["# Codebook\n", data_card, _FORMATS]
    for file, its_columns in files.items():
        rows = ((f"`{name}`", column.meaning) for name, column in its_columns.items())
        parts += [f"## {file}\n", markdown_table(("Column", "Meaning"), rows)]
    return "\n".join([*parts, _LABELS_FILE])


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(map(_table_cell, row))} |\n" for row in (header, *rows)]
    lines.insert(1, f"|{'---|' * len(header)}\n")
    return "".join(lines)


def _table_cell(text: str) -> str:
    """The text without the line breaks and bars that would end a cell of a Markdown table."""
    return " ".join(text.split()).replace("|", "&#124;")
