import math
import re

import pytest

from surveys.conversation.screen_catalogue import untranslated, wording_notes
from surveys.conversation.states import ChannelKind
from surveys.study import findings
from surveys.study.design import Design
from surveys.study.patterns import shortest_id
from surveys.study.version import Study, load_study


def source_problems(folder, source):
    (folder / "study.toml").write_text(f"[[sources]]\nname = 'prolific'\n{source}")
    return "".join(findings.check_only_problems(folder))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("needs_id = true\nid_pattern = '[^@]+@[^@]+'", "matches no id that a link can carry"),
        ("needs_id = true\nid_pattern = '\\d+(\\.\\d+| x)'", "matches no id that a link can carry"),
        ("needs_id = true\nid_pattern = '[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}'", "has 36 .* room for 31"),
        ("id_pattern = '[0-9]+'", ":3: .*needs_id = true"),
    ],
)
def test_a_source_that_cannot_work_is_named(sample_study, source, cause):
    assert re.search(cause, source_problems(sample_study, source))


@pytest.mark.parametrize("pattern", [".*", "^[0-9a-f]{24}$", r"(?i)s\d{7}(@uni\.edu)?", r"\S+@\S+|\w+"])
def test_a_source_that_can_work_passes(sample_study, pattern):
    assert source_problems(sample_study, f"needs_id = true\nid_pattern = '{pattern}'") == ""


@pytest.mark.parametrize(
    ("pattern", "length"),
    [
        (r"\Aab?c*d+?e{2}f{3,}g{,4}\Z", 7),
        (r"(?P<year>\d{4})(?:-[a-z]{2}|_(x|yz)){2}", 8),
        (r"[]|(a]{3}[\]b]", 4),
        (r"(?=.*\d)(?!0{9})\w{5}", 5),
        (r"a(@b)*|", 0),
        (r"\(\d+\)", math.inf),
        (r"[^\w-]+|a\x40", math.inf),
        # Syntax that is not analysed must not make a working pattern look impossible.
        (r"(?x) \d{3}  # digits", 0),
        (r"(a)\1", 0),
    ],
)
def test_the_shortest_id_of_a_pattern(pattern, length):
    assert shortest_id(re.compile(pattern)) == length


def test_what_is_still_in_english_is_listed_and_nothing_that_is_not_shown(sample_study):
    (sample_study / "study.toml").write_text(
        'sources = [{ name = "p", needs_id = true }]\n[wording]\nconsent = "Einwilligung: /withdraw"\nagree = "Ja"'
    )
    study = load_study(sample_study)
    chat, page = (
        set(untranslated(study, channel_kind)) for channel_kind in (ChannelKind.TELEGRAM, ChannelKind.BROWSER)
    )
    assert {"consent_id", "fiction", "decline", "unread_sentences", "help", "menu_help"} <= chat
    assert not {"consent", "agree", "consent_comments", "completion_code", "scale", "browser_help"} & chat
    assert "browser_help" in page and not {"help", "browser_consent", "menu_help"} & page

    german = Study("", study.design.model_copy(update={"language": "de"}), study.articles, {})
    assert "consent_id" in next(wording_notes(german, [ChannelKind.TELEGRAM]))
    assert ["Add `browser_consent`" in note for note in wording_notes(study, [ChannelKind.BROWSER])] == [True]
    assert study.browser_wording.consent == "Einwilligung: /withdraw"


def test_a_text_that_names_the_id_command_needs_a_browser_version(sample_study):
    (sample_study / "study.toml").write_text('[wording]\ngive_id = "Sende /id und deine ID."')
    [note] = wording_notes(load_study(sample_study), [ChannelKind.BROWSER])
    assert "Add `browser_give_id`" in note


@pytest.mark.parametrize(
    ("sentence", "least", "most"), [("这是一个测试句子用来算时间。", 5, 7), ("นี่คือประโยคทดสอบ", 2, 4)]
)
def test_a_script_without_spaces_is_not_timed_as_one_word_a_sentence(sample_study, sentence, least, most):
    article = next(iter(load_study(sample_study).articles.values()))
    long = type(article)("a", "a", "A", (sentence * 5,) * 20, b"")
    assert least < Study("", Design(), {"a": long}, {}).minutes_per_article < most


@pytest.mark.parametrize(
    ("arms", "baseline"),
    [
        ([{"model": "show_modulo"}, {"name": "show_all", "model": "control"}], "show_all"),
        ([{"name": "timed", "model": "control", "feedback": "dwell"}, {"name": "plain", "model": "control"}], "plain"),
        ([{"model": "lr"}, {"model": "hide_next"}], "lr"),
    ],
)
def test_the_default_baseline_is_the_control_whatever_its_name(arms, baseline):
    assert Design(arms=arms).baseline == baseline


@pytest.mark.parametrize(
    ("toml", "note", "given"),
    [
        ('arms = [{ model = "lr" }, { model = "hide_next" }]', "lr is the baseline", True),
        ('arms = [{ model = "lr" }]', "is the baseline", False),
        ('arms = [{ model = "lr", feedback = "dwell" }]', "under `dwell` never do", True),
        ('arms = [{ model = "lr", feedback = "dwell" }]\nratings = [{ name = "coherence" }]', "`dwell`", False),
        ('arms = [{ model = "lr", feedback = "reject_only" }]', "`dwell`", False),
    ],
)
def test_a_note_is_given_only_where_it_applies(sample_study, toml, note, given):
    (sample_study / "study.toml").write_text(toml)
    assert (note in " ".join(findings.notes(load_study(sample_study), sample_study))) == given
