from pathlib import Path

import pytest

from tests.support.commands import hare

pytestmark = pytest.mark.slow


def test_init_never_overwrites_a_study():
    assert "HARE_STUDY=mine" in hare("init", "mine")
    Path("mine/study.toml").write_text('title = "Mine"')
    assert "already exists" in hare("init", "mine", "--sample", status=1)
    assert Path("mine/study.toml").read_text() == 'title = "Mine"'
