"""The rules for recruiting links and ids: who may join through a source, and how a person's terms can change.

A recruiting id is one person (store/recruits.py). An id can be given late or corrected until the person has finished.
After that it is fixed, or one person could collect a credit for id after id.
"""

from surveys.conversation.context import Context, Environment
from surveys.conversation.events import Identity, Visitor
from surveys.conversation.states import Cohort, Person, Terms
from surveys.study.sources import DIRECT, Link, read_link


def refusal(link: Link | None, context: Context, environment: Environment) -> str:
    """The message that tells a real volunteer why they cannot join through this link now; empty if they can."""
    design, words, source = environment.newest.design, context.words, link and link.source
    if not design.open or (link and _is_full(link, environment)):
        is_from_platform = source and (source.pays or source.needs_id)
        return context.say(words.closed, words.return_submission if is_from_platform else "")
    return context.say(words.link_needed) if design.require_link and not source else ""


def _is_full(link: Link, environment: Environment) -> bool:
    """Whether the source's cap turns this link away. It never does so to an id that has begun, which can finish."""
    source, stored = link.source, environment.stored
    if source.cap is None or (link.recruit_id and stored.records_of_id(Cohort.REAL, source, link.recruit_id)):
        return False
    idle_before = environment.clock.now() - 60 * environment.newest.design.idle_minutes
    return stored.places_taken(source, idle_before) >= source.cap


def with_id(
    terms: Terms, link: Link, visitor: Visitor, cohort: Cohort, environment: Environment, typed: bool = False
) -> tuple[Terms, bool]:
    """The terms with the link's id as the person's own, and whether that id already has another record."""
    if not link.recruit_id:
        return terms, False
    records = environment.stored.records_of_id(cohort, link.source, link.recruit_id)
    others = [record for record in records if record.pseudonym != visitor.pseudonym]
    is_another_id = terms.recruit_id and not _same_id(terms.recruit_id, link.recruit_id)
    if is_another_id:
        terms = terms._replace(recruit_group=None, session=None)
    group = others[0].recruit_group if others else terms.recruit_group or environment.new_token()
    session = visitor.session or terms.session
    terms = terms._replace(recruit_id=link.recruit_id, recruit_group=group, id_typed=typed, session=session)
    return terms, bool(others)


def terms_after_link(
    payload: str, person: Person, visitor: Visitor, context: Context, environment: Environment
) -> tuple[Terms, str]:
    """An enrolled person's terms after they open a link, and the wording that tells them what happened.

    A link can give or correct their id, or give a source to someone who joined without one. It never changes a source.
    """
    terms, words = person.terms, context.words
    link, is_own = _read_link_of_person(payload, context)
    if not link:
        return terms, words.link_unknown
    if not is_own:
        if terms.source != DIRECT:
            return terms, words.link_other
        has_no_place = person.cohort is Cohort.REAL and refusal(link, context, environment)
        if has_no_place or (link.source.needs_id and not context.agreed.keeps_ids):
            return terms, words.link_refused
        terms = Terms(environment.newest.version, link.source.name)
    if link.source.needs_id and not link.recruit_id:
        return terms, words.link_without_id if terms.recruit_group or not context.agreed.keeps_ids else words.give_id
    return _accept_id(terms, link, person, visitor, context, environment, typed=False)


def terms_after_typed_id(
    recruit_id: str, person: Person, visitor: Visitor, context: Context, environment: Environment
) -> tuple[Terms, str]:
    """An enrolled person's terms after they type an id, and the wording that tells them what happened."""
    if not (context.source and context.takes_id):
        return person.terms, context.words.id_not_needed
    # A phone's keyboard may have capitalised an id that the source's pattern wants in lower case.
    for spelling in (recruit_id, recruit_id.lower()):
        if any(source.accepts_id(spelling) for source in context.own_sources):
            link = Link(context.source, spelling)
            return _accept_id(person.terms, link, person, visitor, context, environment, typed=True)
    return person.terms, context.words.bad_id if recruit_id else context.words.give_id


def identify_person(payload: str, person: Person, context: Context, environment: Environment) -> Identity:
    link, is_own = _read_link_of_person(payload, context)
    terms = person.terms
    has_id_of_link = False
    if link and link.recruit_id and _same_id(link.recruit_id, terms.recruit_id):
        # After edits to both its name and its link, only the stored records show that the source is still theirs.
        records = environment.stored.records_of_id(person.cohort, link.source, link.recruit_id)
        has_id_of_link = is_own or any(record.pseudonym == person.pseudonym for record in records)
    return Identity(
        has_id_of_link=has_id_of_link,
        had_id_from_link=bool(terms.recruit_group) and not terms.id_typed,
        has_other_records=environment.stored.has_other_records(person),
        lacks_id=context.lacks_id,
        joined_at=person.consented_at,
        source_link=context.own_sources[-1].link if context.source else "",
    )


def identify_guest(payload: str, visitor: Visitor, environment: Environment) -> Identity:
    link = read_link(environment.newest.design.sources, payload)
    if not (link and link.recruit_id):
        return Identity()
    records = environment.stored.records_of_id(visitor.cohort, link.source, link.recruit_id)
    of_session = (record.pseudonym for record in records if visitor.session and record.session == visitor.session)
    return Identity(has_other_records=bool(records), pseudonym_of_session=next(of_session, None))


def _accept_id(
    terms: Terms, link: Link, person: Person, visitor: Visitor, context: Context, environment: Environment, typed: bool
) -> tuple[Terms, str]:
    words, is_same = context.words, _same_id(link.recruit_id, terms.recruit_id)
    if link.recruit_id and context.id_is_fixed and not is_same:
        return terms, words.id_fixed
    terms, is_repeat = with_id(terms, link, visitor, person.cohort, environment, typed)
    if is_repeat and not is_same:
        return terms, words.id_repeated
    return terms, words.id_accepted if typed else words.link_accepted


def _read_link_of_person(payload: str, context: Context) -> tuple[Link | None, bool]:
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


def _same_id(one: str | None, other: str | None) -> bool:
    return bool(one and other and one.lower() == other.lower())
