"""Who has been erased from the current study, for the commands that give people's labels to models."""

import asyncio
from collections.abc import Collection
from functools import partial

from bot.settings import Settings
from surveys.study.model_files import PARTICIPANT_CODE


def erased_among(settings: Settings, people: Collection[str]) -> set[str]:
    """Those of these people whom the study has erased. A study that has no database has erased nobody."""
    codes = list(filter(PARTICIPANT_CODE.fullmatch, people))
    return asyncio.run(_look_up(settings, codes)) if codes else set()


async def _look_up(settings: Settings, codes: Collection[str]) -> set[str]:
    # The store is slow to import, and labels that come from no study do not need it.
    from bot.responses import existing_database, has_database
    from surveys.store import erasure

    if not has_database(settings):
        return set()
    async with existing_database(settings) as database:
        return await database.read(partial(erasure.erased_among, codes=codes))
