"""Rebuilds `document.reading.answers` from an export: what a person answered at the start, and before an article."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import pandas as pd

from analysis.export.folder import Export
from surveys.study.columns import COMMENTS
from surveys.study.export_csv import read_table
from surveys.study.questions import NamedQuestion, ScaleQuestion, TextQuestion, When

Row = Mapping[Hashable, Any]


class StatedAnswers:
    """An export's answers to questions. Typed ones are there only if it was written with --private."""

    def __init__(self, export: Export) -> None:
        self._designs = export.study.versions
        self._participants = {row["participant"]: row for row in export.participants.to_dict("records")}
        # By participant and trial. The trial is None for a comment that belongs to no article.
        self._comments = defaultdict[tuple[str, str | None], dict[Hashable, str]](dict)
        if (path := export.folder / "comments.csv").is_file():
            table = read_table(path, COMMENTS)
            for participant, trial, name, text in zip(
                *(table[key] for key in ("participant", "trial", "name", "text")), strict=True
            ):
                self._comments[participant, trial][name] = text

    def before(self, trial: Row) -> dict[str, int | str]:
        """The answers that the model was given in the trial with this row of trials.csv, by question name."""
        code = trial["participant"]
        at_start = {**self._participants[code], **self._comments[code, None]}
        with_article = {**trial, **self._comments[code, trial["trial"]]}
        questions = self._designs[trial["study_version"]].named_questions
        return _answers(questions, "start", at_start) | _answers(questions, "before", with_article)


def _answers(questions: Iterable[NamedQuestion], when: When, row: Row) -> dict[str, int | str]:
    """The row's answers to those of the questions that are asked at this point."""
    return {
        question.name: int(row[question.name]) if isinstance(question, ScaleQuestion) else row[question.name]
        for question in questions
        if question.when == when and pd.notna(row.get(question.name))
    }


def missing_comments(export: Export) -> list[str]:
    """A notice for each typed answer that models were given in the study, if the export does not hold them."""
    if (export.folder / "comments.csv").is_file():
        return []
    names = {
        question.name
        for design in export.study.versions.values()
        for question in design.named_questions
        if isinstance(question, TextQuestion) and question.when in ("start", "before")
    }
    remedy = "To replay them too, use `hare export DIR --private` and --from DIR."
    return [f"Models are not given the typed answers to {name}. {remedy}" for name in sorted(names)]
