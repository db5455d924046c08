import itertools
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hare_core.errors import InputError
from surveys.outputs import delete_abandoned_scratch, output_folder, recover, scratch_folder
from tests.support.commands import hare
from tests.support.process import ROOT

FIRST = {"a.csv": "1", "b.csv": "1", "parts/c.tex": "1"}
SECOND = {"a.csv": "2", "b.csv": "2", "more/d.tex": "2"}


def write(folder, files, command="report", **options):
    with output_folder(folder, command, **options) as staging:
        put(staging, files)


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def held(folder):
    files = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}
    return {name: file.read_text() for name, file in files.items() if not name.startswith((".hare-", ".gitignore"))}


def test_a_command_replaces_all_its_own_files_and_nobody_elses(tmp_path):
    write(tmp_path, FIRST)
    write(tmp_path, {"power.png": "plan's"}, command="plan")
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


@pytest.mark.parametrize("failing", range(7))
@pytest.mark.parametrize("fault", [PermissionError(13, "In use by Excel"), KeyboardInterrupt()], ids=["lock", "signal"])
def test_a_fault_at_any_step_leaves_the_earlier_files_whole_and_replaceable(tmp_path, monkeypatch, failing, fault):
    write(tmp_path, FIRST)
    steps, replace = itertools.count(), Path.replace

    def unless_failing(source, target):
        if next(steps) == failing:
            raise fault
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", unless_failing)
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


def test_files_listed_by_a_released_manifest_are_still_ours(tmp_path):
    digest = "6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b"
    put(tmp_path, FIRST | {".hare-report.json": json.dumps({"digests": dict.fromkeys(FIRST, digest), "study": "one"})})
    with pytest.raises(InputError, match="is of real data"):
        write(tmp_path, SECOND)
    write(tmp_path, SECOND, study="one")
    assert held(tmp_path) == SECOND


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


def test_only_private_files_are_written_under_an_owner_only_folder(tmp_path, monkeypatch):
    """On Windows, files keep the restriction of a 0o700 folder when they are moved out of it."""
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda path, mode=0o777: (modes.append(mode), mkdir(path, mode)))
    write(tmp_path / "report", FIRST)
    assert set(modes) == {0o777}
    with output_folder(tmp_path, "export", private=True) as staging:
        container = tmp_path / staging.relative_to(tmp_path).parts[0]
        assert container.stat().st_mode & 0o777 == 0o700


# Writes SECOND into out/N for each N, in a child that gets SIGKILL just before its Nth change to the disk.
KILLED_WRITERS = """
import itertools, json, os, signal, sys
from pathlib import Path
from surveys.outputs import output_folder

def write_until_killed(folder, fatal_step):
    steps = itertools.count()
    def kill(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in ("os.rename", "os.remove", "os.rmdir", "os.mkdir")) and next(steps) == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(kill)
    with output_folder(folder, "report", private=True) as staging:
        for name, text in json.loads(sys.argv[2]).items():
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text(text)

for folder in Path(sys.argv[1]).iterdir():
    if not os.fork():
        write_until_killed(folder, int(folder.name))
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""
needs_fork = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork or SIGKILL")


def write_and_kill(parent):
    command = [sys.executable, "-B", "-c", KILLED_WRITERS, parent, json.dumps(SECOND)]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(ROOT)})
    return {int(code) for code in printed.split()}


def folders_after_kills(parent):
    """For every step of replacing FIRST with SECOND, a folder where the process was killed at that step."""
    folders = [parent / str(step) for step in range(60)]
    for folder in folders:
        write(folder, FIRST, private=True)
    assert write_and_kill(parent) == {-signal.SIGKILL, 0}, "the last writers must get to the end"
    return folders


def visible(folder):
    return {name: text for name, text in held(folder).items() if not name.startswith(".writing-")}


def data_in_scratch(folder):
    return [name for name in held(folder) if name.startswith(".writing-") and "/files/" in name]


@needs_fork
@pytest.mark.slow
@pytest.mark.parametrize("killed_again", [False, True])
def test_a_kill_at_any_step_leaves_the_old_or_the_new_files_to_recover(tmp_path, untracked, killed_again):
    folders = folders_after_kills(tmp_path / "out")
    if killed_again:  # The names are changed to small numbers, since the recovery comes first in a run.
        for step, folder in enumerate(folders):
            folder.rename(folder.with_name("0" * (step + 1) + str(step % 13)))
        folders = list((tmp_path / "out").iterdir())
        assert -signal.SIGKILL in write_and_kill(tmp_path / "out")
    assert any(visible(folder) not in (FIRST, SECOND) for folder in folders), "some kills must fall between moves"
    assert not re.search(r"\.csv|\.tex", str(untracked()))
    for folder in folders:
        assert len(set(visible(folder).values())) <= 1, "old and new files are never mixed"
        delete_abandoned_scratch(folder)  # as a backup into this folder would
        recover(folder)
        assert visible(folder) in (FIRST, SECOND) and not data_in_scratch(folder)
        write(folder, FIRST)
        assert visible(folder) == FIRST


@needs_fork
@pytest.mark.slow
def test_recovery_keeps_both_the_old_file_and_one_that_the_user_edited_after_the_kill(tmp_path):
    folders = folders_after_kills(tmp_path / "out")
    folder = next(folder for folder in folders if list(visible(folder).values()) == ["2", "2"])
    name = next(name for name in visible(folder) if name in FIRST)
    put(folder, {name: "mine"})
    with pytest.raises(InputError, match=f"cannot be put back.*{name}"):
        write(folder, SECOND)
    assert (folder / name).rename(tmp_path / name).read_text() == "mine"
    recover(folder)
    assert held(folder) == FIRST


def test_an_abandoned_scratch_folder_is_deleted_and_one_in_use_is_not(tmp_path):
    with scratch_folder(tmp_path) as in_use:
        put(tmp_path, {".writing-hare-0/files/trials.csv": "left"})
        delete_abandoned_scratch(tmp_path)
        assert list(tmp_path.iterdir()) == [in_use.parent]


@needs_fork
@pytest.mark.slow
def test_any_command_deletes_the_temporary_export_of_one_that_was_killed(tmp_path):
    program = """if True:
        import os, signal
        from surveys.outputs import scratch_folder
        with scratch_folder() as folder:
            (folder / "trials.csv").touch()
            os.kill(os.getpid(), signal.SIGKILL)"""
    (temporary := tmp_path / "temporary").mkdir()
    subprocess.run(
        [sys.executable, "-c", program], env=os.environ | {"TMPDIR": str(temporary), "PYTHONPATH": str(ROOT)}
    )
    assert list(temporary.rglob("trials.csv"))
    hare("init", tmp_path / "study", TMPDIR=temporary)
    assert not list(temporary.iterdir())
