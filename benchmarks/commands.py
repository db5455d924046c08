"""Every command, the notebook and the practice chat, on the sample study and on one ten times its size.

python -m benchmarks.commands
"""

import asyncio
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.growth import command
from surveys.study.folder import create_study
from tests.support.chromium import phone
from tests.support.process import ROOT, BotProcess

# In the page, so that the browser's driver is not timed.
TAP = """async () => {
    const messages = document.getElementById("messages"), last = messages.lastChild.id, start = performance.now();
    await new Promise((done) => {
        const watch = new MutationObserver(() => messages.lastChild.id !== last && done(watch.disconnect()));
        watch.observe(messages, { childList: true });
        messages.lastChild.querySelector("button").click();
    });
    return performance.now() - start;
}"""

COMMANDS = (
    "init new --sample",
    "add",
    "check",
    "rehearse --volunteers {people}",
    "status --pilot",
    "status --pilot --people",
    "export out --pilot",
    "export bare --pilot --no-texts",
    "backup copy.db",
    "restore copy.db",
    "report --pilot",
    "plan --difference 0.1 --pilot",
    "replay --pilot",
    "evaluate .",
)
# The designs that the paper does not have, all in one study, and the commands whose work they change.
OTHER_DESIGNS = """
assignment = "between"
choose_from = 3
budget = 0.5
labelling = "all"
arms = [{ model = "forecast" }, { name = "sham", model = "forecast", sham = true }]
ratings = [{ name = "interest", text = "Interested?", low = "no", high = "yes", when = "before" }]
analysis = { primary_measure = "personal_gain" }
"""
COMMANDS_FOR_OTHER_DESIGNS = ("rehearse --volunteers {people}", "report --pilot", "plan --difference 0.1 --pilot")


def study(folder: Path, copies: int, design: str = "") -> Path:
    """The sample's articles, each under several ids."""
    create_study(folder, sample=True)
    for path in list(folder.glob("texts/*.txt")):
        for n in range(1, copies):
            text = path.read_text("utf-8").replace(f"id: {path.stem}", f"id: {path.stem}-{n}")
            path.with_stem(f"{path.stem}-{n}").write_text(text, encoding="utf-8")
    (folder / "study.toml").write_text(f'contact = "lab@university.example"\narticles_per_person = 10\n{design}')
    return folder


def notebook(folder: Path) -> str:
    start, environment = time.perf_counter(), os.environ | {"HARE_EXPORT": str(folder / "out")}
    execute = [Path(sys.executable).with_name("jupyter-execute"), ROOT / "analysis" / "results.ipynb"]
    subprocess.run(execute, env=environment, check=True, capture_output=True)
    return f"{time.perf_counter() - start:7.2f} s{'':9}"


async def practice(folder: Path, taps: int) -> tuple[str, str]:
    async with BotProcess(folder, PORT=0) as bot, phone() as page:
        await page.goto(re.findall(r"http://127\S+", bot.log)[0])
        await page.click("#start")
        await page.wait_for_selector("#messages button")
        waits = [await page.evaluate(TAP) for _ in range(taps)]
        start = time.perf_counter()
        await page.reload()
        await page.wait_for_selector("#messages button")
        return f"{statistics.median(waits[-20:]) / 1000:7.3f} s{'':9}", f"{time.perf_counter() - start:7.2f} s{'':9}"


def time_commands(lines: Sequence[str], sizes: dict[Path, int]) -> None:
    for line in lines:
        times = (command(folder, *line.format(people=13 * n).split()) for folder, n in sizes.items())
        print(f"{line.format(people='13, 130'):34}", *times, flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        sizes = {study(Path(scratch, f"times-{n}"), n): n for n in (1, 10)}
        print(f"{'':34}{'10 articles':>18} {'100 articles':>18}")
        time_commands(COMMANDS, sizes)
        print(f"{'the notebook':34}", *map(notebook, sizes))
        taps, reloads = zip(*(asyncio.run(practice(folder, 22 * n)) for folder, n in sizes.items()), strict=True)
        print(f"{'practice chat, tap 22, 220':34}", *taps)
        print(f"{'practice chat, reload':34}", *reloads)
        print("With the other designs:")
        sizes = {study(Path(scratch, f"other-{n}"), n, OTHER_DESIGNS): n for n in (1, 10)}
        time_commands(COMMANDS_FOR_OTHER_DESIGNS, sizes)


if __name__ == "__main__":
    main()
