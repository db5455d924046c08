from pathlib import Path

import pytest

from tests.support.commands import hare

pytestmark = pytest.mark.slow


def test_a_real_report_keeps_nothing_of_a_rehearsals_and_plan_follows_the_file():
    hare("rehearse", "--volunteers", 1)
    hare("report", "--pilot")
    assert list(Path("report/articles").iterdir())
    hare("report")
    assert not list(Path("report/articles").iterdir())
    Path("study/study.toml").write_text('arms = [{ model = "lr" }, { model = "lookahead" }]')
    assert "differs from that of “lr”" in hare("plan", "--difference", 0.1)
