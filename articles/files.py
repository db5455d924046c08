"""Reads users' text files, with size limits and clear errors, and writes files atomically."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, TextIOWrapper
from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from articles.code_pages import implausible_word
from hare_core.errors import InputError

MB = 1_000_000
MAX_BYTES = 20 * MB

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_NOT_TEXT = "this is not text in a known encoding. Save it as plain text in UTF-8."


def decode(data: bytes, origin: object, language: str | None = None) -> str:
    """Returns UTF-8, UTF-16 or else Windows-1252 bytes as text, with Unix line ends and no byte order mark.

    `origin` names the file in an error message. If `language` is given, Windows-1252 that is implausible in it is
    refused.
    """
    return str(_detect_encoding(data, origin, language)).replace("\r\n", "\n").replace("\r", "\n")


def _detect_encoding(data: bytes, origin: object, language: str | None) -> CharsetMatch:
    # charset_normalizer's statistical guesses misread files: a lone "é" as Cyrillic, "£" as Polish. A sample of one
    # byte gives it no statistics, so it picks the first of our encodings that can decode all the data.
    match = from_bytes(data, steps=1, chunk_size=1, threshold=100, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    if (best := match.best()) is None or "\0" in str(best):
        raise InputError(f"{origin}: {_NOT_TEXT}")
    if language and best.encoding == "cp1252" and (word := implausible_word(str(best), language)):
        raise InputError(
            f"{origin}: not UTF-8, and its letters would be garbled, as in {word[:30]!r} "
            f"(the study's language is {language!r}). Save it as UTF-8."
        )
    return best


@contextmanager
def _opened(path: Path, limit: int) -> Iterator[BufferedReader]:
    """Opens a file of at most `limit` bytes, and turns errors in reading or decoding it into InputError."""
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path}: larger than the limit of {limit // MB} MB. Shorten or divide it.")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    except UnicodeError as error:
        raise InputError(f"{path}: {_NOT_TEXT}") from error


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    with _opened(path, limit) as file:
        return file.read()


def read_lines(path: Path, limit: int, longest: int, language: str | None = None) -> Iterator[str]:
    """Yields the lines of a large file without loading it all. A line over `longest` characters comes in pieces."""
    with _opened(path, limit) as file:
        # Plain ASCII says nothing about the encoding, so take the first block that has other bytes as the sample.
        while (sample := file.read(MB)).isascii() and file.peek():
            pass
        # Extend the sample until it does not end in the middle of a multi-byte character.
        while not sample[-2:].isascii() and file.peek() and len(sample) < 2 * MB:
            sample += file.read(1_000)
        file.seek(0)
        encoding = _detect_encoding(sample, path, language).encoding.replace("utf_8", "utf_8_sig")
        with TextIOWrapper(file, encoding) as text:
            yield from iter(lambda: text.readline(longest), "")


def read_text(path: Path, limit: int = MAX_BYTES, language: str | None = None) -> str:
    return decode(read_bytes(Path(path), limit), path, language)


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Writes a file atomically: neither an interruption nor a power cut leaves it half-written."""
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
