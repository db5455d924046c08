"""Every screen that a volunteer can meet: for an ethics application, and to see that each fits a message."""

from collections.abc import Iterator
from dataclasses import replace

from surveys.conversation import screens
from surveys.conversation.course import Context, Stage, State, Status, Trial
from surveys.conversation.screens import MESSAGE_LIMIT, Screen, length, phrase
from surveys.study.design import PRACTICE_ARM
from surveys.study.version import Study
from surveys.study.wording import fill


def script(study: Study) -> Iterator[tuple[str, Screen]]:
    """(When it is shown, the screen), with the first article standing for all."""
    design, words = study.design, study.design.wording
    context = Context(study, study, None, None, lambda study, trial: None)
    trial = Trial(1, study.scored[0], design.arms[0].name, 0)
    everything = tuple((article, trial.arm) for article in study.scored)

    def at(stage: Stage, item: int = 0, trial: Trial | None = None) -> Screen:
        return screens.screen(State(stage, study.version, item, trial), context)

    def plain(text: str) -> Screen:
        return Screen(phrase(text, study, code="(their code)"))

    yield "Consent", screens.consent(study, None)
    for source in design.sources:
        if (consent := screens.consent(study, source)) != screens.consent(study, None):
            yield f"Consent, through the link of {source.name}", consent
    yield "If they decline", plain(words.declined)
    yield "If the study is closed or full", plain(words.closed)
    if design.require_link:
        yield "If they come without a link", plain(words.link_needed)
    if any(source.needs_id for source in design.sources):
        yield "If their link held no id", at(Stage.IDENTIFYING)
        yield "If what they type is not an id", plain(words.bad_id)
    yield "Instructions", at(Stage.INSTRUCTIONS)
    if design.comprehension:
        yield "Comprehension check", at(Stage.COMPREHENSION)
        yield "Comprehension check, second try", at(Stage.COMPREHENSION, 1)
    for i, choice in enumerate(design.choices):
        yield f"Asked once: {choice.name}", at(Stage.CHOICES, i)
    if design.practice_article:
        yield (
            "The practice article's title",
            at(Stage.TITLE, 0, Trial(0, design.practice_article, PRACTICE_ARM, 0)),
        )
    yield "Each article's title", at(Stage.TITLE, 0, trial)
    yield "Each sentence that the model shows", at(Stage.READING, 0, trial)
    yield "Under an answered message", Screen(fill(words.chosen, {"choice": words.accept}))
    yield "A notice, if a tap follows the last too closely", Screen(words.too_fast)
    for i, rating in enumerate(design.ratings):
        yield f"After each article: {rating.name}", at(Stage.RATING, i, trial)
    yield "Before the unread sentences", at(Stage.BRIEFING, 0, trial)
    yield (
        "Each unread sentence",
        at(Stage.LABELLING, min(1, len(study.articles[trial.article].sentences) - 1), trial),
    )
    between = State(Stage.BETWEEN, None, history=everything[:1], outcome=Status.COMPLETE)
    yield "Between articles", screens.screen(between, context)
    yield "If a fault ends an article", screens.screen(replace(between, outcome=Status.INTERRUPTED), context)
    yield "If they come back after finishing early", screens.screen(replace(between, outcome=None), context)
    early = replace(between, stage=Stage.FINISHED)
    last = State(Stage.FINISHED, None, history=everything, finished=True, debriefed=True)
    yield "Debrief", screens.screen(last, context)
    yield "Debrief, if they finish early", screens.screen(replace(early, debriefed=True), context)
    for source in (source for source in design.sources if source.completion_code):
        through = replace(context, source=source)
        yield f"Debrief, through the link of {source.name}", screens.screen(last, through)
        yield f"If they leave before the last article of {source.name}", screens.screen(early, through)
    yield "/help", Screen(screens.help_text(study, None))
    yield "/privacy, after the consent text", plain(words.your_code)
    yield "/privacy or /withdraw, before consent", plain(words.nothing_stored)
    yield "/withdraw", screens.withdrawal(study)
    yield "After withdrawing", plain(words.withdrawn)
    yield (
        "The menu of commands",
        Screen("\n".join(f"/{name}: {text}" for name, text in screens.menu(study).items())),
    )


def oversized(study: Study) -> list[str]:
    """A problem for each screen that Telegram would refuse. Sentences have a limit of their own."""
    room = MESSAGE_LIMIT - 300  # for the line that shows what was chosen
    return [
        f"The screen {when!r} would have {size} characters, and a message has room for {room}. "
        "Shorten it in study.toml."
        for when, screen in script(study)
        if (size := max(length(screen.text), length(screen.preface))) > room
    ]
