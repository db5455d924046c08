import pytest

from articles import load
from articles.ingest.sources import read_sources
from hare_core.errors import InputError

FORMS = {"story.txt": "{}", "story.md": "{}", "rows.csv": 'text\n"{}"', "rows.jsonl": '{{"text": "{}"}}'}


def read(folder, name, sentence, encoding, language):
    (folder / name).write_text(FORMS[name].format(" ".join([sentence] * 4)), encoding)
    [found] = read_sources([str(folder / name)], folder, language, 20)
    return found


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize(
    ("language", "encoding", "sentence"),
    [
        ("pl", "cp1250", "Most będzie otwarty w maju."),
        ("cs", "cp1250", "Most bude otevřen v květnu."),
        ("hu", "cp1250", "A híd jövő héten nyílik."),
        ("ro", "cp1250", "Podul se deschide după ploaie."),
        ("hr", "cp1250", "Most će biti otvoren."),
        ("tr", "cp1254", "Köprü yarın açılacak."),
        ("lt", "cp1257", "Tiltas bus atidarytas gegužę."),
        ("ru", "cp1251", "Мост откроют в мае."),
        ("el", "cp1253", "Η γέφυρα ανοίγει."),
        ("en", "cp1250", "They met Lech Wałęsa."),
    ],
)
def test_another_code_page_is_refused_until_it_is_saved_as_utf_8(tmp_path, name, language, encoding, sentence):
    assert "UTF-8" in str(error := read(tmp_path, name, sentence, encoding, language))
    assert isinstance(error, InputError)
    assert read(tmp_path, name, sentence, "utf-8", language).sentences[0] == sentence


@pytest.mark.parametrize(
    ("language", "encoding", "sentence"),
    [
        ("en", "cp1252", "The café’s crème cost £5 for 2½ m³."),
        ("es", "cp1252", "¿Abrirá mañana el puente?"),
        ("is", "cp1252", "Brúin verður opnuð í þessari viku."),
        ("sl", "cp1250", "Most je že odprt „za vse“."),
        ("cs", "utf-8", "Jedl crème brûlée."),
    ],
)
def test_letters_that_are_not_in_doubt_are_accepted(tmp_path, language, encoding, sentence):
    assert read(tmp_path, "story.txt", sentence, encoding, language).sentences[0] == sentence


def test_a_text_that_an_editor_saved_in_another_code_page_is_refused(tmp_path):
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts" / "most.txt").write_text("# id: most\n# title: Most\n\n" + "Je otevřen.\n" * 4, "cp1250")
    with pytest.raises(InputError, match=r"most\.txt.*otevøen.*Save it as UTF-8"):
        load(tmp_path, language="cs")
