"""Draws a report's figures in parallel, since drawing takes two thirds of a report's time."""

from collections.abc import Mapping
from functools import partial

from analysis.figures import fonts, style
from analysis.parallel import run_tasks
from analysis.report.sections import Draw

# Where processes cannot be forked, starting new ones is repaid only by this many figures.
_MIN_FIGURES_TO_SPAWN = 40


def draw_all(figures: Mapping[str, Draw]) -> dict[str, bytes]:
    """The content of every figure's PNG and PDF file, by file name."""
    fonts.families()  # prepares the fonts once, rather than in every worker
    tasks = [partial(_files_of, draw, name) for name, draw in figures.items()]
    rendered = run_tasks(tasks, in_parallel=True, may_spawn=len(tasks) >= _MIN_FIGURES_TO_SPAWN)
    return {file: content for files in rendered for file, content in files.items()}


def _files_of(draw: Draw, name: str) -> dict[str, bytes]:
    return style.files(draw(), name)
