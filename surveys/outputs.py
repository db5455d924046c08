"""The folders that commands write into.

A command writes its files into a hidden scratch folder inside the output folder, and then a manifest of their
checksums. It may replace only the files in its last manifest that are unchanged, so never a user's own. It moves those
into the scratch folder, moves the new files out, and moves the manifest out last. That last move is the commit: while
the manifest is still in the scratch folder, `_roll_back` can put the old files back. A command that fails rolls back
at once. One that is killed leaves its scratch folder unlocked, and the next command that uses the output folder rolls
back and deletes it. Git ignores scratch folders, and only their owner can open those that hold people's data.
"""

import errno
import hashlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from hare_core.errors import InputError
from surveys.gitignore import keep_from_git

_SCRATCH_PREFIX = ".writing-hare-"
_PENDING_MANIFEST = "pending-manifest.json"


class Manifest(BaseModel):
    """What a command last wrote in a folder. It is stored there as .hare-COMMAND.json."""

    digests: dict[str, str]  # the SHA-256 of each file, by its relative path
    study: str | None = None  # see `output_folder`


@contextmanager
def output_folder(
    folder: Path,
    command: str,
    private: bool = False,
    unlisted: Callable[[Path], Iterable[str]] = lambda folder: (),
    study: str | None = None,
) -> Iterator[Path]:
    """Yield an empty folder to write into. Its files then replace, all or none, those `command` wrote in `folder`.

    `private` files can be read only by this user, and git ignores them. `unlisted` names the command's files in a
    folder that has no manifest. `study` is the id of the study whose real data the files show: "" if the id is not
    known, and None if they show no real data. Files of real data are replaced only by those of the same study.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder to write into.")
    recover(folder)
    _require_same_study(folder, command, study)
    is_new = not folder.exists()
    folder.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
    try:
        with scratch_folder(folder, private) as scratch:
            (staging := scratch / "new").mkdir()
            yield staging
            manifest = Manifest(digests={name: _digest(staging / name) for name in _file_names(staging)}, study=study)
            old_names = replaceable(folder, command, manifest.digests, unlisted(folder))
            manifest_file = _manifest_file(folder, command)
            if private:
                for name in manifest.digests:
                    with suppress(PermissionError):  # A memory stick has no file modes.
                        (staging / name).chmod(0o600)
                keep_from_git(folder, [manifest_file.name, *manifest.digests])
            _swap(folder, scratch, old_names, manifest, manifest_file)
    except BaseException:
        if is_new:
            _remove_if_empty(folder)
        raise


def replaceable(folder: Path, command: str, new_names: Iterable[str], unlisted: Iterable[str] = ()) -> list[str]:
    """The files that `command` wrote in `folder`. Raises if one was edited, or another file has one of `new_names`."""
    if manifest := _last_manifest(folder, command):
        digests = manifest.digests
    else:
        digests = {name: _digest(folder / name) for name in unlisted if (folder / name).is_file()}
    listed = [name for name in digests if _is_inside(folder / name, folder)]
    ours = [name for name in listed if _has_digest(folder / name, digests[name])]
    theirs = sorted(name for name in {*listed, *new_names}.difference(ours) if os.path.lexists(folder / name))
    if theirs:
        more = f" and {len(theirs) - 3} more" if len(theirs) > 3 else ""
        raise InputError(
            f"{folder} holds {', '.join(theirs[:3])}{more}, which `hare {command}` did not write, or which someone has "
            "edited since. Nothing was replaced. Move or delete what is in the way, or name another folder."
        )
    return ours


def recover(folder: Path) -> None:
    """If a command was killed while it wrote to `folder`, make the files there whole and delete its scratch folder."""
    for scratch in _abandoned_scratch_folders(folder):
        _roll_back(folder, scratch)
        _delete_scratch(scratch)


@contextmanager
def scratch_folder(parent: Path | None = None, private: bool = True) -> Iterator[Path]:
    """Yield an empty folder that is deleted after use. By default it is among the system's temporary files.

    It is the subfolder `files` of a hidden container, which also holds the lock and a .gitignore.
    """
    parent = parent or Path(tempfile.gettempdir())
    delete_abandoned_scratch(parent)
    container = parent / f"{_SCRATCH_PREFIX}{secrets.token_hex(8)}"
    # On Windows, a file made under a 0o700 folder stays owner-only after it is moved out.
    container.mkdir(0o700 if private else 0o777)
    scratch = container / "files"
    try:
        with FileLock(container / "lock"):
            (container / ".gitignore").write_text("*\n")
            scratch.mkdir()  # Only once the lock is held, or another process could take it for abandoned.
            yield scratch
    finally:
        _delete_scratch(scratch)


def delete_abandoned_scratch(parent: Path | None = None) -> None:
    """Delete the scratch folders that killed commands left in `parent`: by default, among the temporary files."""
    for scratch in _abandoned_scratch_folders(parent or Path(tempfile.gettempdir())):
        _delete_scratch(scratch)


def _abandoned_scratch_folders(parent: Path) -> list[Path]:
    """The scratch folders in `parent` whose lock is free. The system frees a lock when its process ends."""
    abandoned = []
    for container in parent.glob(f"{_SCRATCH_PREFIX}*"):
        with suppress(OSError):  # It is in use, or another user's.
            if not container.is_symlink() and (container / "files").is_dir():
                with FileLock(container / "lock", timeout=0):
                    abandoned.append(container / "files")
    return abandoned


def _delete_scratch(scratch: Path) -> None:
    """Delete a scratch folder, unless it holds old files that `_roll_back` has yet to put back."""
    if not (scratch / _PENDING_MANIFEST).exists():
        shutil.rmtree(scratch, ignore_errors=True)  # The data must go before the .gitignore that covers it.
        shutil.rmtree(scratch.parent, ignore_errors=True)


def _swap(folder: Path, scratch: Path, old_names: Iterable[str], manifest: Manifest, manifest_file: Path) -> None:
    """Move the old files from `folder` to scratch/old, and the new ones from scratch/new to `folder`."""
    name = manifest_file.name  # the file in hand, for the error message
    try:
        (scratch / _PENDING_MANIFEST).write_text(manifest.model_dump_json(indent=1), "utf-8")
        for name in old_names:
            _move(name, folder, scratch / "old")
        for name in manifest.digests:
            _move(name, scratch / "new", folder)
        name = manifest_file.name
        (scratch / _PENDING_MANIFEST).replace(manifest_file)
    except OSError as error:
        raise InputError(
            f"{name} cannot be replaced ({error.strerror}), so nothing was. If another program has it open, "
            "close it and try again."
        ) from error
    finally:
        _roll_back(folder, scratch)  # After the commit, this does nothing.


def _roll_back(folder: Path, scratch: Path) -> None:
    """Undo a swap that was not committed. If this is interrupted too, it can be run again."""
    new, old = scratch / "new", scratch / "old"
    try:
        if pending := _read_manifest(scratch / _PENDING_MANIFEST):
            for name, digest in pending.digests.items():
                was_moved_out = not (new / name).exists()
                if was_moved_out and _has_digest(folder / name, digest):
                    _move(name, folder, new)
                    _remove_if_empty((folder / name).parent)
            for name in _file_names(old):
                _move(name, old, folder)
        (scratch / _PENDING_MANIFEST).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"A command was stopped while it replaced the files in {folder}. The earlier files that are in {old} "
            f"cannot be put back ({error}). Close or move what is in the way, and try again."
        ) from error


def _move(name: str, source: Path, target: Path) -> None:
    """Move a file into or out of a scratch folder. Raises if that would overwrite, or leave the output folder."""
    outer = Path(os.path.commonpath([source, target]))
    if not (_is_inside(source / name, outer) and _is_inside(target / name, outer)):
        raise PermissionError(errno.EACCES, "It leads outside the folder", name)
    if os.path.lexists(target / name):
        raise FileExistsError(errno.EEXIST, "Another file has its name", name)
    (target / name).parent.mkdir(parents=True, exist_ok=True)
    (source / name).replace(target / name)


def _require_same_study(folder: Path, command: str, study: str | None) -> None:
    """Raise if the command's files in `folder` show real data, and the new ones show none or another study's."""
    earlier = _last_manifest(folder, command)
    if earlier is None or earlier.study is None:
        return
    if study is None or (study and earlier.study and study != earlier.study):
        instead = "no real data" if study is None else "another study's"
        raise InputError(f"The {command} in {folder} is of real data, and this one has {instead}. Name another --out.")


def _last_manifest(folder: Path, command: str) -> Manifest | None:
    """The command's manifest in `folder`. None if all its files are gone: `rm folder/*` leaves the hidden manifest."""
    manifest = _read_manifest(_manifest_file(folder, command))
    return manifest if manifest and any((folder / name).exists() for name in manifest.digests) else None


def _manifest_file(folder: Path, command: str) -> Path:
    return folder / f".hare-{command}.json"


def _read_manifest(file: Path) -> Manifest | None:
    try:
        return Manifest.model_validate_json(file.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValidationError):
        return None


def _file_names(folder: Path) -> list[str]:
    return [file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()]


def _is_inside(path: Path, folder: Path) -> bool:
    """A folder may have come from anyone, so the names in its manifest and its links are not trusted to stay in it."""
    return path.resolve().is_relative_to(folder.resolve())


def _has_digest(file: Path, digest: str) -> bool:
    return file.is_file() and _digest(file) == digest


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
