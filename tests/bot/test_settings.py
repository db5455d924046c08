from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.settings import NAMES, load_settings, local_secret, secret_file
from hare_core.errors import InputError

DOTENV = "# café\n\nTELEGRAM_BOT_TOKEN=12:ab-c\nHARE_STUDY=étude\nHARE_ADMINS=1, 2\nHARE_SECRET=a${HOME}\nPORT=\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("typed", [DOTENV, DOTENV.replace("\n", " \r\n").replace("HARE_STUDY=", "hare_study = ")])
def test_dotenv_reads_the_same_however_it_was_saved(encoding, typed):
    Path(".env").write_bytes(typed.encode(encoding))
    s = load_settings()
    assert (s.token, s.study, s.admins, s.secret, s.port) == ("12:ab-c", Path("étude"), {1, 2}, "a${HOME}", 8765)


def test_the_environment_wins(monkeypatch):
    Path(".env").write_text("PORT=1")
    monkeypatch.setenv("PORT", "2")
    assert load_settings().port == 2
    monkeypatch.setenv("PORT", "")
    assert load_settings().port == 8765


@pytest.mark.parametrize(
    "url", ["https://example.org/study", "http://localhost:8000", "http://127.0.0.1", "http://[::1]:80"]
)
def test_a_study_for_browsers_is_live(monkeypatch, url):
    assert not load_settings().live
    monkeypatch.setenv("WEB_URL", f"{url}/")
    assert load_settings().live and load_settings().web_url == url


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("TELEGRAM_TOKEN=1:hunter2", ":3: .*Did you mean TELEGRAM_BOT_TOKEN"),
        ("TELEGRAM_BOT_TOKEN: 1:hunter2", ":3: .*NAME=value"),
        ("1:hunter2", ":3: .*NAME=value"),
        ("TELEGRAM_BOT_TOKEN=“1:hunter2”", ":3: .*curly"),
        ("TELEGRAM_BOT_TOKEN=hunter2", "not a bot token"),
        ("HARE_SECRET='hunter2\nTELEGRAM_BOT_TOKEN=1:x\n# the students'", ":3: .*on one line"),
        ("set TELEGRAM_BOT_TOKEN=1:hunter2", ":3: .*NAME=value"),
        ("$env:TELEGRAM_BOT_TOKEN=1:hunter2", ":3: .*Did you mean TELEGRAM_BOT_TOKEN"),
        ("HARE_STUDY=~hunter2/study", "user who does not exist"),
        ("HARE_DEBOUNCE=nan", "HARE_DEBOUNCE"),
        ("HARE_ADMINS=@hunter2", "not usernames"),
        ("WEBHOOK_URL=https://example.org:hunter2", "number for any port"),
        ("WEBHOOK_URL=hunter2.example", "https://"),
        ("WEB_URL=http://hunter2.example", "in the clear"),
        ("WEB_URL=http://127.0.0.1.hunter2.example", "in the clear"),
        ("WEB_URL=https://example.org/?start=hunter2", "bare address"),
    ],
)
def test_a_mistake_is_named_without_repeating_the_value(line, cause):
    Path(".env").write_text(f"# mine\n\n{line}\n", encoding="utf-8")
    with pytest.raises(InputError, match=cause) as caught:
        load_settings()
    assert "hunter2" not in str(caught.value).lower()


def test_a_file_that_notepad_named_is_not_passed_over():
    Path(".env.txt").write_text("PORT=1")
    with pytest.raises(InputError, match="Rename"):
        load_settings()


@pytest.mark.parametrize("line", ["HARE_SECRET= # to come", "HARE_SECRET=", "#HARE_SECRET=x", 'export HARE_SECRET=""'])
def test_a_blank_left_to_fill_in_is_unset(line):
    Path(".env").write_text(line)
    assert load_settings().secret is None


PIECES = [*NAMES, *"=='\"#\\ \t\r\n\n\0~:/[]$“\xa0\ufeff", "export ", "https://", "127.0.0.1", "1", "hunter2", "²"]


@pytest.mark.slow
@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES) | st.sampled_from(NAMES).map("\n{}=".format) | st.text(max_size=2), max_size=12)
)
def test_whatever_stands_above_a_setting_it_is_read_or_the_file_is_refused(pieces):
    Path(".env").write_bytes("".join([*pieces, "\nTELEGRAM_BOT_TOKEN=1:last\n"]).encode())
    try:
        assert load_settings().token == "1:last"
    except InputError as error:
        assert "hunter2" not in str(error)


def test_the_local_secret_is_made_once(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert local_secret() == local_secret() == secret_file().read_text()
    assert len(local_secret()) >= 32 and secret_file().stat().st_mode & 0o777 == 0o600
