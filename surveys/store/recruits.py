"""Queries about recruiting ids.

A recruiting id is one person, but that person may have several records, for instance one from each of two browsers.
The records of one id share a random `recruit_group`, which stays when the id itself is erased. Ids are compared within
a source, since two platforms may use the same short numbers. `source_names` is every name that the source has had.
"""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, func, select

from surveys.conversation.context import RecordOfId
from surveys.conversation.states import Cohort, Person
from surveys.store.schema import participants


def records_of_id(
    connection: Connection, cohort: Cohort, source_names: Collection[str], recruit_id: str
) -> list[RecordOfId]:
    """The records that were begun under this id, oldest first."""
    query = select(*participants.c["pseudonym", "recruit_group", "session", "kind", "source"])
    rows = connection.execute(query.where(has_id(recruit_id)).order_by(participants.c.id))
    # The id's few rows are filtered here, so that the database uses the index on ids and not the one on sources.
    return [RecordOfId(*row[:3]) for row in rows if row.kind == cohort.value and row.source in source_names]


def has_other_records(connection: Connection, person: Person) -> bool:
    """Whether another record shares this person's recruiting id, or did so before the ids were erased."""
    if not person.terms.recruit_group:
        return False
    others = participants.c.recruit_group == person.terms.recruit_group, participants.c.id != person.id
    return connection.scalar(select(participants.c.id).where(*others).limit(1)) is not None


def places_taken(connection: Connection, source_names: Collection[str], idle_before: float) -> int:
    """How many of a source's places real volunteers hold.

    A person holds one place, however many records they have. Unless they have finished, they hold it only while their
    last answer is no older than `idle_before`, because a platform sends replacements for people who drop out.
    """
    person = func.coalesce(participants.c.recruit_group, participants.c.code)
    query = select(func.count(person.distinct())).where(
        participants.c.kind == Cohort.REAL.value,
        participants.c.source.in_(source_names),
        participants.c.finished | (participants.c.answered_at >= idle_before),
    )
    return connection.execute(query).scalar_one()


def has_id(recruit_id: str) -> ColumnElement[bool]:
    """The condition that a record has this id, in any letter case: a phone may capitalise what is typed."""
    return func.lower(participants.c.recruit_id) == recruit_id.lower()
