"""Every word that a volunteer sees. Each field can be replaced under [wording] in study.toml."""

import re
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from hare_core.errors import suggestion
from surveys.study.fields import Label, Words

# Telegram's limit for the notice over a chat is 200 characters.
Brief = Annotated[Words, Field(max_length=200)]

_BLANK = re.compile(r"\{(\w+)\}")
STUDY_BLANKS = ("title", "contact", "retention", "minutes", "articles", "total_minutes")

CONSENT = """\
Welcome! This is a research study of software that shortens an article while you read it. You read articles \
one sentence at a time, say which sentences interest you, and answer a few short questions.

Time: about {minutes} min an article, and {total_minutes} min for all of them. You can pause or stop whenever you like.

Who can take part: adults (18 or older). It is voluntary. We expect no risk beyond that of reading the news, and \
no direct benefit to you.

What is seen: Telegram carries this chat and handles it under its own privacy policy. It shows the bot your \
name, username, Telegram id and anything you type. We keep none of these.

What we keep: your answers and their times, a random participant code, this consent, and a scrambled form of your \
Telegram id that lets you pick up where you left off. We keep them for {retention}, also after this bot closes. \
Results and anonymous answers may be published and shared with other researchers.

Changing your mind: send /withdraw at any time, or send us the code that /privacy shows, and your data are erased. \
You need give no reason. Anonymous data that are already published cannot be recalled.

Questions or complaints: {contact}

By agreeing you confirm that you are 18 or older and consent to all of the above."""

INSTRUCTIONS = """\
You will see an article one sentence at a time. For each: is it interesting to you?

👍 Accept: yes, I wanted to read that.
👎 Reject: no, I could have done without it.
✋ Stop: I have read enough of this article.

There are no right answers. Some sentences may be skipped as you go.

After the reading come a few quick ratings. Then you see every sentence that you did not read, and accept or \
reject those too.

You can leave at any point and come back later: /start brings up your place."""

DEBRIEF = """\
Thank you for taking part!

What this was about: for each article, one of several methods was drawn at random to decide which sentences you \
saw. Some learn from your answers, and others follow a fixed rule. Your ratings, and your answers about the \
sentences that you had not read, tell us which method best finds what a reader cares about.

Please do not share this with anyone who may still take part.

/privacy shows what we keep, and /withdraw erases it. Questions: {contact}"""


class Wording(BaseModel):
    """A text may use the study's blanks, such as {contact}, and those that its default uses."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    demonstration: Words = "This is a demonstration, not a real study."
    fiction: Words = "Some or all of the articles are fiction, written by a language model."
    consent: Words = CONSENT
    consent_id: Words = (
        "If you came from a recruiting platform, we also keep your participant ID there, only to confirm "
        "that you took part. It is never published with your answers."
    )
    agree: Label = "I agree"
    decline: Label = "No thanks"
    declined: Words = "That is fine. Nothing about you was stored. If you change your mind, send /start."
    closed: Words = "Thank you for your interest. This study is not taking new volunteers."
    link_needed: Words = "This study is by invitation. Please open it with the link that you were given."

    ask_id: Words = "Please type or paste your participant ID from the platform that sent you here."
    bad_id: Words = "That does not look like a participant ID. Please send the ID alone."
    no_id: Label = "I have no ID"

    instructions_heading: Words = "How it works"
    instructions: Words = INSTRUCTIONS
    begin: Label = "Got it"
    try_again: Words = "That is not quite right. Please read the instructions once more and try again."

    article: Words = "Article {number}. Start when you are ready."
    practice_intro: Words = "This one is for practice, and is not scored."
    start_reading: Label = "Start reading"
    accept: Label = "👍 Accept"
    reject: Label = "👎 Reject"
    stop: Label = "✋ Stop"
    scale: Words = "1 = {low}\n{points} = {high}"

    labelling_heading: Words = "Last step for this article"
    labelling: Words = (
        "Here come the sentences that you did not read, {count} in all. The question is the same: "
        "is it interesting to you?"
    )
    proceed: Label = "Continue"
    unread: Brief = "Interesting to you? ({count} left)"
    context: Brief = "For context, the sentence before:"

    article_done: Words = "Thank you, that article is done. Would you like another? ({count} to go)"
    interrupted: Words = "Sorry, a fault on our side ended that article early. It was nothing that you did."
    resume: Words = "There is more to read, if you like. ({count} to go)"
    next_article: Label = "Next article"
    finish: Label = "Finish"
    debrief: Words = DEBRIEF
    paused: Words = "Thank you. Your answers so far are saved."
    more_later: Words = "If you would like to read more later, send /start."
    completion_code: Words = "Your completion code: {code}"
    code_pending: Words = "Your completion code comes after the last article. ({count} to go)"

    chosen: Brief = "→ {choice}"
    too_fast: Brief = "That came very quickly, so it was not counted. Please tap again."
    help: Words = (
        "/start shows your place\n/privacy shows what we keep\n/withdraw erases your data\n\nQuestions: {contact}"
    )
    your_code: Words = (
        "Your participant code is {code}. To have your data erased, send /withdraw, or send this code to {contact}."
    )
    nothing_stored: Words = "Nothing about you is stored. /start shows how to take part."
    confirm_withdrawal: Words = "Withdraw from the study and erase all your answers? This cannot be undone."
    erase: Label = "Yes, erase my data"
    stay: Label = "No, keep my data"
    withdrawn: Words = (
        "You have withdrawn, and your data are erased. Thank you for your time. "
        "You can delete this chat in Telegram to remove your own copy."
    )

    menu_start: Brief = "Start, or pick up where you left off"
    menu_help: Brief = "How it works"
    menu_privacy: Brief = "What we keep, and your code"
    menu_withdraw: Brief = "Leave the study and erase your data"

    @field_validator("*")
    @classmethod
    def _is_fit_to_show(cls, text: str, info: ValidationInfo) -> str:
        own = _BLANK.findall(cls.model_fields[str(info.field_name)].default)
        known = [*own, *(STUDY_BLANKS if info.field_name in LONG_TEXTS else ())]
        for name in _BLANK.findall(text):
            if name not in known:
                raise ValueError(f"{{{name}}} cannot be filled in here. {suggestion(name, dict.fromkeys(known))}")
        if len(re.findall(r"(?m)^#(?: |$)", text)) > 1:
            raise ValueError("its lines still begin with #, which volunteers would see. Remove that from each")
        if "code" in own and "{code}" not in text:
            raise ValueError("must hold {code}, or the volunteer never sees it")
        return text


# Labels and notices have tight limits, so the study's blanks, of any length, are kept out of them.
LONG_TEXTS = frozenset(
    name
    for name, field in Wording.model_fields.items()
    if not any(getattr(rule, "max_length", None) for rule in field.metadata)
)


def fill(text: str, blanks: dict[str, object]) -> str:
    """One pass, so that braces in a title or a label stay as they are."""
    return _BLANK.sub(lambda blank: str(blanks[blank[1]]), text)
