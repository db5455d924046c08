"""The cost of a tap and the wait for the next sentence, beside oTree and a stock python-telegram-bot bot.

    python -m benchmarks.serving --peers .venv-peers

Readers, and the tests' Bot API server, run in this process. A wait runs from the tap reaching that server to
the next question reaching it or, in a browser, from the request to its reply.
CPU is the serving process's own, without PostgreSQL's.
"""

import argparse
import asyncio
import gc
import os
import random
import re
import shutil
import subprocess
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path

import aiohttp
import psutil
import uvloop

from benchmarks.browsers import Tab, seat
from benchmarks.load import Load, Result, cpu_seconds, measure, telegram_readers
from bot.server import allow_many_connections
from surveys.study.folder import create_study
from tests.support.postgres import Postgres, find_programs
from tests.support.process import BotProcess, free_port, until
from tests.support.studies import short_study
from tests.support.telegram.server import Allowance, Telegram

PEERS = Path(__file__).with_name("peers")
ROUND_TRIP, PACE = 0.1, 4.0
# As many as oTree keeps up with, so that its cost is not measured while it is drowning.
FEW, MANY, CROWD = 400, 1000, 8000
# Seconds before measuring. All readers join within the first PACE seconds, and a crowd needs this long to get through.
WARM_UP = 30


@asynccontextmanager
async def stage() -> AsyncIterator[tuple[Path, Telegram]]:
    with tempfile.TemporaryDirectory() as folder:
        async with Telegram(ROUND_TRIP, Allowance(), history=3).running() as telegram:
            yield Path(folder), telegram


@contextmanager
def peer(command: Sequence[object], folder: Path, **environment: str) -> Iterator[int]:
    quiet = subprocess.DEVNULL
    process = psutil.Popen(
        list(map(str, command)), cwd=folder, env=os.environ | environment, stdout=quiet, stderr=quiet
    )
    try:
        yield process.pid
    finally:
        for each in (*process.children(recursive=True), process):
            each.kill()
        process.wait()


async def ours(load: Load, seconds: float, webhooks: int = 0, database: str | None = None) -> Result:
    async with stage() as (folder, telegram), AsyncExitStack() as stack:
        create_study(study := folder / "study", sample=True)
        settings = {"HARE_DEBOUNCE": None, "DATABASE_URL": database}
        bots = (
            BotProcess.webhooks(webhooks, study, telegram, **settings)
            if webhooks
            else [BotProcess(study, telegram, **settings)]
        )
        pids = [(await stack.enter_async_context(bot)).process.pid for bot in bots]
        return await measure(load, telegram_readers(telegram, load), pids, WARM_UP, seconds)


async def in_browsers(load: Load, seconds: float, script: bool, large: bool = False) -> Result:
    """With the sample study or, if `large`, with 100 articles of 200 sentences."""
    async with stage() as (folder, _):
        study = folder / "study"
        if large:
            short_study(study, "", long_sentences(200), count=100)
        else:
            create_study(study, sample=True)
        async with BotProcess.for_browsers(study, HARE_DEBOUNCE=None) as bot:
            readers = [seat(bot.settings["PORT"], load, number, script) for number in range(load.readers)]
            return await measure(load, readers, [bot.process.pid], WARM_UP, seconds)


def long_sentences(count: int) -> list[str]:
    return [f"This is sentence {n}, {'of an ordinary length, ' * 4}at last." for n in range(count)]


async def along_an_article(script: bool) -> str:
    """Fifty people go through 300 sentences in step."""
    async with stage() as (folder, _):
        study = short_study(folder / "study", 'arms = [{ model = "control" }]', long_sentences(300))
        async with BotProcess.for_browsers(study) as bot:
            tabs, server, figures = [Tab(script) for _ in range(50)], [psutil.Process(bot.process.pid)], []
            for tab in tabs:
                await tab.open(bot.settings["PORT"])
                while "stop" not in tab.choices:
                    await tab.answer(tab.choices[0])
            for _third in range(3):
                before = cpu_seconds(server)
                for _step in range(99):
                    assert all(await asyncio.gather(*(tab.answer("accept") for tab in tabs)))
                spent = 1000 * (cpu_seconds(server) - before) / 99 / len(tabs)
                figures.append(f"{spent:.2f} ms CPU, {len(tabs[0].page):,} bytes")
            for tab in tabs:
                tab.close()
            return "each third: " + "; ".join(figures)


async def stock(load: Load, seconds: float, peers: Path) -> Result:
    async with stage() as (folder, telegram):
        command = [peers / "bin" / "python", PEERS / "stock_bot.py"]
        with peer(command, folder, TELEGRAM_BOT_TOKEN=telegram.token, TELEGRAM_API_URL=str(telegram.url)) as pid:
            await until(lambda: telegram.calls["getUpdates"])
            return await measure(load, telegram_readers(telegram, load), [pid], WARM_UP, seconds)


async def otree(load: Load, seconds: float, peers: Path) -> Result:
    async def reader(code: str) -> None:
        rng = random.Random(code)
        async with http.get(f"/InitializeParticipant/{code}") as page:
            live = re.findall(r'/live\?[^"\']+', await page.text())[0].replace("&amp;", "&")
        async with http.ws_connect(live) as socket:

            async def answer() -> None:
                await socket.send_json(rng.random() < 0.6)
                assert (await socket.receive_json())["otree_success"]

            await asyncio.sleep(rng.uniform(0, load.pace))
            while True:
                await load.tap(answer, rng)

    async with stage() as (folder, _):
        project, port = shutil.copytree(PEERS / "otree_study", folder / "project"), free_port()
        (project / "_static").mkdir()
        path = f"{peers / 'bin'}{os.pathsep}{os.environ['PATH']}"
        with peer(["otree", "prodserver1of2", f"127.0.0.1:{port}"], project, PATH=path, OTREE_PRODUCTION="1") as pid:
            async with aiohttp.ClientSession(
                f"http://127.0.0.1:{port}", connector=aiohttp.TCPConnector(limit=0), raise_for_status=True
            ) as http:
                async with asyncio.timeout(60):
                    while True:
                        with suppress(aiohttp.ClientConnectionError):
                            wanted = {"session_config_name": "reading", "num_participants": load.readers}
                            session = await (await http.post("/api/sessions", json=wanted)).json()
                            break
                        await asyncio.sleep(0.2)
                people = await (await http.post(f"/api/get_session/{session['code']}", json={})).json(content_type=None)
                readers = [reader(person["code"]) for person in people["participants"]]
                return await measure(load, readers, [pid], WARM_UP, seconds)


async def main(peers: Path, seconds: float, only: str) -> None:
    with Postgres(find_programs()) as postgres:
        runs: dict[str, Callable[[], Awaitable[object]]] = {
            f"oTree, {FEW} readers (no network delay)": lambda: otree(Load(FEW, PACE), seconds, peers),
            f"browser's script, {FEW} readers": lambda: in_browsers(Load(FEW, PACE), seconds, script=True),
            f"browser's script, {CROWD} readers": lambda: in_browsers(Load(CROWD, PACE), seconds, script=True),
            f"browser's plain forms, {CROWD} readers": lambda: in_browsers(Load(CROWD, PACE), seconds, script=False),
            f"browser's script, {CROWD}, 100 long articles": lambda: in_browsers(
                Load(CROWD, PACE), seconds, script=True, large=True
            ),
            "browser's script, 300 sentences": lambda: along_an_article(script=True),
            "browser's plain forms, 300 sentences": lambda: along_an_article(script=False),
            f"ours, {FEW} readers": lambda: ours(Load(FEW, PACE), seconds),
            f"ours, {MANY} readers": lambda: ours(Load(MANY, PACE), seconds),
            f"stock bot, {MANY} readers": lambda: stock(Load(MANY, PACE), seconds, peers),
            "ours, a lone reader, a tap a second": lambda: ours(Load(1, 1.1), seconds),
            f"ours, {MANY}, PostgreSQL, 1 webhook": lambda: ours(Load(MANY, PACE), seconds, 1, postgres.new_database()),
            f"ours, {MANY}, PostgreSQL, 2 webhooks": lambda: ours(
                Load(MANY, PACE), seconds, 2, postgres.new_database()
            ),
        }
        print(f"A tap each every {PACE:g} s, {1000 * ROUND_TRIP:g} ms round trip, {seconds:g} s a row")
        for name, run in runs.items():
            if re.search(only, name):
                # A pause of this process's collector would be counted as the server's.
                gc.collect()
                gc.disable()
                print(f"{name:44}{await run()}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", type=Path, required=True, help="an environment with peers/requirements.txt")
    parser.add_argument("--seconds", type=float, default=90, help="how long each row is measured")
    parser.add_argument("--only", default="", help="a pattern for the rows to run")
    given = parser.parse_args()
    allow_many_connections()
    uvloop.run(main(given.peers.absolute(), given.seconds, given.only))
