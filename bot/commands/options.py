"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

From = Annotated[
    Path | None, typer.Option("--from", metavar="EXPORT_DIR", help="An export to read, in place of the current study.")
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")]
Pilot = Annotated[bool, typer.Option("--pilot", help="Use the pilots and rehearsals, not the real trials.")]
Pool = Annotated[bool, typer.Option("--pool", help="Pool an arm or question that was changed under one name.")]
Baseline = Annotated[str | None, typer.Option(metavar="ARM", help="The arm to compare with, in place of study.toml's.")]
Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        metavar="MODEL",
        help='One more model: lookahead, "lr(epsilon=0.2)" or my_models.py:MyModel. May be repeated.',
    ),
]
Cache = Annotated[Path, typer.Option(metavar="DIR", help="Where embeddings are kept.")]


def _share(value: float | None) -> float | None:
    if value is not None and not 0 < value <= 1:
        raise typer.BadParameter("it is a share of the article, above 0 and up to 1, such as 0.5.")
    return value


Budget = Annotated[
    float | None,
    typer.Option(metavar="SHARE", callback=_share, help="End a reading at this share of the article's characters."),
]
