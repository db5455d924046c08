"""An export with the analyst's choices made: the arms, the measures and their estimates."""

from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from analysis.export.folder import Export, Json
from analysis.statistics.estimates import Means, estimate_means, find_baseline
from analysis.statistics.measures import RATINGS, SCALES, Measure
from analysis.statistics.selection import arms_apart, counted, wordings_apart
from hare_core.errors import InputError, suggestion
from surveys.study.design import PRACTICE_ARM


class Results:
    """What the figures, tables and prose are made from.

    pool: average over an arm or a question that was changed under the same name.
    baseline: the arm that the others are compared with, in place of study.toml's.

    `assigned` has every trial but the practice article, and `trials` those that count. In both, `model` tells
    an arm's definitions apart and there is a column for each of `measures`.
    """

    def __init__(self, export: Export, *, pool: bool = False, baseline: str | None = None) -> None:
        self.export, self.pool, self.mark = export, pool, export.mark
        trials = export.trials[export.trials["model"] != PRACTICE_ARM]
        current = [arm["name"] for arm in export.design["arms"]]
        names = [*current, *sorted(set(trials["model"]) - set(current))]
        trials = trials.assign(model=pd.Categorical(trials["model"], names))
        self.assigned = trials if pool else arms_apart(trials)
        self.arms: list[str] = list(self.assigned["model"].cat.categories)
        # By an arm's name in study.toml, its newest definition among `arms`.
        self.newest = {label.partition(" ")[0]: label for label in self.arms}

        measures = [Measure(name, scale) for name, scale in SCALES.items() if name not in RATINGS]
        for rating, values in list(self._ratings()):
            measures.append(rating)
            self.assigned = self.assigned.assign(**{rating.name: values})
        place = {name: index for index, name in enumerate(SCALES)}
        self.measures = sorted(measures, key=lambda measure: place.get(measure.column, len(place)))
        self.assigned.attrs["scales"] = {measure.name: measure.scale for measure in measures}
        self.trials = counted(self.assigned)

        declared = export.design["analysis"]
        usual = "control" if "control" in current else current[0]
        self.baseline = find_baseline(baseline or declared["baseline"] or usual, self.arms)
        self.primary = self.measure(declared["primary_measure"])

    def measure(self, name: str) -> Measure:
        """The measure of that name or, for a question that was reworded, its newest wording."""
        matches = [measure for measure in self.measures if name in (measure.name, measure.column)]
        if not matches:
            known = [measure.name for measure in self.measures]
            raise InputError(f"This study has no measure {name!r}. {suggestion(name, known)}")
        return matches[-1]

    @cached_property
    def means(self) -> dict[Measure, Means]:
        return {measure: estimate_means(self.trials, measure.name, measure.scale) for measure in self.measures}

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each model's mean of each measure, with its 90% interval."""
        return self._stack({measure: means.intervals() for measure, means in self.means.items()})

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Each model minus the baseline, corrected for the number of comparisons within each measure."""
        return self._stack({measure: means.compare(self.baseline) for measure, means in self.means.items()})

    @cached_property
    def sentences(self) -> pd.DataFrame:
        """The export's sentences, with `model`, `article_version`, `status` and whether the trial `counts`."""
        trials = self.assigned.assign(counts=self.assigned.index.isin(self.trials.index)).set_index("trial")
        columns = ["model", "article_version", "status", "counts"]
        return self.export.sentences.join(trials[columns], on="trial", how="inner")

    @cached_property
    def designs(self) -> list[Json]:
        """Each version of the design that has trials, oldest first, and then the current one."""
        used = set(self.assigned["study_version"])
        return [*(d for version, d in self.export.study["versions"].items() if version in used), self.export.design]

    def marked(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table for a notebook: rounded, and saying so in its corner if the data are not real trials."""
        return table.round(3).rename_axis(columns=self.mark or None)

    def _stack(self, tables: dict[Measure, pd.DataFrame]) -> pd.DataFrame:
        for measure, table in tables.items():
            table.insert(0, "measure", measure.name)
            table["role"] = "primary" if measure == self.primary else "exploratory"
        return pd.concat(tables.values(), ignore_index=True)

    def _ratings(self) -> Iterator[tuple[Measure, "pd.Series[float]"]]:
        """A measure for each wording of each rating, with its values. Attention checks measure nothing."""
        versions = self.export.study["versions"]
        newest = {r["name"]: r for design in self.designs for r in design["ratings"] if not r["expect"]}
        for name, latest in newest.items():
            asked = {
                version: rating
                for version, design in versions.items()
                for rating in design["ratings"]
                if rating["name"] == name and not rating["expect"]
            }
            trials = self.assigned[self.assigned["study_version"].isin(asked)]
            for suffix, part in ({"": trials} if self.pool else wordings_apart(trials, name)).items():
                answered = set(part["study_version"][part[name].notna()])
                wordings = [rating for version, rating in asked.items() if version in answered] or [latest]
                last, points = wordings[-1], max(rating["points"] for rating in wordings)
                question = f"{last['text']} (1 = {last['low']}, {last['points']} = {last['high']})"
                yield Measure(name + suffix, (1, points), question), part[name]
