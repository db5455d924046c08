"""A study that release 0.1.0 left in mid-article goes on as it would have there.

upgrade/ has that release's database, with six scripted people part of the way through, and the export that the
same release made once they had finished by the script below. Never edit it.
"""

import shutil
from pathlib import Path

import pytest

from surveys.conversation.events import LinkOpened
from surveys.store.database import open_database
from tests.support.formats import restore
from tests.support.people import Run, read_rows

STORED = Path(__file__).parents[1] / "upgrade"
pytestmark = pytest.mark.slow


async def test_readers_of_a_plug_in_and_of_our_models_finish_and_export_the_same_values(location, sample_study):
    await restore(STORED / "study.db", "0001", location)
    shutil.copy(STORED / "my_models.py", sample_study)
    # The one upgrade step that this study needs: the export now has a `channel` of its own.
    toml = (STORED / "study.toml").read_text("utf-8").replace('"channel"', '"channel_question"')
    async with open_database(location) as database:
        run = Run(database, sample_study)
        run.clock.time = 1_800_001_000
        await run.restart(toml)
        for name in range(6):
            person = run.person(name)
            await person.send(LinkOpened())
            while person.labels:
                rejects = person.stage in ("reading", "labelling") and person.reply.state.item % 3 == 1
                await person.tap("Reject" if rejects else person.labels[0])
            assert "C0DE" in person.text
        await run.close()

        for name in ("trials", "sentences", "participants", "recruitment"):
            then, now = read_rows(STORED / f"{name}.csv"), await run.rows(name)
            assert [{key: row[key.replace("channel", "channel_question")] for key in then[0]} for row in now] == then
        trials = await run.rows("trials")
    assert {trial["model"] for trial in trials} == {"mine", "lr", "coverage_opt"}
    assert all(trial["advantage"] and trial["channel"] == "telegram" for trial in trials)
