"""A person's terms and channel; comments; whose clock timed an answer, and the wait before it."""

import json
from typing import Any

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Connection, Double, Text, column, false, select, table, text, update

revision = "0002"
down_revision = "0001"

# The export's new columns. A question that had one of these names gets a suffix.
NOW_RESERVED = {
    *("advantage", "percent_hidden", "reading_seconds", "quiz"),
    *("channel", "feedback", "n_hidden", "wait_seconds", "clock"),
}


def upgrade() -> None:
    op.add_column("participants", Column("channel", Text, nullable=False, server_default="telegram"))
    op.add_column("participants", Column("terms", Text, nullable=False, server_default=""))
    op.add_column("participants", Column("acted_at", Double, nullable=False, server_default="0"))
    op.alter_column("participants", "bounced", new_column_name="spent")
    op.execute("UPDATE participants SET terms = version, acted_at = answered_at")
    op.execute("UPDATE participants SET channel = 'rehearsal' WHERE kind = 'simulated'")
    op.add_column("answers", Column("text", Text))
    op.add_column("answers", Column("measured", Boolean, nullable=False, server_default=false()))
    op.add_column("answers", Column("waited", Double))
    _time_trials_under_way(op.get_bind())
    _rename_questions(op.get_bind())


def _time_trials_under_way(connection: Connection) -> None:
    times = text(
        "SELECT seconds FROM answers WHERE participant = :id AND trial = :trial AND stage = 'reading' "
        "AND answer != 'stop' ORDER BY step"
    )
    for person, stored in connection.execute(text("SELECT id, state FROM participants")).all():
        state = json.loads(stored)
        if trial := state["trial"]:
            trial["seconds"] = connection.scalars(times, {"id": person, "trial": trial["order"]}).all()
            changed = {"id": person, "state": json.dumps(state)}
            connection.execute(text("UPDATE participants SET state = :state WHERE id = :id"), changed)


def _rename_questions(connection: Connection) -> None:
    versions = table("versions", column("id", Text), column("contents", JSON))
    contents: Any
    for version, contents in connection.execute(select(versions)).all():
        design = contents["design"]
        for question in (*design["ratings"], *design["choices"]):
            if (name := question["name"]).lower() in NOW_RESERVED:
                question["name"] = f"{name}_question"
                if design["analysis"]["primary_measure"] == name:
                    design["analysis"]["primary_measure"] = question["name"]
                connection.execute(update(versions).where(versions.c.id == version).values(contents=contents))
