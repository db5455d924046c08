"""Settings, from the environment and from .env in the current folder. The environment wins."""

import io
import re
import secrets
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import typer
from dotenv.parser import parse_stream
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, InitSettingsSource, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from articles.files import read_text, write_whole
from hare_core.errors import InputError
from surveys.conversation.states import ChannelKind

TELEGRAM = "https://api.telegram.org"
DOTENV = Path(".env")


def _token(token: str) -> str:
    if not re.fullmatch(r"[0-9]+:[\w-]+", token, re.ASCII):
        raise ValueError("is not a bot token. Copy all of it from @BotFather: digits, a colon, then letters and digits")
    return token


def _url(url: str) -> str:
    with suppress(ValueError):
        address = urlsplit(url)
        if address.scheme in ("http", "https") and address.hostname and address.port != 0:
            return url.rstrip("/")
    raise ValueError("must be a web address that starts with https://, with a number for any port")


def _safe_for_browsers(url: str) -> str:
    address = urlsplit(url)
    if address.scheme != "https" and not re.fullmatch(r"localhost|127(\.\d+){3}|::1", address.hostname or ""):
        raise ValueError("must start with https://, or volunteers' answers would travel in the clear")
    if "@" in address.netloc or re.search(r"[?#\s]", url):
        raise ValueError("must be the study's bare address, with no ?, #, space or password")
    return url


def _folder(path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError:
        raise ValueError("names the home of a user who does not exist. Your own is ~/") from None


def _ids(text: Any) -> list[str]:
    ids = re.findall(r"[^\s,;\[\]]+", text)
    if not all(part.isdecimal() for part in ids):
        raise ValueError("must be numeric Telegram ids, not usernames, with commas between them")
    return ids


Url = Annotated[str, AfterValidator(_url)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(frozen=True, case_sensitive=True, extra="ignore", validate_default=False)

    token: Annotated[str, AfterValidator(_token)] | None = Field(default=None, alias="TELEGRAM_BOT_TOKEN", repr=False)
    api_url: Url = Field(default=TELEGRAM, alias="TELEGRAM_API_URL")
    study: Annotated[Path, AfterValidator(_folder)] = Field(default=Path("study"), alias="HARE_STUDY")
    secret: str | None = Field(default=None, alias="HARE_SECRET", repr=False)
    admins: Annotated[frozenset[int], NoDecode, BeforeValidator(_ids)] = Field(
        default=frozenset(), alias="HARE_ADMINS", repr=False
    )
    debounce: float = Field(default=0.4, alias="HARE_DEBOUNCE", ge=0, le=5)
    database_url: str | None = Field(default=None, alias="DATABASE_URL", repr=False)
    webhook_url: Url | None = Field(default=None, alias="WEBHOOK_URL")
    web_url: Annotated[Url, AfterValidator(_safe_for_browsers)] | None = Field(default=None, alias="WEB_URL")
    port: int = Field(default=8765, alias="PORT", ge=0, le=65535)
    # Heroku sets this, to web.1 for example.
    dyno: str | None = Field(default=None, alias="DYNO")

    @property
    def database(self) -> Path | str:
        return self.database_url or self.study / "responses.db"

    @property
    def channel_kinds(self) -> list[ChannelKind]:
        """Where volunteers take part. The practice chat stands for Telegram."""
        return [ChannelKind.TELEGRAM] * bool(self.token or not self.web_url) + [ChannelKind.BROWSER] * bool(
            self.web_url
        )

    @property
    def live(self) -> bool:
        """Real people can arrive."""
        return bool(self.token or self.web_url)

    @model_validator(mode="before")
    @classmethod
    def _blank_is_unset(cls, given: dict[str, str]) -> dict[str, str]:
        # After the sources are merged, so that `NAME= hare` sets aside what .env says.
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
        # The stock reader of .env knows one encoding, and would expand a ${NAME} within a secret.
        return init_settings, env_settings, InitSettingsSource(settings_cls, _read_dotenv()[0])


NAMES = [str(field.alias) for field in Settings.model_fields.values()]


def load_settings(report_to: list[str] | None = None) -> Settings:
    """Raises InputError; or, given a list, adds the problems to it and goes on without those settings."""
    problems = _read_dotenv()[1]
    set_aside: dict[str, Any] = {}
    try:
        settings = Settings()
    except ValidationError as error:
        # Pydantic's own message would repeat the value, which may be a secret.
        for detail in error.errors():
            problems.append(f"{detail['loc'][0]}: {detail['msg'].removeprefix('Value error, ')}.")
            set_aside[str(detail["loc"][0])] = ""
        settings = Settings(**set_aside)
    if report_to is not None:
        report_to += problems
    elif problems:
        raise InputError(*problems)
    return settings


def _read_dotenv() -> tuple[dict[str, str], list[str]]:
    """Its values and its problems. A line skipped in silence could turn a live study into a practice chat."""
    values, problems = {}, []
    if not DOTENV.exists() and Path(f"{DOTENV}.txt").exists():
        problems.append(f"Rename {DOTENV}.txt to {DOTENV}: an editor has added the .txt.")
    for entry in parse_stream(io.StringIO(read_text(DOTENV) if DOTENV.is_file() else "")):
        text, name = entry.original.string, (entry.key or "").upper()
        line = entry.original.line + text[: len(text) - len(text.lstrip())].count("\n")
        # A quotation mark that is left open takes in the lines below it.
        swallowed = any(f"\n{other}" in (entry.value or "").upper() for other in NAMES)
        if entry.error or swallowed or (name and entry.value is None):
            problems.append(f"{DOTENV}:{line}: write each setting as NAME=value, on one line.")
        elif name not in NAMES and (meant := get_close_matches(name, NAMES, n=1, cutoff=0.8)):
            problems.append(f"{DOTENV}:{line}: there is no setting {name}. Did you mean {meant[0]}?")
        elif entry.value and entry.value[0] in "“”‘’":
            problems.append(f"{DOTENV}:{line}: remove the curly quotation marks around the value of {name}.")
        elif entry.value and name in NAMES:
            values[name] = entry.value
    return values, problems


def secret_file() -> Path:
    """Apart from the study folder, so that a copy of the data never carries its key."""
    return Path(typer.get_app_dir("hare"), "secret")


def local_secret() -> str:
    path = secret_file()
    if not path.exists():
        write_whole(path, secrets.token_urlsafe(32).encode(), mode=0o600)
    return path.read_text(encoding="ascii").strip()
