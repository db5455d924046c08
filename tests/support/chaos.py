"""Volunteers read, half in Telegram and half in browsers, while calls fail and the bot is killed again and again."""

import asyncio
import math
import random
from dataclasses import dataclass

from tests.support.browser import WebVolunteer
from tests.support.telegram.faults import Unreliable
from tests.support.telegram.volunteers import Volunteer

DOUBLE_TAPS, FAILING_CALLS = 0.1, 0.05


@dataclass
class Outcome:
    volunteers: list
    kills: int
    failed_calls: int


async def chaos(telegram, bots, *, volunteers, articles, taps_per_kill, seed, at_once=60, report=None):
    """Run until everyone has had the goodbye. The seed fixes people's choices; timing is the machine's."""
    rng = random.Random(seed)
    unreliable = Unreliable(FAILING_CALLS, seed)
    overdue = False

    def pause():
        # With one process still serving, people would be done before most of the kills were.
        return rng.uniform(0.5, 1.5) if overdue and len(bots) > 1 else 0

    traits = {"seed": seed, "articles": articles, "double_taps": DOUBLE_TAPS, "pause": pause}
    addresses = [f"{bot.address}/" for bot in bots]
    people = [
        WebVolunteer(addresses, number, failing=FAILING_CALLS, **traits)
        if number % 2
        else Volunteer(telegram, number, **traits)
        for number in range(volunteers)
    ]
    outcome = Outcome(people, 0, 0)
    seats = asyncio.Semaphore(at_once)
    seated = set()
    answered_by_leavers = 0

    async def take_part(person):
        nonlocal answered_by_leavers
        async with seats:
            seated.add(person)
            await person.take_part()
            seated.remove(person)
            answered_by_leavers += len(person.first_taps)

    def answered():
        return answered_by_leavers + sum(len(person.first_taps) for person in seated)

    async def kill_repeatedly():
        nonlocal overdue
        due = 0
        while True:
            due += rng.uniform(0.2, 1.8) * taps_per_kill
            # A restart is no excuse: it must get somebody further before the next kill is counted down.
            goal = max(due, answered() + 1)
            overdue = answered() > due
            while answered() < goal:
                for bot in bots:
                    assert bot.alive, f"The bot exited by itself:\n{bot.log[-4000:]}"
                await asyncio.sleep(0.005)
            await asyncio.sleep(rng.uniform(0, 0.03))
            victim = rng.choice(bots)
            await restart(victim)
            if rng.random() < 0.1:
                await asyncio.sleep(rng.uniform(0, 1.5))
                await restart(victim)
            if len(bots) > 1:
                # The others carry on meanwhile. Without this wait, all would be for ever starting.
                while not victim.ready:
                    assert victim.alive, victim.log[-4000:]
                    await asyncio.sleep(0.05)

    async def restart(bot):
        await bot.kill()
        outcome.kills += 1
        await bot.launch()
        if report:
            report(outcome)

    telegram.inject(unreliable, times=math.inf)
    try:
        for bot in bots:
            await bot.launch()
        async with asyncio.TaskGroup() as group:
            killer = group.create_task(kill_repeatedly())
            await asyncio.gather(*(group.create_task(take_part(person)) for person in people))
            killer.cancel()
    finally:
        for bot in bots:
            await bot.kill()
    outcome.failed_calls = unreliable.failed
    return outcome
