import pytest

from tests.articles.ingest.pages.shapes import OTHER, OTHERS, STORY, article, ps, read

STYLES = """<style>/* .kept { display: none } */ .x1, article .x2 > .x3 { color: red; display: none }
.x4 { position: absolute; clip: rect(0 0 0 0) } #x5 { visibility: hidden } nav .kept { display: none }
@media print { .kept { display: none } } .wide { display: none } @media (min-width: 40em) { .wide { display: block } }
.kept:empty { display: none }</style>"""


def with_opening(old, new, after=""):
    return read(article(f"<p>{STORY[0].replace(old, new)}</p>{ps(1)}{after}"), STYLES)


@pytest.mark.parametrize(
    "board",
    [
        'board<span class="visually-hidden">, opens new tab</span>',
        '<span class="sr-only">Link: </span>board',
        'board<span class="ssrcss-1f-VisuallyHidden e1">, external</span>',
        'board<span class="x4"> (opens a window)</span>',
        'board<span style="position:absolute; left:-9999px"> (link)</span>',
        'board<span style="font-size:0">xq</span>',
        'board<span class="tooltip-content"><a href="/1">Board names a chair</a> <a href="/2">MORE</a></span>',
        '<span class="tooltip">board<span class="tooltiptext">the body that runs the port</span></span>',
        '<button>board</button> <span role="tooltip">the body that runs the port</span>',
        '<span class="who"><a href="/b">board</a><span class="c"><img src="b.jpg"><a href="/1">The Harbour Board</a>'
        '<a href="/2">Board names a chair</a></span></span>',
        '<a href="/b">board</a><span class="tooltip">the body that runs the port</span>',
        '<a href="/b">board</a><span class="p"> <a href="/1">Board names a chair</a> <a href="/2">More</a></span>',
        'board<label for="s"></label><input id="s"><span class="sidenote">It has nine members.</span>',
        'board<span aria-hidden="true">open_in_new</span>',
        '<a class="hovercard" href="/b">board</a>',
        '<span class="kept">board</span>',
        '<span class="wide">board</span>',
        '<span aria-hidden="true">b</span><span aria-hidden="true">oard</span><span class="sr-only">board</span>',
        "<ruby>board<rp>(</rp><rt>bord</rt><rp>)</rp></ruby>",
        "<time>board</time><svg><title>An icon</title></svg>",
        'board<sup id="r1"><a href="https://example.org/ferry#n1">1</a></sup>',
        'board<a href="#fn2" class="footnote"><sup>2</sup></a>',
        'board<a href="#_ftn3">[3]</a>',
        'board<sup>[<i><a href="/help">citation needed</a></i>]</sup>',
        'board<sup>[4]</sup><sup class="reference">: 12</sup>',
        'board<a role="doc-noteref" href="#n">iv</a>',
    ],
)
def test_a_sentence_reads_as_a_browser_shows_it(board):
    assert with_opening("board", board).sentences == STORY


@pytest.mark.parametrize(
    "mark",
    [
        "<sup>1</sup>",
        "<sup>2,3</sup>",
        "<sup>*</sup>",
        '<span><a href="#n1">1</a></span>',
        "<span>[1]</span>",
        "<button>1</button>",
    ],
)
def test_a_mark_after_a_full_stop_goes_with_its_note(mark):
    note = f'<ol><li id="n1">{OTHER}</li></ol>' if "#" in mark else ""
    assert with_opening(".", f".{mark}", note).sentences == STORY


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("10<sup>6</sup> m<sup>2</sup>", "10⁶ m²"),
        ("2<sup>nd</sup> CO<sub>2</sub>", "2nd CO2"),
        ('<a href="#table">2</a> [sic]', "2 [sic]"),
        ("<span>l</span><span>ong and very lively</span>", "long and very lively"),
        ("long <span>Town Hall Annex</span>", "long Town Hall Annex"),
        ("$3.<span>50</span>", "$3.50"),
        ('<a href="/l">long</a><span> and <a href="/t">tiring</a> and loud</span>', "long and tiring and loud"),
        ("long<br>\nlively", "long lively"),
    ],
)
def test_what_only_resembles_a_mark_or_a_card_stays(written, shown):
    assert with_opening("long", written).sentences[0] == STORY[0].replace("long", shown)


@pytest.mark.parametrize(
    "form",
    [
        "<div hidden>{}</div>",
        '<div style="DISPLAY : none">{}</div>',
        '<div class="x1">{}</div>',
        '<div class="x2"><div class="x3">{}</div></div>',
        '<div id="x5">{}</div>',
        '<div class="note d-none">{}</div>',
        "<dialog>{}</dialog>",
        "<noscript>{}</noscript>",
        "<details><summary>More</summary>{}</details>",
    ],
)
@pytest.mark.parametrize("hidden", [f"<p>{OTHER}</p>", OTHERS * 5], ids=["short", "longer than the story"])
def test_hidden_paragraphs_are_neither_shown_nor_offered(form, hidden):
    draft = read(article(ps(0, 6) + form.format(hidden) + ps(6)), STYLES)
    assert (draft.sentences, draft.left_out) == (STORY, ())


@pytest.mark.parametrize(
    "body",
    [
        f'<div hidden id="S:0">{article(ps())}</div>',
        article(f'{ps(0, 2)}<div style="display:none">{ps(2)}</div>'),
        article(f'{ps(0, 9)}<div style="font-size: 0">{ps(9)}</div>'),
        article(f'{ps(0, 9)}<div class="hidden md:block">{ps(9)}</div>'),
        article(f'{ps(0, 9)}<div class="overflow-hidden hidden-print">{ps(9)}</div>'),
    ],
)
def test_a_story_that_a_script_or_a_wide_screen_shows_is_kept(body):
    assert read(body).sentences == STORY
