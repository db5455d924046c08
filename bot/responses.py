"""The stored responses that the settings point to, as a database or as an export."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path

from bot.settings import Settings, load_settings
from bot.terminal import complain, say
from hare_core.errors import InputError
from surveys.export.destination import export
from surveys.export.tables import ExportSummary
from surveys.outputs import scratch_folder
from surveys.store import versions
from surveys.store.database import Database, open_database
from surveys.study.file import read_design
from surveys.study.version import load_study


def has_database(settings: Settings) -> bool:
    """Whether the settings name a PostgreSQL database, or an SQLite file that exists."""
    return isinstance(settings.database, str) or settings.database.exists()


@asynccontextmanager
async def existing_database(settings: Settings) -> AsyncIterator[Database]:
    if not has_database(settings):
        raise InputError(f"There is no database at {settings.database}. Check HARE_STUDY and DATABASE_URL.")
    async with open_database(settings.database, settings.study) as database:
        yield database


@asynccontextmanager
async def database_to_read(settings: Settings) -> AsyncIterator[Database]:
    """Yield the study's database or, if the study has never run, an empty temporary one."""
    if has_database(settings):
        async with open_database(settings.database, settings.study) as database:
            yield database
        return
    study = load_study(settings.study)
    complain(f"Nothing is stored yet: there is no {settings.database}, and DATABASE_URL is empty.")
    with scratch_folder() as folder:
        async with open_database(Path(folder, "empty.db")) as database:
            await database.write(partial(versions.register, study=study))
            yield database


async def export_study(folder: Path, pilot: bool, private: bool = False, with_texts: bool = True) -> ExportSummary:
    """Export the current study to `folder`, and say so if study.toml differs from what was last served."""
    settings, edited = load_settings(), None
    async with database_to_read(settings) as database:
        if (settings.study / "study.toml").exists():
            try:
                edited = read_design(settings.study)
            except InputError as error:
                complain(f"{error}\nSo the export follows the [analysis] section that was last served.")
        done = await export(database, folder, pilot, edited, private, with_texts)
    if done.folder_rules:
        say(f"Following [analysis] in {settings.study / 'study.toml'}, which has changed since the study last ran.")
    if done.other_title:
        complain(
            f"{settings.study / 'study.toml'} has another title than the study in this database, {done.other_title!r}, "
            "so its [analysis] section is not used. To use it, put that title back or serve the study once."
        )
    return done


@contextmanager
def temporary_export(pilot: bool) -> Iterator[Path]:
    """Yield a folder with an export of the current study, and delete it afterwards."""
    settings = load_settings()
    if not has_database(settings) and not settings.study.exists():
        raise InputError(f"There is no study in {settings.study}. Name an export with --from DIR, or set HARE_STUDY.")
    with scratch_folder() as folder:
        asyncio.run(export_study(folder, pilot))
        yield folder
