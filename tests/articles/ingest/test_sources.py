import json
import socket
import textwrap
import threading

import pytest

from articles.files import MAX_BYTES
from articles.folder import SAMPLE
from articles.ingest.drafts import Draft
from articles.ingest.fetching import AT_ONCE
from articles.ingest.sources import gather
from hare_core.errors import InputError
from tests.articles.stories import ELECTION, FINAL, MOSS, news_page, paragraphs, prose

ONE, TWO, *REST = paragraphs(FINAL.sentences)
QUOTED = prose(FINAL).replace('"', '""')
FORMS = {
    "plain.txt": f"{FINAL.title}\n\nBy Ann Lee\n\n{prose(FINAL)}\n\nRead more: Fares rise.",
    "lines.TXT": "\n".join([FINAL.title, *FINAL.sentences]),
    "wrapped.txt": f"{FINAL.title}\n\n" + "\n\n".join(map(textwrap.fill, paragraphs(FINAL.sentences))),
    "ours.txt": (SAMPLE / "texts" / "cup-final.txt").read_text("utf-8"),
    "notes.md": "\n\n".join(
        [
            f"# {FINAL.title}",
            ONE.replace("Federation Cup", "[Federation *Cup*](http://127.0.0.1/cup)"),
            "![The cup](cup.jpg)\n*Fans wait outside.*\n\n## Was it fair?\n\n**Who scored?**",
            f"> {TWO}\n\n```\ncode. More code.\n```\n\n| a. | b. |\n|---|---|\n| 1. | 2. |",
            *REST,
        ]
    ),
    "front.md": f'---\ntitle: "{FINAL.title}"\ndate: 2031-05-03\n---\n{prose(FINAL)}',
    "saved.html": news_page(FINAL),
    "sheet.csv": f'Title;Text\n{FINAL.title};"{QUOTED}"\n',
    "text.jsonl": json.dumps({"title": FINAL.title, "text": prose(FINAL)}),
    "sentences.jsonl": json.dumps({"title": FINAL.title, "sentences": FINAL.sentences}),
}


@pytest.fixture
def take(tmp_path):
    return lambda *sources, timeout=20: gather(list(map(str, sources)), tmp_path / "study", "en", timeout)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_story_gives_the_same_article(take, tmp_path, name, encoding):
    (tmp_path / name).write_text(FORMS[name], encoding, newline="\r\n")
    [draft] = take(tmp_path / name)
    assert (draft.title, draft.sentences) == (FINAL.title, FINAL.sentences)


def test_a_text_with_no_headline_is_titled_after_its_file(take, tmp_path):
    (tmp_path / "the_cup-final.txt").write_text(prose(FINAL), "utf-8")
    [draft] = take(tmp_path / "*.txt")
    assert (draft.title, draft.sentences) == ("The cup final", FINAL.sentences)


def test_a_folder_gives_its_articles_names_its_pdfs_and_passes_over_the_rest(take, tmp_path):
    for name in ("a.html", "a_files/ad.html", "b/c.txt", "d.pdf", ".e.txt", "f.jpg", "study/texts/g.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text(news_page(MOSS), "utf-8")
    first, second, pdf = take(tmp_path)
    assert (first.origin, second.origin) == (str(tmp_path / "a.html"), str(tmp_path / "b" / "c.txt"))
    assert "d.pdf: this is a PDF" in str(pdf)


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("links.txt", "My links\n\n# politics\n{0}  \n\n{1}\n"),
        ("links.md", "# Links\n- <{0}>\n- [Moss]({1})"),
        ("links.csv", "Topic;URL\npolitics;{0}\n;\nscience;{1}"),
    ],
)
def test_a_list_of_links_is_fetched_without_the_images(take, tmp_path, site, name, form):
    urls = site.put("/a", news_page(ELECTION)), site.put("/b?x=1,2", news_page(MOSS))
    (tmp_path / name).write_text(form.format(*urls), "utf-16")
    found = take(tmp_path / name)
    assert [(d.url, d.sentences) for d in found] == [(urls[0], ELECTION.sentences), (urls[1], MOSS.sentences)]
    assert sorted(site.requested) == ["/a", "/b?x=1,2"]


def test_pages_are_fetched_at_the_same_time(take, site):
    everyone = threading.Barrier(AT_ONCE, timeout=10)
    urls = [site.put(f"/{n}", prose(MOSS), "text/plain", before=everyone.wait) for n in range(AT_ONCE)]
    assert [draft.sentences for draft in take(*urls)] == [MOSS.sentences] * AT_ONCE


def test_each_failing_source_has_its_reason_and_spoils_no_other(take, tmp_path, site):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        reasons = {
            site.url("/gone"): "404",
            site.put("/forbidden", "", status=403): "save the page",
            site.put("/paper", b"%PDF-1.7", "application/octet-stream"): "PDF",
            site.put("/photo", b"\xff\xd8", "image/jpeg"): "not a page",
            site.put("/loop", "", status=302, Location="/loop"): "redirects",
            site.put("/huge", "", **{"Content-Length": str(MAX_BYTES + 1)}): "20 MB",
            site.put_compressed("/swollen", b" " * (MAX_BYTES + 1)): "20 MB",
            site.put("/cut", "<html>", **{"Content-Length": "999"}): "connection failed",
            f"http://127.0.0.1:{unheard.getsockname()[1]}/": "connection failed",
            "http://127.0.0.1:port/": "not a valid",
            str(tmp_path / "missing.txt"): "no such file",
        }
        moved = site.put("/moved", "", status=301, Location=site.put("/good", news_page(MOSS)))
        *failures, good = take(*reasons, moved)
    for (source, reason), failure in zip(reasons.items(), failures, strict=True):
        assert str(failure).startswith(source)
        assert reason in str(failure)
    assert isinstance(good, Draft)


def test_a_server_that_never_answers_is_given_up(take, site):
    [failure] = take(site.put("/slow", "", before=site.closing.wait), timeout=0.2)
    assert "timed out after 0.2 s" in str(failure)


def test_a_whole_corpus_is_refused_before_any_work(take, tmp_path):
    (tmp_path / "corpus.jsonl").write_text('{"text": "One."}\n' * 2001)
    with pytest.raises(InputError, match="limit of 2,000 articles"):
        take(tmp_path / "corpus.jsonl")
