"""The conversation's one entrance: a person and an event give a `Turn`. Every change after consent is made here."""

import re
from dataclasses import replace

from surveys.conversation import admission, course, fingers, phrasing
from surveys.conversation.context import Context, Outside
from surveys.conversation.course import Step
from surveys.conversation.events import (
    Answered,
    Asked,
    Assigned,
    Decided,
    Event,
    Failed,
    Looked,
    Opened,
    Remarks,
    Reply,
    Typed,
    Untimed,
)
from surveys.conversation.records import AnswerGiven, CameBack, Credited, Erased, Record, TrialBegun, TrialMoved, Turn
from surveys.conversation.screens import ERASE, GO, STAY, TEXT_LIMIT, Screen
from surveys.conversation.states import Cohort, Guest, Person, Prompt, Stage, Standing, Terms
from surveys.study.sources import read_link

# A screen this young is not shown again: the request for it crossed it on the way.
FRESH_SECONDS = 2.0
# How far a channel's own clock may run ahead of ours before it is disbelieved.
CLOCK_SLACK_SECONDS = 1.0
TYPED = "typed"
_UNSTORABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


def take(who: Person | Guest, event: Event, outside: Outside) -> Turn:
    if isinstance(who, Guest):
        return admission.take(who, event, outside)
    person, state, prompt, context = who, who.state, who.prompt, Context.of(who, outside)
    match event.act:
        case Answered() as act:
            return _answered(person, act, event, context, outside)
        case Typed() as act:
            return _typed(person, act, event, context, outside)
        case Opened() as act:
            return _opened(person, act, event, context, outside)
        case Asked() as act:
            return _asked(fingers.acted(person, event), act, context, outside)
        case Looked():
            return _stay(person, context, outside, Remarks())
        case Assigned(article, arm, seed) if state.stage is Stage.ASSIGNING:
            begun = _open(person, Step(course.begin(state, article, arm, seed, outside.newest)), outside)
            return begun._replace(records=(TrialBegun(cohort(person, event)),))
        case Decided(prompt.token, position, at_once) if state.stage is Stage.DECIDING:
            waited = 0.0 if at_once else outside.elapsed(prompt.asked_at, outside.now())
            return _open(person, course.show(state, position, waited, context), outside)
        case Failed(None | prompt.token):
            return _open(person, course.interrupt(state, context), outside)
        case Untimed(prompt.token) if prompt.timed:
            return Turn(person._replace(prompt=prompt._replace(timed=False)), None)
    return Turn(person, None)


def reply(before: Person | Guest, who: Person | Guest, remarks: Remarks, event: Event, outside: Outside) -> Reply:
    if isinstance(who, Guest):
        return admission.reply(who, remarks, event.visitor, outside)
    age = outside.elapsed(who.prompt.asked_at, outside.now())
    # A redelivery says that whoever committed the screen did not live to confirm it, or to send it.
    fresh = age is not None and age < FRESH_SECONDS and not fingers.is_redelivery(before, event)
    return Reply(_screen(who, Context.of(who, outside)), who.leaving or who.prompt.token, remarks, fresh, who.state)


def cohort(person: Person, event: Event) -> Cohort:
    """An experimenter's trials are pilots, even if they enrolled before they were listed as one."""
    return event.visitor.cohort if person.cohort is Cohort.REAL else person.cohort


def _screen(person: Person, context: Context) -> Screen:
    return (
        phrasing.withdrawal(context) if person.standing is Standing.LEAVING else phrasing.screen(person.state, context)
    )


def _answered(person: Person, act: Answered, event: Event, context: Context, outside: Outside) -> Turn:
    withdrawing = act.token == person.leaving and act.choice in (ERASE, STAY)
    if act.choice == ERASE and not withdrawing:
        # From a question that was passed over. Silence here would let them believe that it had worked.
        return _asked(fingers.acted(person, event), Asked.WITHDRAW, context, outside)
    label = dict(phrasing.options(person.state, context)).get(act.choice) if act.token == person.prompt.token else None
    if label is None and not withdrawing:
        chosen = phrasing.chosen(outside.label_given(person, act.token), context)
        away = event.at - person.acted_at > 60
        remarks = Remarks(chosen=chosen, notes=_whereabouts(person, context) if away else ())
        return _stay(fingers.acted(person, event), context, outside, remarks)
    if fingers.is_hasty(person, event, outside.debounce):
        return _refuse(person, event, context)
    if label is not None:
        return _answer(person, act.choice, label, event, context, outside, measured=act.seconds)
    if act.choice == ERASE:
        guest = Guest(Standing.WITHDRAWN, acted_at=event.at)
        return Turn(guest, Remarks(new=True, chosen=phrasing.chosen(context.words.erase, context)), (Erased(person),))
    person, records = _active(person, event, context)
    prompt = person.prompt._replace(asked_at=outside.now())
    return Turn(
        person._replace(prompt=prompt), Remarks(True, chosen=phrasing.chosen(context.words.stay, context)), records
    )


def _typed(person: Person, act: Typed, event: Event, context: Context, outside: Outside) -> Turn:
    stage, words, text = person.state.stage, context.words, _UNSTORABLE.sub("", act.text).strip()
    if fingers.is_redelivery(person, event) or act.token not in (None, person.prompt.token):
        fault = ""
    elif person.leaving or stage not in (Stage.IDENTIFYING, Stage.COMMENT):
        fault = words.use_buttons if _screen(person, context).options else ""
    elif stage is Stage.IDENTIFYING and not any(source.accepts_id(text) for source in context.own_sources):
        fault = words.bad_id
    elif not 0 < len(text) <= TEXT_LIMIT:
        fault = words.bad_comment
    elif fingers.is_hasty(person, event, outside.debounce):
        return _refuse(person, event, context)
    elif stage is Stage.COMMENT:
        return _answer(person, TYPED, "", event, context, outside, text=text)
    else:
        return _credit(person, person.terms._replace(recruit_id=text), (), event, outside)
    notes = (*_whereabouts(person, context), context.say(fault, limit=f"{TEXT_LIMIT:,}")) if fault else ()
    # Delivered again, stray text could otherwise land in a comment.
    return _stay(fingers.refused(person, event), context, outside, Remarks(notes=notes))


def _opened(person: Person, act: Opened, event: Event, context: Context, outside: Outside) -> Turn:
    terms, notes = person.terms, _whereabouts(person, context)
    if act.payload:
        link = admission.own_link(act.payload, context) or read_link(context.newest.design.sources, act.payload)
        if act.shared and link and link.recruit_id and (terms.recruit_id or link.recruit_id) != link.recruit_id:
            return Turn(person, Remarks(someone_else=True))
        terms, word = admission.follow(act.payload, person, context, outside)
        notes = (word, *notes)
    return _credit(person, terms, notes, event, outside)


def _credit(person: Person, terms: Terms, notes: tuple[str, ...], event: Event, outside: Outside) -> Turn:
    """Bring up their place, on these terms."""
    before = person
    person = fingers.acted(person, event)._replace(terms=terms, leaving=None)
    context, state = Context.of(person, outside), person.state
    if terms.source != before.terms.source and not context.open_ended:
        state = replace(state, finished=False)
    if state.stage is Stage.IDENTIFYING and terms.recruit_id:
        state = course.advance(state, GO, None, context).state
    person = person._replace(state=course.resume(state, context))
    records = (Credited(),) if terms != before.terms else ()
    # Whatever question is open in a trial stays open. Outside one, the screen speaks of the terms.
    if person.state.stage is not before.state.stage or (records and person.state.version is None):
        person = person._replace(prompt=_next_prompt(person, outside), spent=fingers.spent(before, event))
    return Turn(person, Remarks(new=bool(before.leaving) or person.prompt != before.prompt, notes=notes), records)


def _asked(person: Person, act: Asked, context: Context, outside: Outside) -> Turn:
    prompt = person.prompt._replace(timed=False)
    if act is Asked.WITHDRAW:
        if person.leaving:
            return Turn(person)
        prompt = prompt._replace(asked_at=outside.now())
        return Turn(person._replace(prompt=prompt, leaving=outside.new_token()), Remarks(new=True))
    if act is Asked.HELP:
        notes: tuple[str, ...] = (phrasing.help_text(context),)
    else:
        notes = outside.consent_text(person), context.say(context.words.your_code, code=person.code)
    return Turn(person._replace(prompt=prompt), Remarks(notes=notes))


def _answer(
    person: Person,
    choice: str,
    label: str,
    event: Event,
    context: Context,
    outside: Outside,
    measured: float | None = None,
    text: str | None = None,
) -> Turn:
    state, prompt = person.state, person.prompt
    if measured is not None and not 0 <= measured <= event.at - prompt.asked_at + CLOCK_SLACK_SECONDS:
        measured = None
    seconds = measured if measured is not None or not prompt.timed else outside.elapsed(prompt.asked_at, event.at)
    seconds = None if seconds is None else round(seconds, 3)
    answer = course.heard(state, choice, seconds, context.study)
    given = AnswerGiven(prompt, state, answer, label, seconds, measured is not None, text)
    person, records = _active(person, event, context)
    turn = _open(person, course.advance(state, answer, seconds, context), outside)
    return Turn(turn.who, Remarks(True, chosen=phrasing.chosen(label, context)), (given, *records, *turn.records))


def _active(person: Person, event: Event, context: Context) -> tuple[Person, tuple[Record, ...]]:
    """They have given an answer that counts, which also calls off a withdrawal."""
    trial, idle = person.state.trial, event.at - person.answered_at > 60 * context.newest.design.idle_minutes
    person = person._replace(answered_at=event.at, acted_at=event.at, spent=fingers.spent(person, event), leaving=None)
    return person, (CameBack(trial),) if trial and idle else ()


def _open(person: Person, step: Step, outside: Outside) -> Turn:
    """Close the open question and open the next. Someone who is asked whether to withdraw stays so."""
    person = person._replace(state=step.state, prompt=_next_prompt(person, outside))
    return Turn(person, Remarks(new=not person.leaving), (TrialMoved(*step.progress),) if step.progress else ())


def _next_prompt(person: Person, outside: Outside) -> Prompt:
    # Beneath the withdrawal question nothing new appears, so the guard on erasing must not start again.
    asked_at = person.prompt.asked_at if person.leaving else outside.now()
    return Prompt(outside.new_token(), person.prompt.step + 1, asked_at, timed=not person.leaving)


def _stay(person: Person, context: Context, outside: Outside, remarks: Remarks) -> Turn:
    """Nothing was answered, so the open question stands, unless the study no longer asks it."""
    state = course.settle(person.state, context)
    if state is person.state:
        return Turn(person, remarks)
    return Turn(_open(person, Step(state), outside).who, replace(remarks, new=True))


def _refuse(person: Person, event: Event, context: Context) -> Turn:
    return Turn(fingers.refused(person, event), Remarks(notice=context.words.too_fast))


def _whereabouts(person: Person, context: Context) -> tuple[str, ...]:
    """For someone who comes back to a screen that does not name its article."""
    trial = person.state.trial
    if not trial or person.leaving or person.state.stage is Stage.TITLE:
        return ()
    return (context.say(context.words.in_article, article=context.study.articles[trial.article].title),)
