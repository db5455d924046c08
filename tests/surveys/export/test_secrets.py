"""A key that an earlier release stored as a plug-in's default stays out of exports and of what is read from them."""

import json

import pytest
from sqlalchemy import select, update

from analysis import read_export
from surveys.store import schema
from tests.support.export import cells, read_article

KEYS = "sk-first-0123456789abcdef", "sk-second-0123456789abcdef"


@pytest.fixture
async def run_with_stored_keys(run):
    """Two trials, between which the key was changed. The versions are stored with every default, as they once were."""
    for number in range(2):
        await run.restart(f'title = "Study {number}"\narms = [{{ name = "mine", model = "control" }}]')
        await read_article(await run.joined(number))

    def store_keys(connection):
        used = select(schema.trials.c.version).order_by(schema.trials.c.started_at)
        for version, key in zip(connection.scalars(used).all(), KEYS, strict=True):
            its_row = schema.versions.c.id == version
            contents = connection.scalar(select(schema.versions.c.contents).where(its_row))
            contents["design"]["arms"][0] |= {"model": "mine.py:Mine", "parameters": {"api_key": key, "n": 2}}
            contents["plugins"] = {"mine.py:Mine": "the same source"}
            connection.execute(update(schema.versions).where(its_row).values(contents=contents))

    await run.database.write(store_keys)
    return run


async def test_no_file_has_the_key_and_changing_it_did_not_split_the_arm(run_with_stored_keys):
    folder = await run_with_stored_keys.export(private=True)
    assert not [file for file in folder.rglob("*.*") for key in KEYS if key.encode() in file.read_bytes()]
    assert cells(await run_with_stored_keys.rows("trials"), "parameters", "model_variant") == [('{"n": 2}', "1")] * 2


async def test_an_export_that_was_written_with_the_key_is_read_without_it(run_with_stored_keys):
    folder = await run_with_stored_keys.export()
    study, trials = folder / "study.json", folder / "trials.csv"
    described = json.loads(study.read_bytes())
    for design in described["design"], *described["versions"].values():
        design["arms"][0]["parameters"]["api_key"] = KEYS[0]
    study.write_text(json.dumps(described), "utf-8")
    trials.write_text(trials.read_text("utf-8").replace('""n""', f'""api_key"": ""{KEYS[0]}"", ""n""'), "utf-8")
    assert KEYS[0] in trials.read_text("utf-8")

    export = read_export(folder)
    assert KEYS[0] not in export.study.model_dump_json() and list(export.trials["parameters"]) == ['{"n": 2}'] * 2
