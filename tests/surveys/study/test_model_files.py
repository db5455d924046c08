"""Edits to what a model reads or imports, and erasures of the people in it, while a study is running."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from hare_core import Model, Reading
from hare_core.errors import InputError
from surveys.outputs import delete_abandoned_scratch
from surveys.study.design import Arm
from surveys.study.model_files import PrivateCopy, file_digest, path_in_copy, private_copy
from surveys.study.plugins import pin_as_it_is, pinned_source
from surveys.study.version import load_study
from tests.support.people import CONTROL
from tests.support.process import until

pytestmark = pytest.mark.slow

PLUGIN = """
import importlib, os, sys
from pathlib import Path
from hare_core import Model

HERE = Path(__file__).parent
{top}

class Mine(Model):
    def show(self, i):
        (HERE / "pid").write_text(str(os.getpid()))
        {inside}
        return i % int({k}) == 0
"""
MINE = 'arms = [{{ model = "mine.py:Mine", files = {} }}]'


@pytest.fixture
def location(sample_study):
    return sample_study / "responses.db"


def write(folder, name, text):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)


def kill_worker(run):
    psutil.Process(int((run.folder / "pid").read_text())).kill()


async def second_sentence(run, name):
    person = await run.reading(name)
    await person.tap("Accept")
    return person.reply.state.item


async def restart_process(run):
    pinned_source.cache_clear()
    private_copy.cache_clear()
    await run.restart()


@pytest.mark.parametrize(
    ("module", "top", "inside"),
    [
        ("helper.py", "import helper", ""),
        ("helper.py", "", "import helper"),
        ("lib/helper.py", "sys.path.insert(0, str(HERE / 'lib'))", "helper = importlib.import_module('helper')"),
        ("lib/helper.py", "", "from lib.outer import helper"),
        ("helper.py", "helper = importlib.import_module('hel' + 'per')", ""),
    ],
)
async def test_an_imported_module_counts_in_the_version_and_an_edit_waits_for_a_restart(run, module, top, inside):
    write(run.folder, "mine.py", PLUGIN.format(top=top, inside=inside, k="helper.K"))
    write(run.folder, "lib/outer.py", "from . import helper")
    write(run.folder, module, "K = 2")
    await run.restart(MINE.format([]))
    assert await second_sentence(run, "first") == 2

    write(run.folder, module, "K = 3")
    write(run.folder, "unrelated.py", "K = 4")
    kill_worker(run)
    assert await second_sentence(run, "second") == 2
    await restart_process(run)
    assert run.changes == [f"source code of {module} changed"]
    assert await second_sentence(run, "third") == 3
    assert [trial["model_variant"] for trial in await run.rows("trials")] == ["1", "1", "2"]


def test_a_mistake_in_a_module_that_is_imported_late_is_reported_at_once(sample_study):
    write(sample_study, "mine.py", PLUGIN.format(top="", inside="import helper", k=2))
    write(sample_study, "helper.py", "\nK = (")
    write(sample_study, "study.toml", MINE.format([]))
    with pytest.raises(InputError, match=r"helper\.py, line 2"):
        load_study(sample_study)


async def test_a_file_that_is_replaced_or_deleted_while_serving_interrupts_nobody_and_waits_for_a_restart(run):
    write(run.folder, "mine.py", PLUGIN.format(top="", inside="", k="self.document.reading.files['k.txt'].read_text()"))
    write(run.folder, "k.txt", "2")
    await run.restart(MINE.format(["k.txt"]))
    assert await second_sentence(run, "first") == 2
    (run.folder / "k.txt").unlink()
    assert await second_sentence(run, "second") == 2
    write(run.folder, "k.txt", "3")
    kill_worker(run)
    assert await second_sentence(run, "third") == 2
    await restart_process(run)
    assert run.changes == ["file k.txt changed"]
    assert await second_sentence(run, "fourth") == 3
    assert [trial["model_variant"] for trial in await run.rows("trials")] == ["1", "1", "1", "2"]


async def test_a_replaced_file_that_a_model_opens_by_its_own_path_never_runs_under_the_old_version(run, caplog):
    write(run.folder, "mine.py", PLUGIN.format(top="K = (HERE / 'k.txt').read_text()", inside="", k="K"))
    write(run.folder, "k.txt", "2")
    await run.restart(MINE.format(["k.txt"]))
    person = await run.reading()
    write(run.folder, "k.txt", "3")
    await person.tap("Accept")
    assert person.reply.state.item == 2
    kill_worker(run)
    await person.tap("Accept")
    assert "a fault on our side" in person.text and "k.txt has changed" in caplog.text


async def labelled_by(run, name):
    """A person who reads the one article, and wants only its end."""
    person = await run.reading(name)
    await person.tap(*["Reject"] * 14, *["Accept"] * 6)
    await person.go_to("between", "finished")
    return person


async def shown_to(run, name):
    person, shown = await run.reading(name), []
    while person.stage == "reading":
        shown.append(person.reply.state.item)
        await person.tap("Accept")
    return shown


@pytest.mark.parametrize("file", ["export", "export/labels.jsonl"])
async def test_forecast_forgets_each_person_who_withdraws_and_outlasts_the_replacing_of_their_export(run, file):
    for text in sorted((run.folder / "texts").iterdir())[1:]:
        text.unlink()
    await run.restart(CONTROL)
    people, exports = [], [await run.export()]
    for name in ("ann", "bob"):
        people.append(await labelled_by(run, name))
        exports.append(await run.export())
    shutil.copytree(exports[2], run.folder / "export")
    await run.restart(f'budget = 0.3\narms = [{{ model = "forecast", files = ["{file}"] }}]')

    def expected(export):
        model = pin_as_it_is(
            Arm(name="arm", model="forecast", files=(file.replace("export", str(export)),)), run.folder
        )
        (article,) = run.study.articles.values()
        return list(Reading(model.builder(), article.document(), 0, 0.3).answered([True] * 20))

    assert await shown_to(run, "first") == expected(exports[2]) != expected(exports[0])
    await people[1].withdraw()
    assert await shown_to(run, "second") == expected(exports[1])
    await people[0].withdraw()
    shutil.rmtree(run.folder / "export")
    shutil.copytree(exports[0], run.folder / "export")
    assert await shown_to(run, "third") == expected(exports[0])


async def test_a_plug_in_that_keeps_what_it_has_read_forgets_an_erased_person_too(run):
    await run.restart(CONTROL)
    ann = await labelled_by(run, "ann")
    code = await ann.code()
    shutil.copytree(await run.export(), run.folder / "export")
    top = "import functools\n@functools.cache\n"
    top += "def texts(folder): return str([p.read_bytes() for p in folder.glob('*.*')])"
    k = f"2 + ({code!r} in texts(self.document.reading.files['export']))"
    write(run.folder, "mine.py", PLUGIN.format(top=top, inside="", k=k))
    await run.restart(MINE.format(["export"]))
    assert await second_sentence(run, "first") == 3
    await ann.withdraw()
    assert await second_sentence(run, "second") == 2
    assert code in (run.folder / "export/trials.csv").read_text("utf-8"), "the experimenter's own file is not touched"


async def test_a_worker_loads_once_where_somebody_in_its_files_was_erased_before_the_start(run):
    await run.restart(CONTROL)
    ann = await labelled_by(run, "ann")
    shutil.copytree(await run.export(), run.folder / "export")
    await ann.withdraw()
    top = "with open(HERE / 'loads', 'a') as loads: loads.write('.')"
    write(run.folder, "mine.py", PLUGIN.format(top=top, inside="", k=2))
    await run.restart(MINE.format(["export"]))
    await run.event_queue()
    await until(lambda: (run.folder / "loads").read_text() == "..")
    assert await second_sentence(run, "first") == 2
    assert (run.folder / "loads").read_text() == "..", "once to check the study, and once in the worker"


def test_the_copy_of_a_killed_process_is_deleted_by_the_next_command(tmp_path):
    write(tmp_path, "labels.csv", "text")
    script = f"""
import os, pathlib
from surveys.study.model_files import PrivateCopy, file_digest
file = pathlib.Path({str(tmp_path / "labels.csv")!r})
print(PrivateCopy({{file: file_digest(file)}}).folder, end="", flush=True)
os._exit(0)
"""
    copy = Path(subprocess.check_output([sys.executable, "-c", script], text=True))
    delete_abandoned_scratch()
    assert copy.is_absolute() and not copy.exists()


def test_only_an_erased_persons_rows_and_labels_leave_the_copy(tmp_path):
    gone, kept = "PAAAAAAAAAA", "PBBBBBBBBBB"
    rows = ["participant;text\n", f'{gone};"one\nand ""two"""\n', f'{kept};"three\nfour"\n', f"{gone}-1;five"]
    write(tmp_path, "comments.csv", "".join(rows))
    write(tmp_path, "labels.jsonl", json.dumps({"readers": [{"person": gone}, {"person": kept}]}) + "\n[1]\n")
    copy = PrivateCopy({tmp_path: file_digest(tmp_path)})
    copy.remove_erased(lambda codes: {gone} & set(codes))
    folder = path_in_copy(copy.folder, tmp_path)
    assert (folder / "comments.csv").read_text("utf-8-sig") == rows[0] + rows[2]
    assert (folder / "labels.jsonl").read_text() == json.dumps({"readers": [{"person": kept}]}) + "\n[1]\n"


async def test_a_new_revision_of_a_built_in_model_is_a_new_variant_and_lets_readings_finish(run, monkeypatch):
    await run.restart('arms = [{ model = "hide_next" }]')
    person = await run.reading()
    monkeypatch.setattr(Model, "revision", 2)
    await run.restart()
    assert run.changes == ["model hide_next changed with this release"]
    await person.go_to("between")
    await person.finish_trial()
    assert [(t["status"], t["model_variant"]) for t in await run.rows("trials")] == [
        ("complete", "1"),
        ("complete", "2"),
    ]
