"""Tells the trials that the study's rules excluded from those that someone changed by editing trials.csv."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.export.folder import Export
from analysis.statistics.selection import is_excluded
from surveys.export import exclusion

# The export rounds `median_seconds` after the rules have seen it, so the true time may differ by this much.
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

    The rules are applied again, since a reason typed by hand can have the same words as a rule's. The export does
    not hold exactly what the rules saw, so they are applied twice: for the reasons that are possible, and for
    those that are certain.
    """
    rules = export.design.analysis
    people = participants.set_index("participant").loc[trials["participant"]]
    # The count of failed attention checks includes the practice article's, which the rule ignores.
    practised = any(design.practice_article for design in export.study.versions.values())

    def reasons(failed_checks: "pd.Series[int]", margin: float) -> list[set[str]]:
        facts = zip(
            trials["model"], people["comprehension"], failed_checks, trials["median_seconds"] + margin, strict=True
        )
        return [set(filter(None, exclusion.reasons(rules, *each).split("; "))) for each in facts]

    possible = reasons(people["attention_failed"], -_ROUNDING)
    certain = reasons(people["attention_failed"] * (not practised), _ROUNDING)
    written = [{part.strip() for part in cell.split(";")} for cell in trials["excluded"].fillna("").astype(str)]
    excluded = is_excluded(trials)
    by_rule = np.array([bool(rule & cell) for rule, cell in zip(possible, written, strict=True)], bool)
    breaks_a_rule = np.array([bool(rule) for rule in certain], bool)
    return Exclusions(
        by_rule=trials[excluded & by_rule],
        by_hand=trials[excluded & ~by_rule],
        restored=trials[~excluded & breaks_a_rule],
        deleted=max(0, int(participants["trials"].sum()) - len(trials)),
    )
