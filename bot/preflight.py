"""Checks of the settings and the study before it is served. `hare check` runs the same ones."""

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


def create_sample_on_first_run(settings: Settings) -> None:
    """Create the sample study on a first local run. In any other case it would hide a mistake in the settings."""
    configured = settings.model_fields_set & {"study", "dyno", "database_url"}
    if not (configured or settings.live or settings.study.exists()):
        create_study(settings.study, sample=True)
        say(f"There was no study here, so {settings.study} now holds the sample study.")


def ready_study(settings: Settings) -> Study:
    """The study, ready to be served. Raises InputError with every problem if it is not."""
    study, problems = examine(settings, settings.live)
    if problems or not study:
        raise InputError(*problems)
    return study


def examine(settings: Settings, live: bool) -> tuple[Study | None, list[str]]:
    """The study, or None if it does not load, and every problem that prevents serving it."""
    study, problems = findings.examine(settings.study, live)
    problems = [*_heroku_problems(settings), *_webhook_problems(settings), *problems]
    if study and ChannelKind.TELEGRAM in settings.channel_kinds:
        problems += oversized(study)
    return study, problems


def notes(settings: Settings) -> Iterator[str]:
    """Advice on the settings, which does not prevent serving."""
    if not settings.secret:
        yield f"HARE_SECRET is not set, so a live study uses the key generated in {secret_file()}. Keep a copy of it."
    elif len(settings.secret) < 16:
        yield "HARE_SECRET is short enough to guess. Before the first run, choose 32 random characters."


def _heroku_problems(settings: Settings) -> Iterator[str]:
    if not settings.dyno:
        return
    missing = {}
    if not settings.live:
        missing["TELEGRAM_BOT_TOKEN"] = "without it or WEB_URL, nobody could take part"
    if not settings.secret:
        missing["HARE_SECRET"] = "a generated one would be wiped with the disk each day"
    if not settings.database_url:
        missing["DATABASE_URL"] = "an SQLite file would be wiped with the disk each day"
    if settings.dyno.startswith("web.") and not (settings.webhook_url or settings.web_url):
        missing["WEBHOOK_URL"] = "without it or WEB_URL, a web dyno is shut down"
    for name, reason in missing.items():
        yield f"{name} must be set on Heroku: {reason}. See docs/deployment.md."
    if not (settings.study / "study.toml").exists():
        yield f"On Heroku the study folder comes with the code: commit {settings.study} and push again."


def _webhook_problems(settings: Settings) -> Iterator[str]:
    if not settings.webhook_url:
        return
    if not settings.token:
        yield "WEBHOOK_URL is set but TELEGRAM_BOT_TOKEN is not. Set both, or neither."
    address = urlsplit(settings.webhook_url)
    if settings.api_url == TELEGRAM and (address.scheme != "https" or (address.port or 443) not in WEBHOOK_PORTS):
        yield "WEBHOOK_URL must start with https:// and use port 443, 80, 88 or 8443, as Telegram demands."
