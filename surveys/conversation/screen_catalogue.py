"""A list of every screen that a volunteer can see.

`hare check --script` prints it, for an ethics application or a translator. `hare check` also uses it to find wording
that is untranslated or too long for Telegram.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from articles import DEFAULT_LANGUAGE
from hare_core import ModelName
from surveys.conversation import render
from surveys.conversation.context import Context
from surveys.conversation.screens import TEXT_LIMIT, Notice, Screen, paragraphs
from surveys.conversation.states import ChannelKind, Stage, State, Trial, TrialStatus
from surveys.study.design import PRACTICE_ARM, Design
from surveys.study.questions import PAPER_RATINGS
from surveys.study.version import Study
from surveys.study.wording import BLANK, CHAT_COMMAND, Wording

# Each screen, after a caption that says when it is shown.
Catalogue = Iterator[tuple[str, Screen]]
_TIMES = {"start": "At the start", "before": "Before an article", "article": "After an article", "end": "At the end"}


def list_screens(study: Study, channel_kind: ChannelKind) -> Catalogue:
    """Every screen in the order of the study. The first article stands for all of them."""
    return _catalogue(Context.for_guest(study, channel_kind))


def wording_notes(study: Study, channel_kinds: Sequence[ChannelKind]) -> Iterator[str]:
    """The notes of `hare check` on wording that is in the wrong language, or meant for the other channel."""
    language = study.design.language
    keys = dict.fromkeys(key for channel_kind in channel_kinds for key in untranslated(study, channel_kind))
    if language != DEFAULT_LANGUAGE and keys:
        yield f"the language is {language}, but these keys of [wording] are still in English: {', '.join(keys)}."
    if language != DEFAULT_LANGUAGE and (settings := _english_settings(study.design)):
        yield f"the language is {language}, but these settings still have their English default: {', '.join(settings)}."
    for key, text in study.browser_wording.model_dump().items() if ChannelKind.BROWSER in channel_kinds else ():
        if f"browser_{key}" in Wording.model_fields and ("Telegram" in text or CHAT_COMMAND.search(text)):
            yield f"`{key}` speaks of Telegram or its commands, and is shown in browsers too. Add `browser_{key}`."


def untranslated(study: Study, channel_kind: ChannelKind) -> list[str]:
    """The keys of the wording that this study's volunteers would see with their English default.

    To learn which keys are used, every default text is replaced by a marker with its key, and all screens are rendered.
    """
    words, context = study.design.wording, Context.for_guest(study, channel_kind)
    reworded = words.reworded()
    # In a browser, a key such as `help` is replaced by `browser_help`, so that is the key to translate.
    replacements = words.browser_replacements() if channel_kind is ChannelKind.BROWSER else {}
    key_in_file = {key: replacements.get(key, key) for key in Wording.model_fields}
    english = {key: text for key, text in context.words.model_dump().items() if key_in_file[key] not in reworded}
    # A marker keeps its text's blanks, because a blank such as {how_to_answer} brings in other keys.
    markers = {key: f"«{key}»" + "".join(blank[0] for blank in BLANK.finditer(text)) for key, text in english.items()}
    rendered = repr(list(_catalogue(context._replace(words=context.words.model_copy(update=markers)))))
    with_words = (key for key, text in english.items() if re.search("[a-z]", BLANK.sub("", text)))
    return [key_in_file[key] for key in with_words if f"«{key}»" in rendered]


def _english_settings(design: Design) -> list[str]:
    """The texts outside [wording] that volunteers would see with their English default."""
    english = [key for key in ("title", "retention") if getattr(design, key) == Design.model_fields[key].default]
    for rating in design.ratings:
        defaults = PAPER_RATINGS.get(rating.name, {})
        keys = (key for key in ("text", "low", "high") if getattr(rating, key) == defaults.get(key))
        english += [f"{key} of the rating {rating.name}" for key in keys]
    return english


def _catalogue(context: Context) -> Catalogue:
    for part in (_joining, _reading, _leaving, _at_any_time):
        yield from part(context)


def _screen_at(context: Context, stage: Stage, item: int = 0, trial: Trial | None = None) -> Screen:
    return render.screen(State(stage, context.study.version, item, trial), context)


def _message(context: Context, text: str) -> Screen:
    """A piece of wording that is no screen of its own, with example values in its blanks."""
    title = context.study.articles[context.study.scored[0]].title
    return Notice(
        context.say(text, code="(their code)", article=title, time="(date and time)", limit=f"{TEXT_LIMIT:,}")
    )


def _questions(context: Context, when: str, trial: Trial | None = None) -> Catalogue:
    for (stage, item), question in context.study.design.numbered_questions.items():
        if question.when == when:
            yield f"{_TIMES[when]}: {question.title}", _screen_at(context, Stage(stage), item, trial)


def _joining(context: Context) -> Catalogue:
    design, words = context.study.design, context.words
    yield "Consent", (plain := render.consent(context))
    for source in design.sources:
        if (consent := render.consent(context._replace(source=source))) != plain:
            yield f"Consent, through the link of {source.name}", consent
    yield "If they decline", _message(context, words.declined)
    yield "If the study is closed or full", _message(context, words.closed)
    if any(source.pays or source.needs_id for source in design.sources):
        yield "After that, if a platform sent them", _message(context, words.return_submission)
    if design.require_link:
        yield "If they come without a link", _message(context, words.link_needed)
    yield "If their link is not one of the study's", _message(context, words.link_unknown)
    if design.sources:
        yield "If they write before opening a link", _message(context, words.find_link)
        yield "If they open their link after joining", _message(context, words.link_accepted)
        yield "If that link has no place for them", _message(context, words.link_refused)
        yield "If they joined through another", _message(context, words.link_other)
    if context.study.keeps_ids:
        yield "If that link holds no id", _message(context, words.link_without_id)
        yield "If the link that they joined through held no id", _screen_at(context, Stage.IDENTIFYING)
        yield "If what they type is not an id", _message(context, words.bad_id)
        yield "For as long as we have no id", _message(context, words.give_id)
        yield "If they give their id later", _message(context, words.id_accepted)
        yield "If they give an id that their source does not keep", _message(context, words.id_not_needed)
        yield "If they give another id after finishing", _message(context, words.id_fixed)
        yield "If their id has begun the study elsewhere", _message(context, words.id_repeated)
    yield "Instructions", _screen_at(context, Stage.INSTRUCTIONS)
    if design.comprehension:
        yield "Comprehension check", _screen_at(context, Stage.COMPREHENSION)
        yield "Comprehension check, second try", _screen_at(context, Stage.COMPREHENSION, 1)
    yield from _questions(context, "start")


def _reading(context: Context) -> Catalogue:
    study, design, words = context.study, context.study.design, context.words
    if design.practice_article:
        yield (
            "The practice article's title",
            _screen_at(context, Stage.TITLE, 0, Trial(0, design.practice_article, PRACTICE_ARM, 0)),
        )
    if design.choose_from:
        offer = State(Stage.PICKING, study.version, offered=study.scored[: design.choose_from])
        yield "Picking each article", render.screen(offer, context)
    arm_by_feedback = {arm.feedback: arm.name for arm in design.arms}
    first_arm = next(iter(arm_by_feedback.values()))
    for feedback, arm in arm_by_feedback.items():
        trial = Trial(1, study.scored[0], arm, 0)
        under = f", with feedback by {feedback}" if study.has_implicit_feedback else ""
        yield f"Each article's title{under}", _screen_at(context, Stage.TITLE, 0, trial)
        if arm == first_arm:
            yield from _questions(context, "before", trial)
        yield f"Each sentence that the model shows{under}", _screen_at(context, Stage.READING, 0, trial)
    if any(arm.files or ModelName.parse(arm.model).is_plugin for arm in design.arms):
        yield "While a model of your own decides", _screen_at(context, Stage.DECIDING, 0, trial)
    yield "Under an answered message", Notice(render.chosen(words.accept, context))
    if design.budget:
        yield "When a reading reaches the budget", _message(context, words.budget_reached)
    yield from _questions(context, "article", trial)
    if design.labelling != "none":
        yield "Before the sentences to label", _screen_at(context, Stage.BRIEFING, 0, trial)
        yield "Each sentence to label", _screen_at(context, Stage.LABELLING, 1, trial)


def _leaving(context: Context) -> Catalogue:
    everything = tuple((article, "") for article in context.study.scored)
    # The quota is set aside, so that a study of one article has these screens too.
    context = context._replace(quota=None)
    between = State(Stage.BETWEEN, None, history=everything[1:], outcome=TrialStatus.COMPLETE)
    early = replace(between, stage=Stage.FINISHED)
    last = State(Stage.FINISHED, None, history=everything, finished=True, debriefed=True)
    yield "Between articles", render.screen(between, context)
    yield "If a fault ends an article", render.screen(replace(between, outcome=TrialStatus.INTERRUPTED), context)
    yield "If they come back after finishing early", render.screen(replace(between, outcome=None), context)
    yield from _questions(context, "end")
    yield "Debrief", render.screen(last, context)
    yield "Debrief, if they finish early", render.screen(replace(early, debriefed=True), context)
    for source in (source for source in context.study.design.sources if source.pays):
        through = context._replace(source=source, recruit_id="THEIR-ID")
        yield f"Debrief, through the link of {source.name}", (paid := render.screen(last, through))
        if (without_id := render.screen(last, through._replace(recruit_id=None))) != paid:
            yield "The same, if they gave no id", without_id
        yield f"If they leave before the last article of {source.name}", render.screen(early, through)


def _at_any_time(context: Context) -> Catalogue:
    words = context.words
    yield "If a tap follows the last too closely", _message(context, words.too_fast)
    yield "If they come back in mid-article", _message(context, words.in_article)
    yield "If they type where a button is wanted", _message(context, words.use_buttons)
    if context.study.keeps_typed_text:
        yield "If a comment is empty or too long", _message(context, words.bad_comment)
        if context.channel_kind is ChannelKind.TELEGRAM:
            yield "Between two typed answers", _screen_at(context, Stage.COMMENT_SAVED)
            yield "If they send more after a comment", _message(context, words.comment_added)
            yield "If that makes the comment too long", _message(context, words.comment_full)
            yield "If they write after the last screen", _message(context, words.not_saved)
    if context.channel_kind is ChannelKind.TELEGRAM and (context.study.keeps_typed_text or context.study.keeps_ids):
        yield "If they edit a message", _message(context, words.edit_not_saved)
    yield "Help", Notice(render.help_text(context))
    yield "Privacy, after the consent text", _message(context, words.your_code)
    yield "Privacy or withdrawal, before consent", _message(context, words.nothing_stored)
    yield "Withdrawal", render.withdrawal(context)
    yield "After withdrawing", _message(context, words.withdrawn)
    if context.study.keeps_ids:
        in_part = paragraphs(words.withdrawn_here, words.other_records)
        yield "The same, if their id has another record", _message(context, in_part)
    # The keys of a channel's menus and fixed labels begin with its prefix.
    prefix = "page_" if context.channel_kind is ChannelKind.BROWSER else "menu_"
    own = (text for key, text in words.model_dump().items() if key.startswith(prefix))
    yield "The menu and other fixed words", _message(context, "\n".join(own))
