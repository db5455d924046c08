import json

import pytest

from articles import Attribution, copy_sample, load, texts
from articles.folder import SAMPLE
from articles.ingest.sources import read_sources
from articles.ingest.text_folder import TextFolder
from tests.articles.stories import MOSS, news_page, prose

URL, LICENSE, CREDIT = WHOLE = Attribution("https://example.org/moss?id=1", "CC BY 4.0", "Ann Lee, The Daily Tide")
DEED = "https://creativecommons.org/licenses/by/4.0/"
LINES = "\n".join(MOSS.sentences)
BYLINE = '<meta name="author" content="Ann Lee"><meta property="og:site_name" content="The Daily Tide">'
FORMS = {
    "rows.jsonl": json.dumps({"text": prose(MOSS), "url": URL, "license": LICENSE, "credit": CREDIT}),
    "split.jsonl": json.dumps({"sentences": MOSS.sentences, "source": URL, "licence": LICENSE, "author": CREDIT}),
    "sheet.csv": f'Link;Licence;Credit;Text\n{URL};{LICENSE};{CREDIT};"{prose(MOSS).replace(chr(34), "")}"',
    "ours.txt": f"# id: moss\n# title: Moss\n# source: {URL}\n# license: {LICENSE}\n# credit: {CREDIT}\n\n{LINES}",
    "plain.txt": f"# url: {URL}\n# Licence: {LICENSE}\n# credit: {CREDIT}\n\nMoss\n\n{prose(MOSS)}",
    "front.md": f'---\nurl: {URL}\nlicense: {LICENSE}\ncredit: "{CREDIT}"\n---\n# Moss\n\n{prose(MOSS)}',
    "page.html": news_page(
        MOSS, f'<link rel="canonical" href="{URL}"><meta name="license" content="{LICENSE}">{BYLINE}'
    ),
    "saved.html": f"<!-- saved from url=(0029){URL} -->"
    + news_page(MOSS, BYLINE).replace("</footer>", f'<a rel="license" href="{DEED}">Terms</a></footer>'),
}


def added(folder, source):
    [draft] = read_sources([str(source)], folder, "en", 20)
    return texts.read(TextFolder(folder).add(draft).path)


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_source_keeps_its_address_licence_and_credit(tmp_path, name):
    (tmp_path / name).write_text(FORMS[name], "utf-8")
    text = added(tmp_path, tmp_path / name)
    assert (text.attribution, len(text.sentences)) == (WHOLE, len(MOSS.sentences))


@pytest.mark.parametrize(
    "head",
    [
        f'<link rel="license" href="{DEED}">',
        f'<meta name="DC.rights" content="{DEED}">',
        f'<script type="application/ld+json">{{"@type": "NewsArticle", "license": "{DEED}"}}</script>',
    ],
)
def test_a_table_of_links_is_completed_by_each_page(tmp_path, site, head):
    url = site.put("/moss", news_page(MOSS, head + BYLINE))
    (tmp_path / "links.csv").write_text(f"url,credit\n{url.replace('//', '//ann:hunter2@')},Bo Marsh")
    text = added(tmp_path, tmp_path / "links.csv")
    assert text.attribution == (url, DEED, "Bo Marsh")
    assert "hunter2" not in text.path.read_text("utf-8")


@pytest.mark.parametrize("url", ["", "/home/ann/moss.txt", "file:///home/ann/moss.txt", r"C:\Users\ann\moss.txt"])
def test_a_local_path_is_no_attribution(tmp_path, url):
    (tmp_path / "rows.jsonl").write_text(json.dumps({"text": prose(MOSS), "url": url}))
    assert added(tmp_path, tmp_path / "rows.jsonl").attribution == Attribution()


def test_a_licence_typed_into_a_prepared_text_reaches_its_article(tmp_path):
    copy_sample(tmp_path)
    path = tmp_path / MOSS.path.relative_to(SAMPLE)
    path.write_text(f"# licence: {LICENSE}\n{path.read_text('utf-8')}", "utf-8")
    [moss] = [article for article in load(tmp_path) if article.id == MOSS.id]
    assert moss.attribution == ("", LICENSE, MOSS.header["credit"])
