"""The export that `--from` and `--pilot` select, read for analysis."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from analysis.export.folder import Export, read_export
from bot.responses import export_folder
from hare_core.errors import InputError


@contextmanager
def selected_export(source: Path | None, pilot: bool) -> Iterator[Export]:
    with export_folder(source, pilot) as folder:
        export = read_export(folder)
        if pilot and not export.study.pilot:
            raise InputError(f"{folder} holds real trials. Drop --pilot, or export with `hare export DIR --pilot`.")
        yield export
