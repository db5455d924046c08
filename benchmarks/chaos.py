"""The chaos test at length: is every first tap stored, once, through hundreds of kill -9?

    python -m benchmarks.chaos
    python -m benchmarks.chaos --postgres --kills 50 --taps 10000

Exits with 1 if anybody's record differs from the export.
"""

import argparse
import asyncio
import math
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from surveys.study.folder import create_study
from tests.support.chaos import Outcome, chaos
from tests.support.export import exported_answers, rows, tapped_answers
from tests.support.postgres import Postgres, find_programs
from tests.support.process import BotProcess
from tests.support.telegram.server import Telegram

ARTICLES = 10
# A little under what the sample's articles take, so that the run does not fall short.
TAPS_PER_ARTICLE = 24


async def run(study: Path, database_url: str | None, options: argparse.Namespace) -> bool:
    started = time.monotonic()

    def report(outcome: Outcome) -> None:
        if outcome.kills % 25 == 0:
            print(f"{time.monotonic() - started:.0f} s: {outcome.kills} kills", file=sys.stderr)

    async with Telegram(history=50).running() as telegram:
        if database_url:
            bots = BotProcess.webhooks(2, study, telegram, browsers=True, DATABASE_URL=database_url)
        else:
            bots = [BotProcess.for_browsers(study, telegram)]
        outcome = await chaos(
            telegram,
            bots,
            volunteers=math.ceil(options.taps / ARTICLES / TAPS_PER_ARTICLE),
            articles=ARTICLES,
            taps_per_kill=options.taps / options.kills,
            seed=options.seed,
            report=report,
        )
    export, people = await bots[0].export(), outcome.volunteers
    tapped = Counter(map(tuple, tapped_answers(people)))
    stored = Counter(map(tuple, exported_answers(export)))
    figures = {
        "volunteers who finished": f"{sum(person.finished for person in people)} of {len(people)}",
        "trials": dict(Counter(trial["status"] for trial in rows(export, "trials"))),
        "kills": outcome.kills,
        "failed calls": f"{outcome.failed_calls} of {telegram.calls.total()}",
        "taps": sum(person.taps for person in people),
        "first taps": sum(len(person.first_taps) for person in people),
        "times somebody saw nothing and tried again": sum(person.nudges for person in people),
        "of those, with no button left in the chat": sum(person.dead_ends for person in people),
        "updates that expired at Telegram": len(telegram.lost),
        "volunteers recorded wrongly": (tapped - stored).total(),
        "tracebacks": sum(bot.log.count("Traceback") for bot in bots),
        "seconds": round(time.monotonic() - started),
    }
    for name, figure in figures.items():
        print(f"{name}: {figure}")
    return tapped == stored


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=500, help="roughly how many")
    parser.add_argument("--taps", type=int, default=100_000, help="at least this many first taps")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--postgres", action="store_true", help="two webhook processes on PostgreSQL")
    options = parser.parse_args()
    with ExitStack() as stack:
        study = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "study"
        create_study(study, sample=True)
        url = stack.enter_context(Postgres(find_programs())).new_database() if options.postgres else None
        return 0 if asyncio.run(run(study, url, options)) else 1


if __name__ == "__main__":
    sys.exit(main())
