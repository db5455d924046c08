"""What must hold before a study is served. `check` reports the same things."""

from urllib.parse import urlsplit

from bot.settings import TELEGRAM, Settings
from hare_core.errors import InputError
from surveys.script import oversized
from surveys.study import Study, load_study

WEBHOOK_PORTS = (443, 80, 88, 8443)


def ready_study(settings: Settings) -> Study:
    problems = deployment_problems(settings)
    try:
        study = load_study(settings.study)
    except InputError as error:
        raise InputError(*problems, *error.problems) from None
    if problems := problems + study_problems(study, settings, live=bool(settings.token)):
        raise InputError(*problems)
    return study


def study_problems(study: Study, settings: Settings, live: bool) -> list[str]:
    problems = oversized(study)
    if live and study.design.has_placeholder_contact and not study.is_sample:
        problems.append(
            f"{settings.study / 'study.toml'}: contact: this is still the placeholder. Volunteers must be able to "
            "reach you, so put your own address there before going live."
        )
    return problems


def deployment_problems(settings: Settings) -> list[str]:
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
