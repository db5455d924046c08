"""Drawing a report's figures on every core."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from threading import Thread

from analysis.figures import fonts, style
from analysis.report.sections import Draw

_MOST_WORKERS = 8
# A worker that cannot be forked must import matplotlib, which takes as long as this many figures.
_WORTH_A_START = 20
_figures: dict[str, Draw] = {}


@contextmanager
def drawn(figures: Mapping[str, Draw]) -> Iterator[Iterator[dict[str, bytes]]]:
    """The files of each figure. Drawing goes on while the caller does something else."""
    forks = sys.platform == "linux"
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    workers = min(cores, _MOST_WORKERS, len(figures) // (1 if forks else _WORTH_A_START))
    if workers < 2:
        yield (style.files(draw(), name) for name, draw in figures.items())
        return
    fonts.families()
    context = multiprocessing.get_context("fork" if forks else "spawn")
    pool = ProcessPoolExecutor(workers, context, _start, (figures,))
    try:
        yield pool.map(_draw, figures)
    finally:
        pool.shutdown(cancel_futures=True)


def _start(figures: Mapping[str, Draw]) -> None:
    _figures.update(figures)
    # Ctrl-C or a closed terminal reaches every process, and is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    Thread(target=_end_with_the_parent, daemon=True).start()


def _end_with_the_parent() -> None:
    """A pool's workers would wait for ever for one that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _draw(name: str) -> dict[str, bytes]:
    return style.files(_figures[name](), name)
