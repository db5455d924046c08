"""Logging that cannot give away a secret, in a message or in a traceback."""

import logging
import sys
from collections.abc import Iterable


class RedactingFormatter(logging.Formatter):
    def __init__(self, secrets: Iterable[str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        self._secrets = list(secrets)

    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return text


def configure_logging(*secrets: str | None) -> None:
    """Log to standard error, uncaught exceptions included, with each of `secrets` replaced by [redacted]."""
    handler = logging.StreamHandler()
    handler.setFormatter(RedactingFormatter(filter(None, secrets)))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in ("bot", "surveys"):
        logging.getLogger(package).setLevel(logging.INFO)
    # These libraries log input that they could not parse, which may hold a volunteer's name or words.
    for library in ("telegram", "aiohttp"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    sys.excepthook = lambda *error: logging.critical("The bot stopped on an unexpected error.", exc_info=error)
