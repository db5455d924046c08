import json
import os
import shutil
import time
from functools import partial
from pathlib import Path

import pytest

from hare_core.errors import InputError
from surveys.export.destination import export
from surveys.store import erasure
from surveys.store.backup import back_up
from surveys.store.database import open_database
from tests.support.people import Run, read_rows


def held(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
async def run(sample_study):
    async with open_database(sample_study / "responses.db") as database:
        yield await Run(database, sample_study).restart()


@pytest.fixture(params=["whole", "by 0.1.0", "without its codebook and study.json"])
async def out(request, run, tmp_path):
    """An export of two real people."""
    await run.reading("first")
    second = await run.joined("second")
    await back_up(run.database, tmp_path / "older.db")
    await second.go_to("reading")
    await export(run.database, folder := tmp_path / "out")
    if request.param == "by 0.1.0":
        (folder / ".hare-export.json").unlink()
        study = json.loads((folder / "study.json").read_bytes())
        (folder / "study.json").write_text(json.dumps({key: study[key] for key in study.keys() - {"id"}}))
        shutil.copytree(folder, tmp_path / "copy").rename(folder / ".writing-k3x_9abc")
    elif request.param != "whole":
        (folder / "study.json").unlink()
        (folder / "codebook.md").unlink()
    return folder


@pytest.mark.slow
async def test_real_data_is_not_replaced_by_pilots_an_older_copy_nothing_or_another_study(run, out, tmp_path):
    before = held(out)
    with pytest.raises(InputError, match="these are pilots"):
        await export(run.database, out, pilot=True)
    async with open_database(tmp_path / "older.db") as older:
        with pytest.raises(InputError, match="lacks some of their trials"):
            await export(older, out)
    async with open_database(tmp_path / "other.db") as database:
        other = await Run(database, run.folder).restart()
        for names in ([], ["first", "second", "third"]):
            for name in names:
                await other.reading(name)
            with pytest.raises(InputError, match="lacks 2 of them"):
                await export(database, out)
    assert held(out) == before


async def test_a_later_export_of_the_same_study_takes_its_place_without_those_who_withdrew(run, out):
    await run.reading("third")
    gone = read_rows(out / "participants.csv")[0]["participant"]
    await run.database.write(partial(erasure.erase_by_code, code=gone))
    await export(run.database, out)
    assert len(read_rows(out / "trials.csv")) == 2
    assert not any(gone.encode() in content for content in held(out).values())


async def test_exclusions_that_were_written_by_hand_are_not_replaced(run, out):
    (out / "trials.csv").write_bytes((out / "trials.csv").read_bytes() + b"\n")
    os.utime(out / "trials.csv", (time.time() + 600,) * 2)
    with pytest.raises(InputError, match="edited since"):
        await export(run.database, out)


async def test_an_export_that_was_stopped_between_moves_is_put_back_and_still_protected(run, tmp_path, monkeypatch):
    await run.reading()
    await export(run.database, out := tmp_path / "out")
    before, replace = held(out), Path.replace

    def only_out_of_the_folder(source, target):
        if source.is_relative_to(out) and ".writing-" in str(source):
            raise PermissionError(13, "Permission denied")
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(InputError, match="cannot be put back"):
        patch.setattr(Path, "replace", only_out_of_the_folder)
        await export(run.database, out)
    assert not (out / "trials.csv").exists()
    with pytest.raises(InputError, match="these are pilots"):
        await export(run.database, out, pilot=True)
    assert held(out) == before


async def test_an_export_is_emptied_once_everyone_has_withdrawn(run, tmp_path):
    person = await run.reading()
    await export(run.database, tmp_path / "out")
    await person.withdraw()
    assert not (await export(run.database, tmp_path / "out")).people


async def test_pilots_give_way_to_real_data_and_a_users_table_to_neither(run):
    await run.reading()
    for pilot in (True, False):
        await export(run.database, Path("out"), pilot)
    Path("participants.csv").write_text("name\nmine")
    with pytest.raises(InputError, match=r"participants\.csv, which `hare export` did not write"):
        await export(run.database, Path())
    assert Path("participants.csv").read_text() == "name\nmine" and not Path("trials.csv").exists()
