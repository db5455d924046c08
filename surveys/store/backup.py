"""A consistent copy of an SQLite study, also while the bot is writing to it."""

import os
from math import ceil
from pathlib import Path

from hare_core.errors import InputError
from surveys.gitignore import keep_from_git
from surveys.outputs import scratch_folder
from surveys.store.database import Database


async def back_up(database: Database, target: Path) -> None:
    """Copy the database to `target`, a new file that only this user can read and that git ignores."""
    if not database.file:
        raise InputError("This study is on PostgreSQL. Back it up with pg_dump, or `heroku pg:backups:capture`.")
    if os.path.lexists(target):
        raise InputError(f"{target} already exists, and a backup never overwrites. Choose a new name.")
    target.parent.mkdir(0o700, parents=True, exist_ok=True)
    if lacking := database.file.lacking_bytes(target.parent, copies=1):
        raise InputError(f"There is no room for {target}. Free {ceil(lacking / 1e6)} MB, or name another disk.")
    # The copy gets its name only when it is complete, so `target` is never half a backup.
    with scratch_folder(target.parent) as scratch:
        (copy := scratch / target.name).touch(0o600)
        with database.outages():
            await database.file.execute("VACUUM INTO ?", str(copy))
        keep_from_git(target.parent, [target.name])
        copy.rename(target)
