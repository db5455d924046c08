"""The counts that `hare status` shows.

What people answered is never read here, so an experimenter cannot be tempted to stop when the results look good.
"""

from collections import Counter
from dataclasses import dataclass
from statistics import median

from sqlalchemy import ColumnElement, Connection, case, func, select

from surveys.conversation.states import Stage, TrialStatus
from surveys.store import recruits, versions
from surveys.store.records import in_cohort, repeats
from surveys.store.schema import answers, participants, trials, withdrawals
from surveys.study.design import PRACTICE_ARM
from surveys.study.version import Study

RECENT_PEOPLE = 200
# Shown in place of the last stage for someone who pressed Finish before they had done all that was asked.
LEFT_EARLY = "left early"


@dataclass(frozen=True)
class Progress:
    """How far a study has come, among either the real volunteers or the pilots.

    A recruiting id is one person, as in recruitment.csv: only its counted record and that record's trials are here.
    """

    study: Study | None  # the newest version
    stages: Counter[str]  # people, by their stage, which is "finished" once they have done all that was asked
    sources: Counter[str]  # people, by the present name of their recruiting source
    places: dict[str, int]  # those taken under each present source's cap, which only real volunteers take
    trials: Counter[tuple[str, str, str]]  # by (article, arm, status), without the practice article
    idle: Counter[tuple[str, str]]  # unfinished trials whose reader is idle, by (arm, status)
    withdrawals: Counter[str]  # by arm
    median_seconds: float | None  # to answer a sentence, among the last RECENT_PEOPLE to join
    repeats: int  # the further records of ids that started more than once
    others: int  # the people left out: pilots if this counts real volunteers, and the reverse

    def count(self, arm: str | None = None, status: TrialStatus | None = None) -> int:
        """The number of trials with this arm and status. None matches any."""
        return sum(n for key, n in self.trials.items() if arm in (None, key[1]) and status in (None, key[2]))


def progress(connection: Connection, pilot: bool, now: float) -> Progress:
    version = versions.newest(connection, pilot)
    stored = versions.Versions()
    study = stored.get(connection, version) if version else None
    present_sources = study.design.sources if study else ()
    names_of = {source.name: stored.names_of(connection, source) for source in present_sources}
    present_name = {name: present for present, names in names_of.items() for name in names}
    people = in_cohort(participants, pilot) & participants.c.id.not_in(repeats(pilot))

    stages, sources = Counter[str](), Counter[str]()
    each_person = select(_stage_shown().label("stage"), participants.c.source).where(people).subquery()
    columns = each_person.c.stage, each_person.c.source
    for stage, source, n in connection.execute(select(*columns, func.count()).group_by(*columns)):
        stages[stage] += n
        sources[present_name.get(source, source)] += n

    scored = in_cohort(trials, pilot) & (trials.c.arm != PRACTICE_ARM) & trials.c.participant.not_in(repeats(pilot))
    cell = trials.c.article, trials.c.arm, trials.c.status
    begun = select(*cell, func.count()).where(scored).group_by(*cell)

    idle_before = now - 60 * (study.design.idle_minutes if study else 0)
    abandoned = trials.c.finished_at.is_(None) & (participants.c.answered_at < idle_before)
    idle = select(*cell[1:], func.count()).join(participants).where(scored, abandoned).group_by(*cell[1:])

    withdrawn = select(withdrawals.c.arm, func.sum(withdrawals.c.n)).where(in_cohort(withdrawals, pilot))

    recent = select(participants.c.id).where(people).order_by(participants.c.id.desc()).limit(RECENT_PEOPLE)
    timed_sentence = (answers.c.stage == Stage.READING.value) & answers.c.seconds.is_not(None)
    times = select(answers.c.seconds).where(answers.c.participant.in_(recent), timed_sentence)
    seconds = connection.scalars(times).all()

    return Progress(
        study=study,
        stages=stages,
        sources=sources,
        places={name: recruits.places_taken(connection, names, idle_before) for name, names in names_of.items()},
        trials=Counter({(article, arm, status): n for article, arm, status, n in connection.execute(begun)}),
        idle=Counter({(arm, status): n for arm, status, n in connection.execute(idle)}),
        withdrawals=Counter({arm: int(n) for arm, n in connection.execute(withdrawn.group_by(withdrawals.c.arm))}),
        median_seconds=median(seconds) if seconds else None,
        repeats=connection.execute(select(func.count()).select_from(repeats(pilot).subquery())).scalar_one(),
        others=connection.execute(select(func.count()).where(in_cohort(participants, not pilot))).scalar_one(),
    )


def _stage_shown() -> ColumnElement[str]:
    """A participant's stage for `Progress.stages`. They have finished if any record of their recruiting id has."""
    others = participants.alias()
    finished_ids = select(others.c.recruit_group).where(others.c.finished)
    return case(
        (participants.c.finished | participants.c.recruit_group.in_(finished_ids), Stage.FINISHED.value),
        (participants.c.stage == Stage.FINISHED.value, LEFT_EARLY),
        else_=participants.c.stage,
    )
