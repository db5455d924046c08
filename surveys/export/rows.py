"""From one person's stored answers to their rows in the export."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise
from statistics import median
from typing import Any

from surveys.conversation.course import ACCEPT, COMPREHENSION_TRIES, STOP, Stage, Status
from surveys.conversation.events import Kind
from surveys.export import exclusion
from surveys.export.measures import reading_measures
from surveys.export.spreadsheet import escape
from surveys.export.variants import number_variants
from surveys.store.records import Answer, Record
from surveys.study.design import Analysis
from surveys.study.version import Study, article_version

Row = dict[str, Any]


class Rows:
    def __init__(self, studies: list[Study], rules: Analysis) -> None:
        self._studies, self._rules = {study.version: study for study in studies}, rules
        self._variants = number_variants(studies)
        self._texts = {
            (study.version, name): (article_version(article), [escape(text) for text in article.sentences])
            for study in studies
            for name, article in study.articles.items()
        }

    def participant(self, record: Record) -> Row:
        person = record.person
        design, outside = self._studies[person.version].design, record.answers[None]
        row: Row = {
            "participant": person.code,
            "source": person.source,
            "consented_at": _time(person.consented_at),
            "consent": person.consent,
            "stage": person.state.stage.value,
            "finished": int(person.state.finished),
            "trials": sum(trial.number > 0 for trial in record.trials),
            "simulated": int(person.kind is Kind.SIMULATED),
            "comprehension": None,
            "attention_failed": sum(
                self._studies[trial.version].design.ratings[a.item].expect not in (None, int(a.answer))
                for trial in record.trials
                for a in _at(Stage.RATING, record.answers[trial.number])
            ),
        }
        if check := design.comprehension:
            tries = [check.options[int(a.answer) - 1] for a in _at(Stage.COMPREHENSION, outside)]
            if check.correct in tries or len(tries) == COMPREHENSION_TRIES:
                row["comprehension"] = "passed" if check.correct in tries else "failed"
        for a in _at(Stage.CHOICES, outside):
            choice = design.choices[a.item]
            row[choice.name] = escape(choice.options[int(a.answer) - 1])
            row[f"{choice.name}_variant"] = self._variants[person.version, "question", choice.name]
        return row

    def trial(self, record: Record, trial: Any, participant: Row) -> tuple[Row, Iterator[tuple[object, ...]]]:
        """The trial's row, with the person's columns, and its sentences' rows."""
        design, answers = self._studies[trial.version].design, record.answers[trial.number]
        arm, (version, texts) = design.arm(trial.arm), self._texts[trial.version, trial.article]
        read = {a.item: a for a in _at(Stage.READING, answers) if a.answer != STOP}
        labelled = {a.item: a for a in _at(Stage.LABELLING, answers)}
        n_accepted, n_missed = (sum(a.answer == ACCEPT for a in given.values()) for given in (read, labelled))
        timed = [a.seconds for a in read.values() if a.seconds is not None]
        pace = median(timed) if timed else None
        row = participant | {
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
                self._rules, arm.name, participant["comprehension"], participant["attention_failed"], pace
            ),
            "after_debrief": int(trial.after_debrief),
            "n_accepted": n_accepted,
            "n_labelled": len(labelled),
            "n_missed": n_missed,
            "median_seconds": _seconds(pace),
        }
        if trial.ended_by:
            row |= reading_measures(
                len(texts), len(read), n_accepted, n_missed if trial.status == Status.COMPLETE else None
            )
            row["ratings_not_asked"] = ";".join(r.name for r in design.ratings if len(read) < r.min_read)
        for rating in design.ratings:
            row[f"{rating.name}_variant"] = self._variants[trial.version, "question", rating.name]
        for a in _at(Stage.RATING, answers):
            row[design.ratings[a.item].name] = int(a.answer)

        # A trial's row is written when its status changes; until then its reader's state is ahead of it.
        under_way = record.person.state.trial
        reached = under_way.reached if under_way and under_way.order == trial.number else trial.reached
        return row, _sentences(row, texts, read, labelled, reached)


def _sentences(
    trial: Row, texts: list[str], read: dict[int, Answer], labelled: dict[int, Answer], reached: int
) -> Iterator[tuple[object, ...]]:
    key = trial["participant"], trial["trial"], trial["article"], trial["model"]
    for position, text in enumerate(texts):
        state = "read" if position in read else "hidden" if position < reached else "unreached"
        if a := read.get(position) or labelled.get(position):
            yield *key, position, text, state, int(a.answer == ACCEPT), _seconds(a.seconds)
        else:
            yield *key, position, text, state, None, None


def _at(stage: Stage, answers: list[Answer]) -> list[Answer]:
    name = stage.value
    return [answer for answer in answers if answer.stage == name]


def _seconds(seconds: float | None) -> str | None:
    return None if seconds is None else f"{seconds:.3f}"


def _time(at: float | None) -> str | None:
    return None if at is None else datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")
