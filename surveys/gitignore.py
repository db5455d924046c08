"""Keeping people's data out of git, in whatever repository it is put."""

import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_HEADER = b"# Written by hare, to keep people's data out of git.\n/.gitignore\n"


def keep_from_git(folder: Path, names: Iterable[str]) -> None:
    """Have git ignore whatever in `folder` begins with one of these names. A .gitignore of the user's is left alone."""
    file, prefix = folder / ".gitignore", ""
    with suppress(OSError, subprocess.CalledProcessError):
        if not file.exists():
            file.write_bytes(_HEADER)
        elif not file.read_bytes().startswith(_HEADER):
            where = ["git", "-C", str(folder), "rev-parse", "--git-path", "info/exclude", "--show-prefix"]
            exclude, prefix, _ = subprocess.run(where, capture_output=True, check=True, encoding="utf-8").stdout.split(
                "\n"
            )
            file = folder / exclude
            file.parent.mkdir(exist_ok=True)
        with file.open("a+b") as rules:
            rules.seek(0)
            present = rules.read()
            wanted = {b"/%s*" % re.sub(r"[\\*?\[]", r"\\\g<0>", prefix + name).encode() for name in names}
            if missing := sorted(wanted.difference(present.splitlines())):
                rules.write(b"\n" * (not present.endswith(b"\n")) + b"\n".join(missing) + b"\n")
