"""The options that several commands share, and the export that `--from` and `--pilot` select."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from analysis.export.folder import Export

From = Annotated[
    Path | None, typer.Option("--from", metavar="EXPORT_DIR", help="An export to read, in place of the current study.")
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")]
Pilot = Annotated[bool, typer.Option("--pilot", help="Use the pilots and rehearsals, not the real trials.")]


def export_folder(source: Path | None, pilot: bool) -> AbstractContextManager[Path]:
    if source:
        return nullcontext(source)
    from bot.current import exported

    return exported(pilot)


@contextmanager
def selected_export(source: Path | None, pilot: bool) -> Iterator["Export"]:
    from analysis.export.folder import read_export
    from hare_core.errors import InputError

    with export_folder(source, pilot) as folder:
        export = read_export(folder)
        if pilot and not export.study["pilot"]:
            raise InputError(f"{folder} holds real trials. Drop --pilot, or export with `hare export DIR --pilot`.")
        yield export
