"""The study and the database that the settings point to."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.settings import Settings, load_settings
from bot.terminal import complain, say
from hare_core.errors import InputError
from surveys.export import Exported, export
from surveys.store import versions
from surveys.store.database import Database, open_database
from surveys.study.file import read_design
from surveys.study.folder import create_study
from surveys.study.version import load_study


def offer_sample(settings: Settings) -> None:
    """A first local run needs no set-up. With a folder or a database named, it could only be a mistake."""
    if not settings.model_fields_set & {"study", "dyno", "database_url"} and not settings.study.exists():
        create_study(settings.study, sample=True)
        say(f"There was no study here, so {settings.study} now holds the sample study.")


def has_database(settings: Settings) -> bool:
    return isinstance(settings.database, str) or settings.database.exists()


@asynccontextmanager
async def existing_database(settings: Settings) -> AsyncIterator[Database]:
    if not has_database(settings):
        raise InputError(f"There is no database at {settings.database}. Check HARE_STUDY and DATABASE_URL.")
    async with open_database(settings.database) as database:
        yield database


@asynccontextmanager
async def database_to_read(settings: Settings) -> AsyncIterator[Database]:
    """For a study that has never run, an empty one that is thrown away."""
    if has_database(settings):
        async with open_database(settings.database) as database:
            yield database
        return
    study = load_study(settings.study)
    with TemporaryDirectory() as folder:
        async with open_database(Path(folder, "empty.db")) as database:
            await database.write(partial(versions.register, study=study))
            yield database


async def export_study(folder: Path, pilot: bool) -> Exported:
    settings, edited = load_settings(), None
    async with database_to_read(settings) as database:
        if (settings.study / "study.toml").exists():
            try:
                edited = read_design(settings.study)
            except InputError as error:
                complain(f"{error}\nSo the export follows the [analysis] section that was last served.")
        done = await export(database, folder, pilot, edited)
    if done.folder_rules:
        say(f"Following [analysis] in {settings.study / 'study.toml'}, which has changed since the study last ran.")
    return done


@contextmanager
def exported(pilot: bool) -> Iterator[Path]:
    """An export that does not outlive its use, and so cannot outlive a withdrawal."""
    settings = load_settings()
    if not has_database(settings) and not settings.study.exists():
        raise InputError(f"There is no study in {settings.study}. Name an export with --from DIR, or set HARE_STUDY.")
    with TemporaryDirectory() as folder:
        asyncio.run(export_study(Path(folder), pilot))
        yield Path(folder)
