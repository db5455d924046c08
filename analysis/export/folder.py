"""An export folder as pandas tables. surveys/study/export_reader.py does the reading and checking."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.statistics.selection import Defaults
from surveys.study.design import PRACTICE_ARM, Design
from surveys.study.export_csv import Table
from surveys.study.export_reader import ExportedStudy, ExportReader
from surveys.study.measures import TrialData

CHANNELS = ("telegram", "browser", "rehearsal")


class Origin(Enum):
    """Who gave the answers. The value is the warning that every figure and table must carry."""

    REAL = ""
    PILOT = "PILOT DATA"
    PARTLY_SIMULATED = "PILOT DATA, PARTLY SIMULATED"
    SIMULATED = "SIMULATED DATA"


@dataclass(frozen=True, repr=False)
class Export:
    """An export's study.json and a table for each of its main files.

    `trials` has every trial, the excluded ones and the practice article included.
    """

    folder: Path
    study: ExportedStudy
    trials: pd.DataFrame
    participants: pd.DataFrame
    withdrawals: pd.DataFrame
    _reader: ExportReader  # reads the large sentences.csv only when it is asked for

    @property
    def design(self) -> Design:
        return self.study.design

    @property
    def origin(self) -> Origin:
        simulated = self.participants["simulated"] == 1
        if simulated.any() or (self.trials["simulated"] == 1).any():
            return Origin.SIMULATED if simulated.all() else Origin.PARTLY_SIMULATED
        return Origin.PILOT if self.study.pilot else Origin.REAL

    @property
    def mark(self) -> str:
        """The warning that the data are a pilot's or simulated. It is empty for real trials."""
        return self.origin.value

    @property
    def real_study(self) -> str | None:
        """The study's id if the export holds real trials, or else None. It is empty if study.json has no id."""
        return (self.study.id or "") if self.origin is Origin.REAL and len(self.trials) else None

    @cached_property
    def sentences(self) -> pd.DataFrame:
        """The rows of sentences.csv, in the order of `trials` and then by position.

        `label` is the answer that the measures use: the later one, where read sentences were labelled again.
        The text is left out, as it is most of the file: `study.articles` has it once.
        """
        sentences = _data_frame(self._reader.sentences)
        # A copy of this export may have been given fewer trials.
        return sentences[sentences["trial"].isin(self.trials["trial"])].reset_index(drop=True)

    def ended_trials(self) -> Iterator[tuple[str, TrialData]]:
        """The key and the data of each trial whose reading ended, in the order of trials.csv."""
        keys = self._reader.trials["trial"]
        return ((keys[index], data) for index, data in self._reader.ended_trials())

    def __repr__(self) -> str:
        trials = (self.trials["model"] != PRACTICE_ARM).sum()
        return f"<Export {self.study.title!r}: {len(self.participants)} people, {trials} trials {self.mark}>"


def read_export(folder: str | Path) -> Export:
    """Read the folder that `hare export` wrote."""
    reader = ExportReader(Path(folder).expanduser())
    study, trials = reader.study, _data_frame(reader.trials)
    answers = {question.name: reader.trial_columns[question.name] for question in study.questions}
    scales = {name: column.scale for name, column in answers.items() if column.scale}
    # The table carries the study's settings, so that `analysis.intervals(trials)` needs no other argument.
    trials.attrs.update(Defaults(scales=scales, baseline=study.design.baseline, level=study.design.analysis.level))
    participants, withdrawals = _data_frame(reader.participants), _data_frame(reader.withdrawals)
    return Export(reader.folder, study, trials, participants, withdrawals, reader)


def _data_frame(table: Table) -> pd.DataFrame:
    """The table for pandas. A column of whole numbers with none missing becomes one of integers."""
    columns = {}
    for name, values in table.columns.items():
        if values.dtype == object:
            columns[name] = pd.Series(values, dtype=str)
        else:
            is_whole = np.array_equal(values, np.floor(values))
            columns[name] = pd.Series(values, dtype="int64" if is_whole else float)
    return pd.DataFrame(columns)
