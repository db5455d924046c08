"""What the Bot API accepts, and what it does to a text on the way."""

import re

from bot.practice.api import Refusal

# Telegram ignores a field that it does not know. Here that is refused, so that a misspelt one shows.
# Each method has its required fields, then its optional ones.
FIELDS = {
    "getMe": ("", ""),
    "getUpdates": ("", "offset limit timeout allowed_updates"),
    "getWebhookInfo": ("", ""),
    "setWebhook": ("url", "secret_token max_connections allowed_updates drop_pending_updates"),
    "deleteWebhook": ("", "drop_pending_updates"),
    "setMyCommands": ("commands", "scope language_code"),
    "getMyCommands": ("", "scope language_code"),
    "deleteMyCommands": ("", "scope language_code"),
    "sendChatAction": ("chat_id action", ""),
    "sendMessage": ("chat_id text", "entities link_preview_options reply_markup"),
    "editMessageText": ("chat_id message_id text", "entities link_preview_options reply_markup"),
    "editMessageReplyMarkup": ("chat_id message_id", "reply_markup"),
    "answerCallbackQuery": ("callback_query_id", "text show_alert"),
}
FIELDS = {method: (set(need.split()), set(f"{need} {may}".split())) for method, (need, may) in FIELDS.items()}
CLEANING = dict.fromkeys(range(32), " ") | {10: "\n", 13: None} | dict.fromkeys(range(0x2028, 0x202F))


def require(condition, complaint):
    if not condition:
        raise Refusal(400, f"Bad Request: {complaint}")


def too_many_requests(seconds):
    return Refusal(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)


def units(text):
    return len(text.encode("utf-16-le")) // 2


def cleaned(text):
    """Of a run of direction marks, all but the last become zero-width non-joiners."""
    return re.sub("[\u200e\u200f](?=[\u200e\u200f])", "\u200c", text.translate(CLEANING).strip(" \n"))


def check(method, given):
    if method not in FIELDS:
        raise Refusal(404, "Not Found")
    required, known = FIELDS[method]
    require(required <= given.keys(), f"{required - given.keys()} is empty")
    require(given.keys() <= known, f"unknown field {given.keys() - known}")
    if method == "answerCallbackQuery":
        require(len(given.get("text") or "") <= 200, "MESSAGE_TOO_LONG")
    elif "text" in given:
        check_text(given["text"], given.get("entities", ()))
    for row in given.get("reply_markup", {}).get("inline_keyboard", ()):
        require(len(row) <= 8, "too many buttons in a row")
        for button in row:
            check_button(button)
    for command in given.get("commands", ()):
        require(re.fullmatch(r"[a-z0-9_]{1,32}", command["command"]), "BOT_COMMAND_INVALID")
        require(1 <= len(command["description"]) <= 256, "BOT_COMMAND_DESCRIPTION_INVALID")
    require(re.fullmatch(r"([a-z]{2})?", given.get("language_code", "")), "invalid language code specified")
    if method == "sendChatAction":
        require(given["action"] == "typing", "wrong parameter action in request")
    if method == "setWebhook":
        secret = given.get("secret_token", "none")
        require(re.fullmatch(r"[A-Za-z0-9_-]{1,256}", secret), "secret token contains unallowed characters")
        require(1 <= int(given.get("max_connections", 40)) <= 100, "max_connections is out of range")


def check_text(text, entities):
    require(cleaned(text), "message text is empty")
    length = units(text)
    require(length <= 4096, "message is too long")
    for entity in entities:
        require(entity["type"] in ("bold", "italic", "code"), "can't parse entities: unsupported type")
        inside = 0 <= entity["offset"] < entity["offset"] + entity["length"] <= length
        require(inside, "can't parse entities: entity ends after the end of the text")


def check_button(button):
    require(button.get("text"), "can't parse inline keyboard button: text is empty")
    require(button.get("style", "primary") in ("primary", "success", "danger"), "invalid button style specified")
    require(("url" in button) != ("callback_data" in button), "text buttons are unallowed in the inline keyboard")
    if "url" in button:
        require(re.fullmatch(r"https?://[^\s/.]+\.\S+", button["url"]), "BUTTON_URL_INVALID")
    if "callback_data" in button:
        require(1 <= len(button["callback_data"].encode()) <= 64, "BUTTON_DATA_INVALID")
