"""The one reader of an export folder, used by the report, the notebook, `hare replay` and `forecast`'s `files`.

export_csv.py checks each file by itself, and this module checks that the files agree with each other. It is in this
package, below the writer, because loading a study loads the exports that its arms name.

An export stays readable when columns are added to the format. A column that it lacks is read as missing values, and a
measure that it lacks is computed by the measure's own formula from sentences.csv. If one of its questions
has the new column's name, that question is read as NAME_question, as the writer would now call it.
"""

import math
from collections.abc import Container, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, NonNegativeInt, ValidationError, model_validator

from articles import read_text
from hare_core.errors import InputError
from surveys.study.columns import SENTENCES, WITHDRAWALS, Columns, participant_columns, trial_columns
from surveys.study.design import PRACTICE_ARM, Analysis, Design
from surveys.study.export_csv import MAX_BYTES, REMEDY, Table, not_one_of_the_studys, read_table
from surveys.study.export_design import (
    has_final_labels,
    new_question_names,
    parameters_cell,
    reading_gives_labels,
    with_credentials_removed,
    with_questions_renamed,
)
from surveys.study.measures import MEASURES, TrialData
from surveys.study.questions import NamedQuestion

# What a person or a spreadsheet may put in the `excluded` cell of a trial that counts, in lower case.
NOT_EXCLUDED = ("", "0", "0.0", "no", "false", "falsch", "faux", "falso")
# The columns of sentences.csv that are read. The others, such as `text`, are most of the file and are not analysed.
_SENTENCE_COLUMNS = ("trial", "state", "position", "accepted", "seconds", "accepted_later", "seconds_later")


class ArticleText(BaseModel, frozen=True):
    """One version of an article. If the texts were left out, each of its sentences is empty. So is an unknown `url`,
    `license` or `credit`.
    """

    id: str
    title: str
    sentences: list[str]
    lengths: list[NonNegativeInt]  # of the sentences, in characters
    url: str = ""
    license: str = ""
    credit: str = ""

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, given: Any) -> Any:
        """study.json gives either the sentences or their lengths."""
        match given:
            case {"sentences": list(sentences)}:
                return given | {"lengths": [len(str(sentence)) for sentence in sentences]}
            case {"lengths": list(lengths)}:
                return given | {"sentences": [""] * len(lengths)}
        return given


class ExportedStudy(BaseModel, frozen=True):
    """The contents of study.json.

    design: the current design, with the [analysis] section that the export applied.
    versions: each version of the design that somebody met, oldest first.
    articles: by `article_version`.
    declared: the [analysis] section that was in force at the first real trial.
    variants: for each version, the number of each question's wording.
    release: the release that wrote the export, if it says.
    has_texts: False if it was written with --no-texts.
    """

    title: str
    pilot: bool
    design: Design
    versions: dict[str, Design]
    articles: dict[str, ArticleText]
    current_articles: list[str]
    id: str | None = None
    declared: Analysis | None = None
    variants: dict[str, dict[str, int]] = {}
    release: str | None = None
    has_texts: bool = True

    def require_texts(self, folder: Path) -> None:
        """Raise InputError if the export, which is in this folder, was written without its texts."""
        if not self.has_texts:
            raise InputError(
                f"{folder} was exported with --no-texts, and models need the articles' texts. Export again without it."
            )

    @property
    def questions(self) -> list[NamedQuestion]:
        """Every wording of the questions that have a column."""
        designs = (*self.versions.values(), self.design)
        return [question for design in designs for question in design.named_questions if question.column]

    def wordings(self, name: str) -> Iterator[tuple[int, NamedQuestion]]:
        """The question as each version asked it, oldest first, with the number of that wording."""
        for version, design in self.versions.items():
            if number := self.variants.get(version, {}).get(name):
                yield from ((number, question) for question in design.named_questions if question.column == name)


class ExportReader:
    """The checked contents of an export folder. study.json and trials.csv are read at once, other files on demand."""

    def __init__(self, folder: Path) -> None:
        if not (folder / "trials.csv").is_file():
            raise InputError(f"{folder} is not an export: it has no trials.csv. Make one with `hare export DIR`.")
        self.folder = folder
        stored = _read_study(folder / "study.json")
        self._renamed = _renamed_columns(stored)
        self.study = _as_exported_today(stored, self._renamed)
        # The wordings' numbers appear only in the columns' meanings, which the reader does not use.
        self._wordings = [(1, question) for question in self.study.questions]
        self.trial_columns = trial_columns(self._wordings)
        self.trials = self._read_trials()
        self.study = _completed_from_trials(self.study, self.trials)
        if self.study.versions != stored.versions:
            self._take_parameters_from_designs()
        self._compute_absent_measures()

    @cached_property
    def participants(self) -> Table:
        people = self._read_with_answers("participants.csv", participant_columns(self._wordings))
        _require_unique(people, "participant")
        if unlisted := set(self.trials["participant"]) - set(people["participant"]):
            raise InputError(
                f"{people.path}: has no row for participant {min(unlisted)}, who is in trials.csv. {REMEDY}"
            )
        return people

    @cached_property
    def withdrawals(self) -> Table:
        return read_table(self.folder / "withdrawals.csv", WITHDRAWALS)

    @cached_property
    def sentences(self) -> Table:
        """The rows of sentences.csv, in the order of `trials` and then by position.

        The added column `label` is the answer that the measures use: `accepted`, or `accepted_later` for a sentence
        that was read and then labelled again. It is missing where there is no label.
        """
        relabelling = any(design.labelling == "all" for design in self.study.versions.values())
        columns = {name: SENTENCES[name] for name in _SENTENCE_COLUMNS}
        columns["accepted_later"] = replace(columns["accepted_later"], required=relabelling)
        table = read_table(self.folder / "sentences.csv", columns, keep_unlisted=False)

        index_of = {trial: index for index, trial in enumerate(self.trials["trial"])}
        trial_index = np.array([index_of.get(trial, -1) for trial in table["trial"]], dtype=np.intp)
        order = np.lexsort((table["position"], trial_index))
        # Somebody may have deleted a trial from trials.csv. Its sentences are then dropped too.
        order = order[trial_index[order] >= 0]
        table, trial_index = table.take(order), trial_index[order]
        self._require_each_sentence_once(table, trial_index)

        answers_are_labels = np.array(list(map(reading_gives_labels, self._designs, self.trials["model"])), dtype=bool)
        needs_later_label = ~answers_are_labels[trial_index] & (table["state"] == "read")
        label = np.where(needs_later_label, table["accepted_later"], table["accepted"])
        return replace(table, columns={name: table[name] for name in columns} | {"label": label})

    def sentences_by_trial(self, column: str) -> list[NDArray[Any]]:
        """A column of `sentences`, cut into one array for each row of `trials`."""
        ends = np.cumsum(self.trials["n_sentences"], dtype=np.intp)
        return np.split(self.sentences[column], ends)[:-1]

    def is_counted(self, index: int) -> bool:
        """Whether the trial at this index has no reason for exclusion."""
        return (self.trials["excluded"][index] or "").lower() in NOT_EXCLUDED

    def labelled_trials(self) -> list[int]:
        """The indices of the trials that count, are complete, and were labelled."""
        has_labels = map(has_final_labels, self._designs, self.trials["status"])
        return [index for index, labelled in enumerate(has_labels) if labelled and self.is_counted(index)]

    @cached_property
    def _designs(self) -> list[Design]:
        """The design that each trial ran under."""
        return [self.study.versions[version] for version in self.trials["study_version"]]

    def _read_with_answers(self, file: str, columns: Columns) -> Table:
        """Read a file that has columns for the study's own questions."""
        table = read_table(self.folder / file, columns, renamed=self._renamed)
        for name, column in columns.items():
            # R writes NA for an empty cell. Where NA is also an option, only a real answer has a wording's number.
            if "NA" in column.values:
                table[name][(table[name] == "NA") & np.isnan(table[f"{name}_variant"])] = None
        return table

    def _read_trials(self) -> Table:
        study, trials = self.study, self._read_with_answers("trials.csv", self.trial_columns)
        arms = {version: {PRACTICE_ARM, *(arm.name for arm in each.arms)} for version, each in study.versions.items()}
        _require_unique(trials, "trial")
        _require_known(trials, "study_version", study.versions)
        _require_known(trials, "article_version", study.articles)
        for index, version in enumerate(trials["article_version"]):
            if trials["model"][index] not in arms[trials["study_version"][index]]:
                raise trials.error(index, not_one_of_the_studys("model", trials["model"][index]))
            if trials["n_sentences"][index] != len(study.articles[version].sentences):
                raise trials.error(index, "n_sentences is not that of its article in study.json")
        return trials

    def _require_each_sentence_once(self, sentences: Table, trial_index: NDArray[np.intp]) -> None:
        """Each trial's positions, which are sorted, must be 0, 1, 2... up to its article's length."""
        first_row_of_trial = np.searchsorted(trial_index, trial_index)
        out_of_place = sentences["position"] != np.arange(len(sentences)) - first_row_of_trial
        wrong = np.bincount(trial_index, minlength=len(self.trials)) != self.trials["n_sentences"]
        wrong[trial_index[out_of_place]] = True
        if wrong.any():
            raise InputError(
                f"{sentences.path}: sentences of trial {self.trials['trial'][wrong][0]} are missing or doubled "
                f"(a spreadsheet keeps only the first million rows). {REMEDY}"
            )

    def _take_parameters_from_designs(self) -> None:
        """Refill the `parameters` column, which would still hold a credential that was removed from the designs."""
        arms = map(Design.arm, self._designs, self.trials["model"])
        self.trials["parameters"][:] = list(map(parameters_cell, arms))

    def _compute_absent_measures(self) -> None:
        if absent := [MEASURES[name] for name in self.trials.absent if name in MEASURES]:
            for index, trial in self.ended_trials():
                for measure in absent:
                    value = measure.formula(trial)
                    self.trials[measure.column][index] = math.nan if value is None else value

    def ended_trials(self) -> Iterator[tuple[int, TrialData]]:
        """The index and the data of each trial whose reading ended. Its quiz marks are left out, as unknown."""
        trials = self.trials
        by_trial = map(self.sentences_by_trial, ("state", "label", "seconds"))
        for index, (states, labels, seconds) in enumerate(zip(*by_trial, strict=True)):
            if ended_by := trials["ended_by"][index]:
                read = np.flatnonzero(states == "read")
                data = TrialData(
                    lengths=self.study.articles[trials["article_version"][index]].lengths,
                    read=read.tolist(),
                    labels=[None if math.isnan(label) else bool(label) for label in labels.tolist()],
                    ended_by=ended_by,
                    budget=self._designs[index].budget_of(trials["model"][index]),
                    complete=has_final_labels(self._designs[index], trials["status"][index]),
                    n_hidden=int(np.sum(states == "hidden")),
                    seconds=[None if math.isnan(time) else time for time in seconds[read].tolist()],
                )
                yield index, data


def _read_study(path: Path) -> ExportedStudy:
    try:
        return ExportedStudy.model_validate_json(read_text(path, MAX_BYTES))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"{'.'.join(map(str, fault['loc']))} {fault['msg']}".strip()
        raise InputError(f"{path}: is not the study.json of an export ({cause}). {REMEDY}") from error


def _renamed_columns(study: ExportedStudy) -> dict[str, str]:
    """The new name of each column that belongs to a question whose name a standard column has since taken."""
    return {
        name + suffix: new_name + suffix
        for design in (*study.versions.values(), study.design)
        for name, new_name in new_question_names(design).items()
        for suffix in ("", "_variant")
    }


def _as_exported_today(study: ExportedStudy, renamed: dict[str, str]) -> ExportedStudy:
    """The study, with its designs as the writer would now give them: with questions renamed, and no credentials."""

    def updated(design: Design) -> Design:
        return with_credentials_removed(with_questions_renamed(design))

    changes: dict[str, object] = {
        "design": updated(study.design),
        "versions": {version: updated(design) for version, design in study.versions.items()},
    }
    if study.variants:
        changes["variants"] = {
            version: {renamed.get(name, name): number for name, number in numbers.items()}
            for version, numbers in study.variants.items()
        }
    if study.declared and study.declared.primary_measure in renamed:
        declared_measure = renamed[study.declared.primary_measure]
        changes["declared"] = study.declared.model_copy(update={"primary_measure": declared_measure})
    return study.model_copy(update=changes)


def _completed_from_trials(study: ExportedStudy, trials: Table) -> ExportedStudy:
    """The study, with `variants` and `declared` worked out from its trials if study.json lacks them."""
    if "variants" not in study.model_fields_set:
        study = study.model_copy(update={"variants": _wording_numbers(study, trials)})
    if "declared" not in study.model_fields_set and not study.pilot:
        ran = set(trials["study_version"][trials["order"] > 0])
        plans = (design.analysis for version, design in study.versions.items() if version in ran)
        study = study.model_copy(update={"declared": next(plans, None)})
    return study


def _wording_numbers(study: ExportedStudy, trials: Table) -> dict[str, dict[str, int]]:
    """For each version, the number of each question's wording, as the trials' `_variant` columns give it."""
    latest_first = np.argsort(-trials["order"])
    first_trials = list({trials["participant"][index]: index for index in latest_first}.values())
    numbers: dict[str, dict[str, int]] = {version: {} for version in study.versions}
    for question in study.questions:
        name = question.name
        # A question that is asked once belongs to the version of the person's first trial.
        for index in range(len(trials)) if question.is_per_trial else first_trials:
            of_version, number = numbers[trials["study_version"][index]], trials[f"{name}_variant"][index]
            if not math.isnan(number):
                of_version[name] = max(of_version.get(name, 0), int(number))
    return numbers


def _require_known(table: Table, column: str, known: Container[str]) -> None:
    for index, value in enumerate(table[column]):
        if value not in known:
            raise table.error(index, not_one_of_the_studys(column, value))


def _require_unique(table: Table, column: str) -> None:
    first_index: dict[str, int] = {}
    for index, value in enumerate(table[column]):
        if first_index.setdefault(value, index) != index:
            raise table.error(index, f"{column} {value} is there twice")
