"""The conversation's one entrance: a person and an event give a `Turn`. Every change after consent is made here."""

import re
from dataclasses import replace

from surveys.conversation import admission, debounce, flow, render
from surveys.conversation.context import Context, Environment
from surveys.conversation.events import (
    Answered,
    Assigned,
    Command,
    Decided,
    Event,
    LinkOpened,
    PageLoaded,
    Remarks,
    Reply,
    TimingInvalidated,
    TrialFailed,
    Typed,
    WithdrawalConfirmed,
)
from surveys.conversation.flow import Step
from surveys.conversation.records import (
    AnswerGiven,
    Erased,
    Record,
    ReturnedFromIdle,
    TermsChanged,
    TrialBegun,
    TrialStatusChanged,
    Turn,
)
from surveys.conversation.screens import ERASE, GO, STAY, TEXT_LIMIT, Screen
from surveys.conversation.states import Cohort, ConsentStatus, Guest, Person, Prompt, Stage, Terms
from surveys.study.sources import read_link

# A screen this young is not shown again: the request for it crossed it on the way.
FRESH_SECONDS = 2.0
# How far a channel's own clock may run ahead of ours before it is disbelieved.
CLOCK_SLACK_SECONDS = 1.0
TYPED = "typed"
_UNSTORABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


def take(who: Person | Guest, event: Event, environment: Environment) -> Turn:
    if isinstance(who, Guest):
        return admission.take(who, event, environment)
    person, state, prompt, context = who, who.state, who.prompt, Context.of(who, environment)
    match event.action:
        case Answered() as action:
            return _answered(person, action, event, context, environment)
        case Typed() as action:
            return _typed(person, action, event, context, environment)
        case LinkOpened() as action:
            return _opened(person, action, event, context, environment)
        case Command() as action:
            return _asked(debounce.acted(person, event), action, context, environment)
        case WithdrawalConfirmed():
            return _erase(person, event, context)
        case PageLoaded():
            return _stay(person, context, environment, Remarks())
        case Assigned(article, arm, seed) if state.stage is Stage.ASSIGNING:
            begun = _open(person, Step(flow.begin(state, article, arm, seed, environment.newest)), environment)
            return begun._replace(records=(TrialBegun(cohort(person, event)),))
        case Decided(prompt.token, position, at_once) if state.stage is Stage.DECIDING:
            waited = 0.0 if at_once else environment.elapsed(prompt.asked_at, environment.now())
            return _open(person, flow.show(state, position, waited, context), environment)
        case TrialFailed(None | prompt.token):
            return _open(person, flow.interrupt(state, context), environment)
        case TimingInvalidated(prompt.token) if prompt.timed:
            return Turn(person._replace(prompt=prompt._replace(timed=False)), None)
    return Turn(person, None)


def reply(
    before: Person | Guest, who: Person | Guest, remarks: Remarks, event: Event, environment: Environment
) -> Reply:
    if isinstance(who, Guest):
        return admission.reply(who, remarks, event.visitor, environment)
    age = environment.elapsed(who.prompt.asked_at, environment.now())
    # A redelivery says that whoever committed the screen did not live to confirm it, or to send it.
    just_committed = age is not None and age < FRESH_SECONDS and not debounce.is_redelivery(before, event)
    return Reply(
        _screen(who, Context.of(who, environment)),
        who.withdrawal_token or who.prompt.token,
        remarks,
        just_committed,
        who.state,
    )


def cohort(person: Person, event: Event) -> Cohort:
    """An experimenter's trials are pilots, even if they enrolled before they were listed as one."""
    return event.visitor.cohort if person.cohort is Cohort.REAL else person.cohort


def _screen(person: Person, context: Context) -> Screen:
    return (
        render.withdrawal(context)
        if person.consent_status is ConsentStatus.LEAVING
        else render.screen(person.state, context)
    )


def _answered(person: Person, action: Answered, event: Event, context: Context, environment: Environment) -> Turn:
    withdrawing = action.token == person.withdrawal_token and action.choice in (ERASE, STAY)
    if action.choice == ERASE and not withdrawing:
        # From a question that was passed over. Silence here would let them believe that it had worked.
        return _asked(debounce.acted(person, event), Command.WITHDRAW, context, environment)
    label = (
        dict(render.options(person.state, context)).get(action.choice) if action.token == person.prompt.token else None
    )
    if label is None and not withdrawing:
        chosen = render.chosen(environment.label_given(person, action.token), context)
        away = event.at - person.acted_at > 60
        remarks = Remarks(chosen=chosen, notes=_whereabouts(person, context) if away else ())
        return _stay(debounce.acted(person, event), context, environment, remarks)
    if debounce.is_too_soon(person, event, environment.debounce):
        return _refuse(person, event, context)
    if label is not None:
        return _answer(person, action.choice, label, event, context, environment, measured=action.seconds)
    if action.choice == ERASE:
        return _erase(person, event, context)
    person, records = _active(person, event, context)
    prompt = person.prompt._replace(asked_at=environment.now())
    return Turn(
        person._replace(prompt=prompt), Remarks(True, chosen=render.chosen(context.words.stay, context)), records
    )


def _typed(person: Person, action: Typed, event: Event, context: Context, environment: Environment) -> Turn:
    stage, words, text = person.state.stage, context.words, _UNSTORABLE.sub("", action.text).strip()
    if debounce.is_redelivery(person, event) or action.token not in (None, person.prompt.token):
        fault = ""
    elif person.withdrawal_token or stage not in (Stage.IDENTIFYING, Stage.COMMENT):
        fault = words.use_buttons if _screen(person, context).options else ""
    elif stage is Stage.IDENTIFYING and not any(source.accepts_id(text) for source in context.own_sources):
        fault = words.bad_id
    elif not 0 < len(text) <= TEXT_LIMIT:
        fault = words.bad_comment
    elif debounce.is_too_soon(person, event, environment.debounce):
        return _refuse(person, event, context)
    elif stage is Stage.COMMENT:
        return _answer(person, TYPED, "", event, context, environment, text=text)
    else:
        return _credit(person, person.terms._replace(recruit_id=text), (), event, environment)
    notes = (*_whereabouts(person, context), context.say(fault, limit=f"{TEXT_LIMIT:,}")) if fault else ()
    # Delivered again, stray text could otherwise land in a comment.
    return _stay(debounce.refused(person, event), context, environment, Remarks(notes=notes))


def _opened(person: Person, action: LinkOpened, event: Event, context: Context, environment: Environment) -> Turn:
    terms, notes = person.terms, _whereabouts(person, context)
    if action.payload:
        link = admission.own_link(action.payload, context) or read_link(context.newest.design.sources, action.payload)
        if action.shared and link and link.recruit_id and (terms.recruit_id or link.recruit_id) != link.recruit_id:
            return Turn(person, Remarks(someone_else=True))
        terms, word = admission.follow(action.payload, person, context, environment)
        notes = (word, *notes)
    return _credit(person, terms, notes, event, environment)


def _credit(person: Person, terms: Terms, notes: tuple[str, ...], event: Event, environment: Environment) -> Turn:
    """Bring up their place, on these terms."""
    before = person
    person = debounce.acted(person, event)._replace(terms=terms, withdrawal_token=None)
    context, state = Context.of(person, environment), person.state
    if terms.source != before.terms.source and not context.open_ended:
        state = replace(state, finished=False)
    if state.stage is Stage.IDENTIFYING and terms.recruit_id:
        state = flow.advance(state, GO, None, context).state
    person = person._replace(state=flow.resume(state, context))
    records = (TermsChanged(),) if terms != before.terms else ()
    # Whatever question is open in a trial stays open. Outside one, the screen speaks of the terms.
    if person.state.stage is not before.state.stage or (records and person.state.version is None):
        person = person._replace(
            prompt=_next_prompt(person, environment), seen_event_ids=debounce.seen_event_ids(before, event)
        )
    return Turn(
        person, Remarks(new=bool(before.withdrawal_token) or person.prompt != before.prompt, notes=notes), records
    )


def _asked(person: Person, action: Command, context: Context, environment: Environment) -> Turn:
    prompt = person.prompt._replace(timed=False)
    if action is Command.WITHDRAW:
        if person.withdrawal_token:
            return Turn(person)
        prompt = prompt._replace(asked_at=environment.now())
        return Turn(person._replace(prompt=prompt, withdrawal_token=environment.new_token()), Remarks(new=True))
    if action is Command.HELP:
        notes: tuple[str, ...] = (render.help_text(context),)
    else:
        notes = environment.consent_text(person), context.say(context.words.your_code, code=person.code)
    return Turn(person._replace(prompt=prompt), Remarks(notes=notes))


def _answer(
    person: Person,
    choice: str,
    label: str,
    event: Event,
    context: Context,
    environment: Environment,
    measured: float | None = None,
    text: str | None = None,
) -> Turn:
    state, prompt = person.state, person.prompt
    if measured is not None and not 0 <= measured <= event.at - prompt.asked_at + CLOCK_SLACK_SECONDS:
        measured = None
    seconds = measured if measured is not None or not prompt.timed else environment.elapsed(prompt.asked_at, event.at)
    seconds = None if seconds is None else round(seconds, 3)
    answer = flow.heard(state, choice, seconds, context.study)
    given = AnswerGiven(prompt, state, answer, label, seconds, measured is not None, text)
    person, records = _active(person, event, context)
    turn = _open(person, flow.advance(state, answer, seconds, context), environment)
    return Turn(turn.who, Remarks(True, chosen=render.chosen(label, context)), (given, *records, *turn.records))


def _active(person: Person, event: Event, context: Context) -> tuple[Person, tuple[Record, ...]]:
    """They have given an answer that counts, which also calls off a withdrawal."""
    trial, idle = person.state.trial, event.at - person.answered_at > 60 * context.newest.design.idle_minutes
    person = person._replace(
        answered_at=event.at,
        acted_at=event.at,
        seen_event_ids=debounce.seen_event_ids(person, event),
        withdrawal_token=None,
    )
    return person, (ReturnedFromIdle(trial),) if trial and idle else ()


def _open(person: Person, step: Step, environment: Environment) -> Turn:
    """Close the open question and open the next. Someone who is asked whether to withdraw stays so."""
    person = person._replace(state=step.state, prompt=_next_prompt(person, environment))
    return Turn(
        person, Remarks(new=not person.withdrawal_token), (TrialStatusChanged(*step.progress),) if step.progress else ()
    )


def _next_prompt(person: Person, environment: Environment) -> Prompt:
    # Beneath the withdrawal question nothing new appears, so the guard on erasing must not start again.
    asked_at = person.prompt.asked_at if person.withdrawal_token else environment.now()
    return Prompt(environment.new_token(), person.prompt.step + 1, asked_at, timed=not person.withdrawal_token)


def _stay(person: Person, context: Context, environment: Environment, remarks: Remarks) -> Turn:
    """Nothing was answered, so the open question stands, unless the study no longer asks it."""
    state = flow.settle(person.state, context)
    if state is person.state:
        return Turn(person, remarks)
    return Turn(_open(person, Step(state), environment).who, replace(remarks, new=True))


def _refuse(person: Person, event: Event, context: Context) -> Turn:
    return Turn(debounce.refused(person, event), Remarks(notice=context.words.too_fast))


def _whereabouts(person: Person, context: Context) -> tuple[str, ...]:
    """For someone who comes back to a screen that does not name its article."""
    trial = person.state.trial
    if not trial or person.withdrawal_token or person.state.stage is Stage.TITLE:
        return ()
    return (context.say(context.words.in_article, article=context.study.articles[trial.article].title),)


def _erase(person: Person, event: Event, context: Context) -> Turn:
    guest = Guest(ConsentStatus.WITHDRAWN, acted_at=event.at)
    return Turn(guest, Remarks(new=True, chosen=render.chosen(context.words.erase, context)), (Erased(person),))
