"""Where an export goes, and what it may replace."""

import csv
import json
import re
import shutil
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from hare_core.errors import InputError
from surveys.export.tables import Exported, write_export
from surveys.outputs import output_folder
from surveys.store.database import Database
from surveys.store.records import Records
from surveys.study.design import Design

COPYING_SECONDS = 60


async def export(
    database: Database, folder: Path, pilot: bool = False, edited: Design | None = None, private: bool = False
) -> Exported:
    """Write the real trials, or the pilots.

    `edited` is study.toml as it is now. If it is this study's, its [analysis] section is used, so that a rule
    can be changed without serving the study again.
    """

    def write(records: Records) -> Exported:
        try:
            return write_export(records, notes_only, pilot, edited, private)
        except OSError as error:
            if isinstance(error, ConnectionError | TimeoutError):
                raise
            raise InputError(f"The export cannot be written ({error.strerror}). Check the disk.") from error

    earlier = Contents.of(folder)
    with output_folder(folder, "export", private=True, unlisted=earlier.files) as notes_only:
        done = await database.read(lambda connection: write(Records(connection, pilot)))
        if loss := earlier.lost_to(Contents.of(notes_only)):
            raise InputError(
                f"{folder} holds real data of {len(earlier.people)} participants, and {loss}. Nothing was replaced. "
                "Check HARE_STUDY and DATABASE_URL, or name another folder."
            )
    for interrupted in list(folder.glob(".writing-????????/participants.csv")):  # as 0.1.0 left them
        shutil.rmtree(interrupted.parent, ignore_errors=True)
    return done


@dataclass(frozen=True)
class Contents:
    """As much of an export as tells whether another can stand in for it."""

    files: list[str]  # for an export that has no list of its own
    id: str | None  # 0.1.0 wrote none
    title: str | None
    pilot: bool
    # Each person's rows: their own, and one for each trial.
    people: Counter[str]
    withdrawals: int

    @classmethod
    def of(cls, folder: Path) -> Self:
        """From whichever of its files are there."""
        files, study = [], {}
        with suppress(OSError, ValueError, LookupError, TypeError):
            found = json.loads((folder / "study.json").read_bytes())
            features = [f"features/{version}.npz" for version in found["articles"]]
            study = found
            if tables := re.findall(r"(?m)^## (\w+\.csv)$", (folder / "codebook.md").read_text("utf-8")):
                # The codebook is written last, so a file that is well newer has been edited.
                last = (folder / "codebook.md").stat().st_mtime + COPYING_SECONDS
                present = (
                    name for name in ("study.json", "codebook.md", *tables, *features) if (folder / name).exists()
                )
                files = [name for name in present if (folder / name).stat().st_mtime <= last]
        people = Counter(code for name in ("participants", "trials") for code in _column(folder, name, "participant"))
        withdrawals = sum(int(n) for n in _column(folder, "withdrawals", "count") if n.isdecimal())
        return cls(files, study.get("id"), study.get("title"), study.get("pilot", False), people, withdrawals)

    def lost_to(self, new: Self) -> str | None:
        """How real data would be lost. Only a withdrawal may take any away."""
        if self.pilot or not self.people:
            return None
        if new.pilot:
            return "these are pilots"
        gone = self.people.keys() - new.people.keys()
        related = self.id == new.id if self.id else self.title == new.title or len(gone) < len(self.people)
        if not related or len(gone) > max(0, new.withdrawals - self.withdrawals):
            return f"this database lacks {len(gone)} of them"
        if (self.people - new.people).keys() - gone:
            return "this database lacks some of their trials, as an older copy would"
        return None


def _column(folder: Path, table: str, name: str) -> list[str]:
    try:
        with (folder / f"{table}.csv").open(encoding="utf-8-sig", errors="replace", newline="") as rows:
            return [row[name] for row in csv.DictReader(rows) if row.get(name)]
    except (OSError, csv.Error):
        return []
