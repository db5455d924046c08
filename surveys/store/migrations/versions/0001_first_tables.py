"""The first tables."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Index, Integer, LargeBinary, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "meta",
        Column("key", Text, primary_key=True),
        Column("value", Text, nullable=False),
    )
    op.create_table(
        "versions",
        Column("id", Text, primary_key=True),
        Column("contents", JSON, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("used_at", Double, nullable=False),
    )
    op.create_table(
        "articles",
        Column("version", Text, primary_key=True),
        Column("id", Text, nullable=False),
        Column("title", Text, nullable=False),
        Column("sentences", JSON, nullable=False),
        Column("features", LargeBinary, nullable=False),
    )
    op.create_table(
        "consents",
        Column("id", Text, primary_key=True),
        Column("text", Text, nullable=False),
    )
    op.create_table(
        "participants",
        Column("id", Integer, primary_key=True),
        Column("pseudonym", Text, nullable=False, unique=True),
        Column("code", Text, nullable=False, unique=True),
        Column("kind", Text, nullable=False),
        Column("source", Text, nullable=False),
        Column("recruit_id", Text),
        Column("version", Text, ForeignKey("versions.id"), nullable=False),
        Column("consent", Text, ForeignKey("consents.id"), nullable=False),
        Column("consented_at", Double, nullable=False),
        Column("stage", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("step", Integer, nullable=False),
        Column("token", Text, nullable=False),
        Column("leaving", Text),
        Column("bounced", Text, nullable=False),
        Column("timed", Boolean, nullable=False),
        Column("asked_at", Double, nullable=False),
        Column("answered_at", Double, nullable=False),
        Index("participants_by_source", "kind", "source"),
    )
    op.create_table(
        "trials",
        Column("participant", Integer, ForeignKey("participants.id"), primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("version", Text, ForeignKey("versions.id"), nullable=False),
        Column("article", Text, nullable=False),
        Column("arm", Text, nullable=False),
        Column("seed", Integer, nullable=False),
        Column("status", Text, nullable=False),
        Column("ended_by", Text),
        Column("reached", Integer, nullable=False),
        Column("claim", Text, nullable=False),
        Column("after_debrief", Boolean, nullable=False),
        Column("started_at", Double, nullable=False),
        Column("finished_at", Double),
        Index("trials_by_claim", "claim"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "answers",
        Column("participant", Integer, ForeignKey("participants.id"), primary_key=True),
        Column("step", Integer, primary_key=True),
        Column("token", Text, nullable=False),
        Column("trial", Integer),
        Column("stage", Text, nullable=False),
        Column("item", Integer, nullable=False),
        Column("answer", Text, nullable=False),
        Column("label", Text, nullable=False),
        Column("answered_at", Double, nullable=False),
        Column("seconds", Double),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "counts",
        Column("kind", Text, primary_key=True),
        Column("article", Text, primary_key=True),
        Column("arm", Text, primary_key=True),
        Column("n", Integer, nullable=False),
    )
    op.create_table(
        "withdrawals",
        Column("kind", Text, primary_key=True),
        Column("arm", Text, primary_key=True),
        Column("stage", Text, primary_key=True),
        Column("n", Integer, nullable=False),
    )
