"""The signs of whether a person took care. They feed the exclusion rules, participants.csv and recruitment.csv."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple, Self

from surveys.conversation.flow import COMPREHENSION_TRIES
from surveys.conversation.screens import ACCEPT, STOP
from surveys.export.answers import LABELLING, READING, answered
from surveys.store.records import Record
from surveys.study.columns import ONE_BUTTON_MIN_ANSWERS
from surveys.study.design import PRACTICE_ARM, Design
from surveys.study.questions import Comprehension, Rating

Designs = Mapping[str, Design]  # by study version


class Checks(NamedTuple):
    """How one person did. Only `attention_failed_with_practice` counts what they did in the practice article."""

    comprehension: str | None  # "passed" or "failed"; None if it was not asked or is not finished
    attention_failed: int
    attention_failed_with_practice: int
    one_button: bool | None  # None if they have not had enough choices to tell

    @classmethod
    def of(cls, record: Record, designs: Designs) -> Self:
        failed = _failed_attention_checks(record, designs)
        return cls(
            comprehension=_comprehension(record, designs),
            attention_failed=failed.total() - failed[PRACTICE_ARM],
            attention_failed_with_practice=failed.total(),
            one_button=_pressed_one_button(record, designs),
        )


def _comprehension(record: Record, designs: Designs) -> str | None:
    checks = answered(Comprehension, designs[record.person.version], record.answers[None])
    tries = [check.is_right(answer.answer) for check, answer in checks]
    return "passed" if any(tries) else "failed" if len(tries) == COMPREHENSION_TRIES else None


def _failed_attention_checks(record: Record, designs: Designs) -> Counter[str | None]:
    """The number of attention checks answered wrongly, by the trial's arm. None stands for those outside any trial."""
    places = [(record.person.version, None, None), *((each.version, each.number, each.arm) for each in record.trials)]
    return Counter(
        arm
        for version, number, arm in places
        if any(rating.is_check for rating in designs[version].ratings)
        for rating, answer in answered(Rating, designs[version], record.answers[number])
        if rating.is_check and not rating.is_right(answer.answer)
    )


def _pressed_one_button(record: Record, designs: Designs) -> bool | None:
    """Whether every sentence got the same answer, or None if too few of those answers were presses of a button.

    Moving on is how one reads under `dwell` and `reject_only`, so it is no sign of carelessness. Under `dwell` the
    stored answer comes from the reader's time, and is ignored. Under `reject_only`, moving on can clear someone who
    otherwise only rejects, but it cannot mark anyone.
    """
    given, presses = set[str](), 0
    for trial in record.scored_trials:
        feedback = designs[trial.version].arm(trial.arm).feedback
        stages = (LABELLING,) if feedback == "dwell" else (READING, LABELLING)
        for answer in record.answers[trial.number]:
            if answer.stage in stages and answer.answer != STOP:
                given.add(answer.answer)
                moved_on = feedback == "reject_only" and answer.stage == READING and answer.answer == ACCEPT
                presses += not moved_on
        if len(given) > 1:
            return False
    return True if presses >= ONE_BUTTON_MIN_ANSWERS else None
