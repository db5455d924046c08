"""What a volunteer sees in each state. All of it is plain text, so nothing in an article can become markup."""

from dataclasses import dataclass
from typing import NamedTuple

from surveys.conversation import course as conversation
from surveys.conversation.course import ACCEPT, FINISH, GO, NEXT, REJECT, STOP, Context, Stage, State, Status, Trial
from surveys.study.design import PRACTICE_ARM
from surveys.study.sources import Source
from surveys.study.version import Study
from surveys.study.wording import fill

AGREE, DECLINE, ERASE, STAY = "y", "n", "erase", "stay"
# Telegram's limits: UTF-16 units in a message, and buttons in a row.
MESSAGE_LIMIT = 4096
ROW_LIMIT = 8


class Button(NamedTuple):
    label: str
    answer: str


@dataclass(frozen=True, slots=True)
class Screen:
    body: str
    rows: tuple[tuple[Button, ...], ...] = ()
    heading: str = ""
    # A message of its own before this one, since the message with a sentence's buttons holds no other sentence.
    preface: str = ""

    @property
    def text(self) -> str:
        return _join(self.heading, self.body)

    def label(self, answer: str) -> str | None:
        return next((button.label for row in self.rows for button in row if button.answer == answer), None)


def length(text: str) -> int:
    """As Telegram counts."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def phrase(text: str, study: Study, source: Source | None = None, **blanks: object) -> str:
    """A piece of the study's wording with its blanks filled in."""
    design = study.design
    known: dict[str, object] = {
        "title": design.title,
        "contact": design.contact,
        "retention": design.retention,
        "minutes": max(1, round(study.minutes_per_article)),
        "articles": study.most_articles(source),
        "total_minutes": study.total_minutes(source),
    }
    return fill(text, known | blanks)


def consent(study: Study, source: Source | None) -> Screen:
    design, words = study.design, study.design.wording
    text = _join(
        words.demonstration if design.has_placeholder_contact else "",
        words.fiction if study.sample_articles else "",
        words.consent,
        # For everyone, since a person may open their link only after agreeing.
        words.consent_id if any(each.needs_id for each in design.sources) else "",
    )
    buttons = (Button(words.agree, AGREE), Button(words.decline, DECLINE))
    return Screen(phrase(text, study, source), (buttons,), design.title)


def withdrawal(study: Study) -> Screen:
    words = study.design.wording
    rows = (Button(words.erase, ERASE),), (Button(words.stay, STAY),)
    return Screen(phrase(words.confirm_withdrawal, study), rows)


def help_text(study: Study, source: Source | None) -> str:
    return phrase(_join(study.design.wording.instructions, study.design.wording.help), study, source)


def menu(study: Study) -> dict[str, str]:
    words = study.design.wording
    return {
        "start": words.menu_start,
        "help": words.menu_help,
        "privacy": words.menu_privacy,
        "withdraw": words.menu_withdraw,
    }


def screen(state: State, context: Context) -> Screen:
    if state.trial:
        return _in_trial(state, state.trial, context.study, context.source)
    study, source = context.study, context.source
    design, words = study.design, study.design.wording
    match state.stage:
        case Stage.IDENTIFYING:
            return Screen(phrase(words.ask_id, study, source), _go(words.no_id))
        case Stage.INSTRUCTIONS:
            heading = phrase(words.instructions_heading, study, source)
            return Screen(phrase(words.instructions, study, source), _go(words.begin), heading)
        case Stage.COMPREHENSION if check := design.comprehension:
            again = phrase(_join(words.try_again, words.instructions), study, source) if state.item else ""
            return Screen(check.text, _options(check.options), preface=again)
        case Stage.CHOICES:
            return Screen(design.choices[state.item].text, _options(design.choices[state.item].options))
    return _after_trial(state, context)


def _in_trial(state: State, trial: Trial, study: Study, source: Source | None) -> Screen:
    design, words, article = study.design, study.design.wording, study.articles[trial.article]
    verdicts = Button(words.accept, ACCEPT), Button(words.reject, REJECT)
    match state.stage:
        case Stage.READING:
            return Screen(article.sentences[state.item], (verdicts, (Button(words.stop, STOP),)))
        case Stage.LABELLING:
            heading = fill(words.unread, {"count": len(conversation.unread(trial, study, state.item))})
            before = article.sentences[state.item - 1] if design.show_context and state.item else ""
            return Screen(article.sentences[state.item], (verdicts,), heading, before and _join(words.context, before))
        case Stage.RATING:
            rating = design.ratings[state.item]
            scale = phrase(words.scale, study, source, low=rating.low, high=rating.high, points=rating.points)
            points = [Button(point, point) for point in conversation.answers(state, study)]
            width = len(points) if len(points) <= ROW_LIMIT else (len(points) + 1) // 2
            return Screen(scale, tuple(tuple(points[i : i + width]) for i in range(0, len(points), width)), rating.text)
        case Stage.BRIEFING:
            body = phrase(words.labelling, study, source, count=len(conversation.unread(trial, study)))
            return Screen(body, _go(words.proceed), phrase(words.labelling_heading, study, source))
    intro = words.practice_intro if trial.arm == PRACTICE_ARM else words.article
    return Screen(phrase(intro, study, source, number=trial.order), _go(words.start_reading), article.title)


def _after_trial(state: State, context: Context) -> Screen:
    study, source = context.study, context.source
    words, left = study.design.wording, conversation.articles_left(state, context)
    apology = words.interrupted if state.outcome is Status.INTERRUPTED else ""
    code = source and source.completion_code
    reward = words.completion_code if code and state.finished else ""
    if state.stage is Stage.FINISHED:
        pending = words.code_pending if code and not state.finished else ""
        text = _join(
            apology,
            words.debrief if state.debriefed else words.paused,
            reward,
            pending,
            words.more_later if left else "",
        )
        return Screen(phrase(text, study, source, code=code, count=left))
    text = _join(apology, words.article_done if state.outcome is Status.COMPLETE else words.resume, reward)
    rows = (Button(words.next_article, NEXT),), (Button(words.finish, FINISH),)
    return Screen(phrase(text, study, source, code=code, count=left), rows)


def _go(label: str) -> tuple[tuple[Button, ...], ...]:
    return ((Button(label, GO),),)


def _options(options: tuple[str, ...]) -> tuple[tuple[Button, ...], ...]:
    return tuple((Button(option, str(number)),) for number, option in enumerate(options, 1))


def _join(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))
