"""Where commands put files: replacing only their own, all or none, and leaving no stray copy of people's data."""

import hashlib
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from hare_core.errors import InputError
from surveys.gitignore import keep_from_git

_SCRATCH = ".writing-hare-"
# Its input ends when this process does, however that comes about.
_REMOVE_AT_EXIT = "import sys; sys.stdin.read(); import shutil; shutil.rmtree(sys.argv[1], ignore_errors=True)"


class Listing(BaseModel):
    """What a command notes in a folder that it has written."""

    digests: dict[str, str]
    study: str | None = None


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """An empty, private folder that outlives neither its use nor this process. By default, among temporary files."""
    parent = parent or Path(tempfile.gettempdir())
    sweep(parent)
    folder = parent / f"{_SCRATCH}{secrets.token_hex(8)}"
    folder.mkdir(mode=0o700)
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        stack.enter_context(FileLock(folder / "lock"))
        remover = stack.enter_context(
            subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _REMOVE_AT_EXIT, folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                # Apart from the terminal, so that closing it does not end both.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        )
        stack.callback(remover.kill)
        (folder / ".gitignore").write_text("*\n")
        (files := folder / "files").mkdir()
        yield files


def sweep(parent: Path | None = None) -> None:
    """Remove the scratch folders that a power cut left. One that is in use is locked."""
    for files in Path(parent or tempfile.gettempdir()).glob(f"{_SCRATCH}*/files"):
        with suppress(OSError):
            FileLock(files.with_name("lock")).acquire(blocking=False).lock.release()
            shutil.rmtree(files.parent)


@contextmanager
def output_folder(
    folder: Path, owner: str, private: bool = False, unlisted: Iterable[str] = (), study: str | None = None
) -> Iterator[Path]:
    """An empty folder to write into. Its files then take the place of those that `owner` wrote in `folder` before.

    `private` files are for this user alone, and git ignores them. `unlisted` names files that the caller knows
    to be the owner's, in a folder that has no list of them. `study` is the id of the study whose real data the files
    show, empty if that is unknown; such files give way only to that study's.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder to write into.")
    earlier = _read_listing(folder, owner)
    if earlier and earlier.study is not None and (study is None or len({earlier.study, study} - {""}) > 1):
        instead = "no real data" if study is None else "another study's"
        raise InputError(f"The {owner} in {folder} is of real data, and this one has {instead}. Name another --out.")
    with ExitStack() as undo:
        _make_folder(folder, undo, 0o700 if private else 0o777)
        with scratch_folder(folder) as staging, scratch_folder(folder) as displaced:
            yield staging
            new = {file.relative_to(staging).as_posix(): _digest(file) for file in staging.rglob("*") if file.is_file()}
            old = replaceable(folder, owner, new, unlisted)
            listing = _listing(folder, owner).name
            (staging / listing).write_text(Listing(digests=new, study=study).model_dump_json(indent=1), "utf-8")
            if private:
                for name in new:
                    with suppress(PermissionError):  # a memory stick has no modes
                        (staging / name).chmod(0o600)
                keep_from_git(folder, [listing, *new])
            # The list goes last and comes first, so that it covers whatever a crash leaves.
            with ExitStack() as back:
                _move([*old, listing], folder, displaced, back)
                _move([listing, *new], staging, folder, back)
                back.pop_all()
        undo.pop_all()


def replaceable(folder: Path, owner: str, names: Iterable[str], unlisted: Iterable[str] = ()) -> list[str]:
    """What `owner` wrote in `folder`. Raises if that was edited, or if one of `names` is somebody else's."""
    listing = _read_listing(folder, owner)
    listed = listing.digests if listing else {n: _digest(folder / n) for n in unlisted if (folder / n).is_file()}
    # A folder may have come from anyone, so its list cannot point outside it.
    inside = [name for name in listed if (folder / name).resolve().is_relative_to(folder.resolve())]
    ours = [name for name in inside if (folder / name).is_file() and _digest(folder / name) == listed[name]]
    if theirs := sorted(name for name in {*inside, *names}.difference(ours) if os.path.lexists(folder / name)):
        more = f" and {len(theirs) - 3} more" if len(theirs) > 3 else ""
        raise InputError(
            f"{folder} holds {', '.join(theirs[:3])}{more}, which `hare {owner}` did not write, or which someone has "
            "edited since. Nothing was replaced. Move or delete what is in the way, or name another folder."
        )
    return ours


def _move(names: Iterable[str], source: Path, target: Path, undo: ExitStack) -> None:
    for name in (name for name in names if (source / name).exists()):
        try:
            _make_folder((target / name).parent, undo)
            undo.callback(_move_back, source / name, target / name)
            (source / name).rename(target / name)
        except OSError as error:
            raise InputError(
                f"{name} cannot be replaced ({error.strerror}), so nothing was. If another program has it open, "
                "close it and try again."
            ) from error


def _move_back(source: Path, target: Path) -> None:
    if not source.exists():
        target.rename(source)


def _make_folder(folder: Path, undo: ExitStack, mode: int = 0o777) -> None:
    if not folder.is_dir():
        folder.mkdir(mode, parents=True)
        undo.callback(_remove_if_empty, folder)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _listing(folder: Path, owner: str) -> Path:
    return folder / f".hare-{owner}.json"


def _read_listing(folder: Path, owner: str) -> Listing | None:
    try:
        listing = Listing.model_validate_json(_listing(folder, owner).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValidationError):
        return None
    # `rm folder/*` leaves the list, which is hidden.
    return listing if any((folder / name).exists() for name in listing.digests) else None


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
