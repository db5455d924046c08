"""One story, set in the shapes that news sites, blogs and wikis give it."""

from articles.ingest.pages.extraction import extract

STORY = (
    "The harbour board approved a new ferry timetable on Monday after a long debate.",
    "Sailings to the outer islands will double during the summer months next year.",
    "Islanders had campaigned for the change since the old boat was retired.",
    "The board expects the extra crossings to cost about two million a year.",
    "Fares will stay the same for residents but rise slightly for visitors.",
    "A second vessel is being refitted at a yard on the mainland this winter.",
    "Hotel and café owners welcomed the decision and said bookings were already rising.",
    "Some fishermen fear that the busier harbour will leave them less room.",
    "The board promised to review the timetable after its first full season.",
    "A public meeting will be held in the village hall at the end of March.",
    "Officials said that the pier would also need repairs before the summer.",
    "The first of the new sailings is planned for the first week of June.",
)
H1 = "<h1>Ferry timetable approved</h1>"
OTHER = "The lifeboat crew was called out twice at the weekend to help a yacht in the bay."
OTHERS = "".join(f"<p>{OTHER.replace('twice', f'{n} times')}</p>" for n in range(3, 6))


def ps(start=0, stop=None, form="<p>{}</p>"):
    return "\n".join(map(form.format, STORY[start:stop]))


def article(body):
    return f"<article>{H1}{body}</article>"


def read(body, head=""):
    return extract(
        f"""<!doctype html><html lang="en"><head><title>Ferry timetable approved | Coast Gazette</title>{head}</head>
        <body><header><a href="/">Coast Gazette</a><nav><a href="/news">News</a></nav></header>
        {body}<footer><p>The Coast Gazette has been published on the islands since 1921.</p></footer></body></html>""",
        "page",
        "en",
    )
