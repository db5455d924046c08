"""Keeps two studies from serving on one database. surveys/store/study_ownership.py says how they are told apart."""

import asyncio
import socket
from contextlib import suppress

from bot.settings import Settings
from bot.telegram.ownership import bot_id
from hare_core.errors import InputError
from surveys.store import study_ownership, versions
from surveys.store.database import Database
from surveys.store.errors import DatabaseError
from surveys.store.study_ownership import Deployment
from surveys.store.transaction import Connection
from surveys.study.version import Study

CHECK_EVERY_SECONDS = 3


class StudyGuard:
    """One process's use of the database: `refuse_other_study` and `record_version` at the start, then `watch`.

    The practice chat has only pilots, so it is neither refused nor recorded as the database's study.
    """

    def __init__(self, database: Database, settings: Settings, study: Study, take_over: bool) -> None:
        self._database, self._settings, self._study, self._take_over = database, settings, study, take_over
        self._deployment = _deployment(settings, study)
        self._generation: str | None = None

    async def refuse_other_study(self) -> None:
        """Raise InputError if the database belongs to another study, unless we are to take it over."""
        await self._database.read(self._is_taking_over)

    async def record_version(self) -> list[str]:
        """Record the version that is about to be served, and return how it differs from the last one."""

        def record(connection: Connection) -> list[str]:
            # This is checked again under the write lock, since two studies may have started at the same moment.
            if self._is_taking_over(connection):
                study_ownership.stop_serving_processes(connection)
            if self._settings.live:
                study_ownership.write(connection, self._deployment)
            self._generation = study_ownership.generation(connection)
            return versions.serve(connection, self._study)

        return await self._database.write(record)

    async def watch(self) -> None:
        """Run until the database has been taken over or restored, and then raise InputError."""
        while True:
            await asyncio.sleep(CHECK_EVERY_SECONDS)
            with suppress(DatabaseError):  # The event queue reports those.
                if await self._database.read(study_ownership.generation) != self._generation:
                    raise InputError(
                        "The database was restored from a backup, or another study has taken it over, so this `hare` "
                        "has stopped. After a restore, start it again."
                    )

    def _is_taking_over(self, connection: Connection) -> bool:
        """Whether this start takes the database from another study. Without --take-over, that raises InputError."""
        other = study_ownership.other_study(connection, self._deployment) if self._settings.live else None
        if other and not self._take_over:
            address = f" at {other.web_url}" if other.web_url else ""
            raise InputError(
                f"This database belongs to another study, “{other.title}”{address}. Serving this one from it would "
                "merge the two, so check HARE_STUDY and DATABASE_URL, and give each study a database of its own. "
                f"If this is the same study, moved or rewritten, run `{self._settings.take_over_command}` once."
            )
        return other is not None


def _deployment(settings: Settings, study: Study) -> Deployment:
    web_url = settings.web_url or ""
    if not settings.database_url:
        # An SQLite file is in the study folder, and so moves with it.
        computer, folder = "", ""
    elif settings.dyno:
        # Every Heroku app has the same folder, on a new computer each day. Only its address tells it from another.
        computer, folder = web_url or settings.webhook_url or "", "Heroku"
    else:
        computer, folder = socket.gethostname(), settings.study.resolve().as_uri()
    return Deployment.of(study, computer, folder, web_url, bot_id(settings) if settings.token else "")
