"""Tells the trials that the study's rules excluded from those that someone changed by editing trials.csv."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.export.folder import Export
from analysis.statistics.selection import is_excluded
from surveys.export import exclusion
from surveys.study.design import PRACTICE_ARM

# The export rounds the median times after the rules have seen them, so a true time may differ by this much.
_ROUNDING = 0.0005


@dataclass(frozen=True)
class Exclusions:
    """The trials that were excluded, and the other edits by hand.

    restored: trials that count although a rule excludes them, because their `excluded` cell was cleared.
    deleted: how many rows were removed from trials.csv.
    """

    by_rule: pd.DataFrame
    by_hand: pd.DataFrame
    restored: pd.DataFrame
    deleted: int


def find_exclusions(trials: pd.DataFrame, participants: pd.DataFrame, export: Export) -> Exclusions:
    """Sorts the trials by who excluded them.

    The rules are applied again, since a reason typed by hand can have the same words as a rule's. The export's times
    are rounded, so they are applied twice: for the reasons that are possible, and for those that are certain.
    """
    people = participants.set_index("participant").loc[trials["participant"]]
    in_practice = _failed_in_practice(export)
    failed_checks = people["attention_failed"] - [in_practice[code] for code in people.index]

    def reasons(margin: float) -> list[set[str]]:
        facts = zip(
            trials["model"],
            people["comprehension"],
            failed_checks,
            trials["median_seconds"] + margin,
            trials["median_labelling_seconds"] + margin,
            people["one_button"],
            people["repeat"],
            strict=True,
        )
        return [set(filter(None, exclusion.reasons(export.design.analysis, *each).split("; "))) for each in facts]

    possible, certain = reasons(-_ROUNDING), reasons(_ROUNDING)
    written = [{part.strip() for part in cell.split(";")} for cell in trials["excluded"].fillna("").astype(str)]
    excluded = is_excluded(trials)
    by_rule = np.array([bool(rule & cell) for rule, cell in zip(possible, written, strict=True)], bool)
    breaks_a_rule = np.array([bool(rule) for rule in certain], bool)
    scored = export.trials[export.trials["model"] != PRACTICE_ARM]
    still_listed = scored[scored["participant"].isin(participants["participant"])]
    return Exclusions(
        by_rule=trials[excluded & by_rule],
        by_hand=trials[excluded & ~by_rule],
        restored=trials[~excluded & breaks_a_rule],
        deleted=max(0, int(participants["trials"].sum()) - len(still_listed)),
    )


def _failed_in_practice(export: Export) -> Counter[str]:
    """By participant, the attention checks failed on the practice article. The rule ignores those."""
    failed = Counter[str]()
    for trial in export.trials[export.trials["model"] == PRACTICE_ARM].to_dict("records"):
        for rating in export.study.versions[trial["study_version"]].ratings:
            if rating.is_check and rating.is_per_trial and pd.notna(answer := trial[rating.name]):
                failed[trial["participant"]] += answer != rating.expect
    return failed
