import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hare_core.errors import InputError
from surveys.outputs import output_folder, scratch_folder, sweep
from tests.support.process import ROOT, until

FIRST = {"a.csv": "1", "b.csv": "1", "parts/c.tex": "1"}
SECOND = {"a.csv": "2", "b.csv": "2", "more/d.tex": "2"}


def write(folder, files, owner="report", **options):
    with output_folder(folder, owner, **options) as notes_only:
        put(notes_only, files)


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def held(folder):
    files = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}
    return {name: file.read_text() for name, file in files.items() if not name.startswith((".hare-", ".gitignore"))}


def test_a_command_replaces_all_its_own_files_and_nobody_elses(tmp_path):
    write(tmp_path, FIRST)
    write(tmp_path, {"power.png": "plan's"}, owner="plan")
    put(tmp_path, {"parts/draft.tex": "mine"})
    write(tmp_path, SECOND)
    assert held(tmp_path) == SECOND | {"parts/draft.tex": "mine", "power.png": "plan's"}


@pytest.mark.parametrize("name", ["more/d.tex", "b.csv", "parts/c.tex", "more"])
def test_a_file_that_the_user_wrote_or_edited_stops_the_whole_replacement(tmp_path, name):
    write(tmp_path, FIRST)
    put(tmp_path, {name: "mine"})
    with pytest.raises(InputError, match=name):
        write(tmp_path, SECOND)
    assert held(tmp_path) == FIRST | {name: "mine"}


@pytest.mark.parametrize("failing", range(8))
@pytest.mark.parametrize("fault", [PermissionError(13, "In use by Excel"), KeyboardInterrupt()], ids=["lock", "signal"])
def test_a_fault_at_any_step_leaves_the_earlier_files_whole_and_replaceable(tmp_path, monkeypatch, failing, fault):
    write(tmp_path, FIRST)
    steps, rename = iter(range(100)), Path.rename

    def unless_failing(source, target):
        if next(steps) == failing:
            raise fault
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", unless_failing)
    with pytest.raises((InputError, KeyboardInterrupt)):
        write(tmp_path, SECOND)
    assert held(tmp_path) == FIRST
    write(tmp_path, SECOND)
    assert held(tmp_path) == SECOND


def test_what_shows_real_data_gives_way_only_to_the_same_studys(tmp_path):
    for study in (None, "", "one", "one"):
        write(tmp_path, FIRST, study=study)
    for study in (None, "other"):
        with pytest.raises(InputError, match="is of real data"):
            write(tmp_path, SECOND, study=study)
    for name in FIRST:
        (tmp_path / name).unlink()
    write(tmp_path, SECOND)


def test_a_failure_leaves_no_new_folder(tmp_path):
    with pytest.raises(ZeroDivisionError), output_folder(tmp_path / "out", "report"):
        raise ZeroDivisionError
    assert not list(tmp_path.iterdir())


def test_a_list_of_files_cannot_reach_outside_its_folder(tmp_path):
    write(tmp_path / "out", FIRST)
    put(tmp_path, {"thesis.tex": "1"})
    listing = tmp_path / "out" / ".hare-report.json"
    digests = json.loads(listing.read_text())["digests"]
    listing.write_text(json.dumps({"digests": digests | {"../thesis.tex": digests["a.csv"]}}))
    write(tmp_path / "out", SECOND)
    assert (tmp_path / "thesis.tex").exists()


@pytest.mark.parametrize("name", ["out", ".", "a folder/[1]"])
@pytest.mark.parametrize("theirs", [{}, {".gitignore": "*.log"}])
def test_private_files_are_kept_from_git_and_other_users_and_the_users_own_are_not(tmp_path, untracked, name, theirs):
    put(tmp_path / name, {"notes.md": "mine", **theirs})
    before = untracked()
    for files in (FIRST, SECOND):
        write(tmp_path / name, files, private=True)
        assert untracked() == before
        assert {(tmp_path / name / file).stat().st_mode & 0o777 for file in files} == {0o600}
    assert all((tmp_path / name / file).read_text() == text for file, text in theirs.items())


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGKILL])
async def test_a_scratch_folder_does_not_outlive_its_process(tmp_path, number):
    program = """if True:
        from surveys.outputs import scratch_folder
        with scratch_folder() as folder:
            (folder / "trials.csv").touch()
            input()"""
    settings = os.environ | {"TMPDIR": str(tmp_path), "PYTHONPATH": str(ROOT)}
    with subprocess.Popen(
        [sys.executable, "-c", program], env=settings, stdin=subprocess.PIPE, process_group=0
    ) as child:
        await until(lambda: list(tmp_path.rglob("trials.csv")))
        os.killpg(child.pid, number)
        await until(lambda: not list(tmp_path.iterdir()))


def test_what_a_power_cut_left_is_swept_and_what_is_in_use_is_not(tmp_path):
    with scratch_folder(tmp_path) as in_use:
        put(tmp_path, {".writing-hare-0/files/trials.csv": "left"})
        sweep(tmp_path)
        assert list(tmp_path.iterdir()) == [in_use.parent]
