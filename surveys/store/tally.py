"""The counts that assignment balances, kept in step with the trials so that nothing has to be recounted."""

from enum import StrEnum

from sqlalchemy import ColumnElement, Connection, Table, bindparam, insert, select, update

from surveys.store.schema import counts, participants, trials


class Claim(StrEnum):
    """A trial's part in the counts."""

    OPEN = "open"  # counted while its reader is active
    KEPT = "kept"  # counted for good
    IDLE = "idle"  # not counted until its reader comes back
    NONE = "none"  # the practice article


_COUNTS = select(counts.c.article, counts.c.arm, counts.c.n).where(counts.c.kind == bindparam("of"))
_LAST_ANSWER = select(participants.c.answered_at).where(participants.c.id == trials.c.participant).scalar_subquery()
# A subquery, not a join: the planner then has to start from the few open trials, however many people there are.
_RELEASE = (
    update(trials)
    .where(
        trials.c.claim == Claim.OPEN.value,
        trials.c.kind == bindparam("of"),
        bindparam("before") > _LAST_ANSWER,
    )
    .values(claim=Claim.IDLE.value)
    .returning(trials.c.article, trials.c.arm)
)


def add(connection: Connection, table: Table, change: int, **key: str) -> None:
    """Move the `n` of one row. The write lock makes update-else-insert safe."""
    row = (table.c[name] == value for name, value in key.items())
    if not connection.execute(update(table).where(*row).values(n=table.c.n + change)).rowcount:
        connection.execute(insert(table), {**key, "n": change})


def current(connection: Connection, kind: str, idle_before: float) -> dict[tuple[str, str], int]:
    for article, arm in connection.execute(_RELEASE, {"of": kind, "before": idle_before}).all():
        add(connection, counts, -1, kind=kind, article=article, arm=arm)
    return {(article, arm): n for article, arm, n in connection.execute(_COUNTS, {"of": kind})}


def move(connection: Connection, which: ColumnElement[bool], claim: Claim, change: int) -> None:
    """Give some trials another claim, and change the counts by `change` for each."""
    moved = (
        update(trials).where(which).values(claim=claim.value).returning(trials.c.kind, trials.c.article, trials.c.arm)
    )
    for kind, article, arm in connection.execute(moved).all():
        add(connection, counts, change, kind=kind, article=article, arm=arm)
