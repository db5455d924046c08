"""What ties a recruiting id's records together; who has finished; the titles on offer; the people in each arm."""

import hashlib
import json
import secrets
from collections import defaultdict
from typing import Any

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Connection, Text, column, false, select, table, text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("participants", Column("finished", Boolean, nullable=False, server_default=false()))
    op.add_column("participants", Column("recruit_group", Text))
    op.add_column("participants", Column("id_typed", Boolean, nullable=False, server_default=false()))
    op.add_column("participants", Column("session", Text))
    op.create_index("participants_by_recruit_id", "participants", [text("lower(recruit_id)")])
    op.create_index("participants_by_recruit_group", "participants", ["recruit_group"])
    op.add_column("trials", Column("offered", Text))
    op.execute(
        "INSERT INTO counts (kind, article, arm, n) SELECT kind, '', arm, count(*) FROM trials "
        "WHERE number = 1 AND claim IN ('open', 'kept') GROUP BY kind, arm"
    )
    _complete_states(op.get_bind())
    _group_records_of_one_id(op.get_bind())
    _group_records_whose_id_was_erased(op.get_bind())


def _complete_states(connection: Connection) -> None:
    """Copy `finished` out of each state, and put the number of interrupted trials into it."""
    interrupted = "SELECT count(*) FROM trials WHERE participant = p.id AND number > 0 AND status = 'interrupted'"
    people = connection.execute(text(f"SELECT id, state, ({interrupted}) FROM participants AS p")).all()
    for person, stored, count in people:
        state = json.loads(stored) | {"interrupted": count}
        changed = {"id": person, "state": json.dumps(state), "finished": bool(state.get("finished"))}
        connection.execute(text("UPDATE participants SET state = :state, finished = :finished WHERE id = :id"), changed)


def _group_records_of_one_id(connection: Connection) -> None:
    # A source that was renamed is still the same source if it kept its link.
    first_names: dict[tuple[str, str], str] = {}
    versions = table("versions", column("contents", JSON), column("created_at"))
    contents: Any
    for contents in connection.scalars(select(versions.c.contents).order_by(versions.c.created_at)):
        for source in contents["design"]["sources"]:
            name, link = ("name", source["name"]), ("link", source["link"])
            first_names[name] = first_names[link] = first_names.get(name) or first_names.get(link) or source["name"]
    groups: dict[tuple[str, str, str], str] = defaultdict(lambda: secrets.token_hex(8))
    with_id = text("SELECT id, kind, source, recruit_id FROM participants WHERE recruit_id IS NOT NULL")
    for person, kind, source, recruit_id in connection.execute(with_id).all():
        _set_group(connection, person, groups[kind, first_names.get(("name", source), source), recruit_id.lower()])


def _group_records_whose_id_was_erased(connection: Connection) -> None:
    """A group shows that a person had an id. Without one, someone who was paid could give another id for credit."""
    markers = connection.scalars(text("SELECT key FROM meta WHERE key LIKE 'erased-id-%'"))
    hashed_codes = {marker.split("-")[2] for marker in markers}
    for person, code in connection.execute(text("SELECT id, code FROM participants WHERE recruit_id IS NULL")).all():
        if hashlib.sha256(code.encode()).hexdigest()[:24] in hashed_codes:
            _set_group(connection, person, secrets.token_hex(8))


def _set_group(connection: Connection, person: int, label: str) -> None:
    update = text("UPDATE participants SET recruit_group = :label WHERE id = :id")
    connection.execute(update, {"id": person, "label": label})
