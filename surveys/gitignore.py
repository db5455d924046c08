"""Keeping people's data out of git, in whatever repository it is put."""

import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_HEADER = b"# Written by hare, to keep people's data out of git.\n/.gitignore\n"


def keep_from_git(folder: Path, names: Iterable[str]) -> None:
    """Have git ignore every file in `folder` whose name begins with one of `names`, such as a database's -wal file.

    The rules go into a .gitignore of our own. If the user has one there, it is left alone, and the rules go into the
    repository's info/exclude.
    """
    rules_file, prefix = folder / ".gitignore", ""
    with suppress(OSError, subprocess.CalledProcessError):  # The folder is read-only, or there is no repository or git.
        if not rules_file.exists():
            rules_file.write_bytes(_HEADER)
        elif not rules_file.read_bytes().startswith(_HEADER):
            rules_file, prefix = _exclude_file(folder)
            rules_file.parent.mkdir(exist_ok=True)
        present = rules_file.read_bytes() if rules_file.exists() else b""
        wanted = {f"/{_escape_wildcards(prefix + name)}*".encode() for name in names}
        if missing := sorted(wanted.difference(present.splitlines())):
            line_break = b"" if present.endswith(b"\n") else b"\n"
            with rules_file.open("ab") as rules:
                rules.write(line_break + b"\n".join(missing) + b"\n")


def _exclude_file(folder: Path) -> tuple[Path, str]:
    """The info/exclude file of the repository that holds `folder`, and the path of `folder` within the repository."""
    command = ["git", "-C", str(folder), "rev-parse", "--git-path", "info/exclude", "--show-prefix"]
    exclude, prefix, _ = subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout.split("\n")
    return folder / exclude, prefix


def _escape_wildcards(path: str) -> str:
    return re.sub(r"[\\*?\[]", r"\\\g<0>", path)
