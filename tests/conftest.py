import os
import subprocess
from functools import partial

import pytest

from bot.settings import NAMES
from surveys.study.folder import create_study
from tests.support.postgres import Postgres, find_programs


@pytest.fixture(autouse=True)
def own_settings(monkeypatch, tmp_path_factory):
    """No test sees the developer's token, database or secret."""
    for name in NAMES:
        monkeypatch.delenv(name, raising=False)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home))
    monkeypatch.setenv("APPDATA", str(home))
    monkeypatch.chdir(home)


@pytest.fixture
def sample_study(tmp_path):
    create_study(tmp_path / "study", sample=True)
    return tmp_path / "study"


@pytest.fixture
def untracked(tmp_path):
    """Makes the test's folder a repository, and lists what `git add .` would take from it."""
    git = partial(subprocess.check_output, cwd=tmp_path, encoding="utf-8")
    git(["git", "init", "--quiet"])
    return lambda: git(["git", "ls-files", "--others", "--exclude-standard"]).splitlines()


@pytest.fixture(scope="session")
def postgres():
    if not (programs := find_programs()):
        pytest.skip("PostgreSQL is not installed")
    with Postgres(programs, tls=True) as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_database()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever starts PostgreSQL is slow, without having to say so."""
    for item in items:
        if "postgres" in item.fixturenames or "postgresql" in item.name.partition("[")[2]:
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Under CI everything is installed, so a skip would hide a test that never ran."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped under CI: {report.longrepr}"
    return report
