import random
from collections import Counter

import pytest
from sqlalchemy import func, select

from surveys.conversation.states import Cohort
from surveys.store.schema import counts
from surveys.study.assignment import FIRST_TRIALS, choose

ARTICLES, ARMS = list("abcdefghij"), list("12345678")


def assign(seed, kind="balanced"):
    """The paper's size, with people who read different numbers of articles."""
    rng, cells, people = random.Random(seed), Counter(), []
    for quota in [10, 9, 8, 7, 6, 6, 5, 5, 4, 4, 3, 2, 1]:
        people.append(own := [])
        for _ in range(quota):
            unseen = [article for article in ARTICLES if article not in dict(own)]
            own.append(choose(kind, unseen, ARMS, [arm for _, arm in own], cells, rng))
            cells[own[-1]] += 1
    return people


def spread(values, among):
    assignment_counts = Counter(values)
    return max(assignment_counts[value] for value in among) - min(assignment_counts[value] for value in among)


@pytest.mark.parametrize("seed", range(20))
def test_arms_and_articles_come_out_even(seed):
    people = assign(seed)
    trials = [trial for own in people for trial in own]
    assert spread([article for article, _ in trials], ARTICLES) <= 1
    assert spread([arm for _, arm in trials], ARMS) <= 2
    assert max(Counter(trials).values()) <= 2
    assert all(spread([arm for _, arm in own], ARMS) <= 2 for own in people)


def test_no_arm_or_article_is_favoured_first():
    first = [assign(seed)[0][0] for seed in range(400)]
    assert min(Counter(arm for _, arm in first).values()) > 30
    assert len({article for article, _ in first}) == 10


def test_the_simple_draw_ignores_the_counts():
    assert max(spread([arm for own in assign(seed, "simple") for _, arm in own], ARMS) for seed in range(5)) > 4


async def counted(run):
    query = select(func.sum(counts.c.n)).where(counts.c.kind == "real", counts.c.article != FIRST_TRIALS)
    return await run.database.read(lambda connection: connection.scalar(query))


async def test_pilots_and_idle_trials_do_not_count(run):
    await run.reading("pilot", Cohort.PILOT)
    idle, done = await run.reading("idle"), await run.joined("done")
    await done.finish_trial()
    assert await counted(run) == 2
    run.clock.time += 3601
    await run.reading("later")
    assert await counted(run) == 2
    await idle.tap("Accept")
    assert await counted(run) == 3
    await idle.go_to("between")
    run.clock.time += 3601
    await run.reading("last")
    assert await counted(run) == 3  # done, idle and last


async def test_people_who_arrive_in_one_batch_get_different_arms(run):
    people = [await run.joined(n) for n in range(8)]
    await run.batch([person.event(person.button("Got it")) for person in people])
    trials = await run.rows("trials")
    assert len({trial["model"] for trial in trials}) == len({trial["article"] for trial in trials}) == 8


@pytest.mark.parametrize("edit", ["added", "renamed", "brought back"])
async def test_a_new_arm_starts_level_with_the_others(run, edit):
    async def serve(names, people):
        await run.restart("".join(f'[[arms]]\nname = "{name}"\nmodel = "control"\n' for name in names))
        joined = [await run.joined(f"{names} {n} {people}") for n in range(people)]
        await run.batch([person.event(person.button("Got it")) for person in joined])

    if edit == "brought back":
        await serve("abc", 3)
    await serve("abx" if edit == "renamed" else "ab", 46)
    await serve("abc", 21)
    latest = Counter(trial["model"] for trial in (await run.rows("trials"))[-21:])
    assert all(6 <= latest[arm] <= 8 for arm in "abc"), latest
