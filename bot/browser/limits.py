"""How much the pages take in."""

from time import monotonic
from urllib.parse import parse_qsl

from aiohttp import web

# The longest comment fits, with every character escaped.
BODY_LIMIT = 64 * 1024
# For everyone together: a limit for each address would have to keep addresses, and would catch a class behind one.
ENROLMENTS_PER_HOUR = 10_000


async def read_form(request: web.Request) -> dict[str, str] | None:
    """None if it is over the limit."""
    body = b""
    while chunk := await request.content.readany():
        if len(body := body + chunk) > BODY_LIMIT:
            return None
    return dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))


class Enrolments:
    """An hour's worth may come at once."""

    def __init__(self, per_hour: int = ENROLMENTS_PER_HOUR) -> None:
        self._per_hour, self._room, self._counted_at = per_hour, float(per_hour), monotonic()

    def has_room(self) -> bool:
        now = monotonic()
        self._room = min(self._per_hour, self._room + (now - self._counted_at) * self._per_hour / 3600)
        self._counted_at = now
        return self._room >= 1

    def count(self) -> None:
        self._room -= 1
