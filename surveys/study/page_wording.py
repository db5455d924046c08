"""The fixed words of the web pages. They are keys of [wording] in study.toml, like those in wording.py."""

from pydantic import BaseModel

from surveys.study.fields import Brief, Label, Paragraph


class PageWording(BaseModel):
    """Stored versions of a study hold every key, so no field can be removed or renamed."""

    page_help: Label = "Help"
    page_privacy: Label = "Privacy"
    page_withdraw: Label = "Withdraw"
    page_back: Label = "Back to the study"
    page_send: Label = "Send"
    page_copy: Label = "Copy"
    page_copied: Label = "Copied"
    page_read: Label = "What you have read"
    page_earlier: Label = "Show earlier sentences"
    page_rejected: Label = "Rejected:"
    page_hint_answer: Brief = "Swipe right to accept and left to reject, or use the arrow keys."
    page_hint_reject_only: Brief = "Scroll, tap or press space to move on. Swipe left or press ← to reject."
    page_hint_dwell: Brief = "Scroll, tap or press space to move on."
    page_looking_back: Brief = "You are looking back. Scroll down to go on."
    page_answered: Brief = "That tap was for an earlier screen, not this one. There, your first answer stands:"
    page_unsaved: Brief = "Not saved yet. Trying again…"
    page_outage: Paragraph = "The study cannot save anything just now. Earlier answers are safe. Please wait a moment."
    page_again: Label = "Try again"
    page_cookies: Brief = "This study needs one cookie to keep your place. Please allow cookies for this site."
    page_foreign: Brief = "That came from another site, so it was not taken."
    page_too_long: Brief = "That was too long to send, so it was not taken."
    page_busy: Brief = "Too many people are joining just now. Please try again in a few minutes."
