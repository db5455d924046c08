"""The periods of a study whose arms were changed while it ran.

Arms are assigned at random only among those that are in study.toml at the time. People who came at different times
may differ in any way, so two arms are compared only on the trials of the periods in which both ran.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby

import pandas as pd

from analysis.export.folder import Export
from surveys.export.variants import number_variants
from surveys.study.design import PRACTICE_ARM
from surveys.study.version import Study

# Stands for the current design among the versions, since no trial may have run under it yet.
_CURRENT = "current"


@dataclass(frozen=True)
class Period:
    """The versions of the study that assigned the same arms in the same way.

    They need not be consecutive: a design that is changed and then changed back continues its earlier period.

    arms: the arms' labels.
    assignment, choose_from: as in study.toml.
    """

    arms: tuple[str, ...]
    assignment: str
    choose_from: int | None
    versions: tuple[str, ...]

    def trials_of(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Those of the trials that began in this period."""
        return trials[trials["study_version"].isin(self.versions)]


def find_periods(assigned: pd.DataFrame, names: Mapping[str, str], export: Export) -> list[Period]:
    """The periods that have trials, in order of first use. Without any trial, one for the current design.

    `assigned` has the arms' labels in `model`, and `names` maps each label to the arm's name.
    """
    versions = defaultdict[tuple[tuple[str, ...], str, int | None], list[str]](list)
    for version, by_name in _labels_in_force(assigned, names, export).items():
        if design := export.study.versions.get(version):
            labels = tuple(sorted(by_name.values(), key=[*names, *by_name.values()].index))
            versions[labels, design.assignment, design.choose_from].append(version)
    if not versions:
        return [Period(tuple(names), export.design.assignment, export.design.choose_from, ())]
    return [Period(*settings, tuple(keys)) for settings, keys in versions.items()]


def current_labels(assigned: pd.DataFrame, names: Mapping[str, str], export: Export) -> dict[str, str]:
    """For each arm's name, the label of the definition that study.toml has now or, failing that, of its latest."""
    latest = {name: label for label, name in names.items()}
    in_force = _labels_in_force(assigned, names, export)[_CURRENT]
    return latest | {name: label for name, label in in_force.items() if label in names}


def timeline(periods: list[Period], assigned: pd.DataFrame) -> list[tuple[int, int]]:
    """Each unbroken run of trials in one period, in order of time: the period's number from 1, and the run's trials.

    Simulated trials are left out, since a rehearsal's clock runs ahead of the real one.
    """
    numbers = {version: number for number, period in enumerate(periods, 1) for version in period.versions}
    trials = assigned[assigned["simulated"] != 1]
    times = pd.to_datetime(trials["started_at"], format="ISO8601", errors="coerce", utc=True)
    if times.isna().any():  # A spreadsheet has rewritten the times.
        return []
    in_order = (number for _, number in sorted(zip(times, trials["study_version"].map(numbers), strict=True)))
    return [(number, len(list(run))) for number, run in groupby(in_order)]


def from_abandoned_designs(trials: pd.DataFrame, export: Export) -> "pd.Series[bool]":
    """For each of these trials, whether it is a pilot of a design that ran an arm which has since been deleted.

    A pilot tries out the study that is going to run, so these are not analysed. Real trials always are. If nothing has
    been tried since the deletion, only the deleted arms' own trials are left out.
    """
    is_scored = trials["model"] != PRACTICE_ARM
    of_deleted_arm = is_scored & ~trials["model"].isin([arm.name for arm in export.design.arms]) & export.study.pilot
    of_same_version = trials["study_version"].isin(trials["study_version"][of_deleted_arm])
    return of_same_version if (is_scored & ~of_same_version).any() else of_deleted_arm


def _labels_in_force(assigned: pd.DataFrame, names: Mapping[str, str], export: Export) -> dict[str, dict[str, str]]:
    """For each version that has trials, and for _CURRENT: the label of each arm that it could assign, by name."""
    drawn = assigned.groupby("study_version")["model"].unique()
    designs = {version: design for version, design in export.study.versions.items() if version in drawn}
    designs[_CURRENT] = export.design
    # A version may never have drawn one of its arms. That arm then has the label of the nearest version that defined
    # it alike. An export does not hold the models' code, so the versions are compared without it.
    variants = number_variants(Study(version, design, {}, {}) for version, design in designs.items())
    labels = {version: {names[label]: label for label in drawn.get(version, ())} for version in designs}
    order = list(designs)
    for place, version in enumerate(order):
        for name in (arm.name for arm in designs[version].arms):
            alike = (
                labels[other][name]
                for other in (*order[place::-1], *order[place:])
                if labels[other].get(name) in names and variants[other, "arm", name] == variants[version, "arm", name]
            )
            labels[version][name] = next(alike, name)
    return labels
