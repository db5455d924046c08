"""The export that `--from` and `--pilot` select, read for analysis."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from analysis.export.folder import Export, read_export
from hare_core.errors import InputError
from surveys.outputs import recover


@contextmanager
def selected_export(source: Path | None, pilot: bool) -> Iterator[Export]:
    """Yield the export in `source`, or else a temporary export of the current study."""
    with _export_folder(source, pilot) as folder:
        export = read_export(folder)
        if pilot and not export.study.pilot:
            raise InputError(f"{folder} holds real trials. Drop --pilot, or export with `hare export DIR --pilot`.")
        yield export


def _export_folder(source: Path | None, pilot: bool) -> AbstractContextManager[Path]:
    if source:
        recover(source)  # An export that was killed halfway must not be read with some of its files missing.
        return nullcontext(source)
    from bot.responses import temporary_export  # The store is slow to import, and --from does not need it.

    return temporary_export(pilot)
