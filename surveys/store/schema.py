"""The tables as they are now. A change here needs a new revision in migrations/versions."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

meta = Table(
    "meta",
    metadata,
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
)
versions = Table(
    "versions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("contents", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("used_at", Double, nullable=False),
)
articles = Table(
    "articles",
    metadata,
    Column("version", Text, primary_key=True),
    Column("id", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("sentences", JSON, nullable=False),
    Column("features", LargeBinary, nullable=False),
)
consents = Table(
    "consents",
    metadata,
    Column("id", Text, primary_key=True),
    Column("text", Text, nullable=False),
)
participants = Table(
    "participants",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("pseudonym", Text, nullable=False, unique=True),
    Column("code", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("recruit_id", Text),
    Column("version", ForeignKey("versions.id"), nullable=False),
    Column("consent", ForeignKey("consents.id"), nullable=False),
    Column("consented_at", Double, nullable=False),
    Column("stage", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("step", Integer, nullable=False),
    Column("token", Text, nullable=False),
    Column("leaving", Text),
    Column("spent", Text, nullable=False),
    Column("timed", Boolean, nullable=False),
    Column("asked_at", Double, nullable=False),
    Column("answered_at", Double, nullable=False),
    Column("channel", Text, nullable=False),
    Column("terms", Text, nullable=False),
    Column("acted_at", Double, nullable=False),
    Index("participants_by_source", "kind", "source"),
)
trials = Table(
    "trials",
    metadata,
    Column("participant", ForeignKey("participants.id"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("version", ForeignKey("versions.id"), nullable=False),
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
# The key is the referee: whatever races to answer a step, one row stands.
answers = Table(
    "answers",
    metadata,
    Column("participant", ForeignKey("participants.id"), primary_key=True),
    Column("step", Integer, primary_key=True),
    Column("token", Text, nullable=False),
    Column("trial", Integer),
    Column("stage", Text, nullable=False),
    Column("item", Integer, nullable=False),
    Column("answer", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("answered_at", Double, nullable=False),
    Column("seconds", Double),
    Column("text", Text),
    Column("measured", Boolean, nullable=False),
    Column("waited", Double),
    sqlite_with_rowid=False,
)
counts = Table(
    "counts",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("article", Text, primary_key=True),
    Column("arm", Text, primary_key=True),
    Column("n", Integer, nullable=False),
)
withdrawals = Table(
    "withdrawals",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("arm", Text, primary_key=True),
    Column("stage", Text, primary_key=True),
    Column("n", Integer, nullable=False),
)
