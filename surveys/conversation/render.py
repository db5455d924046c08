"""The screen for each state, in the study's wording. A channel then lays the screen out as a message or a page."""

from dataclasses import replace
from urllib.parse import quote

from surveys.conversation import flow
from surveys.conversation.context import Context
from surveys.conversation.screens import (
    ACCEPT,
    AGREE,
    DECLINE,
    ERASE,
    FINISH,
    GO,
    NEXT,
    ONWARD,
    REJECT,
    STAY,
    STOP,
    Choices,
    Notice,
    Option,
    Scale,
    Screen,
    Sentence,
    TextBox,
    Waiting,
    paragraphs,
)
from surveys.conversation.states import ChannelKind, Stage, State, Trial, TrialStatus
from surveys.conversation.text_direction import runs_right_to_left
from surveys.study.design import PRACTICE_ARM
from surveys.study.questions import SKIP, MultipleChoice, Question, ScaleQuestion
from surveys.study.wording import fill

Options = tuple[Option, ...]
# The key in the wording of each button's label. That of GO depends on the stage.
_LABELS = {
    ACCEPT: "accept",
    REJECT: "reject",
    ONWARD: "onward",
    STOP: "stop",
    NEXT: "next_article",
    FINISH: "finish",
    SKIP: "skip",
}
_GO_LABELS = {Stage.IDENTIFYING: "no_id", Stage.INSTRUCTIONS: "begin", Stage.TITLE: "start_reading"}


def consent(context: Context) -> Notice:
    study, design, words = context.study, context.study.design, context.words
    text = paragraphs(
        words.demonstration if design.has_placeholder_contact else "",
        words.fiction if study.sample_articles else "",
        words.consent,
        # Everyone is told that ids are kept, since a person may open their recruiting link only after agreeing.
        words.consent_id if study.keeps_ids else "",
        words.consent_comments if study.keeps_typed_text else "",
        words.no_link if not context.source and any(source.pays for source in design.sources) else "",
    )
    return Notice(context.say(text), (Option(AGREE, words.agree), Option(DECLINE, words.decline)), design.title)


def withdrawal(context: Context) -> Notice:
    words = context.words
    return Notice(context.say(words.confirm_withdrawal), (Option(ERASE, words.erase), Option(STAY, words.stay)))


def instructions(context: Context) -> str:
    design, words = context.study.design, context.words
    feedback_kinds = sorted(design.feedback_kinds)
    texts = [
        words.instructions,
        words.instructions_feedback if len(feedback_kinds) > 1 else "",
        words.instructions_budget if design.budget else "",
    ]
    if context.channel_kind is ChannelKind.BROWSER:
        texts += [getattr(words, f"page_hint_{feedback}") for feedback in feedback_kinds]
    return context.say(*texts)


def help_text(context: Context) -> str:
    words = context.words
    return paragraphs(instructions(context), context.say(words.help, words.give_id if context.lacks_id else ""))


def chosen(label: str | None, context: Context) -> str:
    """The line that shows which button was pressed; empty without a label."""
    if not label:
        return ""
    line = context.words.chosen
    # Arrows are not mirrored in right-to-left text as brackets are, so this one would point away from the label.
    if line.startswith("→") and runs_right_to_left(label, context.study.design.language):
        line = f"←{line[1:]}"
    return line.replace("{choice}", label)


def button_labels(state: State, context: Context) -> dict[str, str]:
    """The label of each choice that the open question accepts, in the order of the buttons."""
    design, words = context.study.design, context.words
    choices = flow.choices(state, design)
    if isinstance(question := design.question(state.stage, state.item), MultipleChoice):
        return {answer: context.say(question.option(answer)) for answer in choices}
    if state.stage is Stage.PICKING:
        titles = (context.study.articles[article].title for article in state.offered)
        return dict(zip(choices, titles, strict=True))
    if choices == (GO,):
        return {GO: getattr(words, _GO_LABELS.get(state.stage, "proceed"))}
    # A point of a scale is its own label.
    return {choice: getattr(words, _LABELS[choice]) if choice in _LABELS else choice for choice in choices}


def screen(state: State, context: Context) -> Screen:
    plain, words = _screen_of_stage(state, context), context.words
    if state.to_explain == "budget":
        return replace(plain, preface=context.say(words.budget_reached))
    # The screens between articles apologise by themselves, but the closing questions may come before those.
    if state.to_explain == "interrupted" and state.stage not in (Stage.BETWEEN, Stage.FINISHED):
        return replace(plain, preface=context.say(words.interrupted))
    return plain


def _screen_of_stage(state: State, context: Context) -> Screen:
    words, say = context.words, context.say
    options = tuple(map(Option._make, button_labels(state, context).items()))
    if question := context.study.design.question(state.stage, state.item):
        asked = _question_screen(question, state, options, context)
        # A chat still shows the title that a `before` question is about. A page has replaced it.
        if question.when == "before" and state.trial and context.channel_kind is ChannelKind.BROWSER:
            title = context.study.articles[state.trial.article].title
            return replace(asked, preface=say(words.in_article, article=title))
        return asked
    if state.stage is Stage.COMMENT_SAVED:
        return Notice(say(words.comment_saved), options)
    if state.stage is Stage.PICKING:
        return Choices(say(words.pick_article), options)
    if state.trial:
        return _trial_screen(state, state.trial, options, context)
    if state.stage is Stage.IDENTIFYING:
        return TextBox(say(words.ask_id), options)
    if state.stage is Stage.INSTRUCTIONS:
        return Notice(instructions(context), options, heading=say(words.instructions_heading))
    return _screen_after_trial(state, options, context)


def _question_screen(question: Question, state: State, options: Options, context: Context) -> Screen:
    words, say = context.words, context.say
    if isinstance(question, ScaleQuestion):
        low, high = say(question.low), say(question.high)
        legend = say(words.scale, low=low, high=high, start=question.start, points=question.top)
        return Scale(legend, options, heading=say(question.text), low=low, high=high)
    if isinstance(question, MultipleChoice):
        if state.stage is Stage.COMPREHENSION and state.item > 0:
            return Choices(say(question.text), options, heading=say(words.try_again), preface=instructions(context))
        return Choices(say(question.text), options)
    return TextBox(say(words.type_comment), options, heading=say(question.text), multiline=True)


def _trial_screen(state: State, trial: Trial, options: Options, context: Context) -> Screen:
    study, design, words, say = context.study, context.study.design, context.words, context.say
    article, feedback = study.articles[trial.article], design.arm(trial.arm).feedback
    title, sentences = article.title, article.sentences
    match state.stage:
        case Stage.DECIDING:
            return Waiting(words.waiting)
        case Stage.READING:
            return Sentence(
                sentences[state.item],
                options,
                title=title,
                feedback=feedback,
                _article=sentences,
                _shown=trial.shown,
                _accepts=trial.accepts,
            )
        case Stage.LABELLING:
            heading = fill(words.unread, {"count": flow.count_to_label(trial, study, state.item)})
            preface = paragraphs(words.context, sentences[state.item - 1]) if design.show_context and state.item else ""
            return Sentence(sentences[state.item], options, heading, preface, title=title, feedback=None)
        case Stage.BRIEFING:
            body = words.labelling_all if design.labelling == "all" else words.labelling
            count = flow.count_to_label(trial, study)
            return Notice(say(body, count=count), options, heading=say(words.labelling_heading))
    how = {"answer": words.how_answer, "reject_only": words.how_reject_only, "dwell": words.how_dwell}[feedback]
    intro = words.practice_intro if trial.arm == PRACTICE_ARM else words.article
    body = say(intro, how if study.has_implicit_feedback else "", number=trial.order)
    return Notice(body, options, heading=title)


def _screen_after_trial(state: State, options: Options, context: Context) -> Notice:
    """The offer of another article, or the last screen with the debrief and the completion code."""
    words, left = context.words, flow.articles_left(state, context)
    is_paid = bool(context.source and context.source.pays)
    code, url = _completion_code_and_url(context) if state.finished else ("", "")
    asks_id = state.stage is Stage.FINISHED and context.lacks_id
    can_read_more_later = state.stage is Stage.FINISHED and left > 0
    if state.stage is Stage.FINISHED:
        main_text = words.debrief if state.debriefed else words.paused
    else:
        main_text = words.article_done if state.outcome is TrialStatus.COMPLETE else words.resume
    credit = context.say(
        words.completion_code if code else "", words.completion_url if url else "", words.id_missing if asks_id else ""
    )
    # The code is filled in last, so that no direction mark is put into what the person copies.
    credit = fill(credit, {"code": code})
    before = context.say(words.interrupted if state.outcome is TrialStatus.INTERRUPTED else "", main_text, count=left)
    after = context.say(
        words.code_pending if is_paid and can_read_more_later and not state.finished else "",
        words.more_later if can_read_more_later else "",
        count=left,
    )
    return Notice(
        paragraphs(before, credit, after),
        options,
        code=code,
        url=url,
        url_label=words.submit,
        credit=credit,
        reopens=can_read_more_later,
        asks_id=asks_id,
    )


def _completion_code_and_url(context: Context) -> tuple[str, str]:
    """Each is empty if the person's source has none. So is a URL that needs a recruiting id which we do not have."""
    source = context.source
    code, url = (source.completion_code or "", source.completion_url or "") if source else ("", "")
    if "{id}" in url and not context.recruit_id:
        return code, ""
    return code, fill(url, {"id": quote(context.recruit_id or "", safe=""), "code": quote(code, safe="")})
