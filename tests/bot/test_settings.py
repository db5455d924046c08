from pathlib import Path

import pytest

from bot.settings import load_settings, local_secret, secret_file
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


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("TELEGRAM_TOKEN=1:hunter2", ":3: .*Did you mean TELEGRAM_BOT_TOKEN"),
        ("TELEGRAM_BOT_TOKEN: 1:hunter2", ":3: .*NAME=value"),
        ("1:hunter2", ":3: .*NAME=value"),
        ("TELEGRAM_BOT_TOKEN=“1:hunter2”", ":3: .*curly"),
        ("TELEGRAM_BOT_TOKEN=hunter2", "not a bot token"),
        ("HARE_ADMINS=@hunter2", "not usernames"),
        ("WEBHOOK_URL=https://example.org:hunter2", "number for any port"),
        ("WEBHOOK_URL=hunter2.example", "https://"),
    ],
)
def test_a_mistake_is_named_without_repeating_the_value(line, cause):
    Path(".env").write_text(f"# mine\n\n{line}\n", encoding="utf-8")
    with pytest.raises(InputError, match=cause) as caught:
        load_settings()
    assert "hunter2" not in str(caught.value).lower()


def test_the_local_secret_is_made_once(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert local_secret() == local_secret() == secret_file().read_text()
    assert len(local_secret()) >= 32
