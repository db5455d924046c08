import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from bot.cli import EXTRAS
from surveys.release import RELEASE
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


def test_version_and_help_load_nothing_slow():
    slow = ["aiohttp", "numpy", "pydantic", "sqlalchemy"]
    assert hare("--version", without=slow) == f"hare {RELEASE}\n"
    assert "--version" in hare("--help", without=slow)
