"""The protocol of a trial, from the taps to the export."""

import pytest

from surveys.conversation.events import LinkOpened, TimingInvalidated
from surveys.conversation.states import Cohort
from tests.support.people import CONTROL

A, R = "Accept", "Reject"


async def test_a_trial_gives_the_measures_worked_out_by_hand(run):
    await run.restart('arms = [{ model = "hide_next", parameters = { n = 2 } }]')
    person = await run.reading()
    sentences = run.study.articles[person.reply.state.trial.article].sentences
    assert len(sentences) == 20
    seen = []
    for label in (A, R, A, A, "Stop"):
        seen.append(person.text)
        await person.tap(label)
    assert seen == [sentences[i] for i in (0, 1, 4, 5, 6)]
    await person.tap("4", "2", "Continue")
    for left, position in zip(range(16, 0, -1), [2, 3, *range(6, 20)], strict=True):
        assert person.text == f"Interesting to you? ({left} left)\n\n{sentences[position]}"
        await person.tap(A if position in (2, 6) else R, after=1.5)

    (trial,) = await run.rows("trials")
    assert (trial["status"], trial["ended_by"], trial["coherence"], trial["ease"]) == ("complete", "stop", "4", "2")
    measures = [float(trial[name]) for name in ("coverage", "percent_read", "coverage_gain", "acceptance_rate")]
    assert measures == pytest.approx([3 / 5, 20, 3 / 5 - 0.2, 3 / 4])
    assert [(row["state"], row["accepted"], row["seconds"]) for row in await run.rows("sentences")][:8] == [
        ("read", "1", "3.000"),
        ("read", "0", "3.000"),
        ("hidden", "1", "1.500"),
        ("hidden", "0", "1.500"),
        ("read", "1", "3.000"),
        ("read", "1", "3.000"),
        ("unreached", "1", "1.500"),
        ("unreached", "0", "1.500"),
    ]


@pytest.mark.parametrize(("read", "asked", "skipped"), [(0, 0, "coherence;ease"), (1, 1, "coherence"), (2, 2, "")])
async def test_a_rating_is_not_asked_of_someone_who_read_too_little(run, read, asked, skipped):
    await run.restart(CONTROL)
    person = await run.reading()
    await person.tap(*[A] * read, "Stop", *["3"] * asked)
    assert person.stage == "briefing"
    assert (await run.rows("trials"))[0]["ratings_not_asked"] == skipped


async def test_what_is_unfinished_is_missing_and_never_zero(run):
    await run.restart('arms = [{ model = "show_modulo" }]')

    async def known():
        (trial,) = await run.rows("trials")
        return trial["status"], [m for m in ("percent_read", "acceptance_rate", "coherence", "coverage") if trial[m]]

    person = await run.reading()
    await person.tap(R, R)
    assert await known() == ("reading", [])
    assert [row["state"] for row in await run.rows("sentences")][:5] == ["read", "hidden"] * 2 + ["unreached"]
    await person.tap("Stop", "5")
    assert await known() == ("rating", ["percent_read", "acceptance_rate", "coherence"])
    await person.tap("5", "Continue", *[R] * 18)
    assert await known() == ("complete", ["percent_read", "acceptance_rate", "coherence"])


async def test_a_person_meets_each_article_once_and_then_the_debrief(run):
    person = await run.joined()
    await person.go_to("finished")
    trials = await run.rows("trials")
    assert sorted(trial["article"] for trial in trials) == sorted(run.study.articles)
    assert [trial["order"] for trial in trials] == [str(n) for n in range(1, 11)]
    assert len({trial["model"] for trial in trials[:8]}) == 8
    assert "What this was about" in person.text
    assert not (await person.send(LinkOpened())).screen.options


async def test_someone_who_finished_early_can_come_back(run):
    person = await run.joined()
    await person.finish_trial()
    await person.tap("Finish")
    assert not person.labels
    await person.send(LinkOpened(), after=5 * 86400)
    await person.tap("Next article")
    assert "Article 2" in person.text
    assert [trial["after_debrief"] for trial in await run.rows("trials")] == ["0", "1"]


async def test_a_reading_goes_on_after_a_restart_as_it_would_have(run):
    await run.restart('arms = [{ model = "lr" }]')
    person = await run.reading()
    await person.tap(A, R, A, R)
    before = person.reply
    await run.restart()
    again = await person.send(LinkOpened(), after=86400)
    assert (again.screen, again.token) == (before.screen, before.token)
    await person.tap(A, R)
    seconds = [row["seconds"] for row in await run.rows("sentences") if row["state"] == "read"]
    assert seconds == ["3.000"] * 4 + ["", "3.000"]
    assert float((await run.rows("trials"))[0]["longest_pause"]) > 86400


async def test_a_screen_sent_twice_or_a_clock_set_back_leaves_the_time_missing(run):
    await run.restart(CONTROL)
    person = await run.reading()
    await person.send(TimingInvalidated(person.reply.token))
    await person.tap(A)
    await person.tap(A, after=-0.5)
    await person.send(TimingInvalidated("an older token"))
    await person.tap(A)
    assert [row["seconds"] for row in await run.rows("sentences")][:3] == ["", "", "6.000"]


async def test_the_practice_article_comes_first_whole_and_is_never_scored(run):
    await run.restart('practice_article = "cup-final"\narticles_per_person = 1\narms = [{ model = "show_modulo" }]')
    person = await run.joined()
    await person.go_to("between", "finished")
    practice, scored = await run.rows("trials")
    assert [practice[key] for key in ("article", "order", "model", "n_read", "excluded")] == [
        "cup-final",
        "0",
        "practice",
        "20",
        "practice article",
    ]
    assert (scored["order"], scored["model"], scored["excluded"]) == ("1", "show_modulo", "")
    assert scored["article"] != "cup-final"


async def test_context_comes_in_a_message_of_its_own(run):
    await run.restart('show_context = true\narms = [{ model = "show_modulo" }]')
    person = await run.reading()
    first = person.text
    await person.go_to("labelling")
    assert person.reply.screen.preface.endswith(first)
    assert first not in person.text


async def test_real_trials_and_pilots_never_meet_in_an_export(run):
    real, pilot = await run.reading("real"), await run.reading("pilot", Cohort.PILOT)
    await real.go_to("between")
    real.cohort = Cohort.PILOT  # now listed as an experimenter
    await real.tap("Next article")
    codes = await real.code(), await pilot.code()
    assert [row["trial"] for row in await run.rows("trials")] == [f"{codes[0]}-1"]
    assert [row["trial"] for row in await run.rows("trials", pilot=True)] == [f"{codes[0]}-2", f"{codes[1]}-1"]
