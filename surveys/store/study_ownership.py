"""The database's record of the study that it serves, and the rule that tells an edit of it from another study.

Two studies on one database would merge their volunteers. A bot's id tells studies apart, but a study that runs only
in browsers has no bot. No id can be written into the study folder either, because Heroku wipes it and people copy it to
begin their next study. So a study is recognised by where it is served from, and by what it holds: see `is_same_study`.

bot/study_guard.py applies the rule.
"""

import secrets
from dataclasses import dataclass

from pydantic import TypeAdapter
from sqlalchemy import Connection

from surveys.store import bot_ownership, meta, versions
from surveys.study.version import Study

META_KEY = "study"
_GENERATION_KEY = "generation"


@dataclass(frozen=True)
class Deployment:
    """A version of a study, and where it is served."""

    version: str
    title: str
    article_ids: list[str]
    computer: str
    folder: str
    # WEB_URL and the bot's id. Each is empty if that channel is not served.
    web_url: str
    bot: str

    @classmethod
    def of(cls, study: Study, computer: str, folder: str, web_url: str, bot: str) -> "Deployment":
        return cls(study.version, study.design.title, list(study.articles), computer, folder, web_url, bot)


_JSON = TypeAdapter(Deployment)


def is_same_study(last: Deployment, new: Deployment, has_volunteers: bool) -> bool:
    """Whether `new` continues the study that was `last` served, edited or not."""
    if new.version == last.version or (new.bot and new.bot == last.bot):
        return True
    same_title = new.title == last.title
    shares_articles = not set(new.article_ids).isdisjoint(last.article_ids)
    same_address = bool(new.web_url) and new.web_url == last.web_url
    # A container has a new computer's name at each start, so the address may stand in for that.
    if new.folder == last.folder and (new.computer == last.computer or same_address):
        return same_title or shares_articles or not has_volunteers
    return same_address and same_title and shares_articles


def other_study(connection: Connection, new: Deployment) -> Deployment | None:
    """The study that this database serves, if that is not `new`."""
    if stored := meta.get(connection, META_KEY):
        last = _JSON.validate_json(stored)
    elif served := meta.get(connection, "served"):
        # The database is older than this record, or has served only the practice chat. Its place is taken to be ours.
        study, bot = versions.Versions().get(connection, served), bot_ownership.read(connection).bot
        last = Deployment.of(study, new.computer, new.folder, new.web_url, bot)
    else:
        return None
    return None if is_same_study(last, new, bot_ownership.has_volunteers(connection)) else last


def write(connection: Connection, deployment: Deployment) -> None:
    meta.put(connection, META_KEY, _JSON.dump_json(deployment).decode())


def generation(connection: Connection) -> str | None:
    """A random value that changes when the processes that are serving from this database must stop."""
    return meta.get(connection, _GENERATION_KEY)


def stop_serving_processes(connection: Connection) -> None:
    meta.put(connection, _GENERATION_KEY, secrets.token_hex(8))
