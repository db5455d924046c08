"""Putting a stored database of an earlier format where a test can open it."""

import shutil
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, insert, select

from surveys.store.database import MIGRATIONS, Database


async def restore(file, revision, location):
    if isinstance(location, Path):
        shutil.copyfile(file, location)
        return

    def copy(connection):
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, revision)
        engine, tables = create_engine(f"sqlite:///file:{file}?immutable=1&uri=true"), MetaData()
        with engine.connect() as source:
            tables.reflect(source, only=lambda name, _: name != "alembic_version")
            for table in tables.sorted_tables:
                if rows := [row._asdict() for row in source.execute(select(table))]:
                    connection.execute(insert(table), rows)
        engine.dispose()

    database = Database(location)
    await database.write(copy)
    await database.close()
