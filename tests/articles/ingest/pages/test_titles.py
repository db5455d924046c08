import pytest

from articles.ingest.pages.extraction import extract
from tests.articles.ingest.pages.shapes import STORY, ps

TITLE, SITE, LONG = "Ferry plan approved", "Coast Gazette", "The Coast and Outer Islands Evening Gazette"
LOGO = f'<header><h1><a href="/">{SITE}</a></h1></header>'


@pytest.mark.parametrize(
    ("declared", "top"),
    [
        (f"{TITLE} | {SITE}", f"{LOGO}<article><h2>{TITLE}</h2>"),
        (f"{SITE} - {TITLE}", f"<h1>{SITE}</h1><div><h2>{TITLE}</h2>"),
        (f"{SITE}: {TITLE}", f"<h1>{SITE}</h1><div><h3>{TITLE}</h3>"),
        (f"{TITLE} – {LONG}", f'<div id="top"><h1>{LONG}</h1></div><div><h2>{TITLE}</h2>'),
        (f"{TITLE} | {LONG}", f'<h1><a href="https://example.org/">{LONG}</a></h1><div><div>{TITLE}</div>'),
        (f"{TITLE} | {LONG}", f"<header><h1>{LONG}</h1></header><article><p><b>{TITLE}</b></p>"),
        (f"{TITLE} | {SITE}", f"<h1>{SITE}</h1><div><div>{TITLE}</div>"),
        (f"{TITLE} | {SITE}", f"<h1>{SITE}</h1><div>"),
        (f"{TITLE} | {SITE}", f"<main><h1>{SITE}</h1><h2>{TITLE}</h2>"),
        (f"{TITLE} » News » {SITE}", f"{LOGO}<main><h1>News</h1><h2>{TITLE}</h2>"),
        (f"{TITLE} | News | {SITE}", f"<article><h1>{TITLE}</h1><h4>News</h4>"),
        (f"{TITLE} | {SITE}", f"<h1>Transport</h1><article><h2>{TITLE}</h2><h3>What changes</h3>"),
        (f"{TITLE} | {SITE}", f"<h1>{SITE}</h1><article><h1>{TITLE}</h1>"),
        (f"Board: ferry plan is approved - {SITE}", f"<h1>{SITE}</h1><div><h2>{TITLE}</h2>"),
        (f"All about boats to the islands - {SITE}", f"{LOGO}<article><h1>{TITLE}</h1>"),
        (f"All about boats to the islands - {SITE}", f"{LOGO}<div><h1>{TITLE}</h1>"),
        (SITE, f"{LOGO}<article><h2>{TITLE}</h2>"),
        (f"{LONG} | {TITLE}", f"<h1>{LONG}</h1><div><h2>{TITLE}</h2>"),
        (SITE, f"<article><h1>{TITLE}</h1>"),
        (TITLE, f"{LOGO}<article>"),
        ("", f"{LOGO}<article><h2>{TITLE}</h2>"),
    ],
)
def test_the_title_is_the_headline_and_never_the_sites_name(declared, top):
    draft = extract(f"<html><head><title>{declared}</title></head><body>{top}{ps()}</body></html>", "page", "en")
    assert (draft.title, draft.sentences) == (TITLE, STORY)


@pytest.mark.parametrize("title", ["Ferries - and why they are late", "Boats | a history"])
def test_a_headline_keeps_its_own_dash_or_bar(title):
    html = f"<html><head><title>{title} - {SITE}</title></head><body><h1>{title}</h1>{ps()}</body></html>"
    assert extract(html, "page", "en").title == title
