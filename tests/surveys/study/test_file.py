import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.telegram.layout import oversized
from hare_core.errors import InputError
from surveys.conversation.descriptions import PASSAGES
from surveys.conversation.screen_catalogue import list_screens
from surveys.conversation.states import ChannelKind
from surveys.study import file
from surveys.study.design import Design
from surveys.study.version import load_study
from surveys.study.wording import Wording


def problems(folder, text):
    (folder / "study.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError) as caught:
        load_study(folder)
    return [problem.removeprefix(str(folder / "study.toml")) for problem in caught.value.problems]


def test_the_written_file_says_what_the_defaults_are(sample_study):
    written = load_study(sample_study)
    (sample_study / "study.toml").write_text("")
    assert load_study(sample_study).version == written.version


def test_every_commented_example_works_once_its_mark_is_removed(sample_study):
    path = sample_study / "study.toml"
    top, mark, wording = path.read_text("utf-8").rpartition("[wording]\n")
    top = re.sub(r"^# (?=\[|\w+ = )", "", top, flags=re.M).replace("an-id-from-texts", "cup-final")
    path.write_text(top + mark + re.sub(r"^# ?", "", wording, flags=re.M), encoding="utf-8")
    (sample_study / "my_models.py").write_text("from hare_core.models.heuristics import Control as MyModel")
    design = load_study(sample_study).design
    assert design.wording == Wording()
    assert all(getattr(design, key) for key in ("choices", "comprehension", "sources", "articles_per_person"))
    assert all(re.search(rf"\b{key}\b", top + mark) for key in Design.model_fields)


def test_every_problem_is_reported_at_once_on_its_line(sample_study):
    found = problems(
        sample_study,
        """titel = "x"
articles_per_person = 0
practice_article = "cup-finale"
[[arms]]
modle = "control"
[[arms]]
model = "hide_nxt"
[[arms]]
model = "lr"
parameters = { epsilom = 1 }
[[ratings]]
name = "coverage"
text = "?"
low = "a"
high = "b"
[wording]
consent = "Ask {contcat}"
open = false
""",
    )
    for expected in [
        ":1: titel: unknown key. Did you mean 'title'?",
        ":2: articles_per_person: Input should be greater than or equal to 1",
        ":3: practice_article: no article has that id. Did you mean 'cup-final'?",
        ":5: arms.modle: unknown key. Did you mean 'model'?",
        ":7: arms.model: There is no model 'hide_nxt'. Did you mean 'hide_next'?",
        ":10: arms.parameters: ",
        ":12: ratings.name: 'coverage' is taken.",
        ":17: wording.consent: {contcat} cannot be filled in here. Did you mean 'contact'?",
        ":18: wording.open: belongs at the top of the file",
    ]:
        assert any(problem.startswith(expected) for problem in found), (expected, found)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("title = “Study”", ":1: .*straight quotation marks"),
        ('title = "a"\ntitle = "b"', ":2: .*already set"),
        ('title =\xa0"a"', ":1: .*no-break space"),
        ('```toml\ntitle = "a"', ":1: .*backticks"),
        ('title = "a"\nTitle = "b"', "set twice"),
        ('[arms]\nmodel = "lr"', "double brackets"),
        ('[[arms]]\nmodel = "lr"\nepsilon = 0.2', r"parameters = \{ epsilon"),
        ('arms = [{ model = "lr" }, { model = "lr" }]', "'lr' is taken"),
        ('language = "German"', ":1: .*ISO 639"),
        ('[wording]\npractice_article = "x"', "belongs at the top"),
        ('wording.consent = """\n# Welcome.\n#\n# Time"""', "still begin with #"),
        ("arms = []", "at least one arm"),
        ('arms = [{ model = "gone.py:Mine" }]', "no file .*gone.py"),
        ('arms = [{ name = "NA", model = "lr" }]', "read back from a CSV"),
        ('consent = "x"', r"belongs under \[wording\]"),
        ("require_link = true", "nobody could join"),
        ('analysis = { baseline = "contrl" }', "Did you mean 'control'"),
        ('comprehension = { text = "?", options = ["a", "b"], correct = "c" }', "one of the options"),
        ('wording = { completion_code = "Well done" }', "must hold {code}"),
        ('sources = [{ name = "a", id_pattern = "(" }]', "regular expression"),
        ('[[sources]]\nname = "a"\nid_pattern = "\\d+"', ":3: .*backslash twice"),
        ('encoder = "C:\\Users\\models"', "backslash twice"),
        ('title = "Two\nlines"', ':1: .*write """ at each end'),
        ("title = 'Two\nlines'", 'write """ at each end'),
        ('[[sources]]\nname = "a"\ncompletion_code = 12E45', ':3: .*as 1.2e\\+46. Put it in "quotation marks"'),
        ('sources = [{ name = "a", completion_code = 0xAB12 }]', "as 43794"),
        ('sources = [{ name = "a", completion_url = "javascript:alert(1)" }]', "starts with https://"),
        ('sources = [{ name = "a", completion_url = "https://a.example/{pid}" }]', "only {id} and {code}"),
        ('sources = [{ name = "a", completion_url = "https://a.example/{id}" }]', "no needs_id"),
        ('quiz = [{ article = "cup-finl", text = "?", options = ["a", "b"], correct = "a" }]', "mean 'cup-final'"),
        ('ratings = [{ name = "ease", start = 0 }]\nwording.scale = "1 = {low}"', "write {start}"),
        ('arms = [{ model = "lr", files = ["gone.npy"] }]', "arms.files: .*no file or folder"),
        ("budget = 50", "less than or equal to 1"),
    ],
)
def test_a_mistake_is_named(sample_study, text, cause):
    (problem,) = problems(sample_study, text)
    assert re.search(cause, problem)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_file_reads_the_same_however_it_was_saved(sample_study, encoding):
    text = 'title = "Étude “lecture”"\n[wording]\nconsent = """\nOne\nTwo"""\n'
    (sample_study / "study.toml").write_text(text, encoding="utf-8")
    clean = load_study(sample_study).version
    saved = text.replace("title", "Title").replace("[wording]", "[WORDING]").replace("\n", "\r\n")
    (sample_study / "study.toml").write_bytes(saved.encode(encoding))
    assert load_study(sample_study).version == clean


def test_the_script_holds_every_piece_of_wording_and_no_other_words(sample_study):
    blank = re.compile("|".join(f"{{{name}}}" for name in (*PASSAGES, "to_label", "code")))
    # Each text becomes its key. It keeps the blanks that bring in other keys, such as {method}, and {code}.
    wording = "\n".join(
        f'{name} = "<{name}>{"".join(blank.findall(text))}"' for name, text in Wording().model_dump().items()
    )
    (sample_study / "mine.py").write_text("from hare_core.models.heuristics import Control")
    shown = ""
    feedbacks = "answer", "reject_only", "dwell"
    implicit = ", ".join(f'{{ name = "{each}", model = "lr", feedback = "{each}" }}' for each in feedbacks)
    for design in (
        'arms = [{ model = "mine.py:Control", feedback = "dwell" }]\nlabelling = "all"',
        'arms = [{ model = "lr", feedback = "reject_only", sham = true }]\nlabelling = "none"\nchoose_from = 2',
        'arms = [{ model = "lr" }, { model = "control" }]',
        f'arms = [{implicit}]\nassignment = "between"',
    ):
        (sample_study / "study.toml").write_text(
            f"""
            require_link = true
            show_context = true
            budget = 0.5
            practice_article = "cup-final"
            {design}
            ratings = [{{ name = "r", text = "?", low = "-", high = "+" }}]
            comments = [{{ name = "c", text = "?" }}]
            comprehension = {{ text = "?", options = ["-", "+"], correct = "+" }}
            sources = [
                {{ name = "p", needs_id = true, completion_code = "123" }},
                {{ name = "s", needs_id = true, completion_url = "https://example.org/{{id}}" }},
            ]
            [wording]
            {wording}
            """
        )
        study = load_study(sample_study)
        for _, screen in (*list_screens(study, ChannelKind.TELEGRAM), *list_screens(study, ChannelKind.BROWSER)):
            labels = (option.label for option in screen.options)
            shown += " ".join(["", screen.preface, screen.text, getattr(screen, "url_label", ""), *labels])
    assert set(re.findall(r"<(\w+)>", shown)) == set(Wording.model_fields)
    for article in study.articles.values():
        for text in (article.title, *article.sentences):
            shown = shown.replace(text, "")
    assert set(re.findall(r"[A-Za-z]+", re.sub(r"<\w+>", "", shown))) == {"Reading", "study", "their", "code"}


def test_a_screen_too_long_for_telegram_is_found_before_launch(sample_study):
    assert oversized(load_study(sample_study)) == []
    (sample_study / "study.toml").write_text(f'wording.consent = "{"🙂" * 2100}"', encoding="utf-8")
    (problem,) = oversized(load_study(sample_study))
    assert "'Consent'" in problem


TEMPLATE = re.sub(r"(?m)^# (?=\[|\w+ = )", "", (Path(file.__file__).parent / "template.toml").read_text("utf-8"))
LINES = [line for line in TEMPLATE.splitlines() if line and not line.startswith("#")]
VALUES = ["0", "-1", "1e999", "nan", "true", '""', '"{"', "[]", "[[]]", "[1]", "{}", "[{}]", "{ a = 1 }", "1979-05-27"]


@pytest.mark.slow
@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, len(LINES) - 1), st.sampled_from(VALUES) | st.text(max_size=8)), max_size=4))
def test_a_mangled_file_gives_a_design_or_a_message(tmp_path_factory, changes):
    lines, folder = list(LINES), tmp_path_factory.mktemp("study")
    for number, value in changes:
        key = lines[number].partition("=")[0].strip("[] ")
        lines[number] = "" if value == "" else f"{key} = {value}"
    (folder / "study.toml").write_text("\n".join(lines), "utf-8")
    try:
        assert isinstance(file.read_design(folder), Design)
    except InputError as error:
        assert all(problem.startswith(str(folder / "study.toml")) for problem in error.problems)
