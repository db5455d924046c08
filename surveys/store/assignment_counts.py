"""How many trials each article has had in each arm. Assignment reads these counts to keep a study balanced.

Counting the trials table for every assignment would get slower as a study grows. So the counts table holds a running
total for each cohort (its column `kind`), article and arm, which changes in the same transaction as the trials do.

A trial is counted from the moment that it begins, so that people who start together get different articles and arms.
If its reader goes idle, it is taken out again, so that an abandoned trial does not use up a place. Each trial's `claim`
column says whether it is in the counts now:

    OPEN -> KEPT    the trial ended
    OPEN -> IDLE    at someone's assignment, its reader had given no answer for the study's idle_minutes
    IDLE -> OPEN    its reader came back

The table also counts each arm's first trials, under the article FIRST_TRIALS (see study/assignment.py).

Erasing a person takes their trials out of the counts. The counts can also include trials that never took place: see
`level_new_arms`.
"""

from collections.abc import Sequence
from enum import StrEnum
from functools import cache

from sqlalchemy import ColumnElement, Connection, Table, Update, bindparam, delete, insert, select, update

from surveys.store import meta
from surveys.store.schema import counts, participants, trials
from surveys.study.assignment import FIRST_TRIALS, keys_of_trial


class Claim(StrEnum):
    """Whether a trial is included in the counts."""

    OPEN = "open"  # counted while its reader is active
    KEPT = "kept"  # counted for good
    IDLE = "idle"  # not counted until its reader comes back
    NONE = "none"  # never counted: a trial of the practice article


_COUNTS = select(counts.c.article, counts.c.arm, counts.c.n).where(counts.c.kind == bindparam("cohort"))
_LAST_ANSWER = select(participants.c.answered_at).where(participants.c.id == trials.c.participant).scalar_subquery()
# A subquery, not a join: the planner then has to start from the few open trials, however many people there are.
_MARK_IDLE = (
    update(trials)
    .where(
        trials.c.claim == Claim.OPEN.value,
        trials.c.kind == bindparam("cohort"),
        bindparam("idle_before") > _LAST_ANSWER,
    )
    .values(claim=Claim.IDLE.value)
    .returning(trials.c.article, trials.c.arm, trials.c.number)
)


def add(connection: Connection, table: Table, change: int, **key: str) -> None:
    """Add `change` to the `n` of the row with this key, in the counts or the withdrawals table."""
    # No other writer can insert the row between these two statements, because of the write lock.
    values = {f"key_{name}": value for name, value in key.items()}
    if not connection.execute(_add_to_row(table), {**values, "change": change}).rowcount:
        connection.execute(insert(table), {**key, "n": change})


@cache
def _add_to_row(table: Table) -> Update:
    """The statement for `add`. Building it costs more than running it."""
    row = (column == bindparam(f"key_{column.name}") for column in table.primary_key)
    return update(table).where(*row).values(n=table.c.n + bindparam("change"))


def count_trial(connection: Connection, cohort: str, article: str, arm: str, number: int, change: int) -> None:
    """Add `change` to the counts for a person's trial with this number."""
    for key in keys_of_trial(article, number):
        add(connection, counts, change, kind=cohort, article=key, arm=arm)


def release_idle(connection: Connection, cohort: str, idle_before: float) -> None:
    """Take the open trials of readers who were last heard before `idle_before` out of the counts."""
    for article, arm, number in connection.execute(_MARK_IDLE, {"cohort": cohort, "idle_before": idle_before}).all():
        count_trial(connection, cohort, article, arm, number, -1)


def set_claim(connection: Connection, which: ColumnElement[bool], claim: Claim, change: int) -> None:
    """Set the claim of the trials that match `which`, and add `change` to the count of each."""
    statement = update(trials).where(which).values(claim=claim.value)
    for row in connection.execute(statement.returning(*trials.c["kind", "article", "arm", "number"])).all():
        count_trial(connection, row.kind, row.article, row.arm, row.number, change)


def level_new_arms(connection: Connection, cohort: str, arms: Sequence[str], articles: Sequence[str]) -> None:
    """Start an arm that was added, renamed or brought back at the mean counts of the arms that stay.

    Otherwise it would take every trial until it had caught up, and be confounded with those days and people.
    """
    known = read(connection, cohort)
    previous_arms = (meta.get(connection, f"{cohort} arms") or "").split() or {arm for _, arm in known}
    meta.put(connection, f"{cohort} arms", " ".join(arms))
    if not known:
        return
    staying = [arm for arm in arms if arm in previous_arms]
    for arm in (arm for arm in arms if arm not in previous_arms):
        connection.execute(delete(counts).where(counts.c.kind == cohort, counts.c.arm == arm))
        # The running total is rounded, and not each article's mean, so that means below a half still add up.
        total = 0.0
        for article in (*articles, FIRST_TRIALS) if staying else ():
            mean = sum(known.get((article, other), 0) for other in staying) / len(staying)
            add(connection, counts, round(total + mean) - round(total), kind=cohort, article=article, arm=arm)
            total += mean


def read(connection: Connection, cohort: str) -> dict[tuple[str, str], int]:
    """The counts by (article, arm)."""
    return {(article, arm): n for article, arm, n in connection.execute(_COUNTS, {"cohort": cohort})}
