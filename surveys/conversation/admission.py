"""The conversation before consent, and the rules for who may join on which terms.

Nothing about a person may be stored until they agree, yet their consent screen must still work after a restart. So
its token is not a stored random string, as later tokens are. It is "SIGNATURE.PAYLOAD": the payload of the link that
they opened, and a signature over the person, that payload, the consent text and the number of erasures so far. It
therefore cannot be invented, used by someone else, used for another consent text, or used again after a withdrawal.
"""

import hmac

from surveys.conversation import debounce, flow, render
from surveys.conversation.context import Context, Environment
from surveys.conversation.events import (
    Answered,
    Command,
    Event,
    LinkOpened,
    PageLoaded,
    Remarks,
    Reply,
    Typed,
    Visitor,
    WithdrawalConfirmed,
)
from surveys.conversation.records import Enrolled, Turn
from surveys.conversation.screens import AGREE, DECLINE, ERASE, Notice, paragraphs
from surveys.conversation.states import Cohort, ConsentStatus, Guest, Person, Prompt, Terms
from surveys.study.sources import DIRECT, Link, Source, read_link
from surveys.study.version import Study, digest

# Only experimenters see this, so it is not part of the wording.
PILOT_LET_IN = "You are let in as a pilot. A real volunteer would be turned away here, with:"


def take(guest: Guest, event: Event, environment: Environment) -> Turn:
    """The turn for an event of someone who has not consented."""
    action = Command.WITHDRAW if isinstance(event.action, WithdrawalConfirmed) else event.action
    if not isinstance(action, Answered | Typed | LinkOpened | PageLoaded | Command):
        return Turn(guest, remarks=None)
    too_soon = debounce.is_too_soon(guest, event, environment.debounce_seconds)
    is_stranger = guest.consent_status is ConsentStatus.STRANGER
    has_left = guest.consent_status in (ConsentStatus.DECLINED, ConsentStatus.WITHDRAWN)
    # A stranger's first link starts no delay, as there was no button yet that they could have tapped twice.
    if not (isinstance(action, PageLoaded) or (is_stranger and isinstance(action, LinkOpened))):
        guest = debounce.note_action(guest, event)
    context = _context(guest, event.visitor, environment.newest)
    say, words = context.say, context.words

    match action:
        case Command.HELP:
            notes = [render.help_text(context)]
        case Command.PRIVACY:
            notes = [render.consent(context).text, say(words.nothing_stored)]
        case Command.WITHDRAW:
            notes = [say(words.nothing_stored)]
        case Answered(choice=choice) if has_left or choice == ERASE:
            # Showing the consent screen here would put "I agree" where a second tap could land on it.
            notes = [say(words.nothing_stored)]
        case Typed() if is_stranger and environment.newest.design.sources:
            # They may have opened a link before a restart. Consenting without that link would cost them their pay.
            notes = [say(words.find_link)]
        case PageLoaded() if has_left:
            return Turn(guest)
        case _:
            return _offer_consent(guest, event, too_soon, context, environment)
    return Turn(guest, Remarks(notes=tuple(notes), notes_only=True))


def reply(guest: Guest, remarks: Remarks, visitor: Visitor, environment: Environment) -> Reply:
    """The guest's screen. Only the consent screen has buttons; any other has the status's name as its token."""
    context, status = _context(guest, visitor, environment.newest), guest.consent_status
    if status is ConsentStatus.INVITED:
        return Reply(render.consent(context), guest.token, remarks)
    if status is ConsentStatus.REFUSED:
        return Reply(Notice(refusal(context.source, context, environment)), status.name, remarks)
    texts = {ConsentStatus.DECLINED: context.words.declined, ConsentStatus.WITHDRAWN: context.words.withdrawn}
    text = context.say(texts.get(status, context.words.nothing_stored))
    return Reply(Notice(text, reopens=True), status.name, remarks)


def refusal(source: Source | None, context: Context, environment: Environment) -> str:
    """The message that tells a real volunteer why they cannot join through this source now; empty if they can."""
    design = environment.newest.design
    if not design.open or (source and source.cap is not None and environment.stored.places_taken(source) >= source.cap):
        return context.say(context.words.closed)
    return context.say(context.words.link_needed) if design.require_link and not source else ""


def read_link_of_person(payload: str, context: Context) -> tuple[Link | None, bool]:
    """A link that an enrolled person opened, and whether it is to the source that they joined through.

    Their own source is recognised by its link as it was or as it is now. Its id is left out if the consent text that
    they agreed to did not say that ids are kept.
    """
    own_sources, sources = context.own_sources, context.newest.design.sources
    link = read_link([*sources, *own_sources], payload)
    if not (link and link.source in own_sources):
        return read_link(sources, payload), False
    ids = (found.recruit_id for source in own_sources if (found := read_link([source], payload)))
    return Link(own_sources[0], next(filter(None, ids), None) if context.agreed.keeps_ids else None), True


def terms_after_link(
    link: Link | None, is_own: bool, person: Person, context: Context, environment: Environment
) -> tuple[Terms, str]:
    """An enrolled person's terms after they open a link, and the wording that tells them what happened.

    A link can correct their id, or give a source to someone who joined without one. It never changes their source.
    """
    terms, words = person.terms, context.words
    if not link:
        return terms, words.link_unknown
    if not is_own and terms.source != DIRECT:
        return terms, words.link_other
    if link.source.needs_id and not link.recruit_id:
        return terms, words.link_without_id
    if is_own:
        return terms._replace(recruit_id=link.recruit_id or terms.recruit_id), words.link_accepted
    has_no_place = person.cohort is Cohort.REAL and refusal(link.source, context, environment)
    if has_no_place or (link.source.needs_id and not context.agreed.keeps_ids):
        return terms, words.link_refused
    return Terms(environment.newest.version, link.source.name, link.recruit_id), words.link_accepted


def _offer_consent(guest: Guest, event: Event, too_soon: bool, context: Context, environment: Environment) -> Turn:
    """Show the consent screen or turn the guest away, or take their answer to that screen."""
    action, visitor = event.action, event.visitor
    match action:
        case LinkOpened(payload):
            pass
        case Answered(token):
            payload = token.partition(".")[2]
        case _:
            payload = ""
    link = read_link(environment.newest.design.sources, payload)
    notes: tuple[str, ...] = (context.say(context.words.link_unknown),) if payload and not link else ()
    if link and link.payload != guest.payload:
        guest = guest._replace(payload=link.payload, token="")
    context = _context(guest, visitor, environment.newest)

    if visitor.cohort is Cohort.REAL and refusal(context.source, context, environment):
        refused = guest._replace(consent_status=ConsentStatus.REFUSED)
        return Turn(refused, Remarks(new=not isinstance(action, Answered), notes=notes))
    # A token that the guest already holds stays valid. Otherwise someone else's withdrawal would have them asked twice.
    current_token = _consent_token(guest.payload, visitor, context, environment)
    guest = guest._replace(consent_status=ConsentStatus.INVITED, token=guest.token or current_token)

    answers_consent = isinstance(action, Answered) and action.token in (guest.token, current_token)
    if isinstance(action, Answered) and answers_consent and action.choice in (AGREE, DECLINE):
        if too_soon:
            return Turn(debounce.note_refusal(guest, event), Remarks(notice=context.words.too_fast))
        if action.choice == AGREE:
            return _enrol(guest, event, context, environment)
        declined = guest._replace(consent_status=ConsentStatus.DECLINED, token="")
        return Turn(declined, Remarks(new=True, chosen=render.chosen(context.words.decline, context)))
    if isinstance(action, LinkOpened) and (reason := refusal(context.source, context, environment)):
        notes += (paragraphs(PILOT_LET_IN, reason),)
    return Turn(guest, Remarks(notes=notes))


def _context(guest: Guest, visitor: Visitor, study: Study) -> Context:
    link = read_link(study.design.sources, guest.payload)
    context = Context.for_guest(study, visitor.channel_kind, link and link.source)
    return context._replace(recruit_id=link and link.recruit_id)


def _consent_token(payload: str, visitor: Visitor, context: Context, environment: Environment) -> str:
    signed = f"{visitor.pseudonym} {payload} {environment.stored.erasures()} {render.consent(context).text}"
    return f"{hmac.digest(environment.signing_key, signed.encode(), 'sha256').hex()[:16]}.{payload}"


def _enrol(guest: Guest, event: Event, context: Context, environment: Environment) -> Turn:
    study, source, visitor = context.study, context.source, event.visitor
    text = render.consent(context).text
    source_name = "rehearsal" if visitor.cohort is Cohort.SIMULATED else source.name if source else DIRECT
    person = Person(
        pseudonym=visitor.pseudonym,
        code=environment.new_participant_code(),
        cohort=visitor.cohort,
        channel_kind=visitor.channel_kind,
        version=study.version,
        consent=digest("c", text.encode()),
        consented_at=event.at,
        terms=Terms(study.version, source_name, context.recruit_id),
        state=flow.first_state(study, needs_id=bool(source and source.needs_id and not context.recruit_id)),
        prompt=Prompt(environment.new_token(), 0, environment.clock.now()),
        withdrawal_token=None,
        answered_at=event.at,
        acted_at=event.at,
        seen_event_ids=debounce.event_ids_with(guest, event),
    )
    return Turn(person, Remarks(new=True, chosen=render.chosen(context.words.agree, context)), (Enrolled(text),))
