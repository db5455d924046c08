"""What grows with a study: a tap, an assignment, memory and the commands, with no trials stored and with 100,000.

    python -m benchmarks.growth

The stored trials are a rehearsal's. A tap here is a whole durable transaction of its own, without the network.
"""

import argparse
import asyncio
import os
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import uvloop
from threadpoolctl import threadpool_limits

import articles
import hare_core
from articles.features import content_key, pack
from benchmarks.load import MIB, Load, measure, telegram_readers
from surveys.conversation.events import Answered, Event, LinkOpened, Visitor
from surveys.conversation.states import ChannelKind, Cohort
from surveys.runtime.turn_runner import TurnRunner
from surveys.store import versions
from surveys.store.database import open_database
from surveys.study.design import Arm
from surveys.study.folder import create_study
from surveys.study.version import Study, load_study
from tests.support.process import ROOT, BotProcess
from tests.support.telegram.server import Telegram


def command(folder: Path, *arguments: object) -> str:
    environment = os.environ | {"HARE_STUDY": str(folder), "PYTHONPATH": str(ROOT)}
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "bot", *map(str, arguments)], cwd=folder, env=environment, stdout=subprocess.DEVNULL
    )
    # Sampled, because the kernel's own peak for a child starts from its parent's size.
    watched, peak = psutil.Process(process.pid), 0
    while process.poll() is None:
        peak = max(peak, watched.memory_info().rss)
        time.sleep(0.005)
    assert process.returncode == 0, arguments
    return f"{time.perf_counter() - start:7.2f} s {peak / MIB:4.0f} MiB"


async def take_study(runner: TurnRunner, times: dict[str, list[float]], rng: np.random.Generator) -> None:
    """One person, who never stops early. Each transaction is timed under what its tap led to."""
    who = Visitor(secrets.token_hex(), ChannelKind.REHEARSAL, Cohort.SIMULATED)
    ((reply, _),) = await runner.handle([Event(who, LinkOpened(), time.time())])
    while reply and (options := reply.screen.options):
        option = options[bool(reply.state and reply.state.trial and len(options) > 1 and rng.random() < 0.4)]
        event, start = Event(who, Answered(reply.token, option.choice), time.time()), time.perf_counter()
        ((reply, _),) = await runner.handle([event])
        assigned = reply and reply.state and reply.state.stage == "title"
        times["assignment" if assigned else "tap"].append(1000 * (time.perf_counter() - start))


async def compare_taps(empty: Path, full: Path) -> None:
    """In alternation, so that whatever else the machine does falls on both."""
    study, rng = load_study(empty), np.random.default_rng(0)
    async with open_database(empty / "responses.db") as first, open_database(full / "responses.db") as second:
        await first.write(partial(versions.register, study=study))
        hosts = [
            (TurnRunner(database, study, empty, b""), defaultdict[str, list[float]](list))
            for database in (first, second)
        ]
        for _ in range(20):
            for runner, times in hosts:
                await take_study(runner, times, rng)
    for step in ("tap", "assignment"):
        none, many = (statistics.median(times[step]) for _, times in hosts)
        print(f"{step:12} median {none:.2f} ms when empty, {many:.2f} ms when full ({many / none - 1:+.0%})")


def with_long_article(study: Study, sentences: int) -> Study:
    """The sample's embeddings, repeated with noise."""
    rng = np.random.default_rng(0)
    real = np.concatenate([articles.unpack(article.features).embeddings for article in study.articles.values()])
    embeddings = np.resize(real, (sentences, real.shape[1])) + rng.normal(0, 0.1, (sentences, real.shape[1]))
    rankings = {name: rng.random(sentences) for name in hare_core.SUMMARIZERS}
    features = pack(embeddings.astype(np.float32), hare_core.find_concepts(embeddings), rankings)
    long = articles.Article("long", "long", "Long", tuple(f"Sentence {i}." for i in range(sentences)), features)
    return replace(study, articles={"long": long})


async def long_article(folder: Path) -> None:
    study, rng = with_long_article(load_study(folder), 300), np.random.default_rng(0)
    async with open_database(folder / "long.db") as database:
        for name in hare_core.MODELS:
            one = replace(
                study, version=name, design=study.design.model_copy(update={"arms": (Arm(name=name, model=name),)})
            )
            await database.write(partial(versions.register, study=one))
            runner, times = TurnRunner(database, one, folder, b""), defaultdict[str, list[float]](list)
            for _ in range(3):
                await take_study(runner, times, rng)
            median, p99, most = np.percentile(times["tap"], [50, 99, 100])
            print(f"300 sentences, {name:18} median {median:4.1f} ms, p99 {p99:4.1f} ms, longest {most:4.1f} ms")


async def longest_articles(folder: Path) -> None:
    """Twenty articles at the limit of 2,000 sentences, and 24 readers who tap every 2 s, through a real process."""
    features = with_long_article(study := load_study(folder), 2000).articles["long"].features
    for text in (folder / "texts").iterdir():
        text.unlink()
    for n in range(20):
        sentences = [f"Sentence {i} of article {n}." for i in range(2000)]
        (folder / "texts" / f"{n}.txt").write_text("\n".join([f"# id: a{n}", f"# title: {n}", "", *sentences]))
        key = content_key(sentences, study.design.encoder, study.design.language)
        (folder / "prepared" / f"{key}.npz").write_bytes(features)
    (folder / "study.toml").write_text('contact = "nobody"')
    async with Telegram(history=3).running() as telegram, BotProcess(folder, telegram) as bot:
        load = Load(24, 2)
        result = await measure(load, telegram_readers(telegram, load), [bot.process.pid], 6, 25)
        print(f"20 articles of 2,000 sentences: {result}")


async def launch(folder: Path) -> str:
    async with Telegram().running() as telegram:
        start = time.perf_counter()
        async with BotProcess(folder, telegram):
            return f"{time.perf_counter() - start:7.2f} s"


async def memory(folder: Path, taps: int) -> None:
    """Through a real process, with 200 readers who tap as fast as they are answered."""
    async with Telegram(history=3).running() as telegram, BotProcess(folder, telegram) as bot:
        load, process = Load(200, 0), psutil.Process(bot.process.pid)
        tasks = [asyncio.create_task(reader) for reader in telegram_readers(telegram, load)]
        start = time.perf_counter()
        for tenth in range(1, 11):
            while load.answers < taps * tenth / 10:
                assert bot.alive and not any(task.done() for task in tasks), bot.log
                await asyncio.sleep(0.2)
            rate = load.answers / (time.perf_counter() - start)
            print(
                f"{load.answers:9,} taps {process.memory_info().rss / MIB:4.0f} MiB ({rate:.0f} a second)", flush=True
            )
        for task in tasks:
            task.cancel()


def main(people: int, taps: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        empty, small, full, served = folders = [Path(scratch, name) for name in ("empty", "small", "full", "served")]
        for folder in folders:
            create_study(folder, sample=True)
        print(f"{'':20}{'13 people':>18}{f'{people:,} people':>18}   (10 trials each)")
        print(
            f"{'rehearse':20}", *(command(f, "rehearse", "--volunteers", n) for f, n in ((small, 13), (full, people)))
        )
        for arguments in ("--help", "check", "status --pilot", "export out --pilot", "backup copy.db"):
            print(f"{arguments:20}", *(command(folder, *arguments.split()) for folder in (small, full)), flush=True)
        codes = {
            f: (f / "out" / "participants.csv").read_text("utf-8").splitlines()[1].split(",")[0] for f in (small, full)
        }
        print(f"{'erase':20}", *(command(folder, "erase", code) for folder, code in codes.items()))
        print(f"{'launch to polling':20}", *(f"{asyncio.run(launch(folder)):18}" for folder in (small, full)))
        print(f"The full database is {(full / 'responses.db').stat().st_size / MIB:.0f} MiB.")
        threadpool_limits(1)  # as `python -m bot` does
        uvloop.run(compare_taps(empty, full))
        uvloop.run(long_article(empty))
        uvloop.run(memory(served, taps))
        uvloop.run(longest_articles(empty))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--people", type=int, default=10_000, help="in the full study")
    parser.add_argument("--taps", type=int, default=1_000_000, help="over which memory is watched")
    main(**vars(parser.parse_args()))
