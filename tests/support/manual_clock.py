"""A clock for a bot in another process, which stands still until the test advances it."""

import os
import time

from tests.support.process import ROOT

# Python imports a module named sitecustomize at start-up, if there is one on its path.
SITECUSTOMIZE = """
import pathlib, types
import surveys.runtime.clock

def read():
    return float(pathlib.Path(__file__).with_name("now").read_text())

surveys.runtime.clock.time = types.SimpleNamespace(time=read, monotonic=read)
"""


class ManualClock:
    """Give `settings` to a BotProcess. The time is passed to it in a file in `folder`."""

    def __init__(self, folder):
        self.folder, self.now = folder, time.time()
        self.settings = {"PYTHONPATH": f"{folder}{os.pathsep}{ROOT}"}
        folder.mkdir()
        (folder / "sitecustomize.py").write_text(SITECUSTOMIZE)
        self.advance(0)

    def advance(self, seconds):
        self.now += seconds
        (self.folder / "next").write_text(str(self.now))
        (self.folder / "next").replace(self.folder / "now")
