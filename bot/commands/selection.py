"""The export that `--from` and `--pilot` select, read for analysis."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from analysis.export.folder import Export, read_export
from hare_core.errors import InputError


@contextmanager
def selected_export(source: Path | None, pilot: bool) -> Iterator[Export]:
    with nullcontext(source) if source else _current(pilot) as folder:
        export = read_export(folder)
        if pilot and not export.study.pilot:
            raise InputError(f"{folder} holds real trials. Drop --pilot, or export with `hare export DIR --pilot`.")
        yield export


def _current(pilot: bool) -> AbstractContextManager[Path]:
    from bot.responses import exported  # the store is slow to load, and --from has no need of it

    return exported(pilot)
