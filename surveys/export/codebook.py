"""Which CSV files one study's export has, with their columns; and codebook.md, which explains them."""

from surveys.export.variants import Variants
from surveys.study import columns
from surveys.study.columns import Columns
from surveys.study.version import Study

_PREAMBLE = """\
# Codebook

The files are UTF-8. An empty cell is missing, never zero. Times are UTC. Text that begins with `=`, `+`, `-` or `@`
has an apostrophe put before it, so that a spreadsheet does not run it as a formula.

study.json holds every version of the study's design, its articles and the consent texts. features/ holds each
article's embeddings, concepts and rankings.

With `labelling = "unread"`, coverage and advantage set answers given while reading beside labels given after it, and
so assume that people accept as readily in both. With `"all"`, every measure uses the later labels alone.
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
    files = {
        "trials.csv": columns.trial_columns(wordings),
        "sentences.csv": columns.SENTENCES,
        "participants.csv": columns.participant_columns(wordings),
        "withdrawals.csv": columns.WITHDRAWALS,
    }
    if any(study.design.quiz for study in studies):
        files["quiz.csv"] = columns.QUIZ
    if private:
        files |= {"recruitment.csv": columns.RECRUITMENT, "comments.csv": columns.COMMENTS}
    return files


def codebook(contents: str, files: dict[str, Columns]) -> str:
    """The text of codebook.md. `contents` says whose data the export holds."""
    parts = [_PREAMBLE, f"**{contents}**\n"]
    for file, its_columns in files.items():
        rows = "".join(f"| `{name}` | {_table_cell(column.meaning)} |\n" for name, column in its_columns.items())
        parts.append(f"## {file}\n\n| Column | Meaning |\n|---|---|\n{rows}")
    return "\n".join(parts)


def _table_cell(text: str) -> str:
    """The text without the line breaks and bars that would end a cell of a Markdown table."""
    return " ".join(text.split()).replace("|", "&#124;")
