"""What must hold of the settings and the study before it is served. `check` reports the same things."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from bot.settings import TELEGRAM, Settings, secret_file
from bot.telegram.layout import oversized
from bot.terminal import say
from hare_core.errors import InputError
from surveys.conversation.states import ChannelKind
from surveys.study import findings
from surveys.study.folder import create_study
from surveys.study.version import Study

WEBHOOK_PORTS = (443, 80, 88, 8443)


def offer_sample(settings: Settings) -> None:
    """A first local run needs no set-up. Anywhere else, a missing study is a mistake, which the sample would hide."""
    named = settings.model_fields_set & {"study", "dyno", "database_url"}
    if not (named or settings.live or settings.study.exists()):
        create_study(settings.study, sample=True)
        say(f"There was no study here, so {settings.study} now holds the sample study.")


def ready_study(settings: Settings) -> Study:
    study, problems = examine(settings, settings.live)
    if problems or not study:
        raise InputError(*problems)
    return study


def examine(settings: Settings, live: bool) -> tuple[Study | None, list[str]]:
    """The study, if it loads, and all that stands in the way of serving it."""
    study, problems = findings.examine(settings.study, live)
    in_chat = ChannelKind.TELEGRAM in settings.channel_kinds
    problems = [*_deployment_problems(settings), *problems, *(oversized(study) if in_chat and study else ())]
    return study, problems


def notes(settings: Settings) -> Iterator[str]:
    if not settings.secret:
        yield f"HARE_SECRET is not set, so a live study uses the key generated in {secret_file()}. Keep a copy of it."
    elif len(settings.secret) < 16:
        yield "HARE_SECRET is short enough to guess. Before the first run, choose 32 random characters."


def _deployment_problems(settings: Settings) -> list[str]:
    problems = []
    if settings.dyno:
        needed = {
            "TELEGRAM_BOT_TOKEN": (settings.live, "without it or WEB_URL, nobody could take part"),
            "HARE_SECRET": (settings.secret, "a generated one would be wiped with the disk each day"),
            "DATABASE_URL": (settings.database_url, "an SQLite file would be wiped with the disk each day"),
        }
        if settings.dyno.startswith("web."):
            needed["WEBHOOK_URL"] = (
                settings.webhook_url or settings.web_url,
                "without it or WEB_URL, a web dyno is shut down",
            )
        problems += [
            f"{name} must be set on Heroku: {why}. See docs/deployment.md."
            for name, (value, why) in needed.items()
            if not value
        ]
        if not (settings.study / "study.toml").exists():
            problems.append(f"On Heroku the study folder comes with the code: commit {settings.study} and push again.")
    if settings.webhook_url and not settings.token:
        problems.append("WEBHOOK_URL is set but TELEGRAM_BOT_TOKEN is not. Set both, or neither.")
    if settings.webhook_url and settings.api_url == TELEGRAM:
        address = urlsplit(settings.webhook_url)
        if address.scheme != "https" or (address.port or 443) not in WEBHOOK_PORTS:
            problems.append(
                "WEBHOOK_URL must start with https:// and use port 443, 80, 88 or 8443, as Telegram demands."
            )
    return problems
