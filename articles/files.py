"""The one place where bytes become text."""

import os
from pathlib import Path

from charset_normalizer import from_bytes

from hare_core.errors import InputError

MB = 1_000_000
MAX_BYTES = 20 * MB


def decode(data: bytes, origin: object, legacy: str = "cp1252") -> str:
    """UTF-8, UTF-16 or else the `legacy` code page, with Unix line ends and no byte order mark."""
    # Guessing from style misreads short files: a lone "é" as Cyrillic, a UTF-8 "€" as "â‚¬". With a
    # sample of one byte there is no style to go by, and the first encoding that fits the whole wins.
    match = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=["utf_8", "utf_16", legacy],
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in str(match):
        raise InputError(f"{origin}: this is not text in a known encoding. Save it as plain text in UTF-8.")
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path}: larger than the limit of {limit // MB} MB. Shorten or divide it.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    return decode(read_bytes(Path(path), limit), path)


def write_whole(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Neither an interruption nor a power cut leaves a half-written file under this name."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(mode)
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Check the folder and the disk.") from error
