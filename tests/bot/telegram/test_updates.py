import pytest

from bot.telegram.updates import UpdateReader
from surveys.conversation.events import IdGiven


@pytest.mark.parametrize("text", ["/id 123", "/id\n123", "/id\u3000123", "/ID@some_bot  123"])
def test_any_white_space_ends_a_command(text):
    message = {"chat": {"type": "private", "id": 1}, "from": {"id": 1}, "text": text}
    incoming = UpdateReader(b"key", frozenset(), practice=False).read({"update_id": 1, "message": message}, 0.0)
    assert incoming.event.action == IdGiven("123")
