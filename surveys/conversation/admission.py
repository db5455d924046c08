"""The conversation before consent.

Nothing about a person may be stored until they agree, yet their consent screen must still work after a restart. So
its token is not a stored random string, as later tokens are. It is "SIGNATURE.PAYLOAD": the payload of the link that
they opened, and a signature over the person, that payload, the consent text and the number of erasures so far. It
therefore cannot be invented, used by someone else, used for another consent text, or used again after a withdrawal.
"""

import hmac
from dataclasses import replace

from surveys.conversation import debounce, flow, recruiting, render
from surveys.conversation.context import Context, Environment
from surveys.conversation.events import (
    Answered,
    Command,
    Event,
    Identify,
    IdGiven,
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
from surveys.study.sources import DIRECT, Link, read_link
from surveys.study.version import Study, digest

# Only experimenters see this, so it is not part of the wording.
PILOT_LET_IN = "You are let in as a pilot. A real volunteer would be turned away here, with:"


def take(guest: Guest, event: Event, environment: Environment) -> Turn:
    """The turn for an event of someone who has not consented."""
    action = Command.WITHDRAW if isinstance(event.action, WithdrawalConfirmed) else event.action
    if isinstance(action, Identify):
        return Turn(guest, Remarks(identity=recruiting.identify_guest(action.payload, event.visitor, environment)))
    if not isinstance(action, Answered | Typed | IdGiven | LinkOpened | PageLoaded | Command):
        return Turn(guest, remarks=None)
    too_soon = debounce.is_too_soon(guest, event, environment.debounce_seconds)
    is_stranger = guest.consent_status is ConsentStatus.STRANGER
    has_left = guest.consent_status in (ConsentStatus.DECLINED, ConsentStatus.WITHDRAWN)
    # A stranger's first link starts no delay, as there was no button yet that they could have tapped twice.
    if not (isinstance(action, PageLoaded) or (is_stranger and isinstance(action, LinkOpened))):
        guest = debounce.note_action(guest, event)
    context = _context(guest, event.visitor, environment.newest)
    say, words = context.say, context.words
    nothing_stored = words.other_records if guest.has_other_records else words.nothing_stored

    match action:
        case Command.HELP:
            notes = [render.help_text(context)]
        case Command.PRIVACY:
            notes = [render.consent(context).text, say(nothing_stored)]
        case Command.WITHDRAW:
            notes = [say(nothing_stored)]
        case Answered(choice=choice) if has_left or choice == ERASE:
            # Showing the consent screen here would put "I agree" where a second tap could land on it.
            notes = [say(nothing_stored)]
        case Typed() | IdGiven() if is_stranger and environment.newest.design.sources:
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
        link = read_link(environment.newest.design.sources, guest.payload)
        return Reply(Notice(recruiting.refusal(link, context, environment)), status.name, remarks)
    words = context.words
    if guest.has_other_records:
        text = context.say(words.withdrawn_here if status is ConsentStatus.WITHDRAWN else "", words.other_records)
    else:
        texts = {ConsentStatus.DECLINED: words.declined, ConsentStatus.WITHDRAWN: words.withdrawn}
        text = context.say(texts.get(status, words.nothing_stored))
    return Reply(Notice(text, reopens=True), status.name, remarks)


def _offer_consent(guest: Guest, event: Event, too_soon: bool, context: Context, environment: Environment) -> Turn:
    """Show the consent screen or turn the guest away, or take their answer to that screen."""
    action, visitor, sources = event.action, event.visitor, environment.newest.design.sources
    match action:
        case LinkOpened(payload, shared):
            guest = guest._replace(payload="", token="") if shared and payload != guest.payload else guest
        case Answered(token):
            payload = token.partition(".")[2]
        case _:
            payload = ""
    link = read_link(sources, payload)
    notes: tuple[str, ...] = (context.say(context.words.link_unknown),) if payload and not link else ()
    if link and link.payload != guest.payload:
        guest = guest._replace(payload=link.payload, token="", session=None)
    link, context = read_link(sources, guest.payload), _context(guest, visitor, environment.newest)
    has_other_records = recruiting.identify_guest(guest.payload, visitor, environment).has_other_records
    guest = guest._replace(session=visitor.session or guest.session, has_other_records=has_other_records)

    reason = recruiting.refusal(link, context, environment)
    if reason and visitor.cohort is Cohort.REAL:
        refused = guest._replace(consent_status=ConsentStatus.REFUSED)
        return Turn(refused, Remarks(new=not isinstance(action, Answered), notes=notes))
    # A token that the guest already holds stays valid. Otherwise someone else's withdrawal would have them asked twice.
    current_token = _consent_token(guest.payload, visitor, context, environment)
    guest = guest._replace(consent_status=ConsentStatus.INVITED, token=guest.token or current_token)

    match action:
        case Answered(token, choice) if token in (guest.token, current_token) and choice in (AGREE, DECLINE):
            if too_soon:
                return Turn(debounce.remember(guest, event), Remarks(notice=context.words.too_fast))
            if choice == AGREE:
                return _enrol(guest, link, event, context, environment)
            declined = guest._replace(consent_status=ConsentStatus.DECLINED, token="")
            return Turn(declined, Remarks(new=True, chosen=render.chosen(context.words.decline, context)))
        case LinkOpened(shared=shared):
            # A browser has already told them this, on a page of its own.
            notes += (context.say(context.words.id_repeated),) if has_other_records and not shared else ()
            notes += (paragraphs(PILOT_LET_IN, reason),) if reason else ()
    return Turn(guest, Remarks(notes=notes))


def _context(guest: Guest, visitor: Visitor, study: Study) -> Context:
    link = read_link(study.design.sources, guest.payload)
    context = Context.for_guest(study, visitor.channel_kind, link and link.source)
    return context._replace(recruit_id=link and link.recruit_id)


def _consent_token(payload: str, visitor: Visitor, context: Context, environment: Environment) -> str:
    signed = f"{visitor.pseudonym} {payload} {environment.stored.erasures()} {render.consent(context).text}"
    return f"{hmac.digest(environment.signing_key, signed.encode(), 'sha256').hex()[:16]}.{payload}"


def _enrol(guest: Guest, link: Link | None, event: Event, context: Context, environment: Environment) -> Turn:
    study, source, visitor = context.study, context.source, event.visitor
    text = render.consent(context).text
    source_name = "rehearsal" if visitor.cohort is Cohort.SIMULATED else source.name if source else DIRECT
    terms = Terms(study.version, source_name)
    if link:
        with_session = replace(visitor, session=guest.session)
        terms, _ = recruiting.with_id(terms, link, with_session, visitor.cohort, environment)
    person = Person(
        pseudonym=visitor.pseudonym,
        code=environment.new_participant_code(),
        cohort=visitor.cohort,
        channel_kind=visitor.channel_kind,
        version=study.version,
        consent=digest("c", text.encode()),
        consented_at=event.at,
        terms=terms,
        state=flow.first_state(study, needs_id=bool(source and source.needs_id and not context.recruit_id)),
        prompt=Prompt(environment.new_token(), 0, environment.clock.now()),
        withdrawal_token=None,
        answered_at=event.at,
        acted_at=event.at,
        seen_event_ids=debounce.event_ids_with(guest, event),
    )
    return Turn(person, Remarks(new=True, chosen=render.chosen(context.words.agree, context)), (Enrolled(text),))
