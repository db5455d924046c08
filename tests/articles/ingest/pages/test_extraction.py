import textwrap

import pytest

from articles.ingest.pages.extraction import extract
from hare_core.errors import InputError
from tests.articles.stories import COOKIE_WALL, ELECTION, FINAL, MOSS, PAYWALL, news_page, page, tagged


def read(html, language="en"):
    return extract(html, "page", language)


@pytest.mark.parametrize("wrap", [str, lambda html: textwrap.fill(html, 60, break_on_hyphens=False)])
def test_a_news_page_gives_its_story_and_nothing_else(wrap):
    draft = read(wrap(news_page(ELECTION)))
    assert (draft.title, draft.sentences, draft.review) == (ELECTION.title, ELECTION.sentences, ())


def test_a_page_in_another_language_than_the_study_is_flagged():
    assert read(news_page(FINAL).replace('lang="en"', 'lang="fr-CA"')).review == ("the page gives its language as fr",)


def test_a_language_that_the_second_extractor_lacks_still_goes_in():
    sentences = tuple(f"第{n}号のフェリーは朝早く港を出て、夕方に島から戻ってきました。" for n in range(12))
    assert read(page("港", "".join(tagged(sentences))), "ja").sentences == sentences


def test_a_korean_page_needs_no_download_for_the_second_extractor():
    sentences = tuple(f"{n}번 여객선은 손님을 가득 태우고 아침 일찍 항구를 떠났다." for n in range(12))
    assert read(page("항구", "".join(tagged(sentences))), "ko").sentences == sentences


def test_a_page_on_which_the_extractors_disagree_is_flagged():
    rival = f"<div><div>{''.join(tagged(MOSS.sentences + FINAL.sentences))}</div></div>"
    html = page(ELECTION.title, "".join(tagged(ELECTION.sentences[:12]))).replace("<footer>", f"{rival}<footer>")
    draft = read(html)
    assert "extractors agree on only" in draft.review[0]
    assert draft.sentences == ELECTION.sentences[:12]
    assert tuple(line for _, line in draft.left_out)[:40] == MOSS.sentences + FINAL.sentences


@pytest.mark.parametrize(
    ("html", "cause"),
    [
        (PAYWALL, "paywall"),
        (page("T", "".join(tagged(FINAL.sentences[:6])), '<script>{"isAccessibleForFree": false}</script>'), "paywall"),
        (COOKIE_WALL, "cookie wall"),
        (page("T", "".join(tagged(FINAL.sentences[:3]))), "too short"),
        ('<html><body><div id="app"></div><script>start()</script></body></html>', "no article"),
        ("", "no article"),
        (page("T", "<p>Again and again.</p>" * 60_000), "too long"),
    ],
    ids=lambda value: value[:12],
)
def test_a_page_with_no_usable_article_is_refused_with_the_cause(html, cause):
    with pytest.raises(InputError, match=cause):
        read(html)


def test_megabytes_of_script_count_towards_no_limit():
    script = "<script>" + 'if (a < b) show("<p>");' * 100_000 + "</script>"
    assert read(news_page(MOSS, script)).sentences == MOSS.sentences


def test_a_story_about_cookies_or_subscribers_is_no_wall():
    sentences = [f"Regulator {n} said that cookies need the consent of every reader." for n in range(6)]
    sentences.append("The paper has offered refunds to subscribers.")
    assert len(read(page("Cookie rules", "".join(tagged(sentences)))).sentences) == 7
