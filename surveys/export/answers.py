"""A person's stored answers, sorted into those about sentences and those to the study's questions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import median
from typing import Any, Self, TypeVar

from surveys.conversation.screens import ACCEPT, STOP
from surveys.conversation.states import Stage
from surveys.store.records import Answer, Record
from surveys.study.design import Design
from surveys.study.export_design import reading_gives_labels
from surveys.study.questions import Question

Q = TypeVar("Q", bound=Question)

READING, LABELLING = Stage.READING.value, Stage.LABELLING.value


@dataclass(frozen=True)
class SentenceAnswers:
    """One trial's answers about sentences, by position."""

    read: dict[int, Answer]
    labelled: dict[int, Answer]  # after the reading
    n_passed: int  # the sentences that were read or hidden, which are the first so many
    labels: dict[int, Answer]  # the answers that the measures use

    @classmethod
    def of(cls, record: Record, trial: Any, design: Design) -> Self:
        """The answers in one of `record.trials`, which ran under this design."""
        answers = record.answers[trial.number]
        read = {answer.item: answer for answer in answers if answer.stage == READING and answer.answer != STOP}
        labelled = {answer.item: answer for answer in answers if answer.stage == LABELLING}
        # The trials table is written only when a status changes, so for a trial under way the person's state is newer.
        under_way = record.person.state.trial
        n_passed = under_way.reached if under_way and under_way.order == trial.number else trial.reached
        return cls(read, labelled, n_passed, read | labelled if reading_gives_labels(design, trial.arm) else labelled)

    @property
    def n_hidden(self) -> int:
        return self.n_passed - len(self.read)

    def wanted(self, n_sentences: int) -> list[bool | None]:
        """Whether each sentence's label is an accept, or None where it has no label."""
        labels = self.labels
        return [labels[i].answer == ACCEPT if i in labels else None for i in range(n_sentences)]


def answered(kind: type[Q], design: Design, answers: Iterable[Answer]) -> Iterator[tuple[Q, Answer]]:
    """The answers to questions of this class, each with its question."""
    for answer in answers:
        if answer.stage not in (READING, LABELLING):
            question = design.question(answer.stage, answer.item)
            if isinstance(question, kind):
                yield question, answer


def median_seconds(answers: Iterable[Answer]) -> float | None:
    """The median time of the answers that were timed, or None if none was."""
    times = [answer.seconds for answer in answers if answer.seconds is not None]
    return median(times) if times else None
