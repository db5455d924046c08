"""The counts that assignment balances, kept in step with the trials so that nothing has to be recounted."""

from collections.abc import Sequence
from enum import StrEnum

from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, insert, select, update

from surveys.store import meta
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


def level(connection: Connection, kind: str, arms: Sequence[str], articles: Sequence[str]) -> None:
    """Count an arm that was added, renamed or brought back as if it had had the others' share all along.

    Otherwise it would take every trial until it had caught up, and be confounded with those days and people.
    """
    known = {(article, arm): n for article, arm, n in connection.execute(_COUNTS, {"of": kind})}
    before = (meta.get(connection, f"{kind} arms") or "").split() or {arm for _, arm in known}
    meta.put(connection, f"{kind} arms", " ".join(arms))
    staying = [arm for arm in arms if arm in before]
    for arm in (arm for arm in arms if known and arm not in before):
        connection.execute(delete(counts).where(counts.c.kind == kind, counts.c.arm == arm))
        share = 0.0
        for article in articles if staying else ():
            # Rounded as a running sum, so that small shares add up.
            given, share = round(share), share + sum(known.get((article, each), 0) for each in staying) / len(staying)
            add(connection, counts, round(share) - given, kind=kind, article=article, arm=arm)


def move(connection: Connection, which: ColumnElement[bool], claim: Claim, change: int) -> None:
    """Give some trials another claim, and change the counts by `change` for each."""
    moved = (
        update(trials).where(which).values(claim=claim.value).returning(trials.c.kind, trials.c.article, trials.c.arm)
    )
    for kind, article, arm in connection.execute(moved).all():
        add(connection, counts, change, kind=kind, article=article, arm=arm)
