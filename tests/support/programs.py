"""Programs of the system, such as R and LaTeX, which .ci/run installs."""

import os
import shutil
import subprocess

import pytest


def run(program, *arguments, cwd=None, **environment):
    """What it printed."""
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    command = [program, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | environment, capture_output=True, encoding="utf-8", errors="replace"
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout
