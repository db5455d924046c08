"""The sheet from which people are screened and paid: recruitment.csv, and `hare status --people`.

A recruiting id is one person, with one row, however often it started the study. The row describes the id's counted
record (see `repeats` in store/records.py). The other records add only what bears on payment.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from surveys.conversation.screens import STOP
from surveys.conversation.states import Cohort, TrialStatus
from surveys.export.answers import LABELLING, READING, answered, median_seconds
from surveys.export.checks import Checks, Designs
from surveys.export.rows import Row, flag_cell, seconds_cell
from surveys.store.records import Record, Records
from surveys.study.questions import Quiz
from surveys.study.sources import DIRECT

# In the minutes that a person is paid for, a longer gap between two answers counts as this long.
LONGEST_PAUSE_SECONDS = 300


@dataclass(slots=True)
class _Recruit:
    """What the records of one person add up to."""

    counted_row: Row | None = None
    asked_for: int = 0  # how many articles the counted record had to read in order to finish
    records: int = 0
    finished: bool = False
    interrupted: int = 0


class RecruitmentSheet:
    """Collects the records that are added to it, and gives a row for each person."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._designs = {study.version: study.design for study in records.studies()}
        self._recruits = defaultdict[str, _Recruit](_Recruit)

    def add(self, record: Record) -> None:
        person = record.person
        recruit = self._recruits[person.terms.recruit_group or person.code]
        recruit.records += 1
        recruit.finished |= person.state.finished
        recruit.interrupted += _count_trials(record, TrialStatus.INTERRUPTED)
        if not record.is_repeat:
            promised = self._records.study(person.terms.version)
            source = promised.design.source(person.terms.source)
            recruit.asked_for = promised.most_articles(source) if promised.quota(source) else 1
            recruit.counted_row = _row(record, self._designs)

    def rows(self) -> list[Row]:
        """The rows, by source and id."""
        rows = list(self._merged_rows())
        # The same id may also have come through another source, or in other capitals. That is only flagged.
        uses_of_id = Counter(row["id"].lower() for row in rows if row["id"])
        for row in rows:
            row["duplicate"] |= uses_of_id[row["id"].lower()] > 1
        return sorted(rows, key=lambda row: (row["source"], row["id"], row["participant"]))

    def _merged_rows(self) -> Iterator[Row]:
        for recruit in self._recruits.values():
            if row := recruit.counted_row:
                yield row | {
                    "finished": int(recruit.finished),
                    "duplicate": int(recruit.records > 1),
                    "interrupted": recruit.interrupted,
                    "note": _note_on_faults(recruit, row["articles"]),
                }


def was_recruited(record: Record) -> bool:
    """Whether this is a person who came through a source's link, and so belongs in recruitment.csv."""
    return record.person.terms.source != DIRECT and record.person.cohort is not Cohort.SIMULATED


def everyone(records: Records) -> list[Row]:
    """The sheet's rows for all the people in these records, recruited or not."""
    sheet = RecruitmentSheet(records)
    for record in records:
        sheet.add(record)
    return sheet.rows()


def _row(record: Record, designs: Designs) -> Row:
    """The cells that come from the counted record alone."""
    person, checks = record.person, Checks.of(record, designs)
    answers = [answer for trial in record.scored_trials for answer in record.answers[trial.number]]
    read = (answer for answer in answers if answer.stage == READING and answer.answer != STOP)
    labelled = (answer for answer in answers if answer.stage == LABELLING)
    marks = [
        question.is_right(answer.answer)
        for trial in record.scored_trials
        for question, answer in answered(Quiz, designs[trial.version], record.answers[trial.number])
    ]
    return {
        "source": person.terms.source,
        "id": person.terms.recruit_id or "",
        "articles": _count_trials(record, TrialStatus.COMPLETE),
        "minutes": f"{_minutes(record):.1f}",
        "failed_checks": checks.attention_failed + (checks.comprehension == "failed"),
        "participant": person.code,
        "quiz": round(sum(marks) / len(marks), 3) if marks else None,
        "median_reading_seconds": seconds_cell(median_seconds(read)),
        "median_labelling_seconds": seconds_cell(median_seconds(labelled)),
        "one_button": flag_cell(checks.one_button),
    }


def _count_trials(record: Record, status: TrialStatus) -> int:
    return sum(trial.status == status for trial in record.scored_trials)


def _minutes(record: Record) -> float:
    answered_at = sorted(answer.at for answers in record.answers.values() for answer in answers)
    gaps = (max(0, later - earlier) for earlier, later in pairwise([record.person.consented_at, *answered_at]))
    return sum(min(gap, LONGEST_PAUSE_SECONDS) for gap in gaps) / 60


def _note_on_faults(recruit: _Recruit, articles: int) -> str | None:
    """What the study's faults did to this person, in words, or None if they met none."""
    if not recruit.interrupted:
        return None
    note = f"A fault of ours interrupted {recruit.interrupted} of their articles"
    if recruit.finished and articles < recruit.asked_for:
        return f"{note}, so they finished with {articles} of the {recruit.asked_for} asked for."
    return f"{note}."
