"""Settings, from the environment and from .env in the current folder. The environment wins."""

import re
import secrets
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import typer
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, InitSettingsSource, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from articles.files import write_atomically
from hare_core.errors import InputError
from surveys.conversation.states import ChannelKind
from surveys.study.secrets import DOTENV, dotenv_entries

TELEGRAM = "https://api.telegram.org"


def _validate_token(token: str) -> str:
    if not re.fullmatch(r"[0-9]+:[\w-]+", token, re.ASCII):
        raise ValueError("is not a bot token. Copy all of it from @BotFather: digits, a colon, then letters and digits")
    return token


def _validate_url(url: str) -> str:
    with suppress(ValueError):
        address = urlsplit(url)
        if address.scheme in ("http", "https") and address.hostname and address.port != 0:
            return url.rstrip("/")
    raise ValueError("must be a web address that starts with https://, with a number for any port")


def _validate_web_url(url: str) -> str:
    address = urlsplit(url)
    if address.scheme != "https" and not re.fullmatch(r"localhost|127(\.\d+){3}|::1", address.hostname or ""):
        raise ValueError("must start with https://, or volunteers' answers would travel in the clear")
    if "@" in address.netloc or re.search(r"[?#\s]", url):
        raise ValueError("must be the study's bare address, with no ?, #, space or password")
    return url


def _expand_home(path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError:
        raise ValueError("names the home of a user who does not exist. Your own is ~/") from None


def _split_ids(text: Any) -> list[str]:
    ids = re.findall(r"[^\s,;\[\]]+", text)
    if not all(part.isdecimal() for part in ids):
        raise ValueError("must be numeric Telegram ids, not usernames, with commas between them")
    return ids


Url = Annotated[str, AfterValidator(_validate_url)]


class Settings(BaseSettings):
    """Each field's alias is its environment variable. docs/commands.md describes them. Use `load_settings`."""

    model_config = SettingsConfigDict(frozen=True, case_sensitive=True, extra="ignore", validate_default=False)

    token: Annotated[str, AfterValidator(_validate_token)] | None = Field(
        default=None, alias="TELEGRAM_BOT_TOKEN", repr=False
    )
    api_url: Url = Field(default=TELEGRAM, alias="TELEGRAM_API_URL")
    study: Annotated[Path, AfterValidator(_expand_home)] = Field(default=Path("study"), alias="HARE_STUDY")
    secret: str | None = Field(default=None, alias="HARE_SECRET", repr=False)
    admins: Annotated[frozenset[int], NoDecode, BeforeValidator(_split_ids)] = Field(
        default=frozenset(), alias="HARE_ADMINS", repr=False
    )
    debounce: float = Field(default=0.4, alias="HARE_DEBOUNCE", ge=0, le=5)
    database_url: str | None = Field(default=None, alias="DATABASE_URL", repr=False)
    webhook_url: Url | None = Field(default=None, alias="WEBHOOK_URL")
    web_url: Annotated[Url, AfterValidator(_validate_web_url)] | None = Field(default=None, alias="WEB_URL")
    port: int = Field(default=8765, alias="PORT", ge=0, le=65535)
    # Heroku sets this, to web.1 for example.
    dyno: str | None = Field(default=None, alias="DYNO")

    @property
    def database(self) -> Path | str:
        """A PostgreSQL address, or the path of the SQLite file."""
        return self.database_url or self.study / "responses.db"

    @property
    def channel_kinds(self) -> list[ChannelKind]:
        """The channels in which volunteers take part. The practice chat counts as Telegram."""
        if not self.web_url:
            return [ChannelKind.TELEGRAM]
        return [ChannelKind.TELEGRAM, ChannelKind.BROWSER] if self.token else [ChannelKind.BROWSER]

    @property
    def live(self) -> bool:
        """Whether real volunteers can reach the study."""
        return bool(self.token or self.web_url)

    @property
    def take_over_command(self) -> str:
        """The command that runs `hare --take-over` where this process runs."""
        # Without the `--`, `heroku run` would take the option as one of its own.
        return "heroku run -- hare --take-over" if self.dyno else "hare --take-over"

    @model_validator(mode="before")
    @classmethod
    def _blank_is_unset(cls, given: dict[str, str]) -> dict[str, str]:
        # This runs after the sources are merged, so that `NAME= hare` unsets a value from .env.
        return {name: value.strip() for name, value in given.items() if value.strip()}

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # Pydantic's own .env reader knows one encoding, and would expand a ${NAME} within a secret.
        dotenv_values, _ = _read_dotenv()
        return init_settings, env_settings, InitSettingsSource(settings_cls, dotenv_values)


NAMES = [str(field.alias) for field in Settings.model_fields.values()]


def load_settings(report_to: list[str] | None = None) -> Settings:
    """The settings. Invalid ones raise InputError or, if `report_to` is given, are reported there and left unset."""
    _, problems = _read_dotenv()
    blanked: dict[str, Any] = {}
    try:
        settings = Settings()
    except ValidationError as error:
        # Pydantic's own message would repeat the value, which may be a secret.
        for detail in error.errors():
            problems.append(f"{detail['loc'][0]}: {detail['msg'].removeprefix('Value error, ')}.")
            blanked[str(detail["loc"][0])] = ""
        settings = Settings(**blanked)
    if report_to is not None:
        report_to += problems
    elif problems:
        raise InputError(*problems)
    return settings


def _read_dotenv() -> tuple[dict[str, str], list[str]]:
    """The values in .env, and its faulty lines. Skipping one silently could turn a live study into a practice chat."""
    values, problems = {}, []
    if not DOTENV.exists() and Path(f"{DOTENV}.txt").exists():
        problems.append(f"Rename {DOTENV}.txt to {DOTENV}: an editor has added the .txt.")
    for entry in dotenv_entries():
        text, name = entry.original.string, (entry.key or "").upper()
        leading_space = text.removesuffix(text.lstrip())  # The parser counts blank lines as part of the next entry.
        line = entry.original.line + leading_space.count("\n")
        # A quotation mark that is left open takes in the lines below it.
        has_open_quote = any(f"\n{other}" in (entry.value or "").upper() for other in NAMES)
        if entry.error or has_open_quote or (name and entry.value is None):
            problems.append(f"{DOTENV}:{line}: write each setting as NAME=value, on one line.")
        elif name not in NAMES and (meant := get_close_matches(name, NAMES, n=1, cutoff=0.8)):
            problems.append(f"{DOTENV}:{line}: there is no setting {name}. Did you mean {meant[0]}?")
        elif entry.value and entry.value[0] in "“”‘’":
            problems.append(f"{DOTENV}:{line}: remove the curly quotation marks around the value of {name}.")
        elif entry.value and name in NAMES:
            values[name] = entry.value
    return values, problems


def secret_file() -> Path:
    """Where the generated secret is kept: outside the study folder, so that a copy of the data never includes it."""
    return Path(typer.get_app_dir("hare"), "secret")


def local_secret() -> str:
    """The secret that stands in for an unset HARE_SECRET. It is generated on first use."""
    path = secret_file()
    if not path.exists():
        write_atomically(path, secrets.token_urlsafe(32).encode(), mode=0o600)
    return path.read_text(encoding="ascii").strip()
