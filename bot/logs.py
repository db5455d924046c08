"""Logging that cannot give away a secret, in a message or in a traceback."""

import logging
import sys
from collections.abc import Iterable


class Redacting(logging.Formatter):
    def __init__(self, secrets: Iterable[str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        self._secrets = list(secrets)

    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return text


def configure_logging(*secrets: str | None) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Redacting(filter(None, secrets)))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for ours in ("bot", "surveys"):
        logging.getLogger(ours).setLevel(logging.INFO)
    # These quote what they could not parse, which may hold a volunteer's name or words.
    for quoting in ("telegram", "aiohttp"):
        logging.getLogger(quoting).setLevel(logging.CRITICAL)
    sys.excepthook = lambda *error: logging.critical("The bot stopped on an unexpected error.", exc_info=error)
