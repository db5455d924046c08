"""The screen of each state, in the study's words."""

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
from surveys.conversation.states import Stage, State, Trial, TrialStatus
from surveys.study.design import PRACTICE_ARM
from surveys.study.questions import MultipleChoice, Question, Rating
from surveys.study.wording import fill


def consent(context: Context) -> Notice:
    study, design, words = context.study, context.study.design, context.words
    text = paragraphs(
        words.demonstration if design.has_placeholder_contact else "",
        words.fiction if study.sample_articles else "",
        words.consent,
        # For everyone, since a person may open their link only after agreeing.
        words.consent_id if study.keeps_ids else "",
        words.consent_comments if design.comments else "",
        words.no_link if not context.source and any(source.pays for source in design.sources) else "",
    )
    return Notice(context.say(text), (Option(AGREE, words.agree), Option(DECLINE, words.decline)), design.title)


def withdrawal(context: Context) -> Notice:
    words = context.words
    return Notice(context.say(words.confirm_withdrawal), (Option(ERASE, words.erase), Option(STAY, words.stay)))


def instructions(context: Context) -> str:
    design, words = context.study.design, context.words
    varied = words.instructions_feedback if context.study.has_implicit_feedback else ""
    return context.say(paragraphs(words.instructions, varied, words.instructions_budget if design.budget else ""))


def help_text(context: Context) -> str:
    return paragraphs(instructions(context), context.say(context.words.help))


def chosen(label: str | None, context: Context) -> str:
    return fill(context.words.chosen, {"choice": label}) if label else ""


def options(state: State, context: Context) -> tuple[Option, ...]:
    design, words = context.study.design, context.words
    match flow.question(design, state.stage, state.item):
        case Rating() as rating:
            return tuple(Option(point, point) for point in rating.answers)
        case MultipleChoice() as asked:
            return tuple(Option(answer, context.say(asked.option(answer))) for answer in asked.answers)
        case Question() as asked:
            return (Option(asked.answers[0], words.skip),)
    way_on = {Stage.IDENTIFYING: words.no_id, Stage.INSTRUCTIONS: words.begin, Stage.TITLE: words.start_reading}
    labels = {
        ACCEPT: words.accept,
        REJECT: words.reject,
        ONWARD: words.onward,
        STOP: words.stop,
        NEXT: words.next_article,
        FINISH: words.finish,
        GO: way_on.get(state.stage, words.proceed),
    }
    return tuple(Option(choice, labels[choice]) for choice in flow.choices(state, design))


def screen(state: State, context: Context) -> Screen:
    words, say, offered = context.words, context.say, options(state, context)
    match flow.question(context.study.design, state.stage, state.item):
        case Rating() as rating:
            low, high = say(rating.low), say(rating.high)
            legend = say(words.scale, low=low, high=high, start=rating.start, points=rating.top)
            return Scale(legend, offered, say(rating.text), low=low, high=high)
        case MultipleChoice(text=text):
            again = state.stage is Stage.COMPREHENSION and state.item
            return Choices(
                say(text), offered, "", paragraphs(say(words.try_again), instructions(context)) if again else ""
            )
        case Question(text=text):
            return TextBox(say(words.type_comment), offered, say(text), multiline=True)
    match state.stage, state.trial:
        case _, Trial() as trial:
            return _in_trial(state, trial, offered, context)
        case Stage.IDENTIFYING, _:
            return TextBox(say(words.ask_id), offered)
        case Stage.INSTRUCTIONS, _:
            return Notice(instructions(context), offered, say(words.instructions_heading))
    return _after_trial(state, offered, context)


def _in_trial(state: State, trial: Trial, offered: tuple[Option, ...], context: Context) -> Screen:
    study, design, words, say = context.study, context.study.design, context.words, context.say
    article, feedback = study.articles[trial.article], design.arm(trial.arm).feedback
    title, sentences = article.title, article.sentences
    match state.stage:
        case Stage.DECIDING:
            return Waiting(words.waiting)
        case Stage.READING:
            return Sentence(
                sentences[state.item],
                offered,
                title=title,
                feedback=feedback,
                _article=sentences,
                _shown=trial.shown,
                _accepts=trial.accepts,
            )
        case Stage.LABELLING:
            heading = fill(words.unread, {"count": len(flow.to_label(trial, study, state.item))})
            before = paragraphs(words.context, sentences[state.item - 1]) if design.show_context and state.item else ""
            return Sentence(sentences[state.item], offered, heading, before, title=title, feedback=None)
        case Stage.BRIEFING:
            body = words.labelling_all if design.labelling == "all" else words.labelling
            return Notice(say(body, count=len(flow.to_label(trial, study))), offered, say(words.labelling_heading))
    how = {"answer": words.how_answer, "reject_only": words.how_reject_only, "dwell": words.how_dwell}[feedback]
    intro = words.practice_intro if trial.arm == PRACTICE_ARM else words.article
    body = say(paragraphs(intro, how if study.has_implicit_feedback else ""), number=trial.order)
    return Notice(body, offered, title, feedback=feedback)


def _after_trial(state: State, offered: tuple[Option, ...], context: Context) -> Notice:
    words, source, left = context.words, context.source, flow.articles_left(state, context)
    code, url = _reward(context) if state.finished else ("", "")
    parts = [words.interrupted if state.outcome is TrialStatus.INTERRUPTED else ""]
    if state.stage is Stage.FINISHED:
        parts.append(words.debrief if state.debriefed else words.paused)
    else:
        parts.append(words.article_done if state.outcome is TrialStatus.COMPLETE else words.resume)
    parts += [words.completion_code if code else "", words.completion_url if url else ""]
    if source and source.pays and state.finished and not (code or url):
        parts.append(words.id_missing)
    if reopens := state.stage is Stage.FINISHED and left > 0:
        parts += [words.code_pending if source and source.pays and not state.finished else "", words.more_later]
    text = context.say(paragraphs(*parts), code=code, count=left)
    return Notice(text, offered, code=code, url=url, url_label=words.submit, reopens=reopens)


def _reward(context: Context) -> tuple[str, str]:
    """The completion code and address. An address that needs an id is no use without one."""
    source = context.source
    code, url = (source.completion_code or "", source.completion_url or "") if source else ("", "")
    if "{id}" in url and not context.recruit_id:
        return code, ""
    return code, fill(url, {"id": quote(context.recruit_id or "", safe=""), "code": quote(code, safe="")})
