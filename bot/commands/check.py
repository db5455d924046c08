"""`hare check`: all that is wrong before launch, and the design in a few lines."""

from typing import Annotated

import typer

from bot.check import check_study


def check(
    script: Annotated[bool, typer.Option("--script", help="Print every screen that a volunteer can see.")] = False,
) -> None:
    """Report everything that is wrong before launch, and print the design."""

    check_study(script)
