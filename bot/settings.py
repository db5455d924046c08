"""Settings, from the environment and from .env in the current folder. The environment wins."""

import io
import os
import re
import secrets
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import typer
from dotenv.parser import parse_stream
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from articles.files import read_text, write_whole
from hare_core.errors import InputError

TELEGRAM = "https://api.telegram.org"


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


def _ids(text: Any) -> list[str]:
    ids = re.findall(r"[^\s,;\[\]]+", text)
    if not all(part.isdecimal() for part in ids):
        raise ValueError("must be numeric Telegram ids, not usernames, with commas between them")
    return ids


Url = Annotated[str, AfterValidator(_url)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True)

    token: Annotated[str, AfterValidator(_token)] | None = Field(None, alias="TELEGRAM_BOT_TOKEN", repr=False)
    api_url: Url = Field(TELEGRAM, alias="TELEGRAM_API_URL")
    study: Annotated[Path, AfterValidator(Path.expanduser)] = Field(Path("study"), alias="HARE_STUDY")
    secret: str | None = Field(None, alias="HARE_SECRET", repr=False)
    admins: Annotated[frozenset[int], BeforeValidator(_ids)] = Field(frozenset(), alias="HARE_ADMINS", repr=False)
    debounce: float = Field(0.4, alias="HARE_DEBOUNCE", ge=0, le=5)
    database_url: str | None = Field(None, alias="DATABASE_URL", repr=False)
    webhook_url: Url | None = Field(None, alias="WEBHOOK_URL")
    port: int = Field(8765, alias="PORT", ge=0, le=65535)
    # Heroku sets this, to web.1 for example.
    dyno: str | None = Field(None, alias="DYNO")

    @property
    def database(self) -> Path | str:
        return self.database_url or self.study / "responses.db"


def load_settings(report_to: list[str] | None = None) -> Settings:
    """Raises InputError; or, given a list, adds the problems to it and goes on without those settings."""
    problems: list[str] = []
    given = {name: value.strip() for name, value in (_dotenv(Path(".env"), problems) | dict(os.environ)).items()}
    given = {name: value for name, value in given.items() if value}
    try:
        Settings.model_validate(given)
    except ValidationError as error:
        # Pydantic's own message would repeat the value, which may be a secret.
        for detail in error.errors():
            problems.append(f"{detail['loc'][0]}: {detail['msg'].removeprefix('Value error, ')}.")
            given.pop(str(detail["loc"][0]), None)
    if report_to is not None:
        report_to += problems
    elif problems:
        raise InputError(*problems)
    return Settings.model_validate(given)


def _dotenv(path: Path, problems: list[str]) -> dict[str, str]:
    """A line that is skipped in silence could turn a live study into a practice chat, so none is."""
    if not path.is_file():
        return {}
    names = [str(field.alias) for field in Settings.model_fields.values()]
    values = {}
    for entry in parse_stream(io.StringIO(read_text(path))):
        text, name = entry.original.string, (entry.key or "").upper()
        line = entry.original.line + text[: len(text) - len(text.lstrip())].count("\n")
        if entry.error or (name and entry.value is None):
            problems.append(f"{path}:{line}: write each setting as NAME=value, on one line.")
        elif name not in names and (meant := get_close_matches(name, names, n=1, cutoff=0.8)):
            problems.append(f"{path}:{line}: there is no setting {name}. Did you mean {meant[0]}?")
        elif entry.value and entry.value[0] in "“”‘’":
            problems.append(f"{path}:{line}: remove the curly quotation marks around the value of {name}.")
        elif entry.value:
            values[name] = entry.value
    return values


def secret_file() -> Path:
    """Apart from the study folder, so that a copy of the data never carries its key."""
    return Path(typer.get_app_dir("hare"), "secret")


def local_secret() -> str:
    path = secret_file()
    if not path.exists():
        write_whole(path, secrets.token_urlsafe(32).encode(), mode=0o600)
    return path.read_text(encoding="ascii").strip()
