"""The conversation after consent, as a state machine. Every state and transition is in this file.

Two rules keep it so. There is no I/O, clock or randomness here: what the model shows comes from
`Context.next_sentence`, and a state that needs a trial says ASSIGNING and waits for `begin`. And a state
is one open question, which takes only the answers that `answers` lists.

    [IDENTIFYING] -> INSTRUCTIONS -> [COMPREHENSION, twice at most] -> [CHOICES...] -> ASSIGNING
    ASSIGNING -> TITLE -> READING... -> [RATING...] -> [BRIEFING -> LABELLING...] -> BETWEEN or FINISHED
    (the practice article leads straight back to ASSIGNING)
    BETWEEN -> ASSIGNING or FINISHED;  FINISHED -> BETWEEN, on /start while articles are left

`item` is the sentence's position, the question's index, or the tries used at the comprehension question.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from surveys.study.design import PRACTICE_ARM
from surveys.study.sources import Source
from surveys.study.version import Study

ACCEPT, REJECT, STOP = "accept", "reject", "stop"
GO, NEXT, FINISH = "go", "next", "finish"
COMPREHENSION_TRIES = 2


class Stage(StrEnum):
    IDENTIFYING = "identifying"
    INSTRUCTIONS = "instructions"
    COMPREHENSION = "comprehension"
    CHOICES = "choices"
    ASSIGNING = "assigning"
    TITLE = "title"
    READING = "reading"
    RATING = "rating"
    BRIEFING = "briefing"
    LABELLING = "labelling"
    BETWEEN = "between"
    FINISHED = "finished"


class Status(StrEnum):
    READING = "reading"
    RATING = "rating"
    LABELLING = "labelling"
    COMPLETE = "complete"
    INTERRUPTED = "interrupted"


STATUS_AT = {
    Stage.TITLE: Status.READING,
    Stage.READING: Status.READING,
    Stage.RATING: Status.RATING,
    Stage.BRIEFING: Status.LABELLING,
    Stage.LABELLING: Status.LABELLING,
}


@dataclass(frozen=True, slots=True)
class Trial:
    order: int
    article: str
    arm: str
    seed: int
    shown: tuple[int, ...] = ()
    accepts: tuple[bool, ...] = ()
    ended_by: str | None = None
    # The model has decided on every sentence before this one, and the reader has passed it.
    reached: int = 0


@dataclass(frozen=True, slots=True)
class State:
    stage: Stage
    # The version that the open question belongs to; None between trials, where the newest applies.
    version: str | None
    item: int = 0
    trial: Trial | None = None
    # The (article, arm) of every trial begun.
    history: tuple[tuple[str, str], ...] = ()
    # How the last trial ended, until the person moves on.
    outcome: Status | None = None
    # They have done all that the study asks. This is never taken back.
    finished: bool = False
    debriefed: bool = False


class Step(NamedTuple):
    state: State
    # The trial and its status, when that has just changed.
    progress: tuple[Trial, Status] | None = None


class ModelFailure(Exception):
    """The model raised, or is no longer the one that began the reading."""


@dataclass(frozen=True, slots=True)
class Context:
    study: Study  # of the open question
    newest: Study
    source: Source | None
    quota: int | None  # the articles asked of this person; None leaves it to them
    next_sentence: Callable[[Study, Trial], int | None]


def enrol(study: Study, needs_id: bool) -> State:
    return State(Stage.IDENTIFYING if needs_id else Stage.INSTRUCTIONS, study.version)


def answers(state: State, study: Study) -> tuple[str, ...]:
    design = study.design
    match state.stage:
        case Stage.READING:
            return ACCEPT, REJECT, STOP
        case Stage.LABELLING:
            return ACCEPT, REJECT
        case Stage.RATING:
            return _numbers(design.ratings[state.item].points)
        case Stage.CHOICES:
            return _numbers(len(design.choices[state.item].options))
        case Stage.COMPREHENSION if design.comprehension:
            return _numbers(len(design.comprehension.options))
        case Stage.BETWEEN:
            return NEXT, FINISH
        case Stage.FINISHED | Stage.ASSIGNING:
            return ()
    return (GO,)


def advance(state: State, answer: str, context: Context) -> Step:
    """The step that one of `answers(state)` takes."""
    design, trial = context.study.design, state.trial
    match state.stage, trial:
        case Stage.IDENTIFYING, None:
            return Step(replace(state, stage=Stage.INSTRUCTIONS))
        case Stage.INSTRUCTIONS, None if design.comprehension:
            return Step(replace(state, stage=Stage.COMPREHENSION))
        case Stage.INSTRUCTIONS, None:
            return _choose(state, 0, context)
        case Stage.COMPREHENSION, None if check := design.comprehension:
            if check.options[int(answer) - 1] != check.correct and state.item + 1 < COMPREHENSION_TRIES:
                return Step(replace(state, item=state.item + 1))
            return _choose(state, 0, context)
        case Stage.CHOICES, None:
            return _choose(state, state.item + 1, context)
        case Stage.TITLE, Trial() as trial:
            return _read(state, trial, context)
        case Stage.READING, Trial() as trial if answer == STOP:
            return _rate(state, replace(trial, ended_by="stop"), 0, context)
        case Stage.READING, Trial() as trial:
            shown, accepts = (*trial.shown, state.item), (*trial.accepts, answer == ACCEPT)
            return _read(state, replace(trial, shown=shown, accepts=accepts, reached=state.item + 1), context)
        case Stage.RATING, Trial() as trial:
            return _rate(state, trial, state.item + 1, context)
        case Stage.BRIEFING, Trial() as trial:
            return _label(state, trial, 0, context)
        case Stage.LABELLING, Trial() as trial:
            return _label(state, trial, state.item + 1, context)
        case Stage.BETWEEN, None if answer == NEXT:
            return Step(_outside(state, Stage.ASSIGNING, context))
        case Stage.BETWEEN, None:
            finished = state.finished or (context.quota is None and scored_trials(state) > 0)
            # The debrief explains the models, so it waits for someone who has to come back for their code.
            debriefed = state.debriefed or finished or not (context.source and context.source.completion_code)
            state = replace(state, outcome=None, finished=finished, debriefed=debriefed)
            return Step(_outside(state, Stage.FINISHED, context))
    raise ValueError(f"No answer is expected at {state.stage}")


def begin(state: State, article: str, arm: str, seed: int, study: Study) -> State:
    order = 0 if arm == PRACTICE_ARM else scored_trials(state) + 1
    history = (*state.history, (article, arm))
    return replace(
        state,
        stage=Stage.TITLE,
        version=study.version,
        trial=Trial(order, article, arm, seed),
        history=history,
        outcome=None,
    )


def resume(state: State, context: Context) -> State:
    """/start: someone who chose to finish may take up the articles that are left."""
    if state.stage is not Stage.FINISHED:
        return state
    resumed = _outside(state, Stage.BETWEEN, context)
    return replace(resumed, outcome=None) if resumed.stage is Stage.BETWEEN else resumed


def interrupt(state: State, context: Context) -> Step:
    return _end(state, state.trial, Status.INTERRUPTED, context) if state.trial else Step(state)


def unseen(state: State, study: Study) -> list[str]:
    seen = {article for article, _ in state.history}
    return [article for article in study.scored if article not in seen]


def scored_trials(state: State) -> int:
    return sum(arm != PRACTICE_ARM for _, arm in state.history)


def articles_left(state: State, context: Context) -> int:
    available, quota = len(unseen(state, context.newest)), context.quota
    return available if quota is None else max(0, min(available, quota - scored_trials(state)))


def unread(trial: Trial, study: Study, start: int = 0) -> list[int]:
    shown = set(trial.shown)
    return [i for i in range(start, len(study.articles[trial.article].sentences)) if i not in shown]


def _numbers(n: int) -> tuple[str, ...]:
    return tuple(map(str, range(1, n + 1)))


def _choose(state: State, index: int, context: Context) -> Step:
    if index < len(context.study.design.choices):
        return Step(replace(state, stage=Stage.CHOICES, item=index))
    return Step(_outside(state, Stage.ASSIGNING, context))


def _read(state: State, trial: Trial, context: Context) -> Step:
    try:
        position = context.next_sentence(context.study, trial)
    except ModelFailure:
        return _end(state, trial, Status.INTERRUPTED, context)
    if position is None:
        length = len(context.study.articles[trial.article].sentences)
        return _rate(state, replace(trial, ended_by="end", reached=length), 0, context)
    return _move(state, Stage.READING, position, replace(trial, reached=position))


def _rate(state: State, trial: Trial, start: int, context: Context) -> Step:
    # Ratings come before the unread sentences, which would give away the gaps.
    for index, rating in enumerate(context.study.design.ratings[start:], start):
        if len(trial.shown) >= rating.min_read:
            return _move(state, Stage.RATING, index, trial)
    if unread(trial, context.study):
        return _move(state, Stage.BRIEFING, 0, trial)
    return _end(state, trial, Status.COMPLETE, context)


def _label(state: State, trial: Trial, start: int, context: Context) -> Step:
    if left := unread(trial, context.study, start):
        return _move(state, Stage.LABELLING, left[0], trial)
    return _end(state, trial, Status.COMPLETE, context)


def _move(state: State, stage: Stage, item: int, trial: Trial) -> Step:
    status = STATUS_AT[stage]
    progress = None if status is STATUS_AT[state.stage] else (trial, status)
    return Step(replace(state, stage=stage, item=item, trial=trial), progress)


def _end(state: State, trial: Trial, status: Status, context: Context) -> Step:
    # Nobody is offered Finish for having practised.
    following = Stage.ASSIGNING if (trial.arm, status) == (PRACTICE_ARM, Status.COMPLETE) else Stage.BETWEEN
    return Step(_outside(replace(state, outcome=status), following, context), (trial, status))


def _outside(state: State, stage: Stage, context: Context) -> State:
    """Go to a stage outside any trial, or to the goodbye when no article is left."""
    state = replace(state, stage=stage, version=None, item=0, trial=None)
    if articles_left(state, context):
        return state
    return replace(state, stage=Stage.FINISHED, finished=True, debriefed=True)
