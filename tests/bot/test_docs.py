"""The manual, held to the program."""

import re
import shlex
import threading
from functools import partial
from html import escape
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import articles
from bot.cli import COMMANDS
from bot.settings import Settings
from surveys.study import file
from surveys.study.wording import Wording
from tests.support.commands import hare
from tests.support.people import read_rows
from tests.support.process import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def page(name):
    return (ROOT / name).read_text("utf-8")


def test_every_command_setting_and_key_is_documented():
    for command in COMMANDS:
        assert f"`hare {command} " in page("docs/commands.md")
    for name in {field.alias for field in Settings.model_fields.values()} - {"DYNO"}:
        assert f"`{name}`" in page("docs/commands.md") and f"{name}=" in page(".env.example")
    for section in file.SECTIONS.values():
        for key in () if section is Wording else section.model_fields:
            assert re.search(rf"`\[*{key}]*`", page("docs/study-file.md")), key


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_a_page_is_listed_and_its_links_lead_somewhere(path):
    assert path.name == "README.md" or f"docs/{path.name}" in page("README.md")
    for target in re.findall(r'(?:]\(|src=")(?!https?:)([^)"#]+)', page(path)):
        assert (path.parent / target).exists(), target


@pytest.fixture
def links(sample_study, tmp_path):
    """Three news pages on loopback. Their text is the sample's, under other titles."""
    (site := tmp_path / "site").mkdir()
    for n, article in enumerate(articles.load(sample_study)[:3]):
        body = "".join(f"<p>{escape(' '.join(article.sentences[i : i + 2]))}</p>" for i in range(0, 20, 2))
        html = (
            f"<meta charset=utf-8><title>Report {n}</title><nav>Home</nav><article><h1>Report {n}</h1>{body}</article>"
        )
        (site / f"{n}.html").write_text(f"<!doctype html><html>{html}</html>", encoding="utf-8")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield "".join(f"http://127.0.0.1:{server.server_port}/{n}.html\n" for n in range(3))
        server.shutdown()


@pytest.mark.slow
def test_the_experimenters_guide_followed_to_the_letter(links):
    Path("links.txt").write_text(links)
    toml = Path("study/study.toml")
    for language, block in re.findall(r"```(sh|toml|python)\n(.*?)```", page("docs/experimenters.md"), re.S):
        if language == "sh":
            for line in block.splitlines():
                program, *arguments = shlex.split(line)
                assert program == "hare"
                hare(*arguments)
        elif language == "python":
            Path("study/my_models.py").write_text(block, encoding="utf-8")
        elif block.startswith("[["):
            toml.write_text(toml.read_text("utf-8") + block, encoding="utf-8")
        else:
            for line in block.splitlines():
                edited, found = re.subn(f"(?m)^(# )?{line.split()[0]} = .*", line, toml.read_text("utf-8"), count=1)
                assert found, line
                toml.write_text(edited, encoding="utf-8")

    assert "t.me/BOT?start=p_{{%PROLIFIC_PID%}}" in hare("check")
    hare("export", "pilots", "--pilot")
    trials = read_rows(Path("pilots/trials.csv"))
    assert len(trials) == 39 and all(t["status"] == "complete" and t["enjoyment"] and t["fluency"] for t in trials)
    summary = {(row["measure"], row["model"]): row for row in read_rows(Path("report/summary.csv"))}
    assert int(summary["enjoyment", "mine"]["n"]) == sum(trial["model"] == "mine" for trial in trials) > 0
    assert "fluency" in Path("report/report.html").read_text("utf-8").lower()
    assert read_rows(Path("export/trials.csv")) == []
