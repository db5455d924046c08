"""Everything that can be wrong before launch, and the design in a few lines."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import product

import hare_core
from articles import DEFAULT_ENCODER, unpack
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
from surveys.study.plugins import load_model
from surveys.study.version import Study


def check_study(show_script: bool) -> None:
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
        problems += preflight.model_problems(settings)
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
        for note in _notes(study, settings):
            say(f"Note: {note}", "yellow")
    if found := list(dict.fromkeys(problems)):
        raise InputError(*found, f"{len(found)} problem{'s' * (len(found) > 1)} to mend before launch.")
    if not show_script:
        say("No problems found.", "green")


async def _check_database(settings: Settings) -> None:
    async with existing_database(settings) as database:
        if settings.secret or settings.token:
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


def _notes(study: Study, settings: Settings) -> Iterator[str]:
    design = study.design
    if design.encoder.rpartition("/")[2] != DEFAULT_ENCODER.rpartition("/")[2]:
        yield (
            f"the paper's thresholds were tuned for its encoder, {DEFAULT_ENCODER}. Similarities from "
            f"{design.encoder} run on another scale: `hare evaluate {settings.study} --grid` helps to choose new ones."
        )
    if design.has_placeholder_contact and study.is_sample:
        yield "with the placeholder contact, the sample study tells volunteers that it is a demonstration."
    elif study.sample_articles:
        yield (
            f"the fictional sample makes up {study.sample_articles} of the articles, and the consent screen says so. "
            "To leave them out, delete them from texts/."
        )
    for source in (None, *design.sources):
        if (quota := study.quota(source)) and quota > len(study.scored) and (not source or source.articles_per_person):
            yield f"articles_per_person is {quota}, but there are only {len(study.scored)} articles."
        if source and source.completion_code and not quota:
            yield f"{source.name} has no articles_per_person, so its completion code can be had after one article."
    if design.analysis.exclude_failed_attention and not any(rating.expect for rating in design.ratings):
        yield "exclude_failed_attention has no effect, as no rating has `expect`."
    if design.analysis.exclude_failed_comprehension and not design.comprehension:
        yield "exclude_failed_comprehension has no effect, as there is no [comprehension]."
    if not design.analysis.baseline and all(arm.name != "control" for arm in design.arms):
        yield f"no arm is named control, so {design.arms[0].name} is the baseline. [analysis] can name another."
    yield from _idle_models(study, settings)
    if not settings.secret:
        yield f"HARE_SECRET is not set, so a live study uses the key generated in {secret_file()}. Keep a copy of it."
    elif len(settings.secret) < 16:
        yield "HARE_SECRET is short enough to guess. Before the first run, choose 32 random characters."


def _idle_models(study: Study, settings: Settings) -> Iterator[str]:
    """A model of one's own that shows everything, or nothing, is sound but seldom meant."""
    documents = [unpack(study.articles[name].features) for name in study.scored[:5]]
    for arm in (arm for arm in study.design.arms if arm.model in study.plugins):
        model, shares = load_model(arm.model, settings.study), set()
        with suppress(Exception, SystemExit):  # the battery reports it
            for document, period in product(documents, (1, 2, 4)):
                accepts = [i % period == 1 for i in range(len(document))]
                shown = hare_core.reading(hare_core.create(model, document, 0, **arm.parameters), accepts)
                shares.add(len(list(shown)) / len(document))
        if shares in ({0}, {1}):
            did = "hid" if shares == {1} else "showed"
            yield f"the arm {arm.name} never {did} a sentence in a trial run. Are `show` and `observe` spelt right?"


def _print_script(study: Study) -> None:
    for when, screen in script(study):
        say(f"── {when} ──", "bold")
        if screen.preface:
            say(f"{screen.preface}\n")
        say(screen.text)
        for row in screen.rows:
            say("  ".join(f"[ {button.label} ]" for button in row))
        say()
