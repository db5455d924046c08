"""The wait of readers in the control arm, beside a plug-in that is quick, slow, hangs or crashes.

    python -m benchmarks.plugins

Half of all trials go to the plug-in. The slow and the hanging one keep a core busy, which is the worst for the others.
"""

import argparse
import asyncio
import random
import time

import numpy as np
import uvloop

from benchmarks.serving import stage
from surveys.study.folder import create_study
from tests.support.process import BotProcess
from tests.support.telegram.server import Telegram
from tests.support.telegram.volunteers import Volunteer

READERS, PACE, WARM_UP = 40, 2.0, 15
MODEL = """
import os, time
from hare_core import Model

class Mine(Model):
    def __init__(self, document, seed, way):
        super().__init__(document, seed)
        self.way = way

    def show(self, i):
        if self.way == "crashes" and i == 3:
            os._exit(1)
        end = time.monotonic() + {"slow": 0.3, "hangs": 1e9 * (i == 3)}.get(self.way, 0)
        while time.monotonic() < end:
            pass
        return True
"""
# The feedback only lets a scripted reader tell the arms apart.
STUDY = """
[[arms]]
model = "control"

[[arms]]
model = "mine.py:Mine"
feedback = "reject_only"
parameters = {{ way = "{}" }}
"""


async def read(telegram: Telegram, number: int, waits: dict[bool, list[float]]) -> None:
    person = Volunteer(telegram, number)
    person.say("/start")
    screen = await person.look(within=600)
    while True:
        await asyncio.sleep(PACE * random.uniform(0.75, 1.25))
        start, in_plug_in = time.perf_counter(), screen.labels[0] == "Next"
        counts = "Stop" in screen.labels
        person.tap(screen.labels[0])
        screen = await person.question(within=600)
        if counts:
            waits[in_plug_in].append(time.perf_counter() - start)


async def row(way: str, seconds: float) -> str:
    waits: dict[bool, list[float]] = {False: [], True: []}
    async with stage() as (folder, telegram):
        create_study(study := folder / "study", sample=True)
        (study / "mine.py").write_text(MODEL)
        (study / "study.toml").write_text(STUDY.format(way))
        async with BotProcess(study, telegram):
            readers = [asyncio.create_task(read(telegram, number, waits)) for number in range(READERS)]
            await asyncio.sleep(WARM_UP)
            for each in waits.values():
                each.clear()
            for failed in (await asyncio.wait(readers, timeout=seconds, return_when=asyncio.FIRST_EXCEPTION))[0]:
                failed.result()
            for reader in readers:
                reader.cancel()
    return "".join(
        f"{name} median {np.median(waits[own]):.3f} s, p99 {np.percentile(waits[own], 99):6.3f} s   "
        for name, own in (("control:", False), ("its own readers:", True))
    )


async def main(seconds: float) -> None:
    for way in ("quick", "slow", "hangs", "crashes"):
        print(f"{way:10}{await row(way, seconds)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=60, help="how long each row is measured")
    uvloop.run(main(parser.parse_args().seconds))
