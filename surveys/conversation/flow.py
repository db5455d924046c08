"""The course of the study for someone who is enrolled: every change of `Stage`.

A state is one open question, which takes only the choices that `choices` lists.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile, islice
from typing import NamedTuple

from hare_core import budget_spent
from surveys.conversation.context import Context
from surveys.conversation.dwell import Pace
from surveys.conversation.screens import ACCEPT, FINISH, GO, NEXT, ONWARD, REJECT, STOP
from surveys.conversation.states import Stage, State, Trial, TrialStatus
from surveys.study.design import PRACTICE_ARM, Design, Feedback
from surveys.study.questions import Comment, Question, When
from surveys.study.version import Study

COMPREHENSION_TRIES = 2
# The section of study.toml behind each kind of question, in the order in which they are asked.
SECTIONS = {Stage.RATING: "ratings", Stage.CHOICES: "choices", Stage.QUIZ: "quiz", Stage.COMMENT: "comments"}
READING_CHOICES: dict[Feedback, tuple[str, ...]] = {
    "answer": (ACCEPT, REJECT, STOP),
    "reject_only": (ONWARD, REJECT, STOP),
    "dwell": (ONWARD, STOP),
}


class Step(NamedTuple):
    state: State
    # The trial and its status, when that has just changed.
    progress: tuple[Trial, TrialStatus] | None = None


def enrol(study: Study, needs_id: bool) -> State:
    return State(Stage.IDENTIFYING if needs_id else Stage.INSTRUCTIONS, study.version)


def question(design: Design, stage: Stage, item: int) -> Question | None:
    if stage is Stage.COMPREHENSION:
        return design.comprehension
    return getattr(design, SECTIONS[stage])[item] if stage in SECTIONS else None


def questions(design: Design) -> Iterator[tuple[Stage, int, Question]]:
    for stage, section in SECTIONS.items():
        for item, asked in enumerate(getattr(design, section)):
            yield stage, item, asked


def choices(state: State, design: Design) -> tuple[str, ...]:
    if asked := question(design, state.stage, state.item):
        return asked.answers
    match state.stage, state.trial:
        case Stage.READING, Trial(arm=arm):
            return READING_CHOICES[design.arm(arm).feedback]
        case Stage.LABELLING, _:
            return ACCEPT, REJECT
        case Stage.BETWEEN, _:
            return NEXT, FINISH
        case Stage.FINISHED | Stage.ASSIGNING | Stage.DECIDING, _:
            return ()
    return (GO,)


def heard(state: State, choice: str, seconds: float | None, study: Study) -> str:
    """The answer that a choice stands for. Moving on accepts or, under `dwell`, does so after lingering."""
    if choice != ONWARD or not (trial := state.trial):
        return choice
    timed = study.design.arm(trial.arm).feedback == "dwell"
    length = study.articles[trial.article].lengths[state.item]
    return REJECT if timed and not (state.pace or Pace()).lingered(length, seconds) else ACCEPT


def advance(state: State, answer: str, seconds: float | None, context: Context) -> Step:
    """The step that an answer takes, as `heard` gives it."""
    design = context.study.design
    state = replace(state, waited=0.0) if state.waited != 0 else state
    if state.stage in SECTIONS and (asked := question(design, state.stage, state.item)):
        return _ask(state, state.trial, asked.when, context)
    match state.stage, state.trial:
        case Stage.IDENTIFYING, None:
            return Step(replace(state, stage=Stage.INSTRUCTIONS))
        case Stage.INSTRUCTIONS, None if design.comprehension:
            return Step(replace(state, stage=Stage.COMPREHENSION))
        case Stage.COMPREHENSION, None if (
            design.comprehension and not design.comprehension.is_right(answer) and state.item + 1 < COMPREHENSION_TRIES
        ):
            return Step(replace(state, item=state.item + 1))
        case Stage.INSTRUCTIONS | Stage.COMPREHENSION, None:
            return _ask(state, None, "start", context)
        case Stage.TITLE, Trial():
            return Step(replace(state, stage=Stage.DECIDING))
        case Stage.READING, Trial() as trial if answer == STOP:
            return _ask(state, replace(trial, ended_by="stop"), "article", context)
        case Stage.READING, Trial() as trial:
            return _read(state, trial, answer == ACCEPT, seconds, context)
        case Stage.BRIEFING, Trial() as trial:
            return _label(state, trial, 0, context)
        case Stage.LABELLING, Trial() as trial:
            return _label(state, trial, state.item + 1, context)
        case Stage.BETWEEN, None if answer == NEXT:
            return Step(_outside(state, Stage.ASSIGNING, context))
        case Stage.BETWEEN, None:
            finished = state.finished or (context.open_ended and scored_trials(state) > 0)
            state = _outside(replace(state, outcome=None, finished=finished), Stage.FINISHED, context)
            # The debrief explains the models, so it waits for someone who has to come back for their code.
            owed = not state.finished and context.source and context.source.pays
            return Step(state if owed or state.stage is not Stage.FINISHED else _close(state, context))
    raise ValueError(f"No answer is expected at {state.stage}")


def begin(state: State, article: str, arm: str, seed: int, study: Study) -> State:
    trial = Trial(0 if arm == PRACTICE_ARM else scored_trials(state) + 1, article, arm, seed)
    history = (*state.history, (article, arm))
    return replace(state, stage=Stage.TITLE, version=study.version, trial=trial, history=history, outcome=None)


def show(state: State, position: int | None, waited: float | None, context: Context) -> Step:
    """The step that the model's decision takes."""
    assert state.trial
    if position is not None:
        trial = replace(state.trial, reached=position)
        return Step(replace(state, stage=Stage.READING, item=position, trial=trial, waited=waited))
    length = len(context.study.articles[state.trial.article].sentences)
    return _ask(replace(state, waited=waited), replace(state.trial, ended_by="end", reached=length), "article", context)


def interrupt(state: State, context: Context) -> Step:
    return _end(state, state.trial, TrialStatus.INTERRUPTED, context) if state.trial else Step(state)


def settle(state: State, context: Context) -> State:
    """An edit or new terms may have left someone between articles with none to read."""
    waiting = state.stage is Stage.BETWEEN or (state.stage is Stage.FINISHED and not state.finished)
    return _outside(state, state.stage, context) if waiting and not articles_left(state, context) else state


def resume(state: State, context: Context) -> State:
    """Someone who chose to finish may take up the articles that are left."""
    if state.stage is Stage.FINISHED and articles_left(state, context):
        return replace(state, stage=Stage.BETWEEN, outcome=None)
    return settle(state, context)


def unseen(state: State, study: Study) -> list[str]:
    seen = {article for article, _ in state.history}
    return [article for article in study.scored if article not in seen]


def scored_trials(state: State) -> int:
    return sum(arm != PRACTICE_ARM for _, arm in state.history)


def articles_left(state: State, context: Context) -> int:
    available, quota = len(unseen(state, context.newest)), context.quota
    return available if quota is None else max(0, min(available, quota - scored_trials(state)))


def to_label(trial: Trial, study: Study, start: int = 0) -> list[int]:
    passed_over = () if study.design.labelling == "all" else trial.shown
    return sorted(set(range(start, len(study.articles[trial.article].sentences))).difference(passed_over))


def _read(state: State, trial: Trial, accepted: bool, seconds: float | None, context: Context) -> Step:
    design, lengths = context.study.design, context.study.articles[trial.article].lengths
    trial = replace(
        trial,
        shown=(*trial.shown, state.item),
        accepts=(*trial.accepts, accepted),
        seconds=(*trial.seconds, seconds),
        reached=state.item + 1,
    )
    if design.arm(trial.arm).feedback == "dwell":
        state = replace(state, pace=(state.pace or Pace()).after(lengths[state.item], seconds))
    if budget_spent(lengths, trial.shown, design.budget_of(trial.arm)):
        return _ask(state, replace(trial, ended_by="budget"), "article", context)
    return Step(replace(state, stage=Stage.DECIDING, trial=trial))


def _ask(state: State, trial: Trial | None, when: When, context: Context) -> Step:
    """Go to the next question of this time, or past them all."""
    study = context.study if trial else context.agreed
    later = questions(study.design)
    if state.stage in SECTIONS:
        later = islice(dropwhile(lambda entry: entry[:2] != (state.stage, state.item), later), 1, None)
    for stage, item, asked in later:
        due = asked.follows(trial.article, len(trial.shown)) if trial else asked.when == when
        # Typed text is kept only of those whose consent said so.
        if due and (context.agreed.design.comments or not isinstance(asked, Comment)):
            return _move(state, replace(state, stage=stage, item=item, trial=trial, version=study.version))
    if trial is None:
        if when == "start":
            return Step(_outside(state, Stage.ASSIGNING, context))
        return Step(_outside(replace(state, debriefed=True), Stage.FINISHED, context))
    # Labelling comes after the questions, as it gives away the gaps.
    if to_label(trial, study):
        return _move(state, replace(state, stage=Stage.BRIEFING, item=0, trial=trial))
    return _end(state, trial, TrialStatus.COMPLETE, context)


def _label(state: State, trial: Trial, start: int, context: Context) -> Step:
    if left := to_label(trial, context.study, start):
        return Step(replace(state, stage=Stage.LABELLING, item=left[0]))
    return _end(state, trial, TrialStatus.COMPLETE, context)


def _move(old: State, new: State) -> Step:
    return Step(new, (new.trial, new.status) if new.trial and new.status and new.status is not old.status else None)


def _end(state: State, trial: Trial, status: TrialStatus, context: Context) -> Step:
    # Nobody is offered Finish for having practised.
    following = Stage.ASSIGNING if (trial.arm, status) == (PRACTICE_ARM, TrialStatus.COMPLETE) else Stage.BETWEEN
    return Step(_outside(replace(state, outcome=status), following, context), (trial, status))


def _outside(state: State, stage: Stage, context: Context) -> State:
    """Go to a stage outside any trial, or to the goodbye when no article is left."""
    state = replace(state, stage=stage, version=None, item=0, trial=None)
    return state if articles_left(state, context) else _close(replace(state, finished=True), context)


def _close(state: State, context: Context) -> State:
    """The closing questions come once, before the debrief can colour them."""
    state = replace(state, stage=Stage.FINISHED)
    return state if state.debriefed else _ask(state, None, "end", context).state
