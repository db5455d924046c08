"""Who left a trial out: the study's rules, or someone who edited trials.csv."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.statistics.results import Results
from analysis.statistics.selection import is_excluded
from surveys.export import exclusion

# The export rounds a time after the rules have seen it.
_ROUNDING = 0.0005


@dataclass(frozen=True)
class Exclusions:
    """`restored` trials count although a rule excludes them, and `deleted` ones have lost their row."""

    by_rule: pd.DataFrame
    by_hand: pd.DataFrame
    restored: pd.DataFrame
    deleted: int


def exclusions(results: Results) -> Exclusions:
    """The rules are applied again, since a reason typed by hand can have the very words of a rule."""
    trials, rules = results.assigned, results.export.design.analysis
    people = results.people.set_index("participant").loc[trials["participant"]]
    # The count of failed attention checks takes in the practice article's, which the rule does not.
    practised = any(design.practice_article for design in results.export.study.versions.values())

    def reasons(lapses: "pd.Series[int]", margin: float) -> list[set[str]]:
        facts = zip(trials["model"], people["comprehension"], lapses, trials["median_seconds"] + margin, strict=True)
        return [set(filter(None, exclusion.reasons(rules, *each).split("; "))) for each in facts]

    possible = reasons(people["attention_failed"], -_ROUNDING)
    certain = reasons(people["attention_failed"] * (not practised), _ROUNDING)
    written = [{part.strip() for part in cell.split(";")} for cell in trials["excluded"].fillna("").astype(str)]
    excluded = is_excluded(trials)
    by_rule = np.array([bool(may & said) for may, said in zip(possible, written, strict=True)], bool)
    return Exclusions(
        by_rule=trials[excluded & by_rule],
        by_hand=trials[excluded & ~by_rule],
        restored=trials[~excluded & np.array(list(map(bool, certain)), bool)],
        deleted=max(0, int(results.people["trials"].sum()) - len(trials)),
    )
