"""A screen as the Bot API takes it, and Telegram's limits. There is no parse mode: text is styled by position."""

import re
from dataclasses import replace
from functools import lru_cache
from unicodedata import bidirectional

from bot.telegram.api import Json
from bot.telegram.updates import Tap, callback_data
from surveys.conversation.screen_catalogue import list_screens
from surveys.conversation.screens import ACCEPT, DECLINE, ERASE, REJECT, Notice, Option, Scale, Screen, paragraphs
from surveys.conversation.states import ChannelKind
from surveys.conversation.text_direction import runs_right_to_left
from surveys.study.version import Study

# UTF-16 units in a message, less room for the line that shows what was chosen; and buttons in a row.
MESSAGE_ROOM = 4096 - 300
ROW_LIMIT = 8
# Telegram drops the characters that embed a direction, and keeps these two.
LEFT_TO_RIGHT_MARK, RIGHT_TO_LEFT_MARK = "\u200e", "\u200f"

_COMMAND = re.compile(r"(?<![\w/])/(?:start|help|privacy|withdraw)\b")
_STYLES = {ACCEPT: "success", REJECT: "danger", ERASE: "danger"}
_NO_PREVIEW = {"is_disabled": True}


def message(screen: Screen, token: str, language: str) -> Json:
    heading, text = _directed(screen.heading, language), _directed(screen.text, language)
    entities = [{"type": "bold", "offset": 0, "length": length(heading)}] if heading else []
    keyboard = [[_button(option, token, language) for option in row] for row in rows(screen)]
    if isinstance(screen, Notice) and screen.code and screen.code in text:
        before, code, after = text.rpartition(screen.code)
        if runs_right_to_left(text, language):
            # Or 4821-7730 would show as 7730-4821. The marks stay outside what is copied.
            before, after = _kept_apart(before + LEFT_TO_RIGHT_MARK), LEFT_TO_RIGHT_MARK + after
        # Telegram's apps copy this at a tap.
        entities.append({"type": "code", "offset": length(before), "length": length(code)})
        text = before + code + after
    if isinstance(screen, Notice) and screen.url:
        if screen.url_label:
            keyboard.append([{"text": _directed(screen.url_label, language), "url": screen.url}])
        else:
            text = paragraphs(text, screen.url)
    body: Json = {"text": text, "link_preview_options": _NO_PREVIEW}
    if entities:
        body["entities"] = entities
    if keyboard:
        body["reply_markup"] = {"inline_keyboard": keyboard}
    return body


def answered(tap: Tap, chosen: str, language: str) -> Json | None:
    """The same text with the choice under it, unless it has that. An edit with no keyboard drops it."""
    if tap.text.endswith(f"\n{(line := _directed(chosen, language))}"):
        return None
    choice = {"type": "italic", "offset": length(tap.text) + 1, "length": length(line)}
    return {"text": f"{tap.text}\n{line}", "entities": [*tap.styles, choice], "link_preview_options": _NO_PREVIEW}


def without_link_button(screen: Screen) -> Screen | None:
    """Telegram refuses a whole message for an address that it dislikes in a button, and the code would go with it."""
    return replace(screen, url_label="") if isinstance(screen, Notice) and screen.url and screen.url_label else None


def rows(screen: Screen) -> list[list[Option]]:
    options = list(screen.options)
    if isinstance(screen, Scale):
        width = len(options) if len(options) <= ROW_LIMIT else (len(options) + 1) // 2
        return [options[i : i + width] for i in range(0, len(options), width)]
    paired = len(options) > 1 and options[1].choice in (REJECT, DECLINE)
    return [options[:2], *([option] for option in options[2:])] if paired else [[option] for option in options]


def menu(study: Study) -> list[Json]:
    words = study.design.wording
    texts = {"start": words.menu_start, "help": words.menu_help, "privacy": words.menu_privacy}
    return [
        {"command": name, "description": text} for name, text in (texts | {"withdraw": words.menu_withdraw}).items()
    ]


def oversized(study: Study) -> list[str]:
    """A problem for each screen or sentence that Telegram would refuse."""
    screens = list_screens(study, ChannelKind.TELEGRAM)
    texts = {f"The screen {when!r}": max(screen.text, screen.preface, key=length) for when, screen in screens}
    texts |= {f"A sentence of {a.id}": max(a.sentences, key=length) for a in study.articles.values()}
    return [
        f"{what} would have {length(text)} characters, and a message has room for {MESSAGE_ROOM}. Shorten it."
        for what, text in texts.items()
        if length(text) > MESSAGE_ROOM
    ]


def length(text: str) -> int:
    """As Telegram counts."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _directed(text: str, language: str) -> str:
    return text if text.isascii() else "\n".join(_directed_line(line, language) for line in text.split("\n"))


@lru_cache(maxsize=4096)
def _directed_line(line: str, language: str) -> str:
    """Telegram sets a line's direction by its first letter, so a mark goes before one that runs the other way."""
    if leftwards := runs_right_to_left(line, language):
        # Or /start would show as start/.
        line = _COMMAND.sub(rf"{LEFT_TO_RIGHT_MARK}\g<0>", line)
    first = next((way for way in map(bidirectional, line) if way in ("L", "R", "AL")), "L")
    if (first != "L") == leftwards:
        return line
    return _kept_apart((RIGHT_TO_LEFT_MARK if leftwards else LEFT_TO_RIGHT_MARK) + line)


def _kept_apart(text: str) -> str:
    """Of two marks in a row, Telegram keeps only the second."""
    return text.replace(RIGHT_TO_LEFT_MARK + LEFT_TO_RIGHT_MARK, f"{RIGHT_TO_LEFT_MARK}\u200b{LEFT_TO_RIGHT_MARK}")


def _button(option: Option, token: str, language: str) -> Json:
    style = {"style": _STYLES[option.choice]} if option.choice in _STYLES else {}
    return {"text": _directed(option.label, language), "callback_data": callback_data(token, option.choice), **style}
