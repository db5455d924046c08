"""The sample's stories in the forms that people bring them in."""

from html import escape

from articles import texts
from articles.folder import SAMPLE

ELECTION, TREATY, FINAL, MOSS, FORGERY = (
    texts.read(SAMPLE / "texts" / f"{name}.txt")
    for name in ("tied-election", "water-treaty", "cup-final", "glowing-moss", "museum-forgery")
)


def paragraphs(sentences):
    return [" ".join(sentences[start : start + 3]) for start in range(0, len(sentences), 3)]


def prose(story):
    return "\n\n".join(paragraphs(story.sentences))


def page(title, body, head=""):
    return f"""<!DOCTYPE html><html lang="en"><head><title>{escape(title)} | The Daily Tide</title>{head}</head>
    <body><nav><a href="/">Home</a> <a href="/sport">Sport</a></nav>
    <article><h1>{escape(title)}</h1>{body}</article>
    <footer><p>We use cookies to count our readers. Copyright 2031 The Daily Tide.</p></footer></body></html>"""


def tagged(sentences):
    return [f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs(sentences)]


def news_page(story, head=""):
    """A page with every kind of boilerplate between its paragraphs."""
    boilerplate = [
        '<p class="byline">Ann Lee reports from the scene.</p><p>By Ann Lee and Bo Marsh</p>',
        '<figure><img src="/photo.jpg"><figcaption>The crowd waits in the rain.</figcaption></figure>',
        "<h2>What happens next?</h2>",
        '<p>Read more: <a href="/other">Ferry fares are to rise again this winter.</a></p>',
        '<div class="wp-caption"><img src="/b.jpg"><p class="wp-caption-text">A quiet morning.</p></div>',
        "<p><strong>Who won?</strong></p><p>Advertisement</p><img src='/c.jpg'><p><i>The quay.</i></p>",
        "<p>The harbour at dawn. Photograph: Bo Marsh/Tide</p>",
    ]
    body = "".join(a + b for a, b in zip(boilerplate, tagged(story.sentences), strict=True))
    return page(story.title, body, head)


PAYWALL = page(
    FINAL.title, "".join(tagged(FINAL.sentences[:5])) + "<div><p>Subscribe now to continue reading.</p></div>"
)
COOKIE_WALL = page(
    "Before you continue",
    "<p>We and our partners use cookies to store information on your device. Some cookies are needed to run "
    "the site. Others let us show personalised advertising. You can change your mind at any time.</p>"
    "<p>Choose Accept all to give your consent. Our privacy policy has the details.</p>",
)
