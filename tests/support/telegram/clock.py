"""A wall clock that a test moves by hand, for a bot that runs as another process."""

import os
import time

from tests.support.process import ROOT

# Python imports `sitecustomize` at start-up. This one makes `time.time()` return its own modification time.
SITECUSTOMIZE = "import os, time\ntime.time = lambda: os.stat(__file__).st_mtime\n"


class ManualClock:
    """Pass `**clock.settings` to a BotProcess. Its time then stands still between calls of `advance`."""

    def __init__(self, folder):
        folder.mkdir()
        self.file, self.now = folder / "sitecustomize.py", time.time()
        self.file.write_text(SITECUSTOMIZE, "utf-8")
        self.settings = {"PYTHONPATH": os.pathsep.join([str(folder), str(ROOT)])}
        self.advance(0)

    def advance(self, seconds):
        self.now += seconds
        os.utime(self.file, (self.now, self.now))
