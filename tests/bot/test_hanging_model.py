"""A plug-in that never returns, under a real process and real signals."""

import sys

import psutil
import pytest

from tests.support.process import BotProcess, until
from tests.support.telegram.scene import staged

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")]

SPIN = """
import os, pathlib, hare_core

def spin():
    pathlib.Path(__file__).with_name(f"hanging-{os.getpid()}").touch()
    while True:
        pass

class Mine(hare_core.Model):
    def show(self, i):
        return i == 0 or spin()
"""


def install(study, source):
    (study / "mine.py").write_text(source)
    (study / "study.toml").write_text('decision_seconds = 60\narms = [{ model = "mine.py:Mine" }]')


async def hanging(study):
    mark = (await until(lambda: list(study.glob("hanging-*"))))[0]
    mark.unlink()
    return psutil.Process(int(mark.name.partition("-")[2]))


async def gone(worker):
    await until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


async def test_it_holds_up_nobody_else_nor_a_stop_or_a_restart_and_does_not_outlive_the_bot(sample_study):
    install(sample_study, SPIN)
    async with staged(sample_study) as scene:
        stuck = await scene.reader()
        stuck.tap("Accept")
        worker = await hanging(sample_study)
        await scene.reader()
        assert await scene.bot.stop() == 0
        await gone(worker)

        await scene.bot.start()
        stuck.say("/start")
        worker = await hanging(sample_study)
        await scene.reader()
        await scene.bot.kill()
        await gone(worker)


async def test_a_stop_does_not_wait_for_its_import(sample_study):
    install(sample_study, SPIN + "\nspin()")
    await (bot := BotProcess(sample_study)).launch()
    try:
        worker = await hanging(sample_study)
        assert await bot.stop() == 0
        await gone(worker)
    finally:
        await bot.kill()


@pytest.mark.parametrize("end", ["stop", "kill"])
async def test_the_copy_of_its_files_does_not_outlive_the_bot(sample_study, tmp_path, monkeypatch, end):
    install(sample_study, SPIN)
    (sample_study / "labels.txt").write_text("somebody's")
    (sample_study / "study.toml").write_text('arms = [{ model = "mine.py:Mine", files = ["labels.txt"] }]')
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    async with staged(sample_study) as scene:
        await scene.reader()
        assert list(temporary.rglob("labels.txt"))
        await getattr(scene.bot, end)()
        await until(lambda: not list(temporary.glob(".writing-hare-*")))
