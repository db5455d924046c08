"""Crashes, signals, restores, a failing database or model, and starts that must be refused."""

import asyncio
import math
import shutil
import sqlite3
import sys
from contextlib import asynccontextmanager, closing

import psutil
import pytest

from surveys.study.wording import Wording
from tests.support.export import rows
from tests.support.manual_clock import ManualClock
from tests.support.process import BotProcess, free_port, until
from tests.support.telegram import faults
from tests.support.telegram.scene import staged
from tests.support.telegram.server import NAME, SURNAME, USERNAME, Telegram
from tests.support.telegram.volunteers import FIRST_ID

pytestmark = pytest.mark.slow
posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")

FRAGILE = """
import hare_core

class Fragile(hare_core.Model):
    def show(self, i):
        return True

    def observe(self, i, accepted):
        if not accepted:
            raise RuntimeError("no rejections, please")
"""


@pytest.fixture
async def scene(sample_study):
    async with staged(sample_study) as scene:
        yield scene


def connect(study):
    return closing(sqlite3.connect(study / "responses.db", isolation_level=None))


async def test_a_crash_before_confirming_has_the_tap_redelivered_and_stored_once(scene):
    person, hold = await scene.reader(), faults.Hold()
    await scene.confirmed()
    scene.telegram.inject(hold, "getUpdates")
    scene.telegram.inject(faults.Hold(), "sendMessage")
    person.tap("Accept")
    await hold.reached.wait()
    await until(lambda: not scene.telegram.faults[1]["left"])
    await scene.bot.kill()
    assert scene.telegram.pending == 1
    await scene.bot.start()
    await person.question()
    await person.press("Accept")
    assert [bool(row["seconds"]) for row in await scene.assert_recorded(person)] == [True, False]


async def test_after_a_crash_between_confirming_and_sending_the_old_button_leads_on(scene):
    person, hold = await scene.reader(), faults.Hold()
    scene.telegram.inject(hold, "sendMessage")
    person.tap("Accept")
    await hold.reached.wait()
    await scene.confirmed()
    await scene.bot.kill()
    await scene.bot.start()
    assert not person.fresh
    assert "reply_markup" in person.chat.messages[person.last[1]["message_id"]]
    await person.press("Reject")
    await scene.assert_recorded(person)


async def test_taps_wait_out_a_short_outage_and_after_a_long_one_the_question_is_still_open(scene):
    early, late = await scene.reader(), await scene.reader()
    await scene.confirmed()
    await scene.bot.kill()
    screen, message = early.last
    scene.telegram.tap(early.id, message, dict(screen.buttons)["Reject"])
    scene.telegram.skipped += 100
    late.tap("Accept")
    scene.telegram.skipped += 100
    await scene.bot.start()
    await late.question()
    await early.press("Accept")
    await scene.assert_recorded(early, late)


async def test_two_pollers_that_overlap_store_each_answer_once(scene, sample_study):
    async with BotProcess(sample_study, scene.telegram) as second:
        people = [scene.volunteer(double_taps=0.3) for _ in range(3)]
        await until(lambda: "409" in scene.bot.log + second.log)
        await asyncio.wait_for(asyncio.gather(*(person.take_part() for person in people)), 120)
        await scene.assert_recorded(*people)


@posix
async def test_sigterm_finishes_sending_and_exits_0_even_if_repeated_or_a_send_hangs(scene):
    person, stuck, hold = await scene.reader(), await scene.reader(), faults.Hold()
    scene.telegram.inject(hold, "sendMessage", person.id)
    scene.telegram.inject(faults.Hold(), "sendMessage", stuck.id)
    stuck.tap("Accept")
    person.tap("Accept")
    await hold.reached.wait()
    await scene.confirmed()
    last_poll = faults.Hold()  # The bot's next poll is the one that it makes as it stops.
    last_poll.released.set()
    scene.telegram.inject(last_poll, "getUpdates")
    stopping = asyncio.create_task(scene.bot.stop())
    await until(last_poll.reached.is_set)
    scene.bot.process.terminate()
    hold.released.set()
    assert await stopping == 0
    assert person.fresh
    assert not scene.telegram.pending
    assert "Traceback" not in scene.bot.log


@posix
async def test_sigterm_while_the_database_is_locked_exits_0_and_confirms_nothing(scene, sample_study):
    person = await scene.reader()
    async with locked(scene):
        person.tap("Accept")
        await until(lambda: "Nothing is confirmed" in scene.bot.log)
        assert await scene.bot.stop() == 0
    assert scene.telegram.pending == 1
    assert "Traceback" not in scene.bot.log


async def test_a_tap_too_soon_is_refused_even_if_redelivered_and_the_question_stays_open(scene, tmp_path):
    person = await scene.reader()
    await scene.bot.kill()
    clock = ManualClock(tmp_path / "clock")
    scene.bot.settings |= {"HARE_DEBOUNCE": 2, **clock.settings}
    await scene.bot.start()
    clock.advance(3)
    screen = await person.press("Accept")
    scene.telegram.tap(person.id, person.last[1], dict(screen.buttons)["Reject"])
    bounce = scene.telegram.last_update
    assert (await until(lambda: person.notices))[0] == Wording().too_fast
    clock.advance(3)
    scene.telegram.deliver(bounce)
    await person.press("Accept")
    await scene.assert_recorded(person)


async def test_buttons_from_before_a_restore_answer_nothing_after_it(scene, sample_study, tmp_path):
    person = await scene.reader()
    restored = person.last[0]
    await scene.bot.command("backup", tmp_path / "backup.db")
    lost = await person.press("Accept")
    lost_message = person.last[1]
    await scene.confirmed()
    await scene.bot.kill()
    for file in sample_study.glob("responses.db*"):
        file.unlink()
    shutil.copy(tmp_path / "backup.db", sample_study / "responses.db")
    await scene.bot.start()

    scene.telegram.tap(person.id, lost_message, dict(lost.buttons)["Reject"])
    assert await person.look() == restored
    assert (await person.press("Accept")).text == lost.text
    scene.telegram.tap(person.id, lost_message, dict(lost.buttons)["Reject"])
    await person.press("Accept")
    await scene.assert_recorded(person)


@asynccontextmanager
async def locked(scene):
    with connect(scene.bot.study) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


@asynccontextmanager
async def full(scene):
    if not hasattr(psutil, "RLIMIT_FSIZE"):
        pytest.skip("another process's file size cannot be limited here")
    process = psutil.Process(scene.bot.process.pid)
    before = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, ((scene.bot.study / "responses.db-wal").stat().st_size, before[1]))
    yield
    process.rlimit(psutil.RLIMIT_FSIZE, before)


@asynccontextmanager
async def moved(scene):
    away = scene.bot.study.rename(scene.bot.study.with_name("away"))
    yield
    away.rename(scene.bot.study)


@pytest.mark.parametrize("outage", [locked, full, pytest.param(moved, marks=posix)])
async def test_while_the_database_is_out_nothing_is_confirmed_and_then_all_goes_on(scene, outage):
    person = await scene.reader()
    await scene.confirmed()
    made_after_the_outage = []

    async def record(proceed):
        made_after_the_outage.append("The database is back" in scene.bot.log)
        return await proceed()

    for method in ("getUpdates", "sendMessage"):  # the calls that confirm the tap and that answer it
        scene.telegram.inject(record, method)
    async with outage(scene):
        person.tap("Accept")
        await until(lambda: "Nothing is confirmed" in scene.bot.log)
        assert scene.telegram.pending == 1
        assert not person.fresh
    await person.question()
    await person.press("Accept")
    await scene.assert_recorded(person)
    assert made_after_the_outage == [True, True]


async def assert_only_the_rejecter_is_interrupted(scene):
    unlucky, other = await scene.reader(), await scene.reader()
    unlucky.tap("Reject")
    assert (await other.press("Accept")).kind == "read"
    apology = await unlucky.question()
    assert "a fault on our side" in apology.text
    await unlucky.press("Next article")
    assert (await unlucky.press("Start reading")).kind == "read"
    assert "1 interrupted" in await scene.bot.command("status")
    await scene.assert_recorded(other)
    assert str(unlucky.id) not in scene.bot.log


async def test_a_model_that_raises_interrupts_only_its_own_trial(sample_study):
    (sample_study / "fragile.py").write_text(FRAGILE)
    design = 'title = "Fragile"\n[[arms]]\nname = "fragile"\nmodel = "fragile.py:Fragile"\n'
    (sample_study / "study.toml").write_text(design)
    async with staged(sample_study) as scene:
        await assert_only_the_rejecter_is_interrupted(scene)
        assert "no rejections, please" in scene.bot.log


async def test_an_update_that_cannot_be_stored_interrupts_only_its_own_trial(scene, sample_study):
    with connect(sample_study) as database:
        database.execute(
            "CREATE TRIGGER poison BEFORE INSERT ON answers WHEN NEW.label LIKE '%Reject' "
            "BEGIN SELECT RAISE(ABORT, 'poison'); END"
        )
    await assert_only_the_rejecter_is_interrupted(scene)


async def test_no_token_id_name_or_typed_text_reaches_the_log_the_database_or_the_export(scene, sample_study):
    telegram, typed = scene.telegram, "my-street-is-Lantern-Row"
    person, stranger = await scene.reader(), scene.volunteer()
    stranger.say(f"/start {typed}")
    await stranger.look()
    for fault in (faults.dropped, faults.bad_gateway, faults.server_error):
        for method in ("sendMessage", "getUpdates", "answerCallbackQuery", "editMessageText"):
            telegram.inject(fault, method)
    person.say(typed)
    person.say(f"/start {typed}")
    telegram.tap(person.id, person.last[1], typed)
    telegram.deliver({"update_id": next(telegram.update_ids), "message": person.say(typed) | {"chat": typed}})
    await person.take_part()
    export = await scene.bot.export()
    await scene.bot.kill()

    assert len(rows(export, "participants")) == 1
    assert "keeps failing" in scene.bot.log
    private = [telegram.token.partition(":")[2], str(FIRST_ID)[:-1], NAME, SURNAME, USERNAME, typed]
    # SQLite would keep an id of this size as six bytes.
    needles = [text.encode() for text in private] + [someone.id.to_bytes(6) for someone in (person, stranger)]
    files = [scene.bot.log_file, *sample_study.glob("responses.db*"), *export.glob("*.*")]
    assert [(file.name, needle) for file in files for needle in needles if needle in file.read_bytes()] == []


async def test_a_wrong_token_gets_one_clear_message(sample_study):
    async with Telegram().running() as telegram:
        said = await BotProcess(sample_study, telegram, TELEGRAM_BOT_TOKEN="1000:not-the-right-one").refusal()
    assert "rejected TELEGRAM_BOT_TOKEN" in said
    assert "@BotFather" in said


async def test_an_unreachable_telegram_gets_one_clear_message(sample_study):
    nobody = f"http://127.0.0.1:{free_port()}"
    said = await BotProcess(sample_study, Telegram(), TELEGRAM_API_URL=nobody).refusal()
    assert "Telegram cannot be reached at 127.0.0.1" in said
    assert "Check the network" in said


async def test_a_token_revoked_in_mid_study_stops_the_bot_with_the_same_message(scene):
    scene.telegram.inject(faults.refused(401, "Unauthorized"), times=math.inf)
    scene.volunteer().say("/start")
    assert await scene.bot.exit_code() == 1
    assert "rejected TELEGRAM_BOT_TOKEN" in scene.bot.log
    assert "Traceback" not in scene.bot.log
    assert scene.telegram.token.partition(":")[2] not in scene.bot.log


async def test_another_secret_is_refused(scene, sample_study):
    await scene.reader()
    await scene.bot.kill()
    other = BotProcess(sample_study, scene.telegram, HARE_SECRET="another secret, just as long as the first")
    assert "HARE_SECRET" in await other.refusal()
