"""`hare check`: everything that can be wrong before launch, and the design in a few lines."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated

import typer

from bot import preflight
from bot.logs import configure_logging
from bot.responses import existing_database, has_database
from bot.settings import Settings, load_settings, local_secret, secret_file
from bot.telegram.api import connect
from bot.terminal import say, table
from hare_core.errors import InputError
from surveys.conversation.admission import link
from surveys.conversation.script import script
from surveys.store import meta
from surveys.study import findings
from surveys.study.version import Study


def check(
    show_script: Annotated[bool, typer.Option("--script", help="Print every screen that a volunteer can see.")] = False,
) -> None:
    """Report everything that is wrong before launch, and print the design."""
    problems: list[str] = []

    @contextmanager
    def noting() -> Iterator[None]:
        try:
            yield
        except InputError as error:
            problems.extend(error.problems)

    settings, bot_name = load_settings(problems), "BOT"
    configure_logging()
    study, obstacles = preflight.examine(settings, live=True)
    problems += obstacles
    with noting():
        problems += findings.model_problems(settings.study)
    if has_database(settings):
        with noting():
            asyncio.run(_check_database(settings))
    if settings.token:
        with noting():
            bot_name = asyncio.run(_bot_name(settings.api_url, settings.token))

    if study and show_script:
        _print_script(study)
    elif study:
        _print_design(study, bot_name)
        for note in (*findings.notes(study, settings.study), *preflight.notes(settings)):
            say(f"Note: {note}", "yellow")
    if found := list(dict.fromkeys(problems)):
        raise InputError(*found, f"{len(found)} problem{'s' * (len(found) > 1)} to mend before launch.")
    if not show_script:
        say("No problems found.", "green")


async def _check_database(settings: Settings) -> None:
    async with existing_database(settings) as database:
        if settings.secret or settings.live:
            secret = settings.secret or (local_secret() if secret_file().exists() else "")
            await database.read(partial(meta.check_secret, secret=secret))


async def _bot_name(api_url: str, token: str) -> str:
    async with connect(api_url, token) as api:
        return await api.username()


def _print_design(study: Study, bot_name: str) -> None:
    design = study.design
    lengths = [len(study.articles[name].sentences) for name in study.scored]
    say(f"{design.title} ({'open' if design.open else 'closed'}, version {study.version})", "bold")
    say(f"Contact: {design.contact}")
    practice = f", after {design.practice_article} for practice" if design.practice_article else ""
    say(f"Articles: {len(lengths)}, of {min(lengths)} to {max(lengths)} sentences{practice}")
    say(f"After each: {', '.join(rating.name for rating in design.ratings) or 'no ratings'}")
    once = [
        *(["the comprehension check"] if design.comprehension else []),
        *(choice.name for choice in design.choices),
    ]
    say(f"Asked once: {', '.join(once) or 'nothing'}")
    say(f"Assignment: {design.assignment}. Primary measure: {design.analysis.primary_measure}.")
    say(
        f"Estimated time: {study.minutes_per_article:.1f} minutes an article, "
        f"{study.total_minutes(None)} minutes per volunteer for {study.most_articles(None)}.\n"
    )
    table(
        "Arms",
        ["name", "model", "parameters"],
        ((arm.name, arm.model, ", ".join(f"{k}={v}" for k, v in arm.parameters.items())) for arm in design.arms),
    )
    say("Links" + (" (with a token, BOT becomes your bot's name)" if bot_name == "BOT" else ""), "bold")
    if not design.require_link:
        say(f"anyone: https://t.me/{bot_name}")
    for source in design.sources:
        cap = "" if source.cap is None else f", at most {source.cap} people"
        terms = f"{study.most_articles(source)} articles, {study.total_minutes(source)} minutes{cap}"
        say(f"{source.name} ({terms}): {link(source, bot_name)}")
    say()


def _print_script(study: Study) -> None:
    for when, screen in script(study):
        say(f"── {when} ──", "bold")
        if screen.preface:
            say(f"{screen.preface}\n")
        say(screen.text)
        for row in screen.rows:
            say("  ".join(f"[ {button.label} ]" for button in row))
        say()
