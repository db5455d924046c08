"""An arm's `files`: their digests, and the private copy of them that models read.

The bot copies the files to a temporary folder when it starts, and models read that copy. So the originals can be
replaced at any time, and the change takes effect at the next restart, under a new version.

The files may hold people's labels, as an export does. When the study erases one of those people, their rows are taken
out of the copy, so that no model goes on learning from them.
"""

import atexit
import hashlib
import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from articles import read_text
from articles.files import write_atomically
from articles.ingest.tables import JSON_LINES
from hare_core.errors import InputError
from surveys.outputs import scratch_folder
from surveys.study.export_csv import MAX_BYTES

# Given some participant codes, it returns those whose people have been erased.
ErasedAmong = Callable[[Collection[str]], Collection[str]]

PARTICIPANT_CODE = re.compile(r"\bP[A-Z2-9]{10}\b")
_CSV_ROW = re.compile(r'(?:[^"\n]+|"[^"]*"|")*+\n?')  # a quoted cell may have several lines


def text_digest(text: str) -> str:
    """The digest of a text, whichever line ends it has."""
    return hashlib.sha256("\n".join(text.splitlines()).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    """The digest of a file, or of a folder's files without the hidden ones and Python's caches."""
    if path.is_dir():
        inside = sorted(each for each in path.iterdir() if not each.name.startswith((".", "__pycache__")))
        return text_digest("\n".join(f"{each.name} {file_digest(each)}" for each in inside))
    if not path.is_file():
        raise InputError(f"There is no file or folder {path}. Names in `files` start from the study folder.")
    status = path.stat()
    return _content_digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=4096)
def _content_digest(path: Path, *size_and_times: int) -> str:
    """The digest of a file's bytes. Its size and times only key the cache, so that a changed file is read again."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def path_in_copy(copy: Path, original: Path) -> Path:
    """Where a file is in a copy. Its whole path is repeated there, since it may be outside the study folder."""
    return copy.joinpath(*Path(os.path.normpath(original)).parts[1:])


class PrivateCopy:
    """A copy of some files in a scratch folder, which is deleted when the process ends."""

    def __init__(self, digests: Mapping[Path, str]) -> None:
        self.people_removed = 0
        with ExitStack() as stack:
            self.folder = stack.enter_context(scratch_folder())
            for original, digest in digests.items():
                _copy(original, path_in_copy(self.folder, original), digest)
            atexit.register(stack.pop_all().close)
        tables = (path for path in self.folder.rglob("*") if path.suffix.lower() in (".csv", *JSON_LINES))
        self._codes_by_file = {path: _participant_codes(path) for path in tables}

    def remove_erased(self, erased_among: ErasedAmong) -> None:
        """Take out the rows of CSV files, and the readers in files of labels, that belong to erased people."""
        present = set[str]().union(*self._codes_by_file.values())
        erased = set(erased_among(present)) if present else set()
        for path, codes in self._codes_by_file.items():
            if codes & erased:
                without = _csv_without if path.suffix.lower() == ".csv" else _labels_without
                write_atomically(path, without(path, erased))
                codes -= erased
        self.people_removed += len(erased)


@cache
def private_copy(digests: tuple[tuple[Path, str], ...]) -> PrivateCopy:
    """This process's one copy of these files. Raises InputError if it has none yet, and they have other digests."""
    return PrivateCopy(dict(digests))


def refuse_changed_originals(digests: Mapping[Path, str]) -> None:
    """From now on, make it an error in this process to open one of these files once it has changed.

    A plug-in that opens a file by its own path bypasses the copy. It must not run new weights under the old version.
    """
    originals, checking = {path.resolve(): digest for path, digest in digests.items()}, False

    def check(event: str, arguments: tuple[Any, ...]) -> None:
        nonlocal checking
        if event != "open" or checking or isinstance(arguments[0], int):
            return
        opened, checking = Path(os.fsdecode(arguments[0])).resolve(), True  # a digest opens files too
        try:
            for path, digest in originals.items():
                if opened.is_relative_to(path) and file_digest(path) != digest:
                    raise _changed(path)
        finally:
            checking = False

    sys.addaudithook(check)


def _copy(original: Path, copy: Path, digest: str) -> None:
    try:
        copy.parent.mkdir(parents=True, exist_ok=True)
        if original.is_dir():
            shutil.copytree(original, copy, dirs_exist_ok=True)
        else:
            shutil.copyfile(original, copy)
    except OSError as error:
        raise InputError(f"{original.name} cannot be copied to a temporary folder: {error}.") from None
    if file_digest(copy) != digest:
        raise _changed(original)


def _changed(path: Path) -> InputError:
    return InputError(f"{path.name} has changed since this version began. New trials use it after a restart.")


def _participant_codes(path: Path) -> set[str]:
    with suppress(InputError):  # it is not a text that an export or a file of labels could be
        return set(PARTICIPANT_CODE.findall(read_text(path, MAX_BYTES)))
    return set()


def _csv_without(path: Path, erased: set[str]) -> bytes:
    """The file without the rows that mention these people. Its delimiter, whichever it is, stays as it was."""
    rows = _CSV_ROW.findall(read_text(path, MAX_BYTES))
    return "".join(row for row in rows if erased.isdisjoint(PARTICIPANT_CODE.findall(row))).encode("utf-8-sig")


def _labels_without(path: Path, erased: set[str]) -> bytes:
    """The file without these people among its articles' readers. A line of any other format stays as it was."""
    lines = read_text(path, MAX_BYTES).split("\n")
    for number, line in enumerate(lines):
        with suppress(ValueError, LookupError, TypeError):
            article = json.loads(line.lstrip("\ufeff"))
            article["readers"] = [reader for reader in article["readers"] if reader["person"] not in erased]
            lines[number] = json.dumps(article)
    return "\n".join(lines).encode()
