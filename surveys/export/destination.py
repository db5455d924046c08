"""Writing an export into a folder, unless that would lose real data.

surveys/outputs.py protects the user's own files. This module adds a rule for exports: one of real people is replaced
only by one of the same study that still has every person and trial, except those who have withdrawn since.
"""

import csv
import json
import re
import shutil
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from hare_core.errors import InputError
from surveys.export.tables import ExportSummary, write_export
from surveys.outputs import output_folder
from surveys.store.database import Database
from surveys.store.records import Records
from surveys.study.design import Design

# Copying a folder gives its files new modification times, which may be this far apart.
COPYING_SECONDS = 60


async def export(
    database: Database,
    folder: Path,
    pilot: bool = False,
    edited: Design | None = None,
    private: bool = False,
    with_texts: bool = True,
) -> ExportSummary:
    """Write the real trials, or the pilots, and return how much was written.

    `edited` is study.toml as it is now. If it is this study's, its [analysis] section is used, so that a rule
    can be changed without serving the study again. `write_export` explains the other options.
    """

    def write(records: Records, staging: Path) -> ExportSummary:
        try:
            return write_export(records, staging, edited, private, with_texts)
        except (ConnectionError, TimeoutError):
            raise  # These OSErrors come from the database, not from the disk.
        except OSError as error:
            raise InputError(f"The export cannot be written ({error.strerror}). Check the disk.") from error

    with output_folder(folder, "export", private=True, unlisted=_files_named_by_export) as staging:
        exported = await database.read(lambda connection: write(Records(connection, pilot), staging))
        earlier = ExportContents.read(folder)
        if loss := earlier.loss_if_replaced_by(ExportContents.read(staging)):
            raise InputError(
                f"{folder} holds real data of {len(earlier.rows_by_person)} participants, and {loss}. "
                "Nothing was replaced. Check HARE_STUDY and DATABASE_URL, or name another folder."
            )
    # An interrupted export of release 0.1.0 left people's data in a folder with such a name.
    for leftover in list(folder.glob(".writing-????????/participants.csv")):
        shutil.rmtree(leftover.parent, ignore_errors=True)
    return exported


@dataclass(frozen=True)
class ExportContents:
    """Whose data an export holds: enough to tell whether another export may replace it."""

    study_id: str | None  # None in an export from before studies had ids
    title: str | None
    pilot: bool
    rows_by_person: Counter[str]  # one in participants.csv, and one for each trial
    withdrawals: int

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Summarize whichever files are there. A damaged export, which the analysis would refuse, is protected too."""
        study = _study_json(folder)
        codes = _column(folder, "participants", "participant") + _column(folder, "trials", "participant")
        withdrawals = sum(int(count) for count in _column(folder, "withdrawals", "count") if count.isdecimal())
        return cls(study.get("id"), study.get("title"), study.get("pilot", False), Counter(codes), withdrawals)

    def loss_if_replaced_by(self, new: Self) -> str | None:
        """How real data would be lost, as a clause for the error message, or None if none would."""
        if self.pilot or not self.rows_by_person:
            return None
        if new.pilot:
            return "these are pilots"
        missing_people = self.rows_by_person.keys() - new.rows_by_person.keys()
        if self.study_id:
            same_study = self.study_id == new.study_id
        else:
            same_study = self.title == new.title or len(missing_people) < len(self.rows_by_person)
        withdrawn_since = max(0, new.withdrawals - self.withdrawals)
        if not same_study or len(missing_people) > withdrawn_since:
            return f"this database lacks {len(missing_people)} of them"
        people_with_fewer_rows = (self.rows_by_person - new.rows_by_person).keys()
        if people_with_fewer_rows - missing_people:
            return "this database lacks some of their trials, as an older copy would"
        return None


def _files_named_by_export(folder: Path) -> list[str]:
    """The unedited files of an export that has no manifest, going by its codebook and its study.json."""
    study, codebook = _study_json(folder), folder / "codebook.md"
    if not (study and codebook.is_file()):
        return []
    tables = re.findall(r"(?m)^## (\w+\.(?:csv|jsonl))$", codebook.read_text("utf-8", "replace"))
    if not tables:
        return []
    names = ["study.json", codebook.name, *tables, *(f"features/{version}.npz" for version in study["articles"])]
    # The codebook is written last, so a file that is much newer has been edited.
    latest = codebook.stat().st_mtime + COPYING_SECONDS
    return [name for name in names if (folder / name).exists() and (folder / name).stat().st_mtime <= latest]


def _study_json(folder: Path) -> dict[str, Any]:
    """The contents of the folder's study.json, or nothing if it is missing or is not an export's."""
    with suppress(OSError, ValueError):
        study = json.loads((folder / "study.json").read_bytes())
        if isinstance(study, dict) and isinstance(study.get("articles"), dict | list):
            return study
    return {}


def _column(folder: Path, table: str, name: str) -> list[str]:
    """The filled cells of one column, or none if the table cannot be read."""
    try:
        with (folder / f"{table}.csv").open(encoding="utf-8-sig", errors="replace", newline="") as rows:
            return [row[name] for row in csv.DictReader(rows) if row.get(name)]
    except (OSError, csv.Error):
        return []
