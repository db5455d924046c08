"""Draws a report's figures in parallel, since drawing takes two thirds of a report's time.

On Linux the workers are forked, so they start at once, with matplotlib imported and the results in memory.
Elsewhere forking is unsafe or impossible, and a new process is worth starting only for many figures.
"""

import gc
import multiprocessing
import signal
import sys
from collections.abc import Mapping

from joblib import cpu_count

from analysis.figures import fonts, style
from analysis.report.sections import Draw

_MAX_WORKERS = 8
_START_METHOD, _MIN_FIGURES_PER_WORKER = ("fork", 1) if sys.platform == "linux" else ("spawn", 20)
# One figure takes under a second. Without a limit, the pool would wait for ever for a worker that was killed.
_TIMEOUT_SECONDS = 300
# Filled in each worker when it starts, so that the results are not pickled again for every figure.
_worker_figures: dict[str, Draw] = {}


def draw_all(figures: Mapping[str, Draw]) -> dict[str, bytes]:
    """The content of every figure's PNG and PDF file, by file name."""
    workers = min(cpu_count(), _MAX_WORKERS, len(figures) // _MIN_FIGURES_PER_WORKER)
    if workers < 2:
        rendered = [style.files(draw(), name) for name, draw in figures.items()]
    else:
        fonts.families()  # prepares the fonts once, rather than in every worker
        # joblib's own pool would start a further Python process, which costs as much as several figures.
        with multiprocessing.get_context(_START_METHOD).Pool(workers, _start_worker, (figures,)) as pool:
            drawn = pool.imap(_draw_in_worker, figures)
            rendered = [drawn.next(_TIMEOUT_SECONDS) for _ in figures]
    return {file: content for files in rendered for file, content in files.items()}


def _start_worker(figures: Mapping[str, Draw]) -> None:
    _worker_figures.update(figures)
    # Drawing makes many small objects. Collecting them less often, and never looking at the parent's, saves time.
    gc.freeze()
    gc.set_threshold(100_000)
    # Ctrl-C or a closed terminal signals every process. The parent handles it, and ends the workers with SIGTERM.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _draw_in_worker(name: str) -> dict[str, bytes]:
    return style.files(_worker_figures[name](), name)
