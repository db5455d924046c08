"""What must hold before a study is served. `check` reports the same things."""

from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlsplit

import hare_core
from bot.settings import TELEGRAM, Settings
from bot.terminal import say
from hare_core.errors import InputError
from surveys.conversation.script import oversized
from surveys.study.file import read_study_file
from surveys.study.folder import create_study
from surveys.study.plugins import load_model
from surveys.study.version import Study, load_study

WEBHOOK_PORTS = (443, 80, 88, 8443)


def offer_sample(settings: Settings) -> None:
    """A first local run needs no set-up. With a folder or a database named, it could only be a mistake."""
    if not settings.model_fields_set & {"study", "dyno", "database_url"} and not settings.study.exists():
        create_study(settings.study, sample=True)
        say(f"There was no study here, so {settings.study} now holds the sample study.")


def ready_study(settings: Settings) -> Study:
    study, problems = examine(settings, live=bool(settings.token))
    if problems or not study:
        raise InputError(*problems)
    return study


def examine(settings: Settings, live: bool) -> tuple[Study | None, list[str]]:
    """The study, if it loads, and all that stands in the way of serving it."""
    study, problems = None, _deployment_problems(settings)
    try:
        study = load_study(settings.study)
        problems += oversized(study)
    except InputError as error:
        problems += error.problems
    if live and not (study and study.is_sample):
        with suppress(InputError):
            file = read_study_file(settings.study)
            if file.design.has_placeholder_contact and ("contact",) not in file.faults:
                remedy = "Volunteers must be able to reach you, so put your own address there before going live."
                problems.append(file.problem(("contact",), f"this is still the placeholder. {remedy}"))
    return study, problems


def model_problems(settings: Settings) -> Iterator[str]:
    """The battery that our models pass, on the experimenter's own."""
    file = read_study_file(settings.study)
    for i, arm in enumerate(file.design.arms):
        try:
            model = load_model(arm.model, settings.study)
            parameters = hare_core.parameters(model, arm.parameters)
        except InputError:
            continue  # loading the study has reported it
        if arm.model not in hare_core.MODELS:
            for failure in hare_core.check_model(model, parameters):
                yield file.problem(("arms", file.place("arms", i), "model"), f"{arm.model}: {failure}")


def _deployment_problems(settings: Settings) -> list[str]:
    problems = []
    if settings.dyno:
        needed = {
            "TELEGRAM_BOT_TOKEN": (settings.token, "nobody could reach the practice chat there"),
            "HARE_SECRET": (settings.secret, "a generated one would be wiped with the disk each day"),
            "DATABASE_URL": (settings.database_url, "an SQLite file would be wiped with the disk each day"),
        }
        if settings.dyno.startswith("web."):
            needed["WEBHOOK_URL"] = settings.webhook_url, "a web dyno that listens on no port is shut down"
        problems += [
            f"{name} must be set on Heroku: {why}. See docs/deployment.md."
            for name, (value, why) in needed.items()
            if not value
        ]
        if not (settings.study / "study.toml").exists():
            problems.append(f"On Heroku the study folder comes with the code: commit {settings.study} and push again.")
    elif settings.webhook_url and not settings.token:
        problems.append("WEBHOOK_URL is set but TELEGRAM_BOT_TOKEN is not. Set both, or neither for the practice chat.")
    if settings.webhook_url and settings.api_url == TELEGRAM:
        address = urlsplit(settings.webhook_url)
        if address.scheme != "https" or (address.port or 443) not in WEBHOOK_PORTS:
            problems.append(
                "WEBHOOK_URL must start with https:// and use port 443, 80, 88 or 8443, as Telegram demands."
            )
    return problems
