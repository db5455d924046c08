import pytest

from articles.ingest.sources import gather


@pytest.fixture
def take(tmp_path):
    return lambda *sources, timeout=20: gather(list(map(str, sources)), tmp_path / "study", "en", timeout)
