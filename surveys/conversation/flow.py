"""The order of the study for someone who is enrolled: every change of `Stage`. states.py has the diagram."""

from bisect import bisect_left
from dataclasses import replace
from typing import NamedTuple

from hare_core import budget_spent
from surveys.conversation.context import Context
from surveys.conversation.dwell import Pace
from surveys.conversation.screens import ACCEPT, FINISH, GO, NEXT, ONWARD, REJECT, STOP
from surveys.conversation.states import SentComment, Stage, State, Trial, TrialStatus
from surveys.study.design import PRACTICE_ARM, Design, Feedback
from surveys.study.questions import TextQuestion, When
from surveys.study.version import Study

COMPREHENSION_TRIES = 2
READING_CHOICES: dict[Feedback, tuple[str, ...]] = {
    "answer": (ACCEPT, REJECT, STOP),
    "reject_only": (ONWARD, REJECT, STOP),
    "dwell": (ONWARD, STOP),
}


class Step(NamedTuple):
    """The next state and, if this step changed a trial's status, that trial and its new status."""

    state: State
    status_change: tuple[Trial, TrialStatus] | None = None


def first_state(study: Study, needs_id: bool) -> State:
    return State(Stage.IDENTIFYING if needs_id else Stage.INSTRUCTIONS, study.version)


def choices(state: State, design: Design) -> tuple[str, ...]:
    """The choices that the open question accepts, one for each button. The first is the way forward."""
    match state.stage, state.trial:
        case Stage.READING, Trial(arm=arm):
            return READING_CHOICES[design.arm(arm).feedback]
        case Stage.LABELLING, _:
            return ACCEPT, REJECT
        case Stage.PICKING, _:
            return tuple(str(number) for number, _ in enumerate(state.offered, 1))
        case Stage.BETWEEN, _:
            return NEXT, FINISH
        case Stage.FINISHED | Stage.ASSIGNING | Stage.DECIDING, _:
            return ()
    question = design.question(state.stage, state.item)
    return question.answers if question else (GO,)


def answer_for(state: State, choice: str, seconds: float | None, study: Study) -> str:
    """The answer to store for a choice. That is the choice itself, except for moving on to the next sentence.

    Moving on is an accept under `reject_only`. Under `dwell` it is one only if the reader took longer than usual.
    """
    if choice != ONWARD or not (trial := state.trial):
        return choice
    if study.design.arm(trial.arm).feedback != "dwell":
        return ACCEPT
    length = study.articles[trial.article].lengths[state.item]
    return ACCEPT if (state.pace or Pace()).lingered(length, seconds) else REJECT


def advance(state: State, answer: str, seconds: float | None, context: Context) -> Step:
    """The step that follows an answer to the open question. `answer` comes from `answer_for`."""
    design = context.study.design
    if state.waited != 0 or state.to_explain or state.last_comment:
        state = replace(state, waited=0.0, to_explain=None, last_comment=None)
    match state.stage, state.trial:
        case Stage.READING, Trial() as trial if answer == STOP:
            return _next_question(state, replace(trial, ended_by="stop"), "article", context)
        case Stage.READING, Trial() as trial:
            return _after_sentence(state, trial, answer == ACCEPT, seconds, context)
        case Stage.IDENTIFYING, None:
            return Step(replace(state, stage=Stage.INSTRUCTIONS))
        case Stage.INSTRUCTIONS, None if design.comprehension:
            return Step(replace(state, stage=Stage.COMPREHENSION))
        case Stage.COMPREHENSION, None if (
            design.comprehension and not design.comprehension.is_right(answer) and state.item + 1 < COMPREHENSION_TRIES
        ):
            return Step(replace(state, item=state.item + 1))
        case Stage.INSTRUCTIONS | Stage.COMPREHENSION, None:
            return _next_question(state, None, "start", context)
        case Stage.PICKING, None:
            picked = state.offered[int(answer) - 1]
            return Step(_between_trials(replace(state, picked=picked), Stage.ASSIGNING, context))
        case Stage.TITLE, Trial() as trial:
            return _next_question(state, trial, "before", context)
        case Stage.COMMENT_SAVED, _ if state.next_stage:
            return Step(replace(state, stage=state.next_stage, next_stage=None))
        case Stage.BRIEFING, Trial() as trial:
            return _next_to_label(state, trial, 0, context)
        case Stage.LABELLING, Trial() as trial:
            return _next_to_label(state, trial, state.item + 1, context)
        case Stage.BETWEEN, None if answer == NEXT:
            return Step(_between_trials(state, Stage.ASSIGNING, context))
        case Stage.BETWEEN, None:
            return Step(_finish_early(state, context))
    if question := design.question(state.stage, state.item):
        return _next_question(state, state.trial, question.when, context)
    raise ValueError(f"No answer is expected at {state.stage}")


def await_more_text(step: Step, comment: SentComment, context: Context) -> Step:
    """The step after a comment that came as a chat message, which may be the first of several.

    Further messages are added to the comment. If the next screen takes text too, such as another comment or a missing
    id, they could not be told from its answer. If a model is about to be given the comment, they would come too late.
    In those cases the person first presses Continue.
    """
    state = replace(step.state, last_comment=comment)
    version = context.study if state.trial else context.agreed
    asks_id = state.stage is Stage.FINISHED and context.lacks_id
    if state.stage is Stage.DECIDING or asks_id or is_text_question(state, version):
        state = replace(state, stage=Stage.COMMENT_SAVED, next_stage=state.stage)
    return step._replace(state=state)


def is_text_question(state: State, study: Study) -> bool:
    return isinstance(study.design.question(state.stage, state.item), TextQuestion)


def offer_articles(state: State, articles: tuple[str, ...], study: Study) -> State:
    return replace(state, stage=Stage.PICKING, version=study.version, offered=articles, picked=None)


def begin_trial(state: State, article: str, arm: str, seed: int, study: Study) -> State:
    trial = Trial(0 if arm == PRACTICE_ARM else scored_trials(state) + 1, article, arm, seed)
    history = (*state.history, (article, arm))
    state = replace(state, outcome=None, offered=(), picked=None)
    return replace(state, stage=Stage.TITLE, version=study.version, trial=trial, history=history)


def apply_decision(state: State, position: int | None, waited: float | None, context: Context) -> Step:
    """Show the sentence that the model chose or, if it has no more, end the reading."""
    assert state.trial
    if position is not None:
        trial = replace(state.trial, reached=position)
        return Step(replace(state, stage=Stage.READING, item=position, trial=trial, waited=waited))
    trial = replace(state.trial, ended_by="end", reached=len(context.study.articles[state.trial.article].sentences))
    # With a budget this gets the same explanation as reaching the budget, so as to give no hint of the model.
    has_budget = context.study.design.budget_of(trial.arm)
    state = replace(state, waited=waited, to_explain="budget" if has_budget else None)
    return _next_question(state, trial, "article", context)


def interrupt(state: State, context: Context) -> Step:
    """End the trial under way, if there is one, because of a fault."""
    if not (trial := state.trial):
        return Step(state)
    interrupted = state.interrupted + (trial.arm != PRACTICE_ARM)
    state = replace(state, interrupted=interrupted, to_explain="interrupted", next_stage=None)
    return _end_trial(state, trial, TrialStatus.INTERRUPTED, context)


def finish_if_no_articles_left(state: State, context: Context) -> State:
    """The same state, unless an edit of the study or new terms have left someone between articles with none to read."""
    may_read_on = state.stage is Stage.BETWEEN or (state.stage is Stage.FINISHED and not state.finished)
    if may_read_on and not articles_left(state, context):
        return _between_trials(state, state.stage, context)
    return state


def resume(state: State, context: Context) -> State:
    """The state for someone who opens the study again. If they had chosen to finish, they are offered what is left."""
    if state.stage is Stage.FINISHED and articles_left(state, context):
        return replace(state, stage=Stage.BETWEEN, outcome=None)
    return finish_if_no_articles_left(state, context)


def unseen_articles(state: State, study: Study) -> list[str]:
    seen = {article for article, _ in state.history}
    return [article for article in study.scored if article not in seen]


def scored_trials(state: State) -> int:
    """How many trials the person has begun, without the practice article."""
    return sum(arm != PRACTICE_ARM for _, arm in state.history)


def articles_read(state: State) -> int:
    """How many trials count towards the person's quota. One that a fault interrupted does not."""
    return scored_trials(state) - state.interrupted


def articles_left(state: State, context: Context) -> int:
    """How many more articles the person can be given."""
    available, quota = len(unseen_articles(state, context.newest)), context.quota
    return available if quota is None else max(0, min(available, quota - articles_read(state)))


def count_to_label(trial: Trial, study: Study, start: int = 0) -> int:
    """How many of the sentences from position `start` on are labelled after this reading."""
    labelling = study.design.labelling
    if labelling == "none":
        return 0
    exempt = len(trial.shown) - bisect_left(trial.shown, start) if labelling == "unread" else 0
    return len(study.articles[trial.article].sentences) - start - exempt


def _after_sentence(state: State, trial: Trial, accepted: bool, seconds: float | None, context: Context) -> Step:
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
        return _next_question(
            replace(state, to_explain="budget"), replace(trial, ended_by="budget"), "article", context
        )
    return Step(replace(state, stage=Stage.DECIDING, trial=trial))


def _next_question(state: State, trial: Trial | None, when: When, context: Context) -> Step:
    """Go to the next question that is asked at this time or, after the last, to whatever follows them."""
    study = context.study if trial else context.agreed
    questions = study.design.numbered_questions
    keys = list(questions)
    if (state.stage, state.item) in questions:
        keys = keys[keys.index((state.stage, state.item)) + 1 :]
    for stage, item in keys:
        question = questions[stage, item]
        is_due = question.when == when
        if trial and when == "article":
            is_due = question.is_asked_after(trial.article, len(trial.shown))
        # Text is asked for only if the consent that this person gave said that typed text is kept.
        if is_due and (context.agreed.keeps_typed_text or not isinstance(question, TextQuestion)):
            return _step(state, replace(state, stage=Stage(stage), item=item, trial=trial, version=study.version))
    if trial is None:
        if when == "start":
            return Step(_between_trials(state, Stage.ASSIGNING, context))
        return Step(_between_trials(replace(state, debriefed=True), Stage.FINISHED, context))
    if when == "before":
        return Step(replace(state, stage=Stage.DECIDING, item=0))
    # Labelling comes after the questions, because it shows the reader what was skipped, which would sway their ratings.
    if count_to_label(trial, study):
        return _step(state, replace(state, stage=Stage.BRIEFING, item=0, trial=trial))
    return _end_trial(state, trial, TrialStatus.COMPLETE, context)


def _next_to_label(state: State, trial: Trial, start: int, context: Context) -> Step:
    """Go to the first sentence to label from position `start` on or, if there is none, end the trial."""
    left = count_to_label(trial, context.study, start)
    if not left:
        return _end_trial(state, trial, TrialStatus.COMPLETE, context)
    # A sentence is one to label if the count falls after it.
    while count_to_label(trial, context.study, start + 1) == left:
        start += 1
    return Step(replace(state, stage=Stage.LABELLING, item=start))


def _step(old: State, new: State) -> Step:
    """The step to `new`, with the change of the trial's status if there is one."""
    if new.trial and new.status and new.status is not old.status:
        return Step(new, (new.trial, new.status))
    return Step(new)


def _end_trial(state: State, trial: Trial, status: TrialStatus, context: Context) -> Step:
    # After the practice article the first real one begins at once, so that nobody finishes having only practised.
    practised = trial.arm == PRACTICE_ARM and status is TrialStatus.COMPLETE
    state = _between_trials(replace(state, outcome=status), Stage.ASSIGNING if practised else Stage.BETWEEN, context)
    return Step(state, (trial, status))


def _finish_early(state: State, context: Context) -> State:
    """The state after Finish was pressed with articles left."""
    finished = state.finished or (context.open_ended and articles_read(state) > 0)
    state = _between_trials(replace(state, outcome=None, finished=finished), Stage.FINISHED, context)
    # The debrief explains the models, so it is held back from someone who must read more to get their code.
    must_come_back = not state.finished and context.source and context.source.pays
    return state if must_come_back or state.stage is not Stage.FINISHED else _close(state, context)


def _between_trials(state: State, stage: Stage, context: Context) -> State:
    """Go to a stage that is outside any trial or, if no article is left, to the end of the study."""
    state = replace(state, stage=stage, version=None, item=0, trial=None)
    return state if articles_left(state, context) else _close(replace(state, finished=True), context)


def _close(state: State, context: Context) -> State:
    """Go to the closing questions, and then to the debrief. They are asked once, before the debrief can sway them."""
    state = replace(state, stage=Stage.FINISHED)
    return state if state.debriefed else _next_question(state, None, "end", context).state
