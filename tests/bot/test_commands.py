import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from bot.cli import EXTRAS
from tests.support.commands import hare
from tests.support.people import read_rows
from tests.support.process import ROOT

pytestmark = pytest.mark.slow

OPTIONAL = sorted(set().union(*EXTRAS.values()))


def test_a_newcomer_needs_no_extra_and_no_set_up():
    def bare(*arguments, **options):
        return hare(*arguments, without=OPTIONAL, **options)

    assert "now holds the sample study" in bare("rehearse", "--volunteers", 2, "--seed", 0)
    assert re.search(r"\d+ minutes per volunteer", bare("check"))
    assert "[ I agree ]" in bare("check", "--script")
    assert "People: 0" in bare("status")
    assert "Wrote 0 real trials" in bare("export", "out")
    bare("backup", "copy/responses.db")
    bare("export", "out", "--pilot")
    code = read_rows(Path("out/participants.csv"))[0]["participant"]
    bare("erase", code)
    assert code.encode() not in Path("study/responses.db").read_bytes()

    status = bare("status", "--pilot")
    assert "Trials: 10 complete" in status and "Withdrawn: 1" in status
    assert not re.search("coverage\\b|coherence|accept", status)
    assert "Wrote 20 pilot trials" in bare("export", "out", "--pilot", HARE_STUDY="copy"), "the database is enough"


@pytest.mark.parametrize(
    ("arguments", "extra", "settings"),
    [
        (["report"], "analysis", {}),
        (["plan", "--difference", 0.1], "analysis", {}),
        (["notebook"], "analysis", {}),
        (["replay"], "analysis", {}),
        (["evaluate", "study"], "analysis", {}),
        (["add", "article.txt"], "articles", {}),
        (["status"], "postgres", {"DATABASE_URL": "postgres://127.0.0.1:1/x"}),
    ],
)
def test_a_missing_extra_prints_the_line_that_installs_it(sample_study, monkeypatch, arguments, extra, settings):
    monkeypatch.chdir(sample_study.parent)
    Path("article.txt").write_text("A title\n\n" + " ".join(f"This is sentence number {n}." for n in range(20)))
    line = f'-m pip install -c "{ROOT / "constraints.txt"}" -e "{ROOT}[{extra}]"'
    assert line in hare(*arguments, status=1, without=OPTIONAL, **settings)


def test_init_never_overwrites_a_study():
    assert "HARE_STUDY=mine" in hare("init", "mine")
    Path("mine/study.toml").write_text('title = "Mine"')
    assert "already exists" in hare("init", "mine", "--sample", status=1)
    assert Path("mine/study.toml").read_text() == 'title = "Mine"'


def test_serving_an_empty_missing_or_faulty_study_names_the_remedy():
    assert "hare init elsewhere" in hare(status=1, HARE_STUDY="elsewhere")
    hare("init", "study")
    assert "hare add" in hare(status=1)
    Path("study/study.toml").write_text("titel = 'x'")
    assert "study.toml:1: titel: unknown key. Did you mean 'title'?" in hare(status=1)


def test_check_reports_settings_study_texts_and_models_at_once(sample_study):
    (sample_study / "mine.py").write_text(
        "import random\nfrom hare_core import Model\n"
        "class Mine(Model):\n    def show(self, i):\n        return random.random()\n"
    )
    (sample_study / "study.toml").write_text('opne = true\n[[arms]]\nmodel = "mine.py:Mine"')
    with (sample_study / "texts" / "cup-final.txt").open("a", encoding="utf-8") as text:
        text.write("One more sentence.\n")
    printed = hare("check", status=1, HARE_STUDY=sample_study, HARE_DEBOUNCE="soon")
    assert "still the placeholder" in printed
    for problem in ("HARE_DEBOUNCE", "study.toml:1: opne", "study.toml:3: arms.model: mine.py:Mine", "cup-final.txt"):
        assert problem in printed


def test_only_the_sample_may_go_live_on_the_placeholder_contact(sample_study):
    assert "demonstration" in hare("check", HARE_STUDY=sample_study)
    text = sample_study / "texts" / "cup-final.txt"
    text.write_text(text.read_text("utf-8").replace("id: cup-final", "id: mine"), encoding="utf-8")
    live = {"TELEGRAM_BOT_TOKEN": "1:x", "TELEGRAM_API_URL": "http://127.0.0.1:1"}
    assert "still the placeholder" in hare(status=1, HARE_STUDY=sample_study, **live)


def test_heroku_refuses_whatever_its_disk_would_lose():
    printed = hare(status=1, DYNO="web.1")
    for missing in ("TELEGRAM_BOT_TOKEN", "HARE_SECRET", "DATABASE_URL", "WEBHOOK_URL", "commit study"):
        assert missing in printed
    assert not Path("study").exists()


def test_heroku_needs_no_telegram_for_a_study_in_browsers():
    printed = hare(status=1, DYNO="web.1", WEB_URL="http://127.0.0.1:1")
    assert "DATABASE_URL must" in printed and "TELEGRAM_BOT_TOKEN" not in printed and "WEBHOOK_URL" not in printed


@pytest.mark.parametrize("command", [[], ["rehearse"]])
@pytest.mark.parametrize(
    "live", [{"TELEGRAM_BOT_TOKEN": "1:x", "TELEGRAM_API_URL": "http://127.0.0.1:1"}, {"WEB_URL": "http://127.0.0.1:1"}]
)
def test_the_sample_is_never_made_unasked_where_real_people_can_arrive(command, live):
    assert "There is no study in study" in hare(*command, status=1, **live)
    assert not Path("study").exists()


def test_a_title_stays_text_in_the_terminal(sample_study):
    (sample_study / "study.toml").write_text('title = "[red]:smile: \\u001b[2J"')
    for command in ("check", "status"):
        assert "[red]:smile:  [2J" in hare(command, HARE_STUDY=sample_study)


@pytest.mark.parametrize("command", [[], ["check"]])
def test_a_gateways_error_page_does_not_give_the_token_away(sample_study, command):
    class Gateway(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_error(502, explain=f"Nothing behind {self.path}")

    with HTTPServer(("127.0.0.1", 0), Gateway) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            live = {"TELEGRAM_BOT_TOKEN": "1:hunter2", "TELEGRAM_API_URL": f"http://127.0.0.1:{server.server_port}"}
            printed = hare(*command, status=1, HARE_STUDY=sample_study, **live)
        finally:
            server.shutdown()
    assert "cannot be reached" in printed and "hunter2" not in printed


def test_a_model_that_cannot_learn_is_noted_and_one_that_raises_gives_no_traceback(sample_study):
    source = "from hare_core import Model\nclass Mine(Model):\n    def show(self, i):\n        return {}\n"
    (sample_study / "study.toml").write_text('arms = [{ model = "mine.py:Mine" }]')
    (sample_study / "mine.py").write_text(source.format("True"))
    assert "Mine never hid a sentence" in hare("check", HARE_STUDY=sample_study)
    (sample_study / "mine.py").write_text(source.format("self.misspelt"))
    assert "mine.py, line 4: AttributeError" in hare("rehearse", "--volunteers", 1, status=1, HARE_STUDY=sample_study)


def test_a_real_report_keeps_nothing_of_a_rehearsals_and_plan_follows_the_file():
    hare("rehearse", "--volunteers", 1)
    hare("report", "--pilot")
    assert list(Path("report/articles").iterdir())
    hare("report")
    assert not list(Path("report/articles").iterdir())
    Path("study/study.toml").write_text('arms = [{ model = "lr" }, { model = "lookahead" }]')
    assert "differs from lr's" in hare("plan", "--difference", 0.1)
