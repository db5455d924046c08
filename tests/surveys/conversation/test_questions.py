"""Ratings, choices, quizzes and comments, each at its time; and budgets, labelling and feedback."""

import json

import pytest

from surveys.conversation.events import Answered, LinkOpened, Typed
from surveys.conversation.states import ChannelKind
from tests.support.people import CONTROL

A, R = "Accept", "Reject"
EVERY_KIND = (
    CONTROL
    + """
title = "Comets"
ratings = [
    { name = "mood", text = "Mood?", low = "bad", high = "good", when = "start", start = 0, points = 11 },
    { name = "ease" },
    { name = "overall", text = "Overall?", low = "bad", high = "good", when = "end" },
]
choices = [{ name = "knew", text = "Did you know of {title}?", options = ["None", "All of {title}"], when = "article" }]
quiz = [
    { article = "comet-probe", text = "Where?", options = ["Comet", "Mars"], correct = "Comet" },
    { article = "comet-probe", text = "When?", options = ["Monday", "Wednesday"], correct = "Wednesday" },
]
comments = [{ name = "gist", text = "The gist?", when = "article" }, { name = "remarks", text = "Anything else?" }]
"""
)


@pytest.fixture
def one_article(sample_study):
    for text in (sample_study / "texts").iterdir():
        if text.stem != "comet-probe":
            text.unlink()


async def test_each_question_comes_at_its_time_and_typed_text_leaves_only_in_private(one_article, run):
    await run.restart(EVERY_KIND)
    person = run.person()
    assert "We keep what you type there" in (await person.send(LinkOpened())).screen.text
    await person.tap("I agree", "Got it")
    assert person.labels == [str(n) for n in range(11)] and "0 = bad\n10 = good" in person.text
    await person.send(Answered(person.reply.token, "0"))
    await person.tap("Start reading", A, "Stop", "4")
    assert (person.text, person.labels) == ("Did you know of Comets?", ["None", "All of Comets"])
    await person.tap("None", "Comet", "Monday")
    await person.send(Typed("=A probe\0 woke.\nGood news \ud83d"))
    assert person.stage == "briefing"
    await person.go_to("rating")
    assert "What this was about" not in person.text
    await person.tap("5")
    assert "up to 4,000" in (await person.send(Typed("x" * 4001, person.reply.token))).remarks.notes[0]
    await person.tap("Skip")
    assert "What this was about" in person.text

    (trial,), (participant,) = await run.rows("trials"), await run.rows("participants")
    assert [trial[name] for name in ("mood", "ease", "overall", "knew", "quiz")] == ["0", "4", "5", "None", "0.5"]
    assert (participant["mood"], participant["overall"]) == ("0", "5") and "knew" not in participant
    assert [(row["answer"], row["correct"]) for row in await run.rows("quiz")] == [("Comet", "1"), ("Monday", "0")]
    assert [(row["trial"], row["name"], row["text"]) for row in await run.rows("comments")] == [
        (trial["trial"], "gist", "'=A probe woke.\nGood news")
    ]
    assert not any("probe woke" in file.read_text("utf-8") for file in (await run.export()).glob("*.*"))


async def test_a_comment_delivered_again_does_not_answer_the_next(run):
    await run.restart(
        'comments = [{ name = "a", text = "A?", when = "start" }, { name = "b", text = "B?", when = "start" }]'
    )
    person = await run.joined()
    await person.tap("Got it")
    for _ in range(2):
        await person.send(Typed("Once"), event_id="7")
    assert [row["name"] for row in await run.rows("comments")] == ["a"]


async def test_nobody_is_asked_to_type_unless_their_consent_said_so(one_article, run):
    await run.restart(CONTROL)
    person = await run.joined()
    await run.restart(EVERY_KIND)
    await person.go_to("comment", "finished")
    assert person.stage == "finished"


async def test_an_attention_check_follows_an_immediate_stop_and_practice_excludes_nobody(run):
    await run.restart(
        CONTROL + 'practice_article = "cup-final"\nanalysis.exclude_failed_attention = true\n'
        'ratings = [{ name = "check", text = "Choose 0.", low = "-", high = "+", start = 0, expect = 0 }]'
    )
    for name, answers in (("learner", "30"), ("careless", "03")):
        person = await run.joined(name)
        for answer in answers:
            await person.go_to("reading")
            await person.tap("Stop", answer)
    assert [trial["excluded"] for trial in await run.rows("trials") if trial["order"] == "1"] == [
        "",
        "failed attention check",
    ]


async def test_a_budget_and_later_labels_give_the_measures_worked_out_by_hand(one_article, run):
    await run.restart('budget = 0.2\nlabelling = "all"\nratings = []\narms = [{ model = "show_modulo" }]')
    lengths = [len(sentence) for sentence in run.study.articles["comet-probe"].sentences]
    assert sum(lengths[0:6:2]) < 0.2 * sum(lengths) <= sum(lengths[0:8:2])
    person = await run.joined()
    assert "only part of each article" in person.text and "all of the article's sentences" in person.text
    await person.tap("Got it", "Start reading", A, A, A, R, "Continue")
    wanted = {0, 1, 4, 6, 19}
    await person.tap(*(A if i in wanted else R for i in range(20)), after=2)

    (trial,) = await run.rows("trials")
    # Reading as much from the top would have covered sentences 0 and 1, and the first 21 characters of 4.
    assert sum(lengths[0:8:2]) - sum(lengths[:4]) == 21
    advantage = (lengths[4] + lengths[6] - lengths[1] - 21) / sum(lengths[i] for i in wanted)
    names = "coverage", "advantage", "acceptance_rate", "percent_read", "percent_hidden", "reading_seconds"
    assert [float(trial[name]) for name in names] == pytest.approx([3 / 5, advantage, 3 / 4, 20, 300 / 7, 12])
    assert (trial["ended_by"], trial["n_accepted"], trial["n_missed"]) == ("budget", "3", "2")
    assert [(row["state"], row["accepted"], row["accepted_later"]) for row in await run.rows("sentences")][:8] == [
        ("read", "1", "1"),
        ("hidden", "1", ""),
        ("read", "1", "0"),
        ("hidden", "0", ""),
        ("read", "1", "1"),
        ("hidden", "0", ""),
        ("read", "0", "1"),
        ("unreached", "0", ""),
    ]


async def test_a_model_that_runs_out_short_of_the_budget_is_charged_the_budget(one_article, run):
    await run.restart('budget = 0.5\narms = [{ model = "show_modulo", parameters = { k = 19 } }]')
    await (await run.joined()).go_to("finished")
    (trial,), lengths = await run.rows("trials"), run.study.articles["comet-probe"].lengths
    assert float(trial["advantage"]) == pytest.approx((lengths[0] + lengths[19]) / sum(lengths) - 0.5)


async def test_time_estimates_follow_the_design(run):
    minutes = []
    for toml in ("", "budget = 0.5", 'budget = 0.5\nlabelling = "all"', 'labelling = "all"'):
        minutes.append((await run.restart(toml)).study.minutes_per_article)
    assert minutes[0] == minutes[1] < minutes[2] < minutes[3]


async def test_under_reject_only_moving_on_accepts(run):
    await run.restart('arms = [{ model = "hide_next", feedback = "reject_only" }]')
    person = await run.joined()
    await person.tap("Got it")
    assert "Reject one only if" in person.text
    await person.tap("Start reading")
    assert person.labels == ["Next", "👎 Reject", "✋ Stop"]
    await person.tap("Next", R)
    assert [row["accepted"] for row in await run.rows("sentences")][:3] == ["1", "0", ""]
    assert person.reply.state.item == 4 and run.study.design.labelling == "all"


async def test_under_dwell_the_model_hears_whether_they_lingered_for_that_length(one_article, run):
    await run.restart('arms = [{ model = "control", feedback = "dwell" }]')
    lengths = run.study.articles["comet-probe"].lengths
    person = await run.joined(channel_kind=ChannelKind.BROWSER)
    await person.go_to("reading")
    assert person.labels == ["Next", "✋ Stop"]
    for length, factor in zip(lengths, [1, 1, 1, 1, 1.5, 0.6, 0.6, 1.5], strict=False):
        await person.send(Answered(person.reply.token, "on", factor * length / 20), after=30)
    assert not any(rejected for _, rejected in person.reply.screen.read(10))
    rows = (await run.rows("sentences"))[4:8]
    assert [(row["accepted"], row["clock"]) for row in rows] == [(heard, "page") for heard in "1001"]


@pytest.mark.parametrize("claimed", [-1, 9, float("nan"), float("inf")])
async def test_a_time_that_cannot_be_true_gives_way_to_the_servers(run, claimed):
    person = await run.reading()
    await person.send(Answered(person.reply.token, "accept", claimed), after=3)
    assert [(row["seconds"], row["clock"]) for row in await run.rows("sentences") if row["accepted"]] == [
        ("3.000", "server")
    ]


async def test_the_export_says_what_was_declared_at_the_first_trial_and_each_wording(run):
    await run.restart('analysis.primary_measure = "ease"')
    await run.restart('analysis.primary_measure = "advantage"')
    await (await run.joined("first")).finish_trial()
    await run.restart('ratings = [{ name = "ease", text = "Was it easy?" }]')
    await (await run.joined("second")).finish_trial()
    folder = await run.export()
    study = json.loads((folder / "study.json").read_text("utf-8"))
    assert (study["declared"]["primary_measure"], study["design"]["analysis"]["primary_measure"]) == (
        "advantage",
        "coverage",
    )
    assert "Variant 1: How easy was it" in (book := (folder / "codebook.md").read_text("utf-8"))
    assert "Variant 2: Was it easy?" in book


async def test_stray_text_delivered_again_is_no_comment(run):
    await run.restart('comments = [{ name = "a", text = "A?", when = "start" }]')
    person = await run.joined()
    await person.send(Typed("I am Ada"), event_id="7")
    await person.tap("Got it")
    await person.send(Typed("I am Ada"), event_id="7")
    assert person.stage == "comment" and not await run.rows("comments")


async def test_a_question_moved_to_each_article_does_not_carry_its_answer_from_the_start(run):
    mood = CONTROL + 'ratings = [{ name = "mood", text = "Mood?", low = "bad", high = "good", when = "start" }]'
    await run.restart(mood)
    person = await run.joined()
    await person.tap("Got it", "4")
    await person.finish_trial()
    await run.restart(mood.replace("start", "article"))
    await person.tap("Next article", "Start reading", "Stop")
    assert [(row["mood"], row["mood_variant"]) for row in await run.rows("trials")] == [("4", "1"), ("", "2")]


async def test_an_attention_check_stays_one_variant_when_it_comes_to_be_asked_always(run):
    check = CONTROL + 'ratings = [{ name = "ease", expect = 2, min_read = 1 }]'
    for name, toml in enumerate((check, check.replace(", min_read = 1", ""))):
        await run.restart(toml)
        await run.reading(name)
    assert [row["ease_variant"] for row in await run.rows("trials")] == ["1", "1"]
