"""From one person's stored answers to their rows in the export."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise
from statistics import median
from typing import Any, TypeVar

from surveys.conversation.flow import COMPREHENSION_TRIES, question
from surveys.conversation.screens import ACCEPT, STOP
from surveys.conversation.states import Cohort, Stage, TrialStatus
from surveys.export import exclusion
from surveys.export.variants import Variants
from surveys.store.records import Answer, Record
from surveys.study.design import PRACTICE_ARM, Analysis
from surveys.study.measures import trial_measures
from surveys.study.questions import Choice, Comment, Comprehension, Question, Quiz, Rating
from surveys.study.spreadsheet import escape
from surveys.study.version import Study, article_version

Row = dict[str, Any]
Cells = tuple[object, ...]
Q = TypeVar("Q", bound=Question)

# For paying: a longer gap between two answers counts as this long.
LONGEST_PAUSE_SECONDS = 300
_LAPSES = "lapses that count"
_STAGES = {
    Rating: Stage.RATING,
    Choice: Stage.CHOICES,
    Quiz: Stage.QUIZ,
    Comment: Stage.COMMENT,
    Comprehension: Stage.COMPREHENSION,
}


class Rows:
    def __init__(self, studies: list[Study], variants: Variants, rules: Analysis) -> None:
        self._studies, self._variants, self._rules = {study.version: study for study in studies}, variants, rules
        self._texts = {
            (study.version, name): (article_version(article), [escape(text) for text in article.sentences])
            for study in studies
            for name, article in study.articles.items()
        }

    def participant(self, record: Record) -> Row:
        person, outside = record.person, record.answers[None]
        scored = [trial for trial in record.trials if trial.arm != PRACTICE_ARM]
        tries = [check.is_right(a.answer) for check, a in self._answered(Comprehension, person.version, outside)]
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
            "attention_failed": self._lapses(record, record.trials),
            # No column: the practice article is where people may get things wrong.
            _LAPSES: self._lapses(record, scored),
            "channel": person.channel_kind.value,
            **self._questions(person.version, outside),
        }

    def recruit(self, record: Record, participant: Row) -> Cells:
        """Their row in recruitment.csv, but for `duplicate`."""
        person = record.person
        times = [person.consented_at, *sorted(a.at for answers in record.answers.values() for a in answers)]
        minutes = sum(min(max(0, b - a), LONGEST_PAUSE_SECONDS) for a, b in pairwise(times)) / 60
        read = sum(trial.arm != PRACTICE_ARM and trial.finished_at is not None for trial in record.trials)
        failed = participant[_LAPSES] + (participant["comprehension"] == "failed")
        return (
            person.terms.source,
            person.terms.recruit_id or "",
            participant["finished"],
            read,
            f"{minutes:.1f}",
            failed,
        )

    def comments(self, record: Record) -> Iterator[Cells]:
        code = record.person.code
        for number, version in [*((t.number, t.version) for t in record.trials), (None, record.person.version)]:
            for comment, a in self._answered(Comment, version, record.answers[number]):
                if a.text:
                    trial = None if number is None else f"{code}-{number}"
                    yield code, trial, comment.name, escape(comment.text), escape(a.text)

    def trial(self, record: Record, trial: Any, participant: Row) -> tuple[Row, Iterator[Cells], list[Cells]]:
        """The trial's row, with the person's columns; its sentences' rows; and its quiz's."""
        study, answers = self._studies[trial.version], record.answers[trial.number]
        design, arm = study.design, study.design.arm(trial.arm)
        version, texts = self._texts[trial.version, trial.article]
        read = {a.item: a for a in _at(Stage.READING, answers) if a.answer != STOP}
        labelled = {a.item: a for a in _at(Stage.LABELLING, answers)}
        times = [a.seconds for a in read.values() if a.seconds is not None]
        pace, clocks, waits = (
            median(times) if times else None,
            set(filter(None, map(_clock, read.values()))),
            [a.waited for a in answers],
        )
        # A trial's row is written when its status changes; until then its reader's state is ahead of it.
        under_way = record.person.state.trial
        reached = under_way.reached if under_way and under_way.order == trial.number else trial.reached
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
            "longest_pause": _seconds(max((max(0.0, b.at - a.at) for a, b in pairwise(answers)), default=None)),
            "n_sentences": len(texts),
            "n_read": len(read),
            "algorithm": escape(arm.model),
            "model_variant": self._variants.get((trial.version, "arm", arm.name), 1),
            "article_version": version,
            "excluded": exclusion.reasons(
                self._rules, arm.name, participant["comprehension"], participant[_LAPSES], pace
            ),
            "after_debrief": int(trial.after_debrief),
            "n_accepted": sum(a.answer == ACCEPT for a in read.values()),
            "n_labelled": len(labelled),
            "n_missed": sum(a.answer == ACCEPT and i not in read for i, a in labelled.items()),
            "median_seconds": _seconds(pace),
            "feedback": arm.feedback,
            "n_hidden": reached - len(read),
            "wait_seconds": None if None in waits else _seconds(sum(filter(None, waits))),
            "clock": "mixed" if len(clocks) > 1 else next(iter(clocks), None),
            "quiz_variant": self._variants.get((trial.version, "quiz", trial.article)),
        }
        # A question that was moved here from the start or the end must not keep the answer given there.
        for name in (q.name for q in design.named_questions if q.when == "article" and not isinstance(q, Comment)):
            row |= {name: None, f"{name}_variant": self._variants[trial.version, "question", name]}
        row |= self._questions(trial.version, answers)
        if trial.ended_by:
            given = labelled if design.labelling == "all" else read | labelled
            labels = [given[i].answer == ACCEPT if i in given else None for i in range(len(texts))]
            lengths = study.articles[trial.article].lengths
            row |= trial_measures(lengths, read, labels, trial.ended_by, design.budget_of(arm.name))
            row["percent_hidden"] = 100 * row["n_hidden"] / reached if reached else None
            row["reading_seconds"] = _seconds(sum(times)) if len(times) == len(read) else None
            per_article = (rating for rating in design.ratings if rating.when == "article")
            row["ratings_not_asked"] = ";".join(r.name for r in per_article if not r.follows(trial.article, len(read)))
            if trial.status != TrialStatus.COMPLETE:
                row |= dict.fromkeys(("coverage", "coverage_gain", "advantage"))

        key = row["participant"], row["trial"], row["article"], row["model"]
        marked = [(quiz, a, quiz.is_right(a.answer)) for quiz, a in self._answered(Quiz, trial.version, answers)]
        if marked and len(marked) == sum(quiz.article == trial.article for quiz in design.quiz):
            row["quiz"] = sum(right for _, _, right in marked) / len(marked)
        quiz: list[Cells] = [
            (*key, escape(q.text), escape(q.option(a.answer)), int(ok), _seconds(a.seconds)) for q, a, ok in marked
        ]
        return row, _sentences(key, texts, read, labelled, reached), quiz

    def _lapses(self, record: Record, trials: list[Any]) -> int:
        """Attention checks answered wrongly, outside any trial and in these."""
        places = [(record.person.version, None), *((trial.version, trial.number) for trial in trials)]
        return sum(
            rating.expect not in (None, int(answer.answer))
            for version, number in places
            for rating, answer in self._answered(Rating, version, record.answers[number])
        )

    def _answered(self, kind: type[Q], version: str, answers: list[Answer]) -> Iterator[tuple[Q, Answer]]:
        for answer in _at(stage := _STAGES[kind], answers):
            if isinstance(asked := question(self._studies[version].design, stage, answer.item), kind):
                yield asked, answer

    def _questions(self, version: str, answers: list[Answer]) -> Row:
        row: Row = {rating.name: int(a.answer) for rating, a in self._answered(Rating, version, answers)}
        row |= {choice.name: escape(choice.option(a.answer)) for choice, a in self._answered(Choice, version, answers)}
        return row | {f"{name}_variant": self._variants[version, "question", name] for name in row}


def _sentences(
    key: Cells, texts: list[str], read: dict[int, Answer], labelled: dict[int, Answer], reached: int
) -> Iterator[Cells]:
    for position, text in enumerate(texts):
        heard, label = read.get(position), labelled.get(position)
        state = "read" if heard else "hidden" if position < reached else "unreached"
        first, later = (heard, label) if heard else (label, None)
        wait = heard and _seconds(heard.waited)
        yield *key, position, text, state, *_verdict(first), *_verdict(later), wait, first and _clock(first)


def _verdict(answer: Answer | None) -> tuple[int | None, str | None]:
    return (int(answer.answer == ACCEPT), _seconds(answer.seconds)) if answer else (None, None)


def _clock(answer: Answer) -> str | None:
    return None if answer.seconds is None else "page" if answer.measured else "server"


def _at(stage: Stage, answers: list[Answer]) -> list[Answer]:
    name = stage.value
    return [answer for answer in answers if answer.stage == name]


def _seconds(seconds: float | None) -> str | None:
    return None if seconds is None else f"{seconds:.3f}"


def _time(at: float | None) -> str | None:
    return None if at is None else datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")
