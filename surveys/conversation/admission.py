"""The conversation before consent, when nothing about the person may be stored; and who may join on which terms.

What must outlast a restart rides in the consent screen's token. That holds the link's payload, and a signature of
the person, the payload and the consent text. So it cannot be invented, lent, used for another text, or used again
after a withdrawal.
"""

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
WAIVED = "You are let in as a pilot. A real volunteer would be turned away here, with:"


def take(guest: Guest, event: Event, environment: Environment) -> Turn:
    action, visitor = event.action, event.visitor
    if isinstance(action, WithdrawalConfirmed):
        action = Command.WITHDRAW
    if not isinstance(action, Answered | Typed | LinkOpened | PageLoaded | Command):
        return Turn(guest, None)
    hasty = debounce.is_too_soon(guest, event, environment.debounce)
    # When a stranger opens the study, there is no button yet for a second tap to land on.
    arriving = guest.consent_status is ConsentStatus.STRANGER and isinstance(action, LinkOpened)
    guest = guest if arriving or isinstance(action, PageLoaded) else debounce.acted(guest, event)
    context = _context(guest, visitor, environment.newest)
    say, words = context.say, context.words

    if action is Command.HELP:
        return Turn(guest, Remarks(notes=(render.help_text(context),), notes_only=True))
    if action is Command.PRIVACY:
        return Turn(guest, Remarks(notes=(render.consent(context).text, say(words.nothing_stored)), notes_only=True))
    gone = guest.consent_status in (ConsentStatus.DECLINED, ConsentStatus.WITHDRAWN)
    # After they have left, a stray tap must not put the consent screen under their finger.
    if action is Command.WITHDRAW or (isinstance(action, Answered) and (gone or action.choice == ERASE)):
        return Turn(guest, Remarks(notes=(say(words.nothing_stored),), notes_only=True))
    if gone and isinstance(action, PageLoaded):
        return Turn(guest)

    offered = (
        action.payload
        if isinstance(action, LinkOpened)
        else action.token.partition(".")[2]
        if isinstance(action, Answered)
        else ""
    )
    link = read_link(environment.newest.design.sources, offered)
    notes: tuple[str, ...] = (say(words.link_unknown),) if offered and not link else ()
    if (
        guest.consent_status is ConsentStatus.STRANGER
        and environment.newest.design.sources
        and isinstance(action, Typed)
    ):
        # They may have opened a link before a restart, and a consent screen without it would cost them their pay.
        return Turn(guest, Remarks(notes=(say(words.find_link),), notes_only=True))
    invited = _invite(guest, link.payload if link else guest.payload, visitor, environment)
    if invited.consent_status is ConsentStatus.REFUSED:
        return Turn(invited, Remarks(new=not isinstance(action, Answered), notes=notes))

    context = _context(invited, visitor, environment.newest)
    if (
        isinstance(action, Answered)
        and action.choice in (AGREE, DECLINE)
        and action.token in (invited.token, _token(invited.payload, visitor, context, environment))
    ):
        if hasty:
            return Turn(debounce.refused(invited, event), Remarks(notice=words.too_fast))
        if action.choice == AGREE:
            return _enrol(invited, event, context, environment)
        chosen = render.chosen(words.decline, context)
        return Turn(invited._replace(consent_status=ConsentStatus.DECLINED, token=""), Remarks(new=True, chosen=chosen))
    if isinstance(action, LinkOpened) and (waived := refusal(context.source, context, environment)):
        notes += (paragraphs(WAIVED, waived),)
    return Turn(invited, Remarks(notes=notes))


def reply(guest: Guest, remarks: Remarks, visitor: Visitor, environment: Environment) -> Reply:
    context = _context(guest, visitor, environment.newest)
    if guest.consent_status is ConsentStatus.INVITED:
        return Reply(render.consent(context), guest.token, remarks)
    if guest.consent_status is ConsentStatus.REFUSED:
        text = refusal(context.source, context, environment)
    else:
        words = {ConsentStatus.DECLINED: context.words.declined, ConsentStatus.WITHDRAWN: context.words.withdrawn}
        text = context.say(words.get(guest.consent_status, context.words.nothing_stored))
    reopens = guest.consent_status is not ConsentStatus.REFUSED
    return Reply(Notice(text, reopens=reopens), guest.consent_status.name, remarks)


def refusal(source: Source | None, context: Context, environment: Environment) -> str:
    """Why a real volunteer cannot have a place through this source now; empty if they can."""
    design = environment.newest.design
    if not design.open or (source and source.cap is not None and environment.places_taken(source) >= source.cap):
        return context.say(context.words.closed)
    return context.say(context.words.link_needed) if design.require_link and not source else ""


def follow(payload: str, person: Person, context: Context, environment: Environment) -> tuple[Terms, str]:
    """A link that is opened after consent: the terms that they have now, and the word that they get on it."""
    terms, say, words = person.terms, context.say, context.words
    own = own_link(payload, context)
    if not (link := own or read_link(environment.newest.design.sources, payload)):
        return terms, say(words.link_unknown)
    if not own and terms.source != DIRECT:
        return terms, say(words.link_other)
    if link.source.needs_id and not link.recruit_id:
        return terms, say(words.link_without_id)
    if own:
        return terms._replace(recruit_id=link.recruit_id or terms.recruit_id), say(words.link_accepted)
    full = person.cohort is Cohort.REAL and refusal(link.source, context, environment)
    if full or (link.source.needs_id and not context.agreed.keeps_ids):
        return terms, say(words.link_refused)
    return Terms(environment.newest.version, link.source.name, link.recruit_id), say(words.link_accepted)


def own_link(payload: str, context: Context) -> Link | None:
    """The link, if it is to the source that they came through, as it was or as it is. Their consent limits its id."""
    own = context.own_sources
    link = read_link([*context.newest.design.sources, *own], payload)
    if not (link and link.source in own):
        return None
    ids = (found.recruit_id for source in own if (found := read_link([source], payload)))
    return Link(own[0], next(filter(None, ids), None) if context.agreed.keeps_ids else None)


def _context(guest: Guest, visitor: Visitor, study: Study) -> Context:
    link = read_link(study.design.sources, guest.payload)
    return Context.offered(study, visitor.channel_kind, link and link.source)._replace(
        recruit_id=link and link.recruit_id
    )


def _invite(guest: Guest, payload: str, visitor: Visitor, environment: Environment) -> Guest:
    """The guest as INVITED or REFUSED, through this link."""
    # A token that they hold stays good, or somebody else's withdrawal would have them asked twice.
    held = guest.token if payload == guest.payload else ""
    guest = guest._replace(payload=payload, token=held)
    context = _context(guest, visitor, environment.newest)
    if visitor.cohort is Cohort.REAL and refusal(context.source, context, environment):
        return guest._replace(consent_status=ConsentStatus.REFUSED)
    return guest._replace(
        consent_status=ConsentStatus.INVITED, token=held or _token(payload, visitor, context, environment)
    )


def _token(payload: str, visitor: Visitor, context: Context, environment: Environment) -> str:
    return f"{environment.sign(f'{visitor.pseudonym} {payload}', render.consent(context).text)}.{payload}"


def _enrol(guest: Guest, event: Event, context: Context, environment: Environment) -> Turn:
    study, source, visitor = context.study, context.source, event.visitor
    text = render.consent(context).text
    origin = "rehearsal" if visitor.cohort is Cohort.SIMULATED else source.name if source else DIRECT
    person = Person(
        pseudonym=visitor.pseudonym,
        code=environment.new_code(),
        cohort=visitor.cohort,
        channel_kind=visitor.channel_kind,
        version=study.version,
        consent=digest("c", text.encode()),
        consented_at=event.at,
        terms=Terms(study.version, origin, context.recruit_id),
        state=flow.enrol(study, needs_id=bool(source and source.needs_id and not context.recruit_id)),
        prompt=Prompt(environment.new_token(), 0, environment.now()),
        withdrawal_token=None,
        answered_at=event.at,
        acted_at=event.at,
        seen_event_ids=debounce.seen_event_ids(guest, event),
    )
    return Turn(person, Remarks(new=True, chosen=render.chosen(context.words.agree, context)), (Enrolled(text),))
