"""The periods of a study whose arms were changed while it ran.

Arms are assigned at random only among those that are in study.toml at the time. People who came at different times
may differ in any way, so two arms are compared only on the trials of the periods in which both ran.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from analysis.export.folder import Export
from surveys.study.design import PRACTICE_ARM, Design


@dataclass(frozen=True)
class Period:
    """The versions of the study that assigned the same arms in the same way.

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
    """The periods that have trials, oldest first. Without any trial, one for the current design.

    `assigned` has the arms' labels in `model`, and `names` maps each label to the arm's name.
    """
    versions = defaultdict[tuple[tuple[str, ...], str, int | None], list[str]](list)
    for version, design, labels in _labels_in_force(assigned, names, export):
        versions[labels, design.assignment, design.choose_from].append(version)
    if not versions:
        return [Period(tuple(names), export.design.assignment, export.design.choose_from, ())]
    return [Period(*settings, tuple(keys)) for settings, keys in versions.items()]


def from_abandoned_designs(trials: pd.DataFrame, export: Export) -> "pd.Series[bool]":
    """For each of these trials, whether it is a pilot of a design that ran an arm which has since been deleted.

    A pilot tries out the study that is going to run, so these are not analysed. Real trials always are. If nothing has
    been tried since the deletion, only the deleted arms' own trials are left out.
    """
    is_scored = trials["model"] != PRACTICE_ARM
    of_deleted_arm = is_scored & ~trials["model"].isin([arm.name for arm in export.design.arms]) & export.study.pilot
    of_same_version = trials["study_version"].isin(trials["study_version"][of_deleted_arm])
    return of_same_version if (is_scored & ~of_same_version).any() else of_deleted_arm


def _labels_in_force(
    assigned: pd.DataFrame, names: Mapping[str, str], export: Export
) -> Iterator[tuple[str, Design, tuple[str, ...]]]:
    """Each version that has trials, with its design and the labels of the arms that it could assign."""
    drawn = assigned.groupby("study_version")["model"].unique()
    designs = {version: design for version, design in export.study.versions.items() if version in drawn}

    def definition(design: Design, name: str) -> object:
        return design.arm(name), design.encoder, design.budget, design.labelling

    # A short-lived version may never have drawn one of its arms. The arm's definition then tells its label.
    known = [(definition(designs[key], names[label]), label) for key in designs for label in drawn[key]]
    for version, design in designs.items():
        labels = {names[label]: label for label in drawn[version]}
        for arm in design.arms:
            same = (label for defined, label in known if defined == definition(design, arm.name))
            labels.setdefault(arm.name, next(same, arm.name))
        yield version, design, tuple(sorted(labels.values(), key=[*names, *labels.values()].index))
