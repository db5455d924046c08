import json
import textwrap

import pytest

from articles.folder import SAMPLE
from hare_core.errors import InputError
from tests.articles.stories import ELECTION, FINAL, MOSS, news_page, page, paragraphs, prose, tagged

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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_story_gives_the_same_article(take, tmp_path, name, encoding):
    (tmp_path / name).write_text(FORMS[name], encoding, newline="\r\n")
    [draft] = take(tmp_path / name)
    assert (draft.title, draft.sentences) == (FINAL.title, FINAL.sentences)


LEGACY = [
    ("windows-1251", "cp1251", "Паром номер {} вышел из порта рано утром и вернулся вечером."),
    ("windows-874", "cp874", "เรือข้ามฟากลำที่ {} ออกจากท่าเรือแต่เช้าตรู่และกลับมาในตอนเย็น."),
    ("iso-8859-8-i", "iso8859-8", "מעבורת מספר {} יצאה מהנמל מוקדם בבוקר וחזרה בערב."),
    ("Shift_JIS", "cp932", "第{}号のフェリーは髙島の①番乗り場を朝早く出て、夕方に戻ってきました。"),
    ("EUC-KR", "cp949", "{}번 여객선은 똠방각하를 태우고 아침 일찍 항구를 떠났다."),
    ("iso-8859-1", "cp1252", "The “Café” ferry number {} cost €5 and came back late."),
]


@pytest.mark.parametrize(("label", "codec", "sentence"), LEGACY, ids=[row[0] for row in LEGACY])
def test_a_page_is_decoded_as_its_server_or_its_head_declares(take, tmp_path, site, label, codec, sentence):
    sentences = tuple(map(sentence.format, range(12)))
    body = "".join(f"<p>{sentence}</p>" for sentence in sentences)
    (tmp_path / "saved.html").write_bytes(page("T", body, f'<meta charset="{label}">').encode(codec))
    found = take(
        tmp_path / "saved.html",
        site.put("/page", page("T", body, '<meta charset="utf-8">').encode(codec), f"text/html; charset={label}"),
        site.put("/plain", "\r\n\r\n".join(sentences).encode(codec), f"text/plain; charset={label}"),
    )
    assert [draft.sentences for draft in found] == [sentences] * 3


def test_one_bad_byte_spoils_only_its_own_letter(take, tmp_path):
    html = page("T", "".join(tagged([*FINAL.sentences, "The café shut.", "A ~ fell."])), '<meta charset="utf-8">')
    (tmp_path / "saved.html").write_bytes(html.encode().replace(b"~", b"\xe2\x80"))
    assert take(tmp_path / "saved.html")[0].sentences[-2:] == ("The café shut.", "A \ufffd fell.")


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
    assert [d.attribution.url for d in found] == list(urls)
    assert [d.sentences for d in found] == [ELECTION.sentences, MOSS.sentences]
    assert sorted(site.requested) == ["/a", "/b?x=1,2"]


def test_a_whole_corpus_is_refused_before_any_work(take, tmp_path):
    (tmp_path / "corpus.jsonl").write_text('{"text": "One."}\n' * 2001)
    with pytest.raises(InputError, match="limit of 2,000 articles"):
        take(tmp_path / "corpus.jsonl")
