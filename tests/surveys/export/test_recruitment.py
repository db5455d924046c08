"""One row for each recruiting id, the signs of careless work, and the same counts in `status`."""

import pytest

from bot.status import print_people, print_status, progress_summary
from surveys.conversation.events import TrialFailed
from surveys.export.recruitment import everyone
from surveys.store import erasure
from surveys.store.progress import progress
from surveys.store.records import Records
from tests.support.export import cells, read_article
from tests.support.people import CONTROL

PAID = """
articles_per_person = 2
ratings = []
sources = [{ name = "p", needs_id = true, cap = 5, completion_code = "C0DE" }]
"""
STUDY = CONTROL + PAID


async def status(run):
    return await run.database.read(lambda connection: progress(connection, False, run.clock.time))


@pytest.mark.parametrize(("articles", "counted"), [((1, 2, 0), 1), ((1, 1, 1), 0), ((0, 0, 1), 2), ((1, 2, 2), 1)])
async def test_an_ids_record_with_most_complete_trials_counts_or_the_earliest_of_those(run, articles, counted):
    await run.restart(STUDY)
    codes = []
    for browser, count in enumerate(articles):
        person = await run.joined(browser, "p_same")
        for _ in range(count):
            await read_article(person)
        codes.append(await person.code())
    await read_article(other := await run.joined("other", "p_other"))
    other_code, finished = await other.code(), int(2 in articles)

    for ids in ("other", "same"), ("", ""):
        assert set(cells(await run.rows("recruitment"), "id", "participant", "articles", "finished", "duplicate")) == {
            (ids[0], other_code, "1", "0", "0"),
            (ids[1], codes[counted], str(articles[counted]), str(finished), "1"),
        }
        repeats = set(codes) - {codes[counted]}
        assert {row["participant"] for row in await run.rows("participants") if row["repeat"] == "1"} == repeats
        for trial in await run.rows("trials"):
            assert trial["excluded"] == "repeat" * (trial["participant"] in repeats)
        shown = await status(run)
        assert (shown.stages.total(), shown.stages["finished"], shown.repeats) == (2, finished, 2)
        assert shown.count(status="complete") == articles[counted] + 1
        await run.database.write(erasure.erase_ids)


async def test_when_the_counted_record_is_withdrawn_the_next_one_counts(run):
    await run.restart(STUDY)
    first, second = await run.joined("first", "p_same"), await run.joined("second", "p_same")
    await read_article(first)
    await read_article(second)
    await first.withdraw()
    assert cells(await run.rows("trials"), "participant", "excluded") == [(await second.code(), "")]


async def test_someone_who_left_early_has_not_finished_in_status_either(run):
    await run.restart(STUDY)
    early, done = await run.joined("early", "p_a"), await run.joined("done", "p_b")
    for person in early, done, done:
        await read_article(person)
    await early.tap("Finish")
    assert cells(await run.rows("recruitment"), "id", "finished") == [("a", "0"), ("b", "1")]
    assert "People: 2 (1 finished, 1 left early)" in progress_summary(await status(run))


async def test_status_shows_the_places_that_the_cap_counts(run, capsys):
    await run.restart(STUDY)
    await run.joined("dropped out", "p_a")
    done = await run.joined("done", "p_b")
    await read_article(done)
    await read_article(done)
    run.clock.time += 2 * 3600
    await run.joined("new", "p_c")
    await run.joined("new, in another browser", "p_c")
    print_status(await status(run), pilot=False)
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["source", "people", "places", "taken", "cap"] in lines and ["p", "3", "2", "5"] in lines


async def test_an_interrupted_article_was_not_read_and_the_sheet_says_whose_fault_it_was(run, three_articles):
    await run.restart(STUDY)
    for name, faults in ("a", 3), ("b", 1), ("c", 0):
        person = await run.joined(name, f"p_{name}")
        for _ in range(faults):
            await person.go_to("reading")
            await person.send(TrialFailed(person.reply.token))
        await person.go_to("finished")
    assert cells(await run.rows("recruitment"), "finished", "articles", "interrupted", "note") == [
        ("1", "0", "3", "A fault of ours interrupted 3 of their articles, so they finished with 0 of the 2 asked for."),
        ("1", "2", "1", "A fault of ours interrupted 1 of their articles."),
        ("1", "2", "0", ""),
    ]


async def test_the_sheet_has_the_quiz_score_and_the_times_and_status_only_the_times(run, three_articles, capsys):
    quiz = '[[quiz]]\narticle = "{}"\ntext = "Which?"\noptions = ["a", "b"]\ncorrect = "{}"\n'
    questions = "".join(quiz.format(article, correct) for article in three_articles for correct in "aaab")
    await run.restart(f'practice_article = "{three_articles[0]}"\n' + STUDY + questions)
    person = await run.joined(payload="p_" + "f" * 24)
    await read_article(person, seconds=(50, 50), stop=15)
    await read_article(person, ["Reject"], ["Reject"], seconds=(4, 0.25))
    await run.joined("uninvited")
    signs = "quiz", "median_reading_seconds", "median_labelling_seconds", "one_button"
    assert cells(await run.rows("recruitment"), *signs) == [("0.75", "4.000", "0.250", "1")]

    print_people(await run.database.read(lambda connection: everyone(Records(connection, False))))
    printed = capsys.readouterr().out
    header, direct, recruited = (line.split() for line in printed.splitlines()[:3])
    expected = {"id": "f" * 24, "articles": "1", "reading": "4.000", "labelling": "0.250", "one_button": "1"}
    assert dict(zip(header, recruited, strict=True)).items() >= expected.items() and direct[1] == "direct"
    assert not any(outcome in printed for outcome in ("quiz", "0.75", "control"))


@pytest.mark.parametrize(
    ("feedback", "labelling", "reading", "labels", "one_button"),
    [
        ("answer", "unread", ["Accept"], ["Accept"], "1"),
        ("answer", "all", ["Reject"], ["Reject"], "1"),
        ("answer", "unread", ["Accept"], ["Reject"], "0"),
        ("answer", "none", ["Accept"], [], "1"),
        ("answer", "none", ["Accept", "Reject"], [], "0"),
        ("reject_only", "all", ["Next"], ["Accept"], "1"),
        ("reject_only", "all", ["Next"], ["Accept", "Reject"], "0"),
        ("reject_only", "none", ["Next"], [], ""),
        ("reject_only", "none", ["Reject"], [], "1"),
        ("reject_only", "none", ["Next", "Reject"], [], "0"),
        ("dwell", "all", ["Next"], ["Accept"], "1"),
        ("dwell", "all", ["Next"], ["Accept", "Reject"], "0"),
        ("dwell", "none", ["Next"], [], ""),
    ],
)
@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
async def test_only_those_who_had_two_buttons_and_used_one_are_excluded_for_it(
    run, feedback, labelling, reading, labels, one_button
):
    study = f'arms = [{{ model = "control", feedback = "{feedback}" }}]\nlabelling = "{labelling}"\n' + PAID
    await run.restart(study)
    await read_article(await run.joined(payload="p_a"), reading, labels)
    assert cells(await run.rows("recruitment"), "one_button") == [(one_button,)]
    assert cells(await run.rows("trials"), "excluded") == [("",)]
    await run.restart(study + "analysis = { exclude_one_button = true }")
    assert cells(await run.rows("trials"), "excluded") == [("one button" * (one_button == "1"),)]


async def test_a_few_equal_answers_are_no_sign(run):
    await run.restart(STUDY)
    await (await run.reading()).tap("Accept", "Accept", "Accept")
    assert cells(await run.rows("participants"), "one_button") == [("",)]


@pytest.mark.parametrize("labelling", ["unread", "all"])
async def test_labelling_too_fast_excludes_a_trial_as_reading_too_fast_does(run, labelling):
    await run.restart(STUDY + f'labelling = "{labelling}"\nanalysis = {{ min_median_seconds = 1 }}')
    for name, seconds in enumerate([(3, 3), (3, 0.05), (0.05, 3)]):
        await read_article(await run.joined(name), seconds=seconds)
    assert cells(await run.rows("trials"), "median_labelling_seconds", "excluded") == [
        ("3.000", ""),
        ("0.050", "too fast"),
        ("3.000", "too fast"),
    ]
