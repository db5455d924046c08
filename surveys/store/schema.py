"""The tables in their current format. A change here needs a new revision in migrations/versions.

Times are seconds since 1970. A column named `kind` holds a `Cohort`: real, pilot or simulated.
"""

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
    func,
)

metadata = MetaData()

# Named values: the salt and the fingerprint of HARE_SECRET, the version last served and each cohort's arms, the
# counters and markers of erasures, and which bot the database belongs to.
meta = Table(
    "meta",
    metadata,
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

# Every version of the study that was served or rehearsed.
versions = Table(
    "versions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("contents", JSON, nullable=False),  # the design, the plug-ins, and the version of each article
    Column("created_at", Double, nullable=False),
    Column("used_at", Double, nullable=False),  # when it was last registered for use
)

# Every version of every article. Versions of the study share these rows.
articles = Table(
    "articles",
    metadata,
    Column("version", Text, primary_key=True),  # a hash of the article, not a version of the study
    Column("id", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("sentences", JSON, nullable=False),
    Column("features", LargeBinary, nullable=False),  # what was computed from the sentences, such as embeddings
)

# Each distinct consent text that somebody agreed to.
consents = Table(
    "consents",
    metadata,
    Column("id", Text, primary_key=True),
    Column("text", Text, nullable=False),
)

# One row for each person who has consented, with their place in the conversation. people.py makes a `Person` of it.
participants = Table(
    "participants",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("pseudonym", Text, nullable=False, unique=True),  # a keyed hash of who they are in their channel
    Column("code", Text, nullable=False, unique=True),  # the participant code, shown to them and in exports
    Column("kind", Text, nullable=False),
    Column("source", Text, nullable=False),  # the name of the recruiting source whose link they opened
    Column("recruit_id", Text),  # their id at that source, such as a Prolific id
    Column("version", ForeignKey("versions.id"), nullable=False),  # the one that they consented under
    Column("consent", ForeignKey("consents.id"), nullable=False),
    Column("consented_at", Double, nullable=False),
    Column("stage", Text, nullable=False),  # a copy of the stage in `state`, for counting
    Column("state", Text, nullable=False),  # their `State`, as JSON
    Column("step", Integer, nullable=False),  # the number of their open question
    Column("token", Text, nullable=False),  # random; an answer must name it to answer the open question
    Column("leaving", Text),  # the token of the question that confirms withdrawal, while that is open
    Column("spent", Text, nullable=False),  # the ids of their latest events, space-separated, to ignore repeats
    Column("timed", Boolean, nullable=False),  # whether the open question's time can be measured from asked_at
    Column("asked_at", Double, nullable=False),  # when the open question was asked
    Column("answered_at", Double, nullable=False),  # when they last answered, which decides if they are idle
    Column("channel", Text, nullable=False),  # a `ChannelKind`
    Column("terms", Text, nullable=False),  # the version whose quota and completion code they were promised
    Column("acted_at", Double, nullable=False),  # when they last acted, for ignoring double taps
    Column("finished", Boolean, nullable=False),  # a copy of `finished` in `state`, for counting
    # A random label that all records of one recruiting id share. It outlasts the erasure of the id itself.
    Column("recruit_group", Text),
    Column("id_typed", Boolean, nullable=False),  # whether they typed their recruiting id, and so may have mistyped it
    Column("session", Text),  # a keyed hash of Prolific's SESSION_ID, which opens their place in another browser
    Index("participants_by_source", "kind", "source"),
    Index("participants_by_recruit_group", "recruit_group"),
)
Index("participants_by_recruit_id", func.lower(participants.c.recruit_id))

# One row for each article that a person began.
trials = Table(
    "trials",
    metadata,
    Column("participant", ForeignKey("participants.id"), primary_key=True),
    Column("number", Integer, primary_key=True),  # its order among this person's trials
    Column("kind", Text, nullable=False),
    Column("version", ForeignKey("versions.id"), nullable=False),
    Column("article", Text, nullable=False),
    Column("arm", Text, nullable=False),
    Column("seed", Integer, nullable=False),  # given to the model
    Column("status", Text, nullable=False),  # a `TrialStatus`
    Column("ended_by", Text),  # what ended the reading; NULL until it ends
    Column("reached", Integer, nullable=False),  # the reader has passed every sentence before this position
    Column("claim", Text, nullable=False),  # whether it is in the counts: see assignment_counts.py
    Column("after_debrief", Boolean, nullable=False),  # whether they had seen the debrief when it began
    Column("started_at", Double, nullable=False),
    Column("finished_at", Double),
    Column("offered", Text),  # under choose_from, the ids of the articles that they chose among, joined by ";"
    Index("trials_by_claim", "claim"),
    sqlite_with_rowid=False,
)

# One row for each answered question. The primary key makes a second answer to the same step impossible.
answers = Table(
    "answers",
    metadata,
    Column("participant", ForeignKey("participants.id"), primary_key=True),
    Column("step", Integer, primary_key=True),  # participants.step when the question was open
    Column("token", Text, nullable=False),  # participants.token when the question was open
    Column("trial", Integer),  # trials.number; NULL for a question outside any trial
    Column("stage", Text, nullable=False),  # the `Stage` in which it was asked
    Column("item", Integer, nullable=False),  # the sentence's position, or the question's index in its stage
    Column("answer", Text, nullable=False),  # the chosen option's value, such as accept
    Column("label", Text, nullable=False),  # that option's words, as the person saw them
    Column("answered_at", Double, nullable=False),
    Column("seconds", Double),  # how long they took; NULL if that is not known
    Column("text", Text),  # what they typed, for a comment
    Column("measured", Boolean, nullable=False),  # whether the channel measured `seconds`, and not the server
    Column("waited", Double),  # seconds spent waiting for the model before the question; NULL if unknown
    sqlite_with_rowid=False,
)

# The number of trials that assignment takes each article and arm to have had: see assignment_counts.py.
counts = Table(
    "counts",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("article", Text, primary_key=True),
    Column("arm", Text, primary_key=True),
    Column("n", Integer, nullable=False),
)

# How many people were erased, by where they were at the time.
withdrawals = Table(
    "withdrawals",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("arm", Text, primary_key=True),  # empty if they were not in a trial
    Column("stage", Text, primary_key=True),  # their trial's status or, outside a trial, their stage
    Column("n", Integer, nullable=False),
)
