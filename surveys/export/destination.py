"""Where an export goes, and what it may replace."""

from pathlib import Path

from surveys.export.tables import Exported, write_export
from surveys.outputs import output_folder
from surveys.store.database import Database
from surveys.store.records import Records
from surveys.study.design import Design


async def export(
    database: Database, folder: Path, pilot: bool = False, edited: Design | None = None, private: bool = False
) -> Exported:
    """Write the real trials, or the pilots.

    `edited` is study.toml as it is now. If it is this study's, its [analysis] section is used, so that a rule
    can be changed without serving the study again.
    """
    with output_folder(folder, "export", private=True) as aside:
        return await database.read(
            lambda connection: write_export(Records(connection, pilot), aside, pilot, edited, private)
        )
