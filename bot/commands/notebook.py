"""`hare notebook`: the results in Jupyter."""

import os
import shutil
from contextlib import nullcontext
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer
from notebook.app import JupyterNotebookApp

from bot.commands.options import From, Pilot
from bot.responses import temporary_export
from hare_core.errors import InputError
from surveys.outputs import recover


def notebook(
    options: Annotated[list[str] | None, typer.Argument(metavar="[-- OPTION...]", help="For Jupyter.")] = None,
    source: From = None,
    pilot: Pilot = False,
) -> None:
    """Open the results notebook on the current study, or on an export."""
    if source:
        recover(source)
        if not (source / "trials.csv").is_file():
            raise InputError(f"{source} holds no trials.csv. Name a folder that `hare export` wrote.")
    # Jupyter opens a copy of the notebook, so that an analyst's edits survive an upgrade.
    if not (copy := Path("results.ipynb")).exists():
        shutil.copyfile(str(files("analysis") / copy.name), copy)
    with nullcontext(source) if source else temporary_export(pilot) as folder:
        os.environ["HARE_EXPORT"] = str(folder.resolve())
        JupyterNotebookApp.launch_instance([str(copy), *(options or [])])  # type: ignore[no-untyped-call]
