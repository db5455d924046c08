"""Formats screens as Telegram messages, within Telegram's limits.

Styles are given as entities (an offset and a length), never as markup, so no text needs escaping.
"""

from bisect import bisect
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate
from unicodedata import bidirectional, east_asian_width

from bot.telegram.api import Json
from bot.telegram.updates import Tap, callback_data
from surveys.conversation.screen_catalogue import list_screens
from surveys.conversation.screens import (
    ACCEPT,
    DECLINE,
    ERASE,
    REJECT,
    Choices,
    Notice,
    Option,
    Scale,
    Screen,
    paragraphs,
)
from surveys.conversation.states import ChannelKind
from surveys.conversation.text_direction import LEFT_TO_RIGHT_MARK, runs_right_to_left
from surveys.study.version import Study
from surveys.study.wording import CHAT_COMMAND

# The UTF-16 units that a message holds, less room for the line that shows what was chosen.
MESSAGE_ROOM = 4096 - 300
BUTTONS_PER_ROW = 8
# Telegram's apps shorten a label that does not fit on its button, at the end or in the middle. So a label is taken to
# fit a small phone up to this width in Latin letters, and only the first half of that width is sure to show otherwise.
BUTTON_WIDTH = 28
# Telegram drops the characters that embed a direction, and keeps only this mark and LEFT_TO_RIGHT_MARK.
RIGHT_TO_LEFT_MARK = "\u200f"

_STYLES = {ACCEPT: "success", REJECT: "danger", ERASE: "danger"}
_NO_PREVIEW = {"is_disabled": True}


def message(screen: Screen, token: str, language: str) -> Json:
    """Return the parameters of sendMessage for a screen, whose buttons name `token`."""
    if isinstance(screen, Choices):
        screen = _with_legible_options(screen)
    heading, text = _with_direction(screen.heading, language), _with_direction(screen.text, language)
    entities = [{"type": "bold", "offset": 0, "length": length(heading)}] if heading else []
    keyboard = [[_button(option, token, language) for option in row] for row in rows(screen)]
    if isinstance(screen, Notice) and screen.code and screen.code in text:
        before, code, after = text.rpartition(screen.code)
        if runs_right_to_left(text, language):
            # Without direction marks, 4821-7730 would show as 7730-4821. They stay outside what is copied.
            before, after = _separate_marks(before + LEFT_TO_RIGHT_MARK), LEFT_TO_RIGHT_MARK + after
        # Telegram's apps copy text in the code style when it is tapped.
        entities.append({"type": "code", "offset": length(before), "length": length(code)})
        text = before + code + after
    if isinstance(screen, Notice) and screen.url:
        if screen.url_label:
            keyboard.append([{"text": _with_direction(screen.url_label, language), "url": screen.url}])
        else:
            text = paragraphs(text, screen.url)
    body: Json = {"text": text, "link_preview_options": _NO_PREVIEW}
    if entities:
        body["entities"] = entities
    if keyboard:
        body["reply_markup"] = {"inline_keyboard": keyboard}
    return body


def answered(tap: Tap, chosen: str, language: str) -> Json | None:
    """Return the edit that adds the choice to the tapped message and drops its buttons, or None if it was made."""
    line = _with_direction(chosen, language)
    if tap.text.endswith(f"\n{line}"):
        return None
    choice = {"type": "italic", "offset": length(tap.text) + 1, "length": length(line)}
    return {"text": f"{tap.text}\n{line}", "entities": [*tap.styles, choice], "link_preview_options": _NO_PREVIEW}


def without_link_button(screen: Screen) -> Screen | None:
    """Return the screen with its link as text, or None if it has no link button.

    Telegram refuses a whole message if it dislikes a button's address, and the completion code would be lost with it.
    """
    return replace(screen, url_label="") if isinstance(screen, Notice) and screen.url and screen.url_label else None


def rows(screen: Screen) -> list[list[Option]]:
    """Return the buttons by row: a scale in one row, a yes and its no side by side, and others alone.

    A scale that is too long for one row becomes one column. In two rows, its buttons would differ in width, and its
    middle points would look like ends.
    """
    options = list(screen.options)
    if isinstance(screen, Scale) and len(options) <= BUTTONS_PER_ROW:
        return [options]
    paired = len(options) > 1 and options[1].choice in (REJECT, DECLINE)
    one_per_row = [[option] for option in options]
    return [options[:2], *one_per_row[2:]] if paired else one_per_row


def menu(study: Study) -> list[Json]:
    """Return the commands for setMyCommands."""
    words = study.design.wording
    texts = {
        "start": words.menu_start,
        "help": words.menu_help,
        "privacy": words.menu_privacy,
        "withdraw": words.menu_withdraw,
    }
    return [{"command": name, "description": text} for name, text in texts.items()]


def oversized(study: Study) -> list[str]:
    """Return an error message for each screen or sentence that is too long for Telegram."""
    screens = list_screens(study, ChannelKind.TELEGRAM)
    texts = {f"The screen {when!r}": max(screen.text, screen.preface, key=length) for when, screen in screens}
    texts |= {f"A sentence of {a.id}": max(a.sentences, key=length) for a in study.articles.values()}
    return [
        f"{what} would have {length(text)} characters, and a message has room for {MESSAGE_ROOM}. Shorten it."
        for what, text in texts.items()
        if length(text) > MESSAGE_ROOM
    ]


def length(text: str) -> int:
    """Return the length in UTF-16 units, which is how Telegram counts."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _with_legible_options(screen: Choices) -> Choices:
    """Return the screen with its options also listed in the text, if a button is too narrow for one of them.

    Options whose shortened buttons would look alike are numbered.
    """
    labels = [option.label for option in screen.options]
    if len(set(map(_visible_part, labels))) < len(labels):
        labels = lines = [f"{number}. {label}" for number, label in enumerate(labels, start=1)]
    else:
        lines = [f"• {label}" for label in labels]
    options = tuple(Option(option.choice, label) for option, label in zip(screen.options, labels, strict=True))
    listed = replace(screen, options=options, body=paragraphs(screen.body, "\n".join(lines)))
    is_shortened = any(_visible_part(label) != label for label in labels)
    return listed if is_shortened and length(listed.text) <= MESSAGE_ROOM else replace(screen, options=options)


def _visible_part(label: str) -> str:
    """Return as much of the label as its button is sure to show."""
    widths = list(accumulate(2 if east_asian_width(character) in ("W", "F") else 1 for character in label))
    return label if max(widths, default=0) <= BUTTON_WIDTH else label[: bisect(widths, BUTTON_WIDTH // 2)]


def _with_direction(text: str, language: str) -> str:
    """Return the text with the direction marks that its lines need."""
    return text if text.isascii() else "\n".join(_line_with_direction(line, language) for line in text.split("\n"))


@lru_cache(maxsize=4096)
def _line_with_direction(line: str, language: str) -> str:
    """Telegram sets a line's direction by its first letter, so a mark goes before one that runs the other way."""
    if right_to_left := runs_right_to_left(line, language):
        # Without a mark, /start would show as start/.
        line = CHAT_COMMAND.sub(rf"{LEFT_TO_RIGHT_MARK}\g<0>", line)
    first = next((way for way in map(bidirectional, line) if way in ("L", "R", "AL")), "L")
    if (first != "L") == right_to_left:
        return line
    return _separate_marks((RIGHT_TO_LEFT_MARK if right_to_left else LEFT_TO_RIGHT_MARK) + line)


def _separate_marks(text: str) -> str:
    """Put a zero-width space between adjacent direction marks, of which Telegram would keep only the second."""
    return text.replace(RIGHT_TO_LEFT_MARK + LEFT_TO_RIGHT_MARK, f"{RIGHT_TO_LEFT_MARK}\u200b{LEFT_TO_RIGHT_MARK}")


def _button(option: Option, token: str, language: str) -> Json:
    style = {"style": _STYLES[option.choice]} if option.choice in _STYLES else {}
    return {
        "text": _with_direction(option.label, language),
        "callback_data": callback_data(token, option.choice),
        **style,
    }
