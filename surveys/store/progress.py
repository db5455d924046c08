"""How far a study has come. No answer's value is read here, so nobody can stop a study on a lucky day."""

from collections import Counter
from dataclasses import dataclass
from statistics import median

from sqlalchemy import Connection, func, select

from surveys.conversation.states import Stage, TrialStatus
from surveys.store import versions
from surveys.store.records import of_kind
from surveys.store.schema import answers, participants, trials, withdrawals
from surveys.study.design import PRACTICE_ARM
from surveys.study.version import Study

RECENT_PEOPLE = 200


@dataclass(frozen=True)
class Progress:
    study: Study | None
    stages: Counter[str]
    sources: Counter[str]
    # Trials by (article, arm, status), and those left idle by (arm, status).
    trials: Counter[tuple[str, str, str]]
    idle: Counter[tuple[str, str]]
    withdrawals: Counter[str]
    median_seconds: float | None  # a sentence, among the latest people to join
    others: int  # people of the other kind: pilots, or real

    def count(self, arm: str | None = None, status: TrialStatus | None = None) -> int:
        return sum(n for key, n in self.trials.items() if arm in (None, key[1]) and status in (None, key[2]))


def progress(connection: Connection, pilot: bool, now: float) -> Progress:
    version = versions.newest(connection, pilot)
    stored = versions.Versions()
    study = stored.get(connection, version) if version else None
    offered = study.design.sources if study else ()
    now_called = {name: source.name for source in offered for name in stored.names_of(connection, source)}
    people, scored = of_kind(participants, pilot), of_kind(trials, pilot) & (trials.c.arm != PRACTICE_ARM)

    stages, sources = Counter[str](), Counter[str]()
    place = participants.c.stage, participants.c.source
    for stage, source, n in connection.execute(select(*place, func.count()).where(people).group_by(*place)):
        stages[stage] += n
        sources[now_called.get(source, source)] += n

    cell = trials.c.article, trials.c.arm, trials.c.status
    begun = connection.execute(select(*cell, func.count()).where(scored).group_by(*cell)).all()
    away = participants.c.answered_at < now - 60 * (study.design.idle_minutes if study else 0)
    left = select(*cell[1:], func.count()).join(participants).where(scored, trials.c.finished_at.is_(None), away)
    idle = connection.execute(left.group_by(*cell[1:])).all()
    gone = (
        select(withdrawals.c.arm, func.sum(withdrawals.c.n))
        .where(of_kind(withdrawals, pilot))
        .group_by(withdrawals.c.arm)
    )

    recent = select(participants.c.id).where(people).order_by(participants.c.id.desc()).limit(RECENT_PEOPLE)
    timed = (
        answers.c.participant.in_(recent),
        answers.c.stage == Stage.READING.value,
        answers.c.seconds.is_not(None),
    )
    seconds = connection.scalars(select(answers.c.seconds).where(*timed)).all()
    return Progress(
        study,
        stages,
        sources,
        Counter({(article, arm, status): n for article, arm, status, n in begun}),
        Counter({(arm, status): n for arm, status, n in idle}),
        Counter({arm: int(n) for arm, n in connection.execute(gone)}),
        median(seconds) if seconds else None,
        connection.execute(select(func.count()).where(of_kind(participants, not pilot))).scalar_one(),
    )
