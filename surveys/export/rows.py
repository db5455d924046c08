"""From one person's stored answers to their rows in the export.

A `Row` is a dict by column name, and `Cells` are in the order of their file's columns in surveys/study/columns.py.
Text that a person wrote is escaped, so that a spreadsheet does not run it.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple, TypeVar

from surveys.conversation.flow import COMPREHENSION_TRIES
from surveys.conversation.screens import ACCEPT, STOP
from surveys.conversation.states import Cohort, Stage, TrialStatus
from surveys.export import exclusion
from surveys.export.variants import Variants
from surveys.store.records import Answer, Record
from surveys.study.design import PRACTICE_ARM, Analysis, Design
from surveys.study.measures import MEASURES, TrialData
from surveys.study.questions import Comprehension, Question, Quiz, Rating, TextQuestion
from surveys.study.spreadsheet import escape
from surveys.study.version import Study, article_version

Row = dict[str, Any]
Cells = tuple[object, ...]
Q = TypeVar("Q", bound=Question)

# In the minutes that a person is paid for, a longer gap between two answers counts as this long.
LONGEST_PAUSE_SECONDS = 300
_READING, _LABELLING = Stage.READING.value, Stage.LABELLING.value
# A key of a participant's row that is not exported. Mistakes in the practice article exclude nobody.
_FAILED_OUTSIDE_PRACTICE = "attention checks failed outside the practice article"


class TrialRows(NamedTuple):
    """What one trial adds to trials.csv, sentences.csv and quiz.csv."""

    trial: Row
    sentences: Iterator[Cells]
    quiz: list[Cells]


@dataclass(frozen=True)
class _SentenceAnswers:
    """One trial's answers about sentences, by position."""

    read: dict[int, Answer]
    labelled: dict[int, Answer]  # after the reading
    n_passed: int  # the sentences that were read or hidden, which are the first so many

    @property
    def n_hidden(self) -> int:
        return self.n_passed - len(self.read)

    @property
    def median_seconds(self) -> float | None:
        times = [answer.seconds for answer in self.read.values() if answer.seconds is not None]
        return median(times) if times else None

    @property
    def clock(self) -> str | None:
        clocks = set(filter(None, map(_clock, self.read.values())))
        return "mixed" if len(clocks) > 1 else next(iter(clocks), None)

    def labels(self, design: Design, n_sentences: int) -> list[bool | None]:
        """The label of each sentence that the measures use, or None where it has not been given."""
        given = self.labelled if design.labelling == "all" else self.read | self.labelled
        return [given[i].answer == ACCEPT if i in given else None for i in range(n_sentences)]


class RowBuilder:
    """Makes the rows of the people who met these versions of a study. `rules` decide which trials are excluded."""

    def __init__(self, studies: list[Study], variants: Variants, rules: Analysis) -> None:
        self._studies = {study.version: study for study in studies}
        self._variants = variants
        self._rules = rules
        # Each article is hashed and escaped once, not for every trial.
        self._articles = {
            (study.version, name): (article_version(article), [escape(text) for text in article.sentences])
            for study in studies
            for name, article in study.articles.items()
        }

    def participant(self, record: Record) -> Row:
        """The person's row in participants.csv."""
        person, outside_trials = record.person, record.answers[None]
        scored = [trial for trial in record.trials if trial.arm != PRACTICE_ARM]
        checks = self._answered(Comprehension, person.version, outside_trials)
        tries = [check.is_right(answer.answer) for check, answer in checks]
        return {
            "participant": person.code,
            "source": person.terms.source,
            "consented_at": _time(person.consented_at),
            "consent": person.consent,
            "stage": person.state.stage.value,
            "finished": int(person.state.finished),
            "trials": len(scored),
            "simulated": int(person.cohort is Cohort.SIMULATED),
            "comprehension": "passed" if any(tries) else "failed" if len(tries) == COMPREHENSION_TRIES else None,
            "attention_failed": self._failed_attention_checks(record, record.trials),
            _FAILED_OUTSIDE_PRACTICE: self._failed_attention_checks(record, scored),
            "channel": person.channel_kind.value,
            **self._answer_cells(person.version, outside_trials),
        }

    def recruit(self, record: Record, participant: Row) -> Row:
        """The person's row in recruitment.csv, without `duplicate`, which depends on the other rows."""
        person = record.person
        answered_at = sorted(answer.at for answers in record.answers.values() for answer in answers)
        gaps = (max(0, later - earlier) for earlier, later in pairwise([person.consented_at, *answered_at]))
        minutes = sum(min(gap, LONGEST_PAUSE_SECONDS) for gap in gaps) / 60
        return {
            "source": person.terms.source,
            "id": person.terms.recruit_id or "",
            "finished": participant["finished"],
            "articles": sum(trial.arm != PRACTICE_ARM and trial.finished_at is not None for trial in record.trials),
            "minutes": f"{minutes:.1f}",
            "failed_checks": participant[_FAILED_OUTSIDE_PRACTICE] + (participant["comprehension"] == "failed"),
        }

    def comments(self, record: Record) -> Iterator[Cells]:
        """The person's rows in comments.csv."""
        code = record.person.code
        for number, version in [*((t.number, t.version) for t in record.trials), (None, record.person.version)]:
            trial = None if number is None else f"{code}-{number}"
            for question, answer in self._answered(TextQuestion, version, record.answers[number]):
                if answer.text:
                    yield code, trial, question.name, escape(question.text), escape(answer.text)

    def trial(self, record: Record, trial: Any, participant: Row) -> TrialRows:
        """The rows of one of `record.trials`. Its row in trials.csv repeats the participant's own columns."""
        design, answers = self._studies[trial.version].design, record.answers[trial.number]
        arm = design.arm(trial.arm)
        version_of_article, texts = self._articles[trial.version, trial.article]
        sentences = _sentence_answers(record, trial)
        read, labelled, median_seconds = sentences.read, sentences.labelled, sentences.median_seconds
        waits = [answer.waited for answer in answers]
        pauses = (max(0.0, later.at - earlier.at) for earlier, later in pairwise(answers))
        row: Row = participant | {
            "trial": f"{record.person.code}-{trial.number}",
            "order": trial.number,
            "article": trial.article,
            "model": arm.name,
            "parameters": json.dumps(arm.parameters, sort_keys=True),
            "seed": trial.seed,
            "study_version": trial.version,
            "status": trial.status,
            "ended_by": trial.ended_by,
            "started_at": _time(trial.started_at),
            "finished_at": _time(trial.finished_at),
            "longest_pause": _seconds(max(pauses, default=None)),
            "n_sentences": len(texts),
            "n_read": len(read),
            "algorithm": escape(arm.model),
            "model_variant": self._variants.get((trial.version, "arm", arm.name), 1),
            "article_version": version_of_article,
            "excluded": exclusion.reasons(
                self._rules,
                arm.name,
                participant["comprehension"],
                participant[_FAILED_OUTSIDE_PRACTICE],
                median_seconds,
            ),
            "after_debrief": int(trial.after_debrief),
            "n_accepted": sum(answer.answer == ACCEPT for answer in read.values()),
            "n_labelled": len(labelled),
            "n_missed": sum(answer.answer == ACCEPT and i not in read for i, answer in labelled.items()),
            "median_seconds": _seconds(median_seconds),
            "feedback": arm.feedback,
            "n_hidden": sentences.n_hidden,
            "wait_seconds": None if None in waits else _seconds(sum(filter(None, waits))),
            "clock": sentences.clock,
            "quiz_variant": self._variants.get((trial.version, "quiz", trial.article)),
        }
        # An edit may have moved a question here from the start or the end. The answer given there must not be kept.
        for question in design.questions:
            if (name := question.column) and question.when == "article":
                row |= {name: None, f"{name}_variant": self._variants[trial.version, "question", name]}
        row |= self._answer_cells(trial.version, answers)

        quiz = list(self._answered(Quiz, trial.version, answers))
        if trial.ended_by:
            row |= self._measure_cells(trial, sentences, quiz)
            ratings = (rating for rating in design.ratings if rating.when == "article")
            row["ratings_not_asked"] = ";".join(
                r.name for r in ratings if not r.is_asked_after(trial.article, len(read))
            )
        key = row["participant"], row["trial"], row["article"], row["model"]
        return TrialRows(row, _sentence_rows(key, texts, sentences), [_quiz_row(key, *each) for each in quiz])

    def _measure_cells(self, trial: Any, sentences: _SentenceAnswers, quiz: list[tuple[Quiz, Answer]]) -> Row:
        study = self._studies[trial.version]
        design, lengths = study.design, study.articles[trial.article].lengths
        marks: list[bool | None] = [question.is_right(answer.answer) for question, answer in quiz]
        n_unanswered = sum(question.article == trial.article for question in design.quiz) - len(marks)
        data = TrialData(
            lengths=lengths,
            read=sentences.read,
            labels=sentences.labels(design, len(lengths)),
            ended_by=trial.ended_by,
            budget=design.budget_of(trial.arm),
            complete=trial.status == TrialStatus.COMPLETE,
            n_hidden=sentences.n_hidden,
            seconds=[answer.seconds for answer in sentences.read.values()],
            quiz_marks=marks + [None] * n_unanswered,
        )
        values = {name: measure.formula(data) for name, measure in MEASURES.items()}
        return {name: _seconds(value) if name.endswith("_seconds") else value for name, value in values.items()}

    def _answer_cells(self, version: str, answers: list[Answer]) -> Row:
        """For each answered question that has a column: its answer, and the number of its wording."""
        row: Row = {}
        for question, answer in self._answered(Question, version, answers):
            if name := question.column:
                cell = question.cell(answer.answer)
                row[name] = escape(cell) if isinstance(cell, str) else cell
                row[f"{name}_variant"] = self._variants[version, "question", name]
        return row

    def _failed_attention_checks(self, record: Record, trials: list[Any]) -> int:
        """The number of attention checks answered wrongly, in these trials or outside any trial."""
        places = [(record.person.version, None), *((trial.version, trial.number) for trial in trials)]
        return sum(
            rating.is_check and not rating.is_right(answer.answer)
            for version, number in places
            for rating, answer in self._answered(Rating, version, record.answers[number])
        )

    def _answered(self, kind: type[Q], version: str, answers: list[Answer]) -> Iterator[tuple[Q, Answer]]:
        """The answers to questions of this class, each with its question."""
        design = self._studies[version].design
        for answer in answers:
            if answer.stage not in (_READING, _LABELLING):
                question = design.question(answer.stage, answer.item)
                if isinstance(question, kind):
                    yield question, answer


def _sentence_answers(record: Record, trial: Any) -> _SentenceAnswers:
    answers = record.answers[trial.number]
    # The trials table is written only when a status changes, so for a trial under way the person's state is newer.
    under_way = record.person.state.trial
    return _SentenceAnswers(
        read={answer.item: answer for answer in answers if answer.stage == _READING and answer.answer != STOP},
        labelled={answer.item: answer for answer in answers if answer.stage == _LABELLING},
        n_passed=under_way.reached if under_way and under_way.order == trial.number else trial.reached,
    )


def _sentence_rows(key: Cells, texts: list[str], answers: _SentenceAnswers) -> Iterator[Cells]:
    for position, text in enumerate(texts):
        while_reading, label = answers.read.get(position), answers.labelled.get(position)
        state = "read" if while_reading else "hidden" if position < answers.n_passed else "unreached"
        first, later = (while_reading, label) if while_reading else (label, None)
        wait = _seconds(while_reading.waited) if while_reading else None
        yield *key, position, text, state, *_verdict(first), *_verdict(later), wait, first and _clock(first)


def _quiz_row(key: Cells, question: Quiz, answer: Answer) -> Cells:
    option, is_right = question.option(answer.answer), question.is_right(answer.answer)
    return *key, escape(question.text), escape(option), int(is_right), _seconds(answer.seconds)


def _verdict(answer: Answer | None) -> tuple[int | None, str | None]:
    """The cells `accepted` and `seconds` for an answer about a sentence."""
    return (int(answer.answer == ACCEPT), _seconds(answer.seconds)) if answer else (None, None)


def _clock(answer: Answer) -> str | None:
    return None if answer.seconds is None else "page" if answer.measured else "server"


def _seconds(seconds: float | None) -> str | None:
    return None if seconds is None else f"{seconds:.3f}"


def _time(at: float | None) -> str | None:
    return None if at is None else datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")
