"""The conversation's entry point. `take` applies one event to a person, and `reply` gives the screen to show then.

Events of people who have not consented are passed on to admission.py. This module decides whether an enrolled person's
event counts as an answer, and handles their commands. flow.py decides where an answer leads.
"""

import re
from dataclasses import replace

from surveys.conversation import admission, debounce, flow, recruiting, render
from surveys.conversation.context import Context, Environment
from surveys.conversation.events import (
    Answered,
    Assigned,
    Command,
    Decided,
    Event,
    Identify,
    IdGiven,
    LinkOpened,
    Offered,
    PageLoaded,
    Remarks,
    Reply,
    TextEdited,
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
    TextAdded,
    TrialBegun,
    TrialStatusChanged,
    Turn,
)
from surveys.conversation.screens import CHAT_TEXT_LIMIT, ERASE, GO, STAY, TEXT_LIMIT, Screen
from surveys.conversation.states import Cohort, ConsentStatus, Guest, Person, Prompt, SentComment, Stage, Terms
from surveys.study.sources import as_typed_id

# A screen that was committed less than this long ago is probably still on its way, so a chat does not send it again.
FRESH_SECONDS = 2.0
# A time that the channel measured is ignored if it exceeds the server's own by more than this.
CLOCK_SLACK_SECONDS = 1.0
# Someone who presses an old button after this long is reminded which article they are in.
REMINDER_SECONDS = 60
# For this long after a comment was sent in a chat, further messages are added to it.
ADDING_SECONDS = 600
# The stored answer to a text question that was not skipped.
TYPED = "typed"
# Control characters and lone surrogates, which a database or a CSV file cannot hold.
_UNSTORABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


def take(who: Person | Guest, event: Event, environment: Environment) -> Turn:
    """The person after the event, what to tell them, and what to store."""
    if isinstance(who, Guest):
        return admission.take(who, event, environment)
    return _PersonEvent(who, event, environment).handle()


def reply(
    before: Person | Guest, after: Person | Guest, remarks: Remarks, event: Event, environment: Environment
) -> Reply:
    """What the channel shows, given the person before and after the event."""
    if isinstance(after, Guest):
        return admission.reply(after, remarks, event.visitor, environment)
    age = environment.clock.elapsed(after.prompt.asked_at, environment.clock.now())
    # An event is redelivered when the process that committed it died before confirming it, and so sent no screen.
    just_committed = age is not None and age < FRESH_SECONDS and not debounce.is_redelivery(before, event)
    screen = _screen(after, Context.for_person(after, environment))
    return Reply(screen, after.withdrawal_token or after.prompt.token, remarks, just_committed, after.state)


def cohort(person: Person, event: Event) -> Cohort:
    """The cohort of a new trial. An experimenter's trials are pilots, even if they enrolled before being listed."""
    return event.visitor.cohort if person.cohort is Cohort.REAL else person.cohort


def _screen(person: Person, context: Context) -> Screen:
    return render.withdrawal(context) if person.withdrawal_token else render.screen(person.state, context)


class _PersonEvent:
    """One event of an enrolled person. `self.person` is always the person as they were before it."""

    def __init__(self, person: Person, event: Event, environment: Environment) -> None:
        self.person, self.event, self.environment = person, event, environment
        self.context = Context.for_person(person, environment)

    def handle(self) -> Turn:
        person, state, prompt, clock = self.person, self.person.state, self.person.prompt, self.environment.clock
        match self.event.action:
            case Answered() as action:
                return self._on_button(action)
            case Decided(prompt.token, position, at_once) if state.stage is Stage.DECIDING:
                waited = 0.0 if at_once else clock.elapsed(prompt.asked_at, clock.now())
                return self._move_on(person, flow.apply_decision(state, position, waited, self.context))
            case Typed() as action:
                return self._on_text(action)
            case TextEdited() if self.context.agreed.keeps_typed_text or self.context.takes_id:
                return self._refuse_text(self.context.words.edit_not_saved)
            case IdGiven(text):
                return self._on_id(text)
            case Identify(payload):
                identity = recruiting.identify_person(payload, person, self.context, self.environment)
                return Turn(person, Remarks(identity=identity))
            case LinkOpened() as action:
                return self._on_link(action)
            case Command() as command:
                return self._on_command(command)
            case WithdrawalConfirmed():
                return self._erase()
            case PageLoaded():
                return self._stay(person, Remarks())
            case Offered(articles) if state.stage is Stage.ASSIGNING:
                return self._move_on(person, Step(flow.offer_articles(state, articles, self.context.newest)))
            case Assigned(article, arm, seed, offered) if state.stage is Stage.ASSIGNING:
                turn = self._move_on(person, Step(flow.begin_trial(state, article, arm, seed, self.context.newest)))
                return turn._replace(records=(TrialBegun(cohort(person, self.event), offered),))
            case TrialFailed(None | prompt.token):
                return self._move_on(person, flow.interrupt(state, self.context))
            case TimingInvalidated(prompt.token) if prompt.timed:
                return Turn(person._replace(prompt=prompt._replace(timed=False)), remarks=None)
        # The event is about a screen that is no longer open.
        return Turn(person, remarks=None)

    def _on_button(self, action: Answered) -> Turn:
        person = self.person
        if action.token == person.withdrawal_token and action.choice in (ERASE, STAY):
            if self._is_too_soon():
                return self._refuse_as_too_soon()
            return self._erase() if action.choice == ERASE else self._cancel_withdrawal()
        if action.choice == ERASE:
            # The button is from an earlier "Erase your data?". Ask again, or they would believe that it had worked.
            return self._on_command(Command.WITHDRAW)
        label = render.button_labels(person.state, self.context).get(action.choice)
        if action.token != person.prompt.token or label is None:
            return self._on_old_button(action.token)
        if self._is_too_soon():
            return self._refuse_as_too_soon()
        return self._accept_answer(action.choice, label, measured=action.seconds)

    def _on_old_button(self, token: str) -> Turn:
        """Show which answer stands for that screen, and bring up the current one."""
        chosen = render.chosen(self.environment.stored.label_given(self.person, token), self.context)
        was_away = self.event.at - self.person.acted_at > REMINDER_SECONDS
        remarks = Remarks(chosen=chosen, notes=self._article_reminder() if was_away else ())
        return self._stay(debounce.note_action(self.person, self.event), remarks)

    def _on_text(self, action: Typed) -> Turn:
        """Take the text as a recruiting id, as an answer, or as more of the last answer; or say why it is not kept."""
        person, context, words = self.person, self.context, self.context.words
        state, text = person.state, _UNSTORABLE.sub("", action.text).strip()
        if debounce.is_redelivery(person, self.event) or action.token not in (None, person.prompt.token):
            return self._refuse_text("")
        if person.withdrawal_token:
            return self._refuse_text(words.use_buttons)
        if state.stage is Stage.IDENTIFYING:
            return self._refuse_as_too_soon() if self._is_too_soon() else self._on_id(text)
        if flow.is_text_question(state, context.study):
            return self._on_comment(text, is_chat=action.token is None)
        # The last screen asks for a missing id. A word without a digit, such as "thanks", is not taken for one.
        if state.stage is Stage.FINISHED and context.lacks_id and re.fullmatch(r"\S*\d\S*", text):
            return self._on_id(text)
        is_recent = self.event.at - person.answered_at < ADDING_SECONDS or state.stage is Stage.COMMENT_SAVED
        if text and state.last_comment and is_recent:
            return self._add_to_comment(state.last_comment, text)
        if _screen(person, context).options:
            return self._refuse_text(words.use_buttons)
        return self._refuse_text(words.not_saved if text and context.agreed.keeps_typed_text else "")

    def _on_comment(self, text: str, is_chat: bool) -> Turn:
        limit = CHAT_TEXT_LIMIT if is_chat else TEXT_LIMIT
        if not 0 < len(text) <= limit:
            return self._refuse_text(self.context.words.bad_comment, limit)
        if self._is_too_soon():
            return self._refuse_as_too_soon()
        sent = SentComment(self.person.prompt.step, len(text)) if is_chat else None
        return self._accept_answer(TYPED, label="", text=text, sent=sent)

    def _add_to_comment(self, comment: SentComment, text: str) -> Turn:
        length = comment.length + 1 + len(text)
        if length > CHAT_TEXT_LIMIT:
            return self._refuse_text(self.context.words.comment_full, CHAT_TEXT_LIMIT)
        person = debounce.remember(self.person, self.event)
        person = person._replace(state=replace(person.state, last_comment=comment._replace(length=length)))
        return Turn(
            person,
            Remarks(notes=(self.context.say(self.context.words.comment_added),)),
            (TextAdded(comment.step, text),),
        )

    def _refuse_text(self, reason: str, limit: int = TEXT_LIMIT) -> Turn:
        notes = (*self._article_reminder(), self.context.say(reason, limit=f"{limit:,}")) if reason else ()
        # The event is remembered. Otherwise, if it were delivered again later, it could be taken for a comment.
        return self._stay(debounce.remember(self.person, self.event), Remarks(notes=notes))

    def _on_id(self, text: str) -> Turn:
        person, context = self.person, self.context
        terms, message = recruiting.terms_after_typed_id(
            as_typed_id(text), person, self.event.visitor, context, self.environment
        )
        if terms == person.terms:
            return self._refuse_text(context.words.bad_id if person.state.stage is Stage.IDENTIFYING else message)
        # On the screen that asks for the id, moving on is confirmation enough.
        is_expected = person.state.stage is Stage.IDENTIFYING and message == context.words.id_accepted
        return self._resume(terms, notes=() if is_expected else (context.say(message),))

    def _on_link(self, action: LinkOpened) -> Turn:
        terms, notes = self.person.terms, self._article_reminder()
        if action.payload:
            terms, message = recruiting.terms_after_link(
                action.payload, self.person, self.event.visitor, self.context, self.environment
            )
            notes = (self.context.say(message), *notes)
        return self._resume(terms, notes)

    def _resume(self, terms: Terms, notes: tuple[str, ...]) -> Turn:
        """Bring up the person's place in the study, under terms that may be new."""
        before = self.person
        person = debounce.note_action(before, self.event)._replace(terms=terms, withdrawal_token=None)
        context, state = Context.for_person(person, self.environment), person.state
        if terms.source != before.terms.source and not context.open_ended:
            state = replace(state, finished=False)
        if state.stage is Stage.IDENTIFYING and terms.recruit_id:
            state = flow.advance(state, GO, None, context).state
        person = person._replace(state=flow.resume(state, context))
        terms_changed = terms != before.terms
        # A question of a trial stays open. Between trials the screen speaks of the terms, so new terms replace it.
        if person.state.stage is not before.state.stage or (terms_changed and person.state.version is None):
            event_ids = debounce.event_ids_with(before, self.event)
            person = person._replace(prompt=self._next_prompt(person), seen_event_ids=event_ids)
        is_new = bool(before.withdrawal_token) or person.prompt != before.prompt
        return Turn(person, Remarks(new=is_new, notes=notes), (TermsChanged(),) if terms_changed else ())

    def _on_command(self, command: Command) -> Turn:
        person, context, environment = debounce.note_action(self.person, self.event), self.context, self.environment
        # They are now reading something else, so the open question can no longer be timed.
        prompt = person.prompt._replace(timed=False)
        if command is Command.WITHDRAW:
            if person.withdrawal_token:
                return Turn(person)
            prompt = prompt._replace(asked_at=environment.clock.now())
            return Turn(person._replace(prompt=prompt, withdrawal_token=environment.new_token()), Remarks(new=True))
        if command is Command.HELP:
            notes: tuple[str, ...] = (render.help_text(context),)
        else:
            notes = environment.stored.consent_text(person), context.say(context.words.your_code, code=person.code)
        return Turn(person._replace(prompt=prompt), Remarks(notes=notes))

    def _erase(self) -> Turn:
        has_other_records = self.environment.stored.has_other_records(self.person)
        guest = Guest(ConsentStatus.WITHDRAWN, acted_at=self.event.at, has_other_records=has_other_records)
        chosen = render.chosen(self.context.words.erase, self.context)
        return Turn(guest, Remarks(new=True, chosen=chosen), (Erased(self.person),))

    def _cancel_withdrawal(self) -> Turn:
        person, records = self._note_answer()
        prompt = person.prompt._replace(asked_at=self.environment.clock.now())
        chosen = render.chosen(self.context.words.stay, self.context)
        return Turn(person._replace(prompt=prompt), Remarks(new=True, chosen=chosen), records)

    def _accept_answer(
        self,
        choice: str,
        label: str,
        measured: float | None = None,
        text: str | None = None,
        sent: SentComment | None = None,
    ) -> Turn:
        """Record the answer to the open question, and open the next.

        `measured` is the channel's time for the answer. `sent` is given if it is a comment that came as a chat message.
        """
        state, prompt, at = self.person.state, self.person.prompt, self.event.at
        if measured is not None and not 0 <= measured <= at - prompt.asked_at + CLOCK_SLACK_SECONDS:
            measured = None
        seconds = measured
        if seconds is None and prompt.timed:
            seconds = self.environment.clock.elapsed(prompt.asked_at, at)
        seconds = None if seconds is None else round(seconds, 3)
        answer = flow.answer_for(state, choice, seconds, self.context.study)
        given = AnswerGiven(prompt, state, answer, label, seconds, measured is not None, text)
        person, records = self._note_answer()
        step = flow.advance(state, answer, seconds, self.context)
        turn = self._move_on(person, flow.await_more_text(step, sent, self.context) if sent else step)
        remarks = Remarks(new=True, chosen=render.chosen(label, self.context))
        return Turn(turn.who, remarks, (given, *records, *turn.records))

    def _note_answer(self) -> tuple[Person, tuple[Record, ...]]:
        """The person after an answer that counts, and what to store of that. Any answer calls off a withdrawal."""
        person, at, trial = self.person, self.event.at, self.person.state.trial
        was_idle = at - person.answered_at > 60 * self.context.newest.design.idle_minutes
        event_ids = debounce.event_ids_with(person, self.event)
        person = person._replace(answered_at=at, acted_at=at, seen_event_ids=event_ids, withdrawal_token=None)
        return person, (ReturnedFromIdle(trial),) if trial and was_idle else ()

    def _move_on(self, person: Person, step: Step) -> Turn:
        """Close the open question and open the next. Someone who is being asked whether to withdraw sees no change."""
        person = person._replace(state=step.state, prompt=self._next_prompt(person))
        records = (TrialStatusChanged(*step.status_change),) if step.status_change else ()
        return Turn(person, Remarks(new=not person.withdrawal_token), records)

    def _next_prompt(self, person: Person) -> Prompt:
        # While "Erase your data?" is on screen no new question appears, so the delay before erasing must not restart.
        is_hidden = bool(person.withdrawal_token)
        asked_at = person.prompt.asked_at if is_hidden else self.environment.clock.now()
        return Prompt(self.environment.new_token(), person.prompt.step + 1, asked_at, timed=not is_hidden)

    def _stay(self, person: Person, remarks: Remarks) -> Turn:
        """Keep the open question, unless it offers another article and an edit of the study has left none."""
        state = flow.finish_if_no_articles_left(person.state, self.context)
        if state is person.state:
            return Turn(person, remarks)
        return Turn(self._move_on(person, Step(state)).who, replace(remarks, new=True))

    def _is_too_soon(self) -> bool:
        return debounce.is_too_soon(self.person, self.event, self.environment.debounce_seconds)

    def _refuse_as_too_soon(self) -> Turn:
        return Turn(debounce.remember(self.person, self.event), Remarks(notice=self.context.words.too_fast))

    def _article_reminder(self) -> tuple[str, ...]:
        """A note with the article's title, for someone who comes back to a screen that does not show it."""
        state, context = self.person.state, self.context
        if not state.trial or self.person.withdrawal_token or state.stage is Stage.TITLE:
            return ()
        return (context.say(context.words.in_article, article=context.study.articles[state.trial.article].title),)
