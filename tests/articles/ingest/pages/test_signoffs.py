import re

import pytest

from tests.articles.ingest.pages.shapes import STORY, article, ps, read

AUTHOR = '<meta name="author" content="Ann Lee">'


@pytest.mark.parametrize(
    "closing",
    [
        "<p><em>Our islands desk contributed to this report.</em></p>",
        "<p><i>Bo Marsh hat mitgearbeitet</i>.</p><p><small>An earlier version misnamed the boat.</small></p>",
        '<p>Write to desk@example.org or follow <a href="/s">@coastgazette</a>.</p>',
        '<p>Send a tip to <a href="mailto:desk">the news desk</a>.</p>',
        '<p>Find the Gazette on <a href="https://www.chirper.example/gazette">Chirper</a>.</p>',
        '<p>For more stories like this one, <a href="/app">get our app</a>.</p>',
        '<p>It is on <a href="https://c.example/g">Chirper</a> and <a href="https://s.example/at/g">Sky</a> too.</p>',
        '<div class="credits"><p>Bo Marsh helped with the research.</p></div>',
        "<p><strong>Follow the Gazette for more news from the islands.</strong></p>",
        "<p>Ann Lee covers transport and the islands for the Gazette.</p>",
        "<p>(With material from the agencies.)</p>",
        '<p class="tagline">Bo Marsh helped with the research in the capital.</p>',
        "<hr><p>Bo Marsh helped with the research in the capital.</p>",
        "<p>___</p><p>Bo Marsh helped with the research.</p><p>More coverage is on the islands page.</p>",
    ],
)
def test_a_sign_off_is_left_out_and_offered(closing):
    draft = read(article(ps() + closing), AUTHOR)
    assert draft.sentences == STORY
    assert draft.left_out[0][0] == len(STORY)


@pytest.mark.parametrize(
    "ending",
    [
        "<p><em>“We have waited long enough,” one islander said.</em></p>",
        '<p>“Come and see us,” she told <a href="/radio">the radio</a>.</p>',
        "<p>The boat will be called <em>Island Queen</em>.</p>",
        '<p>The news was first given by <a href="https://courier.example/2031/ferry">Courier</a>.</p>',
        "<p>We shall see whether the boats run on time.</p>",
        "<p>Bad weather contributed to the delay, the report said.</p>",
        "<p>He declined to comment.</p>",
        "<blockquote><p><i>The sea gives and the sea takes away.</i></p></blockquote>",
    ],
)
def test_an_ending_that_resembles_one_is_kept(ending):
    assert read(article(ps() + ending), AUTHOR).sentences == (*STORY, re.sub("<.*?>", "", ending))


@pytest.mark.parametrize(
    "body", [ps(form="<p><em>{}</em></p>"), f"{ps(0, 5)}<hr>{ps(5, 10)}<hr>{ps(10)}", f"{ps(0, 6)}<hr>{ps(6)}"]
)
def test_italics_and_rules_throughout_mark_no_sign_off(body):
    assert read(article(body)).sentences == STORY
