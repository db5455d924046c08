"""Which arms are compared, and their differences.

Each difference comes from the trials in which the two arms were assigned side by side: see periods.py. The report
and `hare plan` both take the choice of comparisons from here, so that a plan is for the tests that will be made.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from analysis.statistics.estimates import FROM_THE_TOP, Basis, Means, estimate_means
from analysis.statistics.periods import Period
from surveys.study.design import Arm
from surveys.study.measures import Measure

# The `method` of a comparison that cannot be made.
NEVER_TOGETHER = "never ran together"

Pair = tuple[str, str]  # an arm, and the arm that it is compared with
Periods = tuple[Period, ...]


def baseline_for(measure: Measure, arms: Mapping[str, Arm], baseline: str, was_named: bool) -> str:
    """The label of the arm that the others are compared with on this measure, or FROM_THE_TOP for a test against 0.

    A measure that is 0 for the control is tested against 0, unless the experimenter named the baseline (`was_named`)
    and there is another arm to compare with it. `arms` is by label.
    """
    has_others = any(arm.name != arms[baseline].name and not arm.sham for arm in arms.values())
    against_zero = measure.zero_for_control and arms[baseline].model != "control" and not (was_named and has_others)
    return FROM_THE_TOP if against_zero else baseline


def compared_arms(measure: Measure, arms: Mapping[str, Arm], baseline: str) -> list[str]:
    """The labels of the arms that are tested against this baseline, and so count in the correction for many tests.

    A sham arm is a control for its twin, and no candidate. It is therefore tested neither against the baseline nor
    against 0, which is what comparing a control with it would amount to on a measure that is 0 for the control.
    """
    skips_controls = measure.zero_for_control and baseline in arms and arms[baseline].sham
    return [
        label
        for label, arm in arms.items()
        if label != baseline and not arm.sham and not (skips_controls and arm.model == "control")
    ]


class Comparisons:
    """Estimates the arms' means from the trials of any periods, and makes each fit only once.

    controls: the labels of the arms that hide nothing.
    level: that of the intervals, such as 0.9.
    """

    def __init__(
        self, trials: pd.DataFrame, periods: Sequence[Period], controls: Collection[str], level: float
    ) -> None:
        self._trials, self._periods, self._controls, self._level = trials, tuple(periods), controls, level
        self._means: dict[tuple[Measure, Periods], Means] = {}

    def means(self, measure: Measure, periods: Periods | None = None) -> Means:
        """The estimates from these periods' trials. Without any period, they are from all the trials."""
        periods = periods or self._periods
        if (measure, periods) not in self._means:
            versions = [version for period in periods for version in period.versions]
            trials = self._trials[self._trials["study_version"].isin(versions)]
            self._means[measure, periods] = estimate_means(trials, measure, unfiltered=self._controls)
        return self._means[measure, periods]

    def ran_together(self, *arms: str) -> Periods:
        """The periods in which all of these arms could be assigned."""
        return tuple(period for period in self._periods if set(arms) <= set(period.arms))

    def compare(self, measure: Measure, pairs: Sequence[Pair]) -> pd.DataFrame:
        """A row for each pair, as from `Means.compare`, with Bonferroni's correction for all of them."""
        if not pairs:  # an empty table with the usual columns
            return self.means(measure).compare(FROM_THE_TOP, self._level, arms=[])
        # Pairs with the same periods and the same baseline are estimated from one fit.
        groups = defaultdict[tuple[Periods, str], list[str]](list)
        for arm, base in pairs:
            groups[self._periods_for(measure, arm, base), base].append(arm)

        def table(tests: int | None) -> pd.DataFrame:
            parts = [self._rows(measure, periods, base, arms, tests) for (periods, base), arms in groups.items()]
            return pd.concat(parts, ignore_index=True)

        rows = table(None)
        if len(groups) == 1:
            return rows
        # Each group was corrected for its own tests only.
        rows = table(max(1, rows["p"].count()))
        return rows.set_index(["model", "baseline"]).loc[list(pairs)].reset_index()

    def _periods_for(self, measure: Measure, arm: str, base: str) -> Periods:
        """The periods whose trials compare these two arms. There are none if they never ran together."""
        means = self.means(measure)
        # A value that is known by definition is the same in every period, and an arm without trials is in none.
        if {means.basis(arm), means.basis(base)} & {Basis.DEFINED, Basis.NO_TRIALS}:
            return self._periods
        return self.ran_together(arm, base)

    def _rows(self, measure: Measure, periods: Periods, base: str, arms: list[str], tests: int | None) -> pd.DataFrame:
        """Each arm minus `base`, corrected for `tests` tests. Without a period in common, the rows have no numbers."""
        rows = self.means(measure, periods).compare(base, self._level, arms=arms, tests=tests)
        if not periods:
            rows[rows.select_dtypes("number").columns] = float("nan")
            rows["method"] = NEVER_TOGETHER
        return rows
