"""`python -m bot ...` in the current folder, which is each test's own."""

import os
import subprocess
import sys

from tests.support.process import ROOT


def hare(*arguments, status=0, without=(), **settings):
    """What it printed. The packages in `without` cannot be imported."""
    blocked = f"import sys, runpy; sys.modules.update(dict.fromkeys({list(without)})); "
    program = ["-c", blocked + "runpy.run_module('bot', run_name='__main__')"] if without else ["-m", "bot"]
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONUTF8": "1", "COLUMNS": "120", **settings}
    done = subprocess.run(
        [sys.executable, *program, *map(str, arguments)],
        env={name: str(value) for name, value in environment.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == status, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout
