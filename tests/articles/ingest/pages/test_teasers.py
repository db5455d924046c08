import pytest

from hare_core.errors import InputError
from tests.articles.ingest.pages.shapes import H1, OTHER, STORY, article, ps, read

LINK = '<a href="/story">Another story</a>'


def outcome(body):
    try:
        return "; ".join(read(body).review)
    except InputError as error:
        return str(error)


@pytest.mark.parametrize(
    "form",
    [
        f"<article><h2>{LINK}</h2><p>{{}}</p></article>",
        f'<div class="card"><h3>{LINK}</h3><p>{{}}</p><time>3 May</time></div>',
        f"<h2>{LINK}</h2><p>{{}}</p>",
        f"<h2>{LINK}</h2><p>{{}}</p><p>{OTHER}</p>",
        f"<ul><li>{LINK}<p>{{}}</p></li></ul>",
        f"<ul><li>{LINK}: {{}}</li></ul>",
        f"<dl><dt>{LINK}</dt><dd>{{}}</dd></dl>",
        f"<p><b>{LINK}</b><br>{{}}</p>",
        '<a href="/story"><h2>Another story</h2><p>{}</p></a>',
        '<div><a href="/story"><h2>Another story</h2></a><div>{}</div></div>',
        '<section><h2>Another story</h2><p>{}</p><a class="read-more" href="/story">Read more</a></section>',
        '<div><h2>Another story</h2><p>{} <a href="/story">More</a></p></div>',
        '<div><h2>Another story</h2><p>{} <a class="read-more" href="/story">More</a></p></div>',
        "<article><h2>Another story</h2><p>{}</p></article>",
    ],
)
def test_a_list_of_teasers_is_flagged_or_refused_as_one(form):
    assert "a list of teasers" in outcome(f"<main>{H1}{ps(form=form)}</main>")


@pytest.mark.parametrize(
    "body",
    [
        article(ps(form="<h2>A question</h2><p>{}</p>")),
        article(ps(form='<h2><a href="#part">A part</a></h2><p>{}</p>')),
        article(ps().replace(" the ", ' <a href="/the">the</a> ')),
        article(ps()) + f"<article><h3>{LINK}</h3><p>{OTHER}</p></article>" * 20,
    ],
)
def test_a_story_with_many_headings_or_links_is_none(body):
    assert read(body).sentences == STORY
    assert "teasers" not in outcome(body)
