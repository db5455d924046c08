"""A whole study under `python -m bot`, from the first tap to the figure."""

import asyncio
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from playwright.async_api import expect

import analysis
import articles
from articles import DEFAULT_ENCODER, DEFAULT_LANGUAGE, MAX_SENTENCE
from articles.features import content_key
from surveys.study.wording import Wording
from tests.support.chromium import phone
from tests.support.export import exported_answers, rows, tapped_answers
from tests.support.process import BotProcess, until
from tests.support.telegram.scene import staged
from tests.support.telegram.volunteers import FIRST_ID
from tests.support.volunteers import Screen

pytestmark = pytest.mark.slow

ONE_ARM = 'title = "One arm"\n[[arms]]\nmodel = "{model}"\n'


def keep_one_article(study):
    """Returns its file."""
    kept, *others = sorted((study / "texts").glob("*.txt"))
    for file in others:
        file.unlink()
    return kept


def rewrite_opening(file, sentences):
    """The old embeddings are kept, which spares the encoder: the control never looks at them."""
    [article] = articles.load(file.parents[1])
    text = file.read_text("utf-8")
    for old, new in zip(article.sentences, sentences, strict=False):
        text = text.replace(old, new)
    file.write_text(text, "utf-8")
    key = content_key([*sentences, *article.sentences[len(sentences) :]], DEFAULT_ENCODER, DEFAULT_LANGUAGE)
    (file.parents[1] / "prepared" / f"{key}.npz").write_bytes(article.features)


async def test_13_volunteers_take_70_trials_and_the_notebook_draws_them(sample_study, monkeypatch):
    async with staged(sample_study) as scene:
        # The first asks for more articles than there are.
        people = [scene.volunteer(articles=count) for count in [11] + [5] * 12]
        async with asyncio.timeout(180):
            await asyncio.gather(*(person.take_part() for person in people))
        export = await scene.bot.export()

    trials = rows(export, "trials")
    assert [trial["status"] for trial in trials] == ["complete"] * 70
    assert len({(trial["participant"], trial["article"]) for trial in trials}) == 70
    assert len({trial["model"] for trial in trials}) == 8
    assert exported_answers(export) == tapped_answers(people)
    assert all(row["seconds"] for row in rows(export, "sentences"))
    assert not scene.telegram.misuse()

    monkeypatch.setenv("HARE_EXPORT", str(export))
    notebook = nbformat.read(Path(analysis.__file__).with_name("results.ipynb"), as_version=4)
    await NotebookClient(notebook, timeout=300).async_execute()
    outputs = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output for output in outputs)
    printed = "".join(output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", ()))
    assert "13 people, 70 trials" in printed and "13 took part in 70 trials on 10 articles" in printed


async def test_the_measures_agree_with_a_trial_worked_out_by_hand(sample_study):
    """`hide_next` hides the two sentences after a reject. Of this article's 20:

    0 accepted, 1 rejected, 2 and 3 hidden, 4 and 5 accepted, Stop on 6. Of the 16 unread, 2 and 6 are accepted.
    """
    keep_one_article(sample_study)
    (sample_study / "study.toml").write_text(ONE_ARM.format(model="hide_next"))
    async with staged(sample_study) as scene:
        person = await scene.reader()
        for label in ["Accept", "Reject", "Accept", "Accept", "Stop", "4", "2", "Continue"]:
            await person.press(label)
        for label in ["Accept", "Reject", "Accept", *["Reject"] * 12]:
            await person.press(label)
        person.tap("Reject")
        await until(lambda: person.finished)
        export = await scene.bot.export()

    [trial] = rows(export, "trials")
    by_hand = {
        "coverage": 3 / 5,
        "percent_read": 20,
        "coverage_gain": 3 / 5 - 4 / 20,
        "acceptance_rate": 3 / 4,
        "coherence": 4,
        "ease": 2,
    }
    assert {name: float(trial[name]) for name in by_hand} == pytest.approx(by_hand)
    states = [row["state"] for row in rows(export, "sentences")]
    assert states == ["read"] * 2 + ["hidden"] * 2 + ["read"] * 2 + ["unreached"] * 14


async def test_sentences_arrive_as_written_with_no_preview_and_stay_so_once_answered(sample_study):
    awkward = [
        "If a < b && c > d, <b>nothing</b> is &amp; bold.",
        "Stars *stay*, as do snake_case_names, `ticks` and [brackets](too).",
        "See https://news.example/a_b?c=1&d=2 😀 or {title}.",
        "=1+1 " + "long " * ((MAX_SENTENCE - 10) // 5) + "end.",
    ]
    rewrite_opening(keep_one_article(sample_study), awkward)
    (sample_study / "study.toml").write_text(ONE_ARM.format(model="control"))
    async with staged(sample_study) as scene:
        person, seen = await scene.reader(), []
        for _ in awkward:
            seen.append(person.last[1])
            await person.press("Accept")
        assert [message["text"] for message in seen] == awkward

        def now():
            return [person.chat.messages[message["message_id"]] for message in seen]

        await until(lambda: not any(Screen.of(message).buttons for message in now()))
        assert [message["text"] for message in now()] == [f"{text}\n→ {Wording().accept}" for text in awkward]
        assert all(message["link_preview_options"] == {"is_disabled": True} for message in seen + now())
        await scene.assert_recorded(person)


async def test_only_an_experimenter_gets_status_and_their_trials_are_pilots(sample_study):
    async with staged(sample_study, HARE_ADMINS=FIRST_ID) as scene:
        experimenter, volunteer = await scene.reader(), await scene.reader()
        volunteer.say("/status")
        experimenter.say("/status")
        await until(lambda: any("People: 1" in text for text in experimenter.texts))
        await volunteer.press("Accept")
        assert not any("People:" in text for text in volunteer.texts)
        assert exported_answers(await scene.bot.export()) == [volunteer.answers()]


async def test_a_whole_trial_in_the_practice_chat_is_stored_as_a_pilot(sample_study):
    async with BotProcess(sample_study, PORT=0) as bot, phone() as page:
        await until(lambda: "3. " in bot.log)
        await page.goto(re.search(r"http://127\.0\.0\.1:\d+/", bot.log)[0])
        await page.get_by_role("button", name="Start", exact=True).click()
        newest = page.locator(".message:has(button)").last

        async def press(label):
            """Returns the text that was answered."""
            message = page.locator(f"#{await newest.get_attribute('id')}")
            text = "".join(await message.locator(".bubble span").all_text_contents())
            await message.get_by_role("button", name=label).click()
            await expect(message.locator(".italic")).to_contain_text(label, timeout=30_000)
            return text

        for label in ("I agree", "Got it", "Start reading"):
            await press(label)
        tapped = [("read", await press("Accept"), "Accept")]
        await page.reload()
        tapped += [("read", await press("Accept"), "Accept"), ("read", "", "Stop")]
        tapped += [("rating", "", "4"), ("rating", "", "5")]
        for label in ("Stop", "4", "5", "Continue"):
            await press(label)
        while await newest.get_by_role("button", name="Reject").count():
            tapped.append(("unread", (await press("Reject")).partition("\n\n")[2], "Reject"))
        await press("Finish")
        await expect(page.get_by_text("Thank you for taking part")).to_be_visible()
        real, pilots = await asyncio.gather(bot.export(), bot.export("--pilot"))

    assert rows(real, "trials") == []
    assert [trial["status"] for trial in rows(pilots, "trials")] == ["complete"]
    assert exported_answers(pilots) == [tapped]
