"""An export with the analyst's choices made: the arms, the measures and their estimates."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import permutations

import pandas as pd

from analysis.export.folder import Export
from analysis.statistics.comparisons import Comparisons, Pair, baseline_for, compared_arms
from analysis.statistics.estimates import FROM_THE_TOP, Means
from analysis.statistics.exclusions import Exclusions, find_exclusions
from analysis.statistics.periods import current_labels, find_periods, from_abandoned_designs
from analysis.statistics.personalisation import with_personal_gain
from analysis.statistics.selection import Defaults, counted, find_arm, split_arms_by_variant, split_by_wording
from hare_core.errors import InputError, suggestion
from surveys.study.design import PRACTICE_ARM, Arm, Design
from surveys.study.measures import MEASURES, PAPER_MEASURES, PERSONAL_GAIN, STANDARD, Measure
from surveys.study.questions import PAPER_RATINGS, Rating


class Results:
    """What the figures, tables and prose are made from.

    pool: average over an arm or a question that was changed under the same name.
    baseline: the arm that the others are compared with, in place of study.toml's.
    channel: only the people who took part in this way, "telegram" or "browser".

    An arm's label is its name in study.toml, with a suffix such as "(v2)" if it was redefined in mid-study. `arms`
    lists the labels, `names` maps each label to its name, and `current_labels` maps each name to the label of its
    present definition. `controls` are the labels of the arms that hide nothing, `shams` of those whose model is told
    coin flips, and `models` of the rest: the candidates.

    `assigned` has every trial but the practice article's, and `trials` has those that are not excluded. In both,
    `model` holds the labels, and there is a column for each of `measures`. A pilot's trials of a design that was
    given up are in neither, but in `abandoned`.
    """

    def __init__(
        self, export: Export, *, pool: bool = False, baseline: str | None = None, channel: str | None = None
    ) -> None:
        self.export, self.pool, self.channel = export, pool, channel
        design, trials, self.people = export.design, export.trials, export.participants
        if channel is not None:
            if channel not in (used := sorted(set(self.people["channel"].dropna()))):
                raise InputError(f"Nobody in this export took part by {channel!r}. {suggestion(channel, used)}")
            trials, self.people = (table[table["channel"] == channel] for table in (trials, self.people))
        is_abandoned = from_abandoned_designs(trials, export)
        self.abandoned = trials[is_abandoned & (trials["model"] != PRACTICE_ARM)]
        only_abandoned = set(trials["participant"]) - set(trials["participant"][~is_abandoned])
        self.people = self.people[~self.people["participant"].isin(only_abandoned)]
        # Choosing a channel or the current design can leave out all the people, or all the simulated readers.
        self.origin = replace(export, trials=trials[~is_abandoned], participants=self.people).origin
        self.mark = self.origin.value
        trials = with_personal_gain(trials[~is_abandoned & (trials["model"] != PRACTICE_ARM)], export)
        names = list(dict.fromkeys([*(arm.name for arm in design.arms), *sorted(set(trials["model"]))]))
        self.assigned, self.names = split_arms_by_variant(
            trials.assign(model=pd.Categorical(trials["model"], names)), pool
        )
        self.arms = list(self.names)
        self.current_labels = current_labels(self.assigned, self.names, export)
        self._definitions = {label: self.arm(label) for label in self.arms}
        self.controls = [label for label, arm in self._definitions.items() if arm.model == "control"]
        self.shams = [label for label, arm in self._definitions.items() if arm.sham]
        self.models = [label for label in self.arms if label not in (*self.controls, *self.shams)]
        self.periods = find_periods(self.assigned, self.names, export)

        self.level = design.analysis.level
        wanted = baseline or design.baseline
        self.baseline = self.current_labels.get(wanted) or find_arm(wanted, self.names)
        self._baseline_was_named = bool(baseline or design.analysis.baseline)

        columns = dict(self._measure_columns())
        place = {name: index for index, name in enumerate(STANDARD)}
        # The study's own ratings come between the paper's measures and the added ones.
        self.measures = sorted(columns, key=lambda measure: place.get(measure.column, len(PAPER_MEASURES) - 0.5))
        self.primary = self.measure(design.primary_measure)
        self.assigned = self.assigned.assign(**{measure.name: values for measure, values in columns.items()})
        scales = {measure.name: measure.scale for measure in self.measures}
        self.assigned.attrs.update(Defaults(scales=scales, baseline=self.baseline, level=self.level, arms=self.names))
        self.trials = counted(self.assigned)
        self.comparisons = Comparisons(self.trials, self.periods, self.controls, self.level)

    def arm(self, label: str) -> Arm:
        """The arm's definition, as it was in the newest trial with this label."""
        return self._design_of.get(label, self.export.design).arm(self.names[label])

    def measure(self, name: str) -> Measure:
        """The measure of that name or, for a question that was reworded, its newest wording."""
        matches = [measure for measure in self.measures if name in (measure.name, measure.column)]
        if not matches:
            known = [measure.name for measure in self.measures]
            raise InputError(f"This study has no measure {name!r}. {suggestion(name, known)}")
        return matches[-1]

    def against(self, measure: Measure) -> str:
        """The baseline's label; or FROM_THE_TOP, if the measure is tested against 0 without a control arm."""
        return baseline_for(measure, self._definitions, self.baseline, self._baseline_was_named)

    @property
    def alpha(self) -> float:
        """A difference is shown if its corrected p is below this. Its interval then leaves out 0."""
        return 1 - self.level

    def by_wording(self, rows: pd.DataFrame, question: str) -> dict[int | None, pd.DataFrame]:
        """The rows under each wording of a question, unless those are pooled."""
        return {None: rows} if self.pool else split_by_wording(rows, question)

    @property
    def judged(self) -> list[str]:
        """The arms that the verdict is about: all of a real study's, but only the current definitions in a pilot."""
        return list(self.current_labels.values()) if self.export.study.pilot else self.arms

    @property
    def arms_changed(self) -> bool:
        """Whether an arm was added, deleted or redefined between two trials."""
        return len({period.arms for period in self.periods}) > 1

    @property
    def has_labels(self) -> bool:
        """Whether people labelled the sentences that they did not read, which coverage and the `gains` need."""
        return any(design.labelling != "none" for design in self.designs)

    @property
    def gains(self) -> list[Measure]:
        """The measures that say whether a model helps, and whether by listening. Each is tested against 0."""
        return [measure for measure in self.measures if measure in (MEASURES["advantage"], PERSONAL_GAIN)]

    @cached_property
    def sham_twins(self) -> list[Pair]:
        """Each arm that ran beside a sham arm with the same model, parameters, feedback and files, and that arm."""

        def as_sham(arm: Arm) -> Arm:
            return arm.model_copy(update={"name": "", "sham": True})

        return [
            (label, twin)
            for (label, arm), (twin, other) in permutations(self._definitions.items(), 2)
            if other.sham and not arm.sham and as_sham(arm) == as_sham(other)
            if self.comparisons.ran_together(label, twin)
        ]

    @cached_property
    def exclusions(self) -> Exclusions:
        """The trials that the rules excluded, and those that were excluded, restored or deleted by hand."""
        return find_exclusions(self.assigned, self.people, self.export)

    @cached_property
    def means(self) -> dict[Measure, Means]:
        return {measure: self.comparisons.means(measure) for measure in self.measures}

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each model's mean of each measure, with its interval."""
        return self._stack({measure: means.intervals(self.level) for measure, means in self.means.items()})

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Each arm but the shams minus the baseline, corrected for the number of comparisons within each measure."""
        pairs = {}
        for measure in self.measures:
            base = self.against(measure)
            pairs[measure] = [(arm, base) for arm in compared_arms(measure, self._definitions, base)]
        return self._compare(pairs)

    @cached_property
    def against_zero(self) -> pd.DataFrame:
        """As `differences`, for each model's `gains` against 0, whichever arm is the baseline."""
        pairs = [(arm, FROM_THE_TOP) for arm in self.models]
        return self._compare({measure: pairs if measure in self.gains else [] for measure in self.measures})

    @cached_property
    def against_sham(self) -> pd.DataFrame:
        """As `differences`, for each model minus its sham twin.

        Where the twin is the baseline, the row is the one in `differences`, so that no difference has two intervals.
        """
        key = ["measure", "model", "baseline"]
        rows = self._compare(dict.fromkeys(self.measures, self.sham_twins)).set_index(key)
        if len(rows) and self.baseline in self.shams:
            rows.update(self.differences.set_index(key))
        return rows.reset_index()

    @cached_property
    def sentences(self) -> pd.DataFrame:
        """The sentences of `trials`, with each one's `model`, `article_version` and `status`."""
        trials = self.trials.set_index("trial")[["model", "article_version", "status"]]
        return self.export.sentences.join(trials, on="trial", how="inner").reset_index(drop=True)

    @cached_property
    def designs(self) -> list[Design]:
        """Each version of the design that has trials, oldest first. Without any trial, the current one."""
        used = set(self.assigned["study_version"])
        return [d for version, d in self.export.study.versions.items() if version in used] or [self.export.design]

    def marked(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table for a notebook: rounded, and saying so in its corner if the data are not real trials."""
        return _UntruncatedTable(table.round(3).rename_axis(columns=self.mark or None))

    @cached_property
    def _design_of(self) -> dict[str, Design]:
        """For each arm's label, the newest design under which it had trials."""
        ran = self.assigned.groupby("study_version")["model"].unique()
        return {label: design for key, design in self.export.study.versions.items() for label in ran.get(key, ())}

    def _compare(self, pairs: dict[Measure, list[Pair]]) -> pd.DataFrame:
        return self._stack({measure: self.comparisons.compare(measure, each) for measure, each in pairs.items()})

    def _stack(self, tables: dict[Measure, pd.DataFrame]) -> pd.DataFrame:
        """The measures' tables as one, with the columns `measure` and `role` added."""
        for measure, table in tables.items():
            table.insert(0, "measure", measure.name)
            table["role"] = "primary" if measure == self.primary else "exploratory"
        # An empty table's columns have no type, and would turn the others' numbers into objects.
        with_rows = [table for table in tables.values() if len(table)]
        return pd.concat(with_rows or tables.values(), ignore_index=True)

    def _is_collected(self, measure: Measure) -> bool:
        """Whether the study gathers what this measure needs. The primary measure is reported in any case."""
        if self.has_labels or measure.column == self.export.design.primary_measure:
            return True
        if measure.column == "acceptance_rate":  # Without labels, it needs the Accept and Reject buttons.
            return any(self.arm(label).feedback == "answer" for label in self.arms)
        return not measure.needs_labels

    def _measure_columns(self) -> Iterator[tuple[Measure, "pd.Series[float]"]]:
        """Each measure of this study, with its values. A rating gives one measure for each of its wordings."""
        designs = [*self.designs, self.export.design]
        ratings = {rating.name: rating for design in designs for rating in design.ratings if _is_trial_measure(rating)}
        for name, measure in STANDARD.items():
            if name not in (*PAPER_RATINGS, "quiz", *ratings) and self._is_collected(measure):
                yield measure, self.assigned[name]
        if any(design.quiz for design in designs):
            yield STANDARD["quiz"], self.assigned["quiz"]
        for name, latest in ratings.items():
            asked = {
                version: rating
                for version, design in self.export.study.versions.items()
                for rating in design.ratings
                if rating.name == name and _is_trial_measure(rating)
            }
            trials = self.assigned[self.assigned["study_version"].isin(asked)]
            for wording, part in self.by_wording(trials, name).items():
                answered = set(part["study_version"][part[name].notna()])
                used = [rating for version, rating in asked.items() if version in answered] or [latest]
                scale = min(rating.start for rating in used), max(rating.top for rating in used)
                yield Measure(name, scale, rating=used[-1], wording=wording), part[name]


class _UntruncatedTable(pd.DataFrame):
    """A table that a notebook shows with every row, where pandas would show ten."""

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        return self.to_string()


def _is_trial_measure(rating: Rating) -> bool:
    return rating.when == "article" and not rating.is_check
