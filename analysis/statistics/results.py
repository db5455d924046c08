"""An export with the analyst's choices made: the arms, the measures and their estimates."""

from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from analysis.export.folder import Export
from analysis.statistics.estimates import FROM_THE_TOP, Means, estimate_means
from analysis.statistics.exclusions import Exclusions, find_exclusions
from analysis.statistics.personalisation import with_personal_gain
from analysis.statistics.selection import Defaults, counted, find_arm, split_arms_by_variant, split_by_wording
from hare_core.errors import InputError, suggestion
from surveys.study.design import PRACTICE_ARM, Arm, Design
from surveys.study.measures import PAPER_MEASURES, STANDARD, Measure
from surveys.study.questions import PAPER_RATINGS, Rating


class Results:
    """What the figures, tables and prose are made from.

    pool: average over an arm or a question that was changed under the same name.
    baseline: the arm that the others are compared with, in place of study.toml's.
    channel: only the people who took part in this way, "telegram" or "browser".

    An arm's label is its name in study.toml, with a suffix such as "(v2)" if it was redefined in mid-study. `arms`
    lists the labels, `names` maps each label to its name, and `newest_labels` maps each name to its latest label.

    `assigned` has every trial but the practice article's, and `trials` has those that are not excluded. In both,
    `model` holds the labels, and there is a column for each of `measures`.
    """

    def __init__(
        self, export: Export, *, pool: bool = False, baseline: str | None = None, channel: str | None = None
    ) -> None:
        self.export, self.pool, self.channel, self.mark = export, pool, channel, export.mark
        design, trials, self.people = export.design, export.trials, export.participants
        if channel is not None:
            if channel not in (used := sorted(set(self.people["channel"].dropna()))):
                raise InputError(f"Nobody in this export took part by {channel!r}. {suggestion(channel, used)}")
            trials, self.people = (table[table["channel"] == channel] for table in (trials, self.people))
        trials = with_personal_gain(trials[trials["model"] != PRACTICE_ARM], export)
        names = list(dict.fromkeys([*(arm.name for arm in design.arms), *sorted(set(trials["model"]))]))
        self.assigned, self.names = split_arms_by_variant(
            trials.assign(model=pd.Categorical(trials["model"], names)), pool
        )
        self.arms = list(self.names)
        self.newest_labels = {name: label for label, name in self.names.items()}
        self.controls = [label for label in self.arms if self.arm(label).model == "control"]

        self.level = design.analysis.level
        self.baseline = find_arm(baseline or design.baseline, self.names)
        self._baseline_chosen = bool(baseline or design.analysis.baseline)

        columns = dict(self._measure_columns())
        place = {name: index for index, name in enumerate(STANDARD)}
        # The study's own ratings come between the paper's measures and the added ones.
        self.measures = sorted(columns, key=lambda measure: place.get(measure.column, len(PAPER_MEASURES) - 0.5))
        self.primary = self.measure(design.analysis.primary_measure)
        self.assigned = self.assigned.assign(**{measure.name: values for measure, values in columns.items()})
        scales = {measure.name: measure.scale for measure in self.measures}
        self.assigned.attrs.update(Defaults(scales=scales, baseline=self.baseline, level=self.level, arms=self.names))
        self.trials = counted(self.assigned)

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
        against_zero = measure.zero_for_control and not self._baseline_chosen and self.baseline not in self.controls
        return FROM_THE_TOP if against_zero else self.baseline

    def by_wording(self, rows: pd.DataFrame, question: str) -> dict[int | None, pd.DataFrame]:
        """The rows under each wording of a question, unless those are pooled."""
        return {None: rows} if self.pool else split_by_wording(rows, question)

    @cached_property
    def exclusions(self) -> Exclusions:
        """The trials that the rules excluded, and those that were excluded, restored or deleted by hand."""
        return find_exclusions(self.assigned, self.people, self.export)

    @cached_property
    def means(self) -> dict[Measure, Means]:
        return {measure: estimate_means(self.trials, measure, unfiltered=self.controls) for measure in self.measures}

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each model's mean of each measure, with its interval."""
        return self._stack({measure: means.intervals(self.level) for measure, means in self.means.items()})

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Each model minus the baseline, corrected for the number of comparisons within each measure."""
        return self._stack({m: means.compare(self.against(m), self.level) for m, means in self.means.items()})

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

    def _stack(self, tables: dict[Measure, pd.DataFrame]) -> pd.DataFrame:
        """The measures' tables as one, with the columns `measure` and `role` added."""
        for measure, table in tables.items():
            table.insert(0, "measure", measure.name)
            table["role"] = "primary" if measure == self.primary else "exploratory"
        return pd.concat(tables.values(), ignore_index=True)

    def _measure_columns(self) -> Iterator[tuple[Measure, "pd.Series[float]"]]:
        """Each measure of this study, with its values. A rating gives one measure for each of its wordings."""
        designs = [*self.designs, self.export.design]
        ratings = {rating.name: rating for design in designs for rating in design.ratings if _is_trial_measure(rating)}
        for name, measure in STANDARD.items():
            if name not in (*PAPER_RATINGS, "quiz", *ratings):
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
