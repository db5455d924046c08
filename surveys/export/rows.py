"""From one person's stored answers to their rows in the export.

A `Row` is a dict by column name, and `Cells` are in the order of their file's columns in surveys/study/columns.py.
Text that a person wrote is escaped, so that a spreadsheet does not run it.
"""

import csv
import io
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any, NamedTuple

from surveys.conversation.screens import ACCEPT
from surveys.conversation.states import Cohort
from surveys.export import exclusion
from surveys.export.answers import READING, SentenceAnswers, answered, median_seconds
from surveys.export.checks import Checks
from surveys.export.study_json import ExportedVersions
from surveys.store.records import Answer, Record
from surveys.study.design import Analysis
from surveys.study.export_design import has_final_labels, parameters_cell
from surveys.study.measures import MEASURES, TrialData
from surveys.study.questions import Question, Quiz, TextQuestion
from surveys.study.spreadsheet import escape
from surveys.study.version import article_version

Row = dict[str, Any]
Cells = tuple[object, ...]


class TrialRows(NamedTuple):
    """What one trial adds to trials.csv, sentences.csv, quiz.csv and labels.jsonl."""

    trial: Row
    sentence_lines: Iterator[str]
    quiz: list[Cells]
    final_labels: dict[int, Answer] | None  # by position; None unless the trial is complete, with its labelling


class RowBuilder:
    """Makes the rows of the people who met these versions of a study. `rules` decide which trials are excluded."""

    def __init__(self, versions: ExportedVersions, rules: Analysis) -> None:
        self._studies = {study.version: study for study in versions.met}
        self._variants = versions.variants
        self._rules = rules
        # Each article is hashed and quoted once, not for every trial.
        self._articles = {
            (study.version, name): (
                article_version(article),
                [_csv_cell(text) if versions.with_texts else "" for text in article.sentences],
            )
            for study in versions.met
            for name, article in study.articles.items()
        }

    def participant(self, record: Record, checks: Checks) -> Row:
        """The person's row in participants.csv."""
        person = record.person
        return {
            "participant": person.code,
            "source": person.terms.source,
            "consented_at": _time(person.consented_at),
            "consent": person.consent,
            "stage": person.state.stage.value,
            "finished": int(person.state.finished),
            "trials": len(record.scored_trials),
            "simulated": int(person.cohort is Cohort.SIMULATED),
            "comprehension": checks.comprehension,
            "attention_failed": checks.attention_failed_with_practice,
            "channel": person.channel_kind.value,
            "repeat": int(record.is_repeat),
            "one_button": flag_cell(checks.one_button),
            **self._answer_cells(person.version, record.answers[None]),
        }

    def comments(self, record: Record) -> Iterator[Cells]:
        """The person's rows in comments.csv."""
        code = record.person.code
        for number, version in [*((t.number, t.version) for t in record.trials), (None, record.person.version)]:
            trial = None if number is None else f"{code}-{number}"
            for question, answer in answered(TextQuestion, self._studies[version].design, record.answers[number]):
                if answer.text:
                    yield code, trial, question.name, escape(question.text), escape(answer.text)

    def trial(self, record: Record, trial: Any, participant: Row, checks: Checks) -> TrialRows:
        """The rows of one of `record.trials`. Its row in trials.csv repeats the participant's own columns."""
        design, answers = self._studies[trial.version].design, record.answers[trial.number]
        arm = design.arm(trial.arm)
        version_of_article, texts = self._articles[trial.version, trial.article]
        sentences = SentenceAnswers.of(record, trial, design)
        read, labelled = sentences.read, sentences.labelled
        median_reading, median_labelling = median_seconds(read.values()), median_seconds(labelled.values())
        excluded = exclusion.reasons(
            self._rules,
            arm.name,
            checks.comprehension,
            checks.attention_failed,
            median_reading,
            median_labelling,
            checks.one_button,
            record.is_repeat,
        )
        missed = sum(answer.answer == ACCEPT and i not in read for i, answer in labelled.items())
        waits = [answer.waited for answer in answers]
        row: Row = participant | {
            "trial": f"{record.person.code}-{trial.number}",
            "order": trial.number,
            "article": trial.article,
            "model": arm.name,
            "parameters": parameters_cell(arm),
            "seed": trial.seed,
            "study_version": trial.version,
            "status": trial.status,
            "ended_by": trial.ended_by,
            "started_at": _time(trial.started_at),
            "finished_at": _time(trial.finished_at),
            "longest_pause": seconds_cell(_longest_pause(answers)),
            "n_sentences": len(texts),
            "n_read": len(read),
            "algorithm": escape(arm.model),
            "model_variant": self._variants.get((trial.version, "arm", arm.name), 1),
            "article_version": version_of_article,
            "excluded": excluded,
            "after_debrief": int(trial.after_debrief),
            "n_accepted": sum(answer.answer == ACCEPT for answer in read.values()),
            "n_labelled": len(labelled),
            "n_missed": None if design.labelling == "none" else missed,
            "median_seconds": seconds_cell(median_reading),
            "feedback": arm.feedback,
            "n_hidden": sentences.n_hidden,
            "wait_seconds": None if None in waits else seconds_cell(sum(filter(None, waits))),
            "clock": _clock_of_reading(sentences),
            "quiz_variant": self._variants.get((trial.version, "quiz", trial.article)),
            "offered": trial.offered,
            "sham": int(arm.sham),
            "median_labelling_seconds": seconds_cell(median_labelling),
        }
        # An edit may have moved a question here from the start or the end. The answer given there must not be kept.
        for question in design.questions:
            if (name := question.column) and question.is_per_trial:
                row |= {name: None, f"{name}_variant": self._variants[trial.version, "question", name]}
        row |= self._answer_cells(trial.version, answers)

        quiz = list(answered(Quiz, design, answers))
        if trial.ended_by:
            row |= self._measure_cells(trial, sentences, quiz)
            ratings = (rating for rating in design.ratings if rating.when == "article")
            row["ratings_not_asked"] = ";".join(
                r.name for r in ratings if not r.is_asked_after(trial.article, len(read))
            )
        final_labels = sentences.labels if has_final_labels(design, trial.status) else None
        key = row["participant"], row["trial"], row["article"], row["model"]
        return TrialRows(
            row, _sentence_lines(key, texts, sentences), [_quiz_row(key, *each) for each in quiz], final_labels
        )

    def _measure_cells(self, trial: Any, sentences: SentenceAnswers, quiz: list[tuple[Quiz, Answer]]) -> Row:
        study = self._studies[trial.version]
        design, lengths = study.design, study.articles[trial.article].lengths
        marks: list[bool | None] = [question.is_right(answer.answer) for question, answer in quiz]
        n_unanswered = sum(question.article == trial.article for question in design.quiz) - len(marks)
        data = TrialData(
            lengths=lengths,
            read=sentences.read,
            labels=sentences.wanted(len(lengths)),
            ended_by=trial.ended_by,
            budget=design.budget_of(trial.arm),
            complete=has_final_labels(design, trial.status),
            n_hidden=sentences.n_hidden,
            seconds=[answer.seconds for answer in sentences.read.values()],
            quiz_marks=marks + [None] * n_unanswered,
        )
        values = {name: measure.formula(data) for name, measure in MEASURES.items()}
        return {name: seconds_cell(value) if name.endswith("_seconds") else value for name, value in values.items()}

    def _answer_cells(self, version: str, answers: list[Answer]) -> Row:
        """For each answered question that has a column: its answer, and the number of its wording."""
        row: Row = {}
        for question, answer in answered(Question, self._studies[version].design, answers):
            if name := question.column:
                cell = question.cell(answer.answer)
                row[name] = escape(cell) if isinstance(cell, str) else cell
                row[f"{name}_variant"] = self._variants[version, "question", name]
        return row


def _longest_pause(answers: list[Answer]) -> float | None:
    """The longest time between two of a trial's answers, from the one that led to its first sentence."""
    first_sentence = next((index for index, answer in enumerate(answers) if answer.stage == READING), 0)
    pauses = [later.at - earlier.at for earlier, later in pairwise(answers[max(0, first_sentence - 1) :])]
    return max(0.0, *pauses) if pauses else None


def _clock_of_reading(sentences: SentenceAnswers) -> str | None:
    clocks = set(filter(None, map(_clock, sentences.read.values())))
    return "mixed" if len(clocks) > 1 else next(iter(clocks), None)


def _sentence_lines(key: Cells, text_cells: list[str], answers: SentenceAnswers) -> Iterator[str]:
    """A trial's lines of sentences.csv.

    They are joined here because the csv module would search each sentence again for characters to quote, in every
    trial, which takes a fifth of an export's time. No other cell can hold such a character.
    """
    start = ",".join(map(str, key))
    for position, text in enumerate(text_cells):
        while_reading, label = answers.read.get(position), answers.labelled.get(position)
        state = "read" if while_reading else "hidden" if position < answers.n_passed else "unreached"
        first, later = (while_reading, label) if while_reading else (label, None)
        wait = seconds_cell(while_reading.waited) if while_reading else ""
        clock = _clock(first) if first else ""
        yield f"{start},{position},{text},{state},{_verdict(first)},{_verdict(later)},{wait},{clock}\r\n"


def _csv_cell(text: str) -> str:
    """The text as a cell of a CSV file: escaped, and quoted if it has to be."""
    csv.writer(line := io.StringIO()).writerow([escape(text)])
    return line.getvalue().removesuffix("\r\n")


def _quiz_row(key: Cells, question: Quiz, answer: Answer) -> Cells:
    option, is_right = question.option(answer.answer), question.is_right(answer.answer)
    return *key, escape(question.text), escape(option), int(is_right), seconds_cell(answer.seconds)


def _verdict(answer: Answer | None) -> str:
    """The two cells `accepted` and `seconds` for an answer about a sentence."""
    return f"{int(answer.answer == ACCEPT)},{seconds_cell(answer.seconds)}" if answer else ","


def _clock(answer: Answer) -> str:
    return "" if answer.seconds is None else "page" if answer.measured else "server"


def flag_cell(flag: bool | None) -> int | None:
    return None if flag is None else int(flag)


def seconds_cell(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds:.3f}"


def _time(at: float | None) -> str | None:
    return None if at is None else datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")
