"""One bot, one database, one server: who may start, who must leave, and who must stop."""

import asyncio
import math
import shutil
import sys
from contextlib import asynccontextmanager

import pytest

from bot.practice.api import Refusal
from bot.telegram.ownership import TAKE_OVER_CONFLICTS
from surveys.store import meta
from surveys.store.database import open_database
from surveys.study.folder import create_study
from tests.support.process import BotProcess, free_port, until
from tests.support.telegram import faults, rules
from tests.support.telegram.scene import Scene, staged
from tests.support.telegram.server import Telegram

pytestmark = pytest.mark.slow
posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
marks = pytest.mark.parametrize("keeps_marks", [True, False], ids=["marks kept", "marks not kept"])


@pytest.fixture
def other_study(tmp_path):
    create_study(tmp_path / "other", sample=True)
    return tmp_path / "other"


def conflicts(telegram):
    return sum(count for (_, code, _), count in telegram.refusals.items() if code == 409)


def marks_by_language(telegram):
    return {language: commands for (_, language), commands in telegram.command_lists.items() if language and commands}


@asynccontextmanager
async def reading_on(scene, count=3):
    """People who read throughout the block, all of whose answers must be recorded and timed."""
    people, done = [await scene.reader() for _ in range(count)], asyncio.Event()

    async def read(person):
        person.articles = math.inf
        while not done.is_set():
            await asyncio.sleep(person.random.uniform(0.2, 1))
            await person.press(person.choose(person.last[0]))

    reading = asyncio.gather(*map(read, people))
    try:
        yield
    finally:
        done.set()
    await reading
    assert all(row["seconds"] for row in await scene.assert_recorded(*people))


@asynccontextmanager
async def unmarked_poller(telegram):
    """A poller that knows nothing of marks, and backs off after each 409. Yields the updates that it took."""
    taken = []

    async def poll():
        offset = failures = 0
        while True:
            try:
                updates = await telegram.perform("getUpdates", {"offset": offset, "timeout": 25})
                taken.extend(updates)
                offset, failures = updates[-1]["update_id"] + 1 if updates else 0, 0
            except Refusal:
                failures += 1
                await asyncio.sleep(min(10, 0.1 * 2**failures))

    polling = asyncio.create_task(poll())
    yield taken
    polling.cancel()


@marks
async def test_another_database_or_a_copy_leaves_and_the_live_bot_loses_nothing(sample_study, other_study, keeps_marks):
    async with staged(sample_study, keeps_commands=keeps_marks) as scene, reading_on(scene):
        said = await BotProcess(other_study, scene.telegram).refusal()
        assert "another database" in said
        assert "--take-over" in said
        await scene.bot.command("backup", other_study.with_name("copy.db"))
        for file in other_study.glob("responses.db*"):
            file.unlink()
        shutil.copy(other_study.with_name("copy.db"), other_study / "responses.db")
        assert "Another process is serving this bot" in await BotProcess(other_study, scene.telegram).refusal()


@pytest.mark.parametrize("busy", [False, True], ids=["idle", "busy"])
async def test_a_live_poller_that_left_no_mark_keeps_every_update(sample_study, busy):
    async with Telegram().running() as telegram, unmarked_poller(telegram) as taken:
        said = 0
        leaving = asyncio.create_task(BotProcess(sample_study, telegram).refusal())
        while busy and not leaving.done():
            telegram.say(1, "/start")
            said += 1
            await asyncio.sleep(0.02)
        assert "Another process is serving this bot" in await leaving
        await until(lambda: len(taken) == said)
        assert not telegram.calls["sendMessage"] + telegram.calls["setMyCommands"]


async def test_trying_again_and_again_does_not_slip_past_a_poller_that_is_backing_off(sample_study):
    async with Telegram().running() as telegram, unmarked_poller(telegram):
        for _ in range(5):
            assert "Another process is serving this bot" in await BotProcess(sample_study, telegram).refusal()


@marks
async def test_after_a_take_over_the_older_poller_stops_and_cannot_come_back(sample_study, other_study, keeps_marks):
    async with staged(sample_study, keeps_commands=keeps_marks) as scene:
        await scene.reader()
        older, scene.bot = scene.bot, BotProcess(other_study, scene.telegram)
        try:
            await scene.bot.start("--take-over")
            assert await older.exit_code(10) == 1
            assert "has taken this bot over" in older.log
            async with reading_on(scene):
                assert "--take-over" in await older.refusal()
        finally:
            await scene.bot.kill()


async def test_a_take_over_waits_for_a_poller_that_will_not_stop(sample_study):
    async with Telegram().running() as telegram:
        bot = BotProcess(sample_study, telegram)
        try:
            async with unmarked_poller(telegram):
                await bot.launch("--take-over")
                await until(lambda: "Stop it, and this one will begin" in bot.log)
                assert not bot.ready
            await until(lambda: bot.ready)
        finally:
            await bot.kill()


@posix
@marks
async def test_a_restart_and_an_overlap_need_nobody(sample_study, keeps_marks):
    async with staged(sample_study, keeps_commands=keeps_marks) as scene:
        person = await scene.reader()
        await scene.bot.kill()
        person.tap("Accept")
        await scene.bot.start()
        await person.question()
        older = scene.bot
        async with BotProcess(sample_study, scene.telegram) as scene.bot:
            # Had either taken the other for a stranger, this many 409s between them would have stopped it.
            enough = conflicts(scene.telegram) + 2 * TAKE_OVER_CONFLICTS
            await until(lambda: conflicts(scene.telegram) >= enough)
            assert await older.stop() == 0
            await person.press("Reject")
            await scene.assert_recorded(person)


async def test_a_study_that_has_moved_starts_as_it_is(sample_study):
    async with staged(sample_study) as scene:
        person = await scene.reader()
        await scene.bot.kill()
        async with BotProcess(sample_study.rename(sample_study.with_name("moved")), scene.telegram) as scene.bot:
            await person.press("Accept")
            await scene.assert_recorded(person)


async def test_a_database_that_its_copy_has_outlived_is_refused(sample_study, tmp_path):
    async with staged(sample_study) as scene:
        await scene.bot.kill()
        async with BotProcess(shutil.copytree(sample_study, tmp_path / "copy"), scene.telegram):
            await scene.reader()
        assert "A copy of this database has had the bot since" in await scene.bot.refusal()


@posix
async def test_a_stopped_study_keeps_its_bot_only_if_volunteers_have_joined(sample_study, other_study):
    async with staged(sample_study) as scene:
        assert await scene.bot.stop() == 0
        async with BotProcess(other_study, scene.telegram) as second:
            person = await scene.reader()
            assert await second.stop() == 0
        person.tap("Accept")
        assert "belongs to another database" in await scene.bot.refusal()
        assert scene.telegram.pending == 1
        await scene.bot.start("--take-over")
        await scene.bot.kill()
        await scene.bot.start()


@marks
async def test_the_webhook_is_refused_to_another_database_unless_it_takes_over(sample_study, other_study, keeps_marks):
    async with staged(sample_study, webhook=True, keeps_commands=keeps_marks) as scene:
        port = free_port()
        newcomer = BotProcess(other_study, scene.telegram, WEBHOOK_URL=scene.bot.settings["WEBHOOK_URL"], PORT=port)
        async with reading_on(scene):
            for _ in range(2):
                assert "--take-over" in await newcomer.refusal()
        assert scene.telegram.calls["setWebhook"] == 1
        try:
            await newcomer.start("--take-over")
            scene.volunteer().say("/start")
            await until(lambda: "taken this bot over" in scene.bot.log or "403 Forbidden" in scene.bot.log)
            assert not keeps_marks or await scene.bot.exit_code() == 1
        finally:
            await newcomer.kill()


@marks
async def test_a_database_may_change_its_webhooks_address_but_its_copy_may_not(sample_study, tmp_path, keeps_marks):
    async with staged(sample_study, webhook=True, keeps_commands=keeps_marks) as scene:
        await scene.bot.kill()
        [copy] = BotProcess.webhooks(1, shutil.copytree(sample_study, tmp_path / "copy"), scene.telegram)
        assert "live on a webhook" in await copy.refusal()
        async with BotProcess.webhooks(1, sample_study, scene.telegram)[0]:
            await scene.reader()


async def test_a_webhook_set_before_marks_were_kept_is_resumed(sample_study):
    async with staged(sample_study, webhook=True) as scene:
        person = await scene.reader()
        await scene.bot.kill()
        scene.telegram.command_lists.clear()
        async with open_database(sample_study / "responses.db") as database:
            await database.write(lambda connection: connection.execute(meta.meta.delete().filter_by(key="tenure")))
        await scene.bot.start()
        await person.press("Accept")


async def test_a_mark_of_the_previous_release_still_counts_and_is_kept_equal_to_the_new_one(sample_study, other_study):
    async with staged(sample_study) as scene:
        telegram = scene.telegram
        await scene.bot.kill()
        mark = marks_by_language(telegram)["ae"]
        telegram.command_lists.clear()
        await telegram.set_my_commands({"commands": mark, "language_code": "zz"})

        other = BotProcess(other_study, telegram)
        assert "belongs to another database" in await other.refusal()
        await scene.bot.start()
        assert marks_by_language(telegram) == {"zz": mark, "ae": mark}
        try:
            await other.start("--take-over")
            assert await scene.bot.exit_code() == 1
            assert marks_by_language(telegram)["zz"] == marks_by_language(telegram)["ae"] != mark
            if sys.platform != "win32":
                assert await other.stop() == 0
                assert not marks_by_language(telegram)
        finally:
            await other.kill()


async def test_a_server_that_refuses_a_made_up_language_keeps_the_mark(sample_study, other_study):
    async def refuse_zz(proceed):
        rules.require(proceed.args[1].get("language_code") != "zz", "LANG_CODE_INVALID")
        return await proceed()

    async with Telegram().running() as telegram:
        telegram.inject(refuse_zz, times=math.inf)
        async with BotProcess(sample_study, telegram):
            assert list(marks_by_language(telegram)) == ["ae"]
        assert "belongs to another database" in await BotProcess(other_study, telegram).refusal()


async def test_refused_starts_in_a_row_do_not_pass_for_a_take_over(sample_study, other_study):
    async with staged(sample_study, keeps_commands=False) as scene:
        for _ in range(TAKE_OVER_CONFLICTS):
            assert "Another process is serving this bot" in await BotProcess(other_study, scene.telegram).refusal()
        await scene.reader()


async def test_a_server_that_lacks_the_methods_for_marks_is_served(sample_study):
    async with Telegram().running() as telegram:
        telegram.inject(faults.refused(404, "Not Found"), "getMyCommands", times=math.inf)
        async with BotProcess(sample_study, telegram) as bot:
            await Scene(telegram, bot).reader()


async def test_another_bot_is_refused_a_database_unless_told_to_change_and_a_new_token_is_no_change(sample_study):
    async with staged(sample_study) as scene, Telegram().running() as other:
        person = await scene.reader()
        other.token = other.token.replace("1000:", "2000:")
        second = BotProcess(sample_study, other)
        assert "belongs to another bot: its token starts with 1000" in await second.refusal()
        assert not other.calls

        await scene.bot.kill()
        scene.telegram.token = scene.bot.settings["TELEGRAM_BOT_TOKEN"] = "1000:renewed-at-BotFather"
        await scene.bot.start()
        await person.press("Accept")
        await scene.bot.kill()
        try:
            await second.start("--take-over")
            assert (await Scene(other, second).reader()).last[0] == person.last[0]
            assert "belongs to another bot" in await scene.bot.refusal()
        finally:
            await second.kill()
