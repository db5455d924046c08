"""The conversation before consent, when nothing about the person may be stored; and who may join on which terms.

What must outlast a restart rides in the consent screen's token. That holds the link's payload, and a signature of
the person, the payload and the consent text. So it cannot be invented, lent, used for another text, or used again
after a withdrawal.
"""

from surveys.conversation import course, fingers, phrasing
from surveys.conversation.context import Context, Outside
from surveys.conversation.events import Answered, Asked, Event, Looked, Opened, Remarks, Reply, Typed, Visitor
from surveys.conversation.records import Enrolled, Turn
from surveys.conversation.screens import AGREE, DECLINE, ERASE, Notice, paragraphs
from surveys.conversation.states import Cohort, Guest, Person, Prompt, Standing, Terms
from surveys.study.sources import DIRECT, Link, Source, read_link
from surveys.study.version import Study, digest

# Only experimenters see this, so it is not part of the wording.
WAIVED = "You are let in as a pilot. A real volunteer would be turned away here, with:"


def take(guest: Guest, event: Event, outside: Outside) -> Turn:
    act, visitor = event.act, event.visitor
    if not isinstance(act, Answered | Typed | Opened | Looked | Asked):
        return Turn(guest, None)
    hasty = fingers.is_hasty(guest, event, outside.debounce)
    # When a stranger opens the study, there is no button yet for a second tap to land on.
    arriving = guest.standing is Standing.STRANGER and isinstance(act, Opened)
    guest = guest if arriving or isinstance(act, Looked) else fingers.acted(guest, event)
    context = _context(guest, visitor, outside.newest)
    say, words = context.say, context.words

    if act is Asked.HELP:
        return Turn(guest, Remarks(notes=(phrasing.help_text(context),), aside=True))
    if act is Asked.PRIVACY:
        return Turn(guest, Remarks(notes=(phrasing.consent(context).text, say(words.nothing_stored)), aside=True))
    gone = guest.standing in (Standing.DECLINED, Standing.WITHDRAWN)
    # After they have left, a stray tap must not put the consent screen under their finger.
    if act is Asked.WITHDRAW or (isinstance(act, Answered) and (gone or act.choice == ERASE)):
        return Turn(guest, Remarks(notes=(say(words.nothing_stored),), aside=True))
    if gone and isinstance(act, Looked):
        return Turn(guest)

    offered = (
        act.payload if isinstance(act, Opened) else act.token.partition(".")[2] if isinstance(act, Answered) else ""
    )
    link = read_link(outside.newest.design.sources, offered)
    notes: tuple[str, ...] = (say(words.link_unknown),) if offered and not link else ()
    if guest.standing is Standing.STRANGER and outside.newest.design.sources and isinstance(act, Typed):
        # They may have opened a link before a restart, and a consent screen without it would cost them their pay.
        return Turn(guest, Remarks(notes=(say(words.find_link),), aside=True))
    invited = _invite(guest, link.payload if link else guest.payload, visitor, outside)
    if invited.standing is Standing.REFUSED:
        return Turn(invited, Remarks(new=not isinstance(act, Answered), notes=notes))

    context = _context(invited, visitor, outside.newest)
    if (
        isinstance(act, Answered)
        and act.choice in (AGREE, DECLINE)
        and act.token in (invited.token, _token(invited.payload, visitor, context, outside))
    ):
        if hasty:
            return Turn(fingers.refused(invited, event), Remarks(notice=words.too_fast))
        if act.choice == AGREE:
            return _enrol(invited, event, context, outside)
        chosen = phrasing.chosen(words.decline, context)
        return Turn(invited._replace(standing=Standing.DECLINED, token=""), Remarks(new=True, chosen=chosen))
    if isinstance(act, Opened) and (waived := refusal(context.source, context, outside)):
        notes += (paragraphs(WAIVED, waived),)
    return Turn(invited, Remarks(notes=notes))


def reply(guest: Guest, remarks: Remarks, visitor: Visitor, outside: Outside) -> Reply:
    context = _context(guest, visitor, outside.newest)
    if guest.standing is Standing.INVITED:
        return Reply(phrasing.consent(context), guest.token, remarks)
    if guest.standing is Standing.REFUSED:
        text = refusal(context.source, context, outside)
    else:
        words = {Standing.DECLINED: context.words.declined, Standing.WITHDRAWN: context.words.withdrawn}
        text = context.say(words.get(guest.standing, context.words.nothing_stored))
    reopens = guest.standing is not Standing.REFUSED
    return Reply(Notice(text, reopens=reopens), guest.standing.name, remarks)


def refusal(source: Source | None, context: Context, outside: Outside) -> str:
    """Why a real volunteer cannot have a place through this source now; empty if they can."""
    design = outside.newest.design
    if not design.open or (source and source.cap is not None and outside.places_taken(source) >= source.cap):
        return context.say(context.words.closed)
    return context.say(context.words.link_needed) if design.require_link and not source else ""


def follow(payload: str, person: Person, context: Context, outside: Outside) -> tuple[Terms, str]:
    """A link that is opened after consent: the terms that they have now, and the word that they get on it."""
    terms, say, words = person.terms, context.say, context.words
    own = own_link(payload, context)
    if not (link := own or read_link(outside.newest.design.sources, payload)):
        return terms, say(words.link_unknown)
    if not own and terms.source != DIRECT:
        return terms, say(words.link_other)
    if link.source.needs_id and not link.recruit_id:
        return terms, say(words.link_without_id)
    if own:
        return terms._replace(recruit_id=link.recruit_id or terms.recruit_id), say(words.link_accepted)
    full = person.cohort is Cohort.REAL and refusal(link.source, context, outside)
    if full or (link.source.needs_id and not context.agreed.keeps_ids):
        return terms, say(words.link_refused)
    return Terms(outside.newest.version, link.source.name, link.recruit_id), say(words.link_accepted)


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
    return Context.offered(study, visitor.medium, link and link.source)._replace(recruit_id=link and link.recruit_id)


def _invite(guest: Guest, payload: str, visitor: Visitor, outside: Outside) -> Guest:
    """The guest as INVITED or REFUSED, through this link."""
    # A token that they hold stays good, or somebody else's withdrawal would have them asked twice.
    held = guest.token if payload == guest.payload else ""
    guest = guest._replace(payload=payload, token=held)
    context = _context(guest, visitor, outside.newest)
    if visitor.cohort is Cohort.REAL and refusal(context.source, context, outside):
        return guest._replace(standing=Standing.REFUSED)
    return guest._replace(standing=Standing.INVITED, token=held or _token(payload, visitor, context, outside))


def _token(payload: str, visitor: Visitor, context: Context, outside: Outside) -> str:
    return f"{outside.sign(f'{visitor.pseudonym} {payload}', phrasing.consent(context).text)}.{payload}"


def _enrol(guest: Guest, event: Event, context: Context, outside: Outside) -> Turn:
    study, source, visitor = context.study, context.source, event.visitor
    text = phrasing.consent(context).text
    origin = "rehearsal" if visitor.cohort is Cohort.SIMULATED else source.name if source else DIRECT
    person = Person(
        pseudonym=visitor.pseudonym,
        code=outside.new_code(),
        cohort=visitor.cohort,
        medium=visitor.medium,
        version=study.version,
        consent=digest("c", text.encode()),
        consented_at=event.at,
        terms=Terms(study.version, origin, context.recruit_id),
        state=course.enrol(study, needs_id=bool(source and source.needs_id and not context.recruit_id)),
        prompt=Prompt(outside.new_token(), 0, outside.now()),
        leaving=None,
        answered_at=event.at,
        acted_at=event.at,
        spent=fingers.spent(guest, event),
    )
    return Turn(person, Remarks(new=True, chosen=phrasing.chosen(context.words.agree, context)), (Enrolled(text),))
