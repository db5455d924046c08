import pytest

from bot.telegram.updates import callback_data
from surveys.conversation.events import Command, IdGiven, LinkOpened, Typed
from surveys.conversation.states import Cohort
from surveys.store import erasure
from tests.support.people import CONTROL

STUDY = (
    CONTROL
    + """
[[sources]]
name = "prolific"
link = "p"
cap = 3
articles_per_person = 2
completion_code = "C0DE"
needs_id = true
id_pattern = "[0-9a-f]{6,}"

[[sources]]
name = "p_class"
"""
)

CHECKS = (
    CONTROL
    + """
articles_per_person = 1
ratings = [{ name = "attention", text = "Choose 2.", low = "no", high = "yes", points = 9, expect = 2 }]
choices = [{ name = "fluency", text = "English?", options = ["Native", "=Basic"] }]
comprehension = { text = "Reject means?", options = ["False", "Dull"], correct = "Dull" }
analysis = { exclude_failed_attention = true, exclude_failed_comprehension = true }
"""
)


async def test_the_payload_rides_in_the_button_through_a_restart(run):
    await run.restart(STUDY)
    person = run.person()
    await person.send(LinkOpened("p_" + "a" * 38))
    assert "participant ID" in person.text and "and 7 min" in person.text
    assert len(callback_data(person.reply.token, "y").encode()) <= 64
    await run.restart()
    await person.tap("I agree")
    assert person.stage == "instructions"
    assert [row["id"] for row in await run.rows("recruitment")] == ["a" * 38]


async def test_stray_text_before_consent_keeps_the_link(run):
    await run.restart(STUDY)
    person = run.person()
    await person.send(LinkOpened("p_class"))
    await person.send(Typed("hello?"))
    await person.tap("I agree")
    assert [row["source"] for row in await run.rows("participants")] == ["p_class"]


async def test_a_missing_or_unusable_id_is_asked_for(run):
    await run.restart(STUDY)
    for name, payload in enumerate(["p", "p_{{%PROLIFIC_PID%}}", "p_" + "a" * 39]):
        person = await run.joined(name, payload)
        assert person.stage == "identifying"
    assert "does not look like" in (await person.send(Typed("hello"))).remarks.notes[0]
    await person.send(Typed(" abcdef12 "))
    assert person.stage == "instructions"
    assert [row["id"] for row in await run.rows("recruitment")] == ["", "", "abcdef12"]


async def test_an_id_is_only_in_recruitment_csv_of_a_private_export(run):
    await run.restart(STUDY)
    people = [await run.joined(name, f"p_{id}") for name, id in enumerate(["ffffff", "aaaaaa", "ffffff"])]
    await people[1].go_to("finished")
    assert [list(row.values())[:7] for row in await run.rows("recruitment")] == [
        ["prolific", "aaaaaa", "1", "0", "2", "2.5", "0"],
        ["prolific", "ffffff", "0", "1", "0", "0.0", "0"],
    ]
    for private, holding in ((False, []), (True, ["recruitment.csv"])):
        files = {file.name: file.read_text("utf-8") for file in (await run.export(private=private)).glob("*.*")}
        assert [name for name, text in files.items() if "aaaaaa" in text] == holding
        assert not any("C0DE" in text for text in files.values())


async def test_the_completion_code_comes_after_the_last_article_and_again_on_start(run):
    await run.restart(STUDY)
    person = await run.joined(payload="p_aaaaaa")
    await person.finish_trial()
    await person.tap("Finish")
    assert "What this was about" not in person.text
    assert "C0DE" not in person.text and "after the last article" in person.text
    await person.send(LinkOpened())
    await person.finish_trial()
    assert "C0DE" in person.text
    await run.restart(CONTROL)  # even once the source is gone from the study
    assert "C0DE" in (await person.send(LinkOpened())).screen.text


async def test_a_cap_holds_when_everyone_agrees_at_once_and_stops_nobody_enrolled(run):
    await run.restart(STUDY)
    people = [run.person(n) for n in range(5)]
    for n, person in enumerate(people):
        await person.send(LinkOpened(f"p_aaaaa{n}"))
    replies = await run.batch([person.event(person.button("I agree")) for person in people])
    assert ["not taking new" in reply.screen.text for reply in replies] == [False] * 3 + [True] * 2

    await run.restart("open = false\n" + STUDY)
    await people[0].send(LinkOpened())
    await people[0].go_to("finished")
    assert "not taking new" in (await run.person("new").send(LinkOpened())).screen.text
    assert (await run.joined("experimenter", cohort=Cohort.PILOT)).stage == "instructions"


async def test_a_study_can_be_closed_to_people_without_a_link(run):
    await run.restart("require_link = true\n" + STUDY)
    for payload in ("", "other", "pp", "p_class2x" * 9):
        reply = await run.person(payload).send(LinkOpened(payload))
        assert ("by invitation" in reply.screen.text) == (not payload.startswith("p_"))


async def test_checks_flag_people_and_delete_nothing(run):
    await run.restart(CHECKS)
    for name, tries, attention in (("good", ["False", "Dull"], "2"), ("poor", ["False", "False"], "9")):
        person = await run.joined(name)
        await person.tap("Got it", tries[0])
        assert "read the instructions once more" in person.text and "Accept" in person.reply.screen.preface
        await person.tap(tries[1], "=Basic")
        await person.go_to("rating")
        assert max(map(len, person.reply.screen.options)) <= 8
        await person.tap(attention)
    assert [(p["comprehension"], p["attention_failed"]) for p in await run.rows("participants")] == [
        ("passed", "0"),
        ("failed", "1"),
    ]
    assert [(t["fluency"], t["coverage"], t["excluded"]) for t in await run.rows("trials")] == [
        ("'=Basic", "1.0", ""),
        ("'=Basic", "1.0", "failed comprehension; failed attention check"),
    ]


async def test_the_link_mends_an_enrolment_without_it_or_with_a_wrong_id(run):
    await run.restart(STUDY)
    person = await run.reading()
    question = person.reply.token
    for payload in ("p_aaaaaa", "p_bbbbbb", "p_class", "p"):
        assert (await person.send(LinkOpened(payload))).token == question
    await person.go_to("finished")
    assert "C0DE" in person.text
    assert "can no longer be changed" in (await person.send(LinkOpened("p_cccccc"))).remarks.notes[0]
    assert [(row["source"], row["id"]) for row in await run.rows("recruitment")] == [("prolific", "bbbbbb")]


async def test_a_word_typed_to_the_withdrawal_question_is_not_an_id(run):
    await run.restart(STUDY)
    person = await run.joined(payload="p")
    await person.send(Command.WITHDRAW)
    await person.send(Typed("decade"))
    assert "Yes, erase my data" in person.labels and [row["id"] for row in await run.rows("recruitment")] == [""]


async def test_one_id_through_two_sources_is_flagged(run):
    await run.restart(STUDY + "needs_id = true")
    await run.joined("first", "p_aaaaaa")
    await run.joined("second", "p_class_AAAAAA")
    assert [row["duplicate"] for row in await run.rows("recruitment")] == ["1", "1"]


async def test_a_changed_quota_never_withholds_a_code(run):
    await run.restart(STUDY)
    paused, reading = await run.joined("paused", "p_aaaaaa"), await run.joined("reading", "p_bbbbbb")
    await paused.finish_trial()
    await paused.tap("Finish")
    await run.restart(STUDY.replace("person = 2", "person = 1"))
    assert "C0DE" in (await paused.send(LinkOpened())).screen.text
    await run.restart(STUDY.replace("person = 2", "person = 5"))
    await reading.go_to("finished")
    assert "C0DE" in reading.text and len(reading.reply.state.history) == 2


async def test_an_id_holds_one_place_and_a_drop_out_frees_theirs_but_can_still_finish(run):
    await run.restart(STUDY.replace("cap = 3", "cap = 2"))
    dropout, finisher = await run.joined("dropout", "p_aaaaaa"), await run.joined("finisher", "p_bbbbbb")
    repeat = run.person("repeat")
    assert "already begun" in (await repeat.send(LinkOpened("p_aaaaaa"))).remarks.notes[0]
    await repeat.tap("I agree")
    await finisher.go_to("finished")
    assert "return your submission" in (await run.person("early").send(LinkOpened("p_cccccc"))).screen.text
    run.clock.time += 3601
    assert (await run.joined("replacement", "p_cccccc")).stage == "instructions"
    assert "not taking new" in (await run.person("late").send(LinkOpened("p_dddddd"))).screen.text
    await dropout.go_to("finished")
    assert "C0DE" in dropout.text
    # Three people now hold the two places. None of them may be told to return their submission.
    assert (await run.joined("replacement again", "p_cccccc")).stage == "instructions"


@pytest.mark.parametrize("give", [IdGiven, Typed])
async def test_a_missing_id_can_be_typed_at_the_end_and_only_once(run, give):
    await run.restart(STUDY)
    person = await run.joined(payload="p")
    await person.tap("I have no ID")
    assert "/id" in (await person.send(Command.HELP)).remarks.notes[0]
    await person.go_to("finished")
    assert person.reply.screen.asks_id
    await person.send(Typed("decade"))
    await person.send(give("１２３４５６"))
    assert not person.reply.screen.asks_id
    assert "can no longer be changed" in (await person.send(IdGiven("654321"))).remarks.notes[0]
    await run.database.write(erasure.erase_ids)
    assert "can no longer be changed" in (await person.send(LinkOpened("p_abcdef"))).remarks.notes[0]


async def test_withdrawing_one_of_two_records_does_not_claim_that_all_is_erased(run):
    await run.restart(STUDY)
    first, second = await run.joined("first", "p_aaaaaa"), await run.joined("second", "p_aaaaaa")
    await second.withdraw()
    assert "still stored" in second.text and "your data are erased" not in second.text
    assert "still stored" in (await second.send(Command.WITHDRAW)).remarks.notes[0]
    await first.withdraw()
    assert "your data are erased" in first.text
