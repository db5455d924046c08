"""Between-person assignment, picking articles, questions before the reading, no labelling, and their instructions."""

from collections import Counter, defaultdict

import pytest

from surveys.conversation.events import Command, LinkOpened, TextEdited, TrialFailed, Typed
from surveys.conversation.screen_catalogue import wording_notes
from surveys.conversation.states import ChannelKind
from surveys.study.findings import check_only_problems
from tests.support.people import CONTROL

THREE_ARMS = "arms = [" + "".join(f'{{ name = "{name}", model = "control" }},' for name in "abc") + "]\n"
QUICK = 'ratings = []\nlabelling = "none"\n'
TWO_COMMENTS = 'comments = [{ name = "a", text = "A?", when = "start" }, { name = "b", text = "B?", when = "start" }]\n'


def spread(counts, keys):
    return max(counts[key] for key in keys) - min(counts[key] for key in keys)


async def stop_at_once(person):
    await person.go_to("reading")
    await person.tap("Stop")


async def test_between_keeps_each_person_in_one_arm_and_balances_people_and_articles(run):
    await run.restart(f'{THREE_ARMS}{QUICK}assignment = "between"\npractice_article = "cup-final"')
    for n in range(9):
        person = await run.joined(n)
        # People read unequal amounts, which must not unbalance the number of people in each arm.
        for _ in range(2 + 3 * (n % 3 == 0)):
            await stop_at_once(person)
    arms, cells = defaultdict(set), Counter()
    for trial in await run.rows("trials"):
        if trial["model"] != "practice":
            arms[trial["participant"]].add(trial["model"])
            cells[trial["model"], trial["article"]] += 1
    assert Counter("".join(own) for own in arms.values()) == {"a": 3, "b": 3, "c": 3}
    assert all(spread(cells, [(arm, article) for article in run.study.scored]) <= 1 for arm in "abc")


async def test_between_gives_the_arm_of_someone_who_dropped_out_or_withdrew_to_the_next(run):
    await run.restart(f'{THREE_ARMS}{QUICK}assignment = "between"')
    done, _, gone = [await run.reading(n) for n in range(3)]
    kept = done.reply.state.trial.arm
    await done.tap("Stop")
    await gone.withdraw()
    run.clock.time += 3601
    assert {kept, *[(await run.reading(n)).reply.state.trial.arm for n in "xy"]} == set("abc")


async def test_between_spreads_the_people_of_a_removed_arm_over_the_others(run):
    await run.restart(f'{THREE_ARMS}{QUICK}assignment = "between"')
    people = [await run.reading(n) for n in range(13)]
    displaced = [person for person in people if person.reply.state.trial.arm == "c"][:4]
    await run.restart(THREE_ARMS.replace('{ name = "c", model = "control" },', "") + f'{QUICK}assignment = "between"')
    for person in displaced:
        await person.tap("Stop")
        await person.go_to("reading")
    assert spread(Counter(trial["model"] for trial in await run.rows("trials")), "ab") <= 1


async def test_the_reader_picks_the_article_and_the_arms_stay_balanced_within_it(run):
    await run.restart(f"{THREE_ARMS}{QUICK}choose_from = 3\narticles_per_person = 3")
    ids, picks = {article.title: name for name, article in run.study.articles.items()}, []
    for n in range(8):
        person = await run.joined(n)
        for _ in range(3):
            await person.go_to("picking")
            offered, favourite = person.labels, min(person.labels)
            await person.tap(favourite)
            assert person.stage == "title" and favourite in person.text
            picks.append((ids[favourite], ";".join(ids[title] for title in offered)))
            await stop_at_once(person)
    trials = await run.rows("trials")
    assert [(trial["article"], trial["offered"]) for trial in trials] == picks
    assert {len(set(offered.split(";"))) for _, offered in picks} == {3}
    cells = Counter((trial["article"], trial["model"]) for trial in trials)
    assert all(spread(cells, [(article, arm) for arm in "abc"]) <= 1 for article in ids.values())


async def test_an_article_that_is_removed_while_on_offer_is_not_given(run):
    await run.restart(f"{CONTROL}choose_from = 2")
    person = await run.joined()
    await person.go_to("picking")
    removed, title = person.reply.state.offered[0], person.labels[0]
    (run.folder / "texts" / f"{removed}.txt").unlink()
    await run.restart()
    await person.tap(title)
    assert person.stage == "picking" and title not in person.labels


async def test_a_question_before_the_reading_follows_the_title_and_reaches_the_model(run):
    (run.folder / "mine.py").write_text(
        "import hare_core\n"
        "class Told(hare_core.Model):\n"
        "    def show(self, i):\n"
        "        told = dict(self.document.reading.answers)\n"
        "        return i == 7 if told == {'level': 'Low', 'keen': 4, 'wish': 'Moons\\nand rings'} else True\n"
        "    def observe(self, i, accepted): pass\n"
    )
    await run.restart(
        'arms = [{ model = "mine.py:Told" }]\n'
        'choices = [{ name = "level", text = "Level?", options = ["Low", "High"] }]\n'
        'ratings = [{ name = "keen", text = "Keen?", low = "no", high = "yes", when = "before" }]\n'
        'comments = [{ name = "wish", text = "Wish?", when = "before" }]'
    )
    person = await run.joined()
    await person.tap("Got it", "Low", "Start reading", "4")
    for part in ("Moons", "and rings"):
        await person.send(Typed(part))
    await person.tap("Continue")
    assert (person.stage, person.reply.state.item) == ("reading", 7)
    assert [trial["keen"] for trial in await run.rows("trials")] == ["4"]
    await run.close()


async def test_a_page_that_asks_before_the_reading_names_the_article(run):
    await run.restart(f'{CONTROL}comments = [{{ name = "wish", text = "Wish?", when = "before" }}]')
    person = await run.joined(channel_kind=ChannelKind.BROWSER)
    await person.tap("Got it")
    title = person.reply.screen.heading
    assert title in (await person.tap("Start reading")).screen.preface


async def test_without_labelling_a_trial_ends_at_its_questions_and_has_no_coverage(run):
    await run.restart(f'{CONTROL}labelling = "none"')
    person = await run.reading()
    await person.tap("Accept", "Accept", "Stop", "3", "3")
    (trial,) = await run.rows("trials")
    assert (person.stage, trial["status"], trial["coverage"], trial["advantage"]) == ("between", "complete", "", "")


@pytest.mark.parametrize(
    ("design", "said", "unsaid"),
    [
        (CONTROL, ["👍 Accept", "did not read", "a computer program", "had not read"], ["Next:", "one of several"]),
        ('arms = [{ model = "control", feedback = "dwell" }]', ["own pace", "Scroll", "all the sentences"], ["👎"]),
        ('arms = [{ model = "control", feedback = "reject_only" }]', ["Next:", "👎 Reject"], ["👍"]),
        (f'{THREE_ARMS}{QUICK}assignment = "between"', ["all of your articles"], ["quick questions", "did not read"]),
        ('arms = [{ model = "lr" }, { name = "s", model = "lr", sham = true }]', ["random answers"], []),
    ],
)
async def test_the_instructions_help_and_debrief_describe_the_design(run, design, said, unsaid):
    await run.restart(f'articles_per_person = 1\npractice_article = "cup-final"\n{design}')
    person = await run.joined(channel_kind=ChannelKind.BROWSER)
    instructions = person.reply.screen.body
    assert instructions in (await person.send(Command.HELP)).remarks.notes[0]
    await person.go_to("reading")
    assert ("👍 Accept" in person.labels) == ("👍" in instructions), "the practice article is read like the others"
    await person.tap("Stop")
    await person.go_to("reading")
    await person.tap("Stop")
    await person.go_to("finished")
    text = instructions + person.text
    assert [words for words in said if words not in text] == [words for words in unsaid if words in text] == []
    assert "{" not in text and "\n\n\n" not in text


async def test_a_reading_that_the_budget_ends_says_so_once(run):
    await run.restart(f'{CONTROL}budget = 0.1\nlabelling = "all"')
    person = await run.reading()
    await person.go_to("rating")
    assert "only part of each article" in person.reply.screen.preface
    assert not (await person.tap("3")).screen.preface
    await person.go_to("briefing")
    assert "afresh" in person.text


async def test_an_interrupted_article_is_replaced_and_the_apology_comes_at_once(run):
    for text in sorted((run.folder / "texts").iterdir())[3:]:
        text.unlink()
    await run.restart(
        f'{CONTROL}{QUICK}comments = [{{ name = "end", text = "More?" }}]\n'
        'sources = [{ name = "p", needs_id = true, articles_per_person = 2, completion_code = "C0DE" }]'
    )
    person = await run.joined(payload="p_1")
    for to_go in (2, 2, 0):
        await person.go_to("reading")
        screen = (await person.send(TrialFailed())).screen
        assert "Sorry" in screen.text + screen.preface and "C0DE" not in screen.text
        assert not to_go or f"{min(to_go, 3 - len(person.reply.state.history))} to go" in screen.text
    assert "C0DE" in (await person.tap("Skip")).screen.text
    (row,) = await run.rows("recruitment")
    assert (row["finished"], row["articles"], row["interrupted"]) == ("1", "0", "3")


async def test_chat_messages_belong_to_one_comment_until_a_button_is_pressed(run):
    await run.restart(CONTROL + TWO_COMMENTS)
    person = await run.joined()
    await person.tap("Got it")
    parts = ["x" * 4096, "The rest.", "And more."]
    for part, after in zip(parts, (3, 0.05, 900), strict=True):
        await person.send(Typed(part), after, event_id=part[:3])
    await person.send(Typed(parts[1]), event_id="The")
    assert "not saved" in (await person.send(Typed("y" * 16_000))).remarks.notes[-1]
    assert "not saved" in (await person.send(TextEdited())).remarks.notes[-1]
    await person.tap("Continue")
    for part in ("Second.", "Also this."):
        reply = await person.send(Typed(part))
    assert person.stage == "title" and "added" in reply.remarks.notes[0]
    await person.tap("Start reading")
    assert "not saved" in (await person.send(Typed("Too late."))).remarks.notes[-1]
    assert [row["text"] for row in await run.rows("comments")] == ["\n".join(parts), "Second.\nAlso this."]


async def test_the_rest_of_a_closing_comment_is_not_taken_for_a_missing_id(run):
    await run.restart(
        f'{CONTROL}{QUICK}articles_per_person = 1\ncomments = [{{ name = "last", text = "Last?", when = "end" }}]\n'
        'sources = [{ name = "p", needs_id = true, id_pattern = "[0-9a-f]+" }]'
    )
    person = await run.joined(payload="p")
    await stop_at_once(person)
    for part in ("Out of ten:", "10"):
        await person.send(Typed(part))
    await person.tap("Continue")
    await person.send(Typed("A7"))
    assert [row["text"] for row in await run.rows("comments")] == ["Out of ten:\n10"]
    assert [row["id"] for row in await run.rows("recruitment")] == ["a7"]


async def test_in_right_to_left_text_a_phone_number_keeps_its_order_and_the_arrow_turns(run):
    for text in sorted((run.folder / "texts").iterdir())[1:]:
        text.unlink()
    await run.restart(
        'contact = "+972 3 640-8111"\n[wording]\nconsent = "שאלות ובירורים: {contact}"\nagree = "אני מסכים"'
    )
    person = run.person()
    assert ": \u200e+972 3 640-8111" in (await person.send(LinkOpened())).screen.text
    assert (await person.tap("אני מסכים")).remarks.chosen == "← אני מסכים"


async def test_check_names_english_settings_unknown_blanks_and_an_address_that_credits_nobody(run):
    await run.restart(
        'title = "Lesen"\nchoices = [{ name = "c", text = "{titel}?", options = ["{title}", "{x}"] }]\n'
        'sources = [{ name = "s", needs_id = true, completion_url = "https://s.example/c?id=1&survey_code=XXXX" }]'
    )
    text, option, address = check_only_problems(run.folder)
    assert "{titel}" in text and "title" in text.partition("filled in")[2] and "{x}" in option
    assert "survey_code=XXXX" in address and "{id}" in address
    german = type(run.study)("", run.study.design.model_copy(update={"language": "de"}), run.study.articles, {})
    (note,) = (note for note in wording_notes(german, [ChannelKind.TELEGRAM]) if "settings" in note)
    assert "retention" in note and "text of the rating ease" in note and "title" not in note
