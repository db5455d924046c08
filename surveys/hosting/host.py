"""One turn for each event: the conversation's step, what the store keeps of it, and the reply."""

import random
import secrets
from collections.abc import Sequence
from pathlib import Path

from surveys.conversation import course as conversation
from surveys.conversation import screens
from surveys.conversation.admission import GONE, Admission, Consent
from surveys.conversation.course import GO, Context, Stage, Step
from surveys.conversation.events import Action, Event, Kind, Reply
from surveys.conversation.screens import ERASE, STAY, Screen, phrase
from surveys.hosting import assignment
from surveys.hosting.clock import Clock
from surveys.hosting.models import Readings
from surveys.store.database import Database
from surveys.store.ledger import Ledger
from surveys.store.participant import Participant, new_token
from surveys.store.versions import Versions
from surveys.study.design import PRACTICE_ARM
from surveys.study.sources import DIRECT
from surveys.study.version import Study
from surveys.study.wording import fill

# A screen this young is not sent again: the request for it crossed it on the way.
FRESH_SECONDS = 2.0


class Host:
    """Runs a registered study for any number of people. Replies are returned only after their commit."""

    def __init__(
        self,
        database: Database,
        study: Study,
        folder: Path,
        key: bytes,
        debounce: float = 0.0,
        clock: Clock | None = None,
        rng: random.Random | None = None,
    ) -> None:
        self.clock = clock or Clock()
        self._database, self._study, self._debounce = database, study, debounce
        self._rng = rng or secrets.SystemRandom()
        self._versions = Versions(study)
        self._readings = Readings(folder)
        self._admission = Admission(study, key)

    async def handle(self, events: Sequence[Event]) -> list[Reply | None]:
        """All the events in one durable transaction, in order."""

        def turns(ledger: Ledger) -> list[Reply | None]:
            return [self._turn(event, ledger) for event in events]

        return await Ledger.run(self._database, self._versions, {event.pseudonym for event in events}, turns)

    def _turn(self, event: Event, ledger: Ledger) -> Reply | None:
        person = ledger.people.get(event.pseudonym)
        if event.action is Action.RESENT:
            if person and person.timed and person.token == event.text:
                ledger.save(person).timed = False
            return None
        if person is None:
            outcome = self._admission.turn(event, ledger)
            return self._enrol(event, outcome, ledger) if isinstance(outcome, Consent) else outcome
        if event.action is Action.TAP:
            return self._tap(event, person, ledger)
        if event.action is Action.FAILED:
            self._take(conversation.interrupt(person.state, self._context(person, ledger)), event, person, ledger)
            return self._reply(person, ledger, new=True)
        return self._message(event, person, ledger)

    def _enrol(self, event: Event, consent: Consent, ledger: Ledger) -> Reply:
        source, words = consent.source, self._study.design.wording
        state = conversation.enrol(self._study, needs_id=bool(source and source.needs_id and not consent.recruit_id))
        origin = "rehearsal" if event.kind is Kind.SIMULATED else source.name if source else DIRECT
        person = ledger.enrol(event, self._study.version, state, origin, consent.text, consent.recruit_id)
        return self._reply(person, ledger, new=True, mark=self._mark(words.agree))

    def _tap(self, event: Event, person: Participant, ledger: Ledger) -> Reply:
        token, _, answer = event.text.partition(":")
        if token == person.leaving and answer in (ERASE, STAY):
            return self._bounce(event, person, ledger) or self._withdraw(answer, event, person, ledger)
        if answer == ERASE:
            # From a question that was passed over. Silence here would let them believe that it had worked.
            return self._ask_to_withdraw(person, ledger)
        context = self._context(person, ledger)
        if token != person.token or answer not in conversation.answers(person.state, context.study):
            return self._reply(person, ledger, mark=self._mark(ledger.label_given(person, token)))
        return self._bounce(event, person, ledger) or self._answer(answer, event, person, context, ledger)

    def _bounce(self, event: Event, person: Participant, ledger: Ledger) -> Reply | None:
        if event.serial is None or str(event.serial) not in person.bounced.split():
            if abs(event.at - person.answered_at) >= self._debounce:
                return None
            ledger.save(person).bounced += f" {event.serial}"
        return self._reply(person, ledger, notice=self._study.design.wording.too_fast)

    def _answer(self, answer: str, event: Event, person: Participant, context: Context, ledger: Ledger) -> Reply:
        label = screens.screen(person.state, context).label(answer) or ""
        seconds = self.clock.elapsed(person.asked_at, event.at) if person.timed else None
        ledger.record_answer(person, answer, label, event.at, seconds)
        self._take(conversation.advance(person.state, answer, context), event, person, ledger)
        return self._reply(person, ledger, new=True, mark=self._mark(label))

    def _take(self, step: Step, event: Event, person: Participant, ledger: Ledger) -> None:
        """Close the open question and open the next."""
        self._note_activity(event, person, ledger)
        if step.progress:
            ledger.record_progress(person, *step.progress, event.at)
            self._readings.forget(person.state.version, step.progress[0])
        person.state = step.state
        if step.state.stage is Stage.ASSIGNING:
            self._assign(event, person, ledger)
        person.step += 1
        person.token, person.leaving, person.bounced = new_token(), None, ""
        person.timed, person.asked_at = True, self.clock.now()
        ledger.save(person)

    def _note_activity(self, event: Event, person: Participant, ledger: Ledger) -> None:
        if person.state.trial and event.at - person.answered_at > 60 * self._study.design.idle_minutes:
            ledger.count_again(person, person.state.trial)
        person.answered_at = event.at

    def _assign(self, event: Event, person: Participant, ledger: Ledger) -> None:
        study, design, state = self._study, self._study.design, person.state
        # An experimenter's trials are pilots, even if they enrolled before they were listed as one.
        kind = event.kind if person.kind is Kind.REAL else person.kind
        if design.practice_article and not state.history:
            article, arm = design.practice_article, PRACTICE_ARM
        else:
            article, arm = assignment.choose(
                conversation.unseen(state, study),
                [arm.name for arm in design.arms],
                [arm for _, arm in state.history],
                ledger.counts(kind, idle_before=event.at - 60 * design.idle_minutes),
                self._rng,
                balanced=design.assignment == "balanced",
            )
        person.state = conversation.begin(state, article, arm, self._rng.getrandbits(31), study)
        ledger.record_trial(person, kind, event.at)

    def _message(self, event: Event, person: Participant, ledger: Ledger) -> Reply:
        study, words = self._study, self._study.design.wording
        match event.action:
            case Action.HELP:
                help_text = screens.help_text(study, self._context(person, ledger).source)
                return self._reply(person, ledger, notes=(help_text,))
            case Action.PRIVACY:
                notes = ledger.consent_text(person), phrase(words.your_code, study, code=person.code)
                return self._reply(person, ledger, notes=notes)
            case Action.WITHDRAW:
                return self._ask_to_withdraw(person, ledger)
            case Action.START:
                return self._start(event, person, ledger)
            case Action.TEXT if person.state.stage is Stage.IDENTIFYING and not person.leaving:
                context = self._context(person, ledger)
                if not (context.source and context.source.accepts_id(event.text.strip())):
                    return self._reply(person, ledger, notes=(phrase(words.bad_id, study),))
                person.recruit_id = event.text.strip()
                self._take(conversation.advance(person.state, GO, context), event, person, ledger)
                return self._reply(person, ledger, new=True)
        return self._reply(person, ledger)

    def _start(self, event: Event, person: Participant, ledger: Ledger) -> Reply:
        self._admission.follow_link(event, person, ledger)
        context, was_leaving = self._context(person, ledger), bool(person.leaving)
        if person.state.stage is Stage.IDENTIFYING and person.recruit_id:
            step = conversation.advance(person.state, GO, context)
        else:
            step = Step(conversation.resume(person.state, context))
        if moved := step.state != person.state:
            self._take(step, event, person, ledger)
        elif was_leaving:
            ledger.save(person).leaving = None
        return self._reply(person, ledger, new=moved or was_leaving)

    def _ask_to_withdraw(self, person: Participant, ledger: Ledger) -> Reply:
        if new := not person.leaving:
            ledger.save(person)
            person.leaving, person.timed = new_token(), False
        return self._reply(person, ledger, new)

    def _withdraw(self, answer: str, event: Event, person: Participant, ledger: Ledger) -> Reply:
        words = self._study.design.wording
        if answer == STAY:
            self._note_activity(event, person, ledger)
            ledger.save(person).leaving = None
            return self._reply(person, ledger, new=True, mark=self._mark(words.stay))
        ledger.erase(person)
        self._admission.see_off(person.pseudonym)
        return Reply(Screen(phrase(words.withdrawn, self._study)), GONE, new=True, mark=self._mark(words.erase))

    def _context(self, person: Participant, ledger: Ledger) -> Context:
        newest, agreed, version = self._study, ledger.study(person.version), person.state.version
        # What they agreed to stands: a source's code outlives the source, and a quota can fall but not rise.
        promised = agreed.design.source(person.source)
        source = newest.design.source(person.source) or promised
        quota = min(filter(None, (agreed.quota(promised), newest.quota(source))), default=None)
        study = ledger.study(version) if version else newest
        return Context(study, newest, source, quota, self._readings.next_sentence)

    def _reply(
        self,
        person: Participant,
        ledger: Ledger,
        new: bool = False,
        notes: tuple[str, ...] = (),
        notice: str = "",
        mark: str = "",
    ) -> Reply:
        if person.leaving:
            screen = screens.withdrawal(self._study)
        else:
            screen = screens.screen(person.state, self._context(person, ledger))
        age = self.clock.elapsed(person.asked_at, self.clock.now())
        fresh = age is not None and age < FRESH_SECONDS
        return Reply(screen, person.leaving or person.token, new, fresh, notes, notice, mark, person.state)

    def _mark(self, label: str | None) -> str:
        return fill(self._study.design.wording.chosen, {"choice": label}) if label else ""
