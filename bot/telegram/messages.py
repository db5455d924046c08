"""A screen as the Bot API takes it. There is no parse mode: only the heading is styled, by position."""

from bot.telegram.api import Json
from bot.telegram.updates import Tapped
from surveys.conversation.course import ACCEPT, REJECT
from surveys.conversation.screens import ERASE, Button, Screen, length

_STYLES = {ACCEPT: "success", REJECT: "danger", ERASE: "danger"}
_NO_PREVIEW = {"is_disabled": True}


def message(screen: Screen, token: str) -> Json:
    body: Json = {"text": screen.text, "link_preview_options": _NO_PREVIEW}
    if screen.heading:
        body["entities"] = [{"type": "bold", "offset": 0, "length": length(screen.heading)}]
    if screen.rows:
        body["reply_markup"] = {"inline_keyboard": [[_button(button, token) for button in row] for row in screen.rows]}
    return body


def answered(tapped: Tapped, mark: str) -> Json:
    """The same text with the choice under it. An edit that names no keyboard removes the buttons."""
    bold = [entity for entity in tapped.entities if entity["type"] == "bold"]
    choice = {"type": "italic", "offset": length(tapped.text) + 1, "length": length(mark)}
    return {
        "text": f"{tapped.text}\n{mark}",
        "entities": [*bold, choice],
        "link_preview_options": _NO_PREVIEW,
    }


def _button(button: Button, token: str) -> Json:
    style = {"style": _STYLES[button.answer]} if button.answer in _STYLES else {}
    return {"text": button.label, "callback_data": f"{token}:{button.answer}", **style}
