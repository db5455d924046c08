"""`hare check`: everything that can be wrong before launch, and the design in a few lines."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Annotated

import typer

from bot import preflight
from bot.logs import configure_logging
from bot.responses import existing_database, has_database
from bot.settings import Settings, load_settings, local_secret, secret_file
from bot.study_guard import StudyGuard
from bot.telegram import layout
from bot.telegram.api import connect
from bot.terminal import say, table
from hare_core.errors import InputError
from surveys.conversation.screen_catalogue import list_screens, wording_notes
from surveys.conversation.screens import Notice
from surveys.conversation.states import ChannelKind
from surveys.store import meta
from surveys.study import findings
from surveys.study.design import Arm
from surveys.study.model_checks import examine_models
from surveys.study.version import Study

_WHEN_ASKED = {
    "start": "At the start",
    "before": "Before each article",
    "article": "After each article",
    "end": "At the end",
}
_ASSIGNMENTS = {
    "balanced": "each person meets the arms in turn",
    "simple": "each article's arm is drawn at random",
    "between": "each person keeps one arm",
}


def check(
    show_script: Annotated[bool, typer.Option("--script", help="Print every screen that a volunteer can see.")] = False,
) -> None:
    """Report everything that is wrong before launch, and print the design."""
    problems: list[str] = []

    @contextmanager
    def collecting_problems() -> Iterator[None]:
        try:
            yield
        except InputError as error:
            problems.extend(error.problems)

    settings, bot_name = load_settings(problems), "BOT"
    configure_logging()
    study, serving_problems = preflight.examine(settings, live=True)
    problems += serving_problems
    model_notes: list[str] = []
    with collecting_problems():
        problems += findings.check_only_problems(settings.study)
        model_problems, model_notes = examine_models(settings.study)
        problems += model_problems
    if has_database(settings):
        with collecting_problems():
            asyncio.run(_check_database(settings, study))
    if settings.token:
        with collecting_problems():
            bot_name = asyncio.run(_bot_name(settings.api_url, settings.token))

    if study and show_script:
        _print_script(study, settings.channel_kinds)
    elif study:
        _print_design(study)
        _print_links(study, settings, bot_name)
        wording = wording_notes(study, settings.channel_kinds)
        for note in (*findings.notes(study, settings.study), *model_notes, *wording, *preflight.notes(settings)):
            say(f"Note: {note}", "yellow")
    if found := list(dict.fromkeys(problems)):
        raise InputError(*found, f"{len(found)} problem{'s' * (len(found) > 1)} to mend before launch.")
    if not show_script:
        say("No problems found.", "green")


async def _check_database(settings: Settings, study: Study | None) -> None:
    """Raise if the database does not open, or if `hare` would refuse to serve this study from it."""
    async with existing_database(settings) as database:
        await database.require_utf8()
        if study:
            await StudyGuard(database, settings, study, take_over=False).refuse_other_study()
        if settings.secret or settings.live:
            secret = settings.secret or (local_secret() if secret_file().exists() else "")
            await database.read(partial(meta.check_secret, secret=secret))


async def _bot_name(api_url: str, token: str) -> str:
    async with connect(api_url, token) as api:
        return await api.username()


def _print_design(study: Study) -> None:
    design = study.design
    lengths = [len(study.articles[name].sentences) for name in study.scored]
    say(f"{design.title} ({'open' if design.open else 'closed'}, version {study.version})", "bold")
    say(f"Contact: {design.contact}")
    practice = f", after {design.practice_article} for practice" if design.practice_article else ""
    say(f"Articles: {len(lengths)}, of {min(lengths)} to {max(lengths)} sentences{practice}")
    if design.choose_from:
        say(f"The reader chooses each article from {design.choose_from} titles.")
    for when, label in _WHEN_ASKED.items():
        asked = [question.name for question in design.named_questions if question.when == when]
        if when == "start" and design.comprehension:
            asked.append("the comprehension check")
        if when == "article" and design.quiz:
            asked.append("the quiz")
        say(f"{label}: {', '.join(asked) or 'no questions'}")
    budget = f"{design.budget:.0%} of each article" if design.budget else "none"
    say(f"Budget: {budget}. Sentences labelled afterwards: {design.labelling}.")
    assignment = f"{design.assignment} ({_ASSIGNMENTS[design.assignment]})"
    say(f"Assignment: {assignment}. Primary measure: {design.primary_measure}.")
    say(
        f"Estimated time: {study.minutes_per_article:.1f} minutes an article, "
        f"{study.total_minutes(None)} minutes per volunteer for {study.most_articles(None)}.\n"
    )
    table(
        "Arms",
        ["name", "model", "feedback", "parameters"],
        (_arm_row(arm, study) for arm in design.arms),
    )
    if any(arm.sham for arm in design.arms):
        say("In a sham arm, the model is told coin flips in place of the reader's answers.\n")


def _arm_row(arm: Arm, study: Study) -> tuple[str, str, str, str]:
    parameters = [f"{name}={value}" for name, value in arm.parameters.items()]
    parameters += [f"{name} (not stored)" for name in study.secret_parameters(arm) or ()]
    return arm.name, arm.model, f"{arm.feedback}, sham" if arm.sham else arm.feedback, ", ".join(parameters)


def _print_links(study: Study, settings: Settings, bot_name: str) -> None:
    telegram, design = ChannelKind.TELEGRAM in settings.channel_kinds, study.design
    say("Links" + (" (with a token, BOT becomes your bot's name)" if telegram and bot_name == "BOT" else ""), "bold")
    payloads = {} if design.require_link else {"anyone": ""}
    for source in design.sources:
        cap = "" if source.cap is None else f", at most {source.cap} people"
        terms = f"{study.most_articles(source)} articles, {study.total_minutes(source)} minutes{cap}"
        payloads[f"{source.name} ({terms})"] = source.payload
    for who, payload in payloads.items():
        query = f"?start={payload}" if payload else ""
        if telegram:
            say(f"{who}: https://t.me/{bot_name}{query}")
        if settings.web_url:
            say(f"{who}: {settings.web_url}/{query}")
    say()


def _print_script(study: Study, channel_kinds: Sequence[ChannelKind]) -> None:
    """Print every screen of the first channel, and then those that differ in the other."""
    printed = set()
    for channel_kind in channel_kinds:
        for when, screen in list_screens(study, channel_kind):
            if (when, screen) in printed:
                continue
            printed.add((when, screen))
            heading = when if channel_kind is channel_kinds[0] else f"{when} ({channel_kind})"
            say(f"── {heading} ──", "bold")
            if screen.preface:
                say(f"{screen.preface}\n")
            say(screen.text)
            for row in layout.rows(screen):
                say("  ".join(f"[ {option.label} ]" for option in row))
            if isinstance(screen, Notice) and screen.url:
                say(f"[ {screen.url_label} ] {screen.url}")
            say()
