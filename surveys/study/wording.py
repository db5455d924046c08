"""Every word that a volunteer sees. Each field can be replaced under [wording] in study.toml.

A text may hold blanks, such as {contact}, which `fill` replaces when it is shown.
"""

import re
from collections.abc import Mapping

from pydantic import ConfigDict, ValidationInfo, field_validator

from hare_core.errors import suggestion
from surveys.study.fields import Brief, Label, Paragraph, Words
from surveys.study.page_wording import PageWording

BLANK = re.compile(r"\{(\w+)\}")
# The blanks that describe the study as a whole. Any text without a length limit may use them.
STUDY_BLANKS = ("title", "contact", "retention", "minutes", "articles", "total_minutes", "to_label")
# Finds the commands that a volunteer can send in a chat, where a text names them.
CHAT_COMMAND = re.compile(r"(?<![\w/])/(?:start|id|help|privacy|withdraw)\b")
_BROWSER_PREFIX = "browser_"

# Each %s is a passage that differs between Telegram and the browser.
_CONSENT_TEMPLATE = """\
Welcome! This is a research study of software that shortens an article while you read it. You read articles \
one sentence at a time, say which sentences interest you, and answer a few short questions.

Time: about {minutes} min an article, and {total_minutes} min for all of them. You can pause or stop whenever you like.

Who can take part: adults (18 or older). It is voluntary. We expect no risk beyond that of reading the news, and \
no direct benefit to you.

What is seen: %s

What we keep: your answers and their times, a random participant code, this consent, and a scrambled form of %s \
that lets you pick up where you left off. We keep them for {retention}, also after this study closes. \
Results and anonymous answers may be published and shared with other researchers.

Changing your mind: %s, and your data are erased. \
You need give no reason. Anonymous data that are already published cannot be recalled.

Questions or complaints: {contact}

By agreeing you confirm that you are 18 or older and consent to all of this."""
_TELEGRAM_CONSENT = _CONSENT_TEMPLATE % (
    "Telegram carries this chat and handles it under its own privacy policy. It shows the bot your name, username, "
    "Telegram id and anything you type. We keep none of these, except as said below.",
    "your Telegram id",
    "send /withdraw at any time, or send us the code that /privacy shows",
)
_BROWSER_CONSENT = _CONSENT_TEMPLATE % (
    "like any website, this one and its host see your network address and kind of browser. We keep neither. "
    "The page measures how long each sentence is on your screen. Your browser keeps that time until you answer, and "
    "one cookie with a random key.",
    "that key",
    "choose Withdraw at any time, or send us the code shown under Privacy",
)

# Each channel adds its own ending to the next two texts.
# conversation/descriptions.py fills their blanks with passages that suit the study's design.
_INSTRUCTIONS = """\
{how_to_answer}

There are no right answers. Some sentences may be skipped as you go.

{afterwards}You can leave at any point and come back later: """

_DEBRIEF = """\
Thank you for taking part!

What this was about: {method} {purpose}

Please do not share this with anyone who may still take part.

"""
_STOP = "✋ Stop: I have read enough of this article."


class Wording(PageWording):
    """The [wording] section of study.toml, with its English defaults.

    A study's own text may use the blanks that its default uses and, if it has no length limit, STUDY_BLANKS.
    Stored versions of a study hold every key, so no field can be removed or renamed.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    # Consent, and recruiting links.
    demonstration: Words = "This is a demonstration, not a real study."
    fiction: Words = "Some or all of the articles are fiction, written by a language model."
    consent: Words = _TELEGRAM_CONSENT
    consent_id: Words = (
        "If you came from a recruiting platform, we also keep your participant ID there, only to confirm "
        "that you took part. Until we delete it, it is stored beside your answers. It is never published."
    )
    consent_comments: Words = (
        "Some questions ask you to type a comment, and can be skipped. We keep what you type there with your answers, "
        "and leave it out of the data that we share. Please do not write anything that identifies you."
    )
    no_link: Words = (
        "You came without a recruiting link, so you will get no completion code. If you were given a link, open it."
    )
    agree: Label = "I agree"
    decline: Label = "No thanks"
    declined: Words = "That is fine. Nothing about you was stored. If you change your mind, send /start."
    closed: Words = "Thank you for your interest. This study is not taking new volunteers."
    return_submission: Words = (
        "If a recruiting platform sent you, please return your submission there, or cancel your sign-up. "
        "You have done nothing wrong."
    )
    link_needed: Words = "This study is by invitation. Please open it with the link that you were given."
    find_link: Words = "To take part, open the link that you were given. If you have none, send /start."
    link_accepted: Words = "Your link is registered."
    link_unknown: Words = "That link is not one of this study's. Please check it, or write to {contact}."
    link_without_id: Words = "That link holds no valid participant ID, so nothing was changed. Please open it in full."
    link_other: Words = "You joined through another link, and its terms still apply. Questions: {contact}"
    link_refused: Words = (
        "That link cannot be registered for you, as its places are taken or not open to you, so you will get no "
        "completion code for it. Questions: {contact}"
    )

    # Asking for a recruiting id.
    ask_id: Words = "Please type or paste your participant ID from the platform that sent you here."
    bad_id: Words = "That does not look like a participant ID. Please send the ID alone."
    no_id: Label = "I have no ID"
    give_id: Words = "We have no participant ID for you. To add it, send /id followed by your ID."
    id_accepted: Words = "Your participant ID is registered."
    id_not_needed: Words = "We need no participant ID from you. If you were given a link to this study, open it."
    id_fixed: Words = "You have finished, so your participant ID can no longer be changed. Questions: {contact}"
    id_repeated: Words = (
        "This ID has already begun the study somewhere else. If you can, go on there. You may start again here, "
        "but you will be credited only once."
    )

    # Instructions.
    instructions_heading: Words = "How it works"
    instructions: Words = _INSTRUCTIONS + "/start brings up your place."
    instructions_answer: Words = (
        "You will see an article one sentence at a time. For each: is it interesting to you?\n\n"
        f"👍 Accept: yes, I wanted to read that.\n👎 Reject: no, I could have done without it.\n{_STOP}"
    )
    instructions_reject_only: Words = (
        "You will see an article one sentence at a time. Read on, and tell us when a sentence does not interest you."
        f"\n\nNext: on to the next sentence.\n👎 Reject: I could have done without that one.\n{_STOP}"
    )
    instructions_dwell: Words = (
        "You will see an article one sentence at a time. Just read it at your own pace.\n\n"
        f"Next: on to the next sentence.\n{_STOP}"
    )
    instructions_questions: Words = "After the reading come a few quick questions."
    instructions_labelling: Words = (
        "At the end of each article you see {to_label}, and say of each whether it interests you."
    )
    unread_sentences: Brief = "every sentence that you did not read"
    all_sentences: Brief = "all of the article's sentences"
    instructions_budget: Words = "You read only part of each article, so a reading may end in the middle of the story."
    instructions_feedback: Words = "For some articles you just move on, in place of answering. Each title says how."
    begin: Label = "Got it"
    try_again: Words = "That is not quite right. Please read the instructions once more and try again."

    # Reading an article, and the questions about it.
    pick_article: Words = "Which of these would you like to read?"
    article: Words = "Article {number}. Start when you are ready."
    practice_intro: Words = "This one is for practice, and is not scored."
    how_answer: Words = "Accept each sentence that interests you, and reject the others."
    how_reject_only: Words = "Move on to the next sentence as you read. Reject one only if it does not interest you."
    how_dwell: Words = "Just read at your own pace, and move on to the next sentence when you are ready."
    start_reading: Label = "Start reading"
    accept: Label = "👍 Accept"
    reject: Label = "👎 Reject"
    onward: Label = "Next"
    stop: Label = "✋ Stop"
    waiting: Brief = "One moment…"
    budget_reached: Words = "The reading ends here, because in this study you read only part of each article."
    scale: Words = "{start} = {low}\n{points} = {high}"
    type_comment: Words = "Type your answer, or skip this question."
    bad_comment: Words = "That was not saved. Please answer in text, of up to {limit} characters."
    skip: Label = "Skip"
    comment_saved: Words = "Your answer is saved. Anything more that you send now is added to it."
    comment_added: Words = "That was added to your last typed answer."
    comment_full: Words = "That was not saved, because your answer would be longer than {limit} characters."
    edit_not_saved: Words = "Changes to a message that you have already sent are not saved."

    # Labelling sentences after the reading.
    labelling_heading: Words = "Last step for this article"
    labelling: Words = (
        "Here come the sentences that you did not read, {count} in all. For each: is it interesting to you?"
    )
    labelling_all: Words = (
        "Here come all of the article's sentences, {count} in all. Those that you have read come again, so that every "
        "sentence is judged in the same way.\n\nFor each: is it interesting to you? Judge it afresh, whatever you did "
        "while reading. This is not a test of your memory."
    )
    proceed: Label = "Continue"
    unread: Brief = "Interesting to you? ({count} left)"
    context: Brief = "For context, the sentence before:"

    # The end of an article, and of the study.
    article_done: Words = "Thank you, that article is done. Would you like another? ({count} to go)"
    interrupted: Words = "Sorry, a fault on our side ended that article early. It was nothing that you did."
    resume: Words = "There is more to read, if you like. ({count} to go)"
    next_article: Label = "Next article"
    finish: Label = "Finish"
    debrief: Words = _DEBRIEF + "/privacy shows what we keep, and /withdraw erases it. Questions: {contact}"
    debrief_within: Words = (
        "for each article, one of several methods was drawn at random to decide which sentences you saw. "
        "A method may learn from how you read, or follow a fixed rule."
    )
    debrief_between: Words = (
        "one of several methods was drawn at random to decide which sentences you saw, in all of your articles. "
        "A method may learn from how you read, or follow a fixed rule."
    )
    debrief_one_method: Words = "a computer program decided which sentences you saw."
    debrief_sham: Words = "For comparison, a method was sometimes given random answers in place of the reader's own."
    debrief_unread: Words = (
        "Your answers about the sentences that you had not read tell us how well it found what you care about."
    )
    debrief_all: Words = (
        "Your answers about all the sentences, after each reading, tell us how well it found what you care about."
    )
    debrief_none: Words = "How you read, and your answers to any questions, tell us how well it served you."
    paused: Words = "Thank you. Your answers so far are saved."
    more_later: Words = "If you would like to read more later, send /start."
    completion_code: Words = "Your completion code: {code}"
    completion_url: Words = "To be credited, go back to the platform that sent you with the button below."
    submit: Label = "Confirm my participation"
    id_missing: Words = "We have no participant ID for you. To be credited, send it here now, or write to {contact}."
    code_pending: Words = "Your completion code comes after the last article. ({count} to go)"

    # Replies to taps and commands, and withdrawal.
    chosen: Brief = "→ {choice}"
    too_fast: Brief = "That came right after your last tap, so only the first one counted."
    use_buttons: Words = "Please answer with the buttons. Your message was not saved."
    not_saved: Words = "Your message was not saved. To tell us something, write to {contact}."
    in_article: Words = "Your article: {article}"
    help: Words = (
        "/start shows your place\n/privacy shows what we keep\n/withdraw erases your data\n\nQuestions: {contact}"
    )
    your_code: Words = (
        "Your participant code is {code}. To have your data erased, send /withdraw, or send this code to {contact}."
    )
    nothing_stored: Words = "Nothing about you is stored. /start shows how to take part."
    other_records: Words = (
        "Answers that were given under the same participant ID somewhere else, such as in another browser, are still "
        "stored. To erase those, withdraw there, or send your ID to {contact}."
    )
    withdrawn_here: Words = "You have withdrawn here, and the answers that you gave here are erased."
    confirm_withdrawal: Words = "Withdraw from the study and erase all your answers? This cannot be undone."
    erase: Label = "Yes, erase my data"
    stay: Label = "No, keep my data"
    withdrawn: Words = (
        "You have withdrawn, and your data are erased. Thank you for your time. "
        "You can delete this chat in Telegram to remove your own copy."
    )

    # Telegram's menu of commands.
    menu_start: Brief = "Start, or pick up where you left off"
    menu_help: Brief = "How it works"
    menu_privacy: Brief = "What we keep, and your code"
    menu_withdraw: Brief = "Leave the study and erase your data"

    # Web pages: personal links and shared computers.
    page_give_id: Label = "Enter your participant ID"
    page_device: Label = "Your personal link"
    page_personal: Paragraph = (
        "Save this link if you may want to go on in another browser or on another device. Keep it to yourself: "
        "whoever has it can answer as you."
    )
    page_bad_link: Brief = "That personal link leads to nobody. Please open it in full, with cookies allowed."
    page_switching: Paragraph = (
        "This browser holds someone's place, and that link leads to another's. Switch only if the link is your own. "
        "The other person's place is kept."
    )
    page_switch: Label = "Switch to the link's place"
    page_someone_else: Brief = "Someone else used this browser before you. Their place is kept, and you start afresh."
    page_who: Label = "Have you taken part here before?"
    page_who_current: Paragraph = (
        "Someone is already taking part in this browser. They joined on {time}. If that was not you, start as a new "
        "person: their place will be kept."
    )
    page_who_earlier: Paragraph = "People have taken part in this browser before. Their places are kept."
    page_not_listed: Brief = "If you took part earlier and are not listed, open your own link or your personal link."
    page_same_person: Label = "Go on as the same person"
    page_new_person: Label = "Start as a new person"
    page_earlier_person: Brief = "I am the person who joined on {time}"
    page_repeat: Paragraph = (
        "This ID has already begun the study in another browser. To go on where you left off, open the study in that "
        "browser, or open the personal link that it shows under Help.\n\nIf you cannot, you may start again here. "
        "You will be credited only once."
    )
    page_start_again: Label = "Start again"
    page_not_here: Paragraph = (
        "This browser does not hold the place that this page belongs to, so nothing was saved or changed just now. "
        "Unless you have withdrawn, you can get back to your place: open the link that you were given or your personal "
        "link, or use the browser that you began in."
    )
    page_shared: Paragraph = (
        "Several people have taken part in this browser. This page is about the one who joined on {time}. "
        "If that was not you, open your own link first."
    )
    page_clear: Label = "Clear this computer"
    page_clearing: Paragraph = (
        "This browser will forget you, so that someone else can take part. Your answers stay saved. "
        "To come back or to withdraw later, keep your personal link."
    )

    # In a browser, `browser_KEY` replaces `KEY`, whose default speaks of Telegram or its commands.
    browser_consent: Words = _BROWSER_CONSENT
    browser_declined: Words = "That is fine. Nothing was stored from this visit."
    browser_find_link: Words = "To take part, open the link that you were given."
    browser_instructions: Words = (
        _INSTRUCTIONS + "this browser remembers your place. In any other, use your personal link, which is under Help."
    )
    browser_debrief: Words = _DEBRIEF + "Privacy shows what we keep, and Withdraw erases it. Questions: {contact}"
    browser_more_later: Words = (
        "If you would like to read more later, come back in this browser, or by your personal link."
    )
    browser_help: Words = "Questions: {contact}"
    browser_your_code: Words = (
        "Your participant code is {code}. To have your data erased, choose Withdraw, or send this code to {contact}."
    )
    browser_nothing_stored: Words = (
        "No stored answers belong to this visit. If you took part earlier, those answers are still stored. To see or "
        "erase them, open your personal link, or your own link in the browser that you used, or write to {contact}."
    )
    browser_give_id: Words = "We have no participant ID for you. You can add it under Help."
    browser_id_missing: Words = "We have no participant ID for you. To be credited, enter it, or write to {contact}."
    browser_withdrawn: Words = "You have withdrawn, and your data are erased. Thank you for your time."

    def in_browser(self) -> "Wording":
        """A copy in which each key holds the text that a browser shows."""
        texts = {key: getattr(self, browser_key) for key, browser_key in self.browser_replacements().items()}
        return self.model_copy(update=texts)

    def browser_replacements(self) -> dict[str, str]:
        """The keys that are replaced in a browser, each with the `browser_` key that replaces it.

        If the study rewords a key but not its `browser_` key, the browser shows the study's text. An ethics board
        may have approved that text, so a default must not replace it.
        """
        reworded = self.reworded()
        pairs = {
            key.removeprefix(_BROWSER_PREFIX): key for key in Wording.model_fields if key.startswith(_BROWSER_PREFIX)
        }
        return {
            key: browser_key for key, browser_key in pairs.items() if browser_key in reworded or key not in reworded
        }

    def reworded(self) -> set[str]:
        """The keys whose text differs from the default."""
        return set(self.model_dump(exclude_defaults=True))

    @field_validator("*")
    @classmethod
    def _check_text(cls, text: str, info: ValidationInfo) -> str:
        default_blanks = blanks_in(cls.model_fields[str(info.field_name)].default)
        known = [*default_blanks, *(STUDY_BLANKS if info.field_name in _UNLIMITED_KEYS else ())]
        for name in blanks_in(text):
            if name not in known:
                raise ValueError(f"{{{name}}} cannot be filled in here. {suggestion(name, dict.fromkeys(known))}")
        # A commented-out text in study.toml may have been uncommented on its first line only.
        if len(re.findall(r"(?m)^#(?: |$)", text)) > 1:
            raise ValueError("its lines still begin with #, which volunteers would see. Remove that from each")
        if "code" in default_blanks and "{code}" not in text:
            raise ValueError("must hold {code}, or the volunteer never sees it")
        return text


# The keys with no length limit. Only these may use STUDY_BLANKS, whose values can be of any length.
_UNLIMITED_KEYS = frozenset(
    name
    for name, field in Wording.model_fields.items()
    if not any(getattr(rule, "max_length", None) for rule in field.metadata)
)


def blanks_in(text: str) -> list[str]:
    return BLANK.findall(text)


def fill(text: str, blanks: Mapping[str, object]) -> str:
    """The text with each {name} replaced by its value in `blanks`. An unknown name is left as it is.

    Values are not searched for blanks themselves, so braces in a title or a label stay.
    """
    return BLANK.sub(lambda blank: str(blanks.get(blank[1], blank[0])), text)
