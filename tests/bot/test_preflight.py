from pathlib import Path

import pytest

from tests.support.commands import hare

pytestmark = pytest.mark.slow


def test_serving_an_empty_missing_or_faulty_study_names_the_remedy():
    assert "hare init elsewhere" in hare(status=1, HARE_STUDY="elsewhere")
    hare("init", "study")
    assert "hare add" in hare(status=1)
    Path("study/study.toml").write_text("titel = 'x'")
    assert "study.toml:1: titel: unknown key. Did you mean 'title'?" in hare(status=1)


def test_only_the_sample_may_go_live_on_the_placeholder_contact(sample_study):
    assert "demonstration" in hare("check", HARE_STUDY=sample_study)
    text = sample_study / "texts" / "cup-final.txt"
    text.write_text(text.read_text("utf-8").replace("id: cup-final", "id: mine"), encoding="utf-8")
    live = {"TELEGRAM_BOT_TOKEN": "1:x", "TELEGRAM_API_URL": "http://127.0.0.1:1"}
    assert "still the placeholder" in hare(status=1, HARE_STUDY=sample_study, **live)


def test_heroku_refuses_whatever_its_disk_would_lose():
    printed = hare(status=1, DYNO="web.1")
    for missing in ("TELEGRAM_BOT_TOKEN", "HARE_SECRET", "DATABASE_URL", "WEBHOOK_URL", "commit study"):
        assert missing in printed
    assert not Path("study").exists()


def test_heroku_needs_no_telegram_for_a_study_in_browsers():
    printed = hare(status=1, DYNO="web.1", WEB_URL="http://127.0.0.1:1")
    assert "DATABASE_URL must" in printed and "TELEGRAM_BOT_TOKEN" not in printed and "WEBHOOK_URL" not in printed


@pytest.mark.parametrize("command", [[], ["rehearse"]])
@pytest.mark.parametrize(
    "live", [{"TELEGRAM_BOT_TOKEN": "1:x", "TELEGRAM_API_URL": "http://127.0.0.1:1"}, {"WEB_URL": "http://127.0.0.1:1"}]
)
def test_the_sample_is_never_made_unasked_where_real_people_can_arrive(command, live):
    assert "There is no study in study" in hare(*command, status=1, **live)
    assert not Path("study").exists()
