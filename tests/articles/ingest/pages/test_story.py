import pytest

from tests.articles.ingest.pages.shapes import H1, OTHER, OTHERS, STORY, article, ps, read

LEAD, REST = STORY[0], f'<div class="article-body">{ps(1)}</div>'
WHOLE = f'<div class="article-body">{ps()}</div>'
FIGURE = f'<figure><img src="a.jpg"><figcaption>{OTHER}</figcaption></figure>'


def halves(one, between, other):
    return f"<main>{H1}<div {one}>{ps(0, 7)}</div>{between}<div {other}>{ps(7)}</div></main>"


def linked(place, form):
    return article(ps(0, place) + f"<p>{form.format(STORY[place][:-1])}</p>" + ps(place + 1))


SHAPES = {
    "a lead in its own box": article(f'<div class="lede"><p>{LEAD}</p></div>{REST}'),
    "a lead in the header": f'<article><header>{H1}<p class="standfirst">{LEAD}</p>{FIGURE}</header>{REST}</article>',
    "a lead with no paragraph": article(f'<div class="x7f">{LEAD}</div>{FIGURE}{REST}'),
    "a bold lead": article(f"<p><strong>{LEAD}</strong></p>{REST}"),
    "a lead set as a heading": article(f'<h2 class="intro">{LEAD}</h2>{REST}'),
    "a lead called a teaser": article(f'<p class="article__teaser">{LEAD}</p>{REST}'),
    "a lead in a banner": f'<div class="hero"><img src="a.jpg">{H1}<div>{LEAD}</div></div><main>{REST}</main>',
    "a lead above the byline": article(
        f'<section><p>{LEAD}</p></section><div class="author-card"><p>Ann Lee has covered ferries for ten years.</p>'
        f"</div>{REST}"
    ),
    "a plain headline": f"<article><div>Ferry timetable approved</div><p>{LEAD}</p>{REST}</article>",
    "a lead in a header with a video": f'<article><header class="has-video">{H1}<p>{LEAD}</p></header>{REST}</article>',
    "a long lead": article(f'<div><div class="intro">{ps(0, 5)}</div></div><div class="article-body">{ps(5)}</div>'),
    "two articles": f'<main>{H1}<article>{ps(0, 7)}</article><div class="ad">Ad</div><article>{ps(7)}</article></main>',
    "a second body outside": article(f'<div class="story">{ps(0, 7)}</div>') + f'<div class="story">{ps(7)}</div>',
    "a titled box below": article(f'{WHOLE}<div class="more"><h3>Also today</h3>{OTHERS}</div>'),
    "a box for each opening paragraph": article(
        "".join(f'<div class="par{n}"><p>{STORY[n]}</p></div>' for n in range(3)) + f'<div class="body">{ps(3)}</div>'
    ),
    "a summary that repeats the lead": article(f'<p class="summary">{LEAD}</p>{WHOLE}'),
    "a bare caption above": article(f'<div class="top"><img src="a.jpg"><div>{OTHER}</div></div>{WHOLE}'),
    "a notice above": article(
        f'<div role="note">This story is more than five years old, and may be dated.</div>{WHOLE}'
    ),
    "two bodies": halves('class="article-body"', '<div class="ad">Advertisement</div>', 'class="article-body"'),
    "two bodies of two names": halves('class="article-body"', FIGURE, 'class="continued"'),
    "a second body with a second class": halves('class="post-content"', "", 'class="post-content part-2"'),
    "two bodies around a box": halves('class="entry-content"', f"<aside>{OTHERS}</aside>", 'class="entry-content"'),
    "two bodies in rows": article(
        "".join(
            f'<div class="row"><div class="story-body">{part}</div><div class="sidebar"><p>{OTHER}</p></div></div>'
            for part in (ps(0, 4), ps(4, 11), ps(11))
        )
    ),
    "a body that goes on within itself": article(
        f'<div class="story">{ps(0, 3)}<div class="premium">{ps(3)}</div></div>'
    ),
    "a box for each paragraph": article(ps(form='<div class="text-block"><p class="sc-1x">{}</p></div>')),
    "no paragraph tags": article(ps(form='<div class="paragraph">{}</div>')),
    "line breaks": f'<div id="content">{H1}<div class="text">{ps(form="{}<br><br>")}</div></div>',
    "a page builder's widgets": article(
        "".join(f'<div class="widget"><div class="widget-text">{ps(n, n + 4)}</div></div>' for n in (0, 4, 8))
    ),
    "a table for a layout": f"<table><tr><td><a href='/'>Home</a></td><td>{H1}{ps()}</td></tr></table>",
    "a list for a layout": f"<ul><li>Posted in news</li><li>{H1}{ps()}</li><li>Older posts</li></ul>",
    "a form around the page": f"<form>{article(ps())}</form>",
    "a copy for small screens": article(f'{WHOLE}<div class="article-body mobile">{ps()}</div>'),
    "a list and a quotation": article(
        f"{ps(0, 4)}<ul>{ps(4, 7, '<li>{}</li>')}</ul>{ps(7, 11)}<blockquote>{ps(11)}</blockquote>"
    ),
    "a pull quote": article(f"{ps(0, 4)}<blockquote><p>{STORY[7]}</p></blockquote>{ps(4)}"),
    "a first sentence that is all link": linked(0, '<a href="/a">{}</a>.'),
    "a middle sentence that is all link": linked(5, '<a href="/a">{}.</a>'),
    "a last sentence that is all link": linked(11, '<a href="https://example.org/2031/ferry">{}</a>.'),
    "links to other stories": article(
        f'{ps(0, 3)}<p><a href="/a">{OTHER[:-1]}</a></p>{ps(3, 6)}<p><strong><a href="/b">{OTHER}</a></strong></p>'
        f'{ps(6, 9)}<ul><li><a href="/c">{OTHER}</a></li></ul><p><a href="/d">Why are fares so high?</a></p>{ps(9)}'
    ),
    "an invitation midway": article(
        f'{ps(0, 6)}<p><em>Get our letter every morning <a href="/n">here</a>.</em></p>{ps(6)}'
    ),
    "a newsletter box midway": article(f'{ps(0, 6)}<div class="newsletter-signup"><p>{OTHER}</p></div>{ps(6)}'),
    "comments below": article(f'{WHOLE}<section id="comments">{OTHERS}</section>'),
    "cards below": f"<main>{article(WHOLE)}<article><h3>Lifeboat</h3>{OTHERS}</article></main>",
    "the next story below": article(WHOLE)
    + f'<article><h1>Lifeboat</h1><div class="article-body">{OTHERS}</div></article>',
    "a wiki": f"""<main id="content"><h1 id="firstHeading">Ferry timetable approved</h1><div id="bodyContent">
        <div id="siteSub">From the free encyclopedia</div><div class="mw-content-ltr mw-parser-output">
        <div role="note" class="hatnote">For the timetable of the buses, see <a href="/b">Bus timetable</a>.</div>
        <table class="infobox"><tr><td>{OTHER}</td></tr></table><p class="mw-empty-elt"></p>{ps(0, 4)}
        <div class="mw-heading"><h2>Cost</h2><span class="mw-editsection">[<a href="?edit">edit</a>]</span></div>
        <div role="note" class="hatnote">The main article on this matter is <a href="/f">Fares</a>.</div>{FIGURE}
        {ps(4, form='<p>{}<sup class="reference"><a href="#cite_note-1"><span>[</span>1<span>]</span></a></sup></p>')}
        <div class="mw-heading"><h2>References</h2></div><div class="reflist"><ol class="references">
        <li id="cite_note-1"><cite>Lee, Ann (2031). <a href="/x">"Ferries"</a>. Read 3 May.</cite></li></ol></div>
        <h2>External links</h2><ul><li><a href="/o">Its own site</a> with the minutes</li></ul></div></div></main>""",
    "a wiki in sections": f'<main>{H1}<div class="mw-parser-output">'
    + "".join(f'<section id="s{n}"><h2>Part {n}</h2>{ps(n, n + 3)}</section>' for n in (0, 3, 6, 9))
    + "</div></main>",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_story_is_found_whole_and_alone(shape):
    assert read(SHAPES[shape]).sentences == STORY


def test_what_only_one_extractor_takes_for_the_story_is_offered_in_its_place():
    draft = read(article(f'{WHOLE}<div class="end"><h3>Also today</h3><div><p>{OTHER}</p></div></div>'))
    assert (draft.sentences, draft.left_out) == (STORY, ((12, "Also today"), (12, OTHER)))
    assert draft.review[-1] == "lines left out: 1"


@pytest.mark.parametrize(("start", "stop"), [(2, 12), (0, 10), (5, 6), (9, 12), (1, 11)])
@pytest.mark.parametrize(
    "wrapped",
    [
        '<div class="story-text"><p>{}</p></div>',
        "<section><div><div><p>{}</p></div></div></section>",
        '<div class="block"><p class="text">{}</p></div>',
        '<div class="text">{}</div>',
        "<div><span>{}</span></div>",
        "<story-text><p>{}</p></story-text>",
    ],
)
def test_paragraphs_are_kept_however_some_are_wrapped(wrapped, start, stop):
    assert read(article(ps(0, start) + ps(start, stop, wrapped) + ps(stop))).sentences == STORY


def test_a_last_paragraph_that_is_set_like_a_credit_is_offered_with_a_flag():
    draft = read(article(ps(0, 11) + ps(11, form='<div class="last"><p>{}</p></div>')))
    assert (draft.left_out, draft.review) == (((11, STORY[11]),), ("lines left out: 1",))


ITEMS = ("A new crane", "Lights along the whole quay", "Ramps")
LEAD_IN = "The plan pays for three things:"


@pytest.mark.parametrize("place", [6, 12])
@pytest.mark.parametrize(
    ("outer", "item"),
    [
        ("<ul>{}</ul>", "<li>{}</li>"),
        ("<ol>{}</ol>", "<li><span>{}</span></li>"),
        ("<ul>{}</ul>", "<li><p>{}</p></li>"),
        ("<ul>{}</ul>", "<li><strong>{}</strong></li>"),
        ('<div class="list"><ul>{}</ul></div>', "<li><div>{}</div></li>"),
        ("<dl>{}</dl>", "<dd>{}</dd>"),
    ],
)
def test_a_list_that_the_story_introduces_is_kept(outer, item, place):
    items = outer.format("".join(map(item.format, ITEMS)))
    draft = read(article(f"{ps(0, place)}<p>{LEAD_IN}</p>{items}{ps(place)}"))
    assert draft.sentences == (*STORY[:place], LEAD_IN, *ITEMS, *STORY[place:])


@pytest.mark.parametrize("place", [0, 6, 12])
@pytest.mark.parametrize(
    "form",
    [
        "<ul><li>{}</li></ul>",
        '<ul><li><a href="/crane">{}</a></li></ul>',
        "<table><tr><td>{}</td></tr></table>",
        "<h2>{}</h2>",
        "<p>{}</p>",
        "<pre>{}</pre>",
        "<blockquote>{}</blockquote>",
        "<aside>{}</aside>",
        "<figure><figcaption>{}</figcaption></figure>",
        '<div><span class="caption">{}</span></div>',
    ],
)
def test_nothing_in_the_storys_container_vanishes(form, place):
    draft = read(article(f"{ps(0, place)}{form.format(ITEMS[0])}{ps(place)}"))
    assert (draft.sentences, draft.left_out) == (STORY, ((place, ITEMS[0]),))


def test_a_refrain_is_no_repeat():
    assert read(article(ps() + ps(0, 1))).sentences == (*STORY, STORY[0])
